//! What all the sessions of one process share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::num::NonZeroUsize;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use parking_lot::Mutex;

use super::budget::Watchdog;
use crate::content::{Content, State};
use crate::glsl::Origin;
use crate::gpu::{Gpu, Opened};
use crate::loads::Loader;
use crate::shader::{Program, Shader};
use crate::{EngineError, Folders, Problem, Size, glsl};

const CACHED_SHADERS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
/// After a change, the older ones are for pieces that have gone. Each holds a megabyte or two.
const SHADERS_KEPT_PAST_A_CHANGE: usize = 8;

/// A change crosses all four outputs within this many frames. What is still undrawn and still held
/// after that is feedback that nobody watches, and drawing it keeps it from piling up.
const MAX_UNDRAWN_FRAMES: usize = 8;
const MAX_PASSES_PER_FRAME: usize = 256;

type Opening = Box<dyn FnOnce() -> Result<Opened, EngineError>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The picture never waits for a video's frame.
    Live,
    Render,
    /// As `Render`, but cameras and the screen stay closed.
    Trial,
}

/// How large passes are drawn. Sketches cannot tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Full,
    /// Each side is.
    DividedBy(u32),
    AtMost(Size),
    /// Sketches run, and their textures stay as they are.
    None,
}

impl Detail {
    pub fn of(self, Size { width, height }: Size) -> Option<Size> {
        let (width, height) = match self {
            Self::Full => (width, height),
            Self::DividedBy(divisor) => (width.div_ceil(divisor), height.div_ceil(divisor)),
            Self::AtMost(most) => (width.min(most.width), height.min(most.height)),
            Self::None => return None,
        };
        Some(Size { width, height })
    }
}

/// The latest snapshot of sound, knobs, MIDI and OSC, as JSON.
#[derive(Clone)]
pub struct Inputs(Arc<Mutex<Arc<str>>>);

impl Default for Inputs {
    fn default() -> Self {
        Self(Arc::new(Mutex::new("{}".into())))
    }
}

impl Inputs {
    pub fn set(&self, snapshot: &str) {
        *self.0.lock() = snapshot.into();
    }

    pub fn latest(&self) -> Arc<str> {
        Arc::clone(&self.0.lock())
    }
}

pub struct Workshop {
    pub purpose: Purpose,
    pub inputs: Inputs,
    pub loader: Arc<Loader>,
    pub watchdog: Arc<Watchdog>,
    shaders: RefCell<lru::LruCache<String, Rc<Shader>>>,
    /// By their source with its numbers lifted. Each lives for as long as a shader uses it.
    programs: RefCell<HashMap<String, Weak<Program>>>,
    /// The passes of the last few frames, newest last.
    undrawn: RefCell<VecDeque<Vec<Weak<Content>>>>,
    pub detail: Cell<Detail>,
    draws: Cell<bool>,
    opening: RefCell<Option<Opening>>,
    gpu: OnceCell<Result<Gpu, EngineError>>,
}

impl Workshop {
    pub fn new(
        folders: Folders,
        purpose: Purpose,
        inputs: Inputs,
        on_stuck: impl FnOnce(Problem) + Send + 'static,
    ) -> Rc<Self> {
        Rc::new(Self {
            purpose,
            inputs,
            loader: Arc::new(Loader::new(folders)),
            watchdog: Watchdog::start(on_stuck),
            shaders: RefCell::new(lru::LruCache::new(CACHED_SHADERS)),
            programs: RefCell::default(),
            undrawn: RefCell::new(VecDeque::from([Vec::new()])),
            detail: Cell::new(Detail::Full),
            draws: Cell::new(false),
            opening: RefCell::new(None),
            gpu: OnceCell::new(),
        })
    }

    /// Call before any session that is not a dry run. It starts opening the GPU, which most dry
    /// runs never need.
    pub fn expect_to_draw(&self) {
        self.draws.set(true);
        self.opening.replace(Some(Box::new(Opened::in_background())));
    }

    pub fn gpu(&self) -> Result<&Gpu, EngineError> {
        let open =
            || self.opening.take().map_or_else(Opened::new, |finish| finish()).map(Gpu::with);
        self.gpu.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Makes room for a whole piece, so that its shaders do not push each other out.
    pub fn expect_shaders(&self, count: usize) {
        self.shaders.borrow_mut().resize(CACHED_SHADERS.saturating_add(count));
    }

    pub fn forget_old_shaders(&self, blocks: usize) {
        let mut shaders = self.shaders.borrow_mut();
        while shaders.len() > SHADERS_KEPT_PAST_A_CHANGE + blocks {
            shaders.pop_lru();
        }
    }

    pub fn compile(&self, source: String, stock: bool) -> Result<Rc<Shader>, String> {
        if let Some(shader) = self.shaders.borrow_mut().get(&source) {
            return Ok(Rc::clone(shader));
        }
        let origin = match (stock, self.draws.get()) {
            (false, _) => Origin::User,
            (true, true) => Origin::Stock,
            (true, false) => Origin::StockForVerdict,
        };
        let translate = |source: &str| {
            self.watchdog.in_host(|| glsl::translate(source, origin)).map(Program::new).map(Rc::new)
        };
        let lifted = (self.purpose != Purpose::Render).then(|| glsl::lift(&source)).flatten();
        let shared = lifted.and_then(|(lifted, numbers)| {
            let mut programs = self.programs.borrow_mut();
            programs.retain(|_, program| program.strong_count() > 0);
            let known = programs.get(&lifted).and_then(Weak::upgrade);
            let program = known.or_else(|| translate(&lifted).ok())?;
            programs.insert(lifted, Rc::downgrade(&program));
            Some((program, numbers))
        });
        // A failure is told of the source as it was written.
        let (program, numbers) =
            shared.map_or_else(|| Ok::<_, String>((translate(&source)?, Vec::new())), Ok)?;
        Ok(self.keep_shader(Shader::new(source, program, numbers)))
    }

    pub fn has_shader(&self, source: &str) -> bool {
        self.shaders.borrow_mut().get(source).is_some()
    }

    pub fn keep_shader(&self, shader: Shader) -> Rc<Shader> {
        let shader = Rc::new(shader);
        self.shaders.borrow_mut().put(shader.source.clone(), Rc::clone(&shader));
        shader
    }

    pub fn defer(&self, content: &Rc<Content>) -> Result<(), EngineError> {
        let passes = self.undrawn.borrow_mut().back_mut().map_or(0, |frame| {
            frame.push(Rc::downgrade(content));
            frame.len()
        });
        if passes < MAX_PASSES_PER_FRAME {
            Ok(())
        } else {
            self.watchdog.in_host(|| self.end_frame())
        }
    }

    pub fn end_frame(&self) -> Result<(), EngineError> {
        let mut undrawn = self.undrawn.borrow_mut();
        undrawn.push_back(Vec::new());
        let oldest =
            if undrawn.len() > MAX_UNDRAWN_FRAMES + 1 { undrawn.pop_front() } else { None };
        let is_pending =
            |content: &Rc<Content>| matches!(*content.state.borrow(), State::Pending(_));
        let overdue: Vec<_> =
            oldest.iter().flatten().filter_map(Weak::upgrade).filter(is_pending).collect();
        if overdue.is_empty() { Ok(()) } else { self.gpu()?.draw(&overdue) }
    }
}
