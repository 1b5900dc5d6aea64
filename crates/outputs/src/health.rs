//! The outputs' part in the watchdog.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use show::{Health, Pending, Show, System};

use crate::live::{Live, State, Status};
use crate::record::Recorder;

/// Between shows, a receiver that has been gone this long is taken to have left on purpose.
const RECEIVER_MEMORY: Duration = Duration::from_secs(30);
const DROP_MEMORY: Duration = Duration::from_secs(3);

/// What earlier checks saw of one output.
struct Past {
    most_receivers: u32,
    had_them_at: Instant,
    dropped: u64,
    dropped_at: Option<Instant>,
}

pub struct Checkup {
    live: Live,
    recorder: Recorder,
    show: Show,
    /// By the outputs' titles.
    past: Mutex<HashMap<String, Past>>,
}

fn title(status: &Status) -> String {
    format!("{} {:?}", status.kind.title(), status.name)
}

impl Checkup {
    pub fn new(live: Live, recorder: Recorder, show: Show) -> Self {
        Self { live, recorder, show, past: Mutex::default() }
    }

    fn check_output(&self, health: &mut Health, status: &Status, past: &mut Past) {
        let (title, receivers, now) =
            (title(status), status.receivers.unwrap_or(0), Instant::now());
        let is_forgotten = !self.show.is_on() && now - past.had_them_at > RECEIVER_MEMORY;
        if receivers >= past.most_receivers || is_forgotten {
            (past.most_receivers, past.had_them_at) = (receivers, now);
        }
        if std::mem::replace(&mut past.dropped, status.dropped) < status.dropped {
            past.dropped_at = Some(now);
        }
        match status.state {
            State::Restarting => {
                let why = status.last_error.as_deref().unwrap_or_default();
                health.alert("output_down", format!("{title}: {why}"));
            }
            State::Holding => {
                health.alert("output_frozen", format!("{title} holds its last frame"))
            }
            State::Starting | State::Live => {}
        }
        if receivers < past.most_receivers {
            health.alert(
                "receiver_gone",
                format!("{title} has {receivers} of {}", past.most_receivers),
            );
        }
        if past.dropped_at.is_some_and(|at| now - at < DROP_MEMORY) {
            health.alert("dropped_frames", format!("{title} has dropped {}", status.dropped));
        }
    }

    fn health(&self) -> Option<Health> {
        let (statuses, failure) = (self.live.statuses_now()?, self.recorder.failure());
        let (mut health, mut past) = (Health::default(), self.past.lock());
        past.retain(|known, _| statuses.iter().any(|status| title(status) == *known));
        for status in &statuses {
            let (had_them_at, dropped) = (Instant::now(), status.dropped);
            let new = Past { most_receivers: 0, had_them_at, dropped, dropped_at: None };
            self.check_output(&mut health, status, past.entry(title(status)).or_insert(new));
        }
        if let Some(why) = failure {
            health.alert("recording_stopped", why);
        }
        health.figures.insert("outputs".into(), json!(statuses));
        (!statuses.is_empty() || !health.alerts.is_empty()).then_some(health)
    }
}

impl System for Checkup {
    fn name(&self) -> &'static str {
        "video_out"
    }

    fn check(&self, _closely: bool) -> Pending<'_, Option<Health>> {
        Box::pin(async { self.health() })
    }

    fn dismiss(&self) {
        self.past.lock().values_mut().for_each(|past| past.most_receivers = 0);
    }
}
