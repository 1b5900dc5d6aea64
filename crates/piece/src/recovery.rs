//! Opening the stored piece, whatever state its files are in.
//!
//! The journal is the record. `document.json` is a readable copy of the piece that may lag a
//! little, and each file can stand in for the other.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::change::{Delta, Record, Stamp};
use crate::files::{self, FileError, SET_ASIDE, VERSION};
use crate::journal::{self, Journal, Replay};
use crate::piece::{Author, Piece};

pub(crate) const HISTORY: &str = "history.jsonl";
pub(crate) const DOCUMENT: &str = "document.json";
/// No real history gets this far, so a larger id is damage.
const MAX_ID: u64 = 1 << 48;

/// The piece after one change: `document.json`, and each `hushed-*.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Document {
    version: u32,
    change: u64,
    piece: Piece,
}

impl Document {
    pub fn new(change: u64, piece: Piece) -> Self {
        Self { version: VERSION, change, piece }
    }

    fn read(path: &Path) -> Result<Self, FileError> {
        let document: Self = files::read_versioned(path)?;
        Ok(Self { piece: document.piece.verified().map_err(FileError::Damaged)?, ..document })
    }
}

pub(crate) struct Opened {
    pub journal: Journal,
    pub last: Replay,
    pub problems: Vec<String>,
}

pub(crate) fn open(home: &Path, now: SystemTime) -> io::Result<Opened> {
    fs::create_dir_all(home)?;
    let mut recovery = Recovery { home, now, problems: earlier_damage(home)? };
    let document = match Document::read(&home.join(DOCUMENT)) {
        Ok(document) => Some(document),
        Err(error) if error.is_missing() => None,
        Err(error) => recovery.set_aside(DOCUMENT, &error).map(|()| None)?,
    };
    let path = home.join(HISTORY);
    let (mut journal, mut last) = match read_journal(&path) {
        Ok(whole) => whole,
        Err(error) => {
            recovery.rebuild_journal(&error, document.as_ref())?;
            let (journal, last) = read_journal(&path).map_err(io::Error::other)?;
            return Ok(Opened { journal, last, problems: recovery.problems });
        }
    };
    // A document that the journal cannot account for was edited, or outlived lost changes.
    let foreign = document.filter(|document| {
        document.piece != last.piece
            && !journal.replay(Some(document.change)).is_ok_and(|it| it.piece == document.piece)
    });
    match foreign {
        Some(document) if document.change >= last.id => {
            journal.append(&recovery.record(last.id + 1, &last.piece, document.piece.clone()))?;
            last = Replay { piece: document.piece, id: last.id + 1, delta_bytes: 0 };
            let problem = format!("{DOCUMENT} was ahead of {HISTORY}, so its piece is playing");
            recovery.problems.push(problem);
        }
        Some(_) => recovery.set_aside(DOCUMENT, &"does not match the history, which is newer")?,
        None => {}
    }
    Ok(Opened { journal, last, problems: recovery.problems })
}

fn read_journal(path: &Path) -> Result<(Journal, Replay), FileError> {
    let journal = Journal::open(path)?;
    if journal.is_torn()? {
        return Err(FileError::Damaged("it stops in the middle of a line".into()));
    }
    let last = journal.replay(None)?;
    Ok((journal, last))
}

/// Files that an earlier start set aside are reported until someone removes them.
fn earlier_damage(home: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(home)?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let ours = |name: &String| {
        name.split_once(SET_ASIDE).is_some_and(|(file, _)| [HISTORY, DOCUMENT].contains(&file))
    };
    let mut names: Vec<_> = names.filter(ours).collect();
    names.sort();
    Ok(names.iter().map(|name| format!("{name} was set aside at an earlier start")).collect())
}

struct Recovery<'a> {
    home: &'a Path,
    now: SystemTime,
    problems: Vec<String>,
}

impl Recovery<'_> {
    fn set_aside(&mut self, name: &str, reason: &dyn std::fmt::Display) -> io::Result<()> {
        let path = self.home.join(name);
        let aside = files::aside_path(&path, self.now);
        // With a second link, the old journal keeps its name until the new one replaces it.
        if name != HISTORY || fs::hard_link(&path, &aside).is_err() {
            fs::rename(&path, &aside)?;
        }
        self.problems.push(format!("{name} {reason}. It was set aside as {}", aside.display()));
        Ok(())
    }

    /// Writes a new journal from the old one's readable records and from the document.
    fn rebuild_journal(
        &mut self,
        error: &FileError,
        document: Option<&Document>,
    ) -> io::Result<()> {
        let path = self.home.join(HISTORY);
        let old = matches!(error, FileError::Damaged(_) | FileError::NotText);
        let old = old.then(|| File::open(&path)).transpose()?;
        let mut new = files::temporary_beside(&path)?;
        let mut writer = BufWriter::new(&mut new);
        writer.write_all(journal::header().as_bytes())?;

        let mut unused = document;
        let (mut piece, mut last_id, mut has_gaps) = (Piece::default(), 0, false);
        for line in old.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            let Ok(record) = serde_json::from_slice::<Record>(&line?) else { continue };
            if record.id <= last_id || record.id > MAX_ID {
                continue;
            }
            if let Some(document) = unused.take_if(|document| document.change < record.id) {
                piece = document.piece.clone();
            }
            writer.write_all(&journal::line(&record)?)?;
            has_gaps |= record.id != last_id + 1;
            last_id = record.id;
            record.apply(&mut piece);
        }
        let whole = match (unused, piece.clone().verified()) {
            (None, Ok(replayed)) => replayed,
            _ => document.map(|document| document.piece.clone()).unwrap_or_default(),
        };
        if has_gaps || whole != piece {
            let id = last_id.max(unused.map_or(0, |document| document.change)) + 1;
            writer.write_all(&journal::line(&self.record(id, &piece, whole))?)?;
        }
        writer.flush()?;
        drop(writer);
        if !error.is_missing() {
            self.set_aside(HISTORY, error)?;
        }
        files::persist(new, &path)
    }

    fn record(&self, id: u64, old: &Piece, new: Piece) -> Record {
        let stamp = Stamp {
            author: Author::Deck,
            tool: "recover".into(),
            time: self.now,
            note: Some("rebuilt from the stored files".into()),
            back_to: None,
        };
        let record = Record::new(id, stamp, Delta::between(old, &new));
        Record { piece: Some(new), ..record }
    }
}
