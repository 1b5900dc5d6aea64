//! Which actions a client may dispatch, and when. The reducers themselves check nothing.

use ahp_types::{
    StateAction::{self, *},
    common::JsonObject,
    state::{Message, MessageKind, PendingMessageKind},
};
use serde_json::{Value, json};

use crate::{
    AGENT_KEY, Hub, Origin,
    hub::{DONE, READ},
    turns::Ending,
};

const MAX_QUEUED: usize = 100;
const MAX_NAME_BYTES: usize = 512;

/// The reason for a rejection.
type Verdict = Result<(), String>;

fn require(is_so: bool, otherwise: &str) -> Verdict {
    if is_so { Ok(()) } else { Err(otherwise.into()) }
}

fn check_name(name: &str) -> Verdict {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.trim().len());
    require(fits, &format!("An id or a title has 1 to {MAX_NAME_BYTES} bytes."))
}

pub fn check_message(message: &Message) -> Verdict {
    require(message.origin.kind == MessageKind::User, "A client sends only a user's messages.")?;
    let has_attachments = message.attachments.as_ref().is_some_and(|all| !all.is_empty());
    require(has_attachments || !message.text.trim().is_empty(), "The message is empty.")
}

fn unfit(action: &StateAction) -> Verdict {
    Err(match action {
        Unknown(_) => "The action is unknown, or lacks a field.".into(),
        _ => "This host takes no such action from a client on this channel.".into(),
    })
}

impl Hub {
    /// A chat must have been loaded. An unknown channel gets no answer, as the protocol has it.
    pub fn dispatch(&mut self, origin: Origin, channel: &str, sent: &Value) {
        let mut filled = sent.clone();
        // Some clients leave these out, and mean the running turn.
        if let (Some(fields), Some(chat)) = (filled.as_object_mut(), self.chats.get(channel)) {
            fields.entry("duration").or_insert(json!(0));
            if let Some(active) = chat.active_id().filter(|_| sent["type"] != "chat/truncated") {
                fields.entry("turnId").or_insert(active.into());
            }
        }
        let action = crate::action(filled);
        let verdict = if self.chats.contains_key(channel) {
            self.on_chat(origin, channel, &action)
        } else if self.sessions.contains_key(channel) {
            self.on_session(origin, channel, &action)
        } else if self.has(channel) {
            unfit(&action)
        } else {
            return;
        };
        if let Err(reason) = verdict {
            self.reject(origin, channel, sent, &reason);
        }
    }

    fn on_chat(&mut self, origin: Origin, uri: &str, action: &StateAction) -> Verdict {
        let chat = &self.chats[uri];
        require(chat.is_loaded, "The chat's transcript cannot be read.")?;
        let (state, active) = (&chat.state, chat.active_id());
        let queued = state.queued_messages.as_deref().unwrap_or_default();
        let has_turn = |id: &str| state.turns.iter().any(|turn| turn.id == id);
        match action {
            ChatTurnStarted(start) => {
                require(active.is_none(), "A turn is running. Queue the message, or steer.")?;
                check_name(&start.turn_id)?;
                require(!has_turn(&start.turn_id), "An earlier turn has that id.")?;
                check_message(&start.message)?;
                let (message, pending) =
                    (start.message.clone(), start.queued_message_id.as_deref());
                self.start_turn(uri, &start.turn_id, message, pending, Some(origin));
                return Ok(());
            }
            ChatTurnCancelled(cancel) => {
                require(active == Some(&cancel.turn_id), "That turn is not running.")?;
                self.end_turn(uri, Ending::Cancelled, Some(origin));
                return Ok(());
            }
            ChatToolCallConfirmed(answer) => {
                require(active == Some(&answer.turn_id), "That turn is not running.")?;
                return self.answer_request(origin, uri, answer);
            }
            ChatPendingMessageSet(set) => {
                check_name(&set.id)?;
                check_message(&set.message)?;
                let is_known = queued.iter().any(|it| it.id == set.id);
                match (set.kind, &state.steering_message) {
                    (PendingMessageKind::Steering, Some(other)) => {
                        require(other.id == set.id, "Another steering message is waiting.")?;
                    }
                    _ => require(is_known || queued.len() < MAX_QUEUED, "The queue is full.")?,
                }
            }
            ChatPendingMessageRemoved(removal) => {
                let pending = match removal.kind {
                    PendingMessageKind::Steering => state.steering_message.as_slice(),
                    PendingMessageKind::Queued => queued,
                };
                require(pending.iter().any(|it| it.id == removal.id), "No such message waits.")?;
            }
            ChatTruncated(cut) => {
                require(active.is_none(), "A turn is running.")?;
                require(cut.turn_id.as_deref().is_none_or(has_turn), "There is no such turn.")?;
            }
            ChatQueuedMessagesReordered(_) | ChatDraftChanged(_) => {}
            ChatIsReadChanged(_) | ChatIsArchivedChanged(_) => {}
            _ => return unfit(action),
        }
        self.apply(uri, action, Some(origin));
        match action {
            ChatPendingMessageSet(_) => self.advance(uri),
            ChatIsArchivedChanged(mark) if mark.is_archived => self.cool(uri),
            ChatTruncated(_) => self.forget_agent_session(uri),
            _ => {}
        }
        Ok(())
    }

