//! An agent's request for permission: every client sees it, and the first answer wins.

use ahp_types::{StateAction, actions::ChatToolCallConfirmedAction, state::ResponsePart};
use serde_json::{Value, json};

use crate::{
    Hub, Origin, items, new_id,
    rpc::Peer,
    text,
    updates::{Stage, ready},
};

pub struct Request {
    peer: Peer,
    id: Value,
    /// As the agent gave them.
    options: Value,
}

impl Request {
    fn answer(self, option: Option<&str>) {
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option}),
            None => json!({"outcome": "cancelled"}),
        };
        self.peer.respond(&self.id, Ok(json!({"outcome": outcome})));
    }
}

fn approves(option: &Value) -> bool {
    text(&option["kind"]).starts_with("allow")
}

/// What the person agrees to. Some agents say that only in a call's content.
fn proposal(call: &Value, input: &str) -> Option<String> {
    let patch = text(&call["patch"]).trim_end_matches('\n');
    let mut parts = match input {
        "" => items(&call["content"]).filter_map(|it| it["text"].as_str()).collect(),
        // It holds the same text as the patch, escaped.
        _ if call["kind"] == "edit" && !patch.is_empty() => Vec::new(),
        _ => vec![input],
    };
    parts.extend(Some(patch).filter(|patch| !patch.is_empty()));
    (!parts.is_empty()).then(|| parts.join("\n"))
}

/// Its name among the session's open requests.
fn input_id(chat: &str, call: &str) -> String {
    format!("{chat}#{call}")
}

impl Hub {
    /// Returns the id of the call that it is about, for [`Self::show_request`].
    pub(crate) fn on_request(
        &mut self,
        uri: &str,
        peer: &Peer,
        id: Value,
        params: &Value,
    ) -> Option<String> {
        let request = Request { peer: peer.clone(), id, options: params["options"].clone() };
        if self.streaming_turn(uri).is_none() {
            // It belongs to a turn that a person has cancelled.
            request.answer(None);
            return None;
        }
        let mut call = text(&params["toolCall"]["toolCallId"]).to_owned();
        if self.stage(uri, &call) == Some(Stage::Over)
            || self.run(uri)?.requests.contains_key(&call)
        {
            call = new_id();
        }
        self.merge_call(uri, &call, &params["toolCall"]);
        self.run(uri)?.requests.insert(call.clone(), request);
        Some(call)
    }

    pub(crate) fn show_request(&mut self, uri: &str, id: &str) -> Option<()> {
        let options = items(&self.run(uri)?.requests.get(id)?.options).map(|option| {
            let kind = if approves(option) { "approve" } else { "deny" };
            json!({"id": text(&option["optionId"]), "label": text(&option["name"]), "kind": kind})
        });
        let options: Value = options.collect();
        let call = self.merge_call(uri, id, &Value::Null);
        let mut ready = ready(id, &call);
        ready["options"] = options;
        ready["confirmationTitle"] = ready["invocationMessage"].clone();
        ready["toolInput"] = json!(proposal(&call, text(&ready["toolInput"])));
        let edits: Vec<_> = items(&call["content"]).filter(|it| it["type"] == "fileEdit").collect();
        if !edits.is_empty() {
            ready["edits"] = json!({"items": edits});
        }
        self.emit_in_turn(uri, ready);

        let chat = self.chats.get(uri)?;
        let turn = chat.state.active_turn.as_ref()?;
        let mut calls = turn.response_parts.iter().rev().filter_map(|part| match part {
            ResponsePart::ToolCall(part) => Some(json!(part.tool_call)),
            _ => None,
        });
        let request = json!({"kind": "toolConfirmation", "id": input_id(uri, id), "chat": uri,
                             "turnId": turn.id, "toolCall": calls.find(|it| it["toolCallId"] == id)?});
        self.emit(
            &chat.session.clone(),
            json!({"type": "session/inputNeededSet", "request": request}),
        );
        Some(())
    }

    pub(crate) fn answer_request(
        &mut self,
        origin: Origin,
        uri: &str,
        answer: &ChatToolCallConfirmedAction,
    ) -> Result<(), String> {
        let (id, is_shown) =
            (&answer.tool_call_id, self.stage(uri, &answer.tool_call_id) == Some(Stage::Asking));
        let request = self.run(uri).and_then(|run| run.requests.get(id)).filter(|_| is_shown);
        let request = request.ok_or("That call is not waiting for an answer.")?;
        if answer.edited_tool_input.is_some() {
            return Err("An agent's input cannot be edited.".into());
        }
        let options = request.options.clone();
        let mut fitting = items(&options).filter(|it| approves(it) == answer.approved);
        let option = match &answer.selected_option_id {
            Some(chosen) => {
                Some(fitting.find(|it| it["optionId"] == *chosen).ok_or("No such option.")?)
            }
            // A plain yes or no is for this once.
            None => fitting.find(|option| text(&option["kind"]).ends_with("_once")),
        };
        if option.is_none() && answer.approved {
            return Err(
                "The agent offers no approval for this once. Pick one of its options.".into()
            );
        }
        let option = option.map(|option| text(&option["optionId"]).to_owned());
        let answer =
            ChatToolCallConfirmedAction { selected_option_id: option.clone(), ..answer.clone() };
        self.apply(uri, &StateAction::ChatToolCallConfirmed(answer), Some(origin));
        self.settle(uri, id, option.as_deref());
        self.advance(uri);
        Ok(())
    }

    fn settle(&mut self, uri: &str, id: &str, option: Option<&str>) {
        if let Some(request) = self.run(uri).and_then(|run| run.requests.remove(id)) {
            request.answer(option);
            let removal = json!({"type": "session/inputNeededRemoved", "id": input_id(uri, id)});
            self.emit(&self.chats[uri].session.clone(), removal);
        }
    }

    /// For a call or a turn that has ended, so that there is nothing left to decide.
    pub(crate) fn withdraw_request(&mut self, uri: &str, id: &str) {
        self.settle(uri, id, None);
    }

    pub(crate) fn withdraw_requests(&mut self, uri: &str) {
        let open: Vec<_> =
            self.run(uri).iter().flat_map(|run| run.requests.keys().cloned()).collect();
        open.iter().for_each(|id| self.withdraw_request(uri, id));
    }
}
