//! `watch`: the watchdog, from outside the deck, so that it also notices the deck's own death.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};
use server::{Answer, Link};
use tools::Door;

use super::CLIENT;
use crate::{
    finder::{self, Finder, Starter},
    home::Home,
    terminal,
};

/// Between two reports, the deck is asked this often, and this many times, whether it lives.
const PULSE: Duration = Duration::from_millis(100);
const PULSES_PER_REPORT: u32 = 10;
const ANSWER_LIMIT: Duration = Duration::from_secs(12);
const DECK_DEAD: &str = "deck_dead";

#[derive(clap::Args)]
pub struct Options {
    /// Check once, and exit with 1 if anything is wrong
    #[arg(long)]
    once: bool,
    /// Bring back a deck, or a TouchDesigner, whose process has gone
    #[arg(long)]
    reopen: bool,
    /// Print each report as a line of JSON
    #[arg(long)]
    json: bool,
}

struct Watch<'a> {
    home: &'a Home,
    options: &'a Options,
    link: Link<Finder>,
    starter: Link<Starter>,
    has_seen_deck: bool,
    /// The alerts of the last report that was printed, as `[system, code]`.
    told: Option<Vec<Value>>,
}

fn alerts(report: &Value) -> impl Iterator<Item = &Value> {
    report["alerts"].as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn trouble(code: &str, say: &str) -> Value {
    json!({ "healthy": false, "alerts": [{ "system": "deck", "code": code, "say": say }] })
}

fn print_line(words: &str) {
    terminal::print(format!("{}  {words}", chrono::Local::now().format("%H:%M:%S")));
}

fn in_words(report: &Value) -> String {
    let mut parts = vec![if report["healthy"] == true { "ok" } else { "bad" }.to_owned()];
    for (name, figures) in report["systems"].as_object().into_iter().flatten() {
        let figure = |name| figures.get(name).and_then(Value::as_f64);
        let fps = figure("fps")
            .zip(figure("target_fps"))
            .map(|(fps, of)| format!("fps {fps:.1}/{of:.1}"));
        let shown: Vec<_> =
            fps.into_iter().chain(figure("frame_ms").map(|ms| format!("{ms:.1} ms"))).collect();
        parts.extend((!shown.is_empty()).then(|| format!("{name} {}", shown.join(" "))));
    }
    let wrong: Vec<_> =
        alerts(report).map(|it| format!("{}: {}", text(&it["code"]), text(&it["say"]))).collect();
    parts.push(if wrong.is_empty() {
        "all clear".into()
    } else {
        format!("ALERT: {}", wrong.join("; "))
    });
    parts.join("  ")
}

impl Watch<'_> {
    async fn report(&mut self) -> Value {
        let asking = self.link.call(Door::Rest, CLIENT, "show_health", &Value::Null);
        let Ok(answer) = tokio::time::timeout(ANSWER_LIMIT, asking).await else {
            return trouble("deck_frozen", &format!("no answer in {ANSWER_LIMIT:?}"));
        };
        let say = answer.text("say").trim_end_matches('.');
        match answer.text("error") {
            "" => {
                self.has_seen_deck = true;
                answer.json.into()
            }
            "unreachable" | "deck_lost" => trouble(DECK_DEAD, "no deck is running"),
            "not_answering" => trouble("deck_frozen", say),
            _ => trouble("deck_failed", say),
        }
    }

    fn tell_if_changed(&mut self, report: &Value) {
        let now: Vec<_> = alerts(report).map(|it| json!([it["system"], it["code"]])).collect();
        if self.told.replace(now.clone()) == Some(now) {
            return;
        }
        if self.options.json { terminal::print(report) } else { print_line(&in_words(report)) }
    }

    fn tell_of(&self, deed: &str) {
        if self.options.json {
            terminal::print(json!({ "reopened": deed }))
        } else {
            print_line(deed)
        }
    }

    async fn reopen(&self, report: &Value) {
        let is_dead = alerts(report).any(|alert| alert["code"] == DECK_DEAD);
        // A deck that was told to stop takes its address with it.
        let was_stopped = self.has_seen_deck && self.home.address().is_none();
        if is_dead && !was_stopped {
            let started = self.starter.status().await;
            self.tell_of(if started.is_ok() {
                "The deck is running again."
            } else {
                started.text("say")
            });
        } else if alerts(report).any(|alert| text(&alert["code"]).ends_with("_not_running")) {
            let Answer { json, .. } = self
                .link
                .call(Door::Rest, CLIENT, "show_operate", &json!({ "reopen": true }))
                .await;
            let notes = json.get("notes").and_then(Value::as_array);
            notes.into_iter().flatten().for_each(|note| self.tell_of(text(note)));
        }
    }

    /// Waits for the next report's time, or until a deck that lived has died.
    async fn pause(&self) {
        let mut has_lived = false;
        for _ in 0..PULSES_PER_REPORT {
            let lives = tokio::time::timeout(ANSWER_LIMIT, self.link.status())
                .await
                .is_ok_and(|it| it.is_ok());
            if has_lived && !lives {
                return;
            }
            has_lived = lives;
            tokio::time::sleep(PULSE).await;
        }
    }
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    // As the operator, or its questions would fill the page's list of agents' calls.
    let (link, starter) = (finder::as_operator(home), finder::starting(home)?);
    let mut watch = Watch { home, options, link, starter, has_seen_deck: false, told: None };
    loop {
        let report = watch.report().await;
        watch.tell_if_changed(&report);
        if options.reopen {
            watch.reopen(&report).await;
        }
        if options.once {
            return Ok(terminal::exit_code(report["healthy"] == true));
        }
        watch.pause().await;
    }
}
