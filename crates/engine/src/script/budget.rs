//! Limits on the time and the memory that sketches take.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rquickjs::allocator::{Allocator, RustAllocator};

use crate::{Problem, ProblemKind};

pub const MAX_HEAP_BYTES: usize = 256 << 20;

/// The watchdog counts its own beats instead of reading a clock, so a laptop that slept is no loop.
const BEAT: Duration = Duration::from_millis(100);
const SCRIPT_BEATS: u32 = 10;
/// Compiling shaders and reading pixels have an allowance of their own.
const HOST_BEATS: u32 = 30;
/// Past this, the script is in a native call that cannot be interrupted.
const STUCK_BEATS: u32 = 30;

pub fn timeout_problem() -> Problem {
    Problem {
        hint: Some(
            "Look for a loop that never ends. Repeat things with setInterval or update.".into(),
        ),
        ..Problem::new(
            ProblemKind::Timeout,
            "the code ran for over a second without finishing, and was stopped",
        )
    }
}

pub fn memory_problem() -> Problem {
    let message = format!(
        "the code asked for more than {} MB of memory, and was stopped",
        MAX_HEAP_BYTES >> 20
    );
    Problem {
        hint: Some("Look for an array or a string that keeps growing.".into()),
        ..Problem::new(ProblemKind::Memory, message)
    }
}

#[derive(Default)]
pub struct Watchdog {
    running: AtomicBool,
    in_host: AtomicBool,
    script_beats: AtomicU32,
    host_beats: AtomicU32,
    block: Mutex<String>,
}

impl Watchdog {
    /// `on_stuck` is told of a script that would not stop. All it can do is end the process.
    pub fn start(on_stuck: impl FnOnce(Problem) + Send + 'static) -> Arc<Self> {
        let watchdog = Arc::new(Self::default());
        let watched = Arc::downgrade(&watchdog);
        std::thread::spawn(move || {
            while let Some(watchdog) = watched.upgrade() {
                if watchdog.running.load(Relaxed) {
                    let beats = if watchdog.in_host.load(Relaxed) {
                        &watchdog.host_beats
                    } else {
                        &watchdog.script_beats
                    };
                    beats.fetch_add(1, Relaxed);
                    if watchdog.script_beats.load(Relaxed) > STUCK_BEATS {
                        return on_stuck(Problem { block: watchdog.block(), ..timeout_problem() });
                    }
                }
                std::thread::sleep(BEAT);
            }
        });
        watchdog
    }

    pub fn watch<T>(&self, script: impl FnOnce() -> T) -> T {
        self.script_beats.store(0, Relaxed);
        self.host_beats.store(0, Relaxed);
        self.running.store(true, Relaxed);
        let result = script();
        self.running.store(false, Relaxed);
        result
    }

    pub fn in_host<T>(&self, work: impl FnOnce() -> T) -> T {
        self.in_host.store(true, Relaxed);
        let result = work();
        self.in_host.store(false, Relaxed);
        result
    }

    /// For a wait that has a limit of its own, and is no fault of the script's.
    pub fn paused<T>(&self, wait: impl FnOnce() -> T) -> T {
        let was_running = self.running.swap(false, Relaxed);
        let result = wait();
        self.running.store(was_running, Relaxed);
        result
    }

    pub fn is_overdue(&self) -> bool {
        self.script_beats.load(Relaxed) > SCRIPT_BEATS || self.host_beats.load(Relaxed) > HOST_BEATS
    }

    pub fn set_block(&self, name: String) {
        *self.block.lock() = name;
    }

    /// The block whose code ran last.
    pub fn block(&self) -> Option<String> {
        Some(self.block.lock().clone()).filter(|name| !name.is_empty())
    }
}

/// QuickJS's own limit raises an exception that a sketch can catch and ignore. This one is remembered.
#[derive(Default)]
pub struct Heap {
    used: Cell<usize>,
    pub exhausted: Cell<bool>,
}

/// Room to unwind, and to say where it happened, once the limit has been hit.
const RESERVE_BYTES: usize = 16 << 20;

impl Heap {
    fn allows(&self, more: usize) -> bool {
        let wanted = self.used.get().saturating_add(more);
        self.exhausted.set(self.exhausted.get() || wanted > MAX_HEAP_BYTES);
        wanted <= MAX_HEAP_BYTES + RESERVE_BYTES
    }

    fn count(&self, pointer: *mut u8, freed: usize) -> *mut u8 {
        if !pointer.is_null() {
            // SAFETY: `RustAllocator` has just returned this pointer.
            self.used.set(self.used.get() - freed + unsafe { RustAllocator::usable_size(pointer) });
        }
        pointer
    }
}

pub struct Metered(pub Rc<Heap>);

// SAFETY: every call is passed on to `RustAllocator` unchanged, or fails with a null pointer.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.0.allows(size) {
            self.0.count(RustAllocator.alloc(size), 0)
        } else {
            std::ptr::null_mut()
        }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        if self.0.allows(count.saturating_mul(size)) {
            self.0.count(RustAllocator.calloc(count, size), 0)
        } else {
            std::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&mut self, pointer: *mut u8) {
        // SAFETY: the caller passes a pointer that this allocator returned.
        unsafe {
            self.0.used.set(self.0.used.get() - RustAllocator::usable_size(pointer));
            RustAllocator.dealloc(pointer);
        }
    }

    unsafe fn realloc(&mut self, pointer: *mut u8, size: usize) -> *mut u8 {
        if pointer.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a pointer that this allocator returned.
        unsafe {
            let before = RustAllocator::usable_size(pointer);
            if !self.0.allows(size.saturating_sub(before)) {
                return std::ptr::null_mut();
            }
            self.0.count(RustAllocator.realloc(pointer, size), before)
        }
    }

    unsafe fn usable_size(pointer: *mut u8) -> usize {
        // SAFETY: the caller passes a pointer that this allocator returned.
        unsafe { RustAllocator::usable_size(pointer) }
    }
}
