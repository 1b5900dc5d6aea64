//! The child that plays the piece: its frame loop, and the calls that it answers between frames.

mod looks;

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::audience::Audience;
use super::camera::{Exposure, FRAME, Miniature, Recent, Shoot};
use super::forge::Forge;
use super::monitor::Monitor;
use super::player::Player;
use super::rehearsal::rehearse;
use super::{Calls, reply};
use crate::flash::Sample;
use crate::gpu::{Capture, Gpu, STALL};
use crate::protocol::{Answer, Call};
use crate::script::{Detail, Workshop};
use crate::{EngineError, Size, Status};

/// How often to see whether a frame, or a change's load, has finished.
const POLL: Duration = Duration::from_millis(1);
/// A software driver pauses for this many frame times between frames that nobody waits for.
const SOFTWARE_PAUSE: u32 = 4;
/// A look is answered with the screen's latest frame if that is no older than this.
const FRESH: Duration = Duration::from_millis(250);
/// What is drawn for the watchdog while a tab draws the real picture.
const GLIMPSE: Size = Size { width: 199, height: 113 };

struct Live<'a> {
    workshop: &'a Rc<Workshop>,
    gpu: &'a Gpu,
    player: Player,
    /// The moment that Hydra's clock has been brought up to.
    clock: Instant,
    audience: Audience,
    next_frame: Instant,
    in_flight: Option<Exposure>,
    recent: Recent,
    /// The player's revision that `recent` shows. `None` after a rest.
    seen: Option<u64>,
    shoots: Vec<Shoot>,
    /// Calls that wait for a session to ask.
    deferred: Vec<(u64, Call)>,
    frame_times: VecDeque<Instant>,
    frames_drawn: u64,
    forge: Forge,
    monitor: Option<Monitor>,
}

