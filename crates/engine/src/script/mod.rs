//! One Hydra in one QuickJS context. `web/engine/main.ts` is the other side of these calls.

mod arrivals;
mod budget;
mod dry_run;
mod host;
mod moving;
mod pictures;
mod workshop;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, FromJs, Module, Object, Runtime};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use self::arrivals::LoadResult;
use self::budget::{Heap, Metered};
use self::host::{Host, Rehearsing};
pub use self::workshop::{Detail, Inputs, Purpose, Workshop};
use crate::{Block, EngineError, Function, Problem, ProblemKind, Report, Size, Stage};

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.bytecode"));
const SCRIPT_STACK_BYTES: usize = 4 << 20;
/// The stack that a thread needs in order to run sessions: the scripts' share, and the compilers'.
pub const THREAD_STACK_BYTES: usize = 256 << 20;

/// Why a session cannot be used any more.
#[derive(Debug)]
pub enum Fault {
    /// A sketch looped, ran out of memory, or broke the runtime.
    Sketch(Box<Problem>),
    Engine(EngineError),
}

impl From<EngineError> for Fault {
    fn from(error: EngineError) -> Self {
        Self::Engine(error)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Done,
    WaitingForLoad,
    WaitingForTimer,
    /// What earlier changes left behind is in the way.
    NeedsCleanSession,
}

/// How a picture behaves over time.
#[derive(Clone, Copy, Deserialize)]
pub struct Motion {
    /// How many frames a change takes to reach it.
    pub lag: u32,
    pub reads_outputs: bool,
    /// Two equal frames do not show that it is frozen.
    pub moves_in_steps: bool,
}

pub struct Session {
    host: Rc<Host>,
    context: Context,
    heap: Rc<Heap>,
    loads: mpsc::Receiver<LoadResult>,
    /// The snapshot that the scripts have.
    inputs: RefCell<Arc<str>>,
}

impl Drop for Session {
    fn drop(&mut self) {
        // The runtime must outlive every value of its own.
        self.host.api.take();
    }
}

fn call<'js, T: FromJs<'js>>(
    api: &Object<'js>,
    name: &str,
    arguments: impl IntoArgs<'js>,
) -> rquickjs::Result<T> {
    api.get::<_, rquickjs::Function>(name)?.call(arguments)
}

fn api<'js>(host: &Host, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    host.api.borrow().clone().ok_or(rquickjs::Error::Unknown)?.restore(ctx)
}

fn boot(host: &Rc<Host>, ctx: &Ctx) -> rquickjs::Result<()> {
    host.install(ctx)?;
    // SAFETY: the build script wrote the bytecode, with this same QuickJS.
    let module = unsafe { Module::load(ctx.clone(), RUNTIME) }?;
    module.eval()?.1.finish()
}

/// The message and the stack of whatever was thrown.
fn thrown(ctx: &Ctx, error: &rquickjs::Error) -> (String, String) {
    let exception = ctx.catch().into_exception();
    let message = exception.as_ref().and_then(|exception| exception.message());
    (
        message.unwrap_or_else(|| error.to_string()),
        exception.and_then(|exception| exception.stack()).unwrap_or_default(),
    )
}

