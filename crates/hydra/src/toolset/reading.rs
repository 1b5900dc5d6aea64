//! What is playing: `hydra_state`, `hydra_document` and `hydra_look`.

use std::time::Duration;

use engine::{Adapter, Size, Source, Status};
use piece::{Author, Block, Piece};
use schemars::JsonSchema;
use serde::Serialize;
use tools::{Effect, NoArguments, Pictured, Refusal};

use super::{Asker, Tools};
use crate::live::Hydra;
use crate::log::{Incident, Warning};
use crate::looking::{LookArguments, Seen};
use crate::surfaces::Surface;

/// The state is worth having even when the engine is stuck.
const STATUS_PATIENCE: Duration = Duration::from_secs(3);

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_state",
        Effect::Read,
        "How the deck is: the engine, browser tabs, the clock, size, view and sources, each block's author and \
         outputs, recent warnings from live code, and anything that the deck had to repair.",
        state,
    );
    tools.add(
        "hydra_document",
        Effect::Read,
        "The code that is playing: each block with its author, and the whole piece as text.",
        document,
    );
    tools.add(
        "hydra_look",
        Effect::Read,
        "A PNG of what is on screen or in one output, or a contact sheet of several frames. \
         Measures brightness and motion, and flags black, blown_out and frozen.",
        look,
    );
}

#[derive(Serialize, JsonSchema)]
struct State {
    /// Which one answers hydra_look.
    surface: Surface,
    engine: Option<EngineState>,
    /// Why the engine's part of the state is missing.
    engine_error: Option<String>,
    #[serde(flatten)]
    instrument: Option<Instrument>,
    /// Connected browser tabs.
    tabs: Vec<tabs::TabState>,
    blocks: Vec<BlockState>,
    /// The id of the last change in hydra_history.
    change: u64,
    warnings: Vec<Warning>,
    /// What the deck did unasked, oldest first.
    incidents: Vec<Incident>,
    /// Stored files that could not be used as they were.
    damaged: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct EngineState {
    adapter: Adapter,
    pid: u32,
    /// Nobody is watching, so no frames are drawn. The clock runs on.
    resting: bool,
    fps: f64,
    frames_drawn: u64,
    shaders_compiled: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Instrument {
    time: f64,
    speed: f64,
    bpm: f64,
    size: Size,
    /// `o0` to `o3`, or `all`.
    showing: String,
    fading: bool,
    pub sources: Vec<Source>,
}

impl From<engine::Stage> for Instrument {
    fn from(stage: engine::Stage) -> Self {
        let engine::Stage { time, speed, bpm, size, showing, fading, sources, .. } = stage;
        Self { time, speed, bpm, size, showing, fading, sources }
    }
}

#[derive(Serialize, JsonSchema)]
struct BlockState {
    name: String,
    author: Author,
    outputs: Vec<String>,
    /// It plays in full only in a tab.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    needs_browser: bool,
}

pub async fn status(hydra: &Hydra) -> Result<Status, String> {
    hydra.wait_until_resumed(STATUS_PATIENCE).await;
    let engine = hydra.engine.clone();
    let asking = tokio::spawn(async move { engine.status().await });
    match tokio::time::timeout(STATUS_PATIENCE, asking).await {
        Ok(Ok(status)) => status.map_err(|error| error.to_string()),
        _ => Err(format!("the engine did not answer within {STATUS_PATIENCE:?}")),
    }
}

async fn state(hydra: Hydra, _: Asker, _: NoArguments) -> Result<State, Refusal> {
    let status = status(&hydra).await;
    let present = hydra.present();
    let facts = status.as_ref().map_or(&[][..], |status| &status.stage.blocks);
    let describe = |Block { name, author, .. }: &Block| {
        let facts = facts.iter().find(|it| it.name == *name);
        let (outputs, needs_browser) =
            facts.map(|it| (it.outputs.clone(), it.needs_browser)).unwrap_or_default();
        BlockState { name: name.clone(), author: *author, outputs, needs_browser }
    };
    let blocks = present.piece.blocks().iter().map(describe).collect();
    let (engine, instrument, engine_error) = match status {
        Ok(Status {
            adapter, pid, resting, fps, frames_drawn, shaders_compiled, stage, ..
        }) => (
            Some(EngineState { adapter, pid, resting, fps, frames_drawn, shaders_compiled }),
            Some(stage.into()),
            None,
        ),
        Err(error) => (None, None, Some(error)),
    };
    let log = hydra.log();
    Ok(State {
        surface: if hydra.tabs.visible_primary().is_some() {
            Surface::Tab
        } else {
            Surface::Native
        },
        engine,
        engine_error,
        instrument,
        tabs: hydra.tabs.list(),
        blocks,
        change: present.store.last_id(),
        warnings: log.warnings.clone().into(),
        incidents: log.incidents.clone().into(),
        damaged: log.damage.clone(),
    })
}

#[derive(Serialize, JsonSchema)]
pub struct Document {
    /// The id of the change in hydra_history.
    change: u64,
    blocks: Vec<Block>,
    /// What tools set beside the blocks.
    settings: Vec<SettingCode>,
    text: String,
    /// The text in the primary tab's own editor, where that is not the deck's page.
    tab_editor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SettingCode {
    name: String,
    code: String,
    serial: u64,
}

impl Document {
    pub fn of(piece: &Piece, change: u64) -> Self {
        let settings = piece.settings().iter().map(|setting| SettingCode {
            name: setting.value.name(),
            code: setting.value.code(),
            serial: setting.serial,
        });
        Self {
            change,
            blocks: piece.blocks().into(),
            settings: settings.collect(),
            text: piece.text(),
            tab_editor: None,
        }
    }
}

async fn document(hydra: Hydra, _: Asker, _: NoArguments) -> Result<Document, Refusal> {
    let present = hydra.present();
    let mut document = Document::of(&present.piece, present.store.last_id());
    if let Some(tab) = hydra.tabs.primary() {
        document.tab_editor = tab.editor().await.ok().flatten().map(|editor| editor.text);
    }
    Ok(document)
}

async fn look(hydra: Hydra, _: Asker, look: LookArguments) -> Result<Pictured<Seen>, Refusal> {
    hydra.look(look.into()).await
}
