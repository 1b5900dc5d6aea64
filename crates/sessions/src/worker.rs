//! Speaks ACP to one chat's agent, from its start to its end.

use std::{path::Path, pin::pin, time::Duration};

use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{
    Fault, Hub, Process, Sessions, content,
    offer::{Offer, Setter, Setting},
    prompt,
    rpc::{Incoming, Peer},
    run::Brief,
    text,
    turns::Ending,
};

/// A first start may have to download the agent.
const START_PATIENCE: Duration = Duration::from_secs(180);
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);
/// An agent that goes on for this long after a cancel is ended.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);

/// A worker's place at a chat, which it loses when the chat goes cold or is deleted.
#[derive(Clone)]
pub struct Seat {
    pub sessions: Sessions,
    pub chat: String,
    pub run: String,
}

impl Seat {
    fn with<T>(&self, act: impl FnOnce(&mut Hub, &str) -> T) -> Option<T> {
        let mut hub = self.sessions.lock();
        hub.run(&self.chat).filter(|run| run.id == self.run)?;
        Some(act(&mut hub, &self.chat))
    }

    fn hear(&self, store: &Path, folder: &Path, peer: &Peer, incoming: Incoming) {
        let Incoming { id, method, mut params } = incoming;
        for call in ["update", "toolCall"] {
            let Some(call) = params.get_mut(call).filter(|it| it["content"].is_array()) else {
                continue;
            };
            // For a request for permission, which may come later and not repeat the content.
            if call["status"] != "completed" {
                call["patch"] = content::patch(&call["content"]).into();
            }
            call["content"] = content::convert(store, folder, &call["content"]);
        }
        match (method.as_str(), id) {
            ("session/update", None) => {
                self.with(|hub, chat| hub.on_update(chat, &params["update"]));
            }
            ("session/request_permission", Some(id)) => {
                self.with(|hub, chat| {
                    let call = hub.on_request(chat, peer, id, &params)?;
                    let (seat, delay) = (self.clone(), hub.settings.permission_delay);
                    if delay.is_zero() {
                        return hub.show_request(chat, &call);
                    }
                    tokio::spawn(async move {
                        sleep(delay).await;
                        seat.with(|hub, chat| hub.show_request(chat, &call));
                    });
                    Some(())
                });
            }
            // The deck reads no file and runs no command for an agent.
            (_, Some(id)) => peer.respond(&id, Err(Fault::no_method(&method))),
            (_, None) => {}
        }
    }
}

pub async fn work(seat: Seat, brief: Brief, changes: watch::Receiver<()>) {
    let (listener, store, folder) = (seat.clone(), brief.store.clone(), brief.folder.clone());
    let hear = move |peer: &Peer, incoming| listener.hear(&store, &folder, peer, incoming);
    let mut process = match Process::start(&brief.launch, &brief.folder, hear) {
        Ok(process) => process,
        Err(fault) => {
            seat.with(|hub, chat| hub.fail(chat, &fault.message));
            return;
        }
    };
    let (peer, mut dismissal) = (process.peer.clone(), changes.clone());
    let mut worker =
        Worker { seat: seat.clone(), peer, changes, session: String::new(), takes_images: false };
    let why = tokio::select! {
        () = async { while dismissal.changed().await.is_ok() {} } => None,
        why = process.ended() => Some(why),
        outcome = worker.serve(&brief) => match outcome {
            Err(fault) if fault.code == Fault::GONE => Some(process.ended().await),
            outcome => outcome.err().map(explain),
        },
    };
    if let Some(why) = why.map(|why| brief.launch.struck(&why)) {
        seat.with(|hub, chat| {
            tracing::warn!("agent {}: {}", brief.agent, why.lines().next().unwrap_or_default());
            hub.fail(chat, &why);
        });
    }
    process.stop().await;
}

fn explain(fault: Fault) -> String {
    if fault.code == Fault::SIGN_IN && fault.message.to_lowercase().contains("auth") {
        return format!("{fault}\nRun the agent once by itself to sign in, then try again.");
    }
    fault.message
}

struct Worker {
    seat: Seat,
    peer: Peer,
    changes: watch::Receiver<()>,
    /// The agent's name for the conversation.
    session: String,
    takes_images: bool,
}

impl Worker {
    async fn ask(&self, method: &str, params: Value, patience: Duration) -> Result<Value, Fault> {
        timeout(patience, self.peer.request(method, params)).await.unwrap_or_else(|_| {
            let seconds = patience.as_secs();
            Err(Fault::internal(format!("The agent did not answer {method} in {seconds} s.")))
        })
    }

