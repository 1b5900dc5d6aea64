//! Who is calling. Doors decide this; arguments never do.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Showed the operator's key.
    Operator,
    Agent,
}

/// The way by which a call reached the deck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    Mcp,
    Rest,
    /// The performer page.
    Page,
    /// A toolbox tool, whose name is the client's.
    Toolbox,
    /// The built-in agent.
    Chat,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub role: Role,
    pub door: Door,
    /// What the client calls itself. A label for people to read, which proves nothing.
    pub client: Option<String>,
    /// Where the client works, if it said.
    pub folder: Option<PathBuf>,
}

const MAX_CLIENT_CHARS: usize = 64;

impl Caller {
    pub fn new(role: Role, door: Door, client: Option<&str>) -> Self {
        let printable = |name: &str| -> String {
            name.trim().chars().filter(|c| !c.is_control()).take(MAX_CLIENT_CHARS).collect()
        };
        let client = client.map(printable).filter(|name| !name.is_empty());
        Self { role, door, client, folder: None }
    }

    pub fn is_operator(&self) -> bool {
        self.role == Role::Operator
    }
}
