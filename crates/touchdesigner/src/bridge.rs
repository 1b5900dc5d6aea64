//! The deck's hold on the bridge folder, which every tool and the watchdog share.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tools::{Call, Mode, Outcome, Refusal, blocking};

use crate::{
    INSTALL_HINT,
    launch::Launches,
    mode, now, process,
    settings::{Settings, Setup},
    status::{State, Status},
    transport::Exchange,
};

/// Each command in flight has a thread that waits for its result.
const MAX_IN_FLIGHT: usize = 64;
/// How long a project may take to load.
pub const STARTING_SECONDS: f64 = 120.0;

#[derive(Clone)]
pub struct Bridge(Arc<Parts>);

pub struct Parts {
    home: PathBuf,
    pub settings: Settings,
    pub mode: watch::Receiver<Mode>,
    pub launches: Mutex<Launches>,
    folder: Mutex<Option<PathBuf>>,
    /// Stands in for a status file that is torn or gone.
    last_status: Mutex<Option<Status>>,
    /// Whether the mode in the folder may be taken over from another deck. Held while writing it.
    may_take_over: Mutex<bool>,
    in_flight: Semaphore,
    /// Takes the operator's commands past the lock inside TouchDesigner. The mode has its hash.
    pass: String,
}

impl Deref for Bridge {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// TouchDesigner at one moment.
pub struct Sight {
    pub folder: PathBuf,
    pub state: State,
    /// The last heartbeat, however old.
    pub status: Option<Status>,
    /// Whether the bridge that wrote it could still answer.
    pub may_answer: bool,
}

impl Sight {
    pub fn say(&self) -> String {
        let status = self.status.as_ref();
        let silent = status.map_or(0.0, Status::age);
        match self.state {
            State::Ok => "TouchDesigner answers".into(),
            State::Busy => {
                let with = status.and_then(|status| status.busy.as_deref()).unwrap_or_default();
                format!("TouchDesigner has been busy with {with} for {silent:.0} s")
            }
            State::Starting => "TouchDesigner is starting, and no bridge answers yet".into(),
            State::Down if self.may_answer => {
                format!("TouchDesigner runs, but has been silent for {silent:.0} s")
            }
            State::Down => "TouchDesigner runs, but no bridge does in it".into(),
            State::Off => "TouchDesigner is not running".into(),
        }
    }

    pub fn hint(&self) -> Option<String> {
        Some(match self.state {
            State::Ok => return None,
            State::Busy => "Wait for it to finish.".into(),
            State::Starting => format!("Wait. If its project has no bridge: {INSTALL_HINT}"),
            State::Down if self.may_answer => {
                "It is frozen, minimised or showing a dialog. Ask the person at the deck.".into()
            }
            State::Down => INSTALL_HINT.into(),
            State::Off if self.status.is_some() => "Open it, or call bridge_ensure_alive.".into(),
            State::Off => format!("Open it. {INSTALL_HINT}"),
        })
    }

