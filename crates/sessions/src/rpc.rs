//! JSON-RPC with one message a line, as ACP and MCP speak it on stdio.

use std::{collections::HashMap, fmt::Display, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};

use crate::text;

const MAX_LINE_BYTES: u64 = 32 << 20;

/// A JSON-RPC error.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Fault {
    pub const PARSE: i64 = -32700;
    pub const BAD_REQUEST: i64 = -32600;
    pub const NO_METHOD: i64 = -32601;
    pub const INVALID: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// ACP's. The rest are AHP's.
    pub const SIGN_IN: i64 = -32000;
    pub const NO_SESSION: i64 = -32001;
    pub const NO_PROVIDER: i64 = -32002;
    pub const SESSION_EXISTS: i64 = -32003;
    pub const VERSION: i64 = -32005;
    pub const NOT_FOUND: i64 = -32008;
    pub const DENIED: i64 = -32009;
    pub const EXISTS: i64 = -32010;
    pub const CONFLICT: i64 = -32011;
    /// Never sent: the other side went without answering.
    pub const GONE: i64 = 0;

    pub fn new(code: i64, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Self::INVALID, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(Self::INTERNAL, message)
    }

    pub fn no_method(method: &str) -> Self {
        Self::new(Self::NO_METHOD, format!("There is no method {method:?}."))
    }

    /// Agents often put the cause in `data`, under a message such as "Internal error".
    fn from_wire(error: &Value) -> Self {
        let data = &error["data"];
        let detail = [data, &data["details"], &data["message"]].into_iter().find_map(Value::as_str);
        let message = text(&error["message"]);
        let message = match detail.filter(|detail| !message.contains(detail)) {
            Some(detail) => format!("{message}: {detail}"),
            None => message.into(),
        };
        Self::new(error["code"].as_i64().unwrap_or(Self::INTERNAL), message)
    }
}

pub fn response(id: &Value, outcome: Result<Value, Fault>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// A request, or with no id a notification.
pub struct Incoming {
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

#[derive(Default)]
struct Waiting {
    next_id: u64,
    answers: HashMap<u64, oneshot::Sender<Result<Value, Fault>>>,
    is_over: bool,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Peer {
    /// `None` closes the stream.
    lines: mpsc::UnboundedSender<Option<String>>,
    waiting: Arc<Mutex<Waiting>>,
}

impl Peer {
    pub fn new(mut output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (lines, mut unsent) = mpsc::unbounded_channel::<Option<String>>();
        tokio::spawn(async move {
            while let Some(Some(line)) = unsent.recv().await {
                output.write_all(line.as_bytes()).await.ok()?;
                output.flush().await.ok()?;
            }
            Some(())
        });
        Self { lines, waiting: Arc::default() }
    }

    /// Reads to the end. `hear` has seen all that came before an answer when that is delivered.
    pub async fn listen(&self, input: impl AsyncRead + Unpin, mut hear: impl FnMut(Incoming)) {
        let (mut input, mut line) = (BufReader::new(input), Vec::new());
        while let Ok(1..) = (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            if line.len() as u64 == MAX_LINE_BYTES {
                tracing::warn!("a peer sent a line of over {} MiB", MAX_LINE_BYTES >> 20);
                break;
            }
            // Programs print banners and logs between their messages.
            if let Ok(mut message @ Value::Object(_)) = serde_json::from_slice(&line) {
                let id = Some(message["id"].take()).filter(|id| !id.is_null());
                match message["method"].take() {
                    Value::String(method) => {
                        hear(Incoming { id, method, params: message["params"].take() });
                    }
                    _ => self.deliver(id.and_then(|id| id.as_u64()), message),
                }
            }
            line.clear();
        }
        *self.waiting.lock() = Waiting { is_over: true, ..Waiting::default() };
    }

    fn deliver(&self, id: Option<u64>, mut message: Value) {
        let Some(asker) = id.and_then(|id| self.waiting.lock().answers.remove(&id)) else { return };
        // The asker may have stopped waiting.
        let _ = asker.send(match &message["error"] {
            Value::Null => Ok(message["result"].take()),
            error => Err(Fault::from_wire(error)),
        });
    }

    fn send(&self, message: &Value) {
        // The reading side reports a peer that has gone.
        let _ = self.lines.send(Some(format!("{message}\n")));
    }

    /// Sends at once, whether or not the answer is awaited.
    pub fn request(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value, Fault>> + Send + use<> {
        let (asker, answer) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        let id = waiting.next_id;
        waiting.next_id += 1;
        if !waiting.is_over {
            waiting.answers.insert(id, asker);
            self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        }
        async { answer.await.unwrap_or_else(|_| Err(Fault::new(Fault::GONE, "It has ended."))) }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(&notification(method, params));
    }

    pub fn respond(&self, id: &Value, outcome: Result<Value, Fault>) {
        self.send(&response(id, outcome));
    }

    /// Closes the stream, after what has been sent.
    pub fn close(&self) {
        let _ = self.lines.send(None);
    }

    /// As [`Self::close`], and waits until all is written.
    pub async fn finish(&self) {
        self.close();
        self.lines.closed().await;
    }
}
