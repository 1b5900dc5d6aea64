//! What can go wrong with a model, each said with its next step.

use std::time::Duration;

use serde_json::Value;

const MAX_DETAIL_CHARS: usize = 400;
/// How the providers say that a request is too long.
const TOO_LONG: [&str; 6] = [
    "prompt is too long",
    "context_length_exceeded",
    "context length",
    "context window",
    "context limit",
    "exceeds the maximum number of tokens",
];

/// Never holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "No model is chosen, and no key is set. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or \
         GEMINI_API_KEY, or choose a local model such as ollama:qwen3."
    )]
    NoModel,
    #[error(
        "{0:?} is not a model. Write provider:name, where the provider is anthropic, openai, \
         gemini or ollama."
    )]
    BadModel(String),
    #[error("{model} needs a key. Set {variable}.")]
    MissingKey { model: String, variable: &'static str },
    #[error("The provider refused the key ({0}). Check the key, and that it may use this model.")]
    BadKey(String),
    /// A rate limit, or a passing fault at the provider.
    #[error("The provider is busy or limits the rate ({detail}). Try again later.")]
    Busy { detail: String, wait: Option<Duration> },
    #[error("The request does not fit the model's context. Send less, or choose a larger model.")]
    ContextFull,
    #[error("The model could not be reached ({0}). Check the network and the provider's address.")]
    Unreachable(String),
    #[error("The provider refused the request ({0}).")]
    Refused(String),
}

impl Error {
    pub(crate) fn from_library(error: &genai::Error, key: Option<&str>) -> Self {
        let detail = |text: &str| -> String {
            // Providers and proxies quote a key that they dislike.
            let text = key.map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"));
            text.split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .chars()
                .take(MAX_DETAIL_CHARS)
                .collect()
        };
        let (status, body) = match error {
            genai::Error::WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => return Self::from_library(inner, key),
                None => return Self::Unreachable(detail(&root_cause(&**error))),
            },
            genai::Error::HttpError { status, body, .. } => (status.as_u16(), body.clone()),
            genai::Error::ChatResponse { body, .. } => (200, body.to_string()),
            other => return Self::Refused(detail(&other.to_string())),
        };
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let message = [&json["error"]["message"], &json["message"], &json["error"]];
        let message = message.into_iter().find_map(Value::as_str).unwrap_or(&body);
        let detail = detail(&format!("{status}: {message}"));
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let wait = error.headers().and_then(|headers| {
            let seconds = headers.get("retry-after")?.to_str().ok()?.trim().parse().ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        match status {
            401 | 403 => Self::BadKey(detail),
            _ if says(&["api_key_invalid"]) => Self::BadKey(detail),
            // Waiting does not refill an account.
            _ if says(&["insufficient_quota"]) => Self::Refused(detail),
            408 | 429 | 500.. => Self::Busy { detail, wait },
            _ if status == 413 || says(&TOO_LONG) => Self::ContextFull,
            200 if says(&["overloaded", "rate_limit"]) => Self::Busy { detail, wait },
            _ => Self::Refused(detail),
        }
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
