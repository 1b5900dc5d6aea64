//! The deck's side of the engine. No sketch runs in this process.

mod keeper;
mod process;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};

use self::keeper::{Keeper, LiveProcess, Memory};
use self::process::{Death, Process, lock};
use crate::protocol::{Answer, Call, Candidate, Launch, Role};
use crate::{
    Block, EngineError, Event, Folders, Frames, Function, LiveFrame, Look, MAX_FEED_FPS,
    MAX_SHEET_FRAMES, MAX_SHEET_SECONDS, Picture, Problem, ProblemKind, Report, Status, Transition,
};

/// How long a call may take. Children stop loops themselves; this leaves room for slow downloads.
const PATIENCE: Duration = Duration::from_secs(50);
const FEED_RENEWAL: Duration = Duration::from_millis(250);
const PREVIEW_IDLE: Duration = Duration::from_secs(60);

/// Takes out the block that `problem` names, or else the newest.
pub fn remove_culprit(program: &mut Vec<Block>, problem: &Problem) -> Option<Block> {
    let named = program.iter().position(|block| Some(&block.name) == problem.block.as_ref());
    let index = named.or_else(|| (0..program.len()).max_by_key(|&index| program[index].serial))?;
    Some(program.remove(index))
}

fn unexpected<T>() -> Result<T, EngineError> {
    Err(EngineError::Failed("it answered a different question".into()))
}

/// A child that tries code out, one call at a time, and is replaced when it dies.
struct Bench {
    launch: Launch,
    /// With the time of its last call.
    process: tokio::sync::Mutex<Option<(Process, Instant)>>,
}

impl Bench {
    fn new(role: Role, folders: Folders) -> Self {
        let launch = Launch { role, folders };
        let process = (role == Role::Scratch).then(|| Process::spawn(&launch, drop).ok()).flatten();
        Self {
            launch,
            process: tokio::sync::Mutex::new(process.map(|process| (process, Instant::now()))),
        }
    }

    /// Code that kills or hangs the child gets a report that says so.
    async fn call(&self, call: &Call) -> Result<Answer, EngineError> {
        let mut slot = self.process.lock().await;
        let mut has_crashed = false;
        let problem = loop {
            let process = match slot.take().filter(|(process, _)| !process.is_dead()) {
                Some((process, _)) => process,
                None => Process::spawn(&self.launch, drop)?,
            };
            match process.call(call, PATIENCE).await {
                Ok(answer) => {
                    *slot = Some((process, Instant::now()));
                    return answer;
                }
                Err(Death::Stuck(problem)) => break *problem,
                Err(Death::Hung) => {
                    break Problem::new(
                        ProblemKind::Timeout,
                        format!("the dry run did not end within {PATIENCE:?}"),
                    );
                }
                Err(Death::Exited(how)) if has_crashed => {
                    break Problem::new(
                        ProblemKind::Exception,
                        format!("the code crashed the dry run ({how})"),
                    );
                }
                // The first crash may have had another cause.
                Err(Death::Exited(_)) => has_crashed = true,
            }
        };
        Ok(Answer::Report(Report { errors: vec![problem], ..Report::default() }))
    }

    async fn check(&self, candidate: Candidate) -> Result<Report, EngineError> {
        let Answer::Report(report) = self.call(&Call::Check(candidate)).await? else {
            return unexpected();
        };
        Ok(report)
    }
}

struct Shared {
    memory: Arc<Mutex<Memory>>,
    live: watch::Receiver<LiveProcess>,
    frames: watch::Sender<Option<Arc<LiveFrame>>>,
    scratch: Bench,
    preview: Bench,
}

/// A handle on the engine's processes, which are children of this same binary.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

fn within_limits(look: Look) -> Look {
    Look {
        output: look.output.map(|output| output.min(3)),
        max_width: look.max_width.max(16),
        frames: look.frames.clamp(1, MAX_SHEET_FRAMES),
        seconds: if look.seconds > 0.0 { look.seconds.min(MAX_SHEET_SECONDS) } else { 0.0 },
    }
}

