//! Between our history and the model library's messages.

use genai::chat::{
    self, ChatMessage, ChatRequest, ContentPart, MessageContent, Tool, ToolResponse,
};
use serde_json::{Value, json};

use crate::{
    History, Model, Picture, Provider, ToolCall, ToolResult, ToolSpec,
    history::{Step, Thought},
};

const NOT_RUN: &str = "The turn was cut off, and this call did not run.";

pub fn request(
    model: &Model,
    instructions: &str,
    history: &History,
    tools: &[ToolSpec],
) -> ChatRequest {
    let mut messages = Vec::new();
    for turn in &history.turns {
        messages.push(from_user(&turn.prompt.text, &turn.prompt.pictures));
        for step in &turn.steps {
            add_step(&mut messages, step, model);
        }
    }
    let tool = |spec: &ToolSpec| {
        Tool::new(spec.name.clone())
            .with_description(spec.description.clone())
            .with_schema(spec.schema.clone())
    };
    let request = ChatRequest::new(messages).with_system(instructions);
    if tools.is_empty() { request } else { request.with_tools(tools.iter().map(tool)) }
}

fn from_user<'a>(text: &str, pictures: impl IntoIterator<Item = &'a Picture>) -> ChatMessage {
    let part = |picture: &Picture| {
        ContentPart::from_binary_base64(picture.mime_type.clone(), picture.data.as_str(), None)
    };
    let text = (!text.is_empty()).then(|| ContentPart::from_text(text));
    let parts: Vec<_> = text.into_iter().chain(pictures.into_iter().map(part)).collect();
    ChatMessage::user(MessageContent::from_parts(parts))
}

fn add_step(messages: &mut Vec<ChatMessage>, step: &Step, model: &Model) {
    let with_thoughts = step.model == model.to_string();
    // Providers refuse a message with nothing in it.
    let has_text = !step.text.trim().is_empty();
    if !has_text && step.calls.is_empty() {
        return;
    }
    let thoughts = step.thoughts.iter().filter(|_| with_thoughts).map(|thought| match thought {
        Thought::Signature(signature) => ContentPart::ThoughtSignature(signature.clone()),
        Thought::Text(text) => ContentPart::ReasoningContent(text.clone()),
        Thought::Opaque(data) => ContentPart::from_custom(data.clone(), None),
    });
    let calls = step.calls.iter().map(|(call, _)| chat::ToolCall {
        call_id: call.id.clone(),
        fn_name: call.name.clone(),
        // The model has been told by the result if what it sent was no object.
        fn_arguments: if call.arguments.is_object() { call.arguments.clone() } else { json!({}) },
        thought_signatures: None,
    });
    let text = has_text.then(|| ContentPart::from_text(&step.text));
    let parts: Vec<_> = thoughts.chain(text).chain(calls.clone().map(Into::into)).collect();
    messages.push(ChatMessage::assistant(MessageContent::from_parts(parts)));
    if step.calls.is_empty() {
        return;
    }
    let results = || step.calls.iter().map(|(_, result)| result);
    let responses = calls
        .zip(results())
        .map(|(call, result)| ToolResponse::from_tool_call(&call, result.text.clone()));
    let responses: Vec<_> = responses.collect();
    // Ollama's messages hold one result each.
    let together = if model.provider == Provider::Ollama { 1 } else { responses.len() };
    let message = |some: &[_]| ChatMessage::tool(MessageContent::from_tool_responses(some.into()));
    messages.extend(responses.chunks(together).map(message));
    // Not every provider takes a picture as a tool's result.
    if results().any(|result| !result.pictures.is_empty()) {
        let pictures = results().flat_map(|result| &result.pictures);
        messages.push(from_user("The pictures that the tools returned:", pictures));
    }
}

/// Adds all but the text, which has been streamed.
pub fn complete_step(step: &mut Step, content: MessageContent) {
    for part in content.into_parts() {
        match part {
            ContentPart::ThoughtSignature(it) => step.thoughts.push(Thought::Signature(it)),
            ContentPart::ReasoningContent(it) => step.thoughts.push(Thought::Text(it)),
            ContentPart::Custom(it) => step.thoughts.push(Thought::Opaque(it.data)),
            ContentPart::ToolCall(call) => {
                let arguments = match call.fn_arguments {
                    Value::Null => json!({}),
                    Value::String(text) if text.trim().is_empty() => json!({}),
                    given => given,
                };
                let call = ToolCall { id: call.call_id, name: call.fn_name, arguments };
                let result = ToolResult { text: NOT_RUN.into(), pictures: vec![], is_error: true };
                step.calls.push((call, result));
            }
            _ => {}
        }
    }
}
