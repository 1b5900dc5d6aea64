//! One child process, and the calls that are waiting on it.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot, watch};

use crate::protocol::{self, Answer, CHILD_ARGUMENT, Call, Launch, Message};
use crate::{EngineError, Event, LiveFrame, Problem};

/// Why a child gave no answer.
#[derive(Clone, Debug)]
pub enum Death {
    Stuck(Box<Problem>),
    /// It did not answer in time, and was killed.
    Hung,
    Exited(String),
    /// Killed or stopped from outside, which is no fault of the piece.
    Ended(String),
}

impl Death {
    pub fn reason(&self) -> String {
        match self {
            Self::Stuck(problem) => problem.message.clone(),
            Self::Hung => "it stopped answering".into(),
            Self::Exited(how) | Self::Ended(how) => format!("its process ended ({how})"),
        }
    }
}

const PULSE: Duration = Duration::from_millis(100);
/// Counted in pulses and not by the clock, so that a laptop's sleep uses up only one.
const MAX_MISSED_PULSES: u32 = 7;
/// Before its first pulse, a child may still be loading from a slow disk.
const MAX_PULSES_TO_START: u32 = 100;

/// What a child says unasked.
pub enum News {
    Event(Box<Event>),
    Frame(LiveFrame),
}

pub type Outcome = Result<Result<Answer, EngineError>, Death>;

#[derive(Default)]
struct Waiting {
    last_id: u64,
    replies: HashMap<u64, oneshot::Sender<Result<Answer, EngineError>>>,
}

/// Dropping it kills the child.
pub struct Process {
    requests: mpsc::UnboundedSender<Vec<u8>>,
    waiting: Arc<Mutex<Waiting>>,
    kill: watch::Sender<()>,
    death: watch::Receiver<Option<Death>>,
}

