//! The live Hydra and the program that it plays. Whatever a change does, a good program stays on.

use std::rc::Rc;
use std::time::Instant;

use super::{announce, reply};
use crate::protocol::Answer;
use crate::script::{Fault, Progress, Session, Workshop};
use crate::{Block, EngineError, Event, Problem, Report, Transition};

/// As many as a change uses: one to rehearse it, and one to play it.
const SESSIONS_PER_CHANGE: usize = 2;
/// In a burst of changes, tidying waits no longer than this.
const MAX_UNTIDY_CHANGES: u64 = 2;

/// A change that is waiting for a load or a timer.
struct Change {
    /// The call to answer. The player's own recoveries have none.
    call: Option<u64>,
    program: Vec<Block>,
    /// Set when the change is built beside the playing session, to replace it.
    aside: Option<Session>,
    restores: bool,
}

pub struct Player {
    workshop: Rc<Workshop>,
    pub session: Session,
    /// Clean sessions for the next change, and used ones that wait to be freed.
    spares: Vec<Session>,
    retired: Vec<Session>,
    pub untidy_since: Option<Instant>,
    program: Vec<Block>,
    change: Option<Change>,
    /// The session was stopped midway or holds half a change, so it must not run again.
    broken: bool,
    /// Hydra's `time` as last seen, for when the session cannot say.
    time: f64,
    /// Counts the changes that have reached the picture.
    pub revision: u64,
    pub revised_at: Instant,
    tidied: u64,
}

impl Player {
    pub fn new(workshop: &Rc<Workshop>) -> Result<Self, EngineError> {
        let session = Session::new(workshop, false)?;
        Ok(Self {
            workshop: Rc::clone(workshop),
            session,
            spares: Vec::new(),
            retired: Vec::new(),
            untidy_since: None,
            program: Vec::new(),
            change: None,
            broken: false,
            time: 0.0,
            revision: 0,
            revised_at: Instant::now(),
            tidied: 0,
        })
    }

    pub fn clean_session(&mut self) -> Result<Session, EngineError> {
        self.spares.pop().map_or_else(|| Session::new(&self.workshop, false), Ok)
    }

    pub fn retire(&mut self, session: Session) {
        self.untidy_since.get_or_insert_with(Instant::now);
        self.retired.insert(0, session);
        self.retired.truncate(SESSIONS_PER_CHANGE);
    }

    pub fn must_tidy(&self) -> bool {
        self.revision - self.tidied > MAX_UNTIDY_CHANGES
    }

    /// The work that a change leaves, which can wait until its first frame has been seen.
    pub fn tidy(&mut self) -> Result<(), EngineError> {
        self.retired.clear();
        self.untidy_since = None;
        if std::mem::replace(&mut self.tidied, self.revision) != self.revision {
            self.session.collect_garbage();
            self.workshop.forget_old_shaders(self.program.len());
            return_free_memory();
        }
        while self.spares.len() < SESSIONS_PER_CHANGE {
            self.spares.push(Session::new(&self.workshop, false)?);
        }
        Ok(())
    }

    pub fn is_changing(&self) -> bool {
        self.change.is_some()
    }

    /// There is no session to ask until the change under way has finished.
    pub fn is_restoring(&self) -> bool {
        self.broken || self.change.as_ref().is_some_and(|change| change.restores)
    }

    pub fn play(
        &mut self,
        call: Option<u64>,
        program: Vec<Block>,
        transition: Transition,
        time: Option<f64>,
    ) -> Result<(), EngineError> {
        let mut restores = transition == Transition::Restore;
        if let Some(overtaken) = self.change.take() {
            self.broken |= overtaken.aside.is_none() || overtaken.restores;
            if let Some(call) = overtaken.call {
                reply(call, Err(EngineError::Failed("a later change overtook this one".into())));
            }
        }
        // Blocks that failed before must not stop a change that only builds on them.
        restores |= self.broken && transition != Transition::Replace;
        self.time = time.unwrap_or(self.time);
        let is_untouched = self.revision == 0 && !self.broken;
        let starts_clean = restores || transition == Transition::Replace;
        let aside = if starts_clean && !is_untouched { Some(self.clean_session()?) } else { None };
        let fade = if let Transition::Fade { seconds } = transition { seconds } else { 0.0 };
        let session = aside.as_ref().unwrap_or(&self.session);
        let begun = if starts_clean { session.set_time(self.time) } else { Ok(()) }
            .and_then(|()| session.begin(&program, &[], fade));
        let change = Change { call, program, aside, restores };
        match begun {
            Ok(()) => self.carry_on(change),
            Err(fault) => self.abandon(change, fault),
        }
    }

    /// Goes on with the change under way, if there is one.
    pub fn resume(&mut self) -> Result<(), EngineError> {
        self.change.take().map_or(Ok(()), |change| self.carry_on(change))
    }

    fn carry_on(&mut self, change: Change) -> Result<(), EngineError> {
        let session = change.aside.as_ref().unwrap_or(&self.session);
        match session.resume() {
            Ok(Progress::Done) => match session.report() {
                Ok(report) => self.finish(change, report),
                Err(fault) => self.abandon(change, fault),
            },
            Ok(Progress::NeedsCleanSession) => {
                self.broken = true;
                self.play(change.call, change.program, Transition::Replace, None)
            }
            Ok(Progress::WaitingForLoad | Progress::WaitingForTimer) => {
                self.change = Some(change);
                Ok(())
            }
            Err(fault) => self.abandon(change, fault),
        }
    }

