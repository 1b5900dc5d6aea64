//! The deck's doors: the control API and MCP over HTTP, and the client that the command line and
//! the stdio proxy use to reach them.

mod answer;
mod changes;
mod connection;
mod consent;
mod guard;
mod http;
mod link;
mod mcp;
mod offers;
mod rest;
mod secret;
mod shape;
mod sse;
mod yaml;

pub use answer::Answer;
pub use connection::{Address, Connection, Stranger, is_deck};
pub use http::{Deck, Listener, Pages};
pub use link::{Link, Locate};
pub use mcp::proxy_stdio;
pub use secret::Secret;
pub use shape::{Detail, Format, Shape};

pub const NAME: &str = "hydra-deck";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The largest request body, through any door.
pub const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;

mod header {
    pub const TOKEN: &str = "x-hydra-token";
    pub const KEY: &str = "x-hydra-key";
    /// The caller's name for itself, percent-encoded.
    pub const CLIENT: &str = "x-hydra-client";
    /// The caller's working folder, percent-encoded.
    pub const FOLDER: &str = "x-hydra-folder";
    /// `mcp` from the stdio proxy, and `chat` from the built-in agent.
    pub const DOOR: &str = "x-hydra-door";
    /// On an answer that the proxy is to shape.
    pub const SHAPED: &str = "x-hydra-shaped";
    /// The lengths of a packed answer's pictures.
    pub const PICTURES: &str = "x-hydra-pictures";
}

fn too_large() -> tools::Refusal {
    tools::Refusal::new(
        "too_large",
        format!("The request is over the limit of {} MiB.", MAX_BODY_BYTES >> 20),
        "Send less. Name an image or a script by its path or URL instead of embedding it.",
    )
}
