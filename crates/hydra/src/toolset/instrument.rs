//! Settings and the panic button: `hydra_render`, `hydra_transport` and `hydra_hush`.

use engine::{MAX_SIDE, Transition};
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

pub fn declare(tools: &mut Tools) {
    tools.add("hydra_render", Effect::Tweak, "Shows one output, or all four as a grid.", render);
    tools.add(
        "hydra_transport",
        Effect::Tweak,
        "Sets any of the speed, the tempo and the canvas size. With no arguments, reads them.",
        transport,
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

type Answer<T> = Result<Pictured<Shown<T>>, Refusal>;

/// Returns the id of the change, if there was anything to set.
pub(super) async fn write_settings(
    hydra: &Hydra,
    asker: Asker,
    values: Vec<SettingValue>,
) -> Result<Option<u64>, Refusal> {
    if values.is_empty() {
        return Ok(None);
    }
    let write = hydra.write(asker.writer(false, true), |present| {
        let piece = Piece::clone(&present.piece);
        let piece = values.into_iter().fold(piece, |piece, value| piece.with_setting(value));
        Ok(Edit::new(piece, Transition::Cut))
    });
    Ok(Some(write.await?.change))
}

async fn set(hydra: &Hydra, asker: Asker, values: Vec<SettingValue>) -> Result<Set, Refusal> {
    let change = write_settings(hydra, asker, values).await?;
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
    if bpm.is_some() {
        hydra.inputs.release_tempo();
    }
    let size = width.zip(height).map(|(width, height)| SettingValue::Size { width, height });
    let values = [speed.map(SettingValue::Speed), bpm.map(SettingValue::Bpm), size];
    let set = set(&hydra, asker, values.into_iter().flatten().collect()).await?;
    Ok(hydra.show(set, look).await)
}

async fn hush(hydra: Hydra, asker: Asker, arguments: HushArguments) -> Answer<Hush> {
    let hush = hydra.hush(asker.author).await?;
    let look = arguments.look && hush.blank;
    Ok(hydra.show(hush, look).await)
}
