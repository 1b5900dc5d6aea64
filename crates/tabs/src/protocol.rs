//! What tabs say. `web/tab/protocol.ts` is the other side.

use engine::{MAX_SIDE, Problem, Size, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::epoch_milliseconds;

/// Where a tab's Hydra lives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Adapter {
    /// The deck's own page.
    Deck,
    /// The official editor.
    Ojack,
    /// Any page with a running Hydra.
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Primary,
    Mirror,
}

#[derive(Deserialize)]
pub struct Hello {
    pub version: String,
    pub adapter: Adapter,
    pub role: Option<Role>,
    pub key: Option<String>,
    pub ticket: Option<String>,
    /// The last that it had from a deck, by which it has played since.
    pub clock: Option<Clock>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clock {
    pub time: f64,
    pub speed: f64,
    /// When `time` was read, in [`epoch_milliseconds`].
    pub at: f64,
    /// The engine cannot run all of the piece, so it may not know the speed.
    pub is_partial: bool,
}

impl Clock {
    pub fn time_now(&self) -> f64 {
        self.time + self.speed * (epoch_milliseconds() - self.at) / 1000.0
    }
}

/// What a tab says of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    pub visible: bool,
    pub fps: f64,
    pub size: Option<Size>,
    pub speed: Option<f64>,
    pub bpm: Option<f64>,
    /// `off`, `opening`, `pending_permission`, `denied`, `lost` or `live`.
    pub microphone: Option<String>,
    /// Empty until the tab has played the last change.
    pub sources: Vec<Source>,
    /// The last change that it has played, by its id in hydra_history.
    pub change: Option<u64>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub controls: Option<engine::Controls>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TabState {
    pub id: u64,
    pub role: Role,
    pub adapter: Adapter,
    pub origin: String,
    #[serde(flatten)]
    pub status: Status,
}

/// The editor of a tab that is not the deck's own.
#[derive(Deserialize)]
pub struct Editor {
    pub text: String,
    /// The sections that are not as the deck wrote them. Code above the first marker is "".
    pub own: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Status(Status),
    Problems { problems: Vec<Problem> },
    Reply { id: u32, result: Option<Value>, error: Option<String> },
    Ask { id: u32, question: Question },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Question {
    Outline {
        text: String,
    },
    Locate {
        kind: String,
        target: String,
    },
    /// For a page that cannot fetch it from the deck.
    Script {
        name: String,
    },
    /// Only the operator may ask these.
    Call {
        tool: String,
        arguments: Value,
        deadline: f64,
    },
    Thumbnail {
        name: String,
    },
}

/// A binary message is four little-endian `u32`s (kind, id, width, height), an `f64`, and data.
pub enum Packet<'a> {
    /// One frame for the look with this id.
    Shot {
        id: u32,
        frame: RawFrame<'a>,
    },
    Frame(RawFrame<'a>),
    /// Mono `f32` samples.
    Sound {
        rate: u32,
        samples: &'a [u8],
    },
}

pub struct RawFrame<'a> {
    pub size: Size,
    pub time: f64,
    pub rgba: &'a [u8],
}

impl<'a> Packet<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (words, rest) = bytes.split_first_chunk::<16>()?;
        let (time, data) = rest.split_first_chunk::<8>()?;
        let word = |index: usize| u32::from_le_bytes(words.as_chunks().0[index]);
        let frame = || {
            let (size, time) =
                (Size { width: word(2), height: word(3) }, f64::from_le_bytes(*time));
            let fits = [size.width, size.height].iter().all(|side| (1..=MAX_SIDE).contains(side))
                && data.len() == size.width as usize * size.height as usize * 4;
            (fits && time.is_finite()).then_some(RawFrame { size, time, rgba: data })
        };
        match word(0) {
            1 => Some(Self::Shot { id: word(1), frame: frame()? }),
            2 => Some(Self::Frame(frame()?)),
            3 if (8000..=384_000).contains(&word(2)) => {
                Some(Self::Sound { rate: word(2), samples: data })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Packet;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_frame_is_taken_only_when_its_pixels_fill_its_size(width in 0..4_u32, height in 0..4_u32, pixels in 0..10_usize) {
            let header = [2, 0, width, height, 0, 0].map(u32::to_le_bytes);
            let bytes = [header.as_flattened(), &vec![7; pixels * 4]].concat();
            let is_whole = pixels > 0 && pixels == (width * height) as usize;
            prop_assert_eq!(Packet::parse(&bytes).is_some(), is_whole);
            prop_assert!(Packet::parse(&bytes[..bytes.len() - 1]).is_none());
        }
    }
}
