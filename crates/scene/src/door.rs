//! Who may connect, and a page's socket from hello to close.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{
        State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use url::{Host, Url};

use crate::{
    pages::{Pages, TurnedAway},
    protocol::{self, Hello, Unwelcome},
};

const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/scene.js"));
/// Room for a capture of 8192 by 8192.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_HELLO_BYTES: usize = 64 << 10;
/// A page says hello only when its own start-up lets it.
const HELLO_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Door {
    pages: Arc<Pages>,
    allowed_origins: Arc<[String]>,
}

impl Door {
    pub fn new(pages: Arc<Pages>, allowed_origins: &[String]) -> Self {
        Self { pages, allowed_origins: allowed_origins.into() }
    }

    pub fn script_routes(&self) -> Router {
        let headers = [
            (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
            (header::CACHE_CONTROL, "no-cache"),
            // For apps that isolate themselves to get SharedArrayBuffer.
            (header::HeaderName::from_static("cross-origin-resource-policy"), "cross-origin"),
        ];
        Router::new()
            .route("/scene.js", get(async move || (headers, SCRIPT)))
            .route("/scene/ws", get(knock))
            .with_state(self.clone())
    }

    pub fn bridge_routes(&self) -> Router {
        Router::new().route("/", get(knock)).with_state(self.clone())
    }

    pub fn pages(&self) -> &Pages {
        &self.pages
    }

    fn admits(&self, origin: &str) -> bool {
        is_loopback(origin) || self.allowed_origins.iter().any(|it| it.eq_ignore_ascii_case(origin))
    }

    async fn serve(self, mut socket: WebSocket, origin: Option<String>) {
        let Ok(Some(hello)) = tokio::time::timeout(HELLO_TIMEOUT, hello(&mut socket)).await else {
            return;
        };
        let (page, mut unsent) = match hello.and_then(|hello| self.pages.join(hello, origin)) {
            Ok(joined) => joined,
            Err(unwelcome) => {
                let is_mismatch = matches!(unwelcome, Unwelcome::Version(_));
                self.pages.turn_away(TurnedAway { is_mismatch, reason: unwelcome.reason() });
                let _ = socket.send(Message::text(unwelcome.frame())).await;
                let _ = socket.send(Message::Close(None)).await;
                return;
            }
        };
        let mut sent = socket.send(Message::text(protocol::welcome())).await;
        while sent.is_ok() {
            tokio::select! {
                Some(frame) = unsent.recv() => sent = socket.send(Message::text(frame)).await,
                frame = next_frame(&mut socket) => match frame.map(protocol::read_report) {
                    Some(Some((id, report))) => page.receive(&id, report),
                    Some(None) => {}
                    None => break,
                },
            }
        }
        self.pages.leave(&page);
    }
}

fn is_loopback(origin: &str) -> bool {
    let Ok(url) = Url::parse(origin) else { return false };
    matches!(url.scheme(), "http" | "https")
        && match url.host() {
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

/// Browsers always send an Origin. A client without one is a program on this machine.
async fn knock(
    State(door): State<Door>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let origin = headers.get(header::ORIGIN).map(|it| it.to_str().unwrap_or("null").to_owned());
    if let Some(origin) = origin.as_deref().filter(|origin| !door.admits(origin)) {
        let reason = if origin.starts_with("http") {
            format!("A page on {origin:.200} was refused: it is not in allowed_origins.")
        } else {
            "A page with no origin, such as a file, was refused. Serve it from localhost.".into()
        };
        door.pages.turn_away(TurnedAway { is_mismatch: false, reason: reason.clone() });
        return (StatusCode::FORBIDDEN, reason).into_response();
    }
    upgrade
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .on_upgrade(move |socket| door.serve(socket, origin))
}

async fn next_frame(socket: &mut WebSocket) -> Option<Bytes> {
    loop {
        match socket.recv().await?.ok()? {
            Message::Text(text) => return Some(text.into()),
            Message::Binary(bytes) => return Some(bytes),
            _ => {}
        }
    }
}

async fn hello(socket: &mut WebSocket) -> Option<Result<Hello, Unwelcome>> {
    loop {
        let frame = next_frame(socket).await?;
        if frame.len() > MAX_HELLO_BYTES {
            return Some(Err(Unwelcome::Malformed));
        }
        if let Some(verdict) = protocol::read_hello(&frame) {
            return Some(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn knows_this_machine_by_its_origin() {
        for (origin, is_loopback) in [
            ("http://localhost:1234", true),
            ("https://app.localhost", true),
            ("http://127.0.0.1", true),
            ("http://[::1]:5173", true),
            ("http://localhost.example.com", false),
            ("http://127.0.0.1.example.com", false),
            ("http://192.168.1.4:1234", false),
            ("chrome-extension://localhost", false),
            ("file://", false),
            ("null", false),
        ] {
            assert_eq!(super::is_loopback(origin), is_loopback, "{origin}");
        }
    }
}
