//! How a part of the deck joins the lock and the watchdog.

use std::pin::Pin;

use schemars::JsonSchema;
use serde::Serialize;
use tools::{Mode, Object};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Alert {
    /// In snake case, such as `fps_low`. An alert is the same one while its code is.
    pub code: &'static str,
    /// A short phrase with the figures, such as "38.0 of 60".
    pub say: String,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub alerts: Vec<Alert>,
    /// What was measured. `fps`, `target_fps` and `frame_ms` appear in the line that `watch` prints.
    pub figures: Object,
}

impl Health {
    pub fn alert(&mut self, code: &'static str, say: impl Into<String>) {
        self.alerts.push(Alert { code, say: say.into() });
    }
}

pub trait System: Send + Sync + 'static {
    /// `hydra`, `touchdesigner` or `scene`.
    fn name(&self) -> &'static str;

    /// Called once a second; `None` while the system is not in use. `closely` holds during a show
    /// and while somebody asks for health, and allows checks that cost something, such as pixels.
    /// One that takes over five seconds raises `not_answering`.
    fn check(&self, closely: bool) -> Pending<'_, Option<Health>>;

    /// Completes once the system obeys `mode`, or gives a sentence on why it may not yet.
    fn settle(&self, _mode: Mode) -> Pending<'_, Option<String>> {
        Box::pin(async { None })
    }

    /// The operator has seen the alerts. What has gone stays gone, so that the next loss is news.
    fn dismiss(&self) {}

    /// Brings the system back if it has died, and says what was done.
    fn reopen(&self) -> Pending<'_, Option<String>> {
        Box::pin(async { None })
    }
}
