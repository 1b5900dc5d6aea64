//! The `resource*` methods. They block.

use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sessions::{Fault, file_uri, text, timestamp};

use crate::{Host, Level, access::path_of, git};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

fn fault(path: &Path) -> impl Fn(io::Error) -> Fault {
    move |error| {
        let code = match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Fault::NOT_FOUND,
            ErrorKind::PermissionDenied => Fault::DENIED,
            ErrorKind::AlreadyExists => Fault::EXISTS,
            _ => Fault::INVALID,
        };
        Fault::new(code, format!("{}: {error}.", path.display()))
    }
}

pub fn check_size(bytes: u64) -> io::Result<()> {
    let say = || format!("it has {bytes} bytes, and the limit is {} MiB", MAX_FILE_BYTES >> 20);
    (bytes <= MAX_FILE_BYTES).then_some(()).ok_or_else(|| io::Error::other(say()))
}

/// A pipe or a device might never end.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    check_size(metadata.len())?;
    fs::read(path)
}

pub fn etag(metadata: &Metadata) -> String {
    let since =
        metadata.modified().ok().and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
    format!("{:x}-{:x}", since.unwrap_or_default().as_nanos(), metadata.len())
}

fn kind(metadata: &Metadata) -> &'static str {
    match metadata.file_type() {
        kind if kind.is_symlink() => "symlink",
        kind if kind.is_dir() => "directory",
        _ => "file",
    }
}

impl Host {
    pub(crate) fn resource(
        &self,
        level: Level,
        method: &str,
        params: &Value,
    ) -> Result<Value, Fault> {
        let path = |field: &str| path_of(text(&params[field]));
        let writable = |field: &str| level.require_full("Writing").and_then(|()| path(field));
        match method {
            "resourceRead" => {
                return self.read(level, text(&params["uri"]), params["encoding"] == "base64");
            }
            "resourceList" => return self.list(level, &path("uri")?),
            "resourceResolve" => {
                return self.describe(level, &path("uri")?, params["followSymlinks"] != false);
            }
            "resourceRequest" if params["write"] == true => drop(writable("uri")?),
            "resourceRequest" => drop(self.browsable(level, &path("uri")?)?),
            "resourceWrite" => write(&writable("uri")?, params)?,
            "resourceMkdir" => {
                let path = writable("uri")?;
                fs::create_dir_all(&path).map_err(fault(&path))?;
            }
            "resourceDelete" => {
                let path = writable("uri")?;
                delete(&path, params["recursive"] == true).map_err(fault(&path))?;
            }
            "resourceCopy" | "resourceMove" => {
                let (from, to) = (writable("source")?, writable("destination")?);
                if params["failIfExists"] == true && to.symlink_metadata().is_ok() {
                    return Err(fault(&to)(ErrorKind::AlreadyExists.into()));
                }
                let done =
                    if method == "resourceMove" { relocate(&from, &to) } else { copy(&from, &to) };
                done.map_err(fault(&from))?;
            }
            _ => return Err(Fault::no_method(method)),
        }
        Ok(json!({}))
    }

    fn read(&self, level: Level, uri: &str, wants_base64: bool) -> Result<Value, Fault> {
        let kept = self.sessions.lock().content_path(uri);
        let bytes = if let Some(path) = kept {
            read_file(&path).map_err(fault(Path::new(uri)))?
        } else if let Some((file, commit)) = git::parse_uri(uri) {
            let path = self.readable(level, &path_of(&file)?)?;
            git::show(&path, commit).map_err(fault(&path))?
        } else {
            let path = self.readable(level, &path_of(uri)?)?;
            read_file(&path).map_err(fault(&path))?
        };
        Ok(match std::str::from_utf8(&bytes) {
            Ok(text) if !wants_base64 => json!({"data": text, "encoding": "utf-8"}),
            _ => json!({"data": BASE64_STANDARD.encode(&bytes), "encoding": "base64"}),
        })
    }

