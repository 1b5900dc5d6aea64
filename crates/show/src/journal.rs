//! Every change that was asked for: by whom, through which door, and with what outcome.

use std::{
    path::Path,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use serde::Serialize;
use serde_json::Value;
use tools::{Activity, Door, Effect, Object, Role};

use crate::{locked, ring::Ring, timestamp};

const NAME: &str = "journal";
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Serialize)]
struct Entry<'a> {
    id: u64,
    time: String,
    role: Role,
    door: Door,
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<&'a str>,
    tool: &'a str,
    arguments: &'a Value,
    /// `ok`, or the refusal's code.
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    say: Option<&'a str>,
}

pub struct Journal(Mutex<(Ring, u64)>);

impl Journal {
    pub fn exists(home: &Path) -> bool {
        Ring::path(home, NAME).exists()
    }

    pub fn open(home: &Path) -> Self {
        let mut ring = Ring::new(home, NAME, MAX_FILE_BYTES);
        ring.touch();
        let last = ring.newest(1, |_| true).first().and_then(|entry| entry.get("id")?.as_u64());
        Self(Mutex::new((ring, last.unwrap_or(0))))
    }

    /// The line is with the system before the caller has its answer, so a killed deck keeps it.
    pub fn record(&self, activity: &Activity) {
        if activity.effect.is_none_or(|effect| effect == Effect::Read) {
            return;
        }
        let (ring, id) = &mut *locked(&self.0);
        *id += 1;
        ring.append(&Entry {
            id: *id,
            time: timestamp(SystemTime::UNIX_EPOCH + Duration::from_millis(activity.time)),
            role: activity.role,
            door: activity.door,
            client: activity.client.as_deref(),
            tool: &activity.tool,
            arguments: &activity.arguments,
            outcome: activity.error.unwrap_or("ok"),
            say: activity.say.as_deref().map(|say| &say[..say.floor_char_boundary(400)]),
        });
    }

    pub fn newest(&self, limit: usize, is_wanted: impl Fn(&Object) -> bool) -> Vec<Object> {
        // Searching must not hold up the calls that are being recorded.
        let reader = locked(&self.0).0.reader();
        reader.newest(limit, is_wanted)
    }
}
