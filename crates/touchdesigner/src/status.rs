//! The heartbeat, and what it says about TouchDesigner.

use std::{
    fs,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tools::{Object, Refusal};

use crate::{FORMAT, INSTALL_HINT, now};

/// The bridge beats four times a second.
const SILENT_SECONDS: f64 = 2.0;
/// Below this, nobody asks the system whether the process is there.
const CERTAIN_SECONDS: f64 = 0.5;

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub build: String,
    /// New with each start of the bridge.
    pub boot: String,
    pub pid: u32,
    /// Unix seconds, like `time`.
    pub started: f64,
    pub time: f64,
    /// A method that was about to hold the main thread.
    pub busy: Option<String>,
    /// The bridge was stopped, or TouchDesigner was quit.
    pub closed: bool,
    pub lock: LockView,
    pub project: Project,
    pub app: App,
    pub figures: Object,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LockView {
    /// `show` or `prep`.
    pub mode: String,
    pub epoch: i64,
    /// Why the lock has closed by itself.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub folder: PathBuf,
    /// May be that of the next save, which does not exist yet.
    pub name: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct App {
    pub product: String,
    pub bin: PathBuf,
}

impl Status {
    /// `None` if the file is missing or torn.
    pub fn read(folder: &Path) -> Result<Option<Self>, Refusal> {
        let bytes = fs::read(folder.join("status.json")).unwrap_or_default();
        let Ok(status @ Value::Object(_)) = serde_json::from_slice(&bytes) else { return Ok(None) };
        let (writer, hint) = match status["version"].as_u64() {
            Some(FORMAT) => return Ok(serde_json::from_value(status).ok()),
            Some(newer) if newer > FORMAT => {
                ("a newer bridge", format!("Upgrade hydra-deck. Or: {INSTALL_HINT}"))
            }
            _ => ("touchbridge", format!("Delete TouchBridge from the project. {INSTALL_HINT}")),
        };
        let say = format!("{} is in use by {writer}, not of version {FORMAT}.", folder.display());
        Err(Refusal::new("version_mismatch", say, hint))
    }

    pub fn age(&self) -> f64 {
        (now() - self.time).abs()
    }

    pub fn is_silent(&self) -> bool {
        self.closed || self.age() > SILENT_SECONDS
    }

    pub fn is_running(&self) -> bool {
        (!self.closed && self.age() < CERTAIN_SECONDS)
            || crate::process::lives(self.pid, self.started)
    }

    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.get(name)?.as_f64()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    /// In a save, a script or the like.
    Busy,
    Starting,
    /// TouchDesigner runs, but the bridge is silent.
    Down,
    Off,
}
