//! Tools that come and go while the deck runs.

use std::{
    cmp::Reverse,
    collections::HashMap,
    pin::Pin,
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use parking_lot::RwLock;
use tokio::sync::watch;

use crate::Tool;

pub type Refreshing = Pin<Box<dyn Future<Output = ()> + Send>>;
type Refresh = Box<dyn Fn(Option<&str>) -> Refreshing + Send + Sync>;

#[derive(Clone)]
struct Slot {
    changed: SystemTime,
    /// Or why it does not load.
    tool: Result<Arc<Tool>, String>,
}

/// Cheap to clone. A tool on the shelf never hides a built-in one.
#[derive(Clone, Default)]
pub struct Shelf(Arc<Inner>);

#[derive(Default)]
struct Inner {
    slots: RwLock<HashMap<String, Slot>>,
    revision: watch::Sender<u64>,
    refresh: OnceLock<Refresh>,
    built_in: OnceLock<Vec<String>>,
}

impl Shelf {
    /// The gate awaits `refresh` before it looks for one tool, or with `None` for all.
    pub fn refresh_with(
        &self,
        refresh: impl Fn(Option<&str>) -> Refreshing + Send + Sync + 'static,
    ) {
        assert!(self.0.refresh.set(Box::new(refresh)).is_ok(), "the shelf has a keeper already");
    }

    /// Adds or replaces a tool, or notes why it does not load. The newest are listed first.
    pub fn put(&self, name: &str, changed: SystemTime, tool: Result<Tool, String>) {
        let mut slots = self.0.slots.write();
        slots.insert(name.into(), Slot { changed, tool: tool.map(Arc::new) });
    }

    pub fn remove(&self, name: &str) {
        self.0.slots.write().remove(name);
    }

    /// Tells clients to list the tools again.
    pub fn announce(&self) {
        self.0.revision.send_modify(|revision| *revision += 1);
    }

    pub fn is_built_in(&self, name: &str) -> bool {
        self.0.built_in.get().is_some_and(|names| names.iter().any(|it| it == name))
    }

    pub(crate) fn reserve(&self, names: Vec<String>) {
        self.0.built_in.get_or_init(|| names);
    }

    pub(crate) fn revision(&self) -> watch::Receiver<u64> {
        self.0.revision.subscribe()
    }

    pub(crate) async fn refresh(&self, name: Option<&str>) {
        if let Some(refresh) = self.0.refresh.get()
            && !name.is_some_and(|name| self.is_built_in(name))
        {
            refresh(name).await;
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<Result<Arc<Tool>, String>> {
        let slots = self.0.slots.read();
        slots.get(name).map(|slot| slot.tool.clone())
    }

    /// Those that load, newest first.
    pub(crate) fn tools(&self) -> Vec<Arc<Tool>> {
        let slots = self.0.slots.read();
        let mut all: Vec<_> = slots.iter().filter(|(name, _)| !self.is_built_in(name)).collect();
        all.sort_unstable_by_key(|(name, slot)| (Reverse(slot.changed), *name));
        all.into_iter().filter_map(|(_, slot)| slot.tool.clone().ok()).collect()
    }
}
