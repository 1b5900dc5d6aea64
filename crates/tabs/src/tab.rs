//! One connected tab, and the requests that wait on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use engine::{Block, Look, Picture, Report, Shot};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::epoch_milliseconds;
use crate::protocol::{Adapter, Editor, RawFrame, Role, Status};

/// A visible tab reports twice a second. One that has said nothing for this long is frozen.
const SILENCE: Duration = Duration::from_secs(3);
const LOOK_PATIENCE: Duration = Duration::from_secs(4);
const EDITOR_PATIENCE: Duration = Duration::from_secs(2);
/// A tab ends a dry run itself after 10 s.
const CHECK_PATIENCE: Duration = Duration::from_secs(15);
const MAX_UNSENT: usize = 256;

/// Why a request came to nothing. It will not run later.
#[derive(Debug, thiserror::Error)]
#[error("the tab {0}")]
pub struct NoAnswer(String);

struct Waiting {
    reply: oneshot::Sender<Result<(Value, Vec<Shot>), String>>,
    look: Option<Look>,
    shots: Vec<Shot>,
    started: Instant,
}

pub struct Tab {
    pub id: u64,
    pub adapter: Adapter,
    pub(crate) origin: String,
    pub(crate) wanted_role: Option<Role>,
    pub(crate) is_operator: bool,
    /// With the moment of its arrival.
    status: Mutex<(Status, Instant)>,
    outbox: mpsc::Sender<Value>,
    last_request: AtomicU32,
    waiting: Mutex<HashMap<u32, Waiting>>,
}

impl Tab {
    pub(crate) fn new(
        id: u64,
        adapter: Adapter,
        origin: String,
        wanted_role: Option<Role>,
        is_operator: bool,
    ) -> (Arc<Self>, mpsc::Receiver<Value>) {
        let (outbox, unsent) = mpsc::channel(MAX_UNSENT);
        let status = Mutex::new((Status::default(), Instant::now()));
        let (last_request, waiting) = Default::default();
        (
            Arc::new(Self {
                id,
                adapter,
                origin,
                wanted_role,
                is_operator,
                status,
                outbox,
                last_request,
                waiting,
            }),
            unsent,
        )
    }

    pub fn is_visible(&self) -> bool {
        let (status, heard) = &*self.status.lock();
        status.visible && heard.elapsed() < SILENCE
    }

    /// It was in view when it last spoke, and that was long ago.
    pub(crate) fn is_frozen(&self) -> bool {
        let (status, heard) = &*self.status.lock();
        status.visible && heard.elapsed() >= SILENCE
    }

    pub fn status(&self) -> Status {
        let visible = self.is_visible();
        Status { visible, ..self.status.lock().0.clone() }
    }

    pub(crate) fn set_status(&self, status: Status) {
        *self.status.lock() = (status, Instant::now());
    }

    /// Dropped if the tab is not taking its messages.
    pub(crate) fn tell(&self, message: Value) -> bool {
        self.outbox.try_send(message).is_ok()
    }

    async fn request<T: DeserializeOwned>(
        &self,
        request: Value,
        look: Option<Look>,
        patience: Duration,
    ) -> Result<(T, Vec<Shot>), NoAnswer> {
        let id = self.last_request.fetch_add(1, Relaxed);
        let (reply, answer) = oneshot::channel();
        self.waiting
            .lock()
            .insert(id, Waiting { reply, look, shots: Vec::new(), started: Instant::now() });
        let deadline = epoch_milliseconds() + patience.as_secs_f64() * 1000.0;
        let outcome = if self
            .tell(json!({"type": "request", "id": id, "deadline": deadline, "request": request}))
        {
            tokio::select! {
                Ok(answer) = answer => answer.map_err(|reason| format!("failed: {reason}")),
                () = self.outbox.closed() => Err("was closed".into()),
                () = tokio::time::sleep(patience) => Err(format!("did not answer within {patience:?}")),
            }
        } else {
            Err("is not taking messages".into())
        };
        self.waiting.lock().remove(&id);
        let (result, shots) = outcome.map_err(NoAnswer)?;
        let result = serde_json::from_value(result)
            .map_err(|error| NoAnswer(format!("gave a garbled answer: {error}")))?;
        Ok((result, shots))
    }

    pub(crate) fn take_shot(&self, id: u32, RawFrame { size, time, rgba }: RawFrame) {
        if let Some(Waiting { look: Some(look), shots, started, .. }) =
            self.waiting.lock().get_mut(&id)
            && shots.len() < look.frames.max(2) as usize
        {
            shots.push(Shot::new(look, size, rgba, time, started.elapsed().as_secs_f64()));
        }
    }

    pub(crate) fn take_reply(&self, id: u32, result: Result<Value, String>) {
        if let Some(Waiting { reply, shots, .. }) = self.waiting.lock().remove(&id) {
            // The caller may have stopped waiting.
            let _ = reply.send(result.map(|value| (value, shots)));
        }
    }

    /// The dry run, in a frame that is then thrown away.
    pub async fn check(&self, program: &[Block], written: &[String]) -> Result<Report, NoAnswer> {
        let request = json!({"type": "check", "program": program, "written": written});
        Ok(self.request(request, None, CHECK_PATIENCE).await?.0)
    }

    /// A picture of what the tab shows or, with a `draft`, of that program in a frame of its own.
    pub async fn look(&self, look: Look, draft: Option<&[Block]>) -> Result<Picture, NoAnswer> {
        let request = json!({"type": "look", "look": look, "draft": draft});
        let patience = if draft.is_some() { CHECK_PATIENCE } else { LOOK_PATIENCE }
            + Duration::from_secs_f64(look.seconds);
        let (moves_in_steps, shots) = self.request(request, Some(look), patience).await?;
        if shots.is_empty() {
            return Err(NoAnswer("sent no picture".into()));
        }
        let compose = move || engine::compose_look(&look, &shots, moves_in_steps);
        tokio::task::spawn_blocking(compose).await.map_err(|error| NoAnswer(error.to_string()))
    }

    /// `None` unless the tab has an editor of its own.
    pub async fn editor(&self) -> Result<Option<Editor>, NoAnswer> {
        if self.adapter != Adapter::Ojack {
            return Ok(None);
        }
        Ok(self.request(json!({"type": "editor"}), None, EDITOR_PATIENCE).await?.0)
    }
}
