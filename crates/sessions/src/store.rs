//! A session's folder: its record, and for each chat the finished turns and the turn under way.
//!
//! A running turn is written action by action, so a deck that is killed keeps what was streamed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use ahp_types::{
    StateAction,
    common::JsonObject,
    state::{ChatSummary, Turn},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

pub const RECORD_FILE: &str = "session.json";
const VERSION: u64 = 1;

/// What is known of a session beside its protocol state.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionFacts {
    pub created_at: String,
    pub folder: PathBuf,
    /// With links resolved when the session began, so that no later link can widen it.
    pub scope: PathBuf,
    /// The repository's commit when the session began.
    pub base: Option<String>,
    pub edited: BTreeSet<PathBuf>,
    /// A person chose the title, so no agent changes it.
    pub is_named: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChatFacts {
    /// The stem of its files.
    pub file: String,
    /// The agent's own name for the conversation.
    pub agent_session: Option<String>,
    pub model: Option<String>,
    /// What a side chat's agent is told, and its transcript does not show.
    pub background: String,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub resource: String,
    pub agent: String,
    pub title: String,
    pub settings: JsonObject,
    #[serde(flatten)]
    pub facts: SessionFacts,
    pub chats: Vec<(ChatSummary, ChatFacts)>,
}

#[derive(Clone)]
pub struct Transcript {
    pub turns: PathBuf,
    pub live: PathBuf,
}

impl Transcript {
    pub fn new(folder: &Path, chat: &ChatFacts) -> Self {
        let file = |kind| folder.join(format!("{}.{kind}.jsonl", chat.file));
        Self { turns: file("turns"), live: file("live") }
    }

    pub fn read(&self) -> Result<(Vec<Turn>, Vec<StateAction>), String> {
        let turns = read(&self.turns, |line| match serde_json::from_slice(line) {
            Ok(turn) => Some(turn),
            // A write that was cut off. The live file still has that turn.
            Err(error) if error.is_eof() => None,
            Err(error) => {
                damaged_turn(&format!("A turn in {} is damaged: {error}.", self.turns.display()))
            }
        })?;
        let live = read(&self.live, |line| serde_json::from_slice(line).ok().map(crate::action))?;
        Ok((turns, live))
    }
}

/// Stands in the transcript where a turn cannot be read.
fn damaged_turn(why: &str) -> Option<Turn> {
    let error = json!({"kind": "error", "error": {"errorType": "damaged", "message": why}});
    let message = json!({"text": "(unreadable)", "origin": {"kind": "user"}});
    let turn = json!({"id": crate::new_id(), "message": message, "responseParts": [error], "state": "error"});
    serde_json::from_slice(turn.to_string().as_bytes()).ok()
}

fn read<T>(path: &Path, parse: impl Fn(&[u8]) -> Option<T>) -> Result<Vec<T>, String> {
    let name = path.display();
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.map_err(|error| format!("{name} cannot be read: {error}."))?,
    };
    // A power cut leaves a new file empty or zeroed. It goes, so that the next one gets a header.
    if bytes.iter().all(|byte| *byte == 0) {
        fs::remove_file(path).map_err(|error| format!("{name} cannot be written: {error}."))?;
        return Ok(Vec::new());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut lines = bytes.split(|byte| *byte == b'\n').filter(|it| !it.trim_ascii().is_empty());
    let Some(header) = lines.next() else { return Ok(Vec::new()) };
    match serde_json::from_slice::<Value>(header).unwrap_or_default()["version"].as_u64() {
        Some(VERSION) => {}
        Some(other) => {
            return Err(format!("{name} has version {other}; this release reads {VERSION}."));
        }
        None => return Err(format!("{name} is not UTF-8 text that begins with its version.")),
    }
    if !bytes.ends_with(b"\n") {
        // The next line must not join one that was cut off.
        append(path, "").map_err(|error| format!("{name} cannot be written: {error}."))?;
    }
    let parse = |line| {
        parse(line).or_else(|| {
            tracing::warn!("a damaged line of {name} was left out");
            None
        })
    };
    Ok(lines.filter_map(parse).collect())
}

fn header() -> String {
    format!("{{\"version\":{VERSION}}}\n")
}

pub fn make_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub fn append(path: &Path, line: &str) -> io::Result<()> {
    match File::options().append(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => rewrite(path, [line.into()]),
        file => file?.write_all(format!("{line}\n").as_bytes()),
    }
}

fn whole(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(header(), |all, line| all + &line + "\n")
}

pub fn rewrite(path: &Path, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    replace(path, whole(lines).as_bytes())
}

/// The new file is on disk before the old one goes, so that a power cut leaves one of them.
pub fn rewrite_durably(path: &Path, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let draft = draft(path, whole(lines).as_bytes())?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}

/// In one step, and closed to other users.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft(path, bytes)?.persist(path)?;
    Ok(())
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    make_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

/// The protocol's types hold nothing that JSON cannot.
pub fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
