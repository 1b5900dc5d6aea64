//! What searches have read of the library's files, so that the next reads only those that changed.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::names::{fold, stem};
use super::{Listing, Saved, Sketch, entries, is_sketch_file, not_a_link};
use crate::files::{self, FileError};

/// The coarsest clock that a file system has. A file that is younger could change and keep its
/// fingerprint, so it is read again.
const FILE_CLOCK_STEP: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
struct Fingerprint {
    bytes: u64,
    modified: SystemTime,
    /// Tells apart files that were unpacked or copied with their dates, and then took one name.
    placed: SystemTime,
}

impl Fingerprint {
    fn of(entry: &DirEntry) -> io::Result<Self> {
        let metadata = entry.metadata()?;
        let modified = metadata.modified()?;
        Ok(Self { bytes: metadata.len(), modified, placed: placed(&metadata).unwrap_or(modified) })
    }

    fn has_settled(&self, now: SystemTime) -> bool {
        now.duration_since(self.modified.max(self.placed)).is_ok_and(|age| age > FILE_CLOCK_STEP)
    }
}

#[cfg(unix)]
fn placed(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds.ok()?, nanoseconds.ok()?))
}

#[cfg(not(unix))]
fn placed(metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}

/// As much of a piece as a listing needs.
#[derive(Deserialize)]
struct BlockCount {
    blocks: Vec<IgnoredAny>,
}

struct Known {
    /// Without its thumbnail, which comes and goes by itself.
    sketch: Sketch,
    /// Its name and tags, folded.
    words: String,
}

impl Known {
    fn read(path: &Path) -> Result<Self, FileError> {
        let Saved::<BlockCount> { name, tags, saved, piece, .. } =
            files::read_versioned(not_a_link(path)?)?;
        // A renamed file goes by its new name.
        let name = if fold(&name) == fold(&stem(path)) { name } else { stem(path) };
        let (words, blocks) = (fold(&format!("{name} {}", tags.join(" "))), piece.blocks.len());
        let sketch = Sketch { name, tags, saved, blocks, path: path.into(), thumbnail: None };
        Ok(Self { sketch, words })
    }
}

/// By file name.
#[derive(Default)]
pub(super) struct Index(HashMap<OsString, (Fingerprint, Known)>);

impl Index {
    pub fn search(&mut self, folder: &Path, query: &str, now: SystemTime) -> io::Result<Listing> {
        let (mut sketch_files, mut other_files) = (Vec::new(), HashSet::new());
        for entry in entries(folder)? {
            let name = entry.file_name();
            if is_sketch_file(name.as_ref()) {
                sketch_files.push((name, entry));
            } else if entry.file_type().is_ok_and(|it| it.is_file()) {
                other_files.insert(name);
            }
        }
        let mut earlier =
            std::mem::replace(&mut self.0, HashMap::with_capacity(sketch_files.len()));
        let (query, mut listing) = (fold(query), Listing::default());
        for (name, entry) in sketch_files {
            let fingerprint = Fingerprint::of(&entry).ok();
            let same = earlier.remove(&name).filter(|(was, _)| Some(was) == fingerprint.as_ref());
            let known = match same.map_or_else(|| Known::read(&entry.path()), |(_, it)| Ok(it)) {
                Ok(known) => known,
                Err(error) => {
                    listing.damaged.push(format!("{} {error}", entry.path().display()));
                    continue;
                }
            };
            if query.split_whitespace().all(|word| known.words.contains(word)) {
                let picture = Path::new(&name).with_extension("png");
                let thumbnail =
                    other_files.contains(picture.as_os_str()).then(|| folder.join(picture));
                listing.sketches.push(Sketch { thumbnail, ..known.sketch.clone() });
            }
            if let Some(fingerprint) = fingerprint.filter(|it| it.has_settled(now)) {
                self.0.insert(name, (fingerprint, known));
            }
        }
        Ok(listing)
    }
}
