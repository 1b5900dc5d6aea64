//! Hands the engine's clock to the tabs and, after a restart of the deck, a tab's to the engine.

use std::time::Duration;

use engine::{Stage, Status, Transition};
use piece::Hand;
use tabs::Clock;

use crate::live::Hydra;
use crate::turn::Turn;

const PACE: Duration = Duration::from_millis(200);

impl Hydra {
    pub(crate) async fn share_clock(self) {
        loop {
            self.tabs.wait_for_one().await;
            if let Ok(Status { stage, .. }) = self.engine.follow().await {
                let Stage { time, speed, blocks, .. } = stage;
                let is_partial = blocks.iter().any(|block| block.needs_browser);
                let clock = Clock { time, speed, at: tabs::epoch_milliseconds(), is_partial };
                if let Some(earlier) = self.tabs.share_clock(clock) {
                    self.set_clock(earlier).await;
                }
            }
            _ = tokio::time::timeout(PACE, self.clock_is_stale.notified()).await;
        }
    }

    /// `time` is no claim, so it stays once the code that set it has gone.
    async fn set_clock(&self, clock: Clock) -> Option<()> {
        let mut turn = Turn::first(self).await;
        let piece = self.piece();
        let code = format!("time = {}", clock.time_now());
        for piece in [&piece.with_block("@time", &code, Hand::DECK).ok()?, &piece] {
            if let Err(error) = turn.play(piece, Transition::Cut).await.ok()? {
                tracing::warn!("the clock could not be taken over from a tab: {error}");
            }
        }
        Some(())
    }
}
