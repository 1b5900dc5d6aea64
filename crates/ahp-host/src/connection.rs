//! One client's socket, from its upgrade to its end.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::ws::{Message, WebSocket, WebSocketUpgrade},
    response::Response,
};
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use serde_json::Value;
use sessions::{Backlog, Client, Fault, Outbox, text};
use tokio::{sync::Semaphore, time::timeout};

use crate::{Host, access::Grant};

/// Room for the largest file, in base64.
const MAX_MESSAGE_BYTES: usize = 24 << 20;
const READ_BUFFER_BYTES: usize = 8 << 10;
const SEND_PATIENCE: Duration = Duration::from_secs(60);
const FAREWELL: Duration = Duration::from_millis(200);
const MAX_SLOW_CALLS: usize = 16;

pub struct Connection {
    pub host: Arc<Host>,
    pub grant: Grant,
    pub outbox: Outbox,
    /// Set by the handshake.
    pub client: Option<Client>,
    pub slow_calls: Arc<Semaphore>,
}

pub fn accept(host: Arc<Host>, grant: Grant, upgrade: WebSocketUpgrade) -> Response {
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    upgrade.read_buffer_size(READ_BUFFER_BYTES).on_upgrade(|socket| serve(host, grant, socket))
}

async fn serve(host: Arc<Host>, grant: Grant, socket: WebSocket) {
    let (outbox, backlog) = Outbox::open();
    let (sink, stream) = socket.split();
    let mut connection = Connection {
        host: host.clone(),
        grant: grant.clone(),
        outbox: outbox.clone(),
        client: None,
        slow_calls: Arc::new(Semaphore::new(MAX_SLOW_CALLS)),
    };
    // A task of its own, so that a chunk wakes nothing but the writing.
    let mut writing = tokio::spawn(write(sink, backlog));
    let was_refused = tokio::select! {
        biased;
        () = grant.revoked() => false,
        () = outbox.closed() => false,
        _ = &mut writing => false,
        was_refused = connection.read(stream) => was_refused,
    };
    if let Some(client) = &connection.client {
        host.sessions.lock().leave(client);
    }
    if was_refused {
        drop((connection, outbox));
        let _ = timeout(FAREWELL, &mut writing).await;
    }
    writing.abort();
}

async fn write(mut sink: SplitSink<WebSocket, Message>, mut backlog: Backlog) -> Option<()> {
    loop {
        let frames = backlog.take().await;
        if frames.is_empty() {
            return sink.close().await.ok();
        }
        let send = async {
            for frame in frames {
                sink.feed(Message::Text(frame.try_into().ok()?)).await.ok()?;
            }
            sink.flush().await.ok()
        };
        timeout(SEND_PATIENCE, send).await.ok()??;
    }
}

impl Connection {
    /// Returns whether it ended with a refusal that the client should still hear.
    async fn read(&mut self, mut stream: SplitStream<WebSocket>) -> bool {
        while let Some(Ok(message)) = stream.next().await {
            let Message::Text(frame) = message else { continue };
            let message: Value = match serde_json::from_str(&frame) {
                Ok(message) => message,
                Err(error) => {
                    self.outbox.reply(&Value::Null, Err(Fault::new(Fault::PARSE, error)));
                    continue;
                }
            };
            let (id, method, params) =
                (&message["id"], text(&message["method"]), &message["params"]);
            if self.host.settings.logs_frames {
                let (channel, action) = (text(&params["channel"]), text(&params["action"]["type"]));
                let line = format!("{method:.60} {channel:.200} {action:.60}");
                tracing::info!("ahp {}: {}", self.grant.holder, line.escape_debug());
            }
            if self.grant.is_revoked() {
                break;
            } else if method.is_empty() {
                let fault = Fault::new(Fault::BAD_REQUEST, "A message is an object with a method.");
                self.outbox.reply(id, Err(fault));
            } else if id.is_null() {
                self.on_notification(method, params).await;
            } else if let Err(fault) = self.on_request(id, method, params).await {
                let is_final = fault.code == Fault::VERSION;
                self.outbox.reply(id, Err(fault));
                if is_final {
                    return true;
                }
            }
        }
        false
    }
}
