//! Keeps the live child running: when it dies, a new one gets the same program and clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::process::{Death, News, Process};
use super::{PATIENCE, remove_culprit};
use crate::protocol::{Answer, Call, Launch, Role};
use crate::{
    Block, EngineError, Event, Folders, LiveFrame, Problem, ProblemKind, Stage, Transition,
};

const HEARTBEAT: Duration = Duration::from_secs(1);
const HEARTBEAT_PATIENCE: Duration = Duration::from_secs(25);
/// This many crashes of one program, each this soon after the last, are the program's fault.
const CRASHES_TO_BLAME: u32 = 3;
const CRASH_WINDOW: Duration = Duration::from_secs(60);

/// What a new live child needs in order to carry on.
pub struct Memory {
    pub program: Vec<Block>,
    pub inputs: String,
    /// Hydra's `time` and `speed`, and when they were read.
    clock: (f64, f64, Instant),
    crashes: u32,
    /// A death now is the fault of code that is not in `program`.
    pub is_rehearsing: bool,
    pub closed: bool,
}

impl Memory {
    pub fn time(&self) -> f64 {
        let (time, speed, read_at) = self.clock;
        time + speed * read_at.elapsed().as_secs_f64()
    }

    pub fn set_clock(&mut self, stage: &Stage) {
        self.clock = (stage.time, stage.speed, Instant::now());
    }

    pub fn set_program(&mut self, program: Vec<Block>) {
        self.program = program;
        self.crashes = 0;
    }
}

pub type LiveProcess = Option<Result<Arc<Process>, EngineError>>;

pub struct Keeper {
    folders: Folders,
    memory: Arc<Mutex<Memory>>,
    events: mpsc::UnboundedSender<Event>,
    frames: watch::Sender<Option<Arc<LiveFrame>>>,
    live: watch::Sender<LiveProcess>,
}

impl Keeper {
    pub fn start(
        folders: Folders,
        events: mpsc::UnboundedSender<Event>,
        frames: watch::Sender<Option<Arc<LiveFrame>>>,
    ) -> (Arc<Mutex<Memory>>, watch::Receiver<LiveProcess>) {
        let memory = Memory {
            program: Vec::new(),
            inputs: "{}".into(),
            clock: (0.0, 1.0, Instant::now()),
            crashes: 0,
            is_rehearsing: false,
            closed: false,
        };
        let memory = Arc::new(Mutex::new(memory));
        let (live, watched) = watch::channel(None);
        tokio::spawn(Self { folders, memory: Arc::clone(&memory), events, frames, live }.run());
        (memory, watched)
    }

    fn spawn(&self) -> Result<Arc<Process>, EngineError> {
        let (memory, events) = (Arc::clone(&self.memory), self.events.clone());
        let frames = self.frames.clone();
        let on_news = move |news| match news {
            News::Frame(frame) => drop(frames.send_replace(Some(Arc::new(frame)))),
            News::Event(event) => {
                if let Event::Misbehaved { block, .. } = &*event {
                    memory.lock().program.retain(|other| other != block);
                }
                // Nobody may be listening.
                let _ = events.send(*event);
            }
        };
        Process::spawn(&Launch { role: Role::Live, folders: self.folders.clone() }, on_news)
            .map(Arc::new)
    }

    async fn watch(&self, process: &Process, is_restart: bool) -> Death {
        let restoring = is_restart.then(|| {
            let memory = self.memory.lock();
            process.tell(&Call::Inputs(memory.inputs.clone()));
            let call = Call::Play {
                program: memory.program.clone(),
                transition: Transition::Restore,
                time: Some(memory.time()),
            };
            process.call(&call, PATIENCE)
        });
        if let Some(restoring) = restoring {
            match restoring.await {
                Ok(Ok(Answer::Report(report))) => {
                    report.errors.into_iter().for_each(|problem| self.tell(Event::Warning(problem)))
                }
                Ok(_) => {}
                Err(death) => return death,
            }
        }
        loop {
            if let Ok(death) = tokio::time::timeout(HEARTBEAT, process.died()).await {
                return death;
            }
            match process.call(&Call::Status, HEARTBEAT_PATIENCE).await {
                Ok(Ok(Answer::Status(status))) => self.memory.lock().set_clock(&status.stage),
                Ok(_) => {}
                Err(death) => return death,
            }
        }
    }

    fn tell(&self, event: Event) {
        // Nobody may be listening.
        let _ = self.events.send(event);
    }

    /// Takes out the block that caused the death, if one did, and says what happened.
    fn mourn(&self, death: Death, lived: Duration) -> u32 {
        let mut memory = self.memory.lock();
        let (reason, is_innocent) = (death.reason(), matches!(death, Death::Ended(_)));
        if std::mem::take(&mut memory.is_rehearsing) || is_innocent {
            self.tell(Event::Restarted { reason });
            // Whatever ends each child as it starts must not keep the deck busy.
            return if lived < HEARTBEAT / 10 { CRASHES_TO_BLAME + 1 } else { 0 };
        }
        memory.crashes = if lived < CRASH_WINDOW { memory.crashes + 1 } else { 1 };
        let problem = match death {
            Death::Stuck(problem) => Some(*problem),
            // Only once, so that a broken driver does not take the piece apart block by block.
            _ if memory.crashes == CRASHES_TO_BLAME => Some(Problem::new(
                ProblemKind::Exception,
                format!(
                    "the engine crashed {CRASHES_TO_BLAME} times since this block was written: {reason}"
                ),
            )),
            _ => None,
        };
        self.tell(Event::Restarted { reason });
        if let Some(problem) = problem
            && let Some(block) = remove_culprit(&mut memory.program, &problem)
        {
            self.tell(Event::Misbehaved { block, problem });
        }
        memory.crashes
    }

    async fn run(self) {
        let mut is_restart = false;
        loop {
            let (process, started) = (self.spawn(), Instant::now());
            let death = match &process {
                Ok(running) => {
                    // The first poll sends the program, so that it goes before any caller's call.
                    let publish = async {
                        self.live.send_replace(Some(process.clone()));
                        running.tell(&Call::Inputs(self.memory.lock().inputs.clone()));
                        self.live.closed().await;
                    };
                    tokio::select! {
                        biased;
                        death = self.watch(running, is_restart) => death,
                        () = publish => return,
                    }
                }
                Err(error) => {
                    self.live.send_replace(Some(Err(error.clone())));
                    Death::Exited(error.to_string())
                }
            };
            if self.memory.lock().closed || self.live.is_closed() {
                return;
            }
            let crashes = self.mourn(death, started.elapsed());
            tokio::time::sleep(HEARTBEAT * crashes.saturating_sub(CRASHES_TO_BLAME).min(5)).await;
            is_restart = true;
        }
    }
}
