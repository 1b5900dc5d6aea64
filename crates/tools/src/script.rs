//! Calls made by code that a model may have written.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Instant,
};

use crate::{Call, Caller, Door, Outcome, Role};

/// Refusals that are certain to have changed nothing.
const HARMLESS: [&str; 3] = ["bad_arguments", "show_locked", "dry_run_failed"];

/// One run of a script, within the runs that led to it.
pub(crate) struct Script {
    deadline: Instant,
    /// Changes that have been made, or may have been.
    changes: AtomicUsize,
    outer: Option<Arc<Script>>,
}

impl Call {
    /// What the script `name` calls with. It has an agent's rights, whoever runs it.
    #[must_use]
    pub fn for_script(&self, name: &str, deadline: Instant) -> Self {
        let deadline = self.deadline().map_or(deadline, |outer| outer.min(deadline));
        let script = Script { deadline, changes: AtomicUsize::new(0), outer: self.script.clone() };
        let mut call = self.clone();
        call.caller = Caller {
            folder: self.caller.folder.clone(),
            ..Caller::new(Role::Agent, Door::Toolbox, Some(name))
        };
        call.script = Some(Arc::new(script));
        call
    }

    /// When the script that makes this call must end.
    pub fn deadline(&self) -> Option<Instant> {
        self.script.as_ref().map(|script| script.deadline)
    }

    /// Whether this script, or any that it ran, may have changed something.
    pub fn has_changed_something(&self) -> bool {
        self.scripts().next().is_some_and(|script| script.changes.load(SeqCst) > 0)
    }

    /// For a change that does not pass the gate.
    pub fn note_change(&self) {
        for script in self.scripts() {
            script.changes.fetch_add(1, SeqCst);
        }
    }

    /// Takes back a noted change that turned out to be none.
    pub(crate) fn settle_change(&self, outcome: &Outcome) {
        if outcome.as_ref().is_err_and(|refusal| HARMLESS.contains(&refusal.error)) {
            for script in self.scripts() {
                script.changes.fetch_sub(1, SeqCst);
            }
        }
    }

    fn scripts(&self) -> impl Iterator<Item = &Script> {
        std::iter::successors(self.script.as_deref(), |script| script.outer.as_deref())
    }
}
