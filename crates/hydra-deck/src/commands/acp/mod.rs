//! `acp`: the built-in agent, for the deck's sessions and for any editor that speaks ACP.

mod belt;
mod session;

use std::{collections::HashMap, process::ExitCode, sync::Arc};

use anyhow::Result;
use serde_json::{Value, json};
use sessions::{
    Fault,
    rpc::{Incoming, Peer},
    text,
};
use tokio::task::JoinSet;

use self::session::Session;
use super::toolbox;
use crate::{config::Config, home::Home, log};

#[derive(clap::Args)]
pub struct Options {
    /// PROVIDER:NAME, as for `chat`
    #[arg(long, short)]
    model: Option<String>,
}

struct Agent {
    home: Home,
    model: Option<String>,
    client: Peer,
    sessions: parking_lot::Mutex<HashMap<String, Arc<Session>>>,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    log::to_stderr()?;
    let model = match options.model {
        None => toolbox::configured_model(&Config::load(home)?),
        chosen => chosen,
    };
    let client = Peer::new(tokio::io::stdout());
    let agent = Arc::new(Agent {
        home: home.clone(),
        model,
        client: client.clone(),
        sessions: Default::default(),
    });
    let mut requests = JoinSet::new();
    let hear = |Incoming { id, method, params }| {
        let (agent, session) = (agent.clone(), agent.session(&params));
        let Some(id) = id else {
            return session
                .iter()
                .filter(|_| method == "session/cancel")
                .for_each(|it| it.cancel());
        };
        // Taken now, so that a cancel counts even if it comes before the turn has begun.
        let session = session.map(|session| (session.cancels(), session));
        while requests.try_join_next().is_some() {}
        requests.spawn(async move {
            let outcome = match (method.as_str(), session) {
                ("initialize", _) => Ok(abilities()),
                ("session/new" | "session/load" | "session/resume", _) => {
                    agent.open(&method, &params).await
                }
                ("session/prompt", Ok((cancels, session))) => {
                    session.prompt(&params["prompt"], cancels).await
                }
                ("session/set_config_option", Ok((_, session))) => {
                    session.set(text(&params["configId"]), text(&params["value"]))
                }
                ("session/prompt" | "session/set_config_option", Err(fault)) => Err(fault),
                _ => Err(Fault::no_method(&method)),
            };
            agent.client.respond(&id, outcome);
        });
    };
    client.listen(tokio::io::stdin(), hear).await;
    // Each turn stores its history as it ends.
    agent.sessions.lock().values().for_each(|session| session.cancel());
    requests.join_all().await;
    client.finish().await;
    Ok(ExitCode::SUCCESS)
}

fn abilities() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": server::NAME, "version": server::VERSION},
        "authMethods": [],
        "agentCapabilities": {
            "loadSession": true,
            "sessionCapabilities": {"resume": {}},
            "promptCapabilities": {"image": true, "embeddedContext": true},
        },
    })
}

impl Agent {
    fn session(&self, params: &Value) -> Result<Arc<Session>, Fault> {
        let id = text(&params["sessionId"]);
        let session = self.sessions.lock().get(id).cloned();
        session.ok_or_else(|| Fault::invalid(format!("No session {id:?} is open.")))
    }

    async fn open(&self, method: &str, params: &Value) -> Result<Value, Fault> {
        let earlier = (method != "session/new").then(|| text(&params["sessionId"]));
        let session = Session::open(self, earlier, params).await?;
        if method == "session/load" {
            session.replay().await;
        }
        let answer = json!({"sessionId": session.id, "configOptions": session.options()});
        self.sessions.lock().insert(session.id.clone(), session.into());
        Ok(answer)
    }
}
