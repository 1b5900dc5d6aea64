//! Answers looks from the live child's frames.

use std::rc::Rc;
use std::time::Instant;

use super::{FRESH, Live};
use crate::child::camera::{Exposure, FRAME, Shoot};
use crate::child::player::Player;
use crate::child::reply;
use crate::content::Content;
use crate::gpu::Capture;
use crate::protocol::Answer;
use crate::{EngineError, Look};

const MAX_SHOOTS: usize = 64;

impl Live<'_> {
    /// Ticks, and starts drawing a miniature to compare with `earlier`, which shows `since`.
    fn later_miniature(
        &mut self,
        output: Option<u8>,
        earlier: &Rc<Content>,
        since: Instant,
    ) -> Result<Option<Capture>, EngineError> {
        self.advance_to(Instant::now().max(since + FRAME), Some(true))?;
        let later = self.player.guard(|Player { session, .. }| {
            // The next frame would need other outputs drawn in full.
            Ok(if session.motion(output)?.lag > 0 {
                Some(earlier.with_latest_uniforms())
            } else {
                session.picture(output)?.miniature()
            })
        })?;
        later.flatten().map(|later| self.gpu.capture(&later)).transpose()
    }

    /// Answers the look if these frames complete it, and otherwise keeps it waiting.
    pub(super) fn feed(
        &mut self,
        mut shoot: Shoot,
        frames: &[Exposure],
    ) -> Result<(), EngineError> {
        // Started first, so that it is drawn while the frame is being scaled.
        let later = match frames {
            [frame] => shoot
                .miniature_to_compare(frame)
                .map(|earlier| self.later_miniature(shoot.look.output, &earlier, frame.at))
                .transpose()?
                .flatten(),
            _ => None,
        };
        let mut picture = None;
        for frame in frames {
            if picture.is_none() {
                picture = shoot.add(self.gpu, frame)?;
            }
        }
        if let Some(later) = later {
            picture = shoot.add_miniature(self.gpu, &later, self.clock)?;
        }
        match picture {
            Some(picture) => reply(shoot.call, Ok(Answer::Picture(picture))),
            None => self.shoots.push(shoot),
        }
        Ok(())
    }

    pub(super) fn shoot_outputs(&mut self) -> Result<(), EngineError> {
        for shoot in std::mem::take(&mut self.shoots) {
            let is_due = shoot.look.output.is_some() && shoot.due <= Instant::now();
            let frame = if is_due { self.expose(shoot.look.output, true)? } else { None };
            self.feed(shoot, frame.as_slice())?;
        }
        Ok(())
    }

    pub(super) fn look(&mut self, id: u64, look: Look) -> Result<bool, EngineError> {
        if self.shoots.len() >= MAX_SHOOTS {
            reply(
                id,
                Err(EngineError::Failed(format!("{MAX_SHOOTS} looks are under way already"))),
            );
            return Ok(true);
        }
        let Some(motion) = self.player.guard(|player| player.session.motion(look.output))? else {
            return Ok(false);
        };
        let is_fresh = self.is_current()
            && self.recent.latest.as_ref().is_some_and(|latest| latest.at.elapsed() <= FRESH);
        let at_hand: Vec<_> = self
            .recent
            .pair()
            .filter(|_| is_fresh && look.output.is_none() && look.frames == 1)
            .cloned()
            .collect();
        let mut shoot = Shoot::new(id, look, motion.moves_in_steps);
        if let Some(frame) = self.in_flight.as_ref().filter(|_| self.is_current()) {
            shoot.due = frame.at;
        }
        self.feed(shoot, &at_hand)?;
        Ok(true)
    }
}