impl Engine {
    /// Call inside tokio. The children boot in the background.
    pub fn start(folders: Folders) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, received) = mpsc::unbounded_channel();
        let frames = watch::Sender::new(None);
        let (memory, live) = Keeper::start(folders.clone(), events, frames.clone());
        let (scratch, preview) =
            (Bench::new(Role::Scratch, folders.clone()), Bench::new(Role::Preview, folders));
        (Self(Arc::new(Shared { memory, live, frames, scratch, preview })), received)
    }

    fn candidate(&self, program: &[Block], written: &[String]) -> Candidate {
        let memory = lock(&self.0.memory);
        Candidate {
            program: program.into(),
            written: written.into(),
            baseline: memory.program.clone(),
            time: memory.time(),
            inputs: memory.inputs.clone(),
        }
    }

    async fn live(&self) -> Result<Arc<Process>, EngineError> {
        let is_settled = |live: &LiveProcess| {
            live.as_ref().is_some_and(|live| !live.as_ref().is_ok_and(|process| process.is_dead()))
        };
        let live =
            self.0.live.clone().wait_for(is_settled).await.ok().and_then(|live| live.clone());
        live.unwrap_or_else(|| Err(EngineError::Failed("it has been shut down".into())))
    }

    /// If the child dies under the call, its successor is asked once.
    async fn ask_live(&self, call: &Call) -> Result<Answer, EngineError> {
        match self.live().await?.call(call, PATIENCE).await {
            Ok(answer) => answer,
            Err(_) => self.live().await?.call(call, PATIENCE).await.unwrap_or_else(|death| {
                Err(EngineError::Failed(match death {
                    Death::Stuck(problem) => problem.message,
                    Death::Hung => "it stopped answering".into(),
                    Death::Exited(how) => format!("its process ended ({how})"),
                }))
            }),
        }
    }

    /// The dry run of a whole program. `written` names the blocks that are new or changed; errors
    /// that the other blocks have in the live program too are left out.
    pub async fn check(
        &self,
        program: &[Block],
        written: &[String],
    ) -> Result<Report, EngineError> {
        self.0.scratch.check(self.candidate(program, written)).await
    }

    /// Makes `program` the live one. If the report has errors the old one plays on, except with
    /// [`Transition::Restore`]. A change that is still loading is overtaken by the next.
    pub async fn play(
        &self,
        program: &[Block],
        transition: Transition,
    ) -> Result<Report, EngineError> {
        let call = Call::Play { program: program.into(), transition, time: None };
        let Answer::Report(report) = self.ask_live(&call).await? else { return unexpected() };
        if report.errors.is_empty() || transition == Transition::Restore {
            lock(&self.0.memory).set_program(program.into());
        }
        Ok(report)
    }

    pub async fn look(&self, look: Look) -> Result<Picture, EngineError> {
        let Answer::Picture(picture) = self.ask_live(&Call::Look(within_limits(look))).await?
        else {
            return unexpected();
        };
        Ok(picture)
    }

    /// A dry run and, if that finds no errors, a picture made apart from the live one.
    pub async fn preview(
        &self,
        program: &[Block],
        written: &[String],
        look: Look,
    ) -> Result<(Report, Option<Picture>), EngineError> {
        let answer = self
            .0
            .preview
            .call(&Call::Preview(self.candidate(program, written), within_limits(look)))
            .await;
        let shared = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            tokio::time::sleep(PREVIEW_IDLE).await;
            if let Some(shared) = shared.upgrade() {
                shared
                    .preview
                    .process
                    .lock()
                    .await
                    .take_if(|(_, used)| used.elapsed() >= PREVIEW_IDLE);
            }
        });
        match answer? {
            Answer::Preview(report, picture) => Ok((report, picture)),
            Answer::Report(report) => Ok((report, None)),
            _ => unexpected(),
        }
    }

    /// Does not wake a resting engine.
    pub async fn status(&self) -> Result<Status, EngineError> {
        self.ask_status(&Call::Status).await
    }

    /// For the next second, another surface shows the piece. The engine runs its code and its
    /// clock, and draws only for looks and feeds.
    pub async fn follow(&self) -> Result<Status, EngineError> {
        self.ask_status(&Call::Follow).await
    }

    async fn ask_status(&self, call: &Call) -> Result<Status, EngineError> {
        let Answer::Status(status) = self.ask_live(call).await? else { return unexpected() };
        lock(&self.0.memory).set_clock(&status.stage);
        Ok(*status)
    }

    /// The latest frame on screen, renewed at least `fps` times a second for as long as the
    /// receiver is held and the machine keeps up. A slow reader misses frames and delays nothing.
    pub fn frames(&self, fps: f64) -> Frames {
        let (sender, receiver) = watch::channel(None);
        let (engine, mut latest) = (self.clone(), self.0.frames.subscribe());
        let call = Call::Feed { fps: if fps >= 1.0 { fps.min(MAX_FEED_FPS) } else { 1.0 } };
        tokio::spawn(async move {
            let renew = async {
                loop {
                    // The keeper reports an engine that does not answer.
                    let _ = engine.ask_status(&call).await;
                    tokio::time::sleep(FEED_RENEWAL).await;
                }
            };
            let forward = async {
                while latest.changed().await.is_ok() {
                    sender.send_replace(latest.borrow_and_update().clone());
                }
            };
            tokio::select! { () = renew => {}, () = forward => {}, () = sender.closed() => {} }
        });
        receiver
    }

    /// Hands over the snapshot that `web/runtime/inputs.ts` describes. It wakes nothing.
    pub fn set_inputs(&self, snapshot: String) {
        let mut memory = lock(&self.0.memory);
        if let Some(Ok(process)) = &*self.0.live.borrow() {
            process.tell(&Call::Inputs(snapshot.clone()));
        }
        memory.inputs = snapshot;
    }

    /// The live table of transforms, custom ones included.
    pub async fn functions(&self) -> Result<Vec<Function>, EngineError> {
        let Answer::Functions(functions) = self.ask_live(&Call::Functions).await? else {
            return unexpected();
        };
        Ok(functions)
    }

    /// Ends the live child. The others end with the last handle, or with this process.
    pub async fn shutdown(&self) {
        lock(&self.0.memory).closed = true;
        let live = self.0.live.borrow().clone();
        if let Some(Ok(process)) = live {
            process.stop().await;
        }
    }
}

/// The dry run with no deck. Blocks, and must not be called inside tokio.
pub fn check_once(folders: &Folders, program: &[Block]) -> Result<Report, EngineError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let written = program.iter().map(|block| block.name.clone()).collect();
    let candidate = Candidate {
        program: program.into(),
        written,
        baseline: Vec::new(),
        time: 0.0,
        inputs: "{}".into(),
    };
    runtime
        .map_err(|error| EngineError::Failed(error.to_string()))?
        .block_on(async { Bench::new(Role::Scratch, folders.clone()).check(candidate).await })
}
