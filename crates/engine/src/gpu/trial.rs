//! Tries a heavy shader on a few pixels, then on more, to see whether a whole frame would end.

use std::time::{Duration, Instant};

use super::Gpu;
use crate::content::{Content, Pass, State};
use crate::{EngineError, Size};

/// Windows resets a GPU that takes longer than this over one frame.
const MAX_FRAME: Duration = Duration::from_secs(2);
/// A draw this long says enough about the full size.
const ENOUGH: Duration = Duration::from_millis(250);
const FIRST_SIDE: u32 = 8;

pub enum Overload {
    EndlessLoop,
    TooSlow { frame: Duration },
}

fn area(size: Size) -> f64 {
    f64::from(size.width) * f64::from(size.height)
}

impl Gpu {
    pub fn trial(&self, full: Size, pass: &Pass) -> Result<Option<Overload>, EngineError> {
        let translation = &pass.shader.program.translation;
        let Some(heavy) = &translation.heavy else { return Ok(None) };
        let pipeline = self.compiler.pipeline(&heavy.trial, &translation.interface, pass.turned, 1);

        // The first size comes twice, because the first draw includes compiling.
        let sides = std::iter::once(FIRST_SIDE)
            .chain(std::iter::successors(Some(FIRST_SIDE), |side| Some(side * 2)));
        for (attempt, side) in sides.enumerate() {
            let size = Size { width: side.min(full.width), height: side.min(full.height) };
            let started = Instant::now();
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let canvas = self.run_pass(&mut encoder, size, &pass.resized(size), &pipeline);
            let capture = self.copy_out(encoder, &Content::new(size, State::Drawn(canvas)))?;
            if self.read(&capture, |rgba| rgba.chunks_exact(4).any(|pixel| pixel[3] > 0))? {
                return Ok(Some(Overload::EndlessLoop));
            }
            let frame = started.elapsed().mul_f64(area(full) / area(size));
            if attempt > 0 && frame <= MAX_FRAME {
                break;
            }
            // A small draw that was slow may only have been held up, or have left most cores idle.
            if attempt > 0 && (size == full || (side >= 64 && started.elapsed() > ENOUGH)) {
                return Ok(Some(Overload::TooSlow { frame }));
            }
        }
        Ok(None)
    }
}
