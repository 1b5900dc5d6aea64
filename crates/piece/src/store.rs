//! The piece and its history on disk. Memory holds only the present piece.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::change::{Delta, Entry, Record, Stamp};
use crate::files::{self, FileError};
use crate::journal::Journal;
use crate::piece::{Author, Block, EditError, Hand, Piece};
use crate::recovery::{self, DOCUMENT, Document, HISTORY, Opened};

/// A whole piece is stored once the deltas since the last one are this many times its size.
const DELTAS_PER_WHOLE_PIECE: u64 = 8;
const MIN_DELTA_BYTES: u64 = 32 * 1024;
/// How many changes are searched for earlier versions of a block.
const VERSION_SEARCH_DEPTH: usize = 20_000;

/// A clone is cheap, and reads the history as it stood. Only one copy may commit.
#[derive(Clone, Debug)]
pub struct Store {
    home: PathBuf,
    journal: Journal,
    piece: Arc<Piece>,
    last_id: u64,
    delta_bytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("there is no change {id}; the last one is {last}")]
    NoChange { id: u64, last: u64 },
    #[error("there is nothing left to undo")]
    NothingToUndo,
    #[error("change {0} was made by the person playing")]
    HumanChange(u64),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("{HISTORY} {0}")]
    File(#[from] FileError),
}

impl From<io::Error> for HistoryError {
    fn from(error: io::Error) -> Self {
        Self::File(error.into())
    }
}

/// One step back through the history.
#[derive(Debug)]
pub struct Undo {
    pub piece: Piece,
    pub undone: u64,
    /// For [`Stamp::back_to`].
    pub back_to: u64,
}

impl Store {
    /// Also returns a sentence about each file that was damaged.
    pub fn open(home: &Path, now: SystemTime) -> io::Result<(Self, Vec<String>)> {
        files::remove_temporaries(home);
        let Opened { journal, last, problems } = recovery::open(home, now)?;
        let (piece, last_id, delta_bytes) = (Arc::new(last.piece), last.id, last.delta_bytes);
        Ok((Self { home: home.into(), journal, piece, last_id, delta_bytes }, problems))
    }

    pub fn piece(&self) -> &Arc<Piece> {
        &self.piece
    }

    /// The id of the last change, or 0 if there has been none.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// Makes `piece` the present one, with one sync. After an error nothing has changed.
    pub fn commit(&mut self, piece: Arc<Piece>, stamp: Stamp) -> io::Result<Entry> {
        let mut record = Record::new(self.last_id + 1, stamp, Delta::between(&self.piece, &piece));
        let size = (piece.code_bytes() + 64 * piece.blocks.len()) as u64;
        let whole = self.delta_bytes >= MIN_DELTA_BYTES.max(DELTAS_PER_WHOLE_PIECE * size);
        record.piece = whole.then(|| Piece::clone(&piece));
        let bytes = self.journal.append(&record)?;
        self.delta_bytes = if whole { 0 } else { self.delta_bytes + bytes };
        self.last_id = record.id;
        self.piece = piece;
        Ok(record.into_entry())
    }

    /// Brings `document.json` up to date. No acknowledged change depends on it.
    pub fn write_document(&self) -> io::Result<()> {
        files::write_json(&self.home.join(DOCUMENT), &self.document())
    }

    /// Keeps the present piece as `hushed-DATE.json`.
    pub fn archive(&self, now: SystemTime) -> io::Result<PathBuf> {
        let path = files::dated_path(&self.home, "hushed-", now, ".json");
        files::write_json(&path, &self.document())?;
        Ok(path)
    }

    /// Up to `limit` changes, from `newest` backwards.
    pub fn entries(&self, newest: u64, limit: usize) -> io::Result<Vec<Entry>> {
        let records = self.journal.back_from(newest)?.take(limit);
        records.map(|record| record.map(Record::into_entry)).collect()
    }

    /// The piece just after a change. Change 0 is the empty piece.
    pub fn piece_at(&self, id: u64) -> Result<Piece, HistoryError> {
        if id > self.last_id {
            return Err(HistoryError::NoChange { id, last: self.last_id });
        }
        Ok(self.journal.replay(Some(id))?.piece)
    }

    /// The piece before the last change that has not been undone yet.
    pub fn undo(&self, hand: Hand) -> Result<Undo, HistoryError> {
        let undone = self.original(self.last_id)?;
        let before = undone.checked_sub(1).ok_or(HistoryError::NothingToUndo)?;
        let piece = self.piece.rewound(self.piece_at(before)?, hand)?;
        if hand.must_spare_human_work() && self.record(undone)?.author == Author::Human {
            return Err(HistoryError::HumanChange(undone));
        }
        Ok(Undo { piece, undone, back_to: self.original(before)? })
    }

    /// Up to `limit` distinct versions of a block that `wanted` accepts, newest first, going back
    /// no further than the last time that it was removed.
    pub fn versions(
        &self,
        name: &str,
        limit: usize,
        wanted: impl Fn(&Block) -> bool,
    ) -> io::Result<Vec<Block>> {
        let mut versions: Vec<Block> = Vec::new();
        for record in self.journal.back_from(u64::MAX)?.take(VERSION_SEARCH_DEPTH) {
            let delta = record?.delta;
            if versions.len() == limit || delta.dropped.iter().any(|dropped| dropped == name) {
                break;
            }
            let block = delta.blocks.into_iter().find(|block| block.name == name && wanted(block));
            versions.extend(block.filter(|block| versions.iter().all(|it| it.code != block.code)));
        }
        Ok(versions)
    }

    /// The change that `id` stepped back to, or `id` itself.
    fn original(&self, id: u64) -> Result<u64, HistoryError> {
        Ok(if id == 0 { 0 } else { self.record(id)?.back_to.unwrap_or(id) })
    }

    fn record(&self, id: u64) -> Result<Record, HistoryError> {
        let record = self.journal.back_from(id)?.next().transpose()?.filter(|it| it.id == id);
        Ok(record.ok_or_else(|| FileError::Damaged(format!("change {id} is missing")))?)
    }

    fn document(&self) -> Document {
        Document::new(self.last_id, Piece::clone(&self.piece))
    }
}
