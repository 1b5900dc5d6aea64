//! A camera or the screen. It is open only while frames are being drawn from it, and is opened again
//! after a failure, so a camera that is plugged back in comes back.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::decoder::{Decoder, Stopper};
use super::{Device, Pixels, REST_SECONDS, Shown};

const IDLE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);
const STALL: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_AFTER_REST: Duration = Duration::from_secs(2);

#[derive(Default)]
struct State {
    latest: Option<Pixels>,
    frames: u64,
    filmed_at: Option<Instant>,
    fault: Option<String>,
    wanted_until: Option<Instant>,
    is_running: bool,
    stopper: Option<Stopper>,
}

impl State {
    fn stop_decoder(&mut self) {
        if let Some(stopper) = self.stopper.take() {
            // Waiting for the process must not hold up the picture.
            std::thread::spawn(move || stopper.stop());
        }
    }
}

struct Shared {
    device: Device,
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    fn is_wanted(&self) -> bool {
        self.lock().wanted_until.is_some_and(|until| Instant::now() < until)
    }

    fn film(&self) -> Result<(), String> {
        let mut decoder = Decoder::start(self.device.command()?)?;
        self.lock().stopper = Some(decoder.stopper());
        while self.is_wanted() {
            let pixels = decoder.next().map_err(|complaint| self.device.explain(&complaint))?;
            let mut state = self.lock();
            (state.latest, state.fault) = (Some(pixels), None);
            (state.frames, state.filmed_at) = (state.frames + 1, Some(Instant::now()));
            self.changed.notify_all();
        }
        Ok(())
    }

    fn run(&self) {
        while self.is_wanted() {
            let filmed = self.film();
            self.lock().filmed_at = None;
            if let Err(fault) = filmed {
                self.lock().fault = Some(fault);
                self.changed.notify_all();
                std::thread::sleep(RETRY);
            }
        }
        let mut state = self.lock();
        (state.is_running, state.latest) = (false, None);
    }
}

/// Lets go of the device when its last user has.
struct Open(Arc<Shared>);

impl Drop for Open {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.wanted_until = None;
        state.stop_decoder();
    }
}

thread_local! {
    /// Most cameras can be opened only once, so sources and sessions share them.
    static OPEN: RefCell<Vec<Weak<Open>>> = const { RefCell::new(Vec::new()) };
}

pub struct Capture {
    open: Rc<Open>,
    frames_seen: u64,
}

impl Capture {
    pub fn new(device: Device) -> Self {
        let open = OPEN.with_borrow_mut(|all| {
            all.retain(|open| open.strong_count() > 0);
            let same = all.iter().filter_map(Weak::upgrade).find(|open| open.0.device == device);
            same.unwrap_or_else(|| {
                let shared = Shared { device, state: Mutex::default(), changed: Condvar::new() };
                let open = Rc::new(Open(Arc::new(shared)));
                all.push(Rc::downgrade(&open));
                open
            })
        });
        Self { open, frames_seen: 0 }
    }

    /// The newest frame, `seconds` after the last was asked for. With `exact`, it waits for the first.
    pub fn advance(&mut self, seconds: f64, exact: bool) -> Shown {
        let shared = &self.open.0;
        let mut state = shared.lock();
        state.wanted_until = Some(Instant::now() + IDLE);
        if state.filmed_at.take_if(|at| at.elapsed() > STALL).is_some() {
            state.stop_decoder();
        }
        let mut patience = Duration::ZERO;
        if !std::mem::replace(&mut state.is_running, true) {
            let filming = Arc::clone(shared);
            std::thread::spawn(move || filming.run());
            if exact || seconds > REST_SECONDS {
                patience = if exact { PATIENCE } else { PATIENCE_AFTER_REST };
                state.wanted_until = Some(Instant::now() + patience + IDLE);
            }
        }
        let is_opening = |state: &mut State| state.latest.is_none() && state.fault.is_none();
        shared.changed.wait_while_for(&mut state, is_opening, patience);
        let is_new = std::mem::replace(&mut self.frames_seen, state.frames) != state.frames;
        let pixels = state.latest.clone().filter(|_| is_new);
        Shown { pixels, fault: state.fault.clone(), time: 0.0 }
    }
}
