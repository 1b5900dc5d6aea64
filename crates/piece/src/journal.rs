//! `history.jsonl`: a header line, then one line for each change, with ids that count up.
//!
//! There is no index to keep or to lose. Readers bisect the file for an id and walk backwards.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::change::Record;
use crate::files::{self, FileError, VERSION};
use crate::piece::Piece;

const CHUNK_BYTES: u64 = 32 * 1024;
const MAX_HEADER_BYTES: u64 = 1024;

pub(crate) fn header() -> String {
    format!("{{\"format\":\"hydra-deck history\",\"version\":{VERSION}}}\n")
}

pub(crate) fn line(record: &Record) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(line)
}

/// The records of a journal as it stood at one moment. Later appends do not disturb it.
#[derive(Clone, Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    records: Range<u64>,
}

/// A piece rebuilt from the journal.
pub(crate) struct Replay {
    pub piece: Piece,
    pub id: u64,
    /// How much of the journal follows the last record that holds a whole piece.
    pub delta_bytes: u64,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        if !path.metadata()?.is_file() {
            return Err(FileError::NotAFile);
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut header = Vec::new();
        BufReader::new(file.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut header)?;
        files::parse_versioned::<IgnoredAny>(&files::decode(&header)?)?;
        Ok(Self { path: path.into(), records: header.len() as u64..length })
    }

    /// Returns once the record is on the disk. After a failure, the journal is as it was.
    pub fn append(&mut self, record: &Record) -> io::Result<u64> {
        let line = line(record)?;
        // Opened each time, so that a file removed under a running deck fails the write.
        let mut file = OpenOptions::new().write(true).open(&self.path)?;
        let end = self.records.end;
        match file.metadata()?.len() {
            length if length < end => return Err(io::Error::other("the file was cut short")),
            length if length > end => file.set_len(end)?,
            _ => {}
        }
        file.seek(SeekFrom::Start(end))?;
        if let Err(error) = file.write_all(&line).and_then(|()| file.sync_data()) {
            _ = file.set_len(end);
            return Err(error);
        }
        self.records.end += line.len() as u64;
        Ok(line.len() as u64)
    }

    /// Whether the file stops in the middle of a line.
    pub fn is_torn(&self) -> io::Result<bool> {
        let mut file = File::open(&self.path)?;
        let mut last = [0];
        file.seek(SeekFrom::Start(self.records.end - 1))?;
        file.read_exact(&mut last)?;
        Ok(last != *b"\n")
    }

    /// The piece after the change `id`, or after the last one.
    pub fn replay(&self, id: Option<u64>) -> Result<Replay, FileError> {
        let mut records: Vec<Record> = Vec::new();
        let mut delta_bytes = 0;
        let mut expected = id;
        for line in self.lines_back_from(id.unwrap_or(u64::MAX))? {
            let line = line?;
            let record: Record = match serde_json::from_slice(&line) {
                Ok(record) => record,
                Err(_) if id.is_some() => continue,
                Err(_) => return Err(FileError::Damaged("a line cannot be read".into())),
            };
            if expected.is_some_and(|expected| record.id != expected) || record.id == 0 {
                break;
            }
            let whole = record.piece.is_some();
            expected = Some(if whole { 0 } else { record.id - 1 });
            records.push(record);
            if whole {
                break;
            }
            delta_bytes += line.len() as u64;
        }
        if let Some(missing @ 1..) = expected {
            return Err(FileError::Damaged(format!("change {missing} is missing")));
        }
        let id = records.first().map_or(0, |record| record.id);
        let mut piece = Piece::default();
        records.into_iter().rev().for_each(|record| record.apply(&mut piece));
        Ok(Replay { piece: piece.verified().map_err(FileError::Damaged)?, id, delta_bytes })
    }

    /// The readable records from the change `id` back to the first.
    pub fn back_from(&self, id: u64) -> io::Result<impl Iterator<Item = io::Result<Record>>> {
        Ok(self.lines_back_from(id)?.filter_map(|line| match line {
            Ok(line) => serde_json::from_slice(&line).ok().map(Ok),
            Err(error) => Some(Err(error)),
        }))
    }

    fn lines_back_from(&self, id: u64) -> io::Result<LinesBack> {
        let mut file = BufReader::new(File::open(&self.path)?);
        let end = if id == u64::MAX { self.records.end } else { self.end_of(id, &mut file)? };
        Ok(LinesBack { file: file.into_inner(), unread: self.records.start..end, tail: Vec::new() })
    }

    /// Where the last record with an id up to `id` ends.
    fn end_of(&self, id: u64, file: &mut BufReader<File>) -> io::Result<u64> {
        let Range { start: mut low, end: mut high } = self.records;
        while low < high {
            let middle = low + (high - low) / 2;
            match self.first_record_from(middle, file)? {
                Some((found, end)) if found <= id => low = end,
                _ => high = middle,
            }
        }
        Ok(low)
    }

    /// The id and the end of the first readable record that starts at `offset` or later.
    fn first_record_from(
        &self,
        offset: u64,
        file: &mut BufReader<File>,
    ) -> io::Result<Option<(u64, u64)>> {
        file.seek(SeekFrom::Start(offset - 1))?;
        let mut at = offset - 1 + file.skip_until(b'\n')? as u64;
        let mut line = Vec::new();
        while at < self.records.end && file.read_until(b'\n', &mut line)? > 0 {
            at += line.len() as u64;
            if let Ok(record) = serde_json::from_slice::<Record>(&line) {
                return Ok(Some((record.id, at)));
            }
            line.clear();
        }
        Ok(None)
    }
}

/// The lines of a part of a file that are not blank, last first.
struct LinesBack {
    file: File,
    unread: Range<u64>,
    /// Read, and not yet returned.
    tail: Vec<u8>,
}

impl LinesBack {
    fn previous_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            let line = match self.tail.iter().rposition(|&byte| byte == b'\n') {
                Some(at) => self.tail.split_off(at),
                None if !self.unread.is_empty() => {
                    self.read_more()?;
                    continue;
                }
                None if self.tail.is_empty() => return Ok(None),
                None => std::mem::take(&mut self.tail),
            };
            if !line.trim_ascii().is_empty() {
                return Ok(Some(line));
            }
        }
    }

    fn read_more(&mut self) -> io::Result<()> {
        // Doubling keeps the work on a long line linear.
        let wanted = CHUNK_BYTES.max(self.tail.len() as u64);
        let length = wanted.min(self.unread.end - self.unread.start);
        self.unread.end -= length;
        let mut bytes = vec![0; length as usize];
        self.file.seek(SeekFrom::Start(self.unread.end))?;
        self.file.read_exact(&mut bytes)?;
        bytes.append(&mut self.tail);
        self.tail = bytes;
        Ok(())
    }
}

impl Iterator for LinesBack {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.previous_line().transpose()
    }
}