    fn finish(&mut self, change: Change, mut report: Report) -> Result<(), EngineError> {
        // What the dry run tolerated, and what was broken before this change, does not stop it.
        let is_old = |problem: &Problem| {
            change.program.iter().any(|block| {
                Some(&block.name) == problem.block.as_ref() && self.program.contains(block)
            })
        };
        // A tab has tested such a piece. Here, what depends on the browser's part is bound to fail.
        if report.blocks.iter().any(|block| block.needs_browser) {
            report.errors.clear();
        }
        let (tolerated, errors): (Vec<_>, _) =
            report.errors.into_iter().partition(|problem| problem.tolerable || is_old(problem));
        report.errors = errors;
        tolerated.iter().cloned().map(Event::Warning).for_each(announce);
        report.warnings.extend(tolerated);
        if !report.errors.is_empty() && !change.restores {
            return self.refuse(change, report);
        }
        if let Some(session) = &change.aside
            && let Err(fault) = session.inherit(&self.session)
        {
            return self.abandon(change, fault);
        }
        if let Some(call) = change.call {
            reply(call, Ok(Answer::Report(report)));
        }
        if let Some(session) = change.aside {
            let replaced = std::mem::replace(&mut self.session, session);
            self.retire(replaced);
        }
        self.program = change.program;
        self.broken = false;
        (self.revision, self.revised_at) = (self.revision + 1, Instant::now());
        // A restored sketch has had its `time = 0` already.
        if change.restores {
            self.guard(|player| player.session.set_time(player.time)).map(drop)
        } else {
            Ok(())
        }
    }

    fn refuse(&mut self, change: Change, report: Report) -> Result<(), EngineError> {
        if let Some(call) = change.call {
            reply(call, Ok(Answer::Report(report)));
        }
        self.broken |= change.aside.is_none();
        if self.broken {
            self.play(None, self.program.clone(), Transition::Restore, None)
        } else {
            Ok(())
        }
    }

    fn abandon(&mut self, mut change: Change, fault: Fault) -> Result<(), EngineError> {
        let problem = match fault {
            Fault::Sketch(problem) => *problem,
            Fault::Engine(error) => return Err(error),
        };
        if !change.restores {
            return self.refuse(change, Report { errors: vec![problem], ..Report::default() });
        }
        self.broken = true;
        silence(&mut change.program, problem)?;
        self.play(change.call, change.program, Transition::Restore, None)
    }

    /// Runs `work` on the live session. If a sketch misbehaves in it, the rest of the piece plays on.
    pub fn guard<T>(
        &mut self,
        work: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, EngineError> {
        if self.broken {
            return Ok(None);
        }
        let problem = match work(self) {
            Ok(value) => return Ok(Some(value)),
            Err(Fault::Engine(error)) => return Err(error),
            Err(Fault::Sketch(problem)) => *problem,
        };
        self.broken = true;
        let is_new = |change: &Change| {
            change.aside.is_none()
                && change.program.iter().any(|block| {
                    Some(&block.name) == problem.block.as_ref() && !self.program.contains(block)
                })
        };
        match self.change.take() {
            Some(change) if change.restores || is_new(&change) => {
                self.abandon(change, Fault::Sketch(Box::new(problem)))?
            }
            change => {
                self.change = change;
                silence(&mut self.program, problem)?;
                self.play(None, self.program.clone(), Transition::Restore, None)?;
            }
        }
        Ok(None)
    }

    /// Lets `milliseconds` pass. With `frame`, the last of them make a frame; its flag forces one.
    pub fn advance(&mut self, milliseconds: f64, frame: Option<bool>) -> Result<(), EngineError> {
        // After a rest, `update` must not be told that one frame took minutes.
        const LONGEST_FRAME_MS: f64 = 250.0;
        let time = self.guard(|Self { session, change, .. }| {
            let ticked = if frame.is_some() { milliseconds.min(LONGEST_FRAME_MS) } else { 0.0 };
            session.skip(milliseconds - ticked)?;
            if let Some(force) = frame {
                session.tick(ticked, force)?;
            }
            // A change under way reports its own problems.
            if change.as_ref().is_none_or(|change| change.aside.is_some()) {
                session.problems()?.into_iter().map(Event::Warning).for_each(announce);
            }
            session.time()
        })?;
        self.time = time.unwrap_or(self.time);
        match self.change.take() {
            Some(change) => {
                match change.aside.as_ref().map_or(Ok(()), |aside| aside.idle(milliseconds)) {
                    Ok(()) => self.carry_on(change),
                    Err(fault) => self.abandon(change, fault),
                }
            }
            None => Ok(()),
        }
    }
}

/// Takes the block that `problem` names out of the program, or else the newest, and says so.
fn silence(program: &mut Vec<Block>, problem: Problem) -> Result<(), EngineError> {
    let block = crate::supervisor::remove_culprit(program, &problem)
        .ok_or_else(|| EngineError::Failed(problem.message.clone()))?;
    announce(Event::Misbehaved { block, problem });
    Ok(())
}

/// A driver's compiler needs many megabytes for a moment, which glibc would keep for good.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
