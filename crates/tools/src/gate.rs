//! The registry of tools, and the only way to call one.

use std::{sync::Arc, time::Instant};

use serde_json::Value;
use tokio::sync::{broadcast, watch};

use crate::{Activity, Caller, Effect, Outcome, Refusal, Spec, Tool, arguments, meta, nearest};

/// How many tools may call one another in a chain.
const MAX_DEPTH: u8 = 8;

/// Tools, in the order in which clients list them.
#[derive(Default)]
pub struct Registry(Vec<Arc<Tool>>);

impl Registry {
    pub fn new() -> Self {
        Self::default()
    }

    /// # Panics
    /// If a tool of that name is already there.
    pub fn add(&mut self, tool: Tool) {
        assert!(self.find(&tool.spec.name).is_none(), "{} is declared twice", tool.spec.name);
        self.0.push(Arc::new(tool));
    }

    fn find(&self, name: &str) -> Option<&Arc<Tool>> {
        self.0.iter().find(|tool| tool.spec.name == name)
    }
}

/// What agents may do. The operator is never restricted.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Keeps destructive tools from agents.
    pub safe_mode: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { safe_mode: true }
    }
}

impl Policy {
    fn admit(self, caller: &Caller, spec: &Spec) -> Result<(), Refusal> {
        if self.safe_mode && spec.effect == Effect::Destructive && !caller.is_operator() {
            return Err(Refusal::new(
                "safe_mode",
                format!("{} can lose work for good, and the deck is in safe mode.", spec.name),
                "Ask the person at the deck to do it.",
            ));
        }
        Ok(())
    }
}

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

    pub fn policy(&self) -> Policy {
        self.0.policy
    }

    /// The tools that `caller` may call.
    pub fn tools<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Spec> {
        let specs = self.0.registry.0.iter().map(|tool| &tool.spec);
        specs.filter(|spec| self.0.policy.admit(caller, spec).is_ok())
    }

    /// One tool that `caller` may call.
    pub fn describe(&self, caller: &Caller, name: &str) -> Result<&Spec, Refusal> {
        self.admit(caller, name).map(|tool| &tool.spec)
    }

    /// Runs a tool. Once started, it runs to its end even if this future is dropped.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Value) -> Outcome {
        Call { caller, gate: self.clone(), depth: 0 }.nested(name, arguments).await
    }

    /// Each call as it ends, refused and nested ones too.
    pub fn finished_calls(&self) -> broadcast::Receiver<Activity> {
        self.0.finished.subscribe()
    }

    /// Waits until no call is running.
    pub async fn idle(&self) {
        self.0.running.closed().await;
    }

    fn admit(&self, caller: &Caller, name: &str) -> Result<&Arc<Tool>, Refusal> {
        let Some(tool) = self.0.registry.find(name) else {
            let meant = nearest(name, self.tools(caller).map(|spec| spec.name.as_str()));
            let hint = meant.map_or("Call list_tools to see what there is.".into(), |meant| {
                format!("Did you mean {meant}?")
            });
            let say = format!("There is no tool called {:?}.", arguments::shortened(name));
            return Err(Refusal::new("unknown_tool", say, hint).with("nearest", meant));
        };
        self.0.policy.admit(caller, &tool.spec)?;
        Ok(tool)
    }
}

/// What a handler knows of the call that it serves.
#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    pub(crate) gate: Gate,
    depth: u8,
}

impl Call {
    /// Calls another tool, through the gate and with the same rights.
    pub async fn nested(&self, name: &str, arguments: Value) -> Outcome {
        let activity = Activity::begin(&self.caller, name, &arguments);
        let outcome = self.run(name, arguments).await;
        // Nobody may be listening.
        let _ = self.gate.0.finished.send(activity.end(&outcome));
        outcome
    }

    async fn run(&self, name: &str, arguments: Value) -> Outcome {
        if self.depth >= MAX_DEPTH {
            let say = format!("Tools have called one another more than {MAX_DEPTH} deep.");
            return Err(Refusal::new("too_deep", say, "Call the innermost tool directly."));
        }
        let tool = Arc::clone(self.gate.admit(&self.caller, name)?);
        let arguments = arguments::conform(&tool.spec.arguments, arguments)?;
        let call = Self { depth: self.depth + 1, ..self.clone() };
        let running = self.gate.0.running.subscribe();
        let started = Instant::now();
        // A task of its own outlives a client that hangs up, and contains a panic.
        let task = tokio::spawn(async move {
            let _running = running;
            tool.run(call, arguments).await
        });
        let outcome = task
            .await
            .unwrap_or_else(|error| Err(Refusal::internal(format!("{name} failed: {error}."))));
        let refusal = outcome.as_ref().err().map(|refusal| refusal.error);
        tracing::debug!(tool = name, caller = ?self.caller, refusal, took = ?started.elapsed());
        outcome
    }
}
