//! What an agent is sent: a message's text and attachments, and what it has missed.

use ahp_types::state::{ActiveTurn, Message, MessageAttachment, ResponsePart, Turn};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::text;

const MAX_RECAP_BYTES: usize = 100_000;

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn blocks(message: &Message, takes_images: bool) -> Vec<Value> {
    let block = |attachment: &MessageAttachment| match attachment {
        MessageAttachment::Resource(file) => {
            let lines = file.selection.as_ref().map_or_else(String::new, |it| {
                format!(
                    " (lines {} to {})",
                    it.range.start.line.saturating_add(1),
                    it.range.end.line.saturating_add(1)
                )
            });
            Some(
                json!({"type": "resource_link", "uri": file.uri, "name": format!("{}{lines}", file.label)}),
            )
        }
        MessageAttachment::EmbeddedResource(file)
            if takes_images && file.content_type.starts_with("image/") =>
        {
            Some(json!({"type": "image", "data": file.data, "mimeType": file.content_type}))
        }
        MessageAttachment::EmbeddedResource(file) => {
            let bytes = BASE64_STANDARD.decode(&file.data).ok();
            let content = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            let content = content.as_deref().unwrap_or("(This agent cannot be sent such a file.)");
            Some(text_block(&format!("Attached, {}:\n{content}", file.label)))
        }
        MessageAttachment::Simple(note) => note.model_representation.as_deref().map(text_block),
        _ => None,
    };
    let words = Some(&message.text).filter(|text| !text.trim().is_empty()).map(|it| text_block(it));
    words.into_iter().chain(message.attachments.iter().flatten().filter_map(block)).collect()
}

fn exchange(message: &Message, parts: &[ResponsePart]) -> String {
    let said = |part: &ResponsePart| match part {
        ResponsePart::Markdown(markdown) => Some(markdown.content.clone()),
        ResponsePart::ToolCall(part) => {
            let call = json!(part.tool_call);
            let (name, input) = (text(&call["displayName"]), text(&call["toolInput"]));
            Some(format!("[tool call, {}: {name} {input:.2000}]", text(&call["status"])))
        }
        _ => None,
    };
    let answer: Vec<_> = parts.iter().filter_map(said).collect();
    format!("User: {}\n\nAssistant: {}\n\n", message.text, answer.join("\n"))
}

/// The newest of what has been said, for an agent that was not there.
pub fn recap(background: &str, turns: &[Turn], active: Option<&ActiveTurn>) -> String {
    let active = active.map(|turn| exchange(&turn.message, &turn.response_parts));
    let finished = turns.iter().rev().map(|turn| exchange(&turn.message, &turn.response_parts));
    let (mut kept, mut room) = (Vec::new(), MAX_RECAP_BYTES);
    for piece in active.into_iter().chain(finished).chain([background.into()]) {
        if piece.len() > room {
            let tail = &piece[piece.ceil_char_boundary(piece.len() - room)..];
            kept.push(format!("[The start is left out.] …{tail}"));
            break;
        }
        room -= piece.len();
        kept.push(piece);
    }
    kept.into_iter().rev().collect()
}
