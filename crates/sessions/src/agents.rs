//! The agents that sessions can run: the built-in one, presets, and those in `agents.json`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

pub const BUILT_IN: &str = "deck";
/// Names the built-in agent's model.
pub const MODEL_VARIABLE: &str = "HYDRA_DECK_MODEL";
const FILE: &str = "agents.json";
/// Of the names of variables that hold secrets.
const SECRET_ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A shorter value is a placeholder, and may be part of any word.
const MIN_SECRET_BYTES: usize = 8;

/// Id, name, command line, and the npm package that `npx` fetches if the command is missing.
const PRESETS: [(&str, &str, &str, Option<&str>); 8] = [
    ("claude", "Claude", "claude-agent-acp", Some("@agentclientprotocol/claude-agent-acp")),
    ("codex", "Codex", "codex-acp", Some("@agentclientprotocol/codex-acp")),
    ("copilot", "GitHub Copilot", "copilot --acp", Some("@github/copilot")),
    ("cursor", "Cursor", "cursor-agent acp", None),
    ("gemini", "Gemini CLI", "gemini --acp", Some("@google/gemini-cli")),
    ("goose", "Goose", "goose acp", None),
    ("opencode", "OpenCode", "opencode acp", Some("opencode-ai")),
    ("qwen", "Qwen Code", "qwen --acp", Some("@qwen-code/qwen-code")),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// Empty in an entry that only adjusts a preset.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

impl Launch {
    pub fn program(&self) -> Option<PathBuf> {
        which::which(&self.command).ok()
    }

    /// `words` without the keys and tokens in its environment, which a program may quote as it fails.
    pub(crate) fn struck(&self, words: &str) -> String {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let is_secret = |(name, value): &(String, String)| {
            value.trim().len() >= MIN_SECRET_BYTES
                && SECRET_ENDINGS.iter().any(|ending| name.to_uppercase().ends_with(ending))
        };
        let secrets = self.env.clone().into_iter().chain(inherited).filter(is_secret);
        secrets.fold(words.into(), |words, (_, secret)| words.replace(secret.trim(), "[key]"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub id: String,
    pub name: String,
    pub launch: Launch,
    /// For new sessions.
    pub model: Option<String>,
    /// Fetched by `npx` on first use.
    pub package: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    launch: Launch,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, serde_json::Value>,
}

/// What the user has chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roster {
    /// Checked as the file is read, and added as it is written.
    #[serde(skip_serializing)]
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
    agents: BTreeMap<String, Entry>,
}

impl Roster {
    pub fn load(home: &Path) -> Result<Self, String> {
        let path = home.join(FILE);
        let roster: Self = match piece::read_versioned(&path) {
            Err(error) if error.is_missing() => Self::default(),
            read => read.map_err(|error| format!("{} {error}", path.display()))?,
        };
        roster.check().map_err(|fault| format!("in {}, {fault}", path.display()))?;
        Ok(roster)
    }

    pub fn save(&self, home: &Path) -> Result<(), String> {
        self.check()?;
        let path = home.join(FILE);
        piece::write_side_file(&path, self)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    fn check(&self) -> Result<(), String> {
        for (id, entry) in &self.agents {
            // It becomes the scheme of its sessions' URIs.
            let fits = id.starts_with(|c: char| c.is_ascii_lowercase())
                && id.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
            if !fits || id.len() > 40 || id.starts_with("ahp-") || id == "file" {
                return Err(format!(
                    "{id:?} cannot name an agent: use up to 40 lower-case letters, digits and \
                     hyphens, starting with a letter, and neither \"file\" nor \"ahp-…\""
                ));
            }
            if let Some(key) = entry.unknown.keys().next() {
                return Err(format!(
                    "the agent {id:?} has {key:?}; it takes command, args, env and model"
                ));
            }
            if entry.launch.command.is_empty() && !is_preset(id) {
                return Err(format!("the agent {id:?} is no preset, so it needs a command"));
            }
        }
        match self.default_id() {
            id if is_preset(id) || self.agents.contains_key(id) => Ok(()),
            id => Err(format!("there is no agent {id:?}; `hydra-deck agent list` shows them")),
        }
    }

    pub fn default_id(&self) -> &str {
        self.default.as_deref().unwrap_or(BUILT_IN)
    }

    /// With no command, it adjusts the agent and keeps what is not given.
    pub fn add(&mut self, id: &str, launch: Launch, model: Option<String>) {
        let entry = self.agents.entry(id.into()).or_default();
        if launch.command.is_empty() {
            entry.launch.env.extend(launch.env);
            entry.model = model.or(entry.model.take());
        } else {
            *entry = Entry { launch, model, ..Entry::default() };
        }
    }

    pub fn choose(&mut self, id: &str, model: Option<String>) {
        self.default = Some(id.into());
        if model.is_some() && (is_preset(id) || self.agents.contains_key(id)) {
            self.agents.entry(id.into()).or_default().model = model;
        }
    }

    /// Whether it had been added. A preset goes back to how it was.
    pub fn remove(&mut self, id: &str) -> bool {
        self.default.take_if(|default| default == id && !is_preset(id));
        self.agents.remove(id).is_some()
    }

    /// The default comes first.
    pub fn agents(&self, built_in: &Launch) -> Vec<Agent> {
        let agent = |id: &str, name: &str, launch| Agent {
            id: id.into(),
            name: name.into(),
            launch,
            model: None,
            package: None,
        };
        let mut agents = vec![agent(BUILT_IN, "Built-in agent", built_in.clone())];
        for (id, name, line, package) in PRESETS {
            let mut words = line.split(' ').map(String::from);
            let command = words.next().unwrap_or_default();
            let mut launch = Launch { command, args: words.collect(), ..Launch::default() };
            let package = package.filter(|_| launch.program().is_none());
            if let Some(package) = package {
                launch.command = "npx".into();
                launch.args.splice(..0, ["--yes".into(), package.into()]);
            }
            agents.push(Agent { package, ..agent(id, name, launch) });
        }
        let own = self.agents.keys().filter(|id| !is_preset(id));
        agents.extend(own.map(|id| agent(id, id, Launch::default())));
        for agent in &mut agents {
            let Some(Entry { launch, model, .. }) = self.agents.get(&agent.id) else { continue };
            agent.model.clone_from(model);
            if launch.command.is_empty() {
                agent.launch.args.extend(launch.args.clone());
                agent.launch.env.extend(launch.env.clone());
            } else {
                (agent.launch, agent.package) = (launch.clone(), None);
            }
        }
        agents.sort_by_key(|agent| agent.id != self.default_id());
        agents
    }
}

fn is_preset(id: &str) -> bool {
    id == BUILT_IN || PRESETS.iter().any(|preset| preset.0 == id)
}
