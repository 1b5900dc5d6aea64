//! The door on the deck's own port, and the terminal's way to it.
//!
//! The secret travels as a second subprotocol, since a browser can send no header of its own.

use std::sync::Arc;

use ahp::{Transport, TransportError, TransportMessage};
use axum::{
    Router,
    extract::WebSocketUpgrade,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{ClientRequestBuilder, Message, protocol::WebSocketConfig},
};

use crate::{Host, Level, access::Grant, connection};

const PROTOCOL: &str = "ahp";

/// Who has proved to be the operator.
pub enum Local {
    Page,
    Terminal,
}

impl Host {
    /// `admit` gets the request's origin, and the secret that it brings.
    pub fn routes(
        self: &Arc<Self>,
        admit: impl Fn(Option<&str>, &str) -> Option<Local> + Clone + Send + Sync + 'static,
    ) -> Router {
        let host = self.clone();
        let door = move |headers: HeaderMap, upgrade: WebSocketUpgrade| async move {
            let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
            let secret = header(header::SEC_WEBSOCKET_PROTOCOL).and_then(|it| it.split(',').nth(1));
            let (holder, level, may_mint) =
                match admit(header(header::ORIGIN), secret.unwrap_or_default().trim()) {
                    Some(Local::Page) => ("page", Level::Scoped, false),
                    Some(Local::Terminal) => ("terminal", Level::Full, true),
                    None => {
                        return (StatusCode::FORBIDDEN, "Sessions need the operator's key.")
                            .into_response();
                    }
                };
            let grant = Grant { holder: holder.into(), level, may_mint, life: None };
            connection::accept(host, grant, upgrade.protocols([PROTOCOL]))
        };
        Router::new().route("/sessions", get(door))
    }
}

/// A transport for the `ahp` crate's client.
pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

fn broken(error: impl ToString) -> TransportError {
    TransportError::Io(error.to_string())
}

impl Socket {
    pub async fn open(port: u16, secret: &str) -> Result<Self, TransportError> {
        let address = format!("ws://127.0.0.1:{port}/sessions").parse().map_err(broken)?;
        let request = ClientRequestBuilder::new(address)
            .with_sub_protocol(PROTOCOL)
            .with_sub_protocol(secret);
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let opened =
            tokio_tungstenite::connect_async_with_config(request, Some(config), true).await;
        Ok(Self(opened.map_err(broken)?.0))
    }
}

impl Transport for Socket {
    async fn send(&mut self, message: TransportMessage) -> Result<(), TransportError> {
        let message = match message {
            TransportMessage::Text(text) => Message::text(text),
            TransportMessage::Binary(bytes) => Message::binary(bytes),
            TransportMessage::Parsed(message) => {
                Message::text(serde_json::to_string(&message).map_err(broken)?)
            }
        };
        self.0.send(message).await.map_err(broken)
    }

    async fn recv(&mut self) -> Result<Option<TransportMessage>, TransportError> {
        // The client drops events for a reader that lags, so the reader gets a turn after each.
        tokio::task::yield_now().await;
        // A deck that has gone is no fault of the transport's.
        while let Some(Ok(message)) = self.0.next().await {
            if let Message::Text(text) = message {
                return Ok(Some(TransportMessage::Text(text.as_str().into())));
            }
        }
        Ok(None)
    }
}
