//! Plays a program ahead, unseen, to count its flashes and to time its frame.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::flash::{self, Flash, FlashMeter, Sample};
use crate::gpu::Gpu;
use crate::protocol::{Answer, Audition};
use crate::script::{Detail, Fault, Session, Workshop};
use crate::{EngineError, Rehearsal, Report, Size};

const FRAME_SECONDS: f64 = 1.0 / 60.0;
/// Long enough for seven transitions just past the rule.
const GLANCE_SECONDS: f64 = 1.25;
/// For a picture that swings, has timers or steps through arrays, and for any during a show.
const LONG_SECONDS: f64 = 4.0;
const SHOW_SECONDS: f64 = 8.0;
/// The real time after which it looks no further than a glance.
const TIME_LIMIT: Duration = Duration::from_secs(1);
const FRAMES_PER_BATCH: usize = 15;
/// Stripes as fine as the grid can look like a flash on it, so a second size must agree.
const SECOND_OPINION: Size = Size { width: 250, height: 141 };

struct Run<'a> {
    workshop: &'a Workshop,
    gpu: &'a Gpu,
    session: &'a Session,
    audition: &'a Audition,
}

/// The snapshot that a rehearsal hears, `seconds` after its start.
fn inputs_after(audition: &Audition, seconds: f64) -> String {
    let mut snapshot: serde_json::Value =
        serde_json::from_str(&audition.inputs).unwrap_or_default();
    snapshot["isRehearsal"] = true.into();
    if let Some(knob) = &audition.knob {
        snapshot["knobs"][&knob.name] = knob.value_after(seconds).into();
    }
    snapshot.to_string()
}

impl<'a> Run<'a> {
    fn start(
        workshop: &'a Rc<Workshop>,
        session: &'a Session,
        audition: &'a Audition,
        size: Size,
    ) -> Result<Self, Fault> {
        workshop.detail.set(Detail::AtMost(size));
        session.begin_rehearsal(&inputs_after(audition, 0.0));
        session.set_time(audition.time)?;
        session.apply_now(&audition.program, &[])?;
        Ok(Self { workshop, gpu: workshop.gpu()?, session, audition })
    }

    /// The worst second, and how many seconds were seen.
    fn flashes(&self) -> Result<(Flash, f64), Fault> {
        let Self { gpu, session, audition, .. } = self;
        let motion = session.motion(None)?;
        let glide_seconds = audition.knob.as_ref().map_or(0.0, |knob| knob.seconds);
        (0..=motion.lag).try_for_each(|_| session.tick(0.0, true))?;
        // The driver compiles while the script runs ahead.
        let first = session.picture(None)?;
        let mut last_shown = first.id;
        let mut drawing = Some((vec![0.0], gpu.capture_all(vec![first])?));
        let (mut meter, mut worst) = (FlashMeter::new(), Flash::default());
        let (started, mut seconds, mut step) = (Instant::now(), 0.0, FRAME_SECONDS);
        while let Some((drawn_at, captures)) = drawing.take() {
            let wanted = if started.elapsed() > TIME_LIMIT {
                GLANCE_SECONDS
            } else if audition.is_thorough {
                SHOW_SECONDS
            } else if motion.moves_in_steps
                || glide_seconds > 0.0
                || worst.flashes_per_second >= 1.0
            {
                LONG_SECONDS
            } else {
                GLANCE_SECONDS
            };
            let (mut times, mut frames) = (Vec::new(), Vec::new());
            let is_over = |seconds| seconds >= wanted - FRAME_SECONDS / 2.0;
            let has_more = !is_over(seconds);
            for _ in 0..FRAMES_PER_BATCH {
                if is_over(seconds) {
                    break;
                }
                if seconds < glide_seconds {
                    session.rehearse_inputs(inputs_after(audition, seconds + step))?;
                }
                let ticking = Instant::now();
                session.tick(step * 1000.0, false)?;
                seconds += step;
                // A slow script makes fewer frames on the screen too.
                let took = ticking.elapsed().as_secs_f64();
                step = if started.elapsed() > TIME_LIMIT { took.max(step) } else { step };
                // The same frame again cannot add a flash.
                let frame = session.picture(None)?;
                if std::mem::replace(&mut last_shown, frame.id) != frame.id {
                    times.push(seconds);
                    frames.push(frame);
                }
            }
            if has_more {
                drawing = Some((times, gpu.capture_all(frames)?));
            }
            for (time, capture) in drawn_at.into_iter().zip(captures) {
                let sample = gpu.read(&capture, |rgba| Sample::of(capture.size, rgba))?;
                worst = worst.worse(meter.add(&sample, time));
            }
        }
        Ok((worst, seconds))
    }

