//! Which files a connection may touch. Every check is of a path with its links resolved.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sessions::Fault;
use tokio::sync::watch;

use crate::Host;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Reads and writes anywhere, and opens terminals.
    Full,
    /// Reads anything but the deck's secrets.
    Read,
    /// Reads in the sessions' folders, and the files that they edited.
    Scoped,
}

#[derive(Clone)]
pub struct Grant {
    pub holder: String,
    pub level: Level,
    pub may_mint: bool,
    /// Closes when its token is revoked.
    pub life: Option<watch::Receiver<()>>,
}

impl Grant {
    pub fn is_revoked(&self) -> bool {
        self.life.as_ref().is_some_and(|life| life.has_changed().is_err())
    }

    pub async fn revoked(&self) {
        match self.life.clone() {
            Some(mut life) => while life.changed().await.is_ok() {},
            None => std::future::pending().await,
        }
    }
}

impl Level {
    pub(crate) fn require_full(self, doing: &str) -> Result<(), Fault> {
        let say = || format!("{doing} needs a token of the level full.");
        (self == Self::Full).then_some(()).ok_or_else(|| Fault::new(Fault::DENIED, say()))
    }
}

pub fn denied(path: &Path) -> Fault {
    Fault::new(Fault::DENIED, format!("This token may not read {}.", path.display()))
}

pub fn path_of(uri: &str) -> Result<PathBuf, Fault> {
    // A host would make Windows log in to that machine.
    let url =
        url::Url::parse(uri).ok().filter(|url| url.scheme() == "file" && url.host().is_none());
    url.and_then(|url| url.to_file_path().ok())
        .ok_or_else(|| Fault::invalid(format!("{uri:?} is not the URI of a local file.")))
}

/// Resolves as much as exists. The rest must be plain names, so that it can lead nowhere else.
fn resolve(path: &Path) -> Option<PathBuf> {
    let known = path.ancestors().find(|it| it.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(known).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    let mut resolved = known.canonicalize().ok().filter(|_| is_plain)?;
    resolved.extend(rest);
    Some(resolved)
}

/// By identity, since a bind mount or a macOS firmlink gives a folder a second resolved path.
#[cfg(unix)]
fn is_under(path: &Path, root: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    identity(root).is_some_and(|root| path.ancestors().any(|it| identity(it) == Some(root)))
}

#[cfg(not(unix))]
fn is_under(path: &Path, root: &Path) -> bool {
    root.canonicalize().is_ok_and(|root| path.starts_with(root))
}

impl Host {
    /// The home holds keys and tokens, and /proc the deck's memory and environment.
    fn is_secret(&self, path: &Path) -> bool {
        let mut linked = std::fs::read_dir(&self.home).into_iter().flatten().flatten();
        let is_in_home = is_under(path, &self.home)
            || linked.any(|it| {
                it.file_type().is_ok_and(|it| it.is_symlink()) && is_under(path, &it.path())
            });
        is_in_home && !is_under(path, &self.workspace())
            || self.settings.tls_key.as_ref().is_some_and(|key| is_under(path, key))
            || ["/proc", "/dev"].iter().any(|root| path.starts_with(root))
    }

    /// The path to open.
    pub(crate) fn readable(&self, level: Level, path: &Path) -> Result<PathBuf, Fault> {
        if level == Level::Full {
            return Ok(path.into());
        }
        let is_open = |path: &PathBuf| {
            !self.is_secret(path)
                && (level == Level::Read || self.sessions.lock().is_in_scope(path))
        };
        resolve(path).filter(is_open).ok_or_else(|| denied(path))
    }

    /// As [`Self::readable`], and also the folders that may be picked for a new session.
    pub(crate) fn browsable(&self, level: Level, path: &Path) -> Result<PathBuf, Fault> {
        self.readable(level, path).or_else(|denied| {
            let is_root = |path: &Path| {
                is_under(path, &self.workspace())
                    || self.settings.dir_roots.iter().any(|it| is_under(path, it))
            };
            resolve(path)
                .filter(|it| it.is_dir() && !self.is_secret(it) && is_root(it))
                .ok_or(denied)
        })
    }
}