    async fn serve(&mut self, brief: &Brief) -> Result<(), Fault> {
        self.open(brief).await?;
        loop {
            self.changes.mark_unchanged();
            self.configure().await?;
            // Under the lock, or a turn could slip in that wants another model. After a change
            // the wait below ends at once.
            let prompt = self.seat.with(|hub, chat| match self.changes.has_changed() {
                Ok(true) => None,
                _ => hub.take_turn(chat, &self.session, self.takes_images),
            });
            match prompt.flatten() {
                Some(ref blocks) if self.prompt(blocks, brief).await? => {}
                Some(_) => {
                    self.seat.with(|hub, chat| {
                        tracing::warn!("agent {} ignored a cancel, and was ended", brief.agent);
                        hub.chats.entry(chat.into()).and_modify(|chat| chat.run = None);
                        if hub.chats[chat].active_id().is_some() {
                            hub.wake(chat);
                        }
                    });
                    return Ok(());
                }
                None if self.changes.changed().await.is_ok() => {}
                None => return Ok(()),
            }
        }
    }

    async fn open(&mut self, brief: &Brief) -> Result<(), Fault> {
        let client = json!({"name": "hydra-deck", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": 1, "clientInfo": client, "clientCapabilities": {}});
        let hello = self.ask("initialize", hello, START_PATIENCE).await?;
        if hello["protocolVersion"] != 1 {
            let version = &hello["protocolVersion"];
            return Err(Fault::internal(format!(
                "The agent speaks ACP {version}, and the deck 1."
            )));
        }
        let abilities = &hello["agentCapabilities"];
        self.takes_images = abilities["promptCapabilities"]["image"] == true;
        let steers = |it: &Value| it["_meta"]["steering"]["supported"] == true;

        let env = brief.mcp.env.iter().map(|(name, value)| json!({"name": name, "value": value}));
        let mcp = json!({"name": "hydra-deck", "command": brief.mcp.command, "args": brief.mcp.args,
                         "env": env.collect::<Vec<_>>()});
        let place = json!({"cwd": brief.folder.to_string_lossy(), "mcpServers": [mcp]});
        let ways_back = [
            ("session/resume", abilities["sessionCapabilities"]["resume"].is_object()),
            ("session/load", abilities["loadSession"] == true),
        ];
        let mut resumed = None;
        for (method, _) in ways_back.into_iter().filter(|(_, is_offered)| *is_offered) {
            let Some(session) = brief.agent_session.as_ref().filter(|_| resumed.is_none()) else {
                break;
            };
            let mut params = place.clone();
            params["sessionId"] = session.as_str().into();
            match self.ask(method, params, START_PATIENCE).await {
                Ok(answer) => resumed = Some((session.clone(), answer)),
                Err(fault) => {
                    let why = brief.launch.struck(&fault.message);
                    tracing::info!("agent {} refused {method}: {why}", brief.agent);
                }
            }
        }
        let is_new = resumed.is_none();
        let answer;
        (self.session, answer) = match resumed {
            Some(resumed) => resumed,
            None => {
                let answer = self.ask("session/new", place, START_PATIENCE).await?;
                (text(&answer["sessionId"]).into(), answer)
            }
        };
        self.seat.with(|hub, chat| {
            let mut offer = Offer::read(&answer);
            if is_new {
                hub.learn(&brief.agent, offer.clone());
                // An agent may give a new conversation the name of an old one.
                hub.chats.entry(chat.into()).and_modify(|chat| chat.facts.agent_session = None);
            } else if offer == Offer::default() {
                offer = hub.offer(&brief.agent);
            }
            if let Some(run) = hub.run(chat) {
                (run.offer, run.can_steer) = (offer, steers(&hello) || steers(abilities));
            }
        });
        Ok(())
    }

    /// Brings the agent's model and settings into line with what people have chosen.
    async fn configure(&self) -> Result<(), Fault> {
        let begun = self.seat.with(|hub, chat| {
            let wished = hub.wishes(chat);
            let run = hub.run(chat)?;
            run.is_configuring = true;
            Some((run.offer.clone(), wished))
        });
        let Some((mut offer, wished)) = begun.flatten() else { return Ok(()) };
        let model = offer.model.clone().zip(wished.1.clone().map(Value::from));
        let settings = offer
            .settings
            .iter()
            .filter_map(|it| Some((it.clone(), wished.0.get(&it.key())?.clone())));
        let changes: Vec<_> =
            model.into_iter().chain(settings).filter(|(it, to)| it.value != *to).collect();
        for (setting, value) in changes {
            match self.set(&setting, &value).await {
                Ok(answer) => {
                    offer.set(&setting.id, &value);
                    offer.take_options(&answer);
                }
                Err(fault) if fault.code == Fault::GONE => return Err(fault),
                Err(fault) => {
                    let notice =
                        format!("The agent kept its {} at {}: {fault}", setting.id, setting.value);
                    self.seat.with(|hub, chat| hub.notice(chat, &notice));
                }
            }
        }
        self.seat.with(|hub, chat| hub.report(chat, offer, &wished));
        Ok(())
    }

    async fn set(&self, setting: &Setting, value: &Value) -> Result<Value, Fault> {
        let (method, params) = setting.request(&self.session, value);
        match self.ask(method, params, ANSWER_PATIENCE).await {
            // Some agents describe their model in one way, and set it in the other.
            Err(fault) if fault.code == Fault::NO_METHOD && setting.id == "model" => {
                let mut other = setting.clone();
                other.setter =
                    if other.setter == Setter::Model { Setter::Option } else { Setter::Model };
                let (method, params) = other.request(&self.session, value);
                self.ask(method, params, ANSWER_PATIENCE).await
            }
            outcome => outcome,
        }
    }

    /// Returns whether the agent ended the prompt, as it must before it can have another.
    async fn prompt(&mut self, blocks: &[Value], brief: &Brief) -> Result<bool, Fault> {
        let params = json!({"sessionId": self.session, "prompt": blocks});
        let mut answer = pin!(self.peer.request("session/prompt", params));
        let outcome = loop {
            tokio::select! {
                outcome = &mut answer => break outcome,
                Ok(()) = self.changes.changed() => {}
            }
            self.steer().await;
            if self.seat.with(|hub, chat| hub.streaming_turn(chat).is_some()) != Some(true) {
                self.peer.notify("session/cancel", json!({"sessionId": self.session}));
                return Ok(timeout(CANCEL_PATIENCE, answer)
                    .await
                    .is_ok_and(|outcome| !outcome.is_err_and(|fault| fault.code == Fault::GONE)));
            }
            self.configure().await?;
        };
        let (ending, notice) = match outcome {
            Err(fault) if fault.code == Fault::GONE => return Err(fault),
            Err(fault) => (Ending::Failed(brief.launch.struck(&explain(fault))), None),
            Ok(answer) => match text(&answer["stopReason"]) {
                "cancelled" => (Ending::Cancelled, None),
                "refusal" => (Ending::Failed("The agent refused to go on.".into()), None),
                "max_tokens" => (Ending::Complete, Some("The answer reached the model's limit.")),
                "max_turn_requests" => {
                    (Ending::Complete, Some("The agent reached its limit of steps."))
                }
                _ => (Ending::Complete, None),
            },
        };
        self.seat.with(|hub, chat| {
            let run = hub.run(chat)?;
            if run.steer.take().is_some() {
                // It came too late to join this prompt, so it gets its own.
                run.turn = None;
            }
            hub.streaming_turn(chat)?;
            notice.inspect(|notice| hub.notice(chat, notice));
            hub.end_turn(chat, ending, None);
            Some(())
        });
        Ok(true)
    }

    /// Passes on a steering message. If the agent does not take it, its turn waits for a prompt.
    async fn steer(&self) {
        let waiting = self.seat.with(|hub, chat| hub.run(chat)?.steer.clone());
        let Some(message) = waiting.flatten() else { return };
        let params = json!({
            "sessionId": self.session, "prompt": prompt::blocks(&message, self.takes_images),
            "_meta": {"steering": {"idleBehavior": "promptRequired"}},
        });
        let answer = self.ask("_session/steering", params, CANCEL_PATIENCE).await;
        let is_taken =
            answer.is_ok_and(|it| it["outcome"].as_str().is_none_or(|it| it == "injected"));
        self.seat.with(|hub, chat| {
            if let Some(run) = hub.run(chat) {
                run.steer = None;
                run.turn.take_if(|_| !is_taken);
            }
            if !is_taken {
                hub.withdraw_requests(chat);
            }
            hub.advance(chat);
        });
    }
}
