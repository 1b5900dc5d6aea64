//! MCP's older transport: answers come down `GET /sse`, and messages go up `POST /sse/messages`.

use std::{collections::HashMap, io, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{StatusCode, Uri},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::{get, post},
};
use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use rmcp::{
    RoleServer, ServiceExt,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::mpsc;
use tools::{Gate, Refusal};

use crate::{Answer, Secret, http::Shared, mcp::Handler, rest::toolsets_in};

const MAX_SESSIONS: usize = 256;
const QUEUED_MESSAGES: usize = 16;

#[derive(Clone, Default)]
struct Sessions(Arc<Mutex<HashMap<String, mpsc::Sender<ClientJsonRpcMessage>>>>);

impl Sessions {
    fn all(&self) -> MutexGuard<'_, HashMap<String, mpsc::Sender<ClientJsonRpcMessage>>> {
        self.0.lock()
    }
}

/// A session lasts as long as its stream, which holds this.
struct Outbox {
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
    sessions: Sessions,
    query: String,
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.sessions.all().remove(&self.query);
    }
}

struct Channels(mpsc::Sender<ServerJsonRpcMessage>, mpsc::Receiver<ClientJsonRpcMessage>);

impl Transport<RoleServer> for Channels {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sender = self.0.clone();
        async move { sender.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.1.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn routes(handler: Handler<Gate>) -> Router<Arc<Shared>> {
    let known = Sessions::default();
    let opened = known.clone();
    Router::new()
        .route("/sse", get(async move |State(shared), uri| open(&shared, handler, opened, &uri)))
        .route("/sse/messages", post(async move |uri, body| receive(&known, &uri, &body).await))
}

fn open(
    shared: &Arc<Shared>,
    mut handler: Handler<Gate>,
    sessions: Sessions,
    uri: &Uri,
) -> Result<Response, Answer> {
    handler.toolsets = toolsets_in(uri, &shared.deck.gate)?;
    if sessions.all().len() >= MAX_SESSIONS {
        let say = format!("{MAX_SESSIONS} SSE sessions are open already.");
        return Err(Refusal::new("too_many_sessions", say, "Close one, or use /mcp.").into());
    }
    let id = Secret::random().map_err(|error| Refusal::internal(format!("{error}.")))?;
    let query = format!("session_id={}", id.expose());
    let ((inbox, incoming), (outgoing, messages)) =
        (mpsc::channel(QUEUED_MESSAGES), mpsc::channel(QUEUED_MESSAGES));
    sessions.all().insert(query.clone(), inbox);
    tokio::spawn(async move {
        match handler.serve(Channels(outgoing, incoming)).await {
            Ok(running) => drop(running.waiting().await),
            Err(error) => tracing::debug!("an SSE session did not begin: {error}"),
        }
    });
    let endpoint = Event::default().event("endpoint").data(format!("/sse/messages?{query}"));
    let messages = stream::unfold(Outbox { messages, sessions, query }, async |mut outbox| {
        Some((Event::default().event("message").json_data(outbox.messages.recv().await?), outbox))
    });
    let events = stream::iter([Ok(endpoint)]).chain(messages).take_until(shared.closed());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

async fn receive(sessions: &Sessions, uri: &Uri, body: &Bytes) -> Result<StatusCode, Answer> {
    let gone = || Refusal::new("unknown_route", "There is no such session.", "Open /sse again.");
    let inbox = sessions.all().get(uri.query().unwrap_or_default()).cloned().ok_or_else(gone)?;
    let message = serde_json::from_slice(body).map_err(|error| {
        let say = format!("The body is not an MCP message: {error}.");
        Refusal::new("bad_request", say, "Send one JSON-RPC message.")
    })?;
    inbox.send(message).await.map_err(|_| gone())?;
    Ok(StatusCode::ACCEPTED)
}
