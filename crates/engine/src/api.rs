//! What callers hand to the engine, and what they get back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Flash;

pub const DEFAULT_SIZE: Size = Size { width: 1280, height: 720 };
/// The longest side of the canvas or of a source image, in pixels.
pub const MAX_SIDE: u32 = 8192;
pub const MAX_FEED_FPS: f64 = 240.0;
pub const MAX_SHEET_FRAMES: u32 = 16;
pub const MAX_SHEET_SECONDS: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

/// Where sketches find their files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folders {
    /// Relative paths in `initImage` and `loadScript` start here.
    pub base: PathBuf,
    /// Downloads are kept here, so that a set plays offline.
    pub cache: PathBuf,
    /// The deck's home. Sketches can read only its `media` and `sketches` folders.
    pub private: PathBuf,
}

/// One named piece of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    pub code: String,
    /// Grows with every write. Blocks run in this order, and where two set the same thing (an
    /// output, the view, `speed`, a source) the higher serial wins. A block runs again only when
    /// its serial or its code changes.
    pub serial: u64,
    /// If set, the block may hold only these, and what no other block uses. See [`BlockFacts::holds`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined: Option<Vec<String>>,
}

/// How the picture gets from what is playing to a new program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transition {
    /// Run the blocks that changed, and let go of whatever removed blocks had set.
    Cut,
    /// As `Cut`, but the changed outputs and the view fade.
    Fade { seconds: f64 },
    /// Start from a clean Hydra, keeping only the clock and the outputs' pixels.
    Replace,
    /// As `Replace`, but a block that fails is skipped and reported instead of stopping the rest.
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Syntax,
    Exception,
    Argument,
    Shader,
    Load,
    NeedsBrowser,
    Timeout,
    Memory,
    /// A confined block reached for something that it may not change.
    Locked,
    /// The picture flashes at or past the broadcast rule.
    Flash,
    /// Runs, but probably does not do what its author meant.
    Suspect,
}

/// An error or a warning about a user's code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    /// Counted from 1, in the block's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Counted from 1, in characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The real name closest to a misspelt one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub glsl: Option<GlslFault>,
    /// The code can play in spite of this error, so `validate=false` may let it through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tolerable: bool,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            block: None,
            line: None,
            column: None,
            hint: None,
            nearest: None,
            glsl: None,
            tolerable: false,
        }
    }
}

/// Where in a transform's GLSL a shader failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GlslFault {
    pub function: String,
    /// Counted from 1, in the function's `glsl`. Absent when the fault is in a call to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub source: String,
    pub log: String,
}

/// What running a program showed. With no errors, it plays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub blocks: Vec<BlockFacts>,
    /// What the written blocks printed.
    pub console: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlockFacts {
    pub name: String,
    /// The outputs that the block draws into, such as `o1`.
    pub outputs: Vec<String>,
    /// Only a browser tab can run all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_browser: bool,
    /// The files and URLs that it has asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loads: Vec<String>,
    /// Its claims that are in force, such as `output:o1` or `setting:speed=2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub holds: Vec<String>,
}

/// What playing a program ahead showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rehearsal {
    pub frame_ms: f64,
    pub flash: Flash,
    /// How far ahead it was played.
    pub seconds: f64,
    /// For [`crate::Engine::prepare`].
    pub(crate) shaders: Vec<String>,
}

/// The live picture, over the last two seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Vitals {
    pub watched_seconds: f64,
    pub fps: f64,
    /// The median. `None` while a tab draws the picture.
    pub frame_ms: Option<f64>,
    pub longest_gap_ms: f64,
    pub black_seconds: Option<f64>,
    pub solid_seconds: Option<f64>,
    /// Since it last moved. `None` if it has been still since the piece changed.
    pub stopped_seconds: Option<f64>,
    pub flash: Flash,
}

/// One frame of the screen: RGBA, top row first. Alpha means nothing; the screen ignores it.
pub struct LiveFrame {
    pub size: Size,
    /// Hydra's `time`.
    pub time: f64,
    /// When it reached the deck.
    pub at: Instant,
    pub rgba: Vec<u8>,
}

