//! A warm chat: what the hub knows of its agent, and what it tells that agent's worker.

use std::{collections::HashMap, path::PathBuf};

use ahp_types::{
    common::JsonObject,
    state::{Message, SessionLifecycle},
};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{
    BUILT_IN, Fault, Hub, Launch, MODEL_VARIABLE, new_id, offer::Offer, permissions::Request,
    prompt, turns::Ending, worker,
};

/// Past this many agents, the one that has been idle longest goes cold.
const MAX_WARM: usize = 8;
const MAX_AGENTS: usize = 32;

/// Dropping it ends the worker, and so the agent.
#[derive(Default)]
pub struct Run {
    pub id: String,
    changes: watch::Sender<()>,
    pub offer: Offer,
    pub can_steer: bool,
    /// The agent's reports are echoes of what the worker is setting.
    pub is_configuring: bool,
    /// The turn that the agent is answering.
    pub turn: Option<String>,
    /// A message for the prompt that is in flight.
    pub steer: Option<Message>,
    /// All that the agent has said of each tool call.
    pub calls: HashMap<String, JsonObject>,
    pub requests: HashMap<String, Request>,
}

/// What a worker starts from.
pub struct Brief {
    pub agent: String,
    pub launch: Launch,
    pub mcp: Launch,
    pub folder: PathBuf,
    pub store: PathBuf,
    pub agent_session: Option<String>,
}

impl Hub {
    pub(crate) fn run(&mut self, uri: &str) -> Option<&mut Run> {
        self.chats.get_mut(uri)?.run.as_mut()
    }

    /// Has the worker look at its chat again, if it has one.
    pub(crate) fn nudge(&mut self, uri: &str) {
        if let Some(run) = self.run(uri) {
            run.changes.send_replace(());
        }
    }

    /// As [`Self::nudge`], and starts the agent of a chat that is cold.
    pub(crate) fn wake(&mut self, uri: &str) {
        if self.run(uri).is_some() {
            return self.nudge(uri);
        }
        match self.make_room().and_then(|()| self.brief(uri)) {
            Ok(brief) => {
                let run = Run { id: new_id(), is_configuring: true, ..Run::default() };
                let seat =
                    worker::Seat { sessions: self.handle(), chat: uri.into(), run: run.id.clone() };
                let work = worker::work(seat, brief, run.changes.subscribe());
                let at_work = self.is_stopping.subscribe();
                tokio::spawn(async move {
                    work.await;
                    drop(at_work);
                });
                self.chats.entry(uri.into()).and_modify(|chat| chat.run = Some(run));
            }
            Err(fault) => self.fail(uri, &fault.message),
        }
    }

