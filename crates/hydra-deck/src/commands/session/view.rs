//! A chat as lines in a terminal.

use ahp_types::state::{
    ChatState, Message, ResponsePart, ToolCallPendingConfirmationState, ToolCallState, TurnState,
};
use serde_json::{Value, json};
use sessions::{items, text};

use crate::console::Output;

/// Only whole lines can appear above an open prompt, so an answer is broken near this column.
const LINE_CHARS: usize = 72;

/// The open requests for permission.
fn requests(chat: &ChatState) -> impl Iterator<Item = &ToolCallPendingConfirmationState> {
    let parts = chat.active_turn.iter().flat_map(|turn| &turn.response_parts);
    parts.filter_map(|part| match part {
        ResponsePart::ToolCall(part) => match &part.tool_call {
            ToolCallState::PendingConfirmation(call) => Some(call),
            _ => None,
        },
        _ => None,
    })
}

/// Prints what is new in a chat's state. It reads no action, so history and news look the same.
#[derive(Default)]
pub struct View {
    pub wraps: bool,
    /// What this terminal's user has just typed, and need not be shown again.
    pub typed: Option<String>,
    finished: usize,
    is_opened: bool,
    /// For each part of the turn: the bytes of its text, or the stage of its call.
    shown: Vec<usize>,
    column: usize,
    /// The call that the last question was about.
    asked: Option<String>,
    /// Whether this terminal has answered that.
    pub is_answered: bool,
    /// A question has gone unanswered since the last line, so the next may be meant for it.
    pub was_replaced: bool,
}

impl View {
    pub fn new(wraps: bool) -> Self {
        Self { wraps, ..Self::default() }
    }

    pub fn show(&mut self, chat: &ChatState, output: &mut Output) {
        self.finished = self.finished.min(chat.turns.len());
        for turn in &chat.turns[self.finished..] {
            self.turn(&turn.message, &turn.response_parts, output);
            output.end_line();
            if turn.state == TurnState::Cancelled {
                output.note("Cancelled.");
            }
            (self.finished, self.is_opened, self.shown, self.column) =
                (self.finished + 1, false, Vec::new(), 0);
        }
        if let Some(turn) = &chat.active_turn {
            self.turn(&turn.message, &turn.response_parts, output);
        }
        // One question at a time, so that an answer is to the last one shown.
        if self.request(chat).is_none() {
            self.was_replaced |= !std::mem::take(&mut self.is_answered) && self.asked.is_some();
            let next = requests(chat).next().inspect(|call| ask(&json!(call), output));
            self.asked = next.map(|call| call.tool_call_id.clone());
        }
    }

    /// The open request that this terminal has shown.
    pub fn request<'a>(&self, chat: &'a ChatState) -> Option<&'a ToolCallPendingConfirmationState> {
        requests(chat).find(|call| Some(&call.tool_call_id) == self.asked.as_ref())
    }

    fn turn(&mut self, message: &Message, parts: &[ResponsePart], output: &mut Output) {
        if !std::mem::replace(&mut self.is_opened, true)
            && self.typed.take_if(|it| *it == message.text).is_none()
        {
            output.note(&format!("you> {}", message.text));
        }
        self.shown.resize(parts.len(), 0);
        for (index, part) in parts.iter().enumerate() {
            let reached = match part {
                ResponsePart::Markdown(part) => part.content.len(),
                ResponsePart::ToolCall(part) => match part.tool_call {
                    ToolCallState::Streaming(_) => 0,
                    ToolCallState::PendingConfirmation(_) => 1,
                    ToolCallState::Running(_) => 2,
                    _ => 3,
                },
                _ => 1,
            };
            let before = std::mem::replace(&mut self.shown[index], reached);
            match part {
                _ if before == reached => continue,
                ResponsePart::Markdown(part) => {
                    self.write(&part.content[before..], output);
                    continue;
                }
                ResponsePart::ToolCall(part) => call(&part.tool_call, before, output),
                ResponsePart::Reasoning(_) => output.aside("thinking"),
                ResponsePart::SystemNotification(part) => output.note(part.content.as_text()),
                ResponsePart::Error(part) => output.note(&format!("error: {}", part.error.message)),
                _ => {}
            }
            self.column = 0;
        }
    }

    fn write(&mut self, piece: &str, output: &mut Output) {
        let wrap = |c| {
            let c = if self.wraps && c == ' ' && self.column >= LINE_CHARS { '\n' } else { c };
            self.column = if c == '\n' { 0 } else { self.column + 1 };
            c
        };
        output.text(&piece.chars().map(wrap).collect::<String>());
    }
}

fn described(call: &Value) -> String {
    format!("{} {}", text(&call["invocationMessage"]), text(&call["toolInput"])).trim().into()
}

/// In full, since this is what the person agrees to.
fn ask(call: &Value, output: &mut Output) {
    let label =
        |(index, option): (usize, &Value)| format!("{} {}", index + 1, text(&option["label"]));
    let options: Vec<_> = items(&call["options"]).enumerate().map(label).collect();
    let (what, options) = (described(call), options.join(", "));
    output.note(&format!("Allow {what}?\n  /yes, /no, or /pick {options}"));
}

fn call(call: &ToolCallState, stage_before: usize, output: &mut Output) {
    let call = json!(call);
    if call["status"] == "pending-confirmation" {
        return;
    }
    if stage_before == 0 {
        output.aside(&format!("> {}", described(&call)));
    } else if let Some(answer) =
        call["selectedOption"]["label"].as_str().filter(|_| stage_before == 1)
    {
        output.aside(&format!("answered: {answer}"));
    }
    if call["success"] == false {
        output.aside(&format!("failed: {}", text(&call["content"][0]["text"])));
    }
}
