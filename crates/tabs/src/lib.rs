//! Browser tabs: the performer page, the extension, and the socket that every tab speaks.
//!
//! The deck shares **topics**, such as the piece and the clock, of which a tab always gets the
//! latest. It makes **requests** of the primary tab alone. A tab only reports; the one exception
//! is the deck's own page with the operator's key, whose calls pass the gate like any other.

mod access;
mod assets;
mod clock;
mod connection;
mod copies;
mod feeds;
mod hub;
mod media;
mod protocol;
mod routes;
mod tab;

pub use access::{Access, extension_pass};
pub use assets::extension_files;
pub use feeds::Heard;
pub use hub::Tabs;
pub use protocol::{Adapter, Clock, Editor, Status, TabState};
pub use routes::{Site, routes};
pub use tab::{NoAnswer, Tab};

use std::time::SystemTime;

/// Milliseconds since 1970. Every tab is on this machine, so they all share this clock.
pub fn epoch_milliseconds() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0
}
