//! Reading and writing whole files: text, versioned JSON, atomic replacement, setting aside.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// The version of every stored format.
pub(crate) const VERSION: u32 = 1;
/// A full piece as JSON in UTF-16, with room to spare.
const MAX_FILE_BYTES: u64 = 8_000_000;
pub(crate) const SET_ASIDE: &str = ".damaged-";
const TEMPORARY: &str = ".writing-";

/// Reads as a sentence after the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("is not a plain file")]
    NotAFile,
    #[error("is {0} bytes, and the limit is {MAX_FILE_BYTES}")]
    TooLarge(u64),
    #[error("is not UTF-8 text, nor UTF-16 with a byte-order mark; save it as UTF-8")]
    NotText,
    #[error("has format version {0}, from a newer hydra-deck; this one reads version {VERSION}")]
    Newer(u32),
    #[error("is damaged: {0}")]
    Damaged(String),
}

impl FileError {
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

pub fn read_text(path: &Path) -> Result<String, FileError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(FileError::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge(metadata.len()));
    }
    decode(&fs::read(path)?)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, FileError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') { Err(FileError::NotText) } else { Ok(text.into_owned()) }
}

/// Checks the version first, since a newer format may have any shape.
pub(crate) fn parse_versioned<T: DeserializeOwned>(json: &str) -> Result<T, FileError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let damaged = |error: serde_json::Error| FileError::Damaged(error.to_string());
    match serde_json::from_str::<Versioned>(json).map_err(damaged)?.version {
        version if version > VERSION => Err(FileError::Newer(version)),
        _ => serde_json::from_str(json).map_err(damaged),
    }
}

pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    parse_versioned(&read_text(path)?)
}

/// Reads a small file that is kept beside the piece. One that is damaged is set aside, and the
/// error is a sentence about that.
pub fn read_side_file<T: DeserializeOwned>(
    path: &Path,
    now: SystemTime,
) -> Result<Option<T>, String> {
    match read_versioned(path) {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_missing() => Ok(None),
        Err(error) => {
            let aside = aside_path(path, now);
            let fate = match fs::rename(path, &aside) {
                Ok(()) => format!("it was set aside as {}", aside.display()),
                Err(error) => format!("it cannot be set aside: {error}"),
            };
            Err(format!("{} {error}; {fate}", path.display()))
        }
    }
}

/// Writes a struct, with the format's version, in one step.
pub fn write_side_file(path: &Path, value: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        value: T,
    }
    write_json(path, &Versioned { version: VERSION, value })
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    write(path, &json)
}

/// Replaces the file in one step. A link at `path` is replaced, and never followed.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = temporary_beside(path)?;
    file.write_all(bytes)?;
    persist(file, path)
}

pub(crate) fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(TEMPORARY).tempfile_in(folder_of(path))
}

pub(crate) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    // Unlike tempfile's, this rename also replaces a file that is being read on Windows.
    let written = file.into_temp_path().keep()?;
    fs::rename(&written, path).inspect_err(|_| _ = fs::remove_file(&written))?;
    // Makes the new name durable. Windows and some network drives cannot sync a folder.
    _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Removes what a killed process was in the middle of writing.
pub(crate) fn remove_temporaries(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMPORARY) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// An unused name beside `path`, under which to keep its damaged contents.
pub(crate) fn aside_path(path: &Path, now: SystemTime) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    dated_path(folder_of(path), &format!("{name}{SET_ASIDE}"), now, "")
}

pub(crate) fn dated_path(folder: &Path, prefix: &str, now: SystemTime, suffix: &str) -> PathBuf {
    let date = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
    let mut path = folder.join(format!("{prefix}{date}{suffix}"));
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = folder.join(format!("{prefix}{date}-{number}{suffix}"));
    }
    path
}

pub(crate) fn timestamp(now: SystemTime) -> String {
    humantime::format_rfc3339_millis(now).to_string()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}
