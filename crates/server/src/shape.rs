//! `response_format` and `detail`, for the tools that take them.

use std::str::FromStr;

use serde_json::Value;
use tools::{Caller, Gate};

use crate::{Answer, yaml};

const SUMMARY_ITEMS: usize = 25;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Yaml,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detail {
    #[default]
    Full,
    /// Lists are cut short.
    Summary,
    /// Only the values at the top.
    Minimal,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "yaml" => Ok(Self::Yaml),
            "json" => Ok(Self::Json),
            _ => Err(format!("must be yaml or json, not {text:?}")),
        }
    }
}

impl FromStr for Detail {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "full" => Ok(Self::Full),
            "summary" => Ok(Self::Summary),
            "minimal" => Ok(Self::Minimal),
            _ => Err(format!("must be full, summary or minimal, not {text:?}")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub format: Format,
    pub detail: Detail,
}

impl Shape {
    pub fn from_environment() -> Result<Self, String> {
        fn read<T: FromStr<Err = String> + Default>(name: &str) -> Result<T, String> {
            let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty());
            let parsed = text.map(|text| text.parse().map_err(|fault| format!("{name} {fault}")));
            parsed.unwrap_or(Ok(T::default()))
        }
        Ok(Self { format: read("TOUCHBRIDGE_FORMAT")?, detail: read("TOUCHBRIDGE_DETAIL")? })
    }

    /// These defaults, with what one call asks for. The gate refuses a word that is not valid.
    pub(crate) fn as_asked(self, name: &str, arguments: &Value) -> Self {
        if let Some((name, arguments)) = carried(name, arguments) {
            return self.as_asked(name, &arguments);
        }
        let word = |name| arguments.get(name).and_then(Value::as_str).unwrap_or_default();
        Self {
            format: word("response_format").parse().unwrap_or(self.format),
            detail: word("detail").parse().unwrap_or(self.detail),
        }
    }

    /// A refusal stays whole.
    pub(crate) fn cut(self, answer: &mut Answer) {
        if answer.is_shaped && answer.is_ok() {
            match self.detail {
                Detail::Full => {}
                Detail::Summary => answer.json.values_mut().for_each(summarise),
                Detail::Minimal => answer.json.values_mut().for_each(count),
            }
        }
    }

    pub(crate) fn write(self, answer: &Answer) -> String {
        match self.format {
            Format::Yaml if answer.is_shaped => yaml::write(&answer.json),
            _ => answer.json_text(),
        }
    }
}

/// Calls a tool, and notes whether its answer is to be shaped.
pub(crate) async fn call(gate: &Gate, caller: Caller, name: &str, arguments: Value) -> Answer {
    let innermost = carried(name, &arguments).map_or(name, |(name, _)| name);
    let is_shaped = gate.describe(&caller, innermost).is_ok_and(|spec| spec.is_shaped());
    Answer { is_shaped, ..gate.call(caller, name, arguments).await.into() }
}

/// The call inside a `run_tool`.
fn carried<'a>(name: &str, arguments: &'a Value) -> Option<(&'a str, Value)> {
    let inner = arguments.get("name").filter(|_| name == "run_tool")?.as_str()?;
    match &arguments["arguments"] {
        Value::String(text) => Some((inner, serde_json::from_str(text).unwrap_or_default())),
        other => Some((inner, other.clone())),
    }
}

fn summarise(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(summarise),
        Value::Array(items) => {
            let more = items.len().saturating_sub(SUMMARY_ITEMS);
            items.truncate(SUMMARY_ITEMS);
            items.iter_mut().for_each(summarise);
            items.extend((more > 0).then(|| format!("... {more} more").into()));
        }
        _ => {}
    }
}

fn count(value: &mut Value) {
    let length = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    if let Some(length) = length {
        *value = format!("<{length} items>").into();
    }
}
