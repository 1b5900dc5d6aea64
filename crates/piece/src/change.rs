//! One accepted change: who made it, and how the piece differs after it.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::piece::{Author, Block, Piece};
use crate::setting::Setting;

/// What the caller knows about a change.
#[derive(Clone, Debug)]
pub struct Stamp {
    pub author: Author,
    pub tool: String,
    pub time: SystemTime,
    pub note: Option<String>,
    /// The earlier change to which this one steps back, so that the next undo goes on from there.
    pub back_to: Option<u64>,
}

/// A change, as the history lists it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Entry {
    pub id: u64,
    pub time: String,
    pub author: Author,
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Blocks and settings that it wrote.
    pub wrote: Vec<String>,
    /// Blocks and settings that it removed.
    pub dropped: Vec<String>,
}

/// A change, as one line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: u64,
    pub time: String,
    pub author: Author,
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub back_to: Option<u64>,
    pub delta: Delta,
    /// The whole piece after the change, now and then, so that nothing replays from the start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piece: Option<Piece>,
}

impl Record {
    pub fn new(id: u64, stamp: Stamp, delta: Delta) -> Self {
        let Stamp { author, tool, time, note, back_to } = stamp;
        let time = crate::files::timestamp(time);
        Self { id, time, author, tool, note, back_to, delta, piece: None }
    }

    pub fn apply(self, piece: &mut Piece) {
        match self.piece {
            Some(whole) => *piece = whole,
            None => self.delta.apply(piece),
        }
    }

    pub fn into_entry(self) -> Entry {
        let Self { id, time, author, tool, note, delta, .. } = self;
        let blocks = delta.blocks.into_iter().map(|block| block.name);
        let wrote = blocks.chain(delta.settings.iter().map(|it| it.value.name())).collect();
        Entry { id, time, author, tool, note, wrote, dropped: delta.dropped }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delta {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    settings: Vec<Setting>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    /// Every name, when the rest of the delta would leave them in another order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    order: Vec<String>,
    last_serial: u64,
}

impl Delta {
    pub fn between(old: &Piece, new: &Piece) -> Self {
        let order = names(new);
        let mut delta = Self {
            blocks: new.blocks.iter().filter(|it| !old.blocks.contains(it)).cloned().collect(),
            settings: new
                .settings
                .iter()
                .filter(|it| !old.settings.contains(it))
                .cloned()
                .collect(),
            dropped: names(old).into_iter().filter(|name| !order.contains(name)).collect(),
            order: Vec::new(),
            last_serial: new.last_serial,
        };
        let mut replayed = old.clone();
        delta.clone().apply(&mut replayed);
        if replayed != *new {
            delta.order = order;
        }
        delta
    }

    fn apply(self, piece: &mut Piece) {
        piece.blocks.retain(|block| !self.dropped.contains(&block.name));
        piece.settings.retain(|old| {
            let name = old.value.name();
            !self.dropped.contains(&name) && self.settings.iter().all(|it| it.value.name() != name)
        });
        self.blocks.into_iter().for_each(|block| piece.put(block));
        piece.settings.extend(self.settings);
        if !self.order.is_empty() {
            let place = |name: &str| self.order.iter().position(|other| other == name);
            piece.blocks.sort_by_cached_key(|block| place(&block.name));
            piece.settings.sort_by_cached_key(|setting| place(&setting.value.name()));
        }
        piece.last_serial = self.last_serial;
    }
}

fn names(piece: &Piece) -> Vec<String> {
    let blocks = piece.blocks.iter().map(|block| block.name.clone());
    blocks.chain(piece.settings.iter().map(|setting| setting.value.name())).collect()
}
