//! Plays a program ahead, unseen, to count its flashes and to time its frame.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::flash::{self, Flash, FlashMeter, Sample};
use crate::gpu::{Capture, Gpu};
use crate::protocol::{Answer, Audition};
use crate::script::{Detail, Fault, Motion, Session, Workshop};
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
const SECOND_OPINION: Size = Size { width: 181, height: 102 };

/// Frames on their way back from the GPU, each with its time.
type Batch = Vec<(f64, Capture)>;

/// How far a rehearsal has played.
struct Clock {
    started: Instant,
    seconds: f64,
    step: f64,
    /// The id of the last frame.
    shown: u64,
}

impl Clock {
    fn is_late(&self) -> bool {
        self.started.elapsed() > TIME_LIMIT
    }

    fn tick(&mut self, session: &Session) -> Result<(), Fault> {
        let ticking = Instant::now();
        session.tick(self.step * 1000.0, false)?;
        self.seconds += self.step;
        if self.is_late() {
            // A slow script makes fewer frames on the screen too.
            self.step = self.step.max(ticking.elapsed().as_secs_f64());
        }
        Ok(())
    }
}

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

    /// How many seconds to look at, given what has been seen so far.
    fn span(&self, motion: Motion, worst: Flash, clock: &Clock) -> f64 {
        if clock.is_late() {
            GLANCE_SECONDS
        } else if self.audition.is_thorough {
            SHOW_SECONDS
        } else if motion.moves_in_steps
            || self.glide_seconds() > 0.0
            || worst.flashes_per_second >= 1.0
        {
            LONG_SECONDS
        } else {
            GLANCE_SECONDS
        }
    }

    fn glide_seconds(&self) -> f64 {
        self.audition.knob.as_ref().map_or(0.0, |knob| knob.seconds)
    }

    /// Ticks towards `span`, and starts drawing those frames. `None` once it has been reached.
    fn next_batch(&self, clock: &mut Clock, span: f64) -> Result<Option<Batch>, Fault> {
        let is_over = |clock: &Clock| clock.seconds >= span - FRAME_SECONDS / 2.0;
        if is_over(clock) {
            return Ok(None);
        }
        let (mut times, mut frames) = (Vec::new(), Vec::new());
        for _ in 0..FRAMES_PER_BATCH {
            if clock.seconds < self.glide_seconds() {
                let inputs = inputs_after(self.audition, clock.seconds + clock.step);
                self.session.rehearse_inputs(inputs)?;
            }
            clock.tick(self.session)?;
            // The same frame again cannot add a flash.
            let frame = self.session.picture(None)?;
            if std::mem::replace(&mut clock.shown, frame.id) != frame.id {
                times.push(clock.seconds);
                frames.push(frame);
            }
            if is_over(clock) {
                break;
            }
        }
        Ok(Some(times.into_iter().zip(self.gpu.capture_all(frames)?).collect()))
    }

    /// The worst second, and how many seconds were seen. It looks no further once that is `enough`.
    fn flashes(&self, enough: f64) -> Result<(Flash, f64), Fault> {
        let Self { gpu, session, .. } = self;
        let motion = session.motion(None)?;
        (0..=motion.lag).try_for_each(|_| session.tick(0.0, true))?;
        // The driver compiles while the script runs ahead.
        let first = session.picture(None)?;
        let mut drawing = Some(vec![(0.0, gpu.capture(&first)?)]);
        let mut clock =
            Clock { started: Instant::now(), seconds: 0.0, step: FRAME_SECONDS, shown: first.id };
        let (mut meter, mut worst) = (FlashMeter::new(), Flash::default());
        while let Some(drawn) = drawing.filter(|_| worst.flashes_per_second < enough) {
            let span = self.span(motion, worst, &clock);
            drawing = self.next_batch(&mut clock, span)?;
            for (time, capture) in drawn {
                let sample = gpu.read(&capture, |rgba| Sample::of(capture.size, rgba))?;
                worst = worst.worse(meter.add(&sample, time));
            }
        }
        Ok((worst, clock.seconds))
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
    let (mut flash, mut seconds) = run.flashes(f64::INFINITY)?;
    let frame_ms = run.frame_ms()?;
    let shaders = if audition.is_fed { run.session.shaders_drawn() } else { Vec::new() };
    if flash.breaks_rule() {
        let session = Session::new(workshop, false)?;
        (flash, seconds) = Run::start(workshop, &session, audition, SECOND_OPINION)?
            .flashes(flash.flashes_per_second)?;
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
