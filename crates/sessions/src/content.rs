//! A tool call's output. Pictures and whole files are kept beside the transcript, which names them.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use similar::TextDiff;

use crate::{Hub, file_uri, items, store, text};

pub const CONTENT_SCHEME: &str = "deck-content:/";
const FOLDER: &str = "content";
const MAX_TEXT_CHARS: usize = 100_000;
/// Past this a diff is still right, but not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

fn bounded(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT_CHARS) {
        Some((end, _)) => format!("{} [cut off at {MAX_TEXT_CHARS} characters]", &text[..end]),
        None => text.into(),
    }
}

pub fn text_content(text: &str) -> Value {
    json!({"type": "text", "text": bounded(text)})
}

/// The edits in ACP's content, as a unified diff.
pub fn patch(content: &Value) -> String {
    let one = |edit: &Value| {
        let (path, old, new) = (text(&edit["path"]), &edit["oldText"], text(&edit["newText"]));
        let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(text(old), new);
        let before = if old.is_string() { path } else { "/dev/null" };
        format!("--- {before}\n+++ {path}\n{}", diff.unified_diff().missing_newline_hint(false))
    };
    bounded(&items(content).filter(|item| item["type"] == "diff").map(one).collect::<String>())
}

/// Returns its URI.
fn keep(store: &Path, bytes: &[u8]) -> Option<String> {
    let name = format!("{:x}", Sha256::digest(bytes));
    let path = store.join(FOLDER).join(&name);
    if !path.exists()
        && let Err(error) = store::replace(&path, bytes)
    {
        tracing::error!("cannot store {}: {error}", path.display());
        return None;
    }
    Some(format!("{CONTENT_SCHEME}{}/{name}", store.file_name()?.to_str()?))
}

/// From ACP's content to AHP's.
pub fn convert(store: &Path, folder: &Path, content: &Value) -> Value {
    let one = |item: &Value| {
        let block = &item["content"];
        match (text(&item["type"]), text(&block["type"])) {
            ("diff", _) => {
                let uri = file_uri(&folder.join(item["path"].as_str()?));
                let side = |whole: &Value| {
                    Some(
                        json!({"uri": uri, "content": {"uri": keep(store, whole.as_str()?.as_bytes())?}}),
                    )
                };
                Some(
                    json!({"type": "fileEdit", "before": side(&item["oldText"]), "after": side(&item["newText"])}),
                )
            }
            (_, "text") => Some(text_content(text(&block["text"]))),
            (_, "image" | "audio") => {
                let uri = keep(store, &BASE64_STANDARD.decode(text(&block["data"])).ok()?)?;
                Some(
                    json!({"type": "resource", "uri": uri, "contentType": text(&block["mimeType"])}),
                )
            }
            (_, "resource_link") => Some(text_content(text(&block["uri"]))),
            (_, "resource") => block["resource"]["text"].as_str().map(text_content),
            _ => None,
        }
    };
    items(content).filter_map(one).collect()
}

impl Hub {
    /// The file behind a URI that a transcript names.
    pub fn content_path(&self, uri: &str) -> Option<PathBuf> {
        let (session, name) = uri.strip_prefix(CONTENT_SCHEME)?.split_once('/')?;
        let is_plain =
            |it: &str| !it.is_empty() && it.bytes().all(|c| c.is_ascii_hexdigit() || c == b'-');
        (is_plain(session) && is_plain(name))
            .then(|| self.store_folder().join(session).join(FOLDER).join(name))
    }
}
