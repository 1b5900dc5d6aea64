//! The panic button. It waits for no dry run, no load and no engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use engine::Transition;
use piece::{Author, Stamp};
use schemars::JsonSchema;
use serde::Serialize;
use tools::{Refusal, blocking};

use crate::live::Hydra;
use crate::refusals;
use crate::turn::Turn;

/// How long a hush waits to see the picture go blank.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize, JsonSchema)]
pub(crate) struct Hush {
    /// The id in hydra_history.
    change: u64,
    dropped: Vec<String>,
    /// The file that holds what was cleared.
    archived: Option<PathBuf>,
    /// Whether the engine confirmed that the picture is blank.
    pub blank: bool,
    note: Option<String>,
}

impl Hydra {
    pub(crate) async fn hush(&self, author: Author) -> Result<Hush, Refusal> {
        self.hushes.send_replace(());
        if self.turn.try_lock().is_err() {
            // The write that has the turn may be waiting for the disk.
            self.start_playing(&self.piece().hushed(), Transition::Replace);
        }
        let turn = Turn::first(self).await;
        let present = self.present();
        let blank = Arc::new(present.piece.hushed());
        let playing = self.start_playing(&blank, Transition::Replace);
        // Even if the disk fails, no later write may bring the old picture back.
        self.adopt(&turn, Arc::clone(&blank));
        self.show_in_tabs(Transition::Replace, false);

        let (time, mark) = (SystemTime::now(), self.log().mark());
        let has_blocks = !present.piece.blocks().is_empty();
        let archived = blocking(move || has_blocks.then(|| present.store.archive(time))).await;
        let archived = archived.transpose().unwrap_or_else(|error| {
            tracing::warn!("the hushed piece is only in the history: {error}");
            None
        });
        let stamp = Stamp { author, tool: "hydra_hush".into(), time, note: None, back_to: None };
        let stored = self.commit(&turn, blank, stamp).await;

        let trouble = match tokio::time::timeout(PATIENCE, playing).await {
            Ok(Ok(Ok(report))) => report.errors.into_iter().next().map(|error| error.message),
            Ok(Ok(Err(error))) => Some(error.to_string()),
            _ => Some("the engine has not answered yet, and goes blank when it does".into()),
        };
        let entry = stored.map_err(|error| {
            refusals::not_stored(&error, "The deck is hushed, but a restart would play the piece.")
        })?;
        self.show_in_tabs(Transition::Cut, false);
        self.log().forget_warnings(&entry, mark);
        Ok(Hush {
            change: entry.id,
            dropped: entry.dropped,
            archived,
            blank: trouble.is_none(),
            note: trouble.map(|trouble| format!("The piece is cleared, but {trouble}.")),
        })
    }
}
