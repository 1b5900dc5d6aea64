//! One command's files, from writing it to collecting its result or withdrawing it.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tools::{Object, Outcome, Refusal, Success};

use crate::{FORMAT, installer::known_code, now, picture, publish, status::Status};

/// A command that has begun is waited for this long, while TouchDesigner shows signs of life.
const LONGEST_SECONDS: f64 = 100.0;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const POLL_INTERVALS: [Duration; 2] = [Duration::from_micros(250), Duration::from_millis(5)];

/// Held while a command is written, so that its name and its time sort alike.
static SENT: Mutex<u64> = Mutex::new(0);

pub struct Exchange<'a> {
    owner: &'a Status,
    deadline: f64,
    command: PathBuf,
    claim: PathBuf,
    result: PathBuf,
}

impl<'a> Exchange<'a> {
    pub fn begin(
        folder: &Path,
        owner: &'a Status,
        method: &str,
        params: &Value,
        deadline: f64,
        pass: Option<&str>,
    ) -> Result<Self, Refusal> {
        let command = json!({
            "version": FORMAT, "boot": owner.boot, "deadline": deadline, "method": method,
            "params": params, "pass": pass,
        });
        let content = command.to_string();
        let mut sent = SENT.lock();
        *sent += 1;
        let id = format!("{:.0}-{}-{:08}", now() * 1e3, std::process::id(), *sent);
        let exchange = Self {
            owner,
            deadline,
            command: folder.join("commands").join(format!("{id}.json")),
            claim: folder.join("claims").join(&id),
            result: folder.join("results").join(format!("{id}.json")),
        };
        publish(&exchange.command, content.as_bytes(), false).map_err(|error| {
            let say = format!("The command could not be written in {}: {error}.", folder.display());
            Refusal::new("not_written", say, "Check the folder and the disk.").with("ran", false)
        })?;
        // Without the bell, the command is found within a second.
        let _ = File::create(folder.join("wake"));
        Ok(exchange)
    }

    pub fn finish(self, status: impl Fn() -> Option<Status>) -> Outcome {
        let began = Instant::now();
        let mut next_look = began + LOOK_INTERVAL;
        loop {
            if let Some(outcome) = self.collect() {
                return outcome;
            }
            if Instant::now() >= next_look {
                next_look = Instant::now() + LOOK_INTERVAL;
                if let Some(refusal) = self.reason_to_stop(status().as_ref(), began) {
                    return self.collect().unwrap_or(Err(refusal));
                }
            }
            sleep((began.elapsed() / 100).clamp(POLL_INTERVALS[0], POLL_INTERVALS[1]));
        }
    }

    fn reason_to_stop(&self, status: Option<&Status>, began: Instant) -> Option<Refusal> {
        let status = status.unwrap_or(self.owner);
        let (error, what) = if status.boot != self.owner.boot {
            ("restarted", "The bridge started anew before it answered.")
        } else if !status.is_running() {
            ("td_not_running", "TouchDesigner ended before it answered.")
        } else if status.closed {
            ("bridge_down", "The bridge was stopped before it answered.")
        } else if now() > self.deadline {
            ("timeout", "TouchDesigner did not answer in time.")
        } else {
            return None;
        };
        let refusal = |outcome: &str, hint: &str| {
            Refusal::new(error, format!("{what} {outcome}"), hint).with("busy", &status.busy)
        };
        if self.withdraw() {
            let hint = "Call bridge_state, and call again if it is still wanted.";
            return Some(
                refusal("The command did not run, and never will.", hint).with("ran", false),
            );
        }
        let is_working = error == "timeout" && (status.busy.is_some() || !status.is_silent());
        if is_working && began.elapsed().as_secs_f64() < LONGEST_SECONDS {
            return None;
        }
        let hint = "Read the state to see whether it did, before you call it again.";
        Some(refusal("It had taken the command, which may have run.", hint).with("ran", "unknown"))
    }

    /// Whoever makes the claim file decides. Two renames could both succeed on Windows.
    fn withdraw(&self) -> bool {
        match File::create_new(&self.claim) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => false,
            claim => {
                let is_claimed = claim.is_ok();
                drop(claim);
                let is_removed = fs::remove_file(&self.command).is_ok();
                // While the command is there, the claim must be too.
                if is_removed {
                    let _ = fs::remove_file(&self.claim);
                }
                is_claimed || is_removed
            }
        }
    }

    fn collect(&self) -> Option<Outcome> {
        let bytes = fs::read(&self.result).ok()?;
        let outcome = self.read(&bytes);
        // The bridge sweeps up whatever stays.
        for path in [&self.result, &self.claim, &self.result.with_extension("rgb")] {
            let _ = fs::remove_file(path);
        }
        Some(outcome)
    }

    fn read(&self, bytes: &[u8]) -> Outcome {
        let mut fields: Object = serde_json::from_slice(bytes).map_err(unreadable)?;
        fields.shift_remove("version");
        if fields.shift_remove("ok") != Some(true.into()) {
            return Err(refusal_from(fields));
        }
        let mut pictures = Vec::new();
        if let Some(size) = fields.get_mut("picture_size") {
            let asked = serde_json::from_value(size.take()).map_err(unreadable)?;
            let pixels = fs::read(self.result.with_extension("rgb")).map_err(unreadable)?;
            let (png, fitted) = picture::encode(asked, pixels).map_err(unreadable)?;
            *size = json!(fitted);
            pictures.push(png);
        }
        Ok(Success { fields, pictures })
    }
}

fn unreadable(error: impl std::fmt::Display) -> Refusal {
    let say = format!("The command ran or was refused, but its result cannot be read: {error}.");
    Refusal::new("bad_result", say, "Read the state before you call it again.")
        .with("ran", "unknown")
}

fn refusal_from(mut fields: Object) -> Refusal {
    let [error, say, hint] = ["error", "say", "hint"].map(|name| match fields.shift_remove(name) {
        Some(Value::String(text)) => text,
        _ => String::new(),
    });
    let refusal = Refusal::new(known_code(&error).unwrap_or("td_error"), say, hint);
    fields.iter().fold(refusal, |refusal, (name, value)| refusal.with(name, value))
}
