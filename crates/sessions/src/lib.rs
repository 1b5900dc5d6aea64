//! Agent sessions. Their state is kept once, in the Agent Host Protocol's types, and changes only
//! through its reducers. Each chat is run by an ACP agent in a process of its own.
//!
//! This crate knows no socket and no secret: whoever holds [`Sessions`] has the operator's rights.

mod actions;
mod agents;
mod audience;
mod branches;
mod catalog;
mod content;
mod hub;
mod keeper;
mod listing;
mod offer;
mod permissions;
mod pickers;
mod process;
mod prompt;
pub mod rpc;
mod run;
mod store;
mod subscriptions;
mod turns;
mod updates;
mod worker;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

pub use agents::{Agent, BUILT_IN, Launch, MODEL_VARIABLE, Roster};
use ahp_types::StateAction;
pub use audience::{Backlog, Client, Origin, Outbox};
pub use catalog::{NewSession, Workplace};
pub use content::CONTENT_SCHEME;
pub use hub::{Guest, Hub};
pub use offer::{AGENT_KEY, SETTING_PREFIX};
use parking_lot::{Mutex, MutexGuard};
pub use process::Process;
pub use rpc::Fault;
use serde_json::Value;
pub use store::replace as replace_file;

pub const ROOT: &str = ahp_types::ROOT_RESOURCE_URI;

pub struct Settings {
    /// The deck's home.
    pub home: PathBuf,
    /// How to start the built-in agent.
    pub built_in: Launch,
    /// The deck's MCP server. Every agent also gets its environment.
    pub mcp: Launch,
    /// How long an agent's process outlives its last turn.
    pub idle: Duration,
    pub permission_delay: Duration,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Sessions(Arc<Mutex<Hub>>);

impl Sessions {
    /// Whatever is sent to clients under one lock reaches them with nothing in between.
    pub fn lock(&self) -> MutexGuard<'_, Hub> {
        self.0.lock()
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

pub fn now() -> String {
    timestamp(SystemTime::now())
}

/// How long ago a timestamp of ours was.
pub fn age(timestamp: &str) -> Duration {
    humantime::parse_rfc3339(timestamp).ok().and_then(|it| it.elapsed().ok()).unwrap_or_default()
}

/// What does not have an action's shape becomes `StateAction::Unknown`, which no reducer applies.
pub fn action(json: Value) -> StateAction {
    serde_json::from_value(json).unwrap_or(StateAction::Unknown(Value::Null))
}

pub fn file_uri(path: &Path) -> String {
    url::Url::from_file_path(path).map(String::from).unwrap_or_default()
}

/// The part of a session's URI that stays when its agent is switched.
pub fn session_id(uri: &str) -> &str {
    uri.split_once(":/").map_or(uri, |(_, id)| id)
}

/// The items of a JSON array, and none for anything else.
pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A JSON string, and "" for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
