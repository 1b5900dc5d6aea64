//! The built-in agent: a conversation with a model that may call tools. It knows nothing of the
//! deck, and takes its tools through [`Tools`].
//!
//! ```no_run
//! use agent::{Conversation, Event, Model, ToolCall, ToolResult, ToolSpec, Tools};
//! use serde_json::json;
//!
//! struct Tempo;
//!
//! impl Tools for Tempo {
//!     async fn list(&self) -> Vec<ToolSpec> {
//!         let schema = json!({ "type": "object", "properties": {} });
//!         vec![ToolSpec { name: "tempo".into(), description: "The beats a minute.".into(), schema }]
//!     }
//!
//!     async fn call(&self, _: &ToolCall) -> ToolResult {
//!         ToolResult { text: "124".into(), ..ToolResult::default() }
//!     }
//! }
//!
//! # async fn example() -> Result<(), agent::Error> {
//! let model = Model::from_environment(Some("anthropic:claude-sonnet-4-5"))?;
//! let mut conversation = Conversation::new(model, "You help a VJ.");
//! for prompt in ["How long is a bar?", "And sixteen?"] {
//!     // A future that cancels the turn when it completes.
//!     let cancel = std::future::pending();
//!     let print = |event| {
//!         if let Event::Text(text) = event {
//!             print!("{text}");
//!         }
//!     };
//!     conversation.send(prompt, &Tempo, cancel, print).await?;
//! }
//! let saved = serde_json::to_string(conversation.history());
//! # Ok(())
//! # }
//! ```

mod conversation;
mod error;
mod history;
mod model;
mod provider;
mod wire;

pub use conversation::{Conversation, Event, Stop, ToolSpec, Tools};
pub use error::Error;
pub use history::{History, Picture, Prompt, ToolCall, ToolResult};
pub use model::Model;
pub use provider::{Access, Provider};
