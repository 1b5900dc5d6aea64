//! The `touchdesigner` settings, and where the bridge folder is.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const KEYS: [&str; 6] =
    ["bridge_dir", "output", "executable", "tox_roots", "timeout_seconds", "watch"];
const SETUP_VERSION: u64 = 1;

#[derive(Debug)]
pub struct Settings {
    /// From the environment or `config.json`.
    pub folder: Option<PathBuf>,
    /// The TOP whose picture the watchdog checks.
    pub output: Option<String>,
    pub executable: Option<PathBuf>,
    pub tox_roots: Vec<PathBuf>,
    /// How long a command may wait for TouchDesigner to start it.
    pub timeout: Duration,
    pub watch: bool,
}

impl Settings {
    pub fn read(home: &Path, given: &Value) -> Result<Self> {
        let mut settings = Self {
            folder: None,
            output: None,
            executable: None,
            tox_roots: Vec::new(),
            timeout: Duration::from_secs(10),
            watch: true,
        };
        if !given.is_null() && !given.is_object() {
            bail!(r#""touchdesigner" in config.json must be an object, not {given}"#);
        }
        let entries = given.as_object().into_iter().flatten();
        for (key, value) in entries.filter(|(_, value)| !value.is_null()) {
            let set = settings.set(home, &key.trim().to_lowercase(), value);
            set.with_context(|| {
                format!(r#"cannot use {key:?} of "touchdesigner" in config.json"#)
            })?;
        }
        let variable = |name| env::var(name).ok().filter(|text| !text.trim().is_empty());
        if let Some(folder) = variable("TOUCHBRIDGE_DIR") {
            settings.folder = Some(path_from(home, &folder));
        }
        let roots = variable("TOUCHBRIDGE_TOX_ROOTS");
        settings.tox_roots.extend(roots.iter().flat_map(env::split_paths).map(tilde::expand));
        Ok(settings)
    }

    fn set(&mut self, home: &Path, key: &str, value: &Value) -> Result<()> {
        let path = |value: &Value| match value.as_str().filter(|text| !text.trim().is_empty()) {
            Some(text) => Ok(path_from(home, text)),
            None => bail!("it must be a path, not {value}"),
        };
        let word = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        match key {
            "bridge_dir" => self.folder = Some(path(value)?),
            "executable" => self.executable = Some(path(value)?),
            "output" if word.starts_with('/') => self.output = Some(word),
            "output" => bail!("it must be a TOP's path, such as /project1/out1, not {value}"),
            "tox_roots" => {
                let roots = value.as_array().context("it must be a list of folders")?;
                self.tox_roots = roots.iter().map(path).collect::<Result<_>>()?;
            }
            "timeout_seconds" => {
                let seconds = word.parse().ok().filter(|seconds| (0.1..=60.0).contains(seconds));
                self.timeout = Duration::from_secs_f64(seconds.context("it must be 0.1 to 60")?);
            }
            "watch" => {
                self.watch =
                    word.to_lowercase().parse().ok().context("it must be true or false")?;
            }
            _ => match tools::nearest(key, KEYS) {
                Some(meant) => bail!("there is no such setting; did you mean {meant:?}?"),
                None => bail!("the settings are {}", KEYS.join(", ")),
            },
        }
        Ok(())
    }
}

/// `~` is the user's folder, and a relative path starts at the deck's home.
fn path_from(home: &Path, text: &str) -> PathBuf {
    home.join(tilde::expand(text.trim()))
}

pub fn own_folder(home: &Path) -> PathBuf {
    home.join("touchdesigner")
}

/// What `install` leaves, by which a deck knows that TouchDesigner is in use.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    version: u64,
    /// `None` for the one in the home.
    bridge_dir: Option<PathBuf>,
}

impl Setup {
    pub fn new(bridge_dir: Option<PathBuf>) -> Self {
        Self { version: SETUP_VERSION, bridge_dir }
    }

    pub fn read(home: &Path) -> Result<Option<Self>> {
        let path = own_folder(home).join("setup.json");
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => match serde_json::from_slice::<Self>(&bytes?)? {
                setup if setup.version == SETUP_VERSION => Ok(Some(setup)),
                setup => bail!("it is of version {}", setup.version),
            },
        };
        read().with_context(|| format!("{} cannot be read", path.display()))
    }

    pub fn write(&self, home: &Path) -> Result<()> {
        let path = own_folder(home).join("setup.json");
        crate::publish(&path, &serde_json::to_vec(self)?, true)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn folder(&self, home: &Path) -> PathBuf {
        self.bridge_dir.clone().unwrap_or_else(|| own_folder(home).join("bridge"))
    }
}
