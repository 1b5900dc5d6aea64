//! A video file on the sketch's clock. A thread decodes a few frames ahead of the one that is wanted.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Clip, Pixels, REST_SECONDS, Shown};

const FRAMES_AHEAD: usize = 3;
/// Further behind than this, seeking is quicker than decoding on.
const MAX_LAG_SECONDS: f64 = 2.0;
const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_AFTER_REST: Duration = Duration::from_secs(1);
/// Sums of frame times fall just short of whole frames.
const ROUNDING: f64 = 1e-4;

/// A place in the playing order, which counts on through every loop.
type Position = u64;

struct Decoded {
    position: Position,
    /// Its number in the file.
    frame: u64,
    pixels: Pixels,
}

#[derive(Default)]
struct Reel {
    wanted: Position,
    ready: VecDeque<Decoded>,
    loops: bool,
    /// At the end of a video that does not loop.
    is_at_end: bool,
    /// The true number of frames, once the end has been seen.
    length: Option<u64>,
    fault: Option<String>,
    closed: bool,
}

impl Reel {
    fn drop_passed(&mut self) {
        while self.ready.get(1).is_some_and(|next| next.position <= self.wanted) {
            self.ready.pop_front();
        }
    }

    fn has_wanted(&self) -> bool {
        (self.is_at_end && !self.loops)
            || self.fault.is_some()
            || self.ready.back().is_some_and(|last| last.position >= self.wanted)
    }
}

#[derive(Default)]
struct Shared {
    reel: Mutex<Reel>,
    changed: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Reel> {
        self.reel.lock()
    }

    fn update(&self, change: impl FnOnce(&mut Reel)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// False once the reel has been closed.
    fn wait_while(&self, waits: impl Fn(&Reel) -> bool) -> bool {
        let mut reel = self.lock();
        self.changed.wait_while(&mut reel, |reel| !reel.closed && waits(reel));
        !reel.closed
    }

    fn decode(&self, clip: &Clip, first: u64) -> Result<(), String> {
        let (mut frame, mut position) = (first, first);
        let (mut decoder, mut next_lap) = (clip.decode_from(first)?, None);
        while self.wait_while(|reel| reel.ready.len() >= FRAMES_AHEAD) {
            match decoder.next() {
                Ok(pixels) => {
                    self.update(|reel| {
                        reel.ready.push_back(Decoded { position, frame, pixels });
                        reel.drop_passed();
                    });
                    (frame, position) = (frame + 1, position + 1);
                    // Started early, so that the loop has no gap.
                    if next_lap.is_none() && frame as f64 / clip.rate > clip.seconds - 1.0 {
                        next_lap = Some(clip.decode_from(0)?);
                    }
                }
                Err(complaint) if frame == 0 => {
                    return Err(format!("it has no frame that ffmpeg can decode. {complaint}"));
                }
                Err(_) => {
                    // After a seek past the last frame, the length is still not known.
                    let length = (position > first).then_some(frame);
                    self.update(|reel| {
                        (reel.is_at_end, reel.length) = (true, length.or(reel.length));
                    });
                    if !self.wait_while(|reel| !reel.loops) {
                        break;
                    }
                    self.update(|reel| reel.is_at_end = false);
                    decoder = next_lap.take().map_or_else(|| clip.decode_from(0), Ok)?;
                    frame = 0;
                }
            }
        }
        Ok(())
    }
}

/// A video that is playing. It decodes nothing until it is first asked for a frame.
pub struct Video {
    clip: Clip,
    /// In frames, counting on through every loop.
    position: f64,
    shared: Option<Arc<Shared>>,
    shown: Option<Position>,
    time: f64,
    /// A seek waits until the last one has shown a frame, so that scrubbing shows some.
    sought: Option<f64>,
}

impl Video {
    pub fn new(clip: Clip, seconds: f64) -> Self {
        Self { clip, position: 0.0, shared: None, shown: None, time: 0.0, sought: Some(seconds) }
    }

    pub fn clip(&self) -> &Clip {
        &self.clip
    }

