//! What the index holds.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Class,
    /// The one instance of a class, exported in its place.
    Singleton,
    Interface,
    Function,
    Constant,
    Type,
    Enum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Constructor,
    Property,
    Accessor,
    Method,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    /// The name in lower case.
    pub key: String,
    pub role: Role,
    pub signature: String,
    pub doc: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    pub name: String,
    /// The name in lower case.
    pub key: String,
    pub kind: Kind,
    pub file: Arc<str>,
    /// Without a body. A function has one for each overload.
    pub signatures: Vec<String>,
    pub doc: Option<String>,
    pub extends: Vec<String>,
    pub members: Vec<Member>,
}

impl Symbol {
    /// A further name for it, which inherits its members.
    pub fn alias(&self, name: &str) -> Self {
        Self {
            name: name.into(),
            key: name.to_lowercase(),
            kind: self.kind,
            file: Arc::clone(&self.file),
            signatures: self.signatures.iter().take(1).cloned().collect(),
            doc: self.doc.clone(),
            extends: vec![self.name.clone()],
            members: Vec::new(),
        }
    }
}
