//! The dry run: a whole program in a fresh session, with a few frames and every timer.

use super::{Fault, Session};
use crate::glsl::MAX_LOOP_STEPS;
use crate::gpu::Overload;
use crate::{Block, EngineError, Problem, ProblemKind, Report};

const FRAME_MS: f64 = 1000.0 / 60.0;

impl Session {
    /// Starts at Hydra's `time`, so that code is tried at the moment when it would play.
    pub fn dry_run(
        &self,
        program: &[Block],
        written: &[String],
        time: f64,
    ) -> Result<Report, EngineError> {
        match self.rehearse(program, written, time) {
            Ok(report) => Ok(report),
            Err(Fault::Sketch(problem)) => {
                Ok(Report { errors: vec![*problem], ..Report::default() })
            }
            Err(Fault::Engine(error)) => Err(error),
        }
    }

    fn rehearse(&self, program: &[Block], written: &[String], time: f64) -> Result<Report, Fault> {
        self.set_time(time)?;
        self.apply_now(program, written)?;
        self.tick(FRAME_MS, true)?;
        self.tick(FRAME_MS, true)?;
        // However far off they are, so that a mistake in one shows now and not in the show.
        self.fire_timers(true)?;
        self.ask::<()>("rehearseBeat", ())?;
        self.wait_for_loads()?;
        self.tick(FRAME_MS, true)?;
        self.ask::<()>("warnOfUnsentChains", ())?;

        let mut report = self.report()?;
        let is_written =
            |problem: &Problem| problem.block.as_ref().is_none_or(|block| written.contains(block));
        report.warnings.retain(is_written);
        report.errors.extend(self.try_heavy_shaders()?);
        Ok(report)
    }

    fn try_heavy_shaders(&self) -> Result<Option<Problem>, EngineError> {
        for (size, pass) in self.host.trials.take() {
            // With no GPU there is nothing to protect, and the rest of the verdict still holds.
            let Ok(gpu) = self.host.workshop.gpu() else { return Ok(None) };
            let transform =
                pass.shader.program.translation.heavy.as_ref().map_or("", |heavy| &heavy.transform);
            let message = match gpu.trial(size, &pass)? {
                None => {
                    pass.shader.passed_trial.set(true);
                    continue;
                }
                Some(Overload::EndlessLoop) => format!(
                    "a loop in {transform} was stopped after {MAX_LOOP_STEPS} steps for one pixel"
                ),
                Some(Overload::TooSlow { frame }) => {
                    format!(
                        "with {transform}, one frame would take about {:.0} s on {}",
                        frame.as_secs_f64(),
                        gpu.adapter.name
                    )
                }
            };
            let hint = Some(
                "Give the loop fewer steps, and check that its counter reaches the bound.".into(),
            );
            return Ok(Some(self.place(
                Problem { hint, ..Problem::new(ProblemKind::Timeout, message) },
                "",
                transform,
            )));
        }
        Ok(None)
    }
}
