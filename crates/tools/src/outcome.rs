//! What a call returns.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Object, schema};

/// Some MCP clients break for good on a larger picture.
pub const MAX_PICTURE_SIDE: u32 = 1999;
/// Of the PNGs in one answer, which with base64 and the text stays under the 1 MB that clients take.
pub const MAX_PICTURE_BYTES: usize = 700_000;

pub type Outcome = Result<Success, Refusal>;

/// A result as the doors see it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Success {
    pub fields: Object,
    /// PNG files.
    pub pictures: Vec<Vec<u8>>,
}

impl Success {
    /// `{ok: true, ...fields}`.
    pub fn to_json(&self) -> Object {
        headed(Object::from_iter([("ok".into(), true.into())]), &self.fields)
    }
}

/// Why a call did not do what it was asked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{say} {hint}")]
pub struct Refusal {
    /// A code for programs, in snake case.
    pub error: &'static str,
    /// What happened, as a sentence.
    pub say: String,
    /// The next step.
    pub hint: String,
    extra: Box<Object>,
}

impl Refusal {
    pub fn new(error: &'static str, say: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { error, say: say.into(), hint: hint.into(), extra: Box::default() }
    }

    /// A fault in the deck itself.
    pub fn internal(say: impl Into<String>) -> Self {
        Self::new(
            "internal",
            say,
            "This is a fault in hydra-deck, and the call may have had part of its effect. \
             Read the state before you try again; deck.log in the deck's home has the details.",
        )
    }

    /// Adds a field beside `error`, `say` and `hint`. `None` adds nothing.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let value = json!(value);
        if !value.is_null() {
            self.extra.insert(key.into(), value);
        }
        self
    }

    /// `{ok: false, error, say, hint, ...extra}`.
    pub fn to_json(&self) -> Object {
        let head = Object::from_iter([
            ("ok".into(), false.into()),
            ("error".into(), self.error.into()),
            ("say".into(), self.say.as_str().into()),
            ("hint".into(), self.hint.as_str().into()),
        ]);
        headed(head, &self.extra)
    }
}

fn headed(mut head: Object, rest: &Object) -> Object {
    for (key, value) in rest {
        head.entry(key).or_insert_with(|| value.clone());
    }
    head
}

/// A typed result that may come with pictures.
#[derive(Clone, Debug)]
pub struct Pictured<T> {
    pub result: T,
    /// PNG files.
    pub pictures: Vec<Vec<u8>>,
}

impl<T> Pictured<T> {
    /// `pictures` is typically `Some(png)`, `None` or `[png]`.
    pub fn new(result: T, pictures: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self { result, pictures: pictures.into_iter().collect() }
    }
}

/// What a handler may return: a struct, or a struct in [`Pictured`].
pub trait Reply {
    const MAY_HAVE_PICTURES: bool;
    fn schema() -> Object;
    fn into_outcome(self) -> Outcome;
}

impl<T: Serialize + JsonSchema> Reply for T {
    const MAY_HAVE_PICTURES: bool = false;

    fn schema() -> Object {
        schema::of_result::<T>()
    }

    fn into_outcome(self) -> Outcome {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => Ok(Success { fields, pictures: Vec::new() }),
            Ok(other) => Err(Refusal::internal(format!("The result is not an object: {other}."))),
            Err(error) => Err(Refusal::internal(format!("The result is not JSON: {error}."))),
        }
    }
}

impl<T: Serialize + JsonSchema> Reply for Pictured<T> {
    const MAY_HAVE_PICTURES: bool = true;

    fn schema() -> Object {
        <T as Reply>::schema()
    }

    fn into_outcome(self) -> Outcome {
        Ok(Success { pictures: self.pictures, ..self.result.into_outcome()? })
    }
}

/// Another tool's result, passed on.
impl Reply for Success {
    const MAY_HAVE_PICTURES: bool = true;

    fn schema() -> Object {
        schema::of_result::<Object>()
    }

    fn into_outcome(self) -> Outcome {
        Ok(self)
    }
}
