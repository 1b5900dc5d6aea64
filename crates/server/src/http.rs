//! The HTTP server: its socket, its routes and its end.

use std::{
    io,
    net::Ipv4Addr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::{from_fn, from_fn_with_state},
    routing::{get, post},
    serve::ListenerExt,
};
use tokio::{
    net::TcpListener,
    sync::{Notify, watch},
};
use tools::Gate;

use crate::{MAX_BODY_BYTES, Secret, changes, guard, mcp, rest};

/// How long running calls get to finish when the deck stops.
const GRACE: Duration = Duration::from_secs(3);

/// What the doors open onto.
pub struct Deck {
    pub gate: Gate,
    /// For MCP clients.
    pub instructions: &'static str,
    pub token: Secret,
    pub operator_key: Secret,
}

/// Routes for browsers.
pub struct Pages {
    /// Only the Host is checked.
    pub public: Router,
    /// Guarded as the control API is, with the caller's `Role` as an extension.
    pub control: Router,
}

pub(crate) struct Shared {
    pub deck: Deck,
    pub port: u16,
    pub started: Instant,
    pub stop: Notify,
    is_closing: watch::Sender<bool>,
}

impl Shared {
    /// Completes when requests that only wait for news must end.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut is_closing = self.is_closing.subscribe();
        async move { drop(is_closing.wait_for(|is_closing| *is_closing).await) }
    }
}

/// A socket on loopback, which is the only kind that the deck can have.
pub struct Listener {
    socket: TcpListener,
    port: u16,
}

impl Listener {
    /// Port 0 takes any free port.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { port: socket.local_addr()?.port(), socket })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Serves until the operator stops the deck or `interrupted` completes.
    pub async fn serve(self, deck: Deck, pages: Pages, interrupted: impl Future<Output = ()>) {
        let shared = Arc::new(Shared {
            deck,
            port: self.port,
            started: Instant::now(),
            stop: Notify::new(),
            is_closing: watch::Sender::new(false),
        });
        let (mcp_routes, end_mcp_streams) = mcp::routes(&shared.deck);
        let socket = self.socket.tap_io(|stream| {
            if let Err(error) = stream.set_nodelay(true) {
                tracing::debug!("cannot set TCP_NODELAY: {error}");
            }
        });
        let (close, closed) = tokio::sync::oneshot::channel::<()>();
        let serving = axum::serve(socket, routes(&shared, mcp_routes, pages))
            .with_graceful_shutdown(async move { drop(closed.await) });
        let serving = tokio::spawn(serving.into_future());
        tokio::select! {
            () = interrupted => {}
            () = shared.stop.notified() => {}
        }
        drop(close);
        let finished = tokio::time::timeout(GRACE, async {
            shared.deck.gate.idle().await;
            end_mcp_streams();
            shared.is_closing.send_replace(true);
            serving.await
        });
        if finished.await.is_err() {
            tracing::warn!("stopped with requests still open after {GRACE:?}");
        }
    }
}

fn routes(shared: &Arc<Shared>, mcp_routes: Router<Arc<Shared>>, pages: Pages) -> Router {
    // A layer guards the routes above it.
    Router::new()
        .route("/deck/status", get(rest::status))
        .route("/deck/stop", post(rest::stop))
        .route("/deck/revision", get(changes::revision))
        .route("/deck/tools", get(rest::tools))
        .route("/deck/tools/{name}", get(rest::describe).post(rest::call))
        .route("/deck/tools/", post(rest::call))
        .merge(mcp_routes)
        .merge(pages.control.with_state(()))
        .method_not_allowed_fallback(rest::wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(from_fn_with_state(Arc::clone(shared), guard::secret))
        .route("/deck/hello", get(rest::hello))
        .fallback(rest::not_found)
        .layer(from_fn(guard::no_origin))
        .merge(pages.public.with_state(()))
        .layer(from_fn_with_state(Arc::clone(shared), guard::host))
        .with_state(Arc::clone(shared))
}
