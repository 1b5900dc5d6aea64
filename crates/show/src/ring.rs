//! A log of JSON lines that stays within a size: when the file is full it replaces the older one.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use serde::Serialize;
use tools::Object;

const VERSION: u32 = 1;

pub struct Ring {
    newer: PathBuf,
    older: PathBuf,
    max_bytes: u64,
    /// `None` after a failure, which may have left half a line.
    open: Option<(File, u64)>,
    has_complained: bool,
}

impl Ring {
    pub fn path(home: &Path, name: &str) -> PathBuf {
        home.join(format!("{name}.jsonl"))
    }

    /// Each of the two files holds up to `max_bytes`.
    pub fn new(home: &Path, name: &str, max_bytes: u64) -> Self {
        let (newer, older) = (Self::path(home, name), Self::path(home, &format!("{name}.older")));
        Self { newer, older, max_bytes, open: None, has_complained: false }
    }

    /// The same log, to read without holding this one.
    pub fn reader(&self) -> Self {
        Self { newer: self.newer.clone(), older: self.older.clone(), open: None, ..*self }
    }

    /// Makes the file if there is none.
    pub fn touch(&mut self) {
        self.open = self.reopen().ok();
    }

    /// A full disk costs the line, and never the change that it tells of.
    pub fn append(&mut self, entry: &impl Serialize) {
        match self.try_append(entry) {
            Err(error) if !self.has_complained => {
                tracing::warn!("{} is losing entries: {error}", self.newer.display());
                self.has_complained = true;
            }
            outcome => self.has_complained = outcome.is_err(),
        }
    }

    fn try_append(&mut self, entry: &impl Serialize) -> io::Result<()> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u32,
            #[serde(flatten)]
            entry: T,
        }
        let mut line = serde_json::to_vec(&Versioned { version: VERSION, entry })?;
        line.push(b'\n');
        let (mut file, mut length) = self.open.take().map_or_else(|| self.reopen(), Ok)?;
        if length + line.len() as u64 > self.max_bytes {
            drop(file);
            fs::rename(&self.newer, &self.older)?;
            (file, length) = self.reopen()?;
        }
        file.write_all(&line)?;
        self.open = Some((file, length + line.len() as u64));
        Ok(())
    }

    fn reopen(&self) -> io::Result<(File, u64)> {
        let mut file = File::options().create(true).read(true).append(true).open(&self.newer)?;
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    /// Up to `limit` wanted entries, newest first. Torn lines are passed over.
    pub fn newest(&self, limit: usize, is_wanted: impl Fn(&Object) -> bool) -> Vec<Object> {
        let mut found = Vec::new();
        for path in [&self.newer, &self.older] {
            if found.len() == limit {
                break;
            }
            let bytes = fs::read(path).unwrap_or_default();
            let lines = bytes.rsplit(|byte| *byte == b'\n');
            let entries = lines.filter_map(|line| serde_json::from_slice::<Object>(line).ok());
            found.extend(entries.filter(&is_wanted).take(limit - found.len()));
        }
        for entry in &mut found {
            entry.shift_remove("version");
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Ring;

    #[test]
    fn stays_bounded_and_outlives_a_torn_line() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(Ring::path(home.path(), "log"), "{\"version\":1,\"n\":").unwrap();
        let mut ring = Ring::new(home.path(), "log", 1000);
        ring.append(&json!({"n": 0}));
        assert_eq!(json!(ring.newest(9, |_| true)), json!([{"n": 0}]));

        (1..=500).for_each(|n| ring.append(&json!({"n": n})));
        let sizes = std::fs::read_dir(home.path()).unwrap();
        assert!(sizes.map(|it| it.unwrap().metadata().unwrap().len()).sum::<u64>() <= 2000);
        let kept: Vec<_> = ring.newest(45, |_| true).iter().map(|it| it["n"].as_u64()).collect();
        assert_eq!(kept, (456..=500).rev().map(Some).collect::<Vec<_>>());
    }
}
