//! The editors' door. It is open only while a token exists.

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{Query, State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    response::{IntoResponse, Response},
    routing::get,
    serve::{Listener, ListenerExt},
};
use serde_json::{Value, json};
use sessions::{Fault, text};
use tokio::{
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
    server::TlsStream,
};

use crate::{Host, Settings, connection};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 64;

pub struct Listening {
    port: u16,
    serving: JoinHandle<io::Result<()>>,
}

/// Shakes hands with many at once, so that one who stalls holds up nobody.
struct Tls {
    socket: TcpListener,
    acceptor: TlsAcceptor,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (mut stream, address) = Listener::accept(&mut self.socket), if self.handshakes.len() < MAX_HANDSHAKES => {
                    send_at_once(&mut stream);
                    let handshake = tokio::time::timeout(HANDSHAKE_PATIENCE, self.acceptor.accept(stream));
                    self.handshakes.spawn(async move { Some((handshake.await.ok()?.ok()?, address)) });
                }
                Some(done) = self.handshakes.join_next() => {
                    if let Ok(Some(accepted)) = done {
                        return accepted;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

fn send_at_once(stream: &mut TcpStream) {
    // It only makes chunks arrive sooner.
    let _ = stream.set_nodelay(true);
}

fn acceptor(settings: &Settings) -> Result<Option<TlsAcceptor>, String> {
    let (cert, key) = match (&settings.tls_cert, &settings.tls_key) {
        (Some(cert), Some(key)) => (cert, key),
        (None, None) if settings.host.is_loopback() => return Ok(None),
        (None, None) => {
            let host = settings.host;
            return Err(format!(
                "{host} is not loopback, so it needs HYDRA_AHP_TLS_CERT and HYDRA_AHP_TLS_KEY."
            ));
        }
        _ => return Err("Set both HYDRA_AHP_TLS_CERT and HYDRA_AHP_TLS_KEY, or neither.".into()),
    };
    let read = |path: &std::path::Path| {
        piece::read_text(path).map_err(|error| format!("{} {error}.", path.display()))
    };
    let chain =
        CertificateDer::pem_slice_iter(read(cert)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain =
        chain.map_err(|error| format!("{} is no PEM certificate: {error}.", cert.display()))?;
    let secret = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes());
    let secret = secret.map_err(|_| format!("{} is no PEM private key.", key.display()))?;
    #[expect(deprecated, reason = "it takes whichever cryptography the HTTPS clients bring")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, secret);
    let config = config
        .map_err(|error| format!("{} cannot be used with its key: {error}.", cert.display()))?;
    Ok(Some(Arc::new(config).into()))
}

impl Settings {
    fn takes_host(&self, header: &str) -> bool {
        let Ok(authority) = header.parse::<Authority>() else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        let is_bound = |address: IpAddr| {
            address == self.host || self.host.is_unspecified() && address.is_loopback()
        };
        let mut listed = self.preferred_host.iter().chain(&self.allowed_hosts);
        name.parse().is_ok_and(is_bound) || listed.any(|it| it.eq_ignore_ascii_case(name))
    }

    fn takes_origin(&self, origin: &str) -> bool {
        let is_editor =
            origin.split_once(':').is_some_and(|(scheme, _)| scheme.starts_with("vscode-"));
        is_editor || self.allowed_origins.iter().any(|listed| listed == origin)
    }

    fn address(&self, port: u16) -> String {
        match &self.preferred_host {
            Some(name) => format!("{name}:{port}"),
            None if self.host.is_unspecified() => format!("127.0.0.1:{port}"),
            None => SocketAddr::new(self.host, port).to_string(),
        }
    }
}

async fn door(
    State(host): State<Arc<Host>>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let settings = &host.settings;
    if !settings.host.is_loopback()
        && !header(header::HOST).is_some_and(|it| settings.takes_host(it))
    {
        return (StatusCode::FORBIDDEN, "Add this host name to HYDRA_AHP_ALLOWED_HOSTS.")
            .into_response();
    }
    if header(header::ORIGIN).is_some_and(|origin| !settings.takes_origin(origin)) {
        return (StatusCode::FORBIDDEN, "Add this origin to HYDRA_AHP_ALLOWED_ORIGINS.")
            .into_response();
    }
    let bearer = header(header::AUTHORIZATION).and_then(|it| it.split_once(' '));
    let bearer =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|it| it.1.trim());
    let offered = query.get("tkn").map(String::as_str).or(bearer).unwrap_or_default();
    let grant = host.tokens.lock().admit(offered);
    match grant {
        Some(grant) => connection::accept(host, grant, upgrade),
        None => {
            (StatusCode::UNAUTHORIZED, "`hydra-deck token mint` makes a token.").into_response()
        }
    }
}

impl Host {
    /// Returns the port.
    pub(crate) async fn listen(self: &Arc<Self>) -> Result<u16, String> {
        self.listen_in(&mut *self.listening.lock().await).await
    }

    async fn listen_in(self: &Arc<Self>, listening: &mut Option<Listening>) -> Result<u16, String> {
        if let Some(listening) = listening {
            return Ok(listening.port);
        }
        let (acceptor, address) =
            (acceptor(&self.settings)?, SocketAddr::new(self.settings.host, self.settings.port));
        let refused = |error| {
            format!("Cannot listen on {address}: {error}. HYDRA_AHP_PORT chooses another port.")
        };
        let socket = TcpListener::bind(address).await.map_err(refused)?;
        let port = socket.local_addr().map_err(refused)?.port();
        let routes = Router::new().route("/", get(door)).with_state(self.clone());
        let serving = match acceptor {
            Some(acceptor) => {
                let socket = Tls { socket, acceptor, handshakes: JoinSet::new() };
                tokio::spawn(axum::serve(socket, routes).into_future())
            }
            None => tokio::spawn(axum::serve(socket.tap_io(send_at_once), routes).into_future()),
        };
        tracing::info!("the agent host is at {}", self.settings.address(port));
        Ok(listening.insert(Listening { port, serving }).port)
    }

    pub(crate) async fn close_if_unused(&self) {
        let mut listening = self.listening.lock().await;
        if let Some(Listening { serving, .. }) = listening.take_if(|_| !self.tokens.lock().any()) {
            serving.abort();
            let _ = serving.await;
        }
    }

    /// The command line's methods for tokens.
    pub(crate) async fn administer(
        self: &Arc<Self>,
        method: &str,
        params: &Value,
    ) -> Result<Value, Fault> {
        match method {
            "deck/mintToken" => {
                let files =
                    serde_json::from_value(params["files"].clone()).map_err(Fault::invalid)?;
                let mut listening = self.listening.lock().await;
                let port = self.listen_in(&mut listening).await.map_err(Fault::internal)?;
                let (id, secret) = self.tokens.lock().mint(text(&params["name"]), files)?;
                let scheme = if self.settings.tls_cert.is_some() { "wss" } else { "ws" };
                Ok(
                    json!({"id": id, "token": secret.expose(), "scheme": scheme, "address": self.settings.address(port)}),
                )
            }
            "deck/listTokens" => self.tokens.lock().list(),
            "deck/revokeToken" => {
                let revoked = self.tokens.lock().revoke(text(&params["id"]));
                self.end_orphans();
                self.close_if_unused().await;
                revoked.map(|()| Value::Null)
            }
            _ => Err(Fault::no_method(method)),
        }
    }
}