fn command(launch: &Launch) -> std::io::Result<Command> {
    let mut command = Command::from(::child::command(CHILD_ARGUMENT)?);
    command.arg(serde_json::to_string(launch)?).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

async fn read_message(stdout: &mut BufReader<ChildStdout>) -> std::io::Result<(Message, Vec<u8>)> {
    let mut header = [0; 8];
    stdout.read_exact(&mut header).await?;
    let (json_length, picture_length) = protocol::lengths(header);
    let (mut json, mut picture) = (vec![0; json_length], vec![0; picture_length]);
    stdout.read_exact(&mut json).await?;
    stdout.read_exact(&mut picture).await?;
    Ok((serde_json::from_slice(&json)?, picture))
}

/// Passes messages on until the child's stdout closes, or until it says that it is stuck.
async fn listen(
    stdout: ChildStdout,
    waiting: &Mutex<Waiting>,
    pulses_left: &AtomicU32,
    on_news: impl Fn(News),
) -> Option<Problem> {
    let mut stdout = BufReader::new(stdout);
    loop {
        let (message, picture) = read_message(&mut stdout).await.ok()?;
        pulses_left.store(MAX_MISSED_PULSES, Relaxed);
        match message {
            Message::Pulse => {}
            Message::Reply(id, mut answer) => {
                if let Some(png) = answer.as_mut().ok().and_then(Answer::png) {
                    *png = picture;
                }
                if let Some(reply) = waiting.lock().replies.remove(&id) {
                    // The caller may have stopped waiting.
                    let _ = reply.send(answer);
                }
            }
            Message::Event(event) => on_news(News::Event(event.into())),
            Message::Frame { size, time } => {
                on_news(News::Frame(LiveFrame::new(size, time, picture)))
            }
            Message::Stuck(problem) => return Some(problem),
        }
    }
}

/// Completes when the whole process has stopped answering.
async fn take_pulse(requests: mpsc::WeakUnboundedSender<Vec<u8>>, pulses_left: &AtomicU32) {
    while pulses_left.fetch_sub(1, Relaxed) > 0 {
        // A child that has gone is noticed by its stdout.
        let _ = requests.upgrade().map(|it| it.send(protocol::encode(&(0, Call::Pulse), 0)));
        tokio::time::sleep(PULSE).await;
    }
}

#[cfg(unix)]
fn was_killed(status: &std::process::ExitStatus) -> bool {
    matches!(
        std::os::unix::process::ExitStatusExt::signal(status),
        Some(libc::SIGKILL | libc::SIGTERM)
    )
}

/// Task Manager and `taskkill` end a process with 1, and crashes have codes of their own.
#[cfg(not(unix))]
fn was_killed(status: &std::process::ExitStatus) -> bool {
    status.code() == Some(1)
}

/// Drivers chatter on stderr, so it is kept only to explain a crash.
async fn last_words(stderr: ChildStderr) -> String {
    let mut lines = BufReader::new(stderr).lines();
    let mut last = String::new();
    while let Ok(Some(line)) = lines.next_line().await {
        tracing::debug!("engine: {line}");
        if !line.trim().is_empty() && !line.starts_with("note:") && !line.starts_with("WARNING") {
            last = line;
        }
    }
    last
}

impl Process {
    pub fn spawn(
        launch: &Launch,
        on_news: impl Fn(News) + Send + Sync + 'static,
    ) -> Result<Self, EngineError> {
        let failed = |error: std::io::Error| {
            EngineError::Failed(format!("its process did not start: {error}"))
        };
        let mut child = command(launch).and_then(|mut command| command.spawn()).map_err(failed)?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (requests, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(request) = queue.recv().await
                && stdin.write_all(&request).await.is_ok()
            {}
        });
        let waiting = Arc::new(Mutex::default());
        let (kill, mut killed) = watch::channel(());
        let (died, death) = watch::channel(None);
        let (replies, words) = (Arc::clone(&waiting), tokio::spawn(last_words(stderr)));
        let pulses = requests.downgrade();
        tokio::spawn(async move {
            let pulses_left = AtomicU32::new(MAX_PULSES_TO_START);
            let known = tokio::select! {
                stuck = listen(stdout, &replies, &pulses_left, on_news) => stuck.map(|problem| Death::Stuck(Box::new(problem))),
                () = take_pulse(pulses, &pulses_left) => Some(Death::Ended("it was frozen".into())),
                _ = killed.changed() => Some(Death::Hung),
            };
            // One whose stdout has closed is ending by itself, and its own status is wanted.
            let grace = if known.is_none() { 2 * PULSE } else { Duration::ZERO };
            let status = tokio::time::timeout(grace, child.wait()).await.ok().and_then(Result::ok);
            let _ = child.kill().await;
            let words = words.await.unwrap_or_default();
            let how = format!("{} {words}", status.map(|it| it.to_string()).unwrap_or_default());
            let death =
                if status.as_ref().is_some_and(was_killed) { Death::Ended } else { Death::Exited };
            died.send_replace(Some(known.unwrap_or_else(|| death(how.trim().into()))));
        });
        Ok(Self { requests, waiting, kill, death })
    }

    /// Sends the call now. If no answer comes within `patience`, the child is killed.
    pub fn call(&self, call: &Call, patience: Duration) -> impl Future<Output = Outcome> + use<'_> {
        let (reply, answer) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        waiting.last_id += 1;
        let id = waiting.last_id;
        waiting.replies.insert(id, reply);
        // A child that has gone is noticed below.
        let _ = self.requests.send(protocol::encode(&(id, call), 0));
        drop(waiting);
        async move {
            // In short steps, so that a laptop's sleep uses up only one of them.
            const STEP: Duration = Duration::from_secs(1);
            let overdue = async {
                for _ in 0..patience.as_secs() {
                    tokio::time::sleep(STEP).await;
                }
            };
            tokio::select! {
                biased;
                Ok(answer) = answer => Ok(answer),
                death = self.died() => Err(death),
                () = overdue => Err(self.stop().await),
            }
        }
    }

    /// Sends a call that gets no answer.
    pub fn tell(&self, call: &Call) {
        // The keeper notices a child that has gone.
        let _ = self.requests.send(protocol::encode(&(0, call), 0));
    }

    pub fn is_dead(&self) -> bool {
        self.death.borrow().is_some()
    }

    pub async fn died(&self) -> Death {
        let mut death = self.death.clone();
        death
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|death| death.clone())
            .unwrap_or(Death::Hung)
    }

    pub async fn stop(&self) -> Death {
        self.kill.send_replace(());
        self.died().await
    }
}
