//! `hydra_source`.

use std::time::{Duration, Instant};

use engine::{Look, Size, Source, SourceStatus, Transition};
use piece::{Moving, SettingValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Pictured, Refusal, blocking};

use super::super::instrument::write_settings;
use super::super::reading::status;
use super::super::{Asker, Tools, yes};
use crate::live::{Hydra, Present};
use crate::looking::Shown;
use crate::write::{Edit, Writer};

/// Room for a small picture as a `data:` address.
const MAX_TARGET_CHARS: usize = 32_000;
/// How long an answer waits for a first picture, and for a person to allow one.
const OPENING_PATIENCE: Duration = Duration::from_secs(6);
const PERMISSION_PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_source",
        Effect::Tweak,
        "Puts an image, a video, a camera or the screen into a slot, to be read as src(s0), or \
         clears the slot. Naming the video that is playing changes its loop, speed or seek.",
        source,
    );
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Slot {
    S0,
    S1,
    S2,
    S3,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Image,
    Video,
    Cam,
    Screen,
    Clear,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Where to put it.
    slot: Slot,
    /// What to put there.
    kind: Kind,
    /// An image's or a video's URL, absolute path, or name in the deck's media folder. A camera's
    /// number from 0, or a part of its name. A screen's number.
    #[serde(default)]
    #[schemars(length(max = MAX_TARGET_CHARS))]
    target: String,
    /// Start a video again at its end.
    #[serde(default = "yes")]
    r#loop: bool,
    /// How fast a video plays. 0 holds it.
    #[serde(default = "normal_speed")]
    #[schemars(range(min = 0, max = 16))]
    speed: f64,
    /// Where in a video to go, in seconds.
    #[schemars(range(min = 0, max = 1_000_000))]
    seek: Option<f64>,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

fn normal_speed() -> f64 {
    1.0
}

#[derive(Serialize, JsonSchema)]
struct Loaded {
    /// The id in hydra_history.
    change: Option<u64>,
    slot: String,
    /// `live`, `opening`, `pending_permission` or `empty`, as the primary tab or else the engine
    /// reports it.
    status: Option<&'static str>,
    size: Option<Size>,
    /// Of a video, in seconds.
    duration: Option<f64>,
    /// The cameras that the engine can open, by number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cameras: Vec<String>,
    /// Why the engine's report is missing.
    engine_error: Option<String>,
}

fn setting(arguments: &Arguments) -> Result<SettingValue, Refusal> {
    let Arguments { kind, r#loop, speed, seek, .. } = *arguments;
    let (slot, target) = (arguments.slot as u8, arguments.target.trim().to_owned());
    let moving = |source| Ok(SettingValue::Moving { slot, source });
    match kind {
        Kind::Image | Kind::Video if target.is_empty() => {
            let hint = "Pass its URL or path as `target`.";
            Err(Refusal::new("bad_arguments", "`target` is missing.", hint))
        }
        Kind::Clear => Ok(SettingValue::Source { slot, image: None }),
        Kind::Image => Ok(SettingValue::Source { slot, image: Some(target) }),
        Kind::Video => moving(Moving::Video { target, loops: r#loop, speed, seek }),
        Kind::Cam => moving(Moving::Cam(target)),
        Kind::Screen if target.is_empty() => moving(Moving::Screen(0)),
        Kind::Screen => target.parse().map(Moving::Screen).map_or_else(
            |_| Err(Refusal::new("bad_arguments", "A screen has a number.", "Leave `target` out.")),
            moving,
        ),
    }
}

/// What the slot holds, once that has stopped opening.
async fn outcome(hydra: &Hydra, slot: &str, kind: Kind) -> Result<Option<Source>, String> {
    let started = Instant::now();
    let device = match kind {
        Kind::Cam => "cam",
        Kind::Screen => "screen",
        Kind::Video => "video",
        _ => "",
    };
    // A tab opens its own devices, and the engine then leaves them alone.
    let tab = hydra.tabs.visible_primary().map(|tab| tab.id).filter(|_| !device.is_empty());
    if kind == Kind::Video || (tab.is_none() && !device.is_empty()) {
        // The engine plays a source only while it draws. Its failure shows in the status.
        let _ = hydra.engine.look(Look { max_width: 16, ..Look::default() }).await;
    }
    loop {
        let sources = match hydra.tabs.list().into_iter().find(|it| Some(it.id) == tab) {
            Some(tab) => tab.status.sources.into_iter().filter(|it| it.kind == device).collect(),
            None => status(hydra).await?.stage.sources,
        };
        let held = sources.into_iter().find(|source| source.slot == slot);
        let patience = match held.as_ref().map(|source| source.status) {
            Some(SourceStatus::Opening) => OPENING_PATIENCE,
            Some(SourceStatus::PendingPermission) => PERMISSION_PATIENCE,
            None if tab.is_some() => OPENING_PATIENCE,
            _ => Duration::ZERO,
        };
        if started.elapsed() >= patience {
            return Ok(held);
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn source(
    hydra: Hydra,
    asker: Asker,
    arguments: Arguments,
) -> Result<Pictured<Shown<Loaded>>, Refusal> {
    let (setting, kind) = (setting(&arguments)?, arguments.kind);
    let (name, slot) = (setting.name(), format!("s{}", arguments.slot as u8));
    let before = hydra.piece().settings().iter().find(|it| it.value.name() == name).cloned();
    let change = write_settings(&hydra, asker.writer(false, true), vec![setting]).await.map_err(
        |mut refusal| {
            if refusal.error == "dry_run_failed" {
                refusal.error = "not_live";
                refusal.hint =
                    "Check `target`. A relative path starts in the deck's media folder.".into();
            }
            refusal
        },
    )?;
    let (held, engine_error) = match outcome(&hydra, &slot, kind).await {
        Ok(held) => (held, None),
        Err(error) => (None, Some(error)),
    };
    let cameras = if kind == Kind::Cam { blocking(engine::cameras).await } else { Vec::new() };
    let status = match held.as_ref().map(|source| source.status) {
        None => engine_error.is_none().then_some("empty"),
        Some(SourceStatus::Live) => Some("live"),
        Some(SourceStatus::Opening) => Some("opening"),
        Some(SourceStatus::PendingPermission) => Some("pending_permission"),
        Some(SourceStatus::Failed) => {
            let back = hydra.write(
                Writer::bookkeeping(asker.author, asker.tool),
                move |present: &Present| {
                    let piece = present.piece.with_setting_as_it_was(&name, before.clone());
                    let note = Some("the source did not open".into());
                    Ok(Edit { note, ..Edit::new(piece, Transition::Cut) })
                },
            );
            back.await?;
            let reason = held.and_then(|source| source.reason).unwrap_or_default();
            let say =
                format!("{slot} did not open, and is as it was: {}.", reason.trim_end_matches('.'));
            let hint =
                "Put that right, then call again. `hydra-deck doctor` lists what is missing.";
            return Err(Refusal::new("not_live", say, hint)
                .with("cameras", (kind == Kind::Cam).then_some(cameras)));
        }
    };
    let (size, duration) = held.map_or((None, None), |source| (source.size, source.duration));
    let loaded = Loaded { change, slot, status, size, duration, cameras, engine_error };
    Ok(hydra.show(loaded, arguments.look).await)
}
