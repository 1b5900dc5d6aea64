//! `session`: the terminal's view of the deck's agent sessions.

mod attached;
mod remote;
mod view;
pub mod wiring;

use std::{path::PathBuf, process::ExitCode};

use ahp_types::state::SessionStatus;
use anyhow::{Result, bail};
pub use remote::Remote;
use serde_json::{Value, json};
use sessions::{age, file_uri, items, new_id, session_id, text};

use crate::{console::Output, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the sessions, newest first
    List {
        /// With those that are marked done
        #[arg(long)]
        all: bool,
        #[arg(long)]
        json: bool,
    },
    /// Start a session and attach to it
    New {
        /// The first message
        prompt: Vec<String>,
        /// One of `hydra-deck agent list` [default: the one marked there]
        #[arg(long, short)]
        agent: Option<String>,
        #[arg(long, short)]
        model: Option<String>,
        /// Where the agent works
        #[arg(long, default_value = ".")]
        folder: PathBuf,
    },
    /// Follow a session and take part in it
    Attach {
        /// The start of its id [default: the newest]
        id: Option<String>,
    },
    /// Delete a session and its transcripts
    Delete { id: String },
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    let remote = Remote::open(home).await?;
    match options.action {
        Action::List { all, json } => list(&remote, all, json).await?,
        Action::New { prompt, agent, model, folder } => {
            let root = remote.snapshot(sessions::ROOT, None).await?.0;
            let agent = agent.map(|it| it.to_lowercase());
            let agent = agent.as_deref().unwrap_or(text(&root["agents"][0]["provider"]));
            let (uri, folder) = (format!("{agent}:/{}", new_id()), std::path::absolute(folder)?);
            let params = json!({"channel": uri, "provider": agent, "_meta": {"model": model},
                                "workingDirectories": [file_uri(&folder)]});
            remote.call("createSession", params).await?;
            let first = Some(prompt.join(" ")).filter(|prompt| !prompt.trim().is_empty());
            return attached::run(home, remote, &uri, first, model).await;
        }
        Action::Attach { id } => {
            let uri = find(&remote, id.as_deref()).await?;
            return attached::run(home, remote, &uri, None, None).await;
        }
        Action::Delete { id } => {
            let uri = find(&remote, Some(&id)).await?;
            remote.call("disposeSession", json!({"channel": uri})).await?;
            terminal::print(format!("Deleted {uri}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn listing(remote: &Remote) -> Result<Value> {
    let listed = remote.call("listSessions", json!({})).await?;
    for fault in items(&listed["_meta"]["unreadable"]) {
        terminal::note(format!("A session is left out: {}", text(fault)));
    }
    Ok(listed)
}

async fn find(remote: &Remote, id: Option<&str>) -> Result<String> {
    let listed = listing(remote).await?;
    let mut uris = items(&listed["items"]).map(|item| text(&item["resource"]));
    let Some(id) = id else {
        let Some(newest) = uris.next() else {
            bail!("there is no session; `session new` starts one")
        };
        return Ok(newest.into());
    };
    let start = session_id(id.trim()).to_lowercase();
    let fits = |uri: &&str| !start.is_empty() && session_id(uri).to_lowercase().starts_with(&start);
    match uris.filter(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only.into()),
        [] => {
            bail!("no session's id starts with {id:?}; `hydra-deck session list --all` shows them")
        }
        ref several => match several.iter().find(|uri| session_id(uri) == session_id(id)) {
            Some(whole) => Ok((*whole).into()),
            None => bail!("{} sessions' ids start with {id:?}; give more of it", several.len()),
        },
    }
}

fn has(summary: &Value, bits: SessionStatus) -> bool {
    let bits = u64::from(bits.bits());
    summary["status"].as_u64().unwrap_or_default() & bits == bits
}

async fn list(remote: &Remote, all: bool, json: bool) -> Result<()> {
    let listed = listing(remote).await?;
    let shown: Vec<_> =
        items(&listed["items"]).filter(|it| all || !has(it, SessionStatus::IsArchived)).collect();
    if json {
        terminal::print(format!("{:#}", json!(shown)));
        return Ok(());
    }
    if shown.is_empty() {
        terminal::note("There is no session. `hydra-deck session new` starts one.");
    }
    let states = [
        (SessionStatus::InputNeeded, "asking"),
        (SessionStatus::InProgress, "working"),
        (SessionStatus::IsArchived, "done"),
        (SessionStatus::Error, "failed"),
        (SessionStatus::IsRead, "idle"),
    ];
    let mut output = Output::default();
    for it in shown {
        let state = states.iter().find(|(bits, _)| has(it, *bits)).map_or("unread", |it| it.1);
        let ago = match age(text(&it["modifiedAt"])).as_secs() / 60 {
            minutes @ ..60 => format!("{minutes} min"),
            minutes @ ..2880 => format!("{} h", minutes / 60),
            minutes => format!("{} days", minutes / 1440),
        };
        let (id, agent) = (session_id(text(&it["resource"])), text(&it["provider"]));
        output.line(&format!("{id:8.8}  {agent:8}  {state:7}  {ago:>8}  {}", text(&it["title"])));
    }
    Ok(())
}