impl LiveFrame {
    pub fn new(size: Size, time: f64, rgba: Vec<u8>) -> Self {
        Self { size, time, at: Instant::now(), rgba }
    }
}

/// `None` until the first frame.
pub type Frames = tokio::sync::watch::Receiver<Option<Arc<LiveFrame>>>;

/// Which picture to take.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Look {
    /// An output from 0 to 3, or what is on screen.
    pub output: Option<u8>,
    pub max_width: u32,
    /// More than one makes a contact sheet, spread over `seconds`.
    pub frames: u32,
    pub seconds: f64,
}

impl Default for Look {
    fn default() -> Self {
        Self { output: None, max_width: 640, frames: 1, seconds: 0.0 }
    }
}

/// A PNG small enough for any MCP client: under 2000 pixels a side and 1 MB as base64.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    #[serde(skip)]
    pub png: Vec<u8>,
    pub size: Size,
    /// Hydra's `time` at each frame.
    pub times: Vec<f64>,
    pub measured: Measured,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measured {
    /// Mean luma, from 0 to 1.
    pub brightness: f64,
    /// Mean change between frames, from 0 to 1.
    pub motion: f64,
    /// How far apart the compared frames were.
    pub motion_seconds: f64,
    pub black: bool,
    pub blown_out: bool,
    pub frozen: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub adapter: Adapter,
    pub pid: u32,
    /// Nobody has watched or called lately, so no frames are drawn. The clock runs on.
    pub resting: bool,
    /// Frames drawn in the last second.
    pub fps: f64,
    pub frames_drawn: u64,
    pub shaders_compiled: u64,
    pub stage: Stage,
    /// Only while it is watched.
    pub vitals: Option<Vitals>,
}

/// The state of Hydra itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub time: f64,
    pub speed: f64,
    pub bpm: f64,
    pub size: Size,
    /// `o0` to `o3`, or `all`.
    pub showing: String,
    pub fading: bool,
    /// It may stand still between steps of an array or a timer.
    pub moves_in_steps: bool,
    /// The slots that hold something.
    pub sources: Vec<Source>,
    pub blocks: Vec<BlockFacts>,
    pub controls: Controls,
}

/// What the piece offers to sound, hands and controllers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Controls {
    pub knobs: Vec<Knob>,
    /// Absent where Hydra runs without `a`.
    #[serde(default)]
    pub audio: Option<Audio>,
    pub uses_midi: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Knob {
    pub name: String,
    pub value: f64,
    /// The value in the code.
    pub initial: f64,
    pub min: f64,
    pub max: f64,
    pub block: String,
}

/// Hydra's `a`, as of the last frame.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Audio {
    pub bins: u32,
    pub smooth: f64,
    pub cutoff: f64,
    pub scale: f64,
    pub show: bool,
    pub fft: Vec<f64>,
    pub vol: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceStatus {
    Live,
    Opening,
    PendingPermission,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub slot: String,
    pub kind: String,
    pub target: String,
    pub live: bool,
    pub status: SourceStatus,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// Seconds into a video.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Adapter {
    pub name: String,
    pub backend: String,
    pub driver: String,
    /// It draws on the CPU.
    pub software: bool,
}

/// A transform, built in or added by `setFunction`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Function {
    pub name: String,
    /// `src`, `coord`, `color`, `combine` or `combineCoord`.
    pub r#type: String,
    pub inputs: Vec<Input>,
    pub builtin: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    pub name: String,
    pub r#type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<f64>,
}

/// Something that happened to the live picture between calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// Live code threw or warned, and plays on. Each distinct problem is sent once.
    Warning(Problem),
    /// Live code looped, ran out of memory or crashed the engine. The engine has silenced the
    /// block; the caller should play a program without this version of it.
    Misbehaved { block: Block, problem: Problem },
    /// The engine's process died or hung, and was started again with the same program and clock.
    Restarted { reason: String },
}

/// A failure of the engine itself. Faults in users' code are [`Problem`]s.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum EngineError {
    #[error("no graphics driver was found: {0}")]
    NoAdapter(String),
    #[error("the engine failed: {0}")]
    Failed(String),
}
