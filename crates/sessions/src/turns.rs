//! How turns begin and end, and what steering and queued messages do.

use ahp_types::state::{Message, ModelSelection};
use serde_json::json;

use crate::{
    Hub, Origin, action, age,
    catalog::UNTITLED,
    hub::{DONE, READ},
    new_id, now,
};

const MAX_TITLE_CHARS: usize = 60;

pub enum Ending {
    Complete,
    Cancelled,
    Failed(String),
}

pub fn title_from(text: &str) -> String {
    let mut title = text.split_whitespace().take(MAX_TITLE_CHARS).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = title.char_indices().nth(MAX_TITLE_CHARS) {
        title.replace_range(end.., "…");
    }
    title
}

impl Hub {
    pub(crate) fn start_turn(
        &mut self,
        uri: &str,
        id: &str,
        mut message: Message,
        pending_id: Option<&str>,
        origin: Option<Origin>,
    ) {
        let Some(chat) = self.chats.get_mut(uri) else { return };
        // VS Code sends the last turn's model with each prompt, so every turn must name one.
        match &message.model {
            Some(model) => chat.facts.model = Some(model.id.clone()),
            None => {
                message.model =
                    chat.facts.model.clone().map(|id| ModelSelection { id, config: None })
            }
        }
        let (session, title) = (chat.session.clone(), title_from(&message.text));
        let is_first = chat.state.turns.is_empty() && !title.is_empty();
        let start = json!({"type": "chat/turnStarted", "turnId": id, "startedAt": now(),
                           "message": message, "queuedMessageId": pending_id});
        self.apply(uri, &action(start), origin);
        self.mark_chat(uri, DONE, false);
        if is_first {
            let owner = &self.sessions[&session];
            if !owner.facts.is_named && owner.state.title == UNTITLED {
                self.emit(&session, json!({"type": "session/titleChanged", "title": title}));
            }
            let changes = json!({"title": title});
            self.emit(
                &session,
                json!({"type": "session/chatUpdated", "chat": uri, "changes": changes}),
            );
        }
        self.list(&session);
        self.wake(uri);
    }

    /// Ends the running turn. A queue waits after a cancel or an error, when the person may not want it.
    pub(crate) fn end_turn(&mut self, uri: &str, ending: Ending, origin: Option<Origin>) {
        if self.chats.get(uri).is_none_or(|chat| chat.active_id().is_none()) {
            return;
        }
        let goes_on = matches!(ending, Ending::Complete);
        self.close_turn(uri, ending, origin);
        if let Some(run) = self.run(uri) {
            (run.turn, run.steer) = (None, None);
            run.calls.clear();
        }
        self.nudge(uri);
        if origin.is_none() {
            self.mark_chat(uri, READ, false);
        }
        if goes_on {
            self.advance(uri);
        } else if let Some(late) =
            self.chats.get(uri).and_then(|it| it.state.steering_message.clone())
        {
            // Left as it is, it would cut into the next turn.
            self.emit(
                uri,
                json!({"type": "chat/pendingMessageRemoved", "kind": "steering", "id": late.id}),
            );
            self.emit(uri, json!({"type": "chat/pendingMessageSet", "kind": "queued", "id": new_id(), "message": late.message}));
        }
    }

    fn close_turn(&mut self, uri: &str, ending: Ending, origin: Option<Origin>) {
        self.close_plan(uri);
        self.withdraw_requests(uri);
        let Some(turn) = self.chats.get(uri).and_then(|chat| chat.state.active_turn.as_ref())
        else {
            return;
        };
        let mut end = match ending {
            Ending::Complete => json!({"type": "chat/turnComplete"}),
            Ending::Cancelled => json!({"type": "chat/turnCancelled"}),
            Ending::Failed(message) => json!({"type": "chat/error",
                "part": {"kind": "error", "error": {"errorType": "agentError", "message": message}}}),
        };
        end["turnId"] = turn.id.as_str().into();
        end["duration"] = (age(&turn.started_at).as_millis() as u64).into();
        self.apply(uri, &action(end), origin);
    }

    /// Starts the pending message whose time has come, if there is one.
    pub(crate) fn advance(&mut self, uri: &str) {
        let Some(chat) = self.chats.get_mut(uri) else { return };
        let (state, id) = (&chat.state, new_id());
        let Some(active) = &state.active_turn else {
            let queued = state.queued_messages.iter().flatten();
            if let Some(next) = state.steering_message.iter().chain(queued).next().cloned() {
                self.start_turn(uri, &id, next.message, Some(&next.id), None);
            }
            return;
        };
        let (Some(steering), Some(run)) = (state.steering_message.clone(), &mut chat.run) else {
            return;
        };
        // The agent must have had the running turn's message, and a request must get its answer.
        if run.turn.as_ref() != Some(&active.id) || run.steer.is_some() || !run.requests.is_empty()
        {
            return;
        }
        run.turn = run.can_steer.then(|| id.clone());
        run.steer = run.can_steer.then(|| steering.message.clone());
        if !run.can_steer {
            run.calls.clear();
        }
        // The protocol has no place for a message inside a turn.
        self.close_turn(uri, Ending::Complete, None);
        self.start_turn(uri, &id, steering.message, Some(&steering.id), None);
    }
}
