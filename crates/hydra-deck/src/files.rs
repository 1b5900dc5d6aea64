//! Reading text as people save it, and writing files whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// UTF-8, or what a byte-order mark says.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is not UTF-8 text; save it as UTF-8",
        )),
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    decode(&fs::read(path)?)
}

pub fn read_text_if_there(path: &Path) -> io::Result<Option<String>> {
    match read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that takes its place only when finished. It replaces what a link points to, not the
/// link, and keeps the old file's permissions.
pub struct Replacement {
    draft: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let mut builder = tempfile::Builder::new();
        builder.prefix(".hydra-deck-").suffix(".part");
        let old = fs::metadata(&target).ok();
        match &old {
            Some(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
            Some(old) if old.permissions().readonly() => {
                return Err(io::Error::other("it is read-only"));
            }
            None if !folder_of(&target).is_dir() => {
                return Err(io::Error::other("its folder does not exist"));
            }
            // The umask narrows this, as for any new file.
            #[cfg(unix)]
            None => drop(builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))),
            _ => {}
        }
        let draft = builder.tempfile_in(folder_of(&target))?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { draft, target })
    }

    pub fn draft_path(&self) -> &Path {
        self.draft.path()
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.as_file_mut().write_all(bytes)
    }

    /// Leaves the target alone, and the draft where it is.
    pub fn keep(self) -> io::Result<PathBuf> {
        Ok(self.draft.keep()?.1)
    }

    pub fn finish(self) -> io::Result<()> {
        self.draft.as_file().sync_all()?;
        self.draft.persist(self.target)?;
        Ok(())
    }
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut replacement = Replacement::begin(path)?;
    replacement.write(bytes)?;
    replacement.finish()
}
