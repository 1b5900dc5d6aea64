//! From an agent's updates to a chat's actions.

use std::path::{Path, PathBuf};

use ahp_types::{
    StateAction,
    actions::{ChatDeltaAction, ChatReasoningAction},
    state::{ResponsePart, ToolCallState},
};
use serde_json::{Value, json};

use crate::{Hub, content::text_content, items, new_id, offer::Offer, text, turns::title_from};

const PLAN: &str = "deck-plan";
const MAX_EDITED_FILES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Announced,
    Asking,
    Running,
    Over,
}

/// The fields of `chat/toolCallReady` that an ACP tool call gives.
pub fn ready(id: &str, call: &Value) -> Value {
    let input = Some(&call["rawInput"]).filter(|input| !input.is_null()).map(Value::to_string);
    json!({"type": "chat/toolCallReady", "toolCallId": id, "invocationMessage": title(call), "toolInput": input})
}

fn title(call: &Value) -> &str {
    call["title"].as_str().filter(|title| !title.is_empty()).unwrap_or("Tool call")
}

impl Hub {
    /// The turn that the agent's output belongs to. After a cancel there is none.
    pub(crate) fn streaming_turn(&self, uri: &str) -> Option<&str> {
        let chat = self.chats.get(uri)?;
        chat.active_id()
            .filter(|id| chat.run.as_ref().is_some_and(|it| it.turn.as_deref() == Some(id)))
    }

    pub(crate) fn emit_in_turn(&mut self, uri: &str, mut action: Value) {
        if let Some(turn) = self.chats.get(uri).and_then(|chat| chat.active_id()) {
            action["turnId"] = turn.into();
            self.emit(uri, action);
        }
    }

    fn parts(&self, uri: &str) -> &[ResponsePart] {
        let turn = self.chats.get(uri).and_then(|chat| chat.state.active_turn.as_ref());
        turn.map_or(&[], |turn| &turn.response_parts)
    }

    pub(crate) fn stage(&self, uri: &str, id: &str) -> Option<Stage> {
        self.parts(uri).iter().rev().find_map(|part| {
            let ResponsePart::ToolCall(part) = part else { return None };
            let (known, stage) = match &part.tool_call {
                ToolCallState::Streaming(call) => (&call.tool_call_id, Stage::Announced),
                ToolCallState::PendingConfirmation(call) => (&call.tool_call_id, Stage::Asking),
                ToolCallState::Running(call) => (&call.tool_call_id, Stage::Running),
                ToolCallState::Completed(call) => (&call.tool_call_id, Stage::Over),
                ToolCallState::Cancelled(call) => (&call.tool_call_id, Stage::Over),
                _ => return None,
            };
            (known == id).then_some(stage)
        })
    }

    /// A tool call's content has been converted already.
    pub(crate) fn on_update(&mut self, uri: &str, update: &Value) {
        let is_streaming = self.streaming_turn(uri).is_some();
        match text(&update["sessionUpdate"]) {
            "config_option_update" => self.on_settings(uri, |offer| offer.take_options(update)),
            "current_mode_update" if update["currentModeId"].is_string() => {
                self.on_settings(uri, |offer| offer.set("mode", &update["currentModeId"]));
            }
            "session_info_update" => self.on_title(uri, &title_from(text(&update["title"]))),
            _ if !is_streaming => {}
            "agent_message_chunk" => self.on_chunk(uri, "markdown", &update["content"]),
            "agent_thought_chunk" => self.on_chunk(uri, "reasoning", &update["content"]),
            "tool_call" | "tool_call_update" => {
                self.on_call(uri, text(&update["toolCallId"]), update)
            }
            "plan" => self.on_plan(uri, &update["entries"]),
            "usage_update" => {
                let usage = json!({"inputTokens": update["used"].as_i64()});
                self.emit_in_turn(uri, json!({"type": "chat/usage", "usage": usage}));
            }
            _ => {}
        }
    }

    pub(crate) fn notice(&mut self, uri: &str, notice: &str) {
        let part = json!({"kind": "systemNotification", "content": notice});
        self.emit_in_turn(uri, json!({"type": "chat/responsePart", "part": part}));
    }

    fn on_title(&mut self, uri: &str, title: &str) {
        let session = &self.sessions[&self.chats[uri].session];
        let is_main = session.state.default_chat.as_deref() == Some(uri);
        if is_main && !title.is_empty() && !session.facts.is_named {
            self.emit(
                &session.uri.clone(),
                json!({"type": "session/titleChanged", "title": title}),
            );
        }
    }

    /// The agent changed something by itself.
    fn on_settings(&mut self, uri: &str, change: impl FnOnce(&mut Offer)) {
        let Some(chat) = self.chats.get_mut(uri) else { return };
        let Some(run) = chat.run.as_mut().filter(|run| !run.is_configuring) else { return };
        let before = run.offer.clone();
        change(&mut run.offer);
        if let Some(model) = run.offer.model.as_ref().filter(|_| before.model != run.offer.model) {
            chat.facts.model = model.value.as_str().map(String::from);
        }
        let (before, mut changed) = (before.values(), run.offer.values());
        changed.retain(|key, value| before.get(key) != Some(value));
        if !changed.is_empty() {
            let session = chat.session.clone();
            self.emit(&session, json!({"type": "session/configChanged", "config": changed}));
        }
    }

