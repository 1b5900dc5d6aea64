//! The Agent Host Protocol's two doors onto the sessions: one on the deck's own port, for the page
//! and the terminal, and one with tokens of its own, for editors. Files, terminals and changesets
//! are served here too, since they depend on who asks.

mod access;
mod changesets;
mod completions;
mod connection;
mod files;
mod git;
mod listener;
mod local;
mod methods;
mod settings;
mod terminals;
mod tokens;

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

pub use access::Level;
pub use local::{Local, Socket};
use parking_lot::Mutex;
use sessions::Sessions;
pub use settings::Settings;

const TIDY_INTERVAL: Duration = Duration::from_millis(500);
/// In the home: where a session works if its client names no folder.
const WORKSPACE: &str = "workspace";

pub struct Host {
    sessions: Sessions,
    settings: Settings,
    home: PathBuf,
    tokens: Mutex<tokens::Tokens>,
    listening: tokio::sync::Mutex<Option<listener::Listening>>,
    terminals: Mutex<HashMap<String, terminals::Terminal>>,
}

impl Host {
    /// Listens if there is a token. A door that cannot open is logged, and the deck plays on.
    pub async fn open(home: PathBuf, settings: Settings, sessions: Sessions) -> Arc<Self> {
        let host = Arc::new(Self {
            tokens: tokens::Tokens::load(&home, settings.token_idle).into(),
            sessions,
            settings,
            home,
            listening: Default::default(),
            terminals: Default::default(),
        });
        if host.tokens.lock().any()
            && let Err(fault) = host.listen().await
        {
            tracing::warn!("the agent host is off: {fault}");
        }
        tokio::spawn(host.clone().keep());
        host
    }

    async fn keep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TIDY_INTERVAL).await;
            self.tokens.lock().tidy();
            self.close_if_unused().await;
            self.end_orphans();
        }
    }

    pub async fn shutdown(&self) {
        self.terminals.lock().clear();
        self.sessions.shutdown().await;
    }

    fn workspace(&self) -> PathBuf {
        self.home.join(WORKSPACE)
    }
}
