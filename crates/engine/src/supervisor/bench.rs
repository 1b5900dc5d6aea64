//! A child that tries code out, one call at a time, and is replaced when it dies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::process::{Death, Process};
use super::{PATIENCE, unexpected};
use crate::protocol::{Answer, Call, Candidate, Launch, Role};
use crate::{EngineError, Folders, Problem, ProblemKind, Report};

/// A child that draws holds much memory, so it ends after this long without a call.
const IDLE: Duration = Duration::from_secs(60);

pub struct Bench {
    launch: Launch,
    /// With the time of its last call.
    process: Arc<tokio::sync::Mutex<Option<(Process, Instant)>>>,
}

impl Bench {
    pub fn new(role: Role, folders: Folders) -> Self {
        let launch = Launch { role, folders };
        let process = (role == Role::Scratch).then(|| Process::spawn(&launch, drop).ok()).flatten();
        Self { launch, process: Arc::new(process.map(|process| (process, Instant::now())).into()) }
    }

    /// Code that kills or hangs the child gets a report that says so.
    pub async fn call(&self, call: &Call) -> Result<Answer, EngineError> {
        let mut slot = self.process.lock().await;
        let mut has_crashed = false;
        let problem = loop {
            let process = match slot.take().filter(|(process, _)| !process.is_dead()) {
                Some((process, _)) => process,
                None => self.spawn()?,
            };
            match process.call(call, PATIENCE).await {
                Ok(answer) => {
                    *slot = Some((process, Instant::now()));
                    return answer;
                }
                Err(Death::Stuck(problem)) => break *problem,
                Err(Death::Hung) => {
                    let message = format!("the dry run did not end within {PATIENCE:?}");
                    break Problem::new(ProblemKind::Timeout, message);
                }
                Err(Death::Exited(how)) if has_crashed => {
                    let message = format!("the code crashed the dry run ({how})");
                    break Problem::new(ProblemKind::Exception, message);
                }
                Err(Death::Ended(how)) if has_crashed => {
                    return Err(EngineError::Failed(format!(
                        "the dry run was ended twice ({how})"
                    )));
                }
                // The first crash may have had another cause.
                Err(Death::Exited(_) | Death::Ended(_)) => has_crashed = true,
            }
        };
        Ok(Answer::Report(Report { errors: vec![problem], ..Report::default() }))
    }

    fn spawn(&self) -> Result<Process, EngineError> {
        let slot = Arc::downgrade(&self.process);
        let end_when_idle = async move {
            loop {
                tokio::time::sleep(IDLE / 4).await;
                let Some(slot) = slot.upgrade() else { return };
                let mut slot = slot.lock().await;
                slot.take_if(|(_, used)| used.elapsed() >= IDLE);
                if slot.is_none() {
                    return;
                }
            }
        };
        if self.launch.role == Role::Preview {
            tokio::spawn(end_when_idle);
        }
        Process::spawn(&self.launch, drop)
    }

    pub async fn check(&self, candidate: Candidate) -> Result<Report, EngineError> {
        let Answer::Report(report) = self.call(&Call::Check(candidate)).await? else {
            return unexpected();
        };
        Ok(report)
    }
}
