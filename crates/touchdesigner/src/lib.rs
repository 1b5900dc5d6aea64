//! The `touchdesigner` toolset: the deck's half of the bridge.
//!
//! The other half, in `bridge/`, is Python that runs inside TouchDesigner. The two share nothing
//! but a folder, whose files `docs/touchdesigner.md` describes.

mod bridge;
mod installer;
mod launch;
mod mode;
mod picture;
mod process;
mod saves;
mod settings;
mod status;
mod toolset;
mod transport;
mod watch;

use std::{
    io::{self, Write},
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

pub use installer::{Installer, install, set_up};
use tools::{Registry, Toolset};

use crate::{bridge::Bridge, settings::Settings};

/// The version of the files in the bridge folder. `bridge/context.py` has the same.
const FORMAT: u64 = 1;
const INSTALL_HINT: &str =
    "Run `hydra-deck touchdesigner install`, and paste its line into TouchDesigner's Textport.";

#[derive(Clone)]
pub struct Touchdesigner(Bridge);

impl Touchdesigner {
    /// `settings` is the `touchdesigner` object of `config.json`, or null. Call inside tokio.
    pub fn open(
        home: &Path,
        settings: &serde_json::Value,
        show: &show::Show,
    ) -> anyhow::Result<Self> {
        let bridge = Bridge::open(home, Settings::read(home, settings)?, show.mode());
        show.watch(watch::Watch::new(bridge.clone()));
        Ok(Self(bridge))
    }

    pub fn register(&self, registry: &mut Registry) {
        toolset::register(&self.0, registry);
        let bridge = self.0.clone();
        registry.list_when(Toolset::Touchdesigner, move || bridge.folder().is_ok());
    }
}

fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn now() -> f64 {
    unix_seconds(SystemTime::now())
}

/// Writes a file whole or not at all, and makes its folder.
fn publish(path: &Path, content: &[u8], is_durable: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().suffix(".part").tempfile_in(folder)?;
    draft.write_all(content)?;
    if is_durable {
        draft.as_file().sync_all()?;
    }
    let mut draft = draft.into_temp_path();
    // Windows refuses to replace a file while TouchDesigner or a virus scanner reads it.
    for pause in [1, 2, 5, 10, 30, 100, 300] {
        match draft.persist(path) {
            Ok(()) => return Ok(()),
            Err(failed) => draft = failed.path,
        }
        std::thread::sleep(Duration::from_millis(pause));
    }
    Ok(draft.persist(path)?)
}
