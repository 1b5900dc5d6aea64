//! What happened between calls, in bounded lists.

use std::collections::VecDeque;
use std::time::{Instant, SystemTime};

use engine::Problem;
use piece::Entry;
use schemars::JsonSchema;
use serde::Serialize;

const MAX_KEPT: usize = 20;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Warning {
    time: String,
    #[serde(flatten)]
    problem: Problem,
    #[serde(skip)]
    mark: u64,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Incident {
    time: String,
    say: String,
}

pub(crate) struct Log {
    pub warnings: VecDeque<Warning>,
    pub incidents: VecDeque<Incident>,
    /// What was wrong with the stored files when the deck started.
    pub damage: Vec<String>,
    /// When the engine was last restarted, and why.
    pub last_restart: Option<(Instant, String)>,
    /// How many of the latest incidents no reply has carried yet.
    untold: usize,
    warnings_seen: u64,
    tabs: tabs::Tabs,
}

impl Log {
    pub fn new(damage: Vec<String>, tabs: tabs::Tabs) -> Self {
        damage.iter().for_each(|problem| tracing::warn!("{problem}"));
        let (warnings, incidents) = Default::default();
        Self { warnings, incidents, damage, last_restart: None, untold: 0, warnings_seen: 0, tabs }
    }

    pub fn warn(&mut self, problem: Problem) {
        self.warnings.retain(|warning| warning.problem != problem);
        push(&mut self.warnings, Warning { time: now(), problem, mark: self.warnings_seen });
        self.warnings_seen += 1;
    }

    /// Records something that the deck did unasked, for `hydra_state` and for the next reply.
    pub fn notice(&mut self, say: String) {
        tracing::warn!("{say}");
        push(&mut self.incidents, Incident { time: now(), say });
        self.tabs.share_with_operator("incident", self.incidents.back());
        self.untold = MAX_KEPT.min(self.untold + 1);
    }

    pub fn take_notices(&mut self) -> Vec<String> {
        let told = self.incidents.len() - std::mem::take(&mut self.untold);
        self.incidents.iter().skip(told).map(|incident| incident.say.clone()).collect()
    }

    /// Separates the warnings so far from those to come.
    pub fn mark(&self) -> u64 {
        self.warnings_seen
    }

    /// Forgets the warnings from before `mark` about code that `change` replaced.
    pub fn forget_warnings(&mut self, change: &Entry, mark: u64) {
        let replaced = |name: &String| change.wrote.contains(name) || change.dropped.contains(name);
        self.warnings
            .retain(|it| it.mark >= mark || !it.problem.block.as_ref().is_some_and(replaced));
    }
}

fn push<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_KEPT {
        list.pop_front();
    }
    list.push_back(item);
}

fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}
