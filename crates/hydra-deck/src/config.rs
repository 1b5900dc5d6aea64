//! `config.json`, and the environment variables that override it.

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::{ParseOptions, cst::CstRootNode};
use serde_json::Value;
use server::Secret;
use url::Url;

use crate::{files, home::Home};

const KEYS: [&str; 11] = [
    "port",
    "token",
    "safe_mode",
    "allowed_origins",
    "extension_ids",
    "out_port",
    "touchdesigner",
    "scene",
    "toolbox",
    "model",
    "sessions",
];
const OVERRIDES: [(&str, &str); 2] = [("HYDRA_DECK_PORT", "port"), ("HYDRA_DECK_TOKEN", "token")];

#[derive(Clone, Debug)]
pub struct Config {
    /// 0 takes any free port.
    pub port: u16,
    /// Stands in for the token that the deck makes.
    pub token: Option<Secret>,
    pub safe_mode: bool,
    pub allowed_origins: Vec<String>,
    pub extension_ids: Vec<String>,
    /// Read by the toolset of the same name.
    pub touchdesigner: Value,
    pub scene: Value,
    pub toolbox: Value,
    pub sessions: Value,
    /// The built-in agent's, as `provider:name`.
    pub model: Option<String>,
    /// About keys that mean nothing to this version.
    pub warnings: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            port: 8140,
            token: None,
            safe_mode: true,
            allowed_origins: Vec::new(),
            extension_ids: Vec::new(),
            touchdesigner: Value::Null,
            scene: Value::Null,
            toolbox: Value::Null,
            sessions: Value::Null,
            model: None,
            warnings: Vec::new(),
        }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.config_path();
        let from_file = || Self::parse(&files::read_text_if_there(&path)?.unwrap_or_default());
        let mut config = from_file().with_context(|| format!("cannot use {}", path.display()))?;
        for (name, key) in OVERRIDES {
            if let Some(text) = variable(name) {
                config.set(key, &text.into()).map_err(|fault| anyhow!("{name} {fault}"))?;
            }
        }
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        let mut config = Self::default();
        let root = CstRootNode::parse(text, &ParseOptions::default()).context("it is not JSON")?;
        let settings = match root.to_serde_value() {
            None => return Ok(config),
            Some(Value::Object(settings)) => settings,
            Some(_) => bail!(r#"it must hold one JSON object, such as {{"port": 8140}}"#),
        };
        for (written, value) in settings.iter().filter(|(_, value)| !value.is_null()) {
            if let Some(key) = KEYS.iter().find(|key| key.eq_ignore_ascii_case(written.trim())) {
                config.set(key, value).map_err(|fault| anyhow!("{written:?} {fault}"))?;
            } else if let Some(meant) = tools::nearest(written, KEYS) {
                // Carrying on would silently run without the setting.
                bail!("there is no setting {written:?}; did you mean {meant:?}?");
            } else {
                config.warnings.push(format!("config.json has the unknown setting {written:?}"));
            }
        }
        Ok(config)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        match key {
            "port" => self.port = port(value)?,
            // Video out needs no port, but settings written for hydra-mcp may name one.
            "out_port" => {}
            "token" => self.token = token(value)?,
            "safe_mode" => self.safe_mode = scalar(value, "true or false")?,
            "allowed_origins" => {
                self.allowed_origins =
                    strings(value)?.iter().map(|it| origin(it)).collect::<Result<_, _>>()?
            }
            "extension_ids" => self.extension_ids = strings(value)?,
            "touchdesigner" => self.touchdesigner = value.clone(),
            "scene" => self.scene = value.clone(),
            "toolbox" => self.toolbox = value.clone(),
            "sessions" => self.sessions = value.clone(),
            "model" => self.model = Some(value.as_str().ok_or("must be a string")?.trim().into()),
            _ => unreachable!("{key} is not in KEYS"),
        }
        Ok(())
    }
}

/// A variable that is set and not blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// The port of `HYDRA_DECK_URL`, which names a deck that someone else starts.
pub fn named_port() -> Result<Option<u16>> {
    let Some(text) = variable("HYDRA_DECK_URL") else { return Ok(None) };
    let is_loopback = |url: &Url| {
        url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"))
    };
    match Url::parse(&text).ok().filter(is_loopback) {
        Some(url) => Ok(url.port_or_known_default()),
        None => bail!("HYDRA_DECK_URL must look like http://127.0.0.1:8140, not {text:?}"),
    }
}

fn port(value: &Value) -> Result<u16, String> {
    scalar(value, "a port number from 0 to 65535")
}

/// A number or a boolean, in quotes or not.
fn scalar<T: std::str::FromStr>(value: &Value, wanted: &str) -> Result<T, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
    let whole = text.strip_suffix(".0").unwrap_or(&text);
    whole.parse().map_err(|_| format!("must be {wanted}, not {value}"))
}

/// Never quotes the value, which would put a secret in logs.
fn token(value: &Value) -> Result<Option<Secret>, String> {
    match value.as_str().map(str::trim) {
        None => Err("must be a string".into()),
        Some("") => Ok(None),
        Some(text) => Ok(Some(Secret::try_from(text.to_owned())?)),
    }
}

/// An address as browsers name its origin, whatever path or letter case it was pasted with.
fn origin(address: &str) -> Result<String, String> {
    let url =
        Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
        format!("must hold addresses such as \"https://example.org\", not {address:?}")
    })
}

fn strings(value: &Value) -> Result<Vec<String>, String> {
    serde_json::from_value(value.clone())
        .map_err(|_| format!(r#"must be a list of strings such as ["…"], not {value}"#))
}

#[cfg(test)]
mod tests {
    use super::Config;

    #[test]
    fn reads_settings_as_people_type_them() {
        let text = "{\r\n\"Port\": \" 9000\", \"safe_mode\": \"False\", \"token\": null,\r\n\
                    \"extension_ids\": [\"abc\"], \"theme\": 1}";
        let config = Config::parse(text).unwrap();
        assert_eq!((config.port, config.safe_mode), (9000, false));
        assert_eq!(config.extension_ids, ["abc"]);
        assert!(config.token.is_none());
        assert_eq!(config.warnings, [r#"config.json has the unknown setting "theme""#]);
        assert_eq!(Config::parse(" \n").unwrap().port, 8140);
        assert_eq!(Config::parse("// mine\n{\"port\": 9000.0,}").unwrap().port, 9000);
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, fault) in [
            (r#"{"port": 70000}"#, r#""port" must be a port number from 0 to 65535, not 70000"#),
            (r#"{"safe_mode": "no"}"#, r#""safe_mode" must be true or false, not "no""#),
            (r#"{"token": "clé"}"#, r#""token" must be 1 to 1024 printable ASCII characters"#),
            (r#"{"prot": 1}"#, r#"there is no setting "prot"; did you mean "port"?"#),
            ("{\"port\":\n}", "it is not JSON: Unexpected close brace on line 2 column 1"),
            ("[]", r#"it must hold one JSON object, such as {"port": 8140}"#),
        ] {
            assert_eq!(format!("{:#}", Config::parse(text).unwrap_err()), fault);
        }
    }
}
