//! A short account of each call, for the person at the deck.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use crate::{Caller, Door, Outcome, Role, arguments::shortened};

/// The arguments that say what a call is about.
const SUBJECTS: [&str; 4] = ["name", "slot", "output", "action"];

#[derive(Clone, Debug, Serialize)]
pub struct Activity {
    /// Milliseconds since 1970.
    pub time: u64,
    pub role: Role,
    pub door: Door,
    pub client: Option<String>,
    pub tool: String,
    pub subject: Option<String>,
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
            error: None,
            say: None,
        }
    }

    pub(crate) fn end(self, outcome: &Outcome) -> Self {
        let refusal = outcome.as_ref().err();
        Self { error: refusal.map(|it| it.error), say: refusal.map(|it| it.say.clone()), ..self }
    }
}
