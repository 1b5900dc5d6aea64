//! A client of the control API, which keeps its connections open and finds the deck again when it
//! has gone.

use std::time::Duration;

use axum::{
    body::Bytes,
    http::{Request, header::ACCEPT, request::Builder},
};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::sync::watch;
use tools::{Caller, Door, Gate, Policy, Refusal, Registry, Role, Spec, Toolsets};

use crate::{
    Address, Answer, Connection, MAX_BODY_BYTES, Secret, answer::PACKED, connection::Failure,
    header, rest::DEFAULT_TOOLSETS, too_large,
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_IDLE_CONNECTIONS: usize = 8;

/// Knows where the deck is, and perhaps how to start it.
pub trait Locate: Send + Sync + 'static {
    fn connect(&self) -> impl Future<Output = Result<Connection, Refusal>> + Send;
    /// Read only when the operator has agreed to a call.
    fn operator_key(&self) -> Option<Secret>;
}

pub struct Link<L> {
    /// Locked while connecting, so that calls made at once start one deck.
    locator: tokio::sync::Mutex<L>,
    idle: Mutex<Vec<Connection>>,
    deck: watch::Sender<Option<Address>>,
    operator_key: Option<Secret>,
    /// This process's working folder, ready for a header.
    folder: String,
}

impl<L: Locate> Link<L> {
    /// Calls as an agent, or with a key as the operator.
    pub fn new(locator: L, operator_key: Option<Secret>) -> Self {
        let folder = std::env::current_dir().unwrap_or_default();
        let folder = utf8_percent_encode(&folder.to_string_lossy(), NON_ALPHANUMERIC).to_string();
        Self {
            locator: locator.into(),
            idle: Mutex::default(),
            deck: watch::Sender::default(),
            operator_key,
            folder,
        }
    }

    /// Connects ahead of the first call.
    pub async fn prepare(&self) -> Result<(), Refusal> {
        let locator = self.locator.lock().await;
        self.keep(locator.connect().await?);
        Ok(())
    }

    pub async fn status(&self) -> Answer {
        self.send(|| Request::get("/deck/status"), Bytes::new()).await
    }

    pub async fn stop(&self) -> Answer {
        self.send(|| Request::post("/deck/stop"), Bytes::new()).await
    }

    /// An address that unlocks one page for the operator.
    pub async fn ticket(&self) -> Answer {
        self.send(|| Request::post("/deck/ticket"), Bytes::new()).await
    }

    pub async fn tools(&self, toolsets: &Toolsets) -> Result<Vec<Spec>, Answer> {
        self.list(Door::Rest, &toolsets.to_string()).await
    }

    /// The tools to show a model. With no toolsets, the deck chooses.
    pub async fn listed_or_why_not(&self, toolsets: Option<&Toolsets>) -> Vec<Spec> {
        let wanted = toolsets.map_or(DEFAULT_TOOLSETS.into(), Toolsets::to_string);
        let refused = match self.list(Door::Mcp, &wanted).await {
            Ok(specs) => return specs,
            Err(refused) => refused,
        };
        // Clients hide a protocol error from the agent and do not list again. With `list_tools`
        // and `run_tool` the agent can tell its user why, and carry on once that is mended.
        let agent = Caller::new(Role::Agent, Door::Mcp, None);
        let bare = Gate::new(Registry::new(), Policy::default());
        let mut specs = bare.listed(&agent, &Toolsets::all()).await;
        for spec in &mut specs {
            let (say, hint) = (refused.text("say"), refused.text("hint"));
            spec.description +=
                &format!(" The deck's other tools could not be listed. {say} {hint}");
        }
        specs
    }

    /// The deck that was last connected to.
    pub(crate) fn decks(&self) -> watch::Receiver<Option<Address>> {
        self.deck.subscribe()
    }

    async fn list(&self, door: Door, toolsets: &str) -> Result<Vec<Spec>, Answer> {
        let request = || through(door, Request::get(format!("/deck/tools?toolsets={toolsets}")));
        let mut answer = self.send(request, Bytes::new()).await;
        let Some(specs) = answer.json.remove("tools") else { return Err(answer) };
        serde_json::from_value(specs).map_err(|error| {
            let say = format!("The running deck is of another version: {error}.");
            Refusal::new("other_version", say, "Run `hydra-deck stop`, then try again.").into()
        })
    }

