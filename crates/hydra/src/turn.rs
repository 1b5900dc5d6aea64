//! The sole right to change the picture and the store. A hush cuts short whatever waits in it.

use std::sync::Arc;

use engine::{EngineError, Report, Transition};
use piece::Piece;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tools::{Refusal, finished};

use crate::live::Hydra;
use crate::surfaces::Verdict;
use crate::write::Writer;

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

pub(crate) struct Turn {
    hydra: Hydra,
    hushes: watch::Receiver<()>,
    _held: OwnedMutexGuard<()>,
    /// Only the agent that holds this may wait for the turn, so a person waits for one at most.
    place: Option<OwnedMutexGuard<()>>,
}

impl Turn {
    pub async fn wait(hydra: &Hydra, writer: &Writer) -> Result<Self, Hushed> {
        let is_agent = writer.call().is_some_and(|call| !call.caller.is_operator());
        Self::wait_with(hydra, is_agent, hydra.hushes.subscribe()).await
    }

    async fn wait_with(
        hydra: &Hydra,
        is_agent: bool,
        mut hushes: watch::Receiver<()>,
    ) -> Result<Self, Hushed> {
        let queue = async {
            let place = if is_agent {
                Some(Arc::clone(&hydra.agents_line).lock_owned().await)
            } else {
                None
            };
            (place, Arc::clone(&hydra.turn).lock_owned().await)
        };
        tokio::select! {
            biased;
            _ = hushes.changed() => Err(Hushed),
            (place, _held) = queue => Ok(Self { hydra: hydra.clone(), hushes, _held, place }),
        }
    }

    /// Waits for the turn through any hush.
    pub async fn first(hydra: &Hydra) -> Self {
        let _held = Arc::clone(&hydra.turn).lock_owned().await;
        Self { hydra: hydra.clone(), hushes: hydra.hushes.subscribe(), _held, place: None }
    }

    pub async fn check(
        &mut self,
        piece: &Piece,
        written: &[String],
    ) -> Result<Result<Verdict, EngineError>, Hushed> {
        let (hydra, piece, written) = (self.hydra.clone(), piece.clone(), written.to_vec());
        self.run(async move { hydra.dry_run(&piece, &written).await }).await
    }

    /// In a task of its own, so that a hush leaves the engine's call whole.
    pub async fn run<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Hushed> {
        self.unless_hushed(&mut tokio::spawn(work)).await
    }

    /// Lets others write until `moment`, and then waits for the turn again.
    pub async fn yield_until(self, moment: Instant) -> Result<Self, Hushed> {
        let Self { hydra, mut hushes, _held, place } = self;
        let is_agent = place.is_some();
        drop((_held, place));
        match tokio::time::timeout_at(moment, hushes.changed()).await {
            Ok(_) => Err(Hushed),
            Err(_elapsed) => Self::wait_with(&hydra, is_agent, hushes).await,
        }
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
