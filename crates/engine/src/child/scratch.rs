//! The child that tries code out: dry runs, previews and rehearsals, each in a Hydra that is then thrown away.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::rehearsal::rehearse;
use super::{Calls, reply};
use crate::picture::{self, Shot};
use crate::protocol::{Answer, Call, Candidate};
use crate::script::{Fault, Session, Workshop};
use crate::{EngineError, Look, Picture, Problem, Report};

const FRAME_MS: f64 = 1000.0 / 60.0;
/// How many frames feedback gets to build up before a preview, and how long they may take.
const WARM_UP_FRAMES: u32 = 60;
const WARM_UP_LIMIT: Duration = Duration::from_millis(500);
/// How long the frames between the cells of a contact sheet may take, in all.
const SHEET_LIMIT: Duration = Duration::from_secs(2);
/// The time between the two frames that show whether a preview moves.
const MOTION_MS: f64 = 250.0;

fn check(
    workshop: &Rc<Workshop>,
    session: &Session,
    candidate: &Candidate,
) -> Result<Report, EngineError> {
    workshop.inputs.set(&candidate.inputs);
    let mut report = session.dry_run(&candidate.program, &candidate.written, candidate.time)?;
    let is_untouched = |problem: &Problem| {
        problem.block.as_ref().is_some_and(|block| !candidate.written.contains(block))
    };
    if report.errors.iter().any(is_untouched) && !candidate.baseline.is_empty() {
        let before =
            Session::new(workshop, true)?.dry_run(&candidate.baseline, &[], candidate.time)?.errors;
        let was_there = |problem: &Problem| {
            before.iter().any(|old| {
                (&old.block, old.line, old.kind) == (&problem.block, problem.line, problem.kind)
            })
        };
        // A run that was stopped has no facts about its blocks, and has not tested the new code.
        let was_stopped = report.blocks.is_empty();
        report
            .errors
            .retain(|problem| was_stopped || !(is_untouched(problem) && was_there(problem)));
    }
    Ok(report)
}

/// Moves on by `milliseconds`: frame by frame while `limit` lasts, then in one step.
fn play_on(session: &Session, mut milliseconds: f64, limit: Duration) -> Result<(), Fault> {
    let started = Instant::now();
    while milliseconds > 1.5 * FRAME_MS && started.elapsed() < limit {
        session.tick(FRAME_MS, false)?;
        milliseconds -= FRAME_MS;
    }
    session.tick(milliseconds, true)
}

fn photograph(
    workshop: &Rc<Workshop>,
    candidate: &Candidate,
    look: &Look,
) -> Result<Picture, Fault> {
    let session = Session::new(workshop, false)?;
    session.set_time(candidate.time)?;
    session.apply_now(&candidate.program, &[])?;
    let gpu = workshop.gpu()?;
    let motion = session.motion(look.output)?;
    if motion.reads_outputs {
        play_on(&session, f64::from(WARM_UP_FRAMES) * FRAME_MS, WARM_UP_LIMIT)?;
    }
    let count = look.frames.max(2);
    let gap =
        if look.frames > 1 { look.seconds * 1000.0 / f64::from(count - 1) } else { MOTION_MS };
    let limit =
        if look.frames > 1 && motion.reads_outputs { SHEET_LIMIT / count } else { Duration::ZERO };
    let mut shots = Vec::new();
    for index in 0..count {
        play_on(&session, if index == 0 { FRAME_MS } else { gap }, limit)?;
        for _ in 0..motion.lag {
            session.tick(0.0, true)?;
        }
        let (capture, time) = (gpu.capture(&*session.picture(look.output)?)?, session.time()?);
        let taken = f64::from(index) * gap / 1000.0;
        shots.push(gpu.read(&capture, |rgba| Shot::new(look, capture.size, rgba, time, taken))?);
    }
    Ok(picture::compose_look(look, &shots, motion.moves_in_steps))
}

fn preview(
    workshop: &Rc<Workshop>,
    session: &Session,
    candidate: &Candidate,
    look: &Look,
) -> Result<Answer, EngineError> {
    let mut report = check(workshop, session, candidate)?;
    if !report.errors.is_empty() {
        return Ok(Answer::Preview(report, None));
    }
    match photograph(workshop, candidate, look) {
        Ok(picture) => return Ok(Answer::Preview(report, Some(picture))),
        Err(Fault::Sketch(problem)) => report.errors.push(*problem),
        Err(Fault::Engine(error)) => return Err(error),
    }
    Ok(Answer::Preview(report, None))
}

pub fn serve(workshop: &Rc<Workshop>, calls: &Calls) -> Result<(), EngineError> {
    loop {
        // Booted before the call comes, and freed after its reply has gone.
        let session = Session::new(workshop, true)?;
        let Ok((id, call)) = calls.recv() else { return Ok(()) };
        let answer = match call {
            Call::Check(candidate) => check(workshop, &session, &candidate).map(Answer::Report),
            Call::Preview(candidate, look) => preview(workshop, &session, &candidate, &look),
            Call::Rehearse(audition) => Session::new(workshop, false)
                .and_then(|session| rehearse(workshop, &session, &audition)),
            _ => Err(EngineError::Failed("only the live engine answers that".into())),
        };
        reply(id, answer);
    }
}
