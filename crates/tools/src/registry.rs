//! The tools of a deck, before the gate closes around them.

use std::sync::Arc;

use crate::{Activity, Shelf, Tool, Toolset};

type IsSetUp = Box<dyn Fn() -> bool + Send + Sync>;
type Recorder = Box<dyn Fn(&Activity) + Send + Sync>;

#[derive(Default)]
pub struct Registry {
    /// In the order in which clients list them.
    tools: Vec<Arc<Tool>>,
    pub(crate) shelf: Shelf,
    optional: Vec<(Toolset, IsSetUp)>,
    recorder: Option<Recorder>,
}

impl Registry {
    pub fn new() -> Self {
        Self::default()
    }

    /// # Panics
    /// If a tool of that name is already there.
    pub fn add(&mut self, tool: Tool) {
        assert!(self.find(&tool.spec.name).is_none(), "{} is declared twice", tool.spec.name);
        self.tools.push(Arc::new(tool));
    }

    /// For tools that come and go.
    pub fn shelf(&self) -> Shelf {
        self.shelf.clone()
    }

    /// Lists `toolset` by default whenever it has been set up.
    pub fn list_when(
        &mut self,
        toolset: Toolset,
        is_set_up: impl Fn() -> bool + Send + Sync + 'static,
    ) {
        self.optional.push((toolset, Box::new(is_set_up)));
    }

    /// `recorder` hears of each call before its caller does.
    pub fn record_with(&mut self, recorder: impl Fn(&Activity) + Send + Sync + 'static) {
        self.recorder = Some(Box::new(recorder));
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.iter()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools().find(|tool| tool.spec.name == name)
    }

    pub(crate) fn set_up(&self) -> impl Iterator<Item = Toolset> {
        self.optional.iter().filter(|(_, is_set_up)| is_set_up()).map(|(toolset, _)| *toolset)
    }

    pub(crate) fn record(&self, activity: &Activity) {
        if let Some(recorder) = &self.recorder {
            recorder(activity);
        }
    }
}
