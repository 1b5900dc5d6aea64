//! What the deck and an output's process say to each other: frames down stdin, lines of JSON up
//! stdout.

use std::time::Duration;

use engine::Size;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::Refusal;

pub const CHILD_ARGUMENT: &str = "--output-child";
/// While no new frame comes, an output repeats its last one this often, and reports.
pub const REPEAT: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Ndi,
    Syphon,
    Spout,
    Window,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Ndi => "NDI",
            Self::Syphon => "Syphon",
            Self::Spout => "Spout",
            Self::Window => "The window",
        }
    }
}

/// One output. `outputs.json` stores these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,
    /// The sender's name, or for a window its display's.
    pub name: String,
    pub fps: f64,
    pub flip: bool,
}

/// What a child is started for.
#[derive(Serialize, Deserialize)]
pub enum Task {
    Output(Spec),
    ListDisplays,
    /// Loads the runtime, and sends nothing.
    NdiVersion,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Display {
    /// Counted from 1.
    pub number: usize,
    pub name: String,
    pub size: Size,
    pub primary: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Opened {
        seen_as: Option<String>,
    },
    /// `frame` is the number of a new frame that has gone out.
    Alive {
        frame: Option<u64>,
        receivers: Option<u32>,
    },
    /// A person closed the window.
    Dismissed,
    Failed(Fault),
    Displays(Vec<Display>),
    Version(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    NotInstalled,
    NotAvailable,
    NoDisplay,
    Broke,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub cause: Cause,
    pub say: String,
    pub hint: String,
}

impl Fault {
    pub fn new(cause: Cause, say: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause, say: say.into(), hint: hint.into() }
    }

    pub fn broke(why: impl std::fmt::Display) -> Self {
        let hint = "`hydra-deck doctor` checks what the outputs need.";
        Self::new(Cause::Broke, format!("The output failed: {why}."), hint)
    }
}

impl From<Fault> for Refusal {
    fn from(Fault { cause, say, hint }: Fault) -> Self {
        let error = match cause {
            Cause::NotInstalled => "not_installed",
            Cause::NotAvailable => "not_available",
            Cause::NoDisplay => "no_display",
            Cause::Broke => "out_not_running",
        };
        Self::new(error, say, hint)
    }
}

/// Comes before each frame's pixels.
pub struct FrameHeader {
    pub number: u64,
    pub size: Size,
}

impl FrameHeader {
    pub fn to_bytes(&self) -> [u8; 16] {
        let Size { width, height } = self.size;
        ((u128::from(self.number) << 64) | (u128::from(width) << 32) | u128::from(height))
            .to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let size = Size { width: (bits >> 32) as u32, height: bits as u32 };
        Self { number: (bits >> 64) as u64, size }
    }
}
