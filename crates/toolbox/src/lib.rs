//! The toolbox: tools that agents write and keep, each one JavaScript module in a folder.
//!
//! A tool's code runs only in a child process (`child`), which can do nothing but compute and ask.
//! The deck answers what it asks (`run`), within the tool's grants and through the gate.

mod child;
mod fetch;
mod folder;
mod hosts;
mod keeper;
mod manifest;
mod protocol;
mod python;
mod run;
mod sandbox;
mod settings;
mod smith;
mod toolset;

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use anyhow::Context;
use parking_lot::Mutex;
use tools::{Registry, Shelf};

pub use child::run_if_child;
use settings::Settings;

/// Cheap to clone.
#[derive(Clone)]
pub struct Toolbox(Arc<Inner>);

struct Inner {
    settings: Settings,
    sandbox: sandbox::Sandbox,
    fetcher: fetch::Fetcher,
    /// Writes and repairs tools, as `provider:name`.
    model: Mutex<Option<String>>,
    is_model_configured: bool,
    stock: Mutex<keeper::Stock>,
    /// Held while the folder is read or written.
    turn: tokio::sync::Mutex<()>,
    shelf: OnceLock<Shelf>,
}

impl Toolbox {
    /// Reads nothing until a tool is first asked for. `folder` overrides the one in `settings`.
    pub fn open(
        home: &Path,
        settings: &serde_json::Value,
        folder: Option<&Path>,
        model: Option<String>,
    ) -> anyhow::Result<Self> {
        let settings = Settings::read(settings).context("cannot use \"toolbox\" in config.json")?;
        let folder = folder.map_or_else(|| settings.folder(home), Into::into);
        Ok(Self(Arc::new(Inner {
            sandbox: sandbox::Sandbox::new(settings.memory_mb),
            fetcher: fetch::Fetcher::new(settings.allow_private.clone()),
            settings,
            is_model_configured: model.is_some(),
            model: Mutex::new(model),
            stock: Mutex::new(keeper::Stock::new(folder)),
            turn: tokio::sync::Mutex::default(),
            shelf: OnceLock::new(),
        })))
    }

    pub fn register(&self, registry: &mut Registry) {
        let toolbox = self.clone();
        self.0
            .shelf
            .get_or_init(|| registry.shelf())
            .refresh_with(move |name| Box::pin(toolbox.clone().refresh(name.map(String::from))));
        toolset::declare(self, registry);
    }

    fn shelf(&self) -> &Shelf {
        self.0.shelf.get().expect("calls come only through the registry")
    }
}
