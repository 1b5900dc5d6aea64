//! Mouse and keyboard events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use tools::{Effect, Tool};

use super::{Command, Tools, default_to};

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.changing::<Pointer, Dispatched>(
            "pointer",
            Effect::Tweak,
            "Clicks, presses, releases or moves the mouse on the app, with DOM events.",
        ),
        tools.changing::<Drag, Dispatched>(
            "drag",
            Effect::Tweak,
            "Presses, moves in steps and releases the mouse, as a person does to orbit or pan.",
        ),
        tools.changing::<Scroll, Dispatched>(
            "scroll",
            Effect::Tweak,
            "Turns the mouse wheel over the app.",
        ),
        tools.changing::<Key, Dispatched>(
            "key",
            Effect::Tweak,
            "Presses, holds or releases a key. An OHZI app hears only keys that it has registered.",
        ),
    ]
}

/// CSS pixels from the canvas's top left corner, or -1 to 1 with y up.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    #[default]
    Pixels,
    Ndc,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PointerAction {
    #[default]
    Click,
    Down,
    Up,
    Move,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Pointer {
    x: f64,
    y: f64,
    #[serde(default)]
    action: PointerAction,
    #[serde(default)]
    button: Button,
    #[serde(default)]
    space: Space,
    /// How long a click holds the button.
    #[serde(default = "default_to::<60>")]
    #[schemars(range(max = 10000))]
    hold_ms: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Drag {
    /// `[x, y]`
    from: [f64; 2],
    /// `[x, y]`
    to: [f64; 2],
    #[serde(default = "default_to::<8>")]
    #[schemars(range(min = 1, max = 120))]
    steps: u32,
    #[serde(default = "default_to::<240>")]
    #[schemars(range(max = 10000))]
    duration_ms: u32,
    #[serde(default)]
    button: Button,
    #[serde(default)]
    space: Space,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Scroll {
    /// Negative is up. One notch is about 100.
    delta: f64,
    #[serde(default)]
    x: f64,
    #[serde(default)]
    y: f64,
    #[serde(default)]
    space: Space,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum KeyAction {
    #[default]
    Press,
    Down,
    Up,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Key {
    /// A KeyboardEvent code, such as KeyW, Space or ArrowLeft.
    #[schemars(length(min = 1, max = 32))]
    code: String,
    #[serde(default)]
    action: KeyAction,
    /// How long a press holds the key.
    #[serde(default = "default_to::<60>")]
    #[schemars(range(max = 10000))]
    hold_ms: u32,
}

impl Command for Pointer {
    const WAITS_FOR_FRAME: bool = false;
}

impl Command for Drag {
    const WAITS_FOR_FRAME: bool = false;
}

impl Command for Scroll {
    const WAITS_FOR_FRAME: bool = false;
}

impl Command for Key {
    const WAITS_FOR_FRAME: bool = false;
}

/// Places are in the viewport's CSS pixels.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Dispatched {
    /// The names of the events.
    #[serde(default)]
    dispatched: Vec<String>,
    at: Option<Vec<Number>>,
    from: Option<Vec<Number>>,
    to: Option<Vec<Number>>,
    delta: Option<Number>,
    code: Option<String>,
}
