//! When a write lands: now, on a beat or a bar, or on the operator's cue.

use std::time::Duration;

use engine::Stage;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;
use tools::Refusal;

use crate::intent::Intent;
use crate::live::{Hydra, Present};
use crate::refusals;
use crate::write::{Writer, Written};

const BEATS_PER_BAR: f64 = 4.0;
/// MCP clients give up on a call after a minute.
const MAX_WAIT: Duration = Duration::from_secs(40);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum At {
    #[default]
    Now,
    Beat,
    Bar,
    Cue,
}

/// The next multiple of `every` beats, and the seconds until it. Arrays step on the same beats.
fn next_beat(time: f64, speed: f64, bpm: f64, every: f64) -> (f64, f64) {
    let (beat, beats_per_second) = (time * bpm / 60.0, speed * bpm / 60.0);
    let onwards = beats_per_second.signum();
    let next = ((beat * onwards / every).floor() + 1.0) * every * onwards;
    (next, (next - beat) / beats_per_second)
}

impl Hydra {
    pub(crate) async fn perform(
        &self,
        writer: Writer,
        intent: Intent,
        at: At,
    ) -> Result<Written, Refusal> {
        let (hand, cued) = (writer.hand, intent.clone());
        let edit = move |present: &Present| intent.apply(&present.piece, hand);
        match at {
            At::Now => self.write(writer, edit).await,
            At::Beat => self.write_on_beat(writer, edit, 1.0).await,
            At::Bar => self.write_on_beat(writer, edit, BEATS_PER_BAR).await,
            At::Cue => {
                let tested = self.test_only(&writer, edit).await?;
                Ok(Written { cue: Some(self.add_cue(&writer, cued).await?), ..tested })
            }
        }
    }

    /// The next multiple of `every` beats, and when it comes.
    pub(crate) async fn next_beat(&self, every: f64) -> Result<(f64, Instant), Refusal> {
        let Stage { time, speed, bpm, .. } =
            self.engine.status().await.map_err(refusals::engine)?.stage;
        let (beat, seconds) = next_beat(time, speed, bpm, every);
        let wait = Duration::try_from_secs_f64(seconds).ok().filter(|wait| *wait <= MAX_WAIT);
        let refusal = || {
            let limit = MAX_WAIT.as_secs();
            let say = format!(
                "At {bpm} bpm and speed {speed}, that is over {limit} s away. Nothing changed."
            );
            Refusal::new("no_beat", say, "Leave `at` out, or pass at=\"cue\".")
        };
        Ok((beat, Instant::now() + wait.ok_or_else(refusal)?))
    }
}

#[cfg(test)]
mod tests {
    use super::next_beat;

    #[test]
    fn finds_the_next_beat_in_either_direction() {
        assert_eq!(next_beat(1.25, 1.0, 120.0, 1.0), (3.0, 0.25));
        assert_eq!(next_beat(2.0, 2.0, 120.0, 4.0), (8.0, 1.0));
        assert_eq!(next_beat(2.5, -1.0, 120.0, 4.0), (4.0, 0.5));
        assert!(!next_beat(1.0, 0.0, 120.0, 1.0).1.is_finite());
        assert!(!next_beat(1.0, 1.0, 0.0, 1.0).1.is_finite());
    }
}