    /// The script's time and the drawing's, for the screen and for feedback that nobody watches.
    fn time_frame(&self) -> Result<(Duration, Duration), Fault> {
        let Self { gpu, session, .. } = self;
        let started = Instant::now();
        session.tick(FRAME_SECONDS * 1000.0, true)?;
        let script = started.elapsed();
        let mut unwatched = Vec::new();
        for output in (0..4).map(Some) {
            if session.motion(output)?.reads_outputs {
                unwatched.push(session.picture(output)?);
            }
        }
        let screen = session.picture(None)?;
        let drawing = gpu.time(|| {
            gpu.draw(&unwatched)?;
            gpu.read(&gpu.capture(&screen)?, |_| ())
        })?;
        Ok((script, drawing))
    }

    fn frame_ms(&self) -> Result<f64, Fault> {
        // A software driver's time goes with the area, and its whole frames are slow to come by.
        let (divisor, frames) = match (self.gpu.adapter.software, self.audition.is_thorough) {
            (true, false) => (3, 1 + u32::from(self.session.motion(None)?.reads_outputs)),
            _ => (1, 4),
        };
        self.workshop.detail.set(Detail::DividedBy(divisor));
        let (started, mut costs) = (Instant::now(), Vec::new());
        while costs.len() < frames as usize && (costs.is_empty() || started.elapsed() < TIME_LIMIT)
        {
            let (script, drawing) = self.time_frame()?;
            costs.push(script + drawing * divisor * divisor);
        }
        // The first frames may draw fewer outputs, or allocate them.
        let least = costs[costs.len() / 2..].iter().min().copied().unwrap_or_default();
        Ok((least.as_secs_f64() * 1e4).round() / 10.0)
    }
}

fn measure(
    workshop: &Rc<Workshop>,
    session: &Session,
    audition: &Audition,
) -> Result<Rehearsal, Fault> {
    let run = Run::start(workshop, session, audition, flash::GRID)?;
    run.gpu.many_frames_ahead.set(audition.is_fed);
    let (mut flash, mut seconds) = run.flashes()?;
    let frame_ms = run.frame_ms()?;
    let shaders = if audition.is_fed { run.session.shaders_drawn() } else { Vec::new() };
    if flash.breaks_rule() {
        let session = Session::new(workshop, false)?;
        (flash, seconds) = Run::start(workshop, &session, audition, SECOND_OPINION)?.flashes()?;
    }
    Ok(Rehearsal { frame_ms, flash, seconds: (seconds * 100.0).round() / 100.0, shaders })
}

/// Uses up `session`, which must be clean.
pub fn rehearse(
    workshop: &Rc<Workshop>,
    session: &Session,
    audition: &Audition,
) -> Result<Answer, EngineError> {
    let measured = measure(workshop, session, audition);
    workshop.detail.set(Detail::Full);
    match measured {
        Ok(rehearsal) => Ok(Answer::Rehearsal(rehearsal)),
        Err(Fault::Sketch(problem)) => {
            Ok(Answer::Report(Report { errors: vec![*problem], ..Report::default() }))
        }
        Err(Fault::Engine(error)) => Err(error),
    }
}
