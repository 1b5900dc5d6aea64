//! What has been said, in a form that can be stored and that belongs to no provider.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

const VERSION: u32 = 1;
/// Each request carries every picture again, so only the newest stay.
const PICTURES_KEPT: usize = 4;
const SHORT_RESULT_BYTES: usize = 400;
const LEFT_OUT: &str = " [the rest was left out to make room]";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub mime_type: String,
    /// Base64.
    pub data: String,
}

impl Picture {
    pub fn png(file: &[u8]) -> Self {
        Self { mime_type: "image/png".into(), data: BASE64_STANDARD.encode(file) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub pictures: Vec<Picture>,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), pictures: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub text: String,
    pub pictures: Vec<Picture>,
    pub is_error: bool,
}

/// Reasoning that a provider wants back unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thought {
    Signature(String),
    Text(String),
    Opaque(Value),
}

/// One answer of the model. Each call has a result from the start, so a history is valid
/// wherever a turn is cut off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    /// As `provider:name`. No other model can read its thoughts.
    pub model: String,
    pub thoughts: Vec<Thought>,
    pub text: String,
    pub calls: Vec<(ToolCall, ToolResult)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub prompt: Prompt,
    pub steps: Vec<Step>,
}

/// Save and restore it with serde. The stored form carries its version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    pub(crate) turns: Vec<Turn>,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format!(
            "the history has version {other}, and this release reads version {VERSION}"
        ))),
    }
}

impl Default for History {
    fn default() -> Self {
        Self { version: VERSION, turns: Vec::new() }
    }
}

impl History {
    /// Each turn's prompt, and all the text of its answer.
    pub fn exchanges(&self) -> impl Iterator<Item = (&Prompt, String)> {
        self.turns.iter().map(|turn| {
            let texts = turn.steps.iter().map(|step| step.text.as_str());
            (&turn.prompt, texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n"))
        })
    }

    /// Newest first.
    fn results(&mut self) -> impl Iterator<Item = &mut ToolResult> {
        let steps = self.turns.iter_mut().flat_map(|turn| &mut turn.steps);
        steps.flat_map(|step| &mut step.calls).map(|(_, result)| result).rev()
    }

    pub(crate) fn forget_old_pictures(&mut self) {
        let pictured = self.results().filter(|result| !result.pictures.is_empty());
        pictured.skip(PICTURES_KEPT).for_each(|result| result.pictures.clear());
    }

    /// Gives up what matters least, and says what that was. `None` if only the prompt is left.
    pub(crate) fn make_room(&mut self) -> Option<&'static str> {
        if shorten(self.results().skip(1)) {
            return Some("older tool results were shortened");
        }
        if self.turns.len() > 1 {
            self.turns.drain(..self.turns.len() / 2);
            return Some("the older half of the conversation was left out");
        }
        shorten(self.results()).then_some("the last tool result was shortened")
    }
}

/// Whether any was long.
fn shorten<'a>(results: impl Iterator<Item = &'a mut ToolResult>) -> bool {
    let mut has_changed = false;
    for result in results {
        has_changed |= !std::mem::take(&mut result.pictures).is_empty();
        if result.text.len() > SHORT_RESULT_BYTES + LEFT_OUT.len() {
            result.text.truncate(result.text.floor_char_boundary(SHORT_RESULT_BYTES));
            result.text += LEFT_OUT;
            has_changed = true;
        }
    }
    has_changed
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = r#"{"version":1,"turns":[{"prompt":{"text":"hi","pictures":[]},"steps":[{"model":"openai:x","thoughts":[{"signature":"s"}],"text":"so","calls":[[{"id":"1","name":"look","arguments":{}},{"text":"seen","pictures":[{"mime_type":"image/png","data":"AA=="}],"is_error":false}]]}]}]}"#;

    #[test]
    fn version_1_opens_whole_and_a_later_one_is_refused() {
        let history: History = serde_json::from_str(STORED).unwrap();
        assert_eq!(serde_json::to_string(&history).unwrap(), STORED);
        let later = serde_json::from_str::<History>(&STORED.replace(":1,", ":2,"));
        assert!(later.unwrap_err().to_string().contains("has version 2"));
    }

    #[test]
    fn making_room_ends_and_keeps_the_newest_prompt() {
        let mut history: History = serde_json::from_str(STORED).unwrap();
        history.turns[0].steps[0].calls[0].1.text = "é".repeat(5000);
        history.turns = vec![history.turns[0].clone(); 8];
        history.turns[7].prompt = "newest".into();
        assert_eq!(std::iter::from_fn(|| history.make_room()).take(99).count(), 5);
        assert_eq!(history.turns.len(), 1);
        assert_eq!(history.turns[0].prompt.text, "newest");
    }
}
