//! The only way to call a tool.

use std::{sync::Arc, time::Instant};

use serde_json::Value;
use tokio::sync::{broadcast, watch};

use crate::{
    Activity, Caller, Effect, Need, Object, Outcome, Policy, Refusal, Registry, Rules, Spec, Tool,
    Toolsets, arguments, meta, nearest,
};

/// How many tools may call one another in a chain.
const MAX_DEPTH: u8 = 8;
/// Clients fail with a longer list.
const MAX_LISTED: usize = 128;

/// Holds the tools, so that no door can reach one any other way. Cheap to clone.
#[derive(Clone)]
pub struct Gate(Arc<Inner>);

struct Inner {
    registry: Registry,
    policy: Policy,
    /// Each running call holds a receiver.
    running: watch::Sender<()>,
    finished: broadcast::Sender<Activity>,
}

impl Gate {
    /// Adds `list_tools` and `run_tool` to the registry.
    pub fn new(mut registry: Registry, policy: Policy) -> Self {
        meta::register(&mut registry);
        Self(Arc::new(Inner {
            registry,
            policy,
            running: watch::Sender::new(()),
            finished: broadcast::Sender::new(256),
        }))
    }

    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// What to list for a client that chose no toolsets: the usual ones, and those that have been
    /// set up, as far as a client can bear them.
    pub fn default_toolsets(&self, caller: &Caller) -> Toolsets {
        self.0.registry.set_up().fold(Toolsets::default(), |listed, toolset| {
            let more = listed.clone().and(toolset);
            let count = self.tools(caller).filter(|spec| more.contains(spec.toolset)).count();
            if count <= MAX_LISTED { more } else { listed }
        })
    }

    /// The tools that `caller` may call.
    pub fn tools<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Spec> {
        let offered = self.0.registry.tools().filter(|it| self.0.policy.offer(caller, it).is_ok());
        offered.map(|tool| &tool.spec)
    }

    /// One tool that `caller` may call.
    pub fn describe(&self, caller: &Caller, name: &str) -> Result<&Spec, Refusal> {
        self.find(caller, name).map(|tool| &tool.spec)
    }

    /// Runs a tool. Once started, it runs to its end even if this future is dropped.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Value) -> Outcome {
        Call { caller, gate: self.clone(), depth: 0, admitted: None }.nested(name, arguments).await
    }

    /// Each call as it ends, refused and nested ones too.
    pub fn finished_calls(&self) -> broadcast::Receiver<Activity> {
        self.0.finished.subscribe()
    }

    /// Waits until no call is running.
    pub async fn idle(&self) {
        self.0.running.closed().await;
    }

    fn find(&self, caller: &Caller, name: &str) -> Result<&Arc<Tool>, Refusal> {
        let Some(tool) = self.0.registry.find(name) else {
            let meant = nearest(name, self.tools(caller).map(|spec| spec.name.as_str()));
            let hint = meant.map_or("Call list_tools to see what there is.".into(), |meant| {
                format!("Did you mean {meant}?")
            });
            let say = format!("There is no tool called {:?}.", arguments::shortened(name));
            return Err(Refusal::new("unknown_tool", say, hint).with("nearest", meant));
        };
        self.0.policy.offer(caller, tool)?;
        Ok(tool)
    }
}

/// What a handler knows of the call that it serves.
#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    pub(crate) gate: Gate,
    depth: u8,
    admitted: Option<Arc<(Arc<Tool>, Need)>>,
}

impl Call {
    /// Calls another tool, through the gate and with the same rights.
    pub async fn nested(&self, name: &str, arguments: Value) -> Outcome {
        let mut activity = Activity::begin(&self.caller, name, &arguments);
        let prepared = self.prepare(name, arguments, &mut activity);
        let (gate, running) = (self.gate.clone(), self.gate.0.running.subscribe());
        // A task of its own outlives a client that hangs up, and so does its account.
        let task = tokio::spawn(async move {
            let _running = running;
            let started = Instant::now();
            let outcome = match prepared {
                Ok((tool, call, arguments)) => run_contained(tool, call, arguments).await,
                Err(refusal) => Err(refusal),
            };
            let activity = activity.end(&outcome);
            tracing::debug!(tool = activity.tool, refusal = activity.error, took = ?started.elapsed());
            gate.0.registry.record(&activity);
            // Nobody may be listening.
            let _ = gate.0.finished.send(activity);
            outcome
        });
        task.await.unwrap_or_else(|error| Err(Refusal::internal(format!("{error}."))))
    }

    /// Asks the lock again, since a show may have begun while the handler waited.
    pub fn readmit(&self) -> Result<(), Refusal> {
        let Some((tool, need)) = self.admitted.as_deref() else { return Ok(()) };
        self.gate.0.policy.admit(&self.caller, &tool.spec, need)
    }

    /// The show's rules, while they bind this caller.
    pub fn rules(&self) -> Option<Rules> {
        self.gate.0.policy.rules_for(&self.caller)
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    fn prepare(
        &self,
        name: &str,
        arguments: Value,
        activity: &mut Activity,
    ) -> Result<(Arc<Tool>, Self, Object), Refusal> {
        if self.depth >= MAX_DEPTH {
            let say = format!("Tools have called one another more than {MAX_DEPTH} deep.");
            return Err(Refusal::new("too_deep", say, "Call the innermost tool directly."));
        }
        activity.effect = self.gate.0.registry.find(name).map(|tool| tool.spec.effect);
        let tool = Arc::clone(self.gate.find(&self.caller, name)?);
        let arguments = arguments::conform(&tool.spec.arguments, arguments)?;
        let need = tool.need(&arguments);
        if need == Need::Nothing {
            activity.effect = Some(Effect::Read);
        }
        let admitted = Some(Arc::new((Arc::clone(&tool), need)));
        let call = Self { depth: self.depth + 1, admitted, ..self.clone() };
        call.readmit()?;
        Ok((tool, call, arguments))
    }
}

/// Turns a handler's panic into a refusal.
async fn run_contained(tool: Arc<Tool>, call: Call, arguments: Object) -> Outcome {
    let running = Arc::clone(&tool);
    let task = tokio::spawn(async move { running.run(call, arguments).await });
    let failed = |error| Refusal::internal(format!("{} failed: {error}.", tool.spec.name));
    task.await.unwrap_or_else(|error| Err(failed(error)))
}
