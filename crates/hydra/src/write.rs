//! The one way by which a change reaches the picture: dry run, play, store.

use std::sync::Arc;
use std::time::SystemTime;

use engine::{BlockFacts, EngineError, Report, Transition};
use piece::{Hand, Piece, Stamp};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::JoinHandle;
use tools::Refusal;

use crate::live::{Hydra, Present, blocking, finished, lock};
use crate::problems::{Located, SentText};
use crate::surfaces::{Surface, Verdict};
use crate::{changed, program, refusals};

#[derive(Clone, Copy)]
pub(crate) struct Writer {
    pub hand: Hand,
    pub tool: &'static str,
    /// When false, errors that the picture can live with are let through.
    pub validate: bool,
}

/// A change that has not been tested yet.
pub(crate) struct Edit {
    pub piece: Piece,
    pub transition: Transition,
    pub sent: SentText,
    pub note: Option<String>,
    pub back_to: Option<u64>,
}

impl Edit {
    pub fn new(piece: Piece, transition: Transition) -> Self {
        Self { piece, transition, sent: SentText::default(), note: None, back_to: None }
    }
}

/// What a dry run showed about code that plays.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Findings {
    pub checked_on: Surface,
    /// The written blocks, and the outputs that they draw into.
    pub blocks: Vec<BlockFacts>,
    pub warnings: Vec<Located>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub console: Vec<String>,
}

