//! `mode.json`: the deck's show lock, in the form that the bridge enforces.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tools::{Refusal, Rule, Rules};

use crate::{FORMAT, now, publish, status::LockView, toolset::method_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u64,
    epoch: i64,
    /// `show` or `prep`.
    mode: String,
    /// The home of the deck that wrote it.
    deck: String,
    parameters: Vec<Allowed>,
    methods: Vec<String>,
    tox_roots: Vec<String>,
    /// Of the pass that the operator's commands carry, during a show.
    pass_sha256: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowed {
    path: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
}

impl Allowed {
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        let Rule::Parameter { path, name, range } = rule else { return None };
        let (min, max) = range.map(|range| (range.min, range.max)).unzip();
        Some(Self { path: path.clone(), name: name.clone(), min, max })
    }
}

pub fn name(rules: Option<&Rules>) -> &'static str {
    if rules.is_some() { "show" } else { "prep" }
}

impl Record {
    pub fn new(home: &Path, rules: Option<&Rules>, tox_roots: &[PathBuf], pass: &str) -> Self {
        let each = || rules.into_iter().flat_map(Rules::iter);
        let method = |rule: &Rule| match rule {
            Rule::Tool(tool) if tool == "bridge_save_increment" => Some("project.save_new".into()),
            Rule::Tool(tool) => method_of(tool),
            _ => None,
        };
        Self {
            version: FORMAT,
            epoch: 0,
            mode: name(rules).into(),
            deck: home.to_string_lossy().into(),
            parameters: each().filter_map(Allowed::from_rule).collect(),
            methods: each().filter_map(method).collect(),
            tox_roots: tox_roots.iter().map(|root| root.to_string_lossy().into()).collect(),
            pass_sha256: rules.map(|_| format!("{:x}", Sha256::digest(pass))),
        }
    }

    /// Writes the file, unless it says this already and the bridge, as last `seen`, can obey it.
    pub fn share(
        mut self,
        folder: &Path,
        seen: Option<&LockView>,
        may_take_over: bool,
    ) -> Result<(), Refusal> {
        let path = folder.join("mode.json");
        let on_disk = fs::read(&path).ok().and_then(|it| serde_json::from_slice::<Self>(&it).ok());
        if let Some(old) = &on_disk {
            if old.deck != self.deck && old.mode == "show" && !may_take_over {
                let say = format!("The deck of {} holds TouchDesigner in its show.", old.deck);
                let hint = "End that show, or start and end one on this deck.";
                return Err(Refusal::new("lock_not_shared", say, hint));
            }
            self.epoch = old.epoch;
            // A bridge whose lock has closed by itself opens only for a higher epoch.
            let is_stuck = seen.is_some_and(|seen| {
                seen.epoch > old.epoch
                    || seen.epoch == old.epoch && (seen.fault.is_some() || seen.mode != old.mode)
            });
            if !is_stuck && self == (Self { deck: self.deck.clone(), ..old.clone() }) {
                return Ok(());
            }
        }
        // The clock makes it the highest even when the file and the heartbeat are both lost.
        let highest = self.epoch.max(seen.map_or(0, |seen| seen.epoch));
        self.epoch = highest.saturating_add(1).max((now() * 1e3) as i64);
        publish(&path, serde_json::json!(self).to_string().as_bytes(), true).map_err(|error| {
            let say = format!("{} cannot be written: {error}.", path.display());
            Refusal::new("lock_not_shared", say, "Check the folder and the disk.")
        })
    }
}
