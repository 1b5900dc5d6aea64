//! `hydra_video_out`.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Call, Effect, Refusal, Tool, Toolset};

use super::output::{Output, State, Status};
use super::{FPS, LOCAL_KIND, Live, POLL, is_named, process};
use crate::protocol::{Display, Kind, Spec};

const DEFAULT_NAME: &str = "Hydra";
/// NDI allows 253 bytes for this and the machine's name.
const MAX_NAME_CHARS: usize = 48;
const FIRST_FRAME: Duration = Duration::from_secs(5);
const MEASURING: Duration = Duration::from_secs(1);

const DESCRIPTION: &str = "Sends the picture to a projector or a mixer, and reports the measured \
    fps, drops and receivers. Several outputs can run at once, and they come back after a restart. \
    Start only what the person asked for: a window covers its whole display (Esc closes it), and \
    NDI is open to everyone on the network.";

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start,
    Stop,
    #[default]
    Status,
    Displays,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// `stop` ends every output, or those that match `kind`, `name` and `display`.
    #[serde(default)]
    action: Action,
    /// Without it, `start` uses syphon on macOS and spout on Windows.
    kind: Option<Kind>,
    /// The most frames to send in a second.
    #[serde(default = "default_fps")]
    #[schemars(range(min = *FPS.start(), max = *FPS.end()))]
    fps: f64,
    /// What receivers list the sender as. Hydra, unless given.
    #[schemars(length(min = 1, max = MAX_NAME_CHARS))]
    name: Option<String>,
    /// A window's display, by its number in `displays`. Unless given, one that is not the primary.
    #[schemars(range(min = 1))]
    display: Option<usize>,
    /// Turns the picture upside down, for a receiver that shows it so.
    #[serde(default)]
    flip: bool,
}

fn default_fps() -> f64 {
    30.0
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    outputs: Vec<Status>,
    /// As they were when `stop` ended them.
    stopped: Option<Vec<Status>>,
    displays: Option<Vec<Display>>,
    notice: Option<String>,
}

impl Live {
    pub fn tool(&self) -> Tool {
        let handler = |live, _: Call, arguments| video_out(live, arguments);
        let name = "hydra_video_out";
        Tool::new(name, Toolset::Hydra, Effect::Tweak, DESCRIPTION, self.clone(), handler)
            .needing(crate::need)
    }
}

async fn video_out(live: Live, arguments: Arguments) -> Result<Answer, Refusal> {
    let (mut stopped, mut displays) = (None, None);
    match arguments.action {
        Action::Start => {
            live.start(arguments.spec().await?).await?;
            measure(&live).await;
        }
        Action::Stop => {
            let (kind, name) = arguments.target().await?;
            let is_meant = |Output { spec, .. }: &Output| {
                kind.is_none_or(|kind| kind == spec.kind)
                    && name.as_ref().is_none_or(|name| is_named(spec, name))
            };
            stopped = Some(live.stop(is_meant).await?);
        }
        Action::Status => {}
        Action::Displays => displays = Some(process::displays().await?),
    }
    Ok(Answer { outputs: live.statuses().await, stopped, displays, notice: live.0.notice.clone() })
}

/// Waits until there is a frame rate to report.
async fn measure(live: &Live) {
    let deadline = Instant::now() + FIRST_FRAME;
    let is_starting = |status: &Status| status.state == State::Starting;
    while Instant::now() < deadline && live.statuses().await.iter().any(is_starting) {
        tokio::time::sleep(POLL).await;
    }
    tokio::time::sleep(MEASURING).await;
}

fn bad(say: &str, hint: &str) -> Refusal {
    Refusal::new("bad_arguments", say, hint)
}

impl Arguments {
    /// The kind and the name that were given, a display standing for both.
    async fn target(&self) -> Result<(Option<Kind>, Option<String>), Refusal> {
        match (self.kind, self.display) {
            (kind, None) => Ok((kind, self.name.as_ref().map(|name| name.trim().into()))),
            (None | Some(Kind::Window), number) => {
                Ok((Some(Kind::Window), Some(display_name(number).await?)))
            }
            _ => Err(bad("Only a window has a `display`.", "Leave it out, or use kind=window.")),
        }
    }

    async fn spec(&self) -> Result<Spec, Refusal> {
        let (kind, name) = self.target().await?;
        let kind = kind.or(LOCAL_KIND).ok_or_else(|| {
            let hint = "Pass kind=window for a display, or kind=ndi, which listens on the network.";
            bad("This system has neither Syphon nor Spout, so `kind` is needed.", hint)
        })?;
        let name = match name {
            _ if kind == Kind::Window && self.name.is_some() => {
                return Err(bad("A window has no `name`.", "Choose its `display` instead."));
            }
            Some(name) if name.is_empty() || name.contains(char::is_control) => {
                return Err(bad("`name` must be one line of text.", "Leave it out for Hydra."));
            }
            Some(name) => name,
            None if kind == Kind::Window => display_name(None).await?,
            None => DEFAULT_NAME.into(),
        };
        Ok(Spec { kind, name, fps: self.fps, flip: self.flip })
    }
}

/// A display keeps its name when others come and go, and not its number.
async fn display_name(number: Option<usize>) -> Result<String, Refusal> {
    let displays = process::displays().await?;
    let chosen = match number {
        Some(number) => displays.iter().find(|display| display.number == number),
        None => displays.iter().max_by_key(|display| !display.primary),
    };
    chosen.map(|display| display.name.clone()).ok_or_else(|| {
        let say = format!("There is no display {}.", number.unwrap_or(1));
        let hint = format!("Connect it, or choose from: {}.", describe(&displays));
        Refusal::new("no_display", say, hint).with("displays", &displays)
    })
}

pub fn describe(displays: &[Display]) -> String {
    let line = |Display { number, name, size, .. }: &Display| {
        format!("{number} ({name}, {}x{})", size.width, size.height)
    };
    let lines: Vec<_> = displays.iter().map(line).collect();
    if lines.is_empty() { "none".into() } else { lines.join(", ") }
}