    fn on_session(&mut self, origin: Origin, uri: &str, action: &StateAction) -> Verdict {
        let own = |id: &str| require(id == origin.0.id, "A client speaks only for itself.");
        match action {
            SessionTitleChanged(change) => {
                check_name(&change.title)?;
                self.sessions.entry(uri.into()).and_modify(|it| it.facts.is_named = true);
            }
            SessionConfigChanged(change) => {
                require(change.replace != Some(true), "Settings change one by one.")?;
                self.check_settings(uri, &change.config)?;
            }
            SessionActiveClientSet(set) => own(&set.active_client.client_id)?,
            SessionActiveClientRemoved(removal) => own(&removal.client_id)?,
            SessionIsReadChanged(_) | SessionIsArchivedChanged(_) => {}
            _ => return unfit(action),
        }
        let chats = self.chats_of(uri);
        // The chats go first, or the session's mark would flicker as it is gathered from them.
        match action {
            SessionIsReadChanged(mark) => {
                chats.iter().for_each(|chat| self.mark_chat(chat, READ, mark.is_read));
            }
            SessionIsArchivedChanged(mark) => {
                chats.iter().for_each(|chat| self.mark_chat(chat, DONE, mark.is_archived));
                chats.iter().filter(|_| mark.is_archived).for_each(|chat| self.cool(chat));
            }
            _ => {}
        }
        self.apply(uri, action, Some(origin));
        if let SessionConfigChanged(change) = action {
            let agent = change.config.get(AGENT_KEY).and_then(Value::as_str);
            match agent.filter(|agent| *agent != self.sessions[uri].state.provider) {
                Some(agent) => self.switch_agent(uri, agent),
                None => chats.iter().for_each(|chat| self.nudge(chat)),
            }
        }
        Ok(())
    }

    pub(crate) fn chats_of(&self, session: &str) -> Vec<String> {
        let chats = self.sessions.get(session).into_iter().flat_map(|it| &it.state.chats);
        chats.map(|chat| chat.resource.clone()).collect()
    }

    fn check_settings(&mut self, uri: &str, settings: &JsonObject) -> Verdict {
        let provider = self.sessions[uri].state.provider.clone();
        for (key, value) in settings {
            if key == AGENT_KEY {
                self.refresh_agents();
                self.agent(Some(crate::text(value))).map_err(|fault| fault.message)?;
                let is_busy = |chat: &String| {
                    let chat = &self.chats[chat];
                    chat.active_id().is_some() || chat.is_unsaved
                };
                let is_idle = !self.chats_of(uri).iter().any(is_busy);
                require(is_idle || *value == provider, "Switch agents between turns.")?;
                continue;
            }
            // A running agent may offer other choices than it began with.
            let chats = self.chats_of(uri);
            let live = chats.iter().filter_map(|chat| Some(&self.chats[chat].run.as_ref()?.offer));
            let mut offered = live.chain(self.offers.get(&provider)).flat_map(|it| &it.settings);
            let is_offered = offered.any(|setting| setting.key() == *key && setting.takes(value));
            require(is_offered, &format!("The agent does not offer {key} = {value}."))?;
        }
        Ok(())
    }
}
