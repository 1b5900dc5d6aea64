//! A session's further chats: new ones, forks and side chats.

use ahp_types::state::{ChatOrigin, Message};
use serde_json::{Value, json};

use crate::{
    Fault, Hub,
    actions::check_message,
    catalog::{MAX_URI_BYTES, chat_summary},
    hub::{Chat, no_session},
    new_id, prompt,
    store::ChatFacts,
};

const MAX_CHATS: usize = 50;

impl Hub {
    /// The source's chat, if there is one, must have been loaded.
    pub fn create_chat(
        &mut self,
        session: &str,
        uri: &str,
        source: &Value,
        first: Option<Message>,
    ) -> Result<(), Fault> {
        let owner = self.sessions.get(session).ok_or_else(|| no_session(session))?;
        if self.has(uri) {
            return Err(Fault::new(Fault::EXISTS, format!("{uri} exists already.")));
        }
        if !uri.starts_with("ahp-chat:") || uri.len() > MAX_URI_BYTES {
            return Err(Fault::invalid(format!("A chat's URI begins ahp-chat:, unlike {uri:?}.")));
        }
        if owner.state.chats.len() >= MAX_CHATS {
            return Err(Fault::invalid(format!("A session holds at most {MAX_CHATS} chats.")));
        }
        first.as_ref().map_or(Ok(()), check_message).map_err(Fault::invalid)?;
        let from =
            source["chat"].as_str().or(owner.state.default_chat.as_deref()).unwrap_or_default();
        let parent = self.chats.get(from).filter(|chat| chat.session == session);
        let parent = parent.ok_or_else(|| no_session(from))?;
        let model = parent.facts.model.clone();
        let mut facts = ChatFacts { file: new_id(), model, ..ChatFacts::default() };
        let origin: Option<ChatOrigin> = serde_json::from_value(source.clone()).unwrap_or_default();
        let up_to = |id: &str| match parent.state.turns.iter().position(|turn| turn.id == id) {
            Some(last) => Ok(&parent.state.turns[..=last]),
            None if parent.active_id() == Some(id) => Ok(&parent.state.turns[..]),
            None => Err(Fault::invalid(format!("{from} has no turn {id:?}."))),
        };
        let (title, turns) = match &origin {
            None => ("", Vec::new()),
            Some(ChatOrigin::Fork { turn_id, .. }) => {
                facts.background.clone_from(&parent.facts.background);
                ("Fork", up_to(turn_id)?.to_vec())
            }
            Some(ChatOrigin::SideChat { turn_id, selection, .. }) => {
                let active = parent.state.active_turn.as_ref().filter(|turn| turn.id == *turn_id);
                facts.background = prompt::recap(&parent.facts.background, up_to(turn_id)?, active);
                if let Some(selection) = selection {
                    facts.background += &format!("User, pointing at: {:.4000}\n\n", selection.text);
                }
                ("Side chat", Vec::new())
            }
            Some(_) => return Err(Fault::invalid("A chat's source is a fork or a sideChat.")),
        };
        let (summary, store) = (chat_summary(uri, title, origin), owner.store.clone());
        let chat = self.install_chat(session, &store, &summary, facts);
        (chat.state.turns, chat.is_loaded) = (turns, true);
        if !chat.state.turns.is_empty() {
            self.store_turns(uri, true);
        }
        self.emit(session, json!({"type": "session/chatAdded", "summary": summary}));
        self.gather_marks(session);
        if let Some(message) = first {
            self.start_turn(uri, &new_id(), message, None, None);
        }
        Ok(())
    }

    /// The last chat takes its session with it.
    pub fn dispose_chat(&mut self, uri: &str) -> Result<(), Fault> {
        let session = self.chats.get(uri).ok_or_else(|| no_session(uri))?.session.clone();
        let state = &self.sessions[&session].state;
        let Some(heir) = state.chats.iter().find(|chat| chat.resource != uri) else {
            return self.dispose_session(&session);
        };
        if state.default_chat.as_deref() == Some(uri) {
            self.emit(
                &session,
                json!({"type": "session/defaultChatChanged", "defaultChat": heir.resource}),
            );
        }
        self.withdraw_requests(uri);
        if let Some(Chat { transcript, .. }) = self.chats.remove(uri) {
            self.chores().removals.extend([transcript.turns, transcript.live]);
        }
        self.audience.forget(uri);
        self.emit(&session, json!({"type": "session/chatRemoved", "chat": uri}));
        self.gather_marks(&session);
        Ok(())
    }
}
