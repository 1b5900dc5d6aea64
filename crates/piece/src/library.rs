//! Saved pieces: one folder, with `NAME.json` and `NAME.png` for each.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::files::{self, FileError, VERSION};
use crate::piece::Piece;

pub const MAX_NAME_CHARS: usize = 80;
/// File systems stop at 255 bytes, and the name of a file that is set aside needs room.
const MAX_NAME_BYTES: usize = 200;
pub const MAX_TAGS: usize = 32;
pub const MAX_TAG_CHARS: usize = 64;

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

/// As much of a piece as a listing needs.
#[derive(Deserialize)]
struct BlockCount {
    blocks: Vec<IgnoredAny>,
}

/// Reads a saved sketch, `document.json` or a hush archive.
pub fn read_piece(path: &Path) -> Result<Piece, FileError> {
    let saved: Saved<Piece> = files::parse_versioned(&files::read_text(path)?)?;
    saved.piece.verified().map_err(FileError::Damaged)
}

pub struct Library {
    folder: PathBuf,
    saving: Mutex<()>,
}

impl Library {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, saving: Mutex::new(()) }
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
    pub fn list(&self, query: &str) -> Result<Listing, LibraryError> {
        let query = fold(query);
        let mut listing = Listing::default();
        for path in self.files()? {
            match describe(&path) {
                Ok(sketch) => {
                    let words = fold(&format!("{} {}", sketch.name, sketch.tags.join(" ")));
                    if query.split_whitespace().all(|word| words.contains(word)) {
                        listing.sketches.push(sketch);
                    }
                }
                Err(error) => listing.damaged.push(format!("{} {error}", path.display())),
            }
        }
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
        Ok(self.files()?.into_iter().find(|path| fold(&stem(path)) == folded))
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
                && !stem(path).starts_with('.')
        });
        Ok(paths)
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

/// The one spelling of a name that is a plain file name on every system.
pub fn sketch_name(name: &str) -> Result<String, LibraryError> {
    let name: String = name.trim().nfc().take(MAX_NAME_CHARS + 1).collect();
    let folded = fold(&name);
    let reason = if name.is_empty() {
        "it is empty"
    } else if name.chars().count() > MAX_NAME_CHARS || folded.len() > MAX_NAME_BYTES {
        "it is longer than 80 characters or 200 bytes"
    } else if name.contains(|c: char| c.is_control() || r#"/\<>:"|?*"#.contains(c)) {
        r#"it cannot hold control characters or any of / \ < > : " | ? *"#
    } else if name.starts_with('.') || name.ends_with('.') {
        "it cannot start or end with a dot"
    } else if folded.ends_with(".js") {
        "a name that ends in .js means a file"
    } else if is_windows_device(&folded) {
        "Windows keeps it for a device"
    } else {
        return Ok(name);
    };
    Err(LibraryError::BadName { name, reason })
}

fn is_windows_device(folded: &str) -> bool {
    let stem = folded.split('.').next().unwrap_or_default().trim_end();
    let port = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    ["aux", "con", "conin$", "conout$", "nul", "prn"].contains(&stem)
        || port.is_some_and(|it| it.chars().count() == 1 && it.chars().all(char::is_numeric))
}

/// Names that any file system takes for the same fold to the same text.
fn fold(text: &str) -> String {
    text.to_lowercase().to_uppercase().to_lowercase().nfc().collect()
}

fn clean_tags(tags: &[String]) -> Result<Vec<String>, LibraryError> {
    if tags.len() > MAX_TAGS || tags.iter().any(|tag| tag.chars().count() > MAX_TAG_CHARS) {
        return Err(LibraryError::BadTags);
    }
    let mut clean: Vec<String> = Vec::new();
    for tag in tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()) {
        if clean.iter().all(|other| fold(other) != fold(tag)) {
            clean.push(tag.nfc().collect());
        }
    }
    Ok(clean)
}

fn describe(path: &Path) -> Result<Sketch, FileError> {
    let text = files::read_text(not_a_link(path)?)?;
    let Saved::<BlockCount> { name, tags, saved, piece, .. } = files::parse_versioned(&text)?;
    let picture = path.with_extension("png");
    Ok(Sketch {
        // A renamed file goes by its new name.
        name: if fold(&name) == fold(&stem(path)) { name } else { stem(path) },
        tags,
        saved,
        blocks: piece.blocks.len(),
        path: path.into(),
        thumbnail: picture.symlink_metadata().is_ok_and(|it| it.is_file()).then_some(picture),
    })
}

fn not_a_link(path: &Path) -> Result<&Path, FileError> {
    if path.symlink_metadata()?.is_file() { Ok(path) } else { Err(FileError::NotAFile) }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().nfc().collect()
}
