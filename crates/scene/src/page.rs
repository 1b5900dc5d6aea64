//! One connected page, and the commands that it has yet to answer.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tools::{Object, Refusal};

use crate::{
    protocol::{Failure, Hello, Reply, Report},
    refusals::{self, Fate},
};

/// The script starts nothing in a command's last moments, so that its `started` arrives in time.
const MARGIN: Duration = Duration::from_millis(250);
const MAX_UNSENT: usize = 1024;

pub fn timeout_of(command: &str) -> Duration {
    Duration::from_secs(match command {
        "capture_viewport" | "snapshot" => 15,
        "pointer" | "drag" | "scroll" | "key" => 20,
        _ => 5,
    })
}

struct Waiting {
    has_started: bool,
    ended: oneshot::Sender<Result<Result<Reply, Failure>, Fate>>,
}

/// Who set a page's render mode.
#[derive(Clone, Default)]
pub struct ModeChoices {
    /// The arguments of the operator's last `set_render_mode`.
    pub operators: Option<Object>,
    pub is_an_agents: bool,
}

pub struct Page {
    pub id: u64,
    /// Whether this is `/scene.js`, and not OHZI's bridge.
    pub is_script: bool,
    pub origin: Option<String>,
    /// What the page said of itself when it connected.
    pub app: Object,
    /// The highest console `seq` that it has handed out.
    pub console_seq: AtomicU64,
    pub mode: Mutex<ModeChoices>,
    commands: AtomicU64,
    unsent: mpsc::Sender<String>,
    /// `None` once the page has gone.
    waiting: Mutex<Option<HashMap<String, Waiting>>>,
}

impl Page {
    /// The receiver has the frames to send to the page.
    pub fn new(id: u64, hello: Hello, origin: Option<String>) -> (Self, mpsc::Receiver<String>) {
        let (unsent, frames) = mpsc::channel(MAX_UNSENT);
        let page = Self {
            id,
            is_script: hello.is_script,
            origin,
            app: hello.app,
            console_seq: AtomicU64::new(0),
            mode: Mutex::default(),
            commands: AtomicU64::new(0),
            unsent,
            waiting: Mutex::new(Some(HashMap::new())),
        };
        (page, frames)
    }

    pub async fn ask(&self, command: &str, arguments: &Object) -> Result<Value, Refusal> {
        Ok(self.exchange(command, arguments, timeout_of(command)).await?.result)
    }

    pub async fn exchange(
        &self,
        command: &str,
        arguments: &Object,
        timeout: Duration,
    ) -> Result<Reply, Refusal> {
        let id = format!("c{}", self.commands.fetch_add(1, Ordering::Relaxed) + 1);
        let mut frame = json!({"id": id, "cmd": command, "args": arguments});
        if self.is_script {
            let deadline = SystemTime::now() + timeout.saturating_sub(MARGIN);
            let since_epoch = deadline.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            frame["deadline"] = json!(since_epoch.as_millis() as u64);
        }
        let (ended, mut ending) = oneshot::channel();
        match &mut *self.waiting.lock() {
            Some(_) if self.unsent.try_send(frame.to_string()).is_err() => {
                return Err(refusals::timeout(command, timeout, Fate::NeverRuns));
            }
            Some(all) => all.insert(id.clone(), Waiting { has_started: false, ended }),
            None => return Err(refusals::disconnected(command, Fate::NeverRuns)),
        };
        let outcome = match tokio::time::timeout(timeout, &mut ending).await {
            Ok(outcome) => outcome.ok(),
            Err(_) => match self.take(&id) {
                Some(waiting) => {
                    return Err(refusals::timeout(command, timeout, self.fate_of(&waiting)));
                }
                None => ending.await.ok(),
            },
        };
        match outcome.unwrap_or(Err(Fate::Unknown)) {
            Ok(reply) => reply.map_err(|failure| refusals::from_app(self, command, failure)),
            Err(fate) => Err(refusals::disconnected(command, fate)),
        }
    }

    /// OHZI's bridge keeps a command for the end of a frame however long that takes, so one sent to
    /// a hidden tab would run when the tab is shown. This sends a harmless one ahead, and returns
    /// the camera if the app has one.
    pub async fn await_frame(&self, command: &str) -> Result<Option<Value>, Refusal> {
        match self.ask("set_camera", &Object::new()).await {
            Err(refusal) if refusal.error == "timeout" => {
                Err(refusals::timeout(command, timeout_of("set_camera"), Fate::NeverRuns))
            }
            Err(refusal) if refusal.error == "disconnected" => {
                Err(refusals::disconnected(command, Fate::NeverRuns))
            }
            other => Ok(other.ok()),
        }
    }

    /// A report on a command that nobody waits for any more is dropped.
    pub fn receive(&self, id: &str, report: Report) {
        match report {
            Report::Started => {
                if let Some(waiting) = self.waiting.lock().as_mut().and_then(|it| it.get_mut(id)) {
                    waiting.has_started = true;
                }
            }
            Report::Ended(outcome) => drop(self.take(id).map(|it| it.ended.send(Ok(outcome)))),
        }
    }

    pub fn close(&self) {
        for waiting in self.waiting.lock().take().into_iter().flat_map(HashMap::into_values) {
            let fate = self.fate_of(&waiting);
            let _ = waiting.ended.send(Err(fate));
        }
    }

    fn take(&self, id: &str) -> Option<Waiting> {
        self.waiting.lock().as_mut()?.remove(id)
    }

    fn fate_of(&self, waiting: &Waiting) -> Fate {
        match (waiting.has_started, self.is_script) {
            (true, _) => Fate::Started,
            (false, true) => Fate::NeverRuns,
            (false, false) => Fate::Unknown,
        }
    }
}