impl Session {
    pub fn new(workshop: &Rc<Workshop>, dry: bool) -> Result<Self, EngineError> {
        let failed = |reason: String| EngineError::Failed(format!("Hydra did not start: {reason}"));
        let (sender, loads) = mpsc::channel();
        let host = Rc::new(Host {
            workshop: Rc::clone(workshop),
            dry,
            rehearsing: OnceCell::new(),
            api: RefCell::new(None),
            shown: RefCell::default(),
            trials: RefCell::default(),
            loads: sender,
            loads_waiting: Cell::new(0),
        });
        let heap = Rc::new(Heap::default());
        let runtime = Runtime::new_with_alloc(Metered(Rc::clone(&heap)))
            .map_err(|error| failed(error.to_string()))?;
        runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
        // Booting makes no garbage worth looking for.
        runtime.set_gc_threshold(4 << 20);
        let context = Context::full(&runtime).map_err(|error| failed(error.to_string()))?;
        let session = Self { host, context, heap, loads, inputs: RefCell::default() };
        session.context.with(|ctx| {
            boot(&session.host, &ctx).map_err(|error| failed(format!("{:?}", thrown(&ctx, &error))))
        })?;

        let (watchdog, heap) = (Arc::clone(&workshop.watchdog), Rc::clone(&session.heap));
        runtime.set_interrupt_handler(Some(Box::new(move || {
            watchdog.is_overdue() || heap.exhausted.get()
        })));
        let host = Rc::clone(&session.host);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, handled| {
                // This fails only once the session is being stopped anyway.
                let _ = api(&host, &ctx)
                    .and_then(|api| call::<()>(&api, "rejected", (promise, reason, handled)));
            },
        )));
        Ok(session)
    }

    /// Call on a clean session. From now on it hears only `inputs`, and opens no camera.
    pub fn begin_rehearsal(&self, inputs: &str) {
        let rehearsing = Rehearsing { inputs: inputs.into(), shaders: RefCell::default() };
        self.host.rehearsing.get_or_init(|| rehearsing);
    }

    /// Replaces the inputs that a rehearsal began with.
    pub fn rehearse_inputs(&self, inputs: String) -> Result<(), Fault> {
        self.ask("inputs", (inputs,))
    }

    /// The sources of the shaders that a rehearsal has used.
    pub fn shaders_drawn(&self) -> Vec<String> {
        let shaders = self.host.rehearsing.get().into_iter().flat_map(|it| it.shaders.take());
        shaders.map(|shader| shader.source.clone()).collect()
    }

    /// Runs scripts, and the promise jobs that they release, within the budget.
    fn run<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> rquickjs::Result<T>,
    ) -> Result<T, Fault> {
        let watchdog = &self.host.workshop.watchdog;
        let outcome = watchdog.watch(|| {
            self.context.with(|ctx| {
                let result = api(&self.host, &ctx).and_then(|api| work(&ctx, &api));
                let result = result.and_then(|value| match ctx.drain_jobs() {
                    Ok(()) => Ok(value),
                    Err(job) => Err(ctx.throw(job.into_value(&ctx)?)),
                });
                result.map_err(|error| thrown(&ctx, &error))
            })
        });
        let (problem, site) = match outcome {
            _ if self.heap.exhausted.get() => {
                (budget::memory_problem(), outcome.err().unwrap_or_default().1)
            }
            Ok(value) => return Ok(value),
            Err((_, site)) if watchdog.is_overdue() => (budget::timeout_problem(), site),
            Err((message, site)) => (
                Problem::new(
                    ProblemKind::Exception,
                    format!("the code broke Hydra itself: {message}"),
                ),
                site,
            ),
        };
        Err(Fault::Sketch(Box::new(self.place(problem, &site, ""))))
    }

    /// Adds the block, line and column, from a stack trace or from a transform that a chain uses.
    fn place(&self, problem: Problem, site: &str, transform: &str) -> Problem {
        let watchdog = &self.host.workshop.watchdog;
        let finding = json!({"kind": problem.kind, "message": problem.message, "hint": problem.hint, "site": site, "word": transform});
        let placed = watchdog.watch(|| {
            self.context.with(|ctx| {
                call::<String>(&api(&self.host, &ctx)?, "place", (finding.to_string(),))
            })
        });
        let placed = placed.ok().and_then(|json| serde_json::from_str(&json).ok());
        placed.unwrap_or(Problem { block: watchdog.block(), ..problem })
    }

    fn ask<T: for<'js> FromJs<'js>>(
        &self,
        name: &str,
        arguments: impl for<'js> IntoArgs<'js>,
    ) -> Result<T, Fault> {
        self.run(|_, api| call(api, name, arguments))
    }

    fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, Fault> {
        serde_json::from_str(json).map_err(|error| {
            let problem = Problem::new(
                ProblemKind::Exception,
                format!("the code broke Hydra itself: {error}"),
            );
            Fault::Sketch(Box::new(self.place(problem, "", "")))
        })
    }

    /// Starts a change. [`Self::resume`] carries it out.
    pub fn begin(
        &self,
        program: &[Block],
        written: &[String],
        fade_seconds: f64,
    ) -> Result<(), Fault> {
        self.host.workshop.expect_shaders(program.len());
        self.deliver_inputs()?;
        let change = json!({"program": program, "written": written, "fadeSeconds": fade_seconds, "dryRun": self.host.dry});
        self.ask("begin", (change.to_string(),))
    }

    pub fn resume(&self) -> Result<Progress, Fault> {
        self.deliver_loads()?;
        loop {
            match self.ask::<String>("resume", ())?.as_str() {
                "more" => {}
                "load" => return Ok(Progress::WaitingForLoad),
                "timer" => return Ok(Progress::WaitingForTimer),
                "unclean" => return Ok(Progress::NeedsCleanSession),
                _ => return Ok(Progress::Done),
            }
        }
    }

    /// Carries out a change with no real time passing: timers that hold it up fire at once.
    pub fn apply_now(&self, program: &[Block], written: &[String]) -> Result<(), Fault> {
        self.begin(program, written, 0.0)?;
        loop {
            match self.resume()? {
                Progress::Done => return Ok(()),
                Progress::NeedsCleanSession => {}
                Progress::WaitingForLoad => self.wait_for_loads()?,
                Progress::WaitingForTimer => {
                    self.ask::<()>("advanceTimers", (self.ask::<f64>("untilNextTimer", ())?,))?;
                    self.fire_timers(false)?;
                }
            }
        }
    }

    /// Fires the timers that are due, or `all` of them.
    fn fire_timers(&self, all: bool) -> Result<(), Fault> {
        self.run(|ctx, api| {
            for id in call::<Vec<f64>>(api, "dueTimers", (all,))? {
                call::<()>(api, "fireTimer", (id,))?;
                if let Err(job) = ctx.drain_jobs() {
                    return Err(ctx.throw(job.into_value(ctx)?));
                }
            }
            Ok(())
        })
    }

    /// Lets time pass without running anything.
    pub fn skip(&self, milliseconds: f64) -> Result<(), Fault> {
        self.deliver_inputs()?;
        self.ask("skip", (milliseconds,))
    }

    /// Lets time pass and runs the timers, without a frame.
    pub fn idle(&self, milliseconds: f64) -> Result<(), Fault> {
        self.skip(milliseconds)?;
        self.fire_timers(false)
    }

    /// One frame. `force` draws it even when the sketch's `fps` would skip it.
    pub fn tick(&self, milliseconds: f64, force: bool) -> Result<(), Fault> {
        self.deliver_loads()?;
        self.deliver_inputs()?;
        self.ask::<()>("advanceTimers", (milliseconds,))?;
        self.fire_timers(false)?;
        self.ask::<()>("tick", (milliseconds, force))?;
        if self.host.rehearsing.get().is_none() {
            self.host.workshop.end_frame()?;
        }
        Ok(())
    }

    /// What has been found since the last call.
    pub fn report(&self) -> Result<Report, Fault> {
        self.parse(&self.ask::<String>("report", (true,))?)
    }

    /// As [`Self::report`], for each frame: quick when there is nothing.
    pub fn problems(&self) -> Result<Vec<Problem>, Fault> {
        let Some(json) = self.ask::<Option<String>>("report", (false,))? else {
            return Ok(Vec::new());
        };
        let report: Report = self.parse(&json)?;
        Ok([report.errors, report.warnings].concat())
    }

    pub fn stage(&self) -> Result<Stage, Fault> {
        self.parse(&self.ask::<String>("stage", ())?)
    }

    pub fn motion(&self, output: Option<u8>) -> Result<Motion, Fault> {
        self.parse(&self.ask::<String>("motion", (output,))?)
    }

    pub fn functions(&self) -> Result<Vec<Function>, Fault> {
        self.parse(&self.ask::<String>("functions", ())?)
    }

    pub fn time(&self) -> Result<f64, Fault> {
        self.ask("time", ())
    }

    pub fn set_time(&self, time: f64) -> Result<(), Fault> {
        self.ask("setTime", (time,))
    }

    pub fn fix_size(&self, size: Size) -> Result<(), Fault> {
        self.ask("fixSize", (size.width, size.height))
    }

    /// Small script objects hold large textures and shaders, which QuickJS's own threshold cannot see.
    pub fn collect_garbage(&self) {
        self.context.with(|ctx| ctx.run_gc());
    }
}
