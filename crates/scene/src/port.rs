//! The port that OHZI apps dial. It stays closed until somebody uses the toolset.

use std::{
    env, fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use axum::serve::ListenerExt;
use serde::Deserialize;
use tokio::{net::TcpListener, sync::watch};

use crate::door::Door;

const DEFAULT_PORT: u16 = 7317;
const RETRY: Duration = Duration::from_secs(1);
/// An app that is already open dials every two seconds.
const REDIAL: Duration = Duration::from_millis(2300);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    port: Option<u16>,
    /// Always, never, or when absent, from the first use on.
    listen: Option<bool>,
}

#[derive(Clone, PartialEq)]
pub enum Listening {
    Not,
    On(u16),
    Failed(String),
}

pub struct Port {
    number: u16,
    may_listen: bool,
    /// An empty file, by which a restarted deck knows that the toolset is in use.
    marker: PathBuf,
    is_wanted: AtomicBool,
    state: watch::Sender<Listening>,
    door: Door,
}

impl Port {
    pub fn new(
        folder: &Path,
        settings: &serde_json::Value,
        door: Door,
    ) -> anyhow::Result<Arc<Self>> {
        let settings = Option::<Settings>::deserialize(settings)
            .context(
                "`scene` in config.json takes `port` (0 to 65535) and `listen` (true or false)",
            )?
            .unwrap_or_default();
        // OHZI apps also pass over a value that is no port, and the two sides must agree.
        let from_environment = env::var("OHZI_MCP_PORT").ok().and_then(|it| it.trim().parse().ok());
        let port = Arc::new(Self {
            number: from_environment.or(settings.port).unwrap_or(DEFAULT_PORT),
            may_listen: settings.listen != Some(false),
            marker: folder.join("in-use"),
            is_wanted: AtomicBool::new(false),
            state: watch::Sender::new(Listening::Not),
            door,
        });
        if settings.listen == Some(true) || port.marker.exists() {
            port.start();
        }
        Ok(port)
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::Relaxed)
    }

    pub fn state(&self) -> Listening {
        self.state.borrow().clone()
    }

    /// Returns once the port is open, or has failed to open.
    pub async fn want(self: &Arc<Self>) {
        if self.start() {
            let folder = self.marker.parent().unwrap_or(&self.marker);
            if let Err(error) =
                fs::create_dir_all(folder).and_then(|()| fs::write(&self.marker, ""))
            {
                tracing::warn!("cannot write {}: {error}", self.marker.display());
            }
        }
        if self.may_listen {
            let _ = self.state.subscribe().wait_for(|state| *state != Listening::Not).await;
        }
    }

    /// Whether this was the first time.
    fn start(self: &Arc<Self>) -> bool {
        let is_first = !self.is_wanted.swap(true, Ordering::Relaxed);
        if is_first && self.may_listen {
            tokio::spawn(Arc::clone(self).listen());
        }
        is_first
    }

    async fn listen(self: Arc<Self>) {
        loop {
            let Err(error) = self.serve().await else { return };
            let problem = match error.kind() {
                std::io::ErrorKind::AddrInUse => format!(
                    "Port {} is taken, perhaps by ohzi-mcp or another deck, so OHZI apps cannot \
                     connect. The deck keeps trying; stop that program, or set OHZI_MCP_PORT.",
                    self.number
                ),
                _ => format!("Port {} cannot be opened for OHZI apps: {error}.", self.number),
            };
            if self.state.send_replace(Listening::Failed(problem.clone())) == Listening::Not {
                tracing::warn!("{problem}");
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn serve(&self) -> std::io::Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.number)).await?;
        if self.number != 0 {
            self.door.pages().expect_one_within(REDIAL);
        }
        self.state.send_replace(Listening::On(listener.local_addr()?.port()));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, self.door.bridge_routes()).await
    }
}
