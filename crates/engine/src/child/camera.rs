//! Looks at the live picture. A look never draws a frame that the screen has just drawn anyway.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::content::Content;
use crate::gpu::{Capture, Gpu};
use crate::picture::{self, Shot};
use crate::{EngineError, Look, Picture};

pub const FRAME: Duration = Duration::from_micros(16_667);
/// Motion is measured against a frame about this old, once there is one.
const MOTION_SPAN: Duration = Duration::from_millis(500);
/// Two equal frames closer than this prove nothing, since slow motion is lost in 8 bits.
const STILL_SPAN: Duration = Duration::from_millis(150);

/// One frame of the screen or of an output.
#[derive(Clone)]
pub struct Exposure {
    pub capture: Rc<Capture>,
    /// Taken with the first frame after a change, when there is no earlier one to compare with.
    pub miniature: Option<Miniature>,
    /// Hydra's `time`.
    pub time: f64,
    pub at: Instant,
}

#[derive(Clone)]
pub struct Miniature {
    pub capture: Rc<Capture>,
    /// Never drawn, so that it can be drawn again for a later moment.
    pub recipe: Rc<Content>,
}

/// The screen's latest frame and two older ones, all since the last change or rest.
#[derive(Default)]
pub struct Recent {
    pub latest: Option<Exposure>,
    earlier: Option<Exposure>,
    earliest: Option<Exposure>,
}

impl Recent {
    pub fn push(&mut self, exposure: Exposure) {
        let previous = self.latest.replace(exposure);
        let age = |old: &Exposure| {
            previous.as_ref().map_or(Duration::ZERO, |previous| previous.at - old.at)
        };
        if self.earlier.as_ref().is_none_or(|earlier| age(earlier) >= MOTION_SPAN) {
            self.earliest = std::mem::replace(&mut self.earlier, previous);
        }
    }

    /// Oldest first.
    pub fn pair(&self) -> impl Iterator<Item = &Exposure> {
        self.earliest.as_ref().or(self.earlier.as_ref()).into_iter().chain(&self.latest)
    }
}

/// A look that is collecting its frames.
pub struct Shoot {
    pub call: u64,
    pub look: Look,
    /// When it needs its next frame.
    pub due: Instant,
    moves_in_steps: bool,
    first: Option<Exposure>,
    shots: Vec<Shot>,
}

impl Shoot {
    pub fn new(call: u64, look: Look, moves_in_steps: bool) -> Self {
        Self { call, look, due: Instant::now(), moves_in_steps, first: None, shots: Vec::new() }
    }

    /// A miniature may show motion for far less than a second frame costs.
    pub fn miniature_to_compare(&self, frame: &Exposure) -> Option<Rc<Content>> {
        let is_wanted = self.look.frames == 1 && self.first.is_none();
        frame.miniature.as_ref().filter(|_| is_wanted).map(|miniature| Rc::clone(&miniature.recipe))
    }

    /// Returns the picture if `later` shows motion. Only whole frames can show that there is none.
    pub fn add_miniature(
        &mut self,
        gpu: &Gpu,
        later: &Capture,
        at: Instant,
    ) -> Result<Option<Picture>, EngineError> {
        let Some(first) = &mut self.first else { return Ok(None) };
        let Some(earlier) = first.miniature.take() else { return Ok(None) };
        let shot = |capture: &Capture, taken: Duration| {
            gpu.read(capture, |rgba| {
                Shot::new(&self.look, capture.size, rgba, 0.0, taken.as_secs_f64())
            })
        };
        let pair = [shot(&earlier.capture, Duration::ZERO)?, shot(later, at - first.at)?];
        let moves = self.moves_in_steps || pair[0].difference(&pair[1]) > 0.0;
        Ok(moves.then(|| picture::compose(&self.shots, &pair, self.moves_in_steps)))
    }

    /// Returns the picture once this frame completes it.
    pub fn add(&mut self, gpu: &Gpu, exposure: &Exposure) -> Result<Option<Picture>, EngineError> {
        let first = self.first.get_or_insert_with(|| exposure.clone());
        let (capture, since_first) =
            (&exposure.capture, exposure.at.saturating_duration_since(first.at));
        let shot = |rgba: &[u8]| {
            Shot::new(&self.look, capture.size, rgba, exposure.time, since_first.as_secs_f64())
        };
        self.shots.push(gpu.read(capture, shot)?);

        let is_complete = if self.look.frames > 1 {
            let share = self.shots.len() as f64 / f64::from(self.look.frames - 1);
            self.due = first.at + Duration::from_secs_f64(self.look.seconds * share);
            self.shots.len() >= self.look.frames as usize
        } else if let [before, after] = &self.shots[..] {
            let cannot_move = capture.content == first.capture.content;
            let is_settled = cannot_move
                || self.moves_in_steps
                || since_first >= STILL_SPAN
                || before.difference(after) > 0.0;
            if !is_settled {
                self.shots.pop();
                self.due = first.at + STILL_SPAN;
            }
            is_settled
        } else {
            self.due = first.at + FRAME;
            false
        };
        Ok(is_complete.then(|| picture::compose_look(&self.look, &self.shots, self.moves_in_steps)))
    }
}
