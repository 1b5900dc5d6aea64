//! The only way to call a tool.

use std::{sync::Arc, time::Instant};

use serde_json::Value;
use tokio::sync::{broadcast, watch};

use crate::{
    Activity, Caller, Effect, Need, Object, Outcome, Policy, Refusal, Registry, Rules, Spec, Tool,
    Toolset, Toolsets, arguments, meta, nearest, script::Script,
};

/// How many tools may call one another in a chain.
const MAX_DEPTH: u8 = 8;
/// Clients fail with a longer list.
const MAX_LISTED: usize = 128;
/// Of the toolbox's tools, so that a client has room left for its own.
const MAX_WRITTEN_LISTED: usize = 40;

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
        registry.shelf.reserve(registry.tools().map(|tool| tool.spec.name.clone()).collect());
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
            let count = self.built_in(caller).filter(|spec| more.contains(spec.toolset)).count();
            if count <= MAX_LISTED { more } else { listed }
        })
    }

    /// Takes in what has changed in the toolbox folder: for one tool, or with `None` for all.
    pub async fn refresh(&self, name: Option<&str>) {
        self.0.registry.shelf.refresh(name).await;
    }

    /// Rises whenever tools have come, gone or changed.
    pub fn revision(&self) -> watch::Receiver<u64> {
        self.0.registry.shelf.revision()
    }

    /// The tools that `caller` may call: the built-in ones, then the toolbox's, newest first.
    pub fn tools<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = Arc<Spec>> {
        let written = self.0.registry.shelf.tools().into_iter();
        self.built_in(caller).chain(written.map(|tool| Arc::clone(&tool.spec)))
    }

    /// What to show a model: these toolsets, with as many of the toolbox's tools as it can bear.
    pub async fn listed(&self, caller: &Caller, toolsets: &Toolsets) -> Vec<Spec> {
        if toolsets.contains(Toolset::Toolbox) {
            self.refresh(None).await;
        }
        let is_wanted = |spec: &Arc<Spec>| toolsets.contains(spec.toolset);
        let built_in = self.built_in(caller).filter(is_wanted).count();
        // A client that asked for a list that is too long already has no such limit.
        let room = MAX_LISTED.checked_sub(built_in).unwrap_or(usize::MAX).min(MAX_WRITTEN_LISTED);
        let listed = self.tools(caller).filter(is_wanted).take(built_in + room);
        let mut listed: Vec<_> = listed.map(Arc::unwrap_or_clone).collect();
        // A steady order lets providers cache the list.
        listed[built_in..].sort_by(|a, b| a.name.cmp(&b.name));
        listed
    }

    fn built_in<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = Arc<Spec>> {
        let offered = self.0.registry.tools().filter(|it| self.0.policy.offer(caller, it).is_ok());
        offered.map(|tool| Arc::clone(&tool.spec))
    }

    /// One tool that `caller` may call.
    pub fn describe(&self, caller: &Caller, name: &str) -> Result<Arc<Spec>, Refusal> {
        self.find(caller, name).map(|tool| Arc::clone(&tool.spec))
    }

    /// Runs a tool. Once started, it runs to its end even if this future is dropped.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Value) -> Outcome {
        Call { caller, gate: self.clone(), depth: 0, admitted: None, script: None }
            .nested(name, arguments)
            .await
    }

    /// Each call as it ends, refused and nested ones too.
    pub fn finished_calls(&self) -> broadcast::Receiver<Activity> {
        self.0.finished.subscribe()
    }

    /// Waits until no call is running.
    pub async fn idle(&self) {
        self.0.running.closed().await;
    }

    fn find(&self, caller: &Caller, name: &str) -> Result<Arc<Tool>, Refusal> {
        let built_in = self.0.registry.find(name).cloned().map(Ok);
        let Some(tool) = built_in.or_else(|| self.0.registry.shelf.find(name)) else {
            let all: Vec<_> = self.tools(caller).collect();
            let meant = nearest(name, all.iter().map(|spec| spec.name.as_str()));
            let hint = meant.map_or("Call list_tools to see what there is.".into(), |meant| {
                format!("Did you mean {meant}?")
            });
            let say = format!("There is no tool called {:?}.", arguments::shortened(name));
            return Err(Refusal::new("unknown_tool", say, hint).with("nearest", meant));
        };
        let tool = tool.map_err(|why| {
            let hint = "Read it with view_tool_source, and replace it with create_tool.";
            Refusal::new("tool_broken", format!("{name} does not load. {why}"), hint)
        })?;
        self.0.policy.offer(caller, &tool)?;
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
    pub(crate) script: Option<Arc<Script>>,
}

impl Call {
    /// Calls another tool, through the gate and with the same rights.
    pub async fn nested(&self, name: &str, arguments: Value) -> Outcome {
        self.gate.refresh(Some(name)).await;
        let mut activity = Activity::begin(&self.caller, name, &arguments);
        let prepared = self.prepare(name, arguments, &mut activity);
        let (gate, running) = (self.gate.clone(), self.gate.0.running.subscribe());
        let is_change = prepared.is_ok() && activity.effect != Some(Effect::Read);
        let changer = is_change.then(|| self.clone());
        changer.iter().for_each(Self::note_change);
        // A task of its own outlives a client that hangs up, and so does its account.
        let task = tokio::spawn(async move {
            let _running = running;
            let started = Instant::now();
            let outcome = match prepared {
                Ok((tool, call, arguments)) => run_contained(tool, call, arguments).await,
                Err(refusal) => Err(refusal),
            };
            changer.inspect(|changer| changer.settle_change(&outcome));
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
        let tool = self.gate.find(&self.caller, name)?;
        let arguments = arguments::conform(&tool.spec.arguments, arguments)?;
        activity.effect = Some(tool.spec.effect);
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
