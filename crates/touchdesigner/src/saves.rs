//! A project's numbered files and its snapshots. Nothing here replaces a file.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use schemars::JsonSchema;
use serde::Serialize;
use tools::Refusal;

use crate::{status::Status, unix_seconds};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Saved {
    pub name: String,
    pub file: PathBuf,
    pub bytes: u64,
    pub modified: String,
    #[serde(skip)]
    time: SystemTime,
}

/// `Name.toe`, `Name.1.toe`, `Name.2.toe` and so on.
pub struct Series {
    folder: PathBuf,
    base: String,
    /// When a save began that has not been seen to end.
    unfinished_since: Option<f64>,
}

/// The base of a project's file name, and its number.
fn split(name: &str) -> Option<(&str, Option<u64>)> {
    let (stem, _) = name.rsplit_once('.').filter(|(_, kind)| kind.eq_ignore_ascii_case("toe"))?;
    Some(match stem.rsplit_once('.').map(|(base, number)| (base, number.parse())) {
        Some((base, Ok(number))) => (base, Some(number)),
        _ => (stem, None),
    })
}

/// Newest first.
fn list(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<Saved> {
    let saved = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| is_wanted(name))?;
        let about = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file)?;
        let time = about.modified().ok()?.max(SystemTime::UNIX_EPOCH);
        let modified = humantime::format_rfc3339_seconds(time).to_string();
        Some(Saved { name, file: entry.path(), bytes: about.len(), modified, time })
    };
    let mut all: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(saved).collect();
    all.sort_by_key(|saved| std::cmp::Reverse((saved.time, number_of(saved))));
    all
}

fn number_of(saved: &Saved) -> Option<u64> {
    split(&saved.name)?.1
}

impl Series {
    pub fn of(status: &Status) -> Result<Self, Refusal> {
        let name = status.project.name.trim_start_matches("CrashAutoSave.");
        let base = split(name).map_or(name, |(base, _)| base);
        if base == "NewProject" {
            return Err(never_saved("The project has never been saved."));
        }
        let is_saving = status.busy.as_ref().is_some_and(|with| with.starts_with("project.save"));
        Ok(Self {
            folder: status.project.folder.clone(),
            base: base.into(),
            unfinished_since: is_saving.then_some(status.time),
        })
    }

    fn in_folder(&self, folder: &Path) -> Vec<Saved> {
        list(folder, |name| split(name).is_some_and(|(base, _)| base == self.base))
    }

    /// Newest first, and then those that TouchDesigner has moved to `Backup`.
    pub fn versions(&self) -> Vec<Saved> {
        [self.in_folder(&self.folder), self.in_folder(&self.folder.join("Backup"))].concat()
    }

    /// The newest save that was finished.
    pub fn newest(&self) -> Result<Saved, Refusal> {
        // A file's time comes from a coarser clock than the heartbeat's.
        const CLOCK_SLACK: f64 = 0.05;
        let is_finished = |saved: &Saved| {
            let is_earlier = |since| unix_seconds(saved.time) < since - CLOCK_SLACK;
            saved.bytes > 0 && self.unfinished_since.is_none_or(is_earlier)
        };
        self.versions().into_iter().find(is_finished).ok_or_else(|| {
            never_saved(&format!("{} has no saved {}.toe.", self.folder.display(), self.base))
        })
    }

    pub fn next_file(&self) -> PathBuf {
        let highest = self.versions().iter().filter_map(number_of).max().unwrap_or(0);
        self.folder.join(format!("{}.{}.toe", self.base, highest.saturating_add(1)))
    }

    /// A restored project keeps the snapshots of the one that it came from.
    fn origin(&self) -> &str {
        self.base.trim_end_matches(".restored")
    }

    pub fn snapshots(&self) -> Vec<Saved> {
        let prefix = format!("{}@", self.origin());
        list(&self.folder.join("Snapshots"), |name| {
            name.starts_with(&prefix) && split(name).is_some()
        })
    }

    /// Copies `source`, and returns the copy's path.
    pub fn snapshot(&self, source: &Saved, label: &str) -> Result<PathBuf, Refusal> {
        let time =
            humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        let words =
            label.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty());
        let stem = words.fold(format!("{}@{time}", self.origin()), |stem, word| stem + "-" + word);
        copy_new(&source.file, &self.folder.join("Snapshots"), |attempt| match attempt {
            1 => format!("{stem}.toe"),
            _ => format!("{stem}-{attempt}.toe"),
        })
    }

    pub fn restore(&self, snapshot: &Saved) -> Result<PathBuf, Refusal> {
        let name = |attempt| format!("{}.restored.{attempt}.toe", self.origin());
        copy_new(&snapshot.file, &self.folder, name)
    }
}

fn never_saved(say: &str) -> Refusal {
    Refusal::new("never_saved", say, "Ask the person at the deck to save it once, under its name.")
}

/// Copies a file, whole or not at all, to the first of the names that is free.
fn copy_new(
    source: &Path,
    folder: &Path,
    name: impl Fn(u32) -> String,
) -> Result<PathBuf, Refusal> {
    let copy = || -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().suffix(".part").tempfile_in(folder)?;
        let mut original = fs::File::open(source)?;
        io::copy(&mut original, &mut draft)?;
        draft.as_file().sync_all()?;
        draft.as_file().set_permissions(original.metadata()?.permissions())?;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let target = folder.join(name(attempt));
            match draft.persist_noclobber(&target) {
                Ok(_) => return Ok(target),
                Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {
                    draft = failed.file
                }
                Err(failed) => return Err(failed.error),
            }
        }
    };
    copy().map_err(|error| {
        let say =
            format!("{} could not be copied to {}: {error}.", source.display(), folder.display());
        Refusal::new("not_written", say, "Check the folder and the disk.")
    })
}
