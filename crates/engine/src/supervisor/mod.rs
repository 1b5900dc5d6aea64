//! The deck's side of the engine. No sketch runs in this process.

mod bench;
mod keeper;
mod process;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use self::bench::Bench;
use self::keeper::{Keeper, LiveProcess, Memory};
use self::process::Process;
use crate::protocol::{Answer, Audition, Call, Candidate, Glide, Role};
use crate::{
    Block, EngineError, Event, Folders, Frames, Function, LiveFrame, Look, MAX_FEED_FPS,
    MAX_SHEET_FRAMES, MAX_SHEET_SECONDS, Picture, Problem, Rehearsal, Report, Status, Transition,
};

/// How long a call may take. Children stop loops themselves; this leaves room for slow downloads.
const PATIENCE: Duration = Duration::from_secs(50);
const FEED_RENEWAL: Duration = Duration::from_millis(250);

/// Takes out the block that `problem` names, or else the newest.
pub fn remove_culprit(program: &mut Vec<Block>, problem: &Problem) -> Option<Block> {
    let named = program.iter().position(|block| Some(&block.name) == problem.block.as_ref());
    let index = named.or_else(|| (0..program.len()).max_by_key(|&index| program[index].serial))?;
    Some(program.remove(index))
}

fn unexpected<T>() -> Result<T, EngineError> {
    Err(EngineError::Failed("it answered a different question".into()))
}

/// How to rehearse a program.
#[derive(Clone, Default)]
pub struct Scrutiny {
    /// Looks further ahead, and times whole frames.
    pub is_thorough: bool,
    /// The program waits for files, which the live child must never do.
    pub has_loads: bool,
    /// It has just been previewed, and will not be played.
    pub is_draft: bool,
    /// A knob that moves as the rehearsal begins.
    pub knob: Option<Glide>,
}

struct Shared {
    memory: Arc<Mutex<Memory>>,
    live: watch::Receiver<LiveProcess>,
    frames: watch::Sender<Option<Arc<LiveFrame>>>,
    scratch: Bench,
    preview: Bench,
    /// Apart from previews, so that a slow one never holds up a write.
    rehearsal: Bench,
    /// The rate of each feed.
    feeds: Mutex<Vec<f64>>,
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
        let [scratch, preview, rehearsal] = [Role::Scratch, Role::Preview, Role::Preview]
            .map(|role| Bench::new(role, folders.clone()));
        let feeds = Mutex::default();
        (
            Self(Arc::new(Shared { memory, live, frames, scratch, preview, rehearsal, feeds })),
            received,
        )
    }

    fn candidate(&self, program: &[Block], written: &[String]) -> Candidate {
        let memory = self.0.memory.lock();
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
            Err(_) => {
                let second = self.live().await?.call(call, PATIENCE).await;
                second.unwrap_or_else(|death| Err(EngineError::Failed(death.reason())))
            }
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

    /// Plays a program that has passed the dry run ahead, unseen. The inner error is its fault.
    pub async fn rehearse(
        &self,
        program: &[Block],
        Scrutiny { is_thorough, has_loads, is_draft, knob }: Scrutiny,
    ) -> Result<Result<Rehearsal, Report>, EngineError> {
        let Candidate { program, time, inputs, .. } = self.candidate(program, &[]);
        let is_fed = self.feed_fps().is_some();
        let call = Call::Rehearse(Audition { program, time, inputs, knob, is_thorough, is_fed });
        let mut answer = None;
        // While nobody gets its frames, the live child does it, and so compiles each shader once.
        if !(is_fed || is_thorough || has_loads || is_draft) {
            let live = self.live().await?;
            self.0.memory.lock().is_rehearsing = true;
            answer = live.call(&call, PATIENCE).await.ok();
            self.0.memory.lock().is_rehearsing &= answer.is_none();
        }
        let bench = if is_draft { &self.0.preview } else { &self.0.rehearsal };
        let answer = match answer {
            Some(answer) => answer,
            None => bench.call(&call).await,
        };
        match answer? {
            Answer::Rehearsal(rehearsal) => Ok(Ok(rehearsal)),
            Answer::Report(report) => Ok(Err(report)),
            _ => unexpected(),
        }
    }

    /// Has the live child compile a rehearsed program's shaders, while its frames go on.
    pub async fn prepare(&self, rehearsal: &Rehearsal) -> Result<(), EngineError> {
        if rehearsal.shaders.is_empty() {
            return Ok(());
        }
        self.ask_live(&Call::Prepare(rehearsal.shaders.clone())).await.map(drop)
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
            self.0.memory.lock().set_program(program.into());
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
        let call = Call::Preview(self.candidate(program, written), within_limits(look));
        match self.0.preview.call(&call).await? {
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

    /// For the next three seconds, the engine keeps the picture's [`crate::Vitals`].
    pub async fn watch(&self) -> Result<Status, EngineError> {
        self.ask_status(&Call::Watch).await
    }

    /// The rate of the fastest taker of [`Self::frames`].
    pub fn feed_fps(&self) -> Option<f64> {
        self.0.feeds.lock().iter().copied().reduce(f64::max)
    }

    async fn ask_status(&self, call: &Call) -> Result<Status, EngineError> {
        let Answer::Status(status) = self.ask_live(call).await? else { return unexpected() };
        self.0.memory.lock().set_clock(&status.stage);
        Ok(*status)
    }

    /// The latest frame on screen, renewed at least `fps` times a second for as long as the
    /// receiver is held and the machine keeps up. A slow reader misses frames and delays nothing.
    pub fn frames(&self, fps: f64) -> Frames {
        let (sender, receiver) = watch::channel(None);
        let (engine, mut latest) = (self.clone(), self.0.frames.subscribe());
        let fps = if fps >= 1.0 { fps.min(MAX_FEED_FPS) } else { 1.0 };
        let call = Call::Feed { fps };
        self.0.feeds.lock().push(fps);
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
            engine.0.feeds.lock().extract_if(.., |other| *other == fps).next();
        });
        receiver
    }

    /// Hands over the snapshot that `web/runtime/inputs.ts` describes. It wakes nothing.
    pub fn set_inputs(&self, snapshot: String) {
        let mut memory = self.0.memory.lock();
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
        self.0.memory.lock().closed = true;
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
