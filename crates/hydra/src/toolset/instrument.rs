//! Settings and the panic button: `hydra_render`, `hydra_transport` and `hydra_hush`.

use engine::MAX_SIDE;
use piece::SettingValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Pictured, Refusal};

use super::reading::{Instrument, status};
use super::{Asker, Tools, reads_when_bare};
use crate::hush::Hush;
use crate::intent::Intent;
use crate::live::Hydra;
use crate::looking::Shown;
use crate::problems::Located;
use crate::timing::At;
use crate::write::Writer;

const MAX_SPEED: f64 = 1000.0;
const MAX_BPM: f64 = 10_000.0;

pub fn declare(tools: &mut Tools) {
    tools.add("hydra_render", Effect::Tweak, "Shows one output, or all four as a grid.", render);
    tools.add_needing(
        "hydra_transport",
        Effect::Tweak,
        "Sets any of the speed, the tempo and the canvas size. With no arguments, reads them.",
        transport,
        reads_when_bare,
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
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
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

#[derive(Deserialize, JsonSchema)]
struct HushArguments {
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

/// The instrument, as the engine reports it afterwards.
#[derive(Default, Serialize, JsonSchema)]
struct Set {
    /// The id in hydra_history.
    change: Option<u64>,
    /// In place of `change`: the id in hydra_cue.
    cue: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Located>,
    #[serde(flatten)]
    instrument: Option<Instrument>,
    /// Why the engine's report is missing.
    engine_error: Option<String>,
}

type Answer<T> = Result<Pictured<Shown<T>>, Refusal>;

/// Returns the id of the change, if there was anything to set.
pub(super) async fn write_settings(
    hydra: &Hydra,
    writer: Writer,
    values: Vec<SettingValue>,
) -> Result<Option<u64>, Refusal> {
    if values.is_empty() {
        return Ok(None);
    }
    Ok(hydra.perform(writer, Intent::Settings(values), At::Now).await?.change)
}

async fn set(
    hydra: &Hydra,
    asker: Asker,
    values: Vec<SettingValue>,
    at: At,
) -> Result<Set, Refusal> {
    let mut set = Set::default();
    if !values.is_empty() {
        let written =
            hydra.perform(asker.writer(false, true), Intent::Settings(values), at).await?;
        (set.change, set.cue, set.warnings) =
            (written.change, written.cue, written.findings.warnings);
    }
    match status(hydra).await {
        Ok(status) => set.instrument = Some(status.stage.into()),
        Err(error) => set.engine_error = Some(error),
    }
    Ok(set)
}

async fn render(hydra: Hydra, asker: Asker, arguments: RenderArguments) -> Answer<Set> {
    let output = match arguments.output {
        View::All => None,
        output => Some(output as u8),
    };
    let set = set(&hydra, asker, vec![SettingValue::View(output)], arguments.at).await?;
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
    if bpm.is_some() {
        hydra.inputs.release_tempo();
    }
    let size = width.zip(height).map(|(width, height)| SettingValue::Size { width, height });
    let values = [speed.map(SettingValue::Speed), bpm.map(SettingValue::Bpm), size];
    let set = set(&hydra, asker, values.into_iter().flatten().collect(), At::Now).await?;
    Ok(hydra.show(set, look).await)
}

async fn hush(hydra: Hydra, asker: Asker, arguments: HushArguments) -> Answer<Hush> {
    let hush = hydra.hush(asker.author).await?;
    let look = arguments.look && hush.blank;
    Ok(hydra.show(hush, look).await)
}
