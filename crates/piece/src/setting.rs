//! What tools set beside the blocks: the view, the clock, the size, the sources and the knobs.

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
    /// A slot from 0 to 3, holding a moving picture.
    Moving {
        slot: u8,
        source: Moving,
    },
    Audio(AudioSetting),
    /// Where a knob was left. It counts for as long as the code starts the knob at `initial`.
    Knob {
        name: String,
        value: f64,
        initial: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moving {
    Video {
        target: String,
        #[serde(rename = "loop")]
        loops: bool,
        speed: f64,
        seek: Option<f64>,
    },
    /// Its number, or a part of its name.
    Cam(String),
    Screen(u8),
}

/// How Hydra turns sound into `a.fft`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AudioSetting {
    Bins(u8),
    Smooth(f64),
    Cutoff(f64),
    Scale(f64),
    Show(bool),
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

impl Moving {
    fn call(&self) -> String {
        match self {
            Self::Video { target, loops, speed, seek } => {
                let seek = seek.map(|seek| format!(", seek: {seek}")).unwrap_or_default();
                format!("initVideo({}, {{ loop: {loops}, speed: {speed}{seek} }})", quoted(target))
            }
            Self::Cam(camera) => match camera.parse::<u8>() {
                Ok(number) => format!("initCam({number})"),
                Err(_) if camera.is_empty() => "initCam()".into(),
                Err(_) => format!("initCam({})", quoted(camera)),
            },
            Self::Screen(number) => format!("initScreen({number})"),
        }
    }
}

impl AudioSetting {
    /// What it sets, and the call on `a` that does so.
    fn parts(self) -> (&'static str, String) {
        match self {
            Self::Bins(bins) => ("bins", format!("setBins({bins})")),
            Self::Smooth(smooth) => ("smooth", format!("setSmooth({smooth})")),
            Self::Cutoff(cutoff) => ("cutoff", format!("setCutoff({cutoff})")),
            Self::Scale(scale) => ("scale", format!("setScale({scale})")),
            Self::Show(shown) => ("show", if shown { "show()" } else { "hide()" }.into()),
        }
    }
}

impl SettingValue {
    /// What it sets. No block can have this name.
    pub fn name(&self) -> String {
        match self {
            Self::View(_) => "@view".into(),
            Self::Speed(_) => "@speed".into(),
            Self::Bpm(_) => "@bpm".into(),
            Self::Size { .. } => "@size".into(),
            Self::Source { slot, .. } | Self::Moving { slot, .. } => format!("@s{slot}"),
            Self::Audio(setting) => format!("@audio-{}", setting.parts().0),
            Self::Knob { name, .. } => format!("@knob-{name}"),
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
                format!("s{slot}.initImage({})", quoted(target))
            }
            Self::Moving { slot, source } => format!("s{slot}.{}", source.call()),
            Self::Audio(setting) => format!("a.{}", setting.parts().1),
            Self::Knob { name, value, initial } => {
                format!("knob.set({}, {value}, {initial})", quoted(name))
            }
        }
    }
}
