//! Every change that was asked for: by whom, through which door, and with what outcome.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tools::{Activity, Door, Effect, Object};

use crate::{ring::Ring, timestamp};

const NAME: &str = "journal";
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_SAY_BYTES: usize = 400;
const DRAG_PAUSE_MS: u64 = 250;

#[derive(Serialize)]
struct Entry<'a> {
    id: u64,
    time: String,
    role: Value,
    door: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<&'a str>,
    tool: &'a str,
    arguments: &'a Value,
    /// `ok`, or the refusal's code.
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    say: Option<&'a str>,
}

struct Book {
    ring: Ring,
    last_id: u64,
    /// The page's latest tweak that went through.
    last_tweak: Option<Activity>,
}

impl Book {
    fn append(&mut self, entry: Entry) {
        self.last_id += 1;
        self.ring.append(&Entry { id: self.last_id, ..entry });
    }

    /// A slider sends dozens of moves a second, which would push everything else out.
    fn continues_drag(&mut self, activity: &Activity) -> bool {
        let is_tweak = activity.door == Door::Page
            && activity.effect == Some(Effect::Tweak)
            && activity.error.is_none();
        let last = std::mem::replace(&mut self.last_tweak, is_tweak.then(|| activity.clone()));
        last.filter(|_| is_tweak).is_some_and(|last| {
            (&last.tool, &last.subject) == (&activity.tool, &activity.subject)
                && last.subject.is_some()
                && activity.time.saturating_sub(last.time) < DRAG_PAUSE_MS
        })
    }
}

pub struct Journal(Mutex<Book>);

impl Journal {
    pub fn exists(home: &Path) -> bool {
        Ring::path(home, NAME).exists()
    }

    pub fn open(home: &Path) -> Self {
        let mut ring = Ring::new(home, NAME, MAX_FILE_BYTES);
        ring.touch();
        let last = ring.newest(1, |_| true).first().and_then(|entry| entry.get("id")?.as_u64());
        Self(Mutex::new(Book { ring, last_id: last.unwrap_or(0), last_tweak: None }))
    }

    /// The line is with the system before the caller has its answer, so a killed deck keeps it.
    pub fn record(&self, activity: &Activity) {
        if activity.effect.is_none_or(|effect| effect == Effect::Read) {
            return;
        }
        let mut book = self.0.lock();
        if book.continues_drag(activity) {
            return;
        }
        book.append(Entry {
            id: 0,
            time: timestamp(SystemTime::UNIX_EPOCH + Duration::from_millis(activity.time)),
            role: json!(activity.role),
            door: json!(activity.door),
            client: activity.client.as_deref(),
            tool: &activity.tool,
            arguments: &activity.arguments,
            outcome: activity.error.unwrap_or("ok"),
            say: activity.say.as_deref().map(|say| &say[..say.floor_char_boundary(MAX_SAY_BYTES)]),
        });
    }

    pub fn note(&self, role: &str, tool: &str, arguments: &Value, say: Option<&str>) {
        let (time, role, door) = (timestamp(SystemTime::now()), json!(role), json!("deck"));
        let entry =
            Entry { id: 0, time, role, door, client: None, tool, arguments, outcome: "ok", say };
        self.0.lock().append(entry);
    }

    pub fn newest(&self, limit: usize, is_wanted: impl Fn(&Object) -> bool) -> Vec<Object> {
        // Searching must not hold up the calls that are being recorded.
        let reader = self.0.lock().ring.reader();
        reader.newest(limit, is_wanted)
    }
}