    pub fn refusal(&self) -> Refusal {
        let error = if self.state == State::Off { "td_not_running" } else { "bridge_down" };
        Refusal::new(error, format!("{}.", self.say()), self.hint().unwrap_or_default())
            .with("state", self.state)
    }
}

impl Bridge {
    pub fn open(home: &Path, settings: Settings, mode: watch::Receiver<Mode>) -> Self {
        let bridge = Self(Arc::new(Parts {
            home: home.into(),
            settings,
            mode,
            launches: Mutex::default(),
            folder: Mutex::default(),
            last_status: Mutex::default(),
            may_take_over: Mutex::default(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            pass: uuid::Uuid::new_v4().to_string(),
        }));
        if let Ok(folder) = bridge.folder()
            && let Err(refusal) = bridge.share_mode(&folder)
        {
            tracing::warn!("{refusal}");
        }
        bridge
    }

    /// Whether a folder was known when somebody last asked. Reads nothing.
    pub fn is_set_up(&self) -> bool {
        self.folder.lock().is_some()
    }

    /// Notices an `install` made while the deck runs. During a show the folder does not move.
    pub fn folder(&self) -> Result<PathBuf, Refusal> {
        let mut known = self.folder.lock();
        if known.is_none() || self.mode.borrow().rules.is_none() {
            let installed = || Setup::read(&self.home).map(|it| Some(it?.folder(&self.home)));
            let found = self.settings.folder.clone().map_or_else(installed, |it| Ok(Some(it)));
            let found = found
                .map_err(|error| Refusal::new("not_set_up", format!("{error:#}."), INSTALL_HINT))?;
            if found != *known {
                *self.last_status.lock() = None;
                *known = found;
            }
        }
        let say = "TouchDesigner has not been set up for this deck.";
        known.clone().ok_or_else(|| Refusal::new("not_set_up", say, INSTALL_HINT))
    }

    pub fn status(&self, folder: &Path) -> Result<Option<Status>, Refusal> {
        let mut last = self.last_status.lock();
        if let Some(status) = Status::read(folder)? {
            *last = Some(status);
        }
        Ok(last.clone())
    }

    /// Blocks, for some milliseconds when TouchDesigner is gone.
    pub fn sight(&self) -> Result<Sight, Refusal> {
        let folder = self.folder()?;
        let status = self.status(&folder)?;
        let running = status.as_ref().filter(|status| status.is_running());
        let last_beat = status.as_ref().map_or(0.0, |status| status.time);
        let state = match running {
            Some(status) if status.closed => State::Down,
            Some(status) if status.busy.is_some() => State::Busy,
            Some(status) if status.is_silent() => State::Down,
            Some(_) => State::Ok,
            None if self.launches.lock().is_pending(last_beat) => State::Starting,
            // One that ran beside the bridge's own is somebody's other project.
            None => match process::newest_start().filter(|start| *start + 1.0 > last_beat) {
                Some(start) if now() - start < STARTING_SECONDS => State::Starting,
                Some(_) => State::Down,
                None => State::Off,
            },
        };
        let may_answer = running.is_some_and(|status| !status.closed);
        Ok(Sight { folder, state, status, may_answer })
    }

    pub async fn look(&self) -> Result<Sight, Refusal> {
        let bridge = self.clone();
        blocking(move || bridge.sight()).await
    }

    /// After the operator's own start or end of a show, this deck's mode is the folder's.
    pub fn take_over(&self) {
        *self.may_take_over.lock() = true;
    }

    /// Makes the folder's mode the deck's.
    pub fn share_mode(&self, folder: &Path) -> Result<(), Refusal> {
        // A bridge of another version would misread ours, and might take it for the end of a show.
        let seen = self.status(folder)?.map(|status| status.lock);
        let mut may_take_over = self.may_take_over.lock();
        let rules = self.mode.borrow().rules.clone();
        let wanted =
            mode::Record::new(&self.home, rules.as_ref(), &self.settings.tox_roots, &self.pass);
        wanted.share(folder, seen.as_ref(), *may_take_over)?;
        *may_take_over = false;
        Ok(())
    }

    pub async fn send(&self, method: &str, params: Value) -> Outcome {
        self.send_within(method, params, self.settings.timeout).await
    }

    /// For a command that may change something, which a show's rules bind unless it is the operator's.
    pub async fn send_for(&self, call: &Call, method: &str, params: Value) -> Outcome {
        self.exchange(method, params, self.settings.timeout, call.caller.is_operator()).await
    }

    /// `patience` is how long TouchDesigner has to start the command.
    pub async fn send_within(&self, method: &str, params: Value, patience: Duration) -> Outcome {
        self.exchange(method, params, patience, false).await
    }

    async fn exchange(
        &self,
        method: &str,
        params: Value,
        patience: Duration,
        is_operator: bool,
    ) -> Outcome {
        let deadline = now() + patience.as_secs_f64();
        let _place = self.in_flight.acquire().await;
        let (bridge, method) = (self.clone(), method.to_owned());
        blocking(move || {
            let sight = bridge.sight()?;
            let Some(owner) = sight.status.as_ref().filter(|_| sight.may_answer) else {
                return Err(sight.refusal().with("ran", false));
            };
            // Only the bridge knows a parameter's kind and mode, so it must know of the show.
            if let Err(refusal) = bridge.share_mode(&sight.folder)
                && bridge.mode.borrow().rules.is_some()
            {
                return Err(refusal.with("ran", false));
            }
            let pass = is_operator.then_some(&*bridge.pass);
            let exchange = Exchange::begin(&sight.folder, owner, &method, &params, deadline, pass)?;
            exchange.finish(|| bridge.status(&sight.folder).ok().flatten())
        })
        .await
    }
}
