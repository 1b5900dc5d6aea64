//! A short account of each call, for the person at the deck.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use crate::{Caller, Door, Effect, Outcome, Role, arguments::shortened};

/// The arguments that say what a call is about.
const SUBJECTS: [&str; 6] = ["name", "knob", "path", "slot", "output", "action"];
/// Of one text, and of all together, though each keeps a few.
const MAX_TEXT_CHARS: usize = 400;
const MAX_CHARS: usize = 600;
const MIN_TEXT_CHARS: usize = 24;
const MAX_ITEMS: usize = 12;
const MAX_DEPTH: u8 = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Activity {
    /// Milliseconds since 1970.
    pub time: u64,
    pub role: Role,
    pub door: Door,
    pub client: Option<String>,
    pub tool: String,
    /// What this call could do; `None` if there is no such tool.
    pub effect: Option<Effect>,
    pub subject: Option<String>,
    /// With long texts and lists cut short.
    #[serde(skip)]
    pub arguments: Value,
    /// The refusal's code and words.
    pub error: Option<&'static str>,
    pub say: Option<String>,
}

impl Activity {
    pub(crate) fn begin(caller: &Caller, tool: &str, arguments: &Value) -> Self {
        Self {
            time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            role: caller.role,
            door: caller.door,
            client: caller.client.clone(),
            tool: shortened(tool).to_string(),
            subject: SUBJECTS
                .iter()
                .find_map(|key| arguments[key].as_str())
                .map(|it| shortened(it).to_string()),
            effect: None,
            arguments: abridged(arguments, 0, &mut { MAX_CHARS }),
            error: None,
            say: None,
        }
    }

    pub(crate) fn end(self, outcome: &Outcome) -> Self {
        let refusal = outcome.as_ref().err();
        Self { error: refusal.map(|it| it.error), say: refusal.map(|it| it.say.clone()), ..self }
    }
}

fn abridged(value: &Value, depth: u8, room: &mut usize) -> Value {
    match value {
        Value::String(text) => {
            let kept = (*room).clamp(MIN_TEXT_CHARS, MAX_TEXT_CHARS);
            *room = room.saturating_sub(text.len().min(kept));
            let end = text.char_indices().nth(kept);
            end.map_or_else(|| value.clone(), |(end, _)| format!("{}…", &text[..end]).into())
        }
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH || *room == 0 => "…".into(),
        Value::Array(items) => {
            items.iter().take(MAX_ITEMS).map(|item| abridged(item, depth + 1, room)).collect()
        }
        Value::Object(fields) => (fields.iter().take(MAX_ITEMS))
            .map(|(name, item)| (shortened(name), abridged(item, depth + 1, room)))
            .collect(),
        _ => value.clone(),
    }
}
