//! The providers of models, and where their keys and addresses are found.

use genai::adapter::AdapterKind;

use crate::Error;

const KEY_VARIABLES: [&str; 4] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
    Ollama,
}

/// How to reach a provider. Not `Debug`, so that no log can hold the key.
#[derive(Clone, Default)]
pub struct Access {
    pub key: Option<String>,
    /// As the provider's own SDK takes it. `None` is the provider's usual address.
    pub address: Option<String>,
}

impl Provider {
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::OpenAi, Self::Gemini, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    /// The model for someone who has set a key and chosen none.
    pub fn usual_model(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("anthropic:claude-sonnet-4-5"),
            Self::OpenAi => Some("openai:gpt-5"),
            Self::Gemini => Some("gemini:gemini-flash-latest"),
            Self::Ollama => None,
        }
    }

    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &KEY_VARIABLES[..1],
            Self::OpenAi => &KEY_VARIABLES[1..2],
            Self::Gemini => &KEY_VARIABLES[2..],
            Self::Ollama => &[],
        }
    }

    pub fn access_from_environment(self) -> Access {
        let variable = |name: &str| {
            std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
        };
        Access {
            key: self.key_variables().iter().find_map(|name| variable(name)),
            address: variable(match self {
                Self::Anthropic => "ANTHROPIC_BASE_URL",
                Self::OpenAi => "OPENAI_BASE_URL",
                Self::Gemini => "GOOGLE_GEMINI_BASE_URL",
                Self::Ollama => "OLLAMA_HOST",
            }),
        }
    }

    /// Splits `provider:name`. The name may hold colons, as Ollama's do.
    pub(crate) fn split(spec: &str) -> Result<(Self, &str), Error> {
        let bad = || Error::BadModel(spec.into());
        let (provider, name) = spec.split_once(':').ok_or_else(bad)?;
        let provider = match provider.trim().to_lowercase().as_str() {
            "google" | "google-gla" => Self::Gemini,
            written => Self::ALL.into_iter().find(|it| it.name() == written).ok_or_else(bad)?,
        };
        if name.trim().is_empty() { Err(bad()) } else { Ok((provider, name.trim())) }
    }

    pub(crate) fn adapter(self) -> AdapterKind {
        match self {
            Self::Anthropic => AdapterKind::Anthropic,
            Self::OpenAi => AdapterKind::OpenAI,
            Self::Gemini => AdapterKind::Gemini,
            Self::Ollama => AdapterKind::Ollama,
        }
    }

    /// The address to which the adapter adds its paths.
    pub(crate) fn endpoint(self, address: Option<&str>) -> String {
        let (usual, version) = match self {
            Self::Anthropic => ("https://api.anthropic.com", "/v1"),
            Self::OpenAi => ("https://api.openai.com/v1", ""),
            Self::Gemini => ("https://generativelanguage.googleapis.com", "/v1beta"),
            Self::Ollama => ("127.0.0.1", ""),
        };
        let base = address.unwrap_or(usual).trim_end_matches('/').trim_end_matches(version);
        match self {
            Self::Ollama if !base.contains(':') => format!("http://{base}:11434/"),
            Self::Ollama if !base.contains("://") => format!("http://{base}/"),
            _ => format!("{base}{version}/"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Provider::{self, Anthropic, Ollama, OpenAi};

    #[test]
    fn reads_models_and_addresses_as_people_write_them() {
        assert_eq!(Provider::split("Ollama: qwen3:8b").unwrap(), (Ollama, "qwen3:8b"));
        for bad in ["gpt-5", "openai:", "nobody:model"] {
            assert!(Provider::split(bad).is_err(), "{bad}");
        }
        for (provider, address, endpoint) in [
            (Anthropic, None, "https://api.anthropic.com/v1/"),
            (Anthropic, Some("http://localhost:1/v1/"), "http://localhost:1/v1/"),
            (OpenAi, Some("http://localhost:1/v1"), "http://localhost:1/v1/"),
            (Ollama, None, "http://127.0.0.1:11434/"),
            (Ollama, Some("box:9"), "http://box:9/"),
        ] {
            assert_eq!(provider.endpoint(address), endpoint);
        }
    }
}