impl Findings {
    /// Errors in `report` have been tolerated, and are listed with the warnings.
    pub fn new(
        Verdict { mut report, surface }: Verdict,
        piece: &Piece,
        written: &[String],
        sent: &SentText,
    ) -> Self {
        report.blocks.retain(|it| written.contains(&it.name) && piece.block(&it.name).is_some());
        report.errors.append(&mut report.warnings);
        let warnings = sent.locate(report.errors, piece);
        Self { checked_on: surface, blocks: report.blocks, warnings, console: report.console }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Written {
    /// The id in hydra_history.
    pub change: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
}

/// A hush came first.
pub(crate) struct Hushed;

impl From<Hushed> for Refusal {
    fn from(Hushed: Hushed) -> Self {
        Self::new(
            "hushed",
            "The deck was hushed while this write waited, so it was not played or stored.",
            "Find out why from the person playing, or from hydra_history, before you write again.",
        )
    }
}

/// The sole right to change the picture and the store. A hush cuts short whatever waits in it.
pub(crate) struct Turn {
    hydra: Hydra,
    hushes: watch::Receiver<()>,
    _held: OwnedMutexGuard<()>,
}

impl Turn {
    pub async fn wait(hydra: &Hydra) -> Result<Self, Hushed> {
        let mut hushes = hydra.hushes.subscribe();
        tokio::select! {
            biased;
            _ = hushes.changed() => Err(Hushed),
            _held = Arc::clone(&hydra.turn).lock_owned() => {
                Ok(Self { hydra: hydra.clone(), hushes, _held })
            }
        }
    }

    /// Waits for the turn through any hush.
    pub async fn first(hydra: &Hydra) -> Self {
        let _held = Arc::clone(&hydra.turn).lock_owned().await;
        Self { hydra: hydra.clone(), hushes: hydra.hushes.subscribe(), _held }
    }

    pub async fn check(
        &mut self,
        piece: &Piece,
        written: &[String],
    ) -> Result<Result<Verdict, EngineError>, Hushed> {
        let (hydra, piece, written) = (self.hydra.clone(), piece.clone(), written.to_vec());
        // A task of its own, so that a hush leaves the engine's call whole.
        let mut checking = tokio::spawn(async move { hydra.dry_run(&piece, &written).await });
        self.unless_hushed(&mut checking).await
    }

    pub async fn play(
        &mut self,
        piece: &Piece,
        transition: Transition,
    ) -> Result<Result<Report, EngineError>, Hushed> {
        let mut playing = self.hydra.start_playing(piece, transition);
        let played = self.unless_hushed(&mut playing).await;
        if played.is_err() {
            self.hydra.play_present_after(playing);
        }
        played
    }

    async fn unless_hushed<T>(&mut self, task: &mut JoinHandle<T>) -> Result<T, Hushed> {
        let joined = tokio::select! {
            biased;
            _ = self.hushes.changed() => return Err(Hushed),
            joined = task => joined,
        };
        Ok(finished(joined).await)
    }
}

impl Hydra {
    /// Applies `edit` to the present piece. After a refusal, the picture and store are as they were.
    pub(crate) async fn write(
        &self,
        writer: Writer,
        edit: impl FnOnce(&Present) -> Result<Edit, Refusal> + Send + 'static,
    ) -> Result<Written, Refusal> {
        let _queued = self.queue.try_acquire().map_err(|_| refusals::busy())?;
        let mut turn = Turn::wait(self).await?;
        let present = self.present();
        let current = Arc::clone(&present.piece);
        let Edit { piece, transition, sent, note, back_to } =
            blocking(move || edit(&present)).await?;
        let written = changed(&current, &piece);

        self.spare_tab_editor(writer, &current, &piece).await?;
        let Verdict { mut report, surface } =
            turn.check(&piece, &written).await?.map_err(refusals::engine)?;
        if report.errors.iter().any(|error| writer.validate || !error.tolerable) {
            return Err(refusals::code(report, &piece, &sent));
        }
        let mark = self.log().mark();
        let live = match turn.play(&piece, transition).await? {
            Ok(live) if live.errors.is_empty() => live,
            Ok(live) => return Err(refusals::code(live, &piece, &sent)),
            Err(error) => {
                self.go_back(&mut turn, &current, transition).await;
                return Err(refusals::engine(error));
            }
        };
        for warning in live.warnings {
            if !report.warnings.contains(&warning) && !report.errors.contains(&warning) {
                report.warnings.push(warning);
            }
        }
        let findings = Findings::new(Verdict { report, surface }, &piece, &written, &sent);

        let (author, tool) = (writer.hand.author, writer.tool.into());
        let stamp = Stamp { author, tool, time: SystemTime::now(), note, back_to };
        match self.commit(&turn, Arc::new(piece), stamp).await {
            Ok(entry) => {
                self.show_in_tabs(transition, writer.hand.take);
                self.log().forget_warnings(&entry, mark);
                Ok(Written { change: entry.id, note: entry.note, findings, dropped: entry.dropped })
            }
            Err(error) => {
                self.go_back(&mut turn, &current, transition).await;
                Err(refusals::not_stored(&error, "The picture went back to what it was."))
            }
        }
    }

    pub(crate) fn start_playing(
        &self,
        piece: &Piece,
        transition: Transition,
    ) -> JoinHandle<Result<Report, EngineError>> {
        let (hydra, program) = (self.clone(), program(piece));
        tokio::spawn(async move {
            let report = hydra.engine.play(&program, transition).await?;
            if report.errors.is_empty() || transition == Transition::Restore {
                lock(&hydra.showing).blocks = report.blocks.clone();
            }
            Ok(report)
        })
    }

    async fn go_back(&self, turn: &mut Turn, piece: &Piece, came_by: Transition) {
        let back =
            if came_by == Transition::Replace { Transition::Restore } else { Transition::Cut };
        if let Ok(Err(error)) = turn.play(piece, back).await {
            tracing::warn!("the picture could not go back: {error}");
        }
    }

    /// A program that a hush overtook may still reach the engine after it.
    fn play_present_after(&self, overtaken: JoinHandle<Result<Report, EngineError>>) {
        let hydra = self.clone();
        tokio::spawn(async move {
            _ = overtaken.await;
            let mut turn = Turn::first(&hydra).await;
            hydra.go_back(&mut turn, &hydra.piece(), Transition::Cut).await;
        });
    }
}
