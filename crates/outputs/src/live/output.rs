//! Keeps one output running: feeds its process, and starts another when that dies or hangs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::Size;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::process::{OPENING, Process};
use crate::pace::{Due, Meter};
use crate::protocol::{Fault, FrameHeader, Kind, Report, Spec, Task};

/// An output reports at least once in a second and a half.
const HUNG: Duration = Duration::from_secs(4);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(3);
/// An output that had not sent a frame for this long is holding its last one.
const STALE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Live,
    Holding,
    Restarting,
}

/// One output, as measured.
#[derive(Serialize, JsonSchema)]
pub struct Status {
    pub kind: Kind,
    /// The sender's name, or a window's display.
    pub name: String,
    /// What NDI receivers list it as.
    seen_as: Option<String>,
    /// `holding` repeats the last frame, since no new one comes.
    pub state: State,
    size: Option<Size>,
    asked_fps: f64,
    /// New frames sent in a second, over the last two.
    fps: f64,
    sent: u64,
    /// Frames that it was too slow to take.
    pub dropped: u64,
    /// Absent for Spout and windows. Syphon tells only 0 or 1.
    pub receivers: Option<u32>,
    restarts: u32,
    /// Why it last failed.
    pub last_error: Option<String>,
    pid: Option<u32>,
}

#[derive(Default)]
struct Observed {
    meter: Meter,
    last_frame: Option<Instant>,
    /// Of the process, once it has opened.
    pid: Option<u32>,
    seen_as: Option<String>,
    size: Option<Size>,
    receivers: Option<u32>,
    restarts: u32,
    fault: Option<Fault>,
}

pub struct Output {
    pub spec: Spec,
    observed: Arc<Mutex<Observed>>,
    stop: oneshot::Sender<()>,
    keeper: JoinHandle<()>,
}

impl Output {
    /// `dismissed` runs if a person closes the window.
    pub fn start(spec: Spec, due: Due, dismissed: impl FnOnce() + Send + 'static) -> Self {
        let observed = Arc::default();
        let (stop, stopped) = oneshot::channel();
        let keeper = Keeper { spec: spec.clone(), due, observed: Arc::clone(&observed) };
        let keeper = tokio::spawn(keeper.run(stopped, dismissed));
        Self { spec, observed, stop, keeper }
    }

    pub async fn stop(self) {
        drop(self.stop);
        if let Err(error) = self.keeper.await {
            tracing::error!("an output's keeper failed: {error}");
        }
    }

    pub fn is_dismissed(&self) -> bool {
        self.stop.is_closed()
    }

    /// How its first start went, once that is known.
    pub fn opened(&self) -> Option<Result<(), Fault>> {
        let observed = self.observed.lock();
        observed.pid.map(|_| Ok(())).or_else(|| observed.fault.clone().map(Err))
    }

    pub fn status(&self) -> Status {
        let observed = self.observed.lock();
        let state = match (observed.pid, observed.last_frame) {
            (None, _) if observed.fault.is_some() => State::Restarting,
            (None, _) | (_, None) => State::Starting,
            (_, Some(at)) if at.elapsed() > STALE => State::Holding,
            _ => State::Live,
        };
        Status {
            kind: self.spec.kind,
            name: self.spec.name.clone(),
            seen_as: observed.seen_as.clone(),
            state,
            size: observed.size,
            asked_fps: self.spec.fps,
            fps: observed.meter.fps(Instant::now()),
            sent: observed.meter.sent,
            dropped: observed.meter.dropped,
            receivers: observed.receivers,
            restarts: observed.restarts,
            last_error: observed.fault.as_ref().map(|it| format!("{} {}", it.say, it.hint)),
            pid: observed.pid,
        }
    }
}

struct Keeper {
    spec: Spec,
    due: Due,
    observed: Arc<Mutex<Observed>>,
}

impl Keeper {
    async fn run(self, mut stopped: oneshot::Receiver<()>, dismissed: impl FnOnce()) {
        let mut retry = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let fault = match Process::start(&Task::Output(self.spec.clone())) {
                Ok((mut process, stdin)) => {
                    let ended = tokio::select! {
                        ended = self.serve(&mut process, stdin) => ended,
                        _ = &mut stopped => return process.end().await,
                    };
                    let Err(fault) = ended else { break };
                    fault
                }
                Err(fault) => fault,
            };
            self.note(fault);
            let ran_well = began.elapsed() > SLOWEST_RETRY;
            retry = if ran_well { FIRST_RETRY } else { (retry * 2).min(SLOWEST_RETRY) };
            if tokio::time::timeout(retry, &mut stopped).await.is_ok() {
                return;
            }
        }
        drop(stopped);
        dismissed();
    }

    fn note(&self, fault: Fault) {
        let mut observed = self.observed.lock();
        let was_open = observed.pid.take().is_some();
        if was_open || observed.fault.as_ref() != Some(&fault) {
            tracing::warn!("{} {:?}: {}", self.spec.kind.title(), self.spec.name, fault.say);
        }
        observed.restarts += u32::from(was_open);
        observed.receivers = None;
        observed.fault = Some(fault);
    }

    /// Ends well only when a person dismisses the output.
    async fn serve(&self, process: &mut Process, stdin: ChildStdin) -> Result<(), Fault> {
        if let Report::Opened { seen_as } = process.report(OPENING).await? {
            let mut observed = self.observed.lock();
            (observed.pid, observed.seen_as) = (process.id(), seen_as);
        }
        let listen = async {
            while let Report::Alive { frame, receivers } = process.report(HUNG).await? {
                let (mut observed, now) = (self.observed.lock(), Instant::now());
                observed.receivers = receivers;
                if let Some(number) = frame {
                    observed.meter.count(number, now);
                    observed.last_frame = Some(now);
                }
            }
            Ok(())
        };
        let feed = async {
            // The listener learns why the pipe broke.
            let _ = self.feed(stdin).await;
            std::future::pending().await
        };
        tokio::select! { ended = listen => ended, never = feed => never }
    }

    async fn feed(&self, mut stdin: ChildStdin) -> std::io::Result<()> {
        let mut due = self.due.clone();
        // A new process starts with the frame that the last one held.
        due.mark_changed();
        while due.changed().await.is_ok() {
            let Some((number, frame)) = due.borrow_and_update().clone() else { continue };
            stdin.write_all(&FrameHeader { number, size: frame.size }.to_bytes()).await?;
            stdin.write_all(&frame.rgba).await?;
            stdin.flush().await?;
            self.observed.lock().size = Some(frame.size);
        }
        Ok(())
    }
}
