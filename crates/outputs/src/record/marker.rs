//! `recording.json`, which is there while a recording runs. The next deck can thus tell of one that
//! a crash cut short. It does not record on, since any client may start it, days later.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Contents {
    path: PathBuf,
}

#[derive(Clone)]
pub struct Marker(PathBuf);

impl Marker {
    pub fn new(home: &Path) -> Self {
        Self(home.join("recording.json"))
    }

    pub fn place(&self, recording: &Path) {
        if let Err(error) = piece::write_side_file(&self.0, &Contents { path: recording.into() }) {
            tracing::warn!("cannot write {}: {error}", self.0.display());
        }
    }

    /// Returns the recording that it stood for.
    pub fn remove(&self) -> Option<PathBuf> {
        let Contents { path } = piece::read_versioned(&self.0).ok()?;
        // One that stays costs only a false alert.
        let _ = std::fs::remove_file(&self.0);
        Some(path)
    }
}
