//! What agents may do: safe mode, and the show lock. The operator is never restricted.

use tokio::sync::watch;

use crate::{Caller, Effect, Refusal, Rules, Spec, Target, Tool};

/// A field of a refusal: an MCP door may ask the operator whether to end the show.
pub const ASKS_TO_END: &str = "asks_to_end";

/// Whether a show is on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mode {
    /// Rises with each change, across restarts too.
    pub epoch: u64,
    /// `None` between shows.
    pub rules: Option<Rules>,
}

/// What one call needs from a show's rules.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// It changes nothing, except by nested calls, which pass the gate themselves.
    Nothing,
    /// It changes these and no more. An empty list passes, and is still journalled.
    Targets(Vec<Target>),
    /// It passes only if a rule names its tool.
    Naming,
}

#[derive(Clone, Debug)]
pub struct Policy {
    /// Keeps destructive tools from agents.
    pub safe_mode: bool,
    pub mode: watch::Receiver<Mode>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { safe_mode: true, mode: watch::channel(Mode::default()).1 }
    }
}

impl Policy {
    /// Whether `caller` may see the tool at all.
    pub(crate) fn offer(&self, caller: &Caller, tool: &Tool) -> Result<(), Refusal> {
        let spec = &tool.spec;
        if tool.is_for_operator && !caller.is_operator() {
            let say = format!("Only the operator can call {}.", spec.name);
            return Err(Refusal::new("operator_only", say, "Ask the person at the deck."));
        }
        if self.safe_mode && spec.effect == Effect::Destructive && !caller.is_operator() {
            return Err(Refusal::new(
                "safe_mode",
                format!("{} can lose work for good, and the deck is in safe mode.", spec.name),
                "Ask the person at the deck to do it.",
            ));
        }
        Ok(())
    }

    pub(crate) fn rules_for(&self, caller: &Caller) -> Option<Rules> {
        self.mode.borrow().rules.clone().filter(|_| !caller.is_operator())
    }

    pub(crate) fn admit(&self, caller: &Caller, spec: &Spec, need: &Need) -> Result<(), Refusal> {
        let mode = self.mode.borrow();
        let Some(rules) = mode.rules.as_ref().filter(|_| !caller.is_operator()) else {
            return Ok(());
        };
        let why = match need {
            _ if spec.effect == Effect::Destructive => {
                format!("{} can lose work for good, so no rule allows it", spec.name)
            }
            Need::Nothing => return Ok(()),
            _ if rules.names_tool(&spec.name) => return Ok(()),
            Need::Naming => format!("no rule allows this call to {}", spec.name),
            Need::Targets(targets) => match targets.iter().find(|it| !rules.allows(it)) {
                Some(target) => format!("no rule allows a change of {target}"),
                None => return Ok(()),
            },
        };
        Err(show_locked(&why).with("allow", rules))
    }
}

/// `why` ends the sentence "A show is on, and …".
pub fn show_locked(why: &str) -> Refusal {
    Refusal::new(
        "show_locked",
        format!("A show is on, and {why}. Nothing changed."),
        "You can still read and preview. show_status says what you may change; leave the rest to \
         the person at the deck.",
    )
}
