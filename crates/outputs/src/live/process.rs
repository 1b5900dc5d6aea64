//! An output's process, as the deck sees it.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader, Split};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::protocol::{CHILD_ARGUMENT, Display, Fault, Report, Task};

/// Room for a cold graphics driver.
pub const OPENING: Duration = Duration::from_secs(15);
const CLOSING: Duration = Duration::from_secs(1);

/// Dropping it kills the child.
pub struct Process {
    child: Child,
    lines: Split<BufReader<ChildStdout>>,
    complaints: Option<ffmpeg::Complaints>,
}

impl Process {
    pub fn start(task: &Task) -> Result<(Self, ChildStdin), Fault> {
        Self::spawn(task).map_err(|error| Fault::broke(format!("it cannot be started: {error}")))
    }

    fn spawn(task: &Task) -> io::Result<(Self, ChildStdin)> {
        let (stderr, stderr_end) = io::pipe()?;
        let mut command = Command::from(::child::command(CHILD_ARGUMENT)?);
        command.arg(serde_json::to_string(task)?).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr_end);
        let mut child = command.spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        crate::widen(&stdin);
        let complaints = Some(ffmpeg::Complaints::collect(stderr));
        Ok((Self { child, lines: BufReader::new(stdout).split(b'\n'), complaints }, stdin))
    }

    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// The next report. A failure, an end and a silence are all faults.
    pub async fn report(&mut self, patience: Duration) -> Result<Report, Fault> {
        let next = async {
            // Other lines are a library's chatter.
            while let Ok(Some(line)) = self.lines.next_segment().await {
                if let Ok(report) = serde_json::from_slice(&line) {
                    return Some(report);
                }
            }
            None
        };
        match timeout(patience, next).await {
            Ok(Some(Report::Failed(fault))) => Err(fault),
            Ok(Some(report)) => Ok(report),
            Ok(None) => Err(self.post_mortem().await),
            Err(_) => Err(Fault::broke(format!("it hung for {} s", patience.as_secs()))),
        }
    }

    async fn post_mortem(&mut self) -> Fault {
        let Ok(Ok(status)) = timeout(CLOSING, self.child.wait()).await else {
            return Fault::broke("it stopped answering");
        };
        let complaints = self.complaints.take();
        let words = tokio::task::spawn_blocking(|| complaints.map(ffmpeg::Complaints::finish));
        match timeout(CLOSING, words).await {
            Ok(Ok(Some(words))) if !words.is_empty() => {
                Fault::broke(format!("its process ended ({status}): {words}"))
            }
            _ => Fault::broke(format!("its process ended ({status})")),
        }
    }

    /// Once its stdin has closed, gives it time to take leave of its receivers.
    pub async fn end(mut self) {
        if timeout(CLOSING, self.child.wait()).await.is_err() {
            // It may have ended just now.
            let _ = self.child.kill().await;
        }
    }
}

/// Runs a task that has one answer.
pub async fn ask(task: Task) -> Result<Report, Fault> {
    Process::start(&task)?.0.report(OPENING).await
}

pub async fn displays() -> Result<Vec<Display>, Fault> {
    match ask(Task::ListDisplays).await? {
        Report::Displays(displays) => Ok(displays),
        other => Err(Fault::broke(format!("it answered {other:?}"))),
    }
}
