//! What tools set beside the blocks: the view, the clock, the size and the sources.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A setting competes with blocks that set the same thing, and the higher serial wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    #[serde(flatten)]
    pub value: SettingValue,
    pub serial: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SettingValue {
    /// One output from 0 to 3, or all four.
    View(Option<u8>),
    Speed(f64),
    Bpm(f64),
    Size {
        width: u32,
        height: u32,
    },
    /// A slot from 0 to 3, holding an image or nothing.
    Source {
        slot: u8,
        image: Option<String>,
    },
}

impl SettingValue {
    /// What it sets. No block can have this name.
    pub fn name(&self) -> String {
        match self {
            Self::View(_) => "@view".into(),
            Self::Speed(_) => "@speed".into(),
            Self::Bpm(_) => "@bpm".into(),
            Self::Size { .. } => "@size".into(),
            Self::Source { slot, .. } => format!("@s{slot}"),
        }
    }

    /// The Hydra code that makes the setting.
    pub fn code(&self) -> String {
        match self {
            Self::View(None) => "render()".into(),
            Self::View(Some(output)) => format!("render(o{output})"),
            Self::Speed(speed) => format!("speed = {speed}"),
            Self::Bpm(bpm) => format!("bpm = {bpm}"),
            Self::Size { width, height } => format!("setResolution({width}, {height})"),
            Self::Source { slot, image: None } => format!("s{slot}.clear()"),
            Self::Source { slot, image: Some(target) } => {
                format!("s{slot}.initImage({})", serde_json::Value::from(target.as_str()))
            }
        }
    }
}