impl Live<'_> {
    fn advance(&mut self, frame: Option<bool>) -> Result<(), EngineError> {
        self.advance_to(Instant::now(), frame)
    }

    /// After a `moment` that is still to come, the clock stands until then.
    fn advance_to(&mut self, moment: Instant, frame: Option<bool>) -> Result<(), EngineError> {
        let elapsed = moment.saturating_duration_since(self.clock);
        self.clock += elapsed;
        self.player.advance(elapsed.as_secs_f64() * 1000.0, frame)
    }

    fn is_awake(&self) -> bool {
        self.audience.wants_pixels() || !self.shoots.is_empty() || self.player.is_changing()
    }

    fn is_current(&self) -> bool {
        self.seen == Some(self.player.revision)
    }

    /// Ticks until the present moment has reached the picture, through the outputs that it reads.
    fn tick_until_shown(&mut self, output: Option<u8>) -> Result<(), EngineError> {
        self.advance(Some(true))?;
        let motion = self.player.guard(|player| player.session.motion(output))?;
        (0..motion.map_or(0, |motion| motion.lag))
            .try_for_each(|_| self.player.advance(0.0, Some(true)))
    }

    /// Ticks, and starts drawing the frame. With `settle`, first until changes have reached it.
    fn expose(
        &mut self,
        output: Option<u8>,
        settle: bool,
    ) -> Result<Option<Exposure>, EngineError> {
        if settle {
            self.tick_until_shown(output)?
        } else {
            self.advance(Some(false))?
        }
        let frame = self
            .player
            .guard(|player| Ok((player.session.picture(output)?, player.session.time()?)))?;
        let Some((content, time)) = frame else { return Ok(None) };
        let unchanged = self.recent.latest.as_ref().filter(|latest| {
            (latest.capture.content, latest.capture.size) == (content.id, content.size)
        });
        let recipe = settle.then(|| content.miniature()).flatten();
        let capture = match unchanged {
            Some(latest) => Rc::clone(&latest.capture),
            None => Rc::new(self.gpu.capture(&content)?),
        };
        let miniature = recipe.map(|recipe| {
            let capture = Rc::new(self.gpu.capture(&recipe.with_latest_uniforms())?);
            Ok::<_, EngineError>(Miniature { capture, recipe })
        });
        let miniature = miniature.transpose()?;
        Ok(Some(Exposure { capture, miniature, time, at: self.clock }))
    }

    fn start_frame(&mut self) -> Result<(), EngineError> {
        let is_first = !self.is_current();
        if is_first {
            self.recent = Recent::default();
            self.seen = Some(self.player.revision);
        }
        self.gpu.many_frames_ahead.set(self.audience.feed_interval().is_some());
        // On a steady beat, which skips the beats that it has missed.
        let interval = self.audience.feed_interval().unwrap_or(FRAME);
        let (now, beat) = (Instant::now(), self.next_frame + interval);
        self.next_frame = if beat > now { beat.min(now + interval) } else { now + interval / 2 };
        self.in_flight = self.expose(None, is_first)?;
        if !is_first || self.player.must_tidy() {
            // While the GPU is busy.
            self.player.tidy()?;
        }
        Ok(())
    }

    fn finish_frame(&mut self) -> Result<(), EngineError> {
        let Some(frame) = self.in_flight.take_if(|frame| self.gpu.is_ready(&frame.capture)) else {
            let stalled = self.in_flight.as_ref().is_some_and(|frame| frame.at.elapsed() > STALL);
            return if stalled {
                Err(EngineError::Failed("a frame did not finish".into()))
            } else {
                Ok(())
            };
        };
        let now = Instant::now();
        self.show_to_monitor(&frame.capture, frame.at, Some(now - frame.at))?;
        if self.audience.feed_interval().is_some() {
            let rgba = self.gpu.read(&frame.capture, <[u8]>::to_vec)?;
            self.audience.offer(frame.capture.size, frame.time, rgba);
        } else if self.gpu.adapter.software {
            // Frames that are far apart would hide a strobe from the watchdog.
            let pause = if self.monitor.is_some() { 1 } else { SOFTWARE_PAUSE };
            self.next_frame = self.next_frame.max(now + ((now - frame.at) * pause).min(FRESH / 2));
        }
        self.frames_drawn += 1;
        self.frame_times.push_back(now);
        self.frame_times.retain(|&time| now - time <= Duration::from_secs(1));
        if self.is_current() {
            self.recent.push(frame.clone());
            for shoot in std::mem::take(&mut self.shoots) {
                if shoot.look.output.is_none() && shoot.due <= frame.at {
                    self.feed(shoot, std::slice::from_ref(&frame))?
                } else {
                    self.shoots.push(shoot)
                }
            }
        }
        Ok(())
    }

    fn show_to_monitor(
        &mut self,
        capture: &Capture,
        at: Instant,
        took: Option<Duration>,
    ) -> Result<(), EngineError> {
        self.monitor.take_if(|_| !self.audience.is_watching());
        let Some(monitor) = &mut self.monitor else { return Ok(()) };
        monitor.note_change(self.player.revised_at);
        monitor.add(self.gpu.read(capture, |rgba| Sample::of(capture.size, rgba))?, at, took);
        Ok(())
    }

    /// A frame of the code and the clock, while another surface draws the picture.
    fn follow(&mut self) -> Result<(), EngineError> {
        self.next_frame = Instant::now() + FRAME;
        let is_watched = self.audience.is_watching();
        self.workshop.detail.set(if is_watched { Detail::AtMost(GLIMPSE) } else { Detail::None });
        self.advance(Some(false))?;
        self.workshop.detail.set(Detail::Full);
        if is_watched && let Some(glimpse) = self.player.guard(|it| it.session.picture(None))? {
            self.show_to_monitor(&self.gpu.capture(&glimpse)?, self.clock, None)?;
        }
        self.player.tidy()
    }

    fn status(&mut self) -> Result<Option<Answer>, EngineError> {
        self.advance(None)?;
        let stage = self.player.guard(|player| player.session.stage())?;
        let (now, is_fading) = (Instant::now(), stage.as_ref().is_some_and(|stage| stage.fading));
        if let Some(monitor) = self.monitor.as_mut().filter(|_| is_fading) {
            monitor.note_change(now);
        }
        let status = stage.map(|stage| Status {
            vitals: self.monitor.as_ref().map(|monitor| monitor.vitals(now)),
            adapter: self.gpu.adapter.clone(),
            pid: std::process::id(),
            resting: !self.is_awake(),
            fps: self
                .frame_times
                .iter()
                .filter(|time| time.elapsed() <= Duration::from_secs(1))
                .count() as f64,
            frames_drawn: self.frames_drawn,
            shaders_compiled: self.gpu.compiler.compiled(),
            stage,
        });
        Ok(status.map(|status| Answer::Status(Box::new(status))))
    }

    fn handle(&mut self, id: u64, call: Call) -> Result<(), EngineError> {
        if !self.is_awake() {
            self.seen = None;
        }
        match call {
            Call::Look(_) => self.audience.call(),
            Call::Play { .. } if !self.audience.is_following() => self.audience.call(),
            Call::Follow => self.audience.follow(),
            Call::Watch => {
                if !self.audience.is_watching() || self.monitor.is_none() {
                    self.monitor = Some(Monitor::new(self.player.revised_at));
                }
                self.audience.watch();
            }
            Call::Feed { fps } => self.audience.feed(fps),
            _ => {}
        }
        let answered = match call {
            Call::Play { program, transition, time } => {
                // Time so far passed at the old speed.
                self.advance(None)?;
                return self.player.play(Some(id), program, transition, time);
            }
            Call::Prepare(sources) => {
                self.forge.order(self.workshop, id, sources);
                return Ok(());
            }
            Call::Rehearse(audition) => {
                let session = self.player.clean_session()?;
                reply(id, rehearse(self.workshop, &session, &audition));
                self.player.retire(session);
                return Ok(());
            }
            _ if self.player.is_restoring() => false,
            Call::Look(look) => self.look(id, look)?,
            Call::Status | Call::Watch | Call::Follow | Call::Feed { .. } => {
                self.status()?.map(|answer| reply(id, Ok(answer))).is_some()
            }
            Call::Functions => {
                let functions = self.player.guard(|player| player.session.functions())?;
                functions.map(|functions| reply(id, Ok(Answer::Functions(functions)))).is_some()
            }
            Call::Check(_) | Call::Preview(..) | Call::Inputs(_) | Call::Pulse => {
                reply(id, Err(EngineError::Failed("the live engine does not answer that".into())));
                true
            }
        };
        if !answered {
            self.deferred.push((id, call));
        }
        Ok(())
    }

    /// When the screen's next frame should start.
    fn frame_due(&self) -> Instant {
        let wanted =
            self.shoots.iter().filter(|shoot| shoot.look.output.is_none()).map(|shoot| shoot.due);
        wanted.fold(self.next_frame, Instant::min)
    }

    fn work(&mut self) -> Result<(), EngineError> {
        self.forge.deliver(self.workshop);
        self.player.resume()?;
        if !self.player.is_restoring() {
            std::mem::take(&mut self.deferred)
                .into_iter()
                .try_for_each(|(id, call)| self.handle(id, call))?;
        }
        self.finish_frame()?;
        self.shoot_outputs()?;
        // A change waits only for the first frame of the last one, so a burst skips compiling.
        let is_due = match self.in_flight {
            Some(_) => !self.is_current() && self.recent.latest.is_some(),
            None => !self.is_current() || self.frame_due() <= Instant::now(),
        };
        if self.is_awake() && is_due {
            self.start_frame()?;
        } else if !self.is_awake()
            && self.audience.is_following()
            && self.next_frame <= Instant::now()
        {
            self.follow()?;
        } else if self.player.untidy_since.is_some_and(|since| since.elapsed() >= FRESH) {
            // At rest, no frame follows the rehearsal of a write that was refused.
            self.player.tidy()?;
        }
        Ok(())
    }

    fn patience(&self) -> Duration {
        let is_waiting = self.player.is_changing() || self.forge.is_busy();
        if self.in_flight.is_some() || is_waiting || !self.deferred.is_empty() {
            POLL
        } else if self.is_awake() || self.audience.is_following() {
            self.shoots
                .iter()
                .map(|shoot| shoot.due)
                .fold(self.next_frame, Instant::min)
                .saturating_duration_since(Instant::now())
        } else if self.player.untidy_since.is_some() {
            FRESH
        } else {
            Duration::MAX
        }
    }
}

pub fn serve(workshop: &Rc<Workshop>, calls: &Calls) -> Result<(), EngineError> {
    let player = Player::new(workshop)?;
    let gpu = match workshop.gpu() {
        Ok(gpu) => gpu,
        Err(error) => {
            calls.iter().for_each(|(id, _)| reply(id, Err(error.clone())));
            return Ok(());
        }
    };
    let now = Instant::now();
    let mut live = Live {
        workshop,
        gpu,
        player,
        clock: now,
        audience: Audience::new(),
        next_frame: now,
        in_flight: None,
        recent: Recent::default(),
        seen: None,
        shoots: Vec::new(),
        deferred: Vec::new(),
        frame_times: VecDeque::new(),
        frames_drawn: 0,
        forge: Forge::start(gpu.compiler.clone())
            .map_err(|it| EngineError::Failed(it.to_string()))?,
        monitor: None,
    };
    loop {
        match calls.recv_timeout(live.patience()) {
            Ok((id, call)) => live.handle(id, call)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        live.work()?;
    }
}