    fn make_room(&mut self) -> Result<(), Fault> {
        if *self.is_stopping.borrow() {
            return Err(Fault::internal("The deck is stopping."));
        }
        let warm: Vec<_> = self.chats.iter().filter(|(_, chat)| chat.run.is_some()).collect();
        let idle = warm
            .iter()
            .filter(|(_, chat)| chat.active_id().is_none() && !self.is_starting(&chat.session));
        match idle.min_by_key(|(_, chat)| chat.used) {
            Some((uri, _)) if warm.len() >= MAX_WARM => self.cool(&(*uri).clone()),
            None if warm.len() >= MAX_AGENTS => {
                return Err(Fault::internal(format!(
                    "{MAX_AGENTS} agents are at work, which is the limit."
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn brief(&mut self, uri: &str) -> Result<Brief, Fault> {
        self.refresh_agents();
        let chat = &self.chats[uri];
        let session = &self.sessions[&chat.session];
        let agent = self.agent(Some(&session.state.provider))?;
        let (mut launch, mut mcp) = (agent.launch.clone(), self.settings.mcp.clone());
        // A home with no key in it, which is deleted with the session.
        mcp.env
            .insert("HYDRA_DECK_HOME".into(), session.store.join("agent").to_string_lossy().into());
        launch.env.extend(mcp.env.clone());
        // It cannot open without a model, and must not fall back on a provider that nobody chose.
        if let Some(model) = chat.facts.model.clone().filter(|_| agent.id == BUILT_IN) {
            launch.env.insert(MODEL_VARIABLE.into(), model);
        }
        Ok(Brief {
            agent: agent.id.clone(),
            launch,
            mcp,
            folder: session.facts.folder.clone(),
            store: session.store.clone(),
            agent_session: chat.facts.agent_session.clone(),
        })
    }

    /// Lets the agent of an idle chat end.
    pub(crate) fn cool(&mut self, uri: &str) {
        let is_idle = |chat: &crate::hub::Chat| {
            chat.active_id().is_none() && !self.is_starting(&chat.session)
        };
        if self.chats.get(uri).is_some_and(is_idle) {
            self.chats.entry(uri.into()).and_modify(|chat| chat.run = None);
        }
    }

    /// The agent remembers turns that are gone, so the next prompt goes to a fresh one.
    pub(crate) fn forget_agent_session(&mut self, uri: &str) {
        self.cool(uri);
        if let Some(chat) = self.chats.get_mut(uri) {
            chat.facts.agent_session = None;
            let session = chat.session.clone();
            self.save(&session);
        }
    }

    /// The agent has gone, or never came.
    pub(crate) fn fail(&mut self, uri: &str, why: &str) {
        self.end_turn(uri, Ending::Failed(why.into()), None);
        let Some(chat) = self.chats.get_mut(uri) else { return };
        chat.run = None;
        let session = chat.session.clone();
        if self.is_starting(&session) {
            let error = json!({"errorType": "agentError", "message": why});
            self.emit(&session, json!({"type": "session/creationFailed", "error": error}));
        }
    }

    /// The settings and the model that a chat's agent should have.
    pub(crate) fn wishes(&self, uri: &str) -> (JsonObject, Option<String>) {
        let chat = &self.chats[uri];
        let config = self.sessions[&chat.session].state.config.as_ref();
        (config.map(|it| it.values.clone()).unwrap_or_default(), chat.facts.model.clone())
    }

    /// Shows what the agent reports, except where somebody has chosen again since `wished`.
    pub(crate) fn report(
        &mut self,
        uri: &str,
        offer: Offer,
        wished: &(JsonObject, Option<String>),
    ) {
        let (now, model) = self.wishes(uri);
        let mut changed = offer.values();
        changed
            .retain(|key, value| now.get(key) == wished.0.get(key) && now.get(key) != Some(value));
        let Some(chat) = self.chats.get_mut(uri) else { return };
        if let Some(setting) = offer.model.as_ref().filter(|_| model == wished.1) {
            chat.facts.model = setting.value.as_str().map(String::from);
        }
        if let Some(run) = &mut chat.run {
            (run.offer, run.is_configuring) = (offer, false);
        }
        let session = chat.session.clone();
        if !changed.is_empty() {
            self.emit(&session, json!({"type": "session/configChanged", "config": changed}));
        }
        if self.sessions[&session].state.lifecycle != SessionLifecycle::Ready {
            self.emit(&session, json!({"type": "session/ready"}));
        }
    }

    /// The prompt of a turn that waits for the agent, with a recap for one that is new to the chat.
    pub(crate) fn take_turn(
        &mut self,
        uri: &str,
        agent_session: &str,
        takes_images: bool,
    ) -> Option<Vec<Value>> {
        let chat = self.chats.get_mut(uri)?;
        let turn = chat.state.active_turn.as_ref()?;
        let mut blocks = prompt::blocks(&turn.message, takes_images);
        if chat.facts.agent_session.as_deref() != Some(agent_session) {
            let recap = prompt::recap(&chat.facts.background, &chat.state.turns, None);
            if !recap.is_empty() {
                let recap = format!(
                    "You are taking over a conversation. So far:\n\n<earlier>\n{recap}</earlier>\n\n\
                     The user now says:\n\n"
                );
                blocks.insert(0, prompt::text_block(&recap));
            }
            chat.facts.agent_session = Some(agent_session.into());
        }
        chat.run.as_mut()?.turn = Some(turn.id.clone());
        let session = chat.session.clone();
        self.save(&session);
        self.advance(uri);
        Some(blocks)
    }
}
