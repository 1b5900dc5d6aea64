//! The live outputs: NDI, Syphon, Spout and windows.

mod output;
mod process;
mod saved;
mod tool;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hydra::Hydra;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tools::Refusal;

use crate::pace::paced;
use crate::protocol::{Fault, Kind, Report, Spec, Task};
use output::Output;
pub use output::{State, Status};
use saved::Saved;

const MAX_OUTPUTS: usize = 8;
const FPS: RangeInclusive<f64> = 1.0..=engine::MAX_FEED_FPS;
const POLL: Duration = Duration::from_millis(10);

/// How this system shares frames between its programs.
const LOCAL_KIND: Option<Kind> = cfg_select! {
    target_os = "macos" => { Some(Kind::Syphon) }
    windows => { Some(Kind::Spout) }
    _ => { None }
};

#[derive(Clone)]
pub struct Live(Arc<Shared>);

struct Shared {
    hydra: Hydra,
    saved: Saved,
    outputs: Mutex<Vec<Output>>,
    /// What was wrong with `outputs.json`.
    notice: Option<String>,
}

/// NDI takes names that differ only in case for the same.
fn is_named(spec: &Spec, name: &str) -> bool {
    spec.name.to_lowercase() == name.to_lowercase()
}

impl Live {
    pub fn open(home: &Path, hydra: &Hydra) -> Self {
        let saved = Saved::new(home);
        let loaded = saved.load().inspect_err(|notice| tracing::warn!("{notice}"));
        let notice = loaded.clone().err();
        let outputs = Mutex::default();
        let live = Self(Arc::new(Shared { hydra: hydra.clone(), saved, outputs, notice }));
        let mut outputs = live.0.outputs.try_lock().expect("nobody else has it yet");
        outputs.extend(loaded.into_iter().flatten().map(|spec| live.launch(spec)));
        drop(outputs);
        live
    }

    fn launch(&self, spec: Spec) -> Output {
        let (due, live) = (paced(self.0.hydra.frames(spec.fps), spec.fps), self.clone());
        Output::start(spec, due, move || {
            tokio::spawn(async move {
                if let Err(refusal) = live.stop(Output::is_dismissed).await {
                    tracing::warn!("{}", refusal.say);
                }
            });
        })
    }

    fn store(&self, outputs: &[Output]) -> Result<(), Refusal> {
        self.0.saved.store(outputs.iter().map(|it| it.spec.clone()).collect()).map_err(|error| {
            let say = format!("That was done, but outputs.json cannot be written: {error}.");
            Refusal::new("not_saved", say, "Free some disk space, or a restart will undo it.")
        })
    }

    /// Replaces an output of the same kind and name, unless that one is just as asked.
    async fn start(&self, spec: Spec) -> Result<(), Refusal> {
        let mut outputs = self.0.outputs.lock().await;
        let is_same = |it: &Output| it.spec.kind == spec.kind && is_named(&it.spec, &spec.name);
        let mut replaced = None;
        match outputs.iter().position(is_same) {
            Some(at) if outputs[at].spec == spec && outputs[at].opened() == Some(Ok(())) => {
                return Ok(());
            }
            Some(at) => {
                let old = outputs.remove(at);
                replaced = Some(old.spec.clone());
                old.stop().await;
            }
            None if outputs.len() >= MAX_OUTPUTS => {
                let say = format!("{MAX_OUTPUTS} outputs are running, which is the limit.");
                return Err(Refusal::new("too_many_outputs", say, "Stop one first."));
            }
            None => {}
        }
        let output = self.launch(spec);
        let opened = loop {
            match output.opened() {
                Some(opened) => break opened,
                None => tokio::time::sleep(POLL).await,
            }
        };
        if let Err(fault) = opened {
            output.stop().await;
            outputs.extend(replaced.map(|spec| self.launch(spec)));
            return Err(fault.into());
        }
        outputs.push(output);
        self.store(&outputs)
    }

    /// Returns the last status of each output that it stopped.
    async fn stop(&self, is_meant: impl Fn(&Output) -> bool) -> Result<Vec<Status>, Refusal> {
        let mut outputs = self.0.outputs.lock().await;
        let stopping: Vec<_> = outputs.extract_if(.., |it| is_meant(it)).collect();
        let statuses: Vec<_> = stopping.iter().map(Output::status).collect();
        let stored = if stopping.is_empty() { Ok(()) } else { self.store(&outputs) };
        stop_all(stopping).await;
        stored.map(|()| statuses)
    }

    async fn statuses(&self) -> Vec<Status> {
        self.0.outputs.lock().await.iter().map(Output::status).collect()
    }

    /// `None` while an output is being started or stopped.
    pub fn statuses_now(&self) -> Option<Vec<Status>> {
        Some(self.0.outputs.try_lock().ok()?.iter().map(Output::status).collect())
    }

    /// Leaves `outputs.json` as it is, for the next start.
    pub async fn shutdown(&self) {
        stop_all(std::mem::take(&mut *self.0.outputs.lock().await)).await;
    }
}

async fn stop_all(outputs: Vec<Output>) {
    outputs.into_iter().map(Output::stop).collect::<JoinSet<_>>().join_all().await;
}

/// One thing that `doctor` reports.
pub struct Check {
    pub topic: &'static str,
    /// What was found, or what is missing and how to get it.
    pub found: Result<String, String>,
}

/// What each kind of output would find on this machine. Starts no output.
pub async fn diagnose() -> Vec<Check> {
    let check = |topic, found: Result<String, Fault>| Check {
        topic,
        found: found.map_err(|fault| format!("{} {}", fault.say, fault.hint)),
    };
    let (ndi, displays) = tokio::join!(process::ask(Task::NdiVersion), process::displays());
    let ndi = ndi.and_then(|report| match report {
        Report::Version(version) => Ok(version),
        other => Err(Fault::broke(format!("it answered {other:?}"))),
    });
    let mut checks =
        vec![check("ndi", ndi), check("displays", displays.map(|it| tool::describe(&it)))];
    if let Some(kind) = LOCAL_KIND {
        let topic = if kind == Kind::Syphon { "syphon" } else { "spout" };
        checks.push(check(topic, crate::child::check_built(kind).map(|()| "built in".into())));
    }
    checks
}