    pub async fn call(&self, door: Door, client: &str, name: &str, arguments: &Value) -> Answer {
        self.call_as(None, door, client, name, arguments).await
    }

    /// One call as the operator, from a link that is otherwise an agent's.
    pub(crate) async fn call_with_key(&self, door: Door, client: &str, name: &str) -> Answer {
        let key = self.locator.lock().await.operator_key();
        self.call_as(key.as_ref(), door, client, name, &Value::Null).await
    }

    async fn call_as(
        &self,
        key: Option<&Secret>,
        door: Door,
        client: &str,
        name: &str,
        arguments: &Value,
    ) -> Answer {
        let body = Bytes::from(arguments.to_string());
        if body.len() > MAX_BODY_BYTES {
            return too_large().into();
        }
        let request = || {
            let request = Request::post(format!("/deck/tools/{}", escaped(name)))
                .header(ACCEPT, PACKED)
                .header(header::CLIENT, escaped(client))
                .header(header::FOLDER, &self.folder);
            let request =
                key.into_iter().fold(request, |it, key| it.header(header::KEY, key.expose()));
            through(door, request)
        };
        self.send(request, body).await
    }

    async fn send(&self, request: impl Fn() -> Builder, body: Bytes) -> Answer {
        // Every idle connection may be to a deck that has gone.
        for _ in 0..MAX_IDLE_CONNECTIONS + 2 {
            let mut connection = match self.connection().await {
                Ok(connection) => connection,
                Err(refusal) => return refusal.into(),
            };
            let request = match &self.operator_key {
                Some(key) => request().header(header::KEY, key.expose()),
                None => request(),
            };
            let is_read = request.method_ref().is_some_and(|method| method.is_safe());
            match tokio::time::timeout(ANSWER_TIMEOUT, connection.send(request, body.clone())).await
            {
                Ok(Ok(answer)) => {
                    self.keep(connection);
                    return answer;
                }
                Ok(Err(Failure::NotSent)) => {}
                Ok(Err(Failure::Lost)) if is_read => {}
                Ok(Err(Failure::Lost)) => {
                    return in_doubt("deck_lost", "The deck ended before it answered.");
                }
                Err(_) => {
                    let seconds = ANSWER_TIMEOUT.as_secs();
                    return in_doubt(
                        "timeout",
                        &format!("The deck gave no answer in {seconds} s."),
                    );
                }
            }
        }
        let say = "The deck keeps closing its connections. The call did not run.";
        Refusal::new("unreachable", say, "Run `hydra-deck doctor`.").into()
    }

    async fn connection(&self) -> Result<Connection, Refusal> {
        let take_idle = || self.idle.lock().pop();
        if let Some(connection) = take_idle() {
            return Ok(connection);
        }
        let locator = self.locator.lock().await;
        match take_idle() {
            Some(connection) => Ok(connection),
            None => locator.connect().await,
        }
    }

    fn keep(&self, connection: Connection) {
        let address = connection.address();
        self.deck.send_if_modified(|last| {
            let last = last.replace(address.clone());
            last.is_none_or(|last| (last.port, last.pid) != (address.port, address.pid))
        });
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }
}

fn through(door: Door, request: Builder) -> Builder {
    match door {
        Door::Mcp => request.header(header::DOOR, "mcp"),
        Door::Chat => request.header(header::DOOR, "chat"),
        _ => request,
    }
}

/// A name, made safe for a path or a header.
fn escaped(name: &str) -> String {
    const MAX_BYTES: usize = 256;
    utf8_percent_encode(&name[..name.floor_char_boundary(MAX_BYTES)], NON_ALPHANUMERIC).to_string()
}

fn in_doubt(error: &'static str, what_happened: &str) -> Answer {
    let say = format!("{what_happened} The call was sent, so it may have run.");
    Refusal::new(error, say, "Read the state to see whether it did, before you call it again.")
        .into()
}
