//! Sees and drives three.js apps: OHZI's through their own dev bridge, and any other through
//! `/scene.js`. Both speak OHZI's protocol 1. A page only answers; it can ask the deck for nothing.

mod api;
mod diff;
mod door;
mod page;
mod pages;
mod picture;
mod port;
mod protocol;
mod refusals;
mod tidy;
mod toolset;
mod watch;

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tools::{Registry, Toolset};

use crate::{api::Library, diff::Marks, door::Door, pages::Pages, picture::Album, port::Port};

/// Cheap to clone.
#[derive(Clone)]
pub struct Scenes(Arc<Parts>);

struct Parts {
    pages: Arc<Pages>,
    door: Door,
    port: Arc<Port>,
    album: Album,
    marks: Mutex<Marks>,
    library: Library,
    /// The first page whose console was read.
    first_console: OnceLock<u64>,
}

impl Scenes {
    /// `settings` is the `scene` object of config.json, or null.
    pub fn open(
        home: &Path,
        settings: &serde_json::Value,
        allowed_origins: &[String],
        show: &show::Show,
    ) -> anyhow::Result<Self> {
        let folder = home.join("scenes");
        let pages = Arc::new(Pages::default());
        let door = Door::new(Arc::clone(&pages), allowed_origins);
        let port = Port::new(&folder, settings, door.clone())?;
        let scenes = Self(Arc::new(Parts {
            pages,
            door,
            port,
            album: Album::new(folder.join("captures")),
            marks: Mutex::default(),
            library: Library::default(),
            first_console: OnceLock::new(),
        }));
        show.watch(watch::Watch::new(scenes.clone(), show.clone()));
        Ok(scenes)
    }

    pub fn register(&self, registry: &mut Registry) {
        toolset::register(self, registry);
        let scenes = self.clone();
        registry.list_when(Toolset::Scene, move || scenes.is_in_use());
    }

    /// `/scene.js`, and the socket that it dials.
    pub fn routes(&self) -> axum::Router {
        self.0.door.script_routes()
    }

    fn is_in_use(&self) -> bool {
        self.0.port.is_wanted() || self.0.pages.has_had_one()
    }
}
