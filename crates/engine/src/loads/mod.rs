//! The scripts, images and videos that sketches name. This is all the access to files that they have.

mod downloads;
mod files;
#[cfg(test)]
mod tests;

use std::io::{Cursor, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine as _;
use image::{DynamicImage, ImageDecoder};
use parking_lot::Mutex;

use crate::moving::{Clip, is_video};
use crate::{Folders, MAX_SIDE, Size};

const CACHED_IMAGES: NonZeroUsize = NonZeroUsize::new(4).unwrap();
const CACHED_CLIPS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Script,
    Image { flipped: bool },
    Video,
}

impl Kind {
    fn max_bytes(self) -> u64 {
        match self {
            Self::Script => 16 << 20,
            Self::Image { .. } => 128 << 20,
            // Of a download. A local video may have any size.
            Self::Video => 2 << 30,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Loaded {
    Script(String),
    Image(Size, Arc<Vec<u8>>),
    Video(Clip),
}

/// A file as it was when it was read.
type Version = (PathBuf, Option<SystemTime>, u64, Kind);

pub struct Loader {
    folders: Folders,
    /// Every dry run loads the piece's images again.
    images: Mutex<lru::LruCache<Version, Loaded>>,
    clips: Mutex<lru::LruCache<Version, Loaded>>,
}

fn decode_image(bytes: &[u8], flipped: bool) -> Result<Loaded, String> {
    let unreadable = |error: image::ImageError| match error {
        image::ImageError::Unsupported(_) => "it is not a PNG, JPEG, GIF, WebP or BMP image".into(),
        other => format!("the image is damaged: {other}"),
    };
    let reader = image::ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()
        .map_err(|error| error.to_string())?;
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if width.max(height) > MAX_SIDE || width.min(height) == 0 {
        return Err(format!("it is {width} by {height} pixels; the limit is {MAX_SIDE} a side"));
    }
    let orientation = decoder.orientation().map_err(unreadable)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    image.apply_orientation(orientation);
    let image = if flipped { image.flipv() } else { image }.into_rgba8();
    Ok(Loaded::Image(
        Size { width: image.width(), height: image.height() },
        Arc::new(image.into_raw()),
    ))
}

fn decode(kind: Kind, bytes: &[u8]) -> Result<Loaded, String> {
    match kind {
        Kind::Image { flipped } => decode_image(bytes, flipped),
        Kind::Video => Err("a video must be a file or an http or https URL".into()),
        Kind::Script => {
            let text = encoding_rs::UTF_8.decode(bytes).0;
            if text.trim_start().starts_with('<') && !text.trim_start().starts_with("<!--") {
                return Err("it is a web page, not a script; link to the raw file".into());
            }
            Ok(Loaded::Script(text.into_owned()))
        }
    }
}

fn data_url_bytes(rest: &str) -> Result<Vec<u8>, String> {
    let (header, data) = rest.split_once(',').ok_or("the data URL has no comma")?;
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
    if !header.ends_with(";base64") {
        return Ok(bytes);
    }
    base64::engine::general_purpose::STANDARD
        .decode(bytes)
        .map_err(|error| format!("its base64 is damaged: {error}"))
}

fn find_file(folders: &Folders, kind: Kind, target: &str, fresh: bool) -> Result<PathBuf, String> {
    // One letter before the colon is a Windows drive.
    match url::Url::parse(target).ok().filter(|url| url.scheme().len() > 1) {
        Some(url) if matches!(url.scheme(), "http" | "https") => {
            downloads::fetch(&folders.cache, &url, kind, fresh)
        }
        Some(url) if url.scheme() == "file" => files::resolve(
            folders,
            &url.to_file_path().map_err(|()| "it names no local file")?,
            kind,
        ),
        Some(url) => Err(format!("{}: URLs are not supported; use https or a file", url.scheme())),
        None => files::resolve(folders, target.as_ref(), kind),
    }
}

/// The file that holds what a sketch names, for a tab to load. It is of that kind, and one that
/// the engine would read too. Blocks while it downloads.
pub fn locate(folders: &Folders, kind: Kind, target: &str) -> Result<PathBuf, String> {
    let path = find_file(folders, kind, target, false)?;
    check_start(&path, kind).map(|()| path)
}

/// A local sound file that a tool names, by the same rules as a sketch's files.
pub fn locate_sound(folders: &Folders, target: &str) -> Result<PathBuf, String> {
    files::resolve(folders, target.as_ref(), Kind::Video)
}

fn check_start(path: &Path, kind: Kind) -> Result<(), String> {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(512).read_to_end(&mut start));
    read.map_err(|error| error.to_string())?;
    match kind {
        Kind::Image { .. } if image::guess_format(&start).is_err() => {
            Err("it is not an image".into())
        }
        Kind::Video if !is_video(&start) => {
            Err("it is not a video file, such as MP4, MOV, WebM, MKV, AVI or GIF".into())
        }
        _ => Ok(()),
    }
}

impl Loader {
    pub fn new(folders: Folders) -> Self {
        let cache = |entries| Mutex::new(lru::LruCache::new(entries));
        Self { folders, images: cache(CACHED_IMAGES), clips: cache(CACHED_CLIPS) }
    }

    /// `fresh` asks the server even when there is a cached copy.
    pub fn load(&self, kind: Kind, target: &str, fresh: bool) -> Result<Loaded, String> {
        let shown: String = target.chars().take(200).collect();
        self.find(kind, target, fresh).map_err(|reason| format!("{shown}: {reason}"))
    }

    fn find(&self, kind: Kind, target: &str, fresh: bool) -> Result<Loaded, String> {
        if let Some(rest) = target.strip_prefix("data:") {
            return decode(kind, &data_url_bytes(rest)?);
        }
        self.read(find_file(&self.folders, kind, target, fresh)?, kind)
    }

    fn read(&self, path: PathBuf, kind: Kind) -> Result<Loaded, String> {
        let metadata = std::fs::metadata(&path).map_err(|error| error.to_string())?;
        if kind != Kind::Video && metadata.len() > kind.max_bytes() {
            return Err(format!(
                "it is {} bytes long; the limit is {}",
                metadata.len(),
                kind.max_bytes()
            ));
        }
        let version = (path, metadata.modified().ok(), metadata.len(), kind);
        let cache = if kind == Kind::Video { &self.clips } else { &self.images };
        let cache = || cache.lock();
        if let Some(known) = cache().get(&version) {
            return Ok(known.clone());
        }
        let loaded = if kind == Kind::Video {
            check_start(&version.0, kind)?;
            Loaded::Video(Clip::probe(&version.0)?)
        } else {
            decode(kind, &std::fs::read(&version.0).map_err(|error| error.to_string())?)?
        };
        if kind != Kind::Script {
            cache().put(version, loaded.clone());
        }
        Ok(loaded)
    }
}
