//! The `toolbox` object of `config.json`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::hosts::Host;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    folder: PathBuf,
    seconds: f64,
    pub memory_mb: usize,
    pub repair: bool,
    pub allow_private: Vec<Host>,
    /// True, or the interpreter's path.
    python: Value,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            folder: "tools".into(),
            seconds: 30.0,
            memory_mb: 128,
            repair: true,
            allow_private: Vec::new(),
            python: false.into(),
        }
    }
}

impl Settings {
    pub fn read(given: &Value) -> Result<Self> {
        let settings: Self = match given {
            Value::Null => Self::default(),
            Value::Object(fields) => {
                let set = fields.iter().filter(|(_, value)| !value.is_null());
                let set = set.map(|(key, value)| (key.trim().to_lowercase(), value.clone()));
                serde_path_to_error::deserialize(set.collect::<Value>())?
            }
            _ => bail!(r#"it must be an object, such as {{"seconds": 30}}"#),
        };
        let Self { seconds, memory_mb, python, .. } = &settings;
        ensure!((0.1..=100.0).contains(seconds), "seconds must be 0.1 to 100, not {seconds}");
        ensure!((16..=2048).contains(memory_mb), "memory_mb must be 16 to 2048, not {memory_mb}");
        let is_path = |text: &str| !["", "true", "false"].contains(&&*text.to_lowercase());
        ensure!(
            python.is_boolean() || python.as_str().is_some_and(is_path),
            "python must be true, false or an interpreter's path, not {python}"
        );
        ensure!(
            settings.allow_private.iter().all(|host| !host.has_wildcard()),
            "allow_private must name each host, with no *"
        );
        Ok(settings)
    }

    pub fn folder(&self, home: &Path) -> PathBuf {
        home.join(tilde::expand(&self.folder))
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs_f64(self.seconds)
    }

    /// The interpreter, if the operator has turned Python tools on.
    pub fn python(&self) -> Option<PathBuf> {
        let usual = if cfg!(windows) { "python" } else { "python3" };
        let named = self.python.as_str().or((self.python == true).then_some(usual))?;
        Some(tilde::expand(named))
    }
}
