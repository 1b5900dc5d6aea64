//! Changes that have been tested, and wait for the operator.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use piece::{Author, Hand};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::MutexGuard;
use tools::{Refusal, Rules, Target, blocking};

use crate::intent::Intent;
use crate::live::Hydra;
use crate::write::{Standing, Writer};

const FILE: &str = "cues.json";
const MAX_CUES: usize = 32;
/// Well under what a stored file may hold.
const MAX_BYTES: usize = 3_000_000;
const MAX_CODE_SHOWN: usize = 2000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cue {
    pub id: u64,
    time: String,
    author: Author,
    client: Option<String>,
    tool: String,
    take: bool,
    validate: bool,
    /// Of the show during which an agent cued it.
    rules: Option<Rules>,
    pub intent: Intent,
    /// Held while it is being taken, so that a double click cannot play it twice.
    #[serde(skip)]
    pub taking: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Listed {
    id: u64,
    time: String,
    author: Author,
    client: Option<String>,
    summary: String,
    /// Cut short if it is long.
    code: Option<String>,
}

impl Cue {
    pub fn hand(&self) -> Hand {
        Hand { author: self.author, take: self.take }
    }

    /// Whether an agent cued it during a show, and could cue it again under `rules`.
    pub fn is_within(&self, rules: &Rules) -> bool {
        let allows = |name: &String| rules.allows(&Target::Block(name.clone()));
        let is_allowed = match &self.intent {
            Intent::Block { section, .. } => allows(&section.name),
            Intent::Drop { name } => allows(name),
            _ => false,
        };
        self.rules.is_some() && (is_allowed || rules.names_tool(&self.tool))
    }

    /// It lands as its author's work and, during a show, under the rules that it was cued with.
    pub fn writer(&self, is_show_on: bool) -> Writer {
        Writer {
            hand: self.hand(),
            tool: self.tool.clone(),
            validate: self.validate,
            standing: Standing::Cued(self.rules.clone().filter(|_| is_show_on)),
        }
    }

    fn listed(&self) -> Listed {
        Listed {
            id: self.id,
            time: self.time.clone(),
            author: self.author,
            client: self.client.clone(),
            summary: self.intent.summary(),
            code: self.intent.code().map(|code| code.chars().take(MAX_CODE_SHOWN).collect()),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cues {
    last_id: u64,
    /// Oldest first.
    cues: Vec<Cue>,
}

fn path(home: &Path) -> PathBuf {
    home.join(FILE)
}

impl Cues {
    /// A file that cannot be used is set aside, and told of in `damage`.
    pub fn open(home: &Path, damage: &mut Vec<String>) -> Self {
        let read = piece::read_side_file(&path(home), SystemTime::now());
        read.map_err(|problem| damage.push(problem)).ok().flatten().unwrap_or_default()
    }

    pub fn list(&self) -> Vec<Listed> {
        self.cues.iter().map(Cue::listed).collect()
    }

    /// With no `id`, the oldest.
    pub fn find(&self, id: Option<u64>) -> Result<Cue, Refusal> {
        let found = self.cues.iter().find(|cue| id.is_none_or(|id| cue.id == id));
        found.cloned().ok_or_else(|| {
            let say =
                id.map_or("No cue is waiting.".into(), |id| format!("Cue {id} is not waiting."));
            Refusal::new(
                "no_cue",
                say,
                "It may have been taken or dropped; hydra_cue lists the rest.",
            )
        })
    }
}

impl Hydra {
    async fn store_cues(&self, cues: &Cues) -> std::io::Result<()> {
        let (path, cues) = (path(&self.home), cues.clone());
        blocking(move || piece::write_side_file(&path, &cues)).await
    }

    pub(crate) async fn add_cue(&self, writer: &Writer, intent: Intent) -> Result<u64, Refusal> {
        let mut cues = self.cues.lock().await;
        let mut next = Cues { last_id: cues.last_id + 1, ..cues.clone() };
        next.cues.push(Cue {
            id: next.last_id,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            author: writer.hand.author,
            client: writer.call().and_then(|call| call.caller.client.clone()),
            tool: writer.tool.clone(),
            take: writer.hand.take,
            validate: writer.validate,
            rules: writer.rules(),
            intent,
            taking: Arc::default(),
        });
        if next.cues.len() > MAX_CUES || serde_json::json!(next).to_string().len() > MAX_BYTES {
            let say =
                format!("The cues are at their limit of {MAX_CUES}, or of {MAX_BYTES} bytes.");
            return Err(Refusal::new("too_many_cues", say, "Wait until the operator takes some."));
        }
        self.store_cues(&next).await.map_err(|error| {
            let say = format!("{FILE} cannot be written: {error}. Nothing was cued.");
            Refusal::new("storage_failed", say, "Check that the deck's home has free space.")
        })?;
        *cues = next;
        self.tabs.share_with_operator("cues", cues.list());
        Ok(cues.last_id)
    }

    pub(crate) async fn remove_cue(&self, cues: &mut MutexGuard<'_, Cues>, id: u64) {
        cues.cues.retain(|cue| cue.id != id);
        self.tabs.share_with_operator("cues", cues.list());
        if let Err(error) = self.store_cues(cues).await {
            self.log().notice(format!("Cue {id} would be back after a restart: {error}."));
        }
    }
}
