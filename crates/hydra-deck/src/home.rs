//! The deck's folder: its lock, its secrets, and the note that says where its deck listens.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use server::{Address, Secret};
use tempfile::NamedTempFile;

use crate::{config::variable, files};

pub const TOKEN_FILE: &str = "token";
pub const KEY_FILE: &str = "operator.key";
const ADDRESS_FILE: &str = "running.json";
const LOOKS_KEPT: usize = 50;
const NO_USER_FOLDER: &str = "cannot find your home folder; set HYDRA_DECK_HOME";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The right to be the home's deck. The system takes it back when the process ends, however it ends.
pub struct Lock(#[expect(dead_code, reason = "held for its lock")] File);

impl Home {
    pub fn from_environment() -> Result<Self> {
        let path = std::env::var_os("HYDRA_DECK_HOME").filter(|path| !path.is_empty());
        let path = path.map_or_else(|| "~/.hydra-deck".into(), PathBuf::from);
        full_path(&path).map(Self)
    }

    pub fn is_default() -> bool {
        variable("HYDRA_DECK_HOME").is_none()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config_path(&self) -> PathBuf {
        self.0.join("config.json")
    }

    pub fn log_path(&self) -> PathBuf {
        self.0.join("deck.log")
    }

    pub fn create(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        builder.recursive(true);
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&self.0).with_context(|| format!("cannot make {}", self.0.display()))
    }

    /// `None` while another process is this home's deck.
    pub fn lock(&self) -> Result<Option<Lock>> {
        let path = self.0.join("deck.lock");
        let context = || format!("cannot lock {}", path.display());
        let file = File::options().create(true).write(true).truncate(false).open(&path);
        let file = file.with_context(context)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        files::read_text(&self.0.join(name)).ok()?.try_into().ok()
    }

    /// Makes the secret if it is missing or blank, and closes it to other users.
    pub fn ensure_secret(&self, name: &str) -> Result<Secret> {
        let path = self.0.join(name);
        let ensure = || -> Result<Secret> {
            let text = match files::read_text_if_there(&path)? {
                Some(text) if !text.trim().is_empty() => text,
                blank => {
                    let draft = self.private_draft(Secret::random()?.expose())?;
                    let placed = match blank {
                        Some(_) => draft.persist(&path),
                        None => draft.persist_noclobber(&path),
                    };
                    // Losing a race to make it is fine: the winner's is the secret.
                    if let Err(failure) = placed
                        && failure.error.kind() != io::ErrorKind::AlreadyExists
                    {
                        return Err(failure.error.into());
                    }
                    files::read_text(&path)?
                }
            };
            #[cfg(unix)]
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            Secret::try_from(text).map_err(anyhow::Error::msg)
        };
        ensure().with_context(|| format!("cannot use {} (delete it for a new one)", path.display()))
    }

    /// Where the deck listened when it last started. It may have been killed since.
    pub fn address(&self) -> Option<Address> {
        serde_json::from_slice(&fs::read(self.0.join(ADDRESS_FILE)).ok()?).ok()
    }

    pub fn publish(&self, _: &Lock, address: &Address) -> Result<()> {
        let path = self.0.join(ADDRESS_FILE);
        let publish = || -> Result<()> {
            self.private_draft(&serde_json::to_string(address)?)?.persist(&path)?;
            Ok(())
        };
        publish().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn withdraw(&self, _: &Lock) {
        // A note that stays is harmless, since clients make the deck prove itself.
        let _ = fs::remove_file(self.0.join(ADDRESS_FILE));
    }

    /// Temporary files are born with mode 0600.
    fn private_draft(&self, line: &str) -> io::Result<NamedTempFile> {
        let mut draft = NamedTempFile::new_in(&self.0)?;
        writeln!(draft, "{line}")?;
        Ok(draft)
    }

    /// Keeps a picture for the person to open, and lets the oldest go.
    pub fn save_look(&self, png: &[u8]) -> Result<PathBuf> {
        let folder = self.0.join("looks");
        self.create()?;
        fs::create_dir_all(&folder)?;
        let now = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        let path = folder.join(format!("look-{}.png", now.replace([':', '-'], "")));
        files::replace(&path, png).with_context(|| format!("cannot write {}", path.display()))?;

        let names = fs::read_dir(&folder)?.flatten().map(|entry| entry.file_name());
        let is_ours = |name: &String| name.starts_with("look-") && name.ends_with("Z.png");
        let mut looks: Vec<_> = names.flat_map(|name| name.into_string()).filter(is_ours).collect();
        looks.sort();
        for old in looks.iter().rev().skip(LOOKS_KEPT) {
            // Another call may have removed it first.
            let _ = fs::remove_file(folder.join(old));
        }
        Ok(path)
    }
}

pub fn full_path(path: &Path) -> Result<PathBuf> {
    let path = tilde::expand(path);
    anyhow::ensure!(!path.starts_with("~"), NO_USER_FOLDER);
    Ok(std::path::absolute(path)?)
}

pub fn user_folder() -> Result<PathBuf> {
    std::env::home_dir().context(NO_USER_FOLDER)
}