    fn on_chunk(&mut self, uri: &str, kind: &str, block: &Value) {
        let content =
            block["text"].as_str().or(block["uri"].as_str()).unwrap_or_default().to_owned();
        let Some(turn_id) = self.streaming_turn(uri).filter(|_| !content.is_empty()) else {
            return;
        };
        let turn_id = turn_id.to_owned();
        let part_id = match (self.parts(uri).last(), kind) {
            (Some(ResponsePart::Markdown(part)), "markdown") => part.id.clone(),
            (Some(ResponsePart::Reasoning(part)), "reasoning") => part.id.clone(),
            _ => {
                let id = new_id();
                let part = json!({"kind": kind, "id": id, "content": ""});
                self.emit_in_turn(uri, json!({"type": "chat/responsePart", "part": part}));
                id
            }
        };
        let action = if kind == "markdown" {
            StateAction::ChatDelta(ChatDeltaAction { turn_id, part_id, content, meta: None })
        } else {
            StateAction::ChatReasoning(ChatReasoningAction {
                turn_id,
                part_id,
                content,
                meta: None,
            })
        };
        self.apply(uri, &action, None);
    }

    /// Adds an update to what is known of a call, announces a new call, and returns the whole.
    pub(crate) fn merge_call(&mut self, uri: &str, id: &str, update: &Value) -> Value {
        let Some(run) = self.run(uri) else { return Value::Null };
        let known = run.calls.entry(id.into()).or_default();
        let fields = update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        known.extend(fields.map(|(name, value)| (name.clone(), value.clone())));
        let call = Value::Object(known.clone());
        if self.stage(uri, id).is_none() {
            let is_shell = call["kind"] == "execute" && call["rawInput"]["command"].is_string();
            let name = call["name"].as_str().or(call["kind"].as_str()).unwrap_or("other");
            self.emit_in_turn(uri, json!({
                "type": "chat/toolCallStart", "toolCallId": id, "toolName": name,
                "displayName": title(&call), "_meta": is_shell.then(|| json!({"toolKind": "terminal"})),
            }));
        }
        call
    }

    fn on_call(&mut self, uri: &str, id: &str, update: &Value) {
        let call = self.merge_call(uri, id, update);
        let status = text(&call["status"]);
        let is_over = matches!(status, "completed" | "failed");
        // A pending call stays announced, since a request for permission may follow.
        if self.stage(uri, id) == Some(Stage::Announced) && (is_over || status == "in_progress") {
            let mut ready = ready(id, &call);
            ready["confirmed"] = "not-needed".into();
            self.emit_in_turn(uri, ready);
        }
        match self.stage(uri, id) {
            Some(Stage::Running | Stage::Asking) if is_over => self.complete_call(uri, id, &call),
            Some(Stage::Running) if update["content"].is_array() => self.emit_in_turn(
                uri,
                json!({"type": "chat/toolCallContentChanged", "toolCallId": id, "content": update["content"]}),
            ),
            _ => {}
        }
    }

    fn complete_call(&mut self, uri: &str, id: &str, call: &Value) {
        let success = call["status"] == "completed";
        let mut content: Vec<_> = items(&call["content"]).cloned().collect();
        match &call["rawOutput"] {
            output if output.is_null() || !content.is_empty() => {}
            Value::String(output) => content.push(text_content(output)),
            output => content.push(text_content(&output.to_string())),
        }
        self.withdraw_request(uri, id);
        if success {
            self.note_edits(uri, call);
        }
        let result =
            json!({"success": success, "pastTenseMessage": title(call), "content": content});
        self.emit_in_turn(
            uri,
            json!({"type": "chat/toolCallComplete", "toolCallId": id, "result": result}),
        );
        self.advance(uri);
    }

    fn note_edits(&mut self, uri: &str, call: &Value) {
        let Some(session) = self.sessions.get_mut(&self.chats[uri].session) else { return };
        let is_edit = matches!(text(&call["kind"]), "edit" | "delete" | "move");
        let located =
            items(&call["locations"]).filter(|_| is_edit).filter_map(|it| it["path"].as_str());
        let diffed = items(&call["content"])
            .filter_map(|it| url::Url::parse(text(&it["after"]["uri"])).ok()?.to_file_path().ok());
        let facts = &mut session.facts;
        let paths: Vec<_> = located.map(|path| facts.folder.join(path)).chain(diffed).collect();
        let room = MAX_EDITED_FILES.saturating_sub(facts.edited.len());
        facts.edited.extend(paths.iter().filter_map(|path| resolved(path)).take(room));
    }

    fn on_plan(&mut self, uri: &str, entries: &Value) {
        let step = |entry: &Value| {
            let mark = match text(&entry["status"]) {
                "completed" => 'x',
                "in_progress" => '>',
                _ => ' ',
            };
            format!("- [{mark}] {}\n", text(&entry["content"]))
        };
        let content = [text_content(&items(entries).map(step).collect::<String>())];
        let call =
            json!({"title": "Plan", "name": "plan", "status": "in_progress", "content": content});
        self.on_call(uri, PLAN, &call);
    }

    pub(crate) fn close_plan(&mut self, uri: &str) {
        let running = self.parts(uri).iter().find_map(|part| match part {
            ResponsePart::ToolCall(part) => match &part.tool_call {
                ToolCallState::Running(call) if call.tool_call_id == PLAN => Some(&call.content),
                _ => None,
            },
            _ => None,
        });
        if let Some(content) = running {
            let result = json!({"success": true, "pastTenseMessage": "Plan", "content": content});
            self.emit_in_turn(
                uri,
                json!({"type": "chat/toolCallComplete", "toolCallId": PLAN, "result": result}),
            );
        }
    }
}

/// The file itself may have been deleted.
fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()
        .or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
}