    pub fn seek(&mut self, seconds: f64) {
        self.sought = Some(seconds);
    }

    fn close(&mut self) {
        self.shown = None;
        if let Some(shared) = self.shared.take() {
            shared.update(|reel| reel.closed = true);
        }
    }

    /// Starts decoding at the present position.
    fn start(&mut self, loops: bool, length: Option<u64>) -> Arc<Shared> {
        self.close();
        let estimate = (self.clip.seconds * self.clip.rate).round().max(1.0);
        let frames = length.map_or(estimate, |length| length as f64);
        self.position = if loops {
            (self.position + ROUNDING) % frames
        } else {
            self.position.min(frames - 1.0)
        };
        let first = (self.position + ROUNDING) as u64;
        let reel = Reel { wanted: first, loops, length, ..Reel::default() };
        let shared = Arc::new(Shared { reel: Mutex::new(reel), changed: Condvar::new() });
        let (decoding, clip) = (Arc::clone(&shared), self.clip.clone());
        std::thread::spawn(move || {
            if let Err(fault) = decoding.decode(&clip, first) {
                decoding.update(|reel| reel.fault = Some(fault));
            }
        });
        Arc::clone(self.shared.insert(shared))
    }

    /// Waits until the first frame is there.
    pub fn cue(&mut self) -> Result<(), String> {
        let shown = self.advance(0.0, 1.0, true, true);
        self.shown = None;
        shown.fault.map_or(Ok(()), Err)
    }

    /// Plays on for `seconds`. With `exact` it waits for that very frame; without, it shows the
    /// latest one that has been decoded.
    pub fn advance(&mut self, seconds: f64, speed: f64, loops: bool, exact: bool) -> Shown {
        self.position += seconds * speed * self.clip.rate;
        let may_jump = exact || self.shown.is_some() || self.shared.is_none();
        if let Some(time) = self.sought.take_if(|_| may_jump) {
            self.close();
            (self.time, self.position) = (time, time * self.clip.rate);
        }
        let shared = match self.shared.clone() {
            None => self.start(loops, None),
            Some(shared) => {
                let reel = shared.lock();
                let reached = reel.ready.back().map(|last| last.position as f64);
                let (is_over, length) = (reel.is_at_end && !loops, reel.length);
                let lag = reached.map_or(0.0, |reached| (self.position - reached) / self.clip.rate);
                // A render decodes every frame, so that it depends on no estimate of the length.
                let is_behind = !exact && may_jump && reel.fault.is_none() && lag > MAX_LAG_SECONDS;
                drop(reel);
                if is_over {
                    self.position = self.position.min(reached.unwrap_or(0.0));
                }
                if is_behind && !is_over { self.start(loops, length) } else { shared }
            }
        };
        shared.update(|reel| {
            (reel.wanted, reel.loops) = ((self.position + ROUNDING) as u64, loops);
            // Frames of the next lap may have been decoded before the loop was turned off.
            let next_lap = reel.ready.iter().skip(1).position(|decoded| decoded.frame == 0);
            if let Some(index) = next_lap.filter(|_| !loops) {
                reel.wanted = reel.wanted.min(reel.ready[index].position);
                self.position = self.position.min(reel.wanted as f64);
            }
            reel.drop_passed();
        });
        let patience = match (exact, seconds > REST_SECONDS) {
            (true, _) => PATIENCE,
            (false, true) => PATIENCE_AFTER_REST,
            (false, false) => Duration::ZERO,
        };
        let mut reel = shared.lock();
        shared.changed.wait_while_for(&mut reel, |reel| !reel.has_wanted(), patience);
        let stalled = (exact && !reel.has_wanted()).then(|| "ffmpeg has stalled".to_owned());
        let new = reel.ready.front().filter(|decoded| Some(decoded.position) != self.shown);
        if let Some(decoded) = new {
            self.shown = Some(decoded.position);
            self.time = decoded.frame as f64 / self.clip.rate;
        }
        let pixels = new.map(|decoded| decoded.pixels.clone());
        Shown { pixels, fault: reel.fault.clone().or(stalled), time: self.time }
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        self.close();
    }
}
