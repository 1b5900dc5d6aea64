//! What the deck does unasked: it plays the stored piece again, and takes back live code that
//! misbehaves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use engine::{Block, Event, Problem, Transition};
use piece::{Author, Hand, Piece, Stamp};
use tokio::sync::mpsc::UnboundedReceiver;
use tools::blocking;

use crate::live::Hydra;
use crate::program;
use crate::turn::{Hushed, Turn};

/// How many earlier versions of a block are tried before it is dropped.
const VERSIONS_TO_TRY: usize = 3;
/// How many misbehaving versions are remembered, so that none comes back as the last good one.
const REMEMBERED_CULPRITS: usize = 32;

impl Hydra {
    pub(crate) async fn resume(self, mut turn: Turn) {
        let piece = self.piece();
        if !piece.steps().is_empty() {
            match turn.play(&piece, Transition::Restore).await {
                Ok(Ok(report)) => self.note_skipped(report.errors),
                Ok(Err(error)) => self.log().notice(format!("The piece is not playing: {error}.")),
                Err(Hushed) => {}
            }
        }
        self.show_in_tabs(Transition::Cut, false);
        self.resumed.send_replace(true);
    }

    pub(crate) async fn follow_engine(self, mut events: UnboundedReceiver<Event>) {
        let mut culprits = VecDeque::new();
        while let Some(event) = events.recv().await {
            match event {
                Event::Warning(problem) => self.log().warn(problem),
                Event::Restarted { reason } => {
                    let mut log = self.log();
                    log.notice(format!("The engine was restarted with the piece: {reason}."));
                    log.last_restart = Some((Instant::now(), reason));
                }
                Event::Misbehaved { block, problem } => {
                    culprits.truncate(REMEMBERED_CULPRITS - 1);
                    culprits.push_front(block.clone());
                    // A hush removes the block too, which leaves nothing to repair.
                    _ = self.take_back(&block, &problem, &culprits).await;
                }
            }
        }
    }

    async fn take_back(
        &self,
        culprit: &Block,
        problem: &Problem,
        culprits: &VecDeque<Block>,
    ) -> Result<(), Hushed> {
        let mut turn = Turn::first(self).await;
        let current = self.piece();
        let name = &culprit.name;
        let what =
            format!("The block `{name}` was stopped: {}.", problem.message.trim_end_matches('.'));
        if !program(&current).contains(culprit) {
            self.log().notice(format!("{what} That version has since been replaced."));
            return Ok(());
        }
        let (piece, outcome) = match self.play_last_good(&mut turn, name, culprits).await? {
            Some(piece) => (piece, "Its last good version is playing again."),
            None => {
                let piece = current.without_step(name);
                if !plays(turn.play(&piece, Transition::Cut).await?) {
                    let restored = turn.play(&piece, Transition::Restore).await?;
                    self.note_skipped(restored.map(|report| report.errors).unwrap_or_default());
                }
                (piece, "It had no good earlier version, so it was dropped.")
            }
        };
        let (piece, say) = (Arc::new(piece), format!("{what} {outcome}"));
        let stamp = Stamp {
            author: Author::Deck,
            tool: "repair".into(),
            time: SystemTime::now(),
            note: Some(say.clone()),
            back_to: self.undo_that_gives(Arc::clone(&piece)).await,
        };
        let mark = self.log().mark();
        self.adopt(&turn, Arc::clone(&piece));
        // Said first, so that whoever sees the repaired piece is also told why.
        self.show.note("deck", "repair", serde_json::json!({ "name": name }), Some(&say));
        self.log().notice(say);
        match self.commit(&turn, piece, stamp).await {
            Ok(entry) => self.log().forget_warnings(&entry, mark),
            Err(error) => self.log().notice(format!("That repair could not be stored: {error}.")),
        }
        self.show_in_tabs(Transition::Cut, false);
        Ok(())
    }

    async fn play_last_good(
        &self,
        turn: &mut Turn,
        name: &str,
        culprits: &VecDeque<Block>,
    ) -> Result<Option<Piece>, Hushed> {
        let present = self.present();
        let bad = culprits.iter().filter(|it| it.name == name).map(|it| it.code.clone());
        let (bad, written): (Vec<_>, _) = (bad.collect(), [name.to_owned()]);
        let name = name.to_owned();
        let versions = blocking(move || {
            present.store.versions(&name, VERSIONS_TO_TRY, |block| !bad.contains(&block.code))
        });
        let versions = versions.await.unwrap_or_else(|error| {
            tracing::warn!("the history cannot be read: {error}");
            Vec::new()
        });
        for version in versions {
            let piece = present.piece.with_version(version);
            if piece.clone().within_limits().is_ok()
                && plays(turn.check(&piece, &written).await?.map(|verdict| verdict.report))
                && plays(turn.play(&piece, Transition::Cut).await?)
            {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }

    /// A repair that amounts to an undo counts as one, so that the next undo does not reverse it.
    async fn undo_that_gives(&self, piece: Arc<Piece>) -> Option<u64> {
        let store = self.present().store;
        let undo = blocking(move || store.undo(Hand::DECK)).await.ok()?;
        (undo.piece.steps() == piece.steps()).then_some(undo.back_to)
    }

    fn note_skipped(&self, errors: Vec<Problem>) {
        let mut log = self.log();
        for error in errors {
            let name = error.block.as_deref().unwrap_or("?");
            log.notice(format!("The block `{name}` is kept but not playing: {}", error.message));
            log.warn(error);
        }
    }
}

fn plays(outcome: Result<engine::Report, engine::EngineError>) -> bool {
    outcome.is_ok_and(|report| report.errors.is_empty())
}
