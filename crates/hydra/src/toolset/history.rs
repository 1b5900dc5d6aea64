//! Every accepted change: `hydra_history` and `hydra_undo`.

use engine::Transition;
use piece::{Entry, Hand, HistoryError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Refusal, blocking};

use super::reading::Document;
use super::{Asker, Tools, WriteResult};
use crate::live::{Hydra, Present};
use crate::write::Edit;
use crate::{changed, refusals};

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_history",
        Effect::Read,
        "Accepted changes, newest first, each with its id, author, tool and the blocks that it \
         touched. With `id`, also the piece as it was just after that change.",
        history,
    );
    tools.add(
        "hydra_undo",
        Effect::Edit,
        "Takes back the last change, whoever made it, a hush too; call it again to go further \
         back. With `to`, restores the piece as it was just after that change, which also redoes.",
        undo,
    );
}

#[derive(Deserialize, JsonSchema)]
struct HistoryArguments {
    /// How many changes to list.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    /// List only changes with a lower id.
    before: Option<u64>,
    /// One change to read in full.
    id: Option<u64>,
}

fn default_limit() -> usize {
    20
}

#[derive(Serialize, JsonSchema)]
struct History {
    /// The id of the last change.
    last: u64,
    changes: Vec<Entry>,
    piece: Option<Document>,
}

#[derive(Deserialize, JsonSchema)]
struct UndoArguments {
    /// An id from hydra_history. 0 is the empty piece.
    to: Option<u64>,
    /// Undo a person's work. Only when they asked.
    #[serde(default)]
    take: bool,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

async fn history(hydra: Hydra, _: Asker, arguments: HistoryArguments) -> Result<History, Refusal> {
    let store = hydra.present().store;
    let read = move || -> Result<History, HistoryError> {
        let last = store.last_id();
        let Some(id) = arguments.id else {
            let newest = arguments.before.map_or(last, |before| before.saturating_sub(1));
            return Ok(History {
                last,
                changes: store.entries(newest, arguments.limit)?,
                piece: None,
            });
        };
        let piece = Some(Document::of(&store.piece_at(id)?, id));
        Ok(History { last, changes: store.entries(id, 1)?, piece })
    };
    blocking(read).await.map_err(refusals::history)
}

async fn undo(hydra: Hydra, asker: Asker, arguments: UndoArguments) -> WriteResult {
    hydra.store_knobs().await;
    // What was accepted once comes back, even if that took validate=false.
    let writer = asker.writer(arguments.take, false);
    let hand = writer.hand;
    let write = hydra.write(writer, move |present: &Present| {
        rewind(present, arguments.to, hand).map_err(refusals::history)
    });
    let written = write.await.map_err(|mut refusal| {
        if refusal.error == "dry_run_failed" {
            refusal.hint = "That version no longer plays. Pass another id as `to`, or read it \
                            with hydra_history and send a corrected one."
                .into();
        }
        refusal
    })?;
    Ok(hydra.show(written, arguments.look).await)
}

fn rewind(present: &Present, to: Option<u64>, hand: Hand) -> Result<Edit, HistoryError> {
    let (piece, note, back_to) = match to {
        Some(id) => {
            let piece = present.piece.rewound(present.store.piece_at(id)?, hand)?;
            (piece, format!("restored change {id}"), None)
        }
        None => {
            let undo = present.store.undo(hand)?;
            (undo.piece, format!("undid change {}", undo.undone), Some(undo.back_to))
        }
    };
    // An extension can change Hydra itself, which only a clean start takes back.
    let loads_script =
        |name: &String| present.piece.block(name).is_some_and(|it| it.code.contains("loadScript"));
    let needs_clean_start = changed(&piece, &present.piece).iter().any(loads_script);
    let transition = if needs_clean_start { Transition::Replace } else { Transition::Cut };
    Ok(Edit { note: Some(note), back_to, ..Edit::new(piece, transition) })
}
