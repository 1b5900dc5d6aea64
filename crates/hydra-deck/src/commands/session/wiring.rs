//! The deck's side: how its sessions start agents, and who gets in at its own port.

use std::sync::Arc;

use ahp_host::{Host, Local, Settings};
use anyhow::Result;
use server::{Pages, Secret};
use sessions::{Launch, MODEL_VARIABLE, Sessions};
use tabs::Access;

use crate::home::Home;

/// `model` is the built-in agent's.
pub async fn open(
    home: &Home,
    settings: Settings,
    model: Option<String>,
    port: u16,
    token: &Secret,
) -> Result<Arc<Host>> {
    let command = std::env::current_exe()?.to_string_lossy().into_owned();
    let env = model.into_iter().map(|model| (MODEL_VARIABLE.into(), model)).collect();
    let built_in = Launch { command: command.clone(), args: vec!["acp".into()], env };
    // An agent's rights, and no way to start another deck once this one has stopped.
    let env = [
        ("HYDRA_DECK_URL".into(), format!("http://127.0.0.1:{port}")),
        ("HYDRA_DECK_TOKEN".into(), token.expose().into()),
    ];
    let sessions = Sessions::open(sessions::Settings {
        home: home.path().into(),
        built_in,
        mcp: Launch { command, args: vec!["mcp".into()], env: env.into() },
        idle: settings.idle,
        permission_delay: settings.permission_delay,
    });
    Ok(Host::open(home.path().into(), settings, sessions.await).await)
}

/// The page brings its key. The terminal brings a ticket, which it got from a deck that had proved
/// itself, so the operator's key never goes down this socket.
pub fn add_door(pages: &mut Pages, host: &Arc<Host>, access: Arc<Access>) {
    let routes = host.routes(move |origin, secret| match origin {
        Some(origin) => access.unlock(origin, secret, "").map(|_| Local::Page),
        None => access.take_ticket(secret).then_some(Local::Terminal),
    });
    pages.public = std::mem::take(&mut pages.public).merge(routes);
}
