//! Pictures, and what is said about them.

use std::time::Duration;

use engine::{Look, MAX_SHEET_FRAMES, MAX_SHEET_SECONDS, Measured, Picture, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Pictured, Refusal};

use crate::live::Hydra;
use crate::refusals;
use crate::surfaces::Surface;

/// A stored piece that is slow to load holds up the first look no longer than this.
const RESUME_PATIENCE: Duration = Duration::from_secs(10);
const DEFAULT_SHEET_FRAMES: u32 = 6;
const DEFAULT_SHEET_SECONDS: f64 = 2.0;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Output {
    O0,
    O1,
    O2,
    O3,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct LookArguments {
    /// The widest that the picture may be, in pixels.
    #[serde(default = "default_width")]
    #[schemars(range(min = 16))]
    max_width: u32,
    /// One output, in place of what is on screen.
    output: Option<Output>,
    /// More than 1 gives a contact sheet, to judge motion.
    #[schemars(range(min = 1, max = MAX_SHEET_FRAMES))]
    frames: Option<u32>,
    /// The time that the contact sheet spans; 2 if left out.
    #[schemars(range(min = 0, max = MAX_SHEET_SECONDS))]
    seconds: Option<f64>,
}

fn default_width() -> u32 {
    Look::default().max_width
}

impl From<LookArguments> for Look {
    fn from(LookArguments { max_width, output, frames, seconds }: LookArguments) -> Self {
        let frames = frames.unwrap_or(if seconds > Some(0.0) { DEFAULT_SHEET_FRAMES } else { 1 });
        let seconds = if frames > 1 { seconds.unwrap_or(DEFAULT_SHEET_SECONDS) } else { 0.0 };
        Self { output: output.map(|output| output as u8), max_width, frames, seconds }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Seen {
    surface: Surface,
    #[serde(flatten)]
    size: Size,
    /// Hydra's `time` at each frame, left to right and top to bottom.
    times: Vec<f64>,
    #[serde(flatten)]
    measured: Measured,
    /// Blocks that need a visible browser tab, and so are missing from this picture.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing_blocks: Vec<String>,
}

impl Seen {
    pub fn of(picture: Picture, surface: Surface) -> Pictured<Self> {
        let Picture { png, size, times, measured } = picture;
        Pictured::new(Self { surface, size, times, measured, missing_blocks: Vec::new() }, [png])
    }
}

/// The result of a write, with the picture if that was asked for.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Shown<T> {
    #[serde(flatten)]
    result: T,
    look: Option<Seen>,
    /// Why there is no picture. The write itself was accepted.
    look_error: Option<String>,
}

impl<T> Shown<T> {
    pub fn new(result: T, seen: Option<Result<Pictured<Seen>, Refusal>>) -> Pictured<Self> {
        let (look, look_error, pictures) = match seen {
            Some(Ok(Pictured { result, pictures })) => (Some(result), None, pictures),
            Some(Err(refusal)) => (None, Some(refusal.say), Vec::new()),
            None => (None, None, Vec::new()),
        };
        Pictured::new(Self { result, look, look_error }, pictures)
    }
}

impl Hydra {
    pub(crate) async fn look(&self, look: Look) -> Result<Pictured<Seen>, Refusal> {
        self.wait_until_resumed(RESUME_PATIENCE).await;
        let (picture, surface) = self.picture(look).await.map_err(refusals::engine)?;
        let mut seen = Seen::of(picture, surface);
        if surface == Surface::Native {
            seen.result.missing_blocks = self.browser_blocks();
        }
        Ok(seen)
    }

    pub(crate) async fn show<T>(&self, result: T, look: bool) -> Pictured<Shown<T>> {
        let seen = if look { Some(self.look(Look::default()).await) } else { None };
        Shown::new(result, seen)
    }

    pub(crate) async fn wait_until_resumed(&self, patience: Duration) {
        let mut resumed = self.resumed.subscribe();
        _ = tokio::time::timeout(patience, resumed.wait_for(|&resumed| resumed)).await;
    }
}
