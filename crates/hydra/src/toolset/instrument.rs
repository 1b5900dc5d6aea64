//! Settings and the panic button: `hydra_render`, `hydra_transport`, `hydra_source`, `hydra_hush`.

use engine::{MAX_SIDE, Size, Transition};
use piece::{Piece, SettingValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Pictured, Refusal};

use super::reading::{Instrument, status};
use super::{Asker, Tools};
use crate::hush::Hush;
use crate::live::Hydra;
use crate::looking::Shown;
use crate::write::Edit;

const MAX_SPEED: f64 = 1000.0;
const MAX_BPM: f64 = 10_000.0;
/// Room for a small picture as a `data:` address.
const MAX_TARGET_CHARS: usize = 32_000;

pub fn declare(tools: &mut Tools) {
    tools.add("hydra_render", Effect::Tweak, "Shows one output, or all four as a grid.", render);
    tools.add(
        "hydra_transport",
        Effect::Tweak,
        "Sets any of the speed, the tempo and the canvas size. With no arguments, reads them.",
        transport,
    );
    tools.add(
        "hydra_source",
        Effect::Tweak,
        "Loads an image into a slot, to be read as src(s0), or clears the slot. The kinds video, \
         cam and screen are not available yet.",
        source,
    );
    tools.add(
        "hydra_hush",
        Effect::Edit,
        "Panic: at once blanks the picture, removes every block (a person's too) and source, and \
         resets the speed. Writes that are waiting are refused. hydra_undo brings the piece back.",
        hush,
    );
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum View {
    O0,
    O1,
    O2,
    O3,
    #[default]
    All,
}

#[derive(Deserialize, JsonSchema)]
struct RenderArguments {
    /// What to show.
    #[serde(default)]
    output: View,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct TransportArguments {
    /// How fast `time` runs: 1 is normal, 0 holds it, below 0 runs backwards.
    #[schemars(range(min = -MAX_SPEED, max = MAX_SPEED))]
    speed: Option<f64>,
    /// Steps a minute for arrays. Hydra starts at 30.
    #[schemars(range(min = 0, max = MAX_BPM))]
    bpm: Option<f64>,
    /// The canvas in pixels, with `height`.
    #[schemars(range(min = 1, max = MAX_SIDE))]
    width: Option<u32>,
    /// The canvas in pixels, with `width`.
    #[schemars(range(min = 1, max = MAX_SIDE))]
    height: Option<u32>,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Slot {
    S0,
    S1,
    S2,
    S3,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SourceKind {
    Image,
    Video,
    Cam,
    Screen,
    Clear,
}

#[derive(Deserialize, JsonSchema)]
struct SourceArguments {
    /// Where to put it.
    slot: Slot,
    /// What to put there.
    kind: SourceKind,
    /// An image's URL, its absolute path, or its name in the deck's media folder.
    #[serde(default)]
    #[schemars(length(max = MAX_TARGET_CHARS))]
    target: String,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Deserialize, JsonSchema)]
struct HushArguments {
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

/// The instrument, as the engine reports it afterwards.
#[derive(Serialize, JsonSchema)]
struct Set {
    /// The id in hydra_history.
    change: Option<u64>,
    #[serde(flatten)]
    instrument: Option<Instrument>,
    /// Why the engine's report is missing.
    engine_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Loaded {
    /// The id in hydra_history.
    change: Option<u64>,
    slot: String,
    /// `live` or `empty`, as the engine reports it.
    status: Option<&'static str>,
    size: Option<Size>,
    /// Why the engine's report is missing.
    engine_error: Option<String>,
}

type Answer<T> = Result<Pictured<Shown<T>>, Refusal>;

async fn set(hydra: &Hydra, asker: Asker, values: Vec<SettingValue>) -> Result<Set, Refusal> {
    let mut change = None;
    if !values.is_empty() {
        let write = hydra.write(asker.writer(false, true), |present| {
            let piece = Piece::clone(&present.piece);
            let piece = values.into_iter().fold(piece, |piece, value| piece.with_setting(value));
            Ok(Edit::new(piece, Transition::Cut))
        });
        change = Some(write.await?.change);
    }
    Ok(match status(hydra).await {
        Ok(status) => Set { change, instrument: Some(status.stage.into()), engine_error: None },
        Err(error) => Set { change, instrument: None, engine_error: Some(error) },
    })
}

async fn render(hydra: Hydra, asker: Asker, arguments: RenderArguments) -> Answer<Set> {
    let output = match arguments.output {
        View::All => None,
        output => Some(output as u8),
    };
    let set = set(&hydra, asker, vec![SettingValue::View(output)]).await?;
    Ok(hydra.show(set, arguments.look).await)
}

async fn transport(hydra: Hydra, asker: Asker, arguments: TransportArguments) -> Answer<Set> {
    let TransportArguments { speed, bpm, width, height, look } = arguments;
    if width.is_some() != height.is_some() {
        return Err(Refusal::new(
            "bad_arguments",
            "The size needs `width` and `height`.",
            "Pass both.",
        ));
    }
    let size = width.zip(height).map(|(width, height)| SettingValue::Size { width, height });
    let values = [speed.map(SettingValue::Speed), bpm.map(SettingValue::Bpm), size];
    let set = set(&hydra, asker, values.into_iter().flatten().collect()).await?;
    Ok(hydra.show(set, look).await)
}

async fn source(hydra: Hydra, asker: Asker, arguments: SourceArguments) -> Answer<Loaded> {
    let image = match (arguments.kind, arguments.target.trim()) {
        (SourceKind::Clear, _) => None,
        (SourceKind::Image, "") => {
            let hint = "Pass the image's URL or path as `target`.";
            return Err(Refusal::new("bad_arguments", "`target` is missing.", hint));
        }
        (SourceKind::Image, target) => Some(target.to_owned()),
        (SourceKind::Video | SourceKind::Cam | SourceKind::Screen, _) => {
            let say = "Video, camera and screen sources are not available yet.";
            return Err(Refusal::new("not_available", say, "Use an image."));
        }
    };
    let slot = arguments.slot as u8;
    let loading = set(&hydra, asker, vec![SettingValue::Source { slot, image }]);
    let Set { change, instrument, engine_error } = loading.await.map_err(|mut refusal| {
        if refusal.error == "dry_run_failed" {
            refusal.error = "not_live";
            refusal.hint =
                "Check `target`. A relative path starts in the deck's media folder.".into();
        }
        refusal
    })?;
    let slot = format!("s{slot}");
    let held = instrument.map(|it| it.sources.into_iter().find(|it| it.slot == slot && it.live));
    let status = held.as_ref().map(|held| if held.is_some() { "live" } else { "empty" });
    let size = held.flatten().and_then(|source| source.size);
    Ok(hydra.show(Loaded { change, slot, status, size, engine_error }, arguments.look).await)
}

async fn hush(hydra: Hydra, asker: Asker, arguments: HushArguments) -> Answer<Hush> {
    let hush = hydra.hush(asker.author).await?;
    let look = arguments.look && hush.blank;
    Ok(hydra.show(hush, look).await)
}
