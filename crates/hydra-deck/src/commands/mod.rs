//! One module for each command.

pub mod acp;
pub mod agent;
pub mod call;
pub mod chat;
pub mod check;
pub mod connect;
pub mod doctor;
pub mod extension;
pub mod list;
pub mod mcp;
pub mod open;
pub mod render;
pub mod serve;
pub mod session;
pub mod show;
pub mod status;
pub mod stop;
pub mod token;
pub mod toolbox;
pub mod touchdesigner;
pub mod watch;
mod welcome;

/// The client name under which the command line's calls are recorded.
const CLIENT: &str = "command line";
