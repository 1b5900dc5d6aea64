//! The show lock and its file. Memory decides while the deck runs; the file is for the next deck.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tools::{Mode, Refusal, Rules};

use crate::timestamp;

const FILE: &str = "show.json";

/// What only the operator sets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// Whether agents may play what flashes past the broadcast rule.
    pub allow_strobes: bool,
    /// The rate that the picture must keep. Its frame time is the budget.
    pub fps: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { allow_strobes: false, fps: 30.0 }
    }
}

/// No field has a default, so that a file which lost one is unreadable, and thus closed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub epoch: u64,
    pub on: bool,
    pub allow: Rules,
    /// When the show began or ended.
    pub since: String,
    pub settings: Settings,
    /// Why the lock closed by itself.
    #[serde(skip)]
    pub fault: Option<String>,
}

impl State {
    fn mode(&self) -> Mode {
        Mode { epoch: self.epoch, rules: self.on.then(|| self.allow.clone()) }
    }

    /// The time is part of the epoch, so that it rises even past a lost file.
    fn turn(&mut self, rules: Option<Rules>) {
        let now = SystemTime::now();
        let milliseconds = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.epoch = self.epoch.saturating_add(1).max(milliseconds.as_millis() as u64);
        if self.on != rules.is_some() || self.since.is_empty() {
            self.since = timestamp(now);
        }
        self.on = rules.is_some();
        self.allow = rules.unwrap_or_default();
    }
}

pub struct Lock {
    path: PathBuf,
    state: Mutex<State>,
    /// Held across a change and its write, which `state` must not wait for.
    changing: Mutex<()>,
    mode: watch::Sender<Mode>,
}

impl Lock {
    pub fn open(home: &Path, has_had_file: bool) -> Self {
        let path = home.join(FILE);
        let read = piece::read_versioned::<State>(&path).and_then(|state| {
            let is_sound = (1.0..=240.0).contains(&state.settings.fps);
            let fault = || piece::FileError::Damaged("fps is not from 1 to 240".into());
            is_sound.then_some(state).ok_or_else(fault)
        });
        let state = read.unwrap_or_else(|error| {
            let mut state = State::default();
            if error.is_missing() && !has_had_file {
                state.turn(None);
                if let Err(error) = piece::write_side_file(&path, &state) {
                    tracing::warn!("cannot write {}: {error}", path.display());
                }
            } else {
                let what = if error.is_missing() { "is gone".into() } else { error.to_string() };
                let fault = format!("{FILE} {what}, so agents may change nothing");
                tracing::warn!("{fault}; `hydra-deck show end` opens the lock");
                state.turn(Some(Rules::default()));
                state.fault = Some(fault);
            }
            state
        });
        let mode = watch::Sender::new(state.mode());
        Self { path, state: Mutex::new(state), changing: Mutex::default(), mode }
    }

    pub fn mode(&self) -> watch::Receiver<Mode> {
        self.mode.subscribe()
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub fn settings(&self) -> Settings {
        self.state.lock().settings
    }

    /// Starts a show, or narrows the one that is on. Gives a note if the disk failed.
    pub fn start(&self, rules: Rules) -> Result<Option<String>, Refusal> {
        let _changing = self.changing.lock();
        let mut state = self.state();
        if let Some(wider) = state.allow.widened_by(&rules).filter(|_| state.on) {
            return Err(Refusal::new(
                "show_locked",
                format!("A show is on, and {wider} would widen its rules. Nothing changed."),
                "Rules can only narrow. To widen them, the operator ends the show and starts another.",
            )
            .with("allow", &state.allow));
        }
        state.turn(Some(rules));
        Ok(self.adopt(state))
    }

    pub fn end(&self) -> Option<String> {
        let _changing = self.changing.lock();
        let mut state = State { fault: None, ..self.state() };
        state.turn(None);
        self.adopt(state)
    }

    pub fn set(&self, change: impl FnOnce(&mut Settings)) -> Option<String> {
        let _changing = self.changing.lock();
        let mut state = self.state();
        change(&mut state.settings);
        self.adopt(state)
    }

    fn adopt(&self, state: State) -> Option<String> {
        *self.state.lock() = state.clone();
        self.mode.send_if_modified(|mode| std::mem::replace(mode, state.mode()) != *mode);
        let error = piece::write_side_file(&self.path, &state).err()?;
        // The old file may allow more. Removing it needs no room, and closes the lock.
        let is_closed = state.on && (fs::remove_file(&self.path).is_ok() || !self.path.exists());
        let then = if is_closed { "lock agents out of every change" } else { "forget this" };
        Some(format!("{FILE} cannot be written ({error}), so a restart would {then}."))
    }
}