    fn list(&self, level: Level, path: &Path) -> Result<Value, Fault> {
        let folder = self.browsable(level, path)?;
        let shows_files = self.readable(level, path).is_ok();
        let entries = fs::read_dir(&folder).map_err(fault(path))?.flatten();
        let entries = entries.map(|entry| (entry.file_name(), entry.path().is_dir()));
        let mut entries: Vec<_> =
            entries.filter(|(_, is_folder)| *is_folder || shows_files).collect();
        entries.sort();
        let entry = |(name, is_folder): &(std::ffi::OsString, bool)| json!({"name": name.to_string_lossy(), "type": if *is_folder { "directory" } else { "file" }});
        Ok(json!({"entries": entries.iter().map(entry).collect::<Vec<_>>()}))
    }

    fn describe(&self, level: Level, path: &Path, follows: bool) -> Result<Value, Fault> {
        let real = self.browsable(level, path)?;
        let metadata = if follows { real.metadata() } else { path.symlink_metadata() };
        let metadata = metadata.map_err(fault(path))?;
        let shown = if follows { real.canonicalize().map_err(fault(path))? } else { path.into() };
        let time = |time: io::Result<SystemTime>| {
            timestamp(time.unwrap_or(SystemTime::UNIX_EPOCH).max(SystemTime::UNIX_EPOCH))
        };
        Ok(json!({
            "uri": file_uri(&shown), "type": kind(&metadata), "size": metadata.len(), "etag": etag(&metadata),
            "mtime": time(metadata.modified()), "ctime": time(metadata.created()),
        }))
    }
}

/// Replaces the file in one step. A link is written through, and permissions are kept.
fn write(path: &Path, params: &Value) -> Result<(), Fault> {
    let data = params["data"].as_str().ok_or_else(|| Fault::invalid("A write needs data."))?;
    let data = match text(&params["encoding"]) {
        "base64" => BASE64_STANDARD
            .decode(data)
            .map_err(|error| Fault::invalid(format!("The data is not base64: {error}")))?,
        _ => data.into(),
    };
    let target: PathBuf = path.canonicalize().unwrap_or_else(|_| path.into());
    let old = target.metadata().ok();
    if let Some(expected) = params["ifMatch"].as_str()
        && old.as_ref().is_none_or(|old| etag(old) != expected)
    {
        return Err(Fault::new(Fault::CONFLICT, format!("{} has changed.", path.display())));
    }
    let (mode, position) =
        (text(&params["mode"]), params["position"].as_u64().unwrap_or(0) as usize);
    let replace = || {
        if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "it is no plain, writable file",
            ));
        }
        let keeps_some = old.is_some() && (position > 0 || matches!(mode, "append" | "insert"));
        let bytes = if keeps_some { read_file(&target)? } else { Vec::new() };
        if position > bytes.len() {
            return Err(io::Error::other("the position is outside the file"));
        }
        let (head, tail) = match mode {
            "append" => bytes.split_at(bytes.len() - position),
            "insert" => bytes.split_at(position),
            _ => (&bytes[..position], &[][..]),
        };
        let mut builder = tempfile::Builder::new();
        // The umask narrows this, as for any new file.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft =
            builder.prefix(".writing-").tempfile_in(target.parent().unwrap_or(&target))?;
        if let Some(old) = &old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(&[head, &data, tail].concat())?;
        draft.as_file().sync_all()?;
        let is_new = params["createOnly"] == true;
        if is_new { draft.persist_noclobber(&target) } else { draft.persist(&target) }?;
        Ok(())
    };
    replace().map_err(fault(path))
}

fn delete(path: &Path, is_recursive: bool) -> io::Result<()> {
    match (path.symlink_metadata()?.is_dir(), is_recursive) {
        (true, true) => fs::remove_dir_all(path),
        (true, false) => fs::remove_dir(path),
        (false, _) => fs::remove_file(path),
    }
}

fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            copy(from, to).and_then(|()| delete(from, true))
        }
        moved => moved,
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    #[cfg(unix)]
    if metadata.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    }
    let nearest = to.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
    if nearest.starts_with(from.canonicalize()?) {
        return Err(io::Error::other("it cannot be copied into itself"));
    }
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let entry = entry?;
            copy(&entry.path(), &to.join(entry.file_name()))
        });
    }
    if !from.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    fs::copy(from, to).map(drop)
}
