//! What makes the deck safe to leave connected: the show lock, the journal and the watchdog.
//!
//! The gate in `tools` enforces the lock. This crate keeps it, and knows no particular system:
//! Hydra, TouchDesigner and scenes plug in as a [`System`].

mod journal;
mod lock;
mod ring;
mod system;
mod toolset;
mod watchdog;

use std::{path::Path, sync::Arc};

pub use lock::Settings;
pub use system::{Alert, Health, Pending, System};
use tokio::sync::watch;
use tools::{Mode, Registry};
pub use watchdog::Report;

use crate::{journal::Journal, lock::Lock, watchdog::Watchdog};

/// Cheap to clone.
#[derive(Clone)]
pub struct Show(Arc<Parts>);

struct Parts {
    lock: Lock,
    journal: Journal,
    watchdog: Watchdog,
}

impl Show {
    /// Never fails: a lock that cannot be read is a closed one.
    pub fn open(home: &Path) -> Self {
        // The journal is made after the lock's file, so it shows that there has been one.
        let lock = Lock::open(home, Journal::exists(home));
        let show = Self(Arc::new(Parts {
            lock,
            journal: Journal::open(home),
            watchdog: Watchdog::open(home),
        }));
        tokio::spawn(show.clone().keep_watch());
        show
    }

    /// Adds the `show_*` tools, and journals every call.
    pub fn register(&self, registry: &mut Registry) {
        toolset::register(self, registry);
        let show = self.clone();
        registry.record_with(move |activity| show.0.journal.record(activity));
    }

    pub fn mode(&self) -> watch::Receiver<Mode> {
        self.0.lock.mode()
    }

    pub fn is_on(&self) -> bool {
        self.mode().borrow().rules.is_some()
    }

    pub fn settings(&self) -> Settings {
        self.0.lock.settings()
    }

    pub fn watch(&self, system: impl System) {
        self.0.watchdog.add(Arc::new(system));
    }

    /// Changes when the lock, the settings or the alerts do.
    pub fn banner(&self) -> watch::Receiver<serde_json::Value> {
        self.0.watchdog.banner()
    }

    /// Journals a change that came through no door: a repair, or where a controller left a knob.
    pub fn note(&self, role: &str, tool: &str, arguments: serde_json::Value, say: Option<&str>) {
        self.0.journal.note(role, tool, &arguments, say);
    }
}

fn timestamp(time: std::time::SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}
