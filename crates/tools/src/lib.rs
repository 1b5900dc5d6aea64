//! Tools, declared once, and the gate that every call to one passes.
//!
//! ```
//! use schemars::JsonSchema;
//! use serde::{Deserialize, Serialize};
//! use tools::{Call, Effect, Refusal, Registry, Tool, Toolset};
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Arguments {
//!     /// Doc comments, defaults and ranges reach the agent, and ranges are enforced.
//!     #[serde(default)]
//!     #[schemars(range(max = 3))]
//!     output: u8,
//! }
//!
//! #[derive(Serialize, JsonSchema)]
//! struct Shown {
//!     showing: String,
//! }
//!
//! // Return `Pictured<Shown>` instead to send PNGs along.
//! async fn show(prefix: &str, call: Call, arguments: Arguments) -> Result<Shown, Refusal> {
//!     if !call.caller.is_operator() && arguments.output == 3 {
//!         return Err(Refusal::new("reserved", "o3 is the operator's.", "Use o0 to o2.")
//!             .with("free", ["o0", "o1", "o2"]));
//!     }
//!     Ok(Shown { showing: format!("{prefix}{}", arguments.output) })
//! }
//!
//! let mut registry = Registry::new();
//! registry.add(Tool::new("show", Toolset::Hydra, Effect::Tweak, "Shows an output.", "o", show));
//! ```

mod activity;
mod arguments;
mod caller;
mod gate;
mod lock;
mod meta;
mod nearest;
mod outcome;
mod pattern;
mod reference;
mod registry;
mod rules;
mod schema;
mod script;
mod shelf;
mod tasks;
mod tool;

pub use activity::Activity;
pub use arguments::conform;
pub use caller::{Caller, Door, Role};
pub use gate::{Call, Gate};
pub use lock::{ASKS_TO_END, Mode, Need, Policy, show_locked};
pub use nearest::nearest;
pub use outcome::{
    MAX_PICTURE_BYTES, MAX_PICTURE_SIDE, Outcome, Pictured, Refusal, Reply, Success,
};
pub use reference::reference_page;
pub use registry::Registry;
pub use rules::{Range, Rule, Rules, Target};
pub use shelf::Shelf;
pub use tasks::{blocking, finished};
pub use tool::{Effect, NoArguments, Spec, Tool, Toolset, Toolsets};

pub type Object = serde_json::Map<String, serde_json::Value>;
