//! `@` completes the names of files in a session's folder. It blocks.

use std::{collections::VecDeque, fs, path::Path};

use serde_json::{Value, json};
use sessions::{Fault, file_uri, text};

use crate::{Host, Level, git};

const MAX_ITEMS: usize = 50;
/// Outside a repository, the search stops after this many entries, nearest first.
const MAX_WALKED: usize = 20_000;

/// Where the word before the cursor starts, in UTF-16 units, and what follows its `@`.
fn mention(message: &str, offset: usize) -> Option<(usize, String)> {
    let before = String::from_utf16_lossy(&message.encode_utf16().take(offset).collect::<Vec<_>>());
    let word = before.rsplit(char::is_whitespace).next()?;
    let start = before.encode_utf16().count() - word.encode_utf16().count();
    Some((start, word.strip_prefix('@')?.to_lowercase()))
}

fn walk(root: &Path) -> Vec<String> {
    let (mut files, mut folders, mut room) =
        (Vec::new(), VecDeque::from([String::new()]), MAX_WALKED);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                _ if name.starts_with('.') || name == "node_modules" => {}
                true => folders.push_back(format!("{folder}{name}/")),
                false => files.push(format!("{folder}{name}")),
            }
        }
    }
    files
}

impl Host {
    pub(crate) fn complete(&self, level: Level, params: &Value) -> Result<Value, Fault> {
        let offset = params["offset"].as_u64().unwrap_or_default() as usize;
        let place = self.sessions.lock().workplace(text(&params["channel"]));
        let (Some(place), Some((start, wanted))) = (place, mention(text(&params["text"]), offset))
        else {
            return Ok(json!({"items": []}));
        };
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let listed = git::fields(&place.folder, &listing).ok().filter(|names| !names.is_empty());
        let rank = |name: String| {
            let lower = name.to_lowercase();
            let file = lower.rsplit('/').next()?;
            let misses = (!file.starts_with(&wanted), !file.contains(&wanted), name.len());
            lower.contains(&wanted).then_some((misses, name))
        };
        let mut found: Vec<_> =
            listed.unwrap_or_else(|| walk(&place.folder)).into_iter().filter_map(rank).collect();
        found.sort_unstable();
        let item = |(_, name): (_, String)| {
            let path = place.folder.join(&name);
            self.readable(level, &path).ok().filter(|path| path.exists())?;
            Some(json!({
                "insertText": format!("@{name}"), "rangeStart": start, "rangeEnd": offset,
                "attachment": {"type": "resource", "label": name, "uri": file_uri(&path), "displayKind": "document"},
            }))
        };
        Ok(json!({"items": found.into_iter().filter_map(item).take(MAX_ITEMS).collect::<Vec<_>>()}))
    }
}
