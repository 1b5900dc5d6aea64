//! Saved pieces: one folder, with `NAME.json` and `NAME.png` for each.

mod index;
mod names;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::index::Index;
pub use self::names::sketch_name;
use self::names::{MAX_TAG_CHARS, MAX_TAGS, clean_tags, fold, stem};
use crate::files::{self, FileError, VERSION};
use crate::piece::Piece;

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error("{name:?} is not a sketch name: {reason}")]
    BadName { name: String, reason: &'static str },
    #[error("a sketch takes up to {MAX_TAGS} tags, each of up to {MAX_TAG_CHARS} characters")]
    BadTags,
    #[error("a sketch named `{0}` is already saved")]
    Exists(String),
    #[error("there is no saved sketch named `{0}`")]
    NotFound(String),
    #[error("{} {error}", path.display())]
    Unreadable { path: PathBuf, error: FileError },
    #[error("the library cannot be used: {0}")]
    Io(#[from] io::Error),
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Sketch {
    pub name: String,
    pub tags: Vec<String>,
    pub saved: String,
    pub blocks: usize,
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thumbnail: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Listing {
    /// Newest first.
    pub sketches: Vec<Sketch>,
    /// A sentence about each file that could not be read.
    pub damaged: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved<P> {
    version: u32,
    #[serde(default)]
    name: String,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    saved: String,
    piece: P,
}

/// Reads a saved sketch, `document.json` or a hush archive.
pub fn read_piece(path: &Path) -> Result<Piece, FileError> {
    let saved: Saved<Piece> = files::read_versioned(path)?;
    saved.piece.verified().map_err(FileError::Damaged)
}

pub struct Library {
    folder: PathBuf,
    saving: Mutex<()>,
    index: Mutex<Index>,
}

impl Library {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, saving: Mutex::default(), index: Mutex::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn save(&self, request: SaveRequest, now: SystemTime) -> Result<Sketch, LibraryError> {
        let name = sketch_name(request.name)?;
        let tags = clean_tags(request.tags)?;
        let _saving = self.saving.lock();
        fs::create_dir_all(&self.folder)?;
        let path = match self.find(&name)? {
            Some(_) if !request.overwrite => return Err(LibraryError::Exists(name)),
            Some(path) => {
                if not_a_link(&path).and_then(read_piece).is_err() {
                    fs::rename(&path, files::aside_path(&path, now))?;
                } else {
                    self.keep_replaced(&path, now)?;
                }
                path
            }
            None => self.folder.join(format!("{}.json", fold(&name))),
        };
        let (piece, saved) = (request.piece, files::timestamp(now));
        let file = Saved { version: VERSION, name, tags, saved, piece };
        files::write_json(&path, &file)?;
        // The piece is safe by now, so a thumbnail that cannot be written is only left out.
        let picture = path.with_extension("png");
        let drawn = request.thumbnail.is_some_and(|png| files::write(&picture, png).is_ok());
        if !drawn {
            _ = fs::remove_file(&picture);
        }
        let Saved { name, tags, saved, .. } = file;
        let thumbnail = drawn.then_some(picture);
        Ok(Sketch { name, tags, saved, blocks: piece.blocks.len(), path, thumbnail })
    }

    /// So that no save loses work for good.
    fn keep_replaced(&self, path: &Path, now: SystemTime) -> io::Result<()> {
        let folder = self.folder.join("replaced");
        fs::create_dir_all(&folder)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        files::write(
            &files::dated_path(&folder, &format!("{stem}-"), now, ".json"),
            &fs::read(path)?,
        )
    }

    pub fn load(&self, name: &str) -> Result<Piece, LibraryError> {
        let name = sketch_name(name)?;
        let path = self.find(&name)?.ok_or(LibraryError::NotFound(name))?;
        let piece = not_a_link(&path).and_then(read_piece);
        piece.map_err(|error| LibraryError::Unreadable { path, error })
    }

    /// The sketches in whose name or tags every word of `query` appears.
    pub fn list(&self, query: &str, now: SystemTime) -> Result<Listing, LibraryError> {
        let mut listing = self.index.lock().search(&self.folder, query, now)?;
        listing.sketches.sort_by(|a, b| b.saved.cmp(&a.saved).then_with(|| a.name.cmp(&b.name)));
        listing.damaged.sort();
        Ok(listing)
    }

    /// A file that was copied in may differ from its name in letter case or in accents' encoding.
    fn find(&self, name: &str) -> io::Result<Option<PathBuf>> {
        let folded = fold(name);
        let paths = [name, &folded].map(|name| self.folder.join(format!("{name}.json")));
        if let Some(path) = paths.into_iter().find(|path| path.symlink_metadata().is_ok()) {
            return Ok(Some(path));
        }
        let mut names = entries(&self.folder)?.into_iter().map(|it| PathBuf::from(it.file_name()));
        let found = names.find(|name| is_sketch_file(name) && fold(&stem(name)) == folded);
        Ok(found.map(|name| self.folder.join(name)))
    }
}

pub struct SaveRequest<'a> {
    pub name: &'a str,
    pub tags: &'a [String],
    pub piece: &'a Piece,
    /// A PNG.
    pub thumbnail: Option<&'a [u8]>,
    pub overwrite: bool,
}

fn not_a_link(path: &Path) -> Result<&Path, FileError> {
    if path.symlink_metadata()?.is_file() { Ok(path) } else { Err(FileError::NotAFile) }
}

fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.collect(),
    }
}

fn is_sketch_file(name: &Path) -> bool {
    name.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
        && !name.as_os_str().as_encoded_bytes().starts_with(b".")
}
