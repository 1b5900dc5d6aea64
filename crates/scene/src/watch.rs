//! The pages under the deck's lock and watchdog.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Value;
use show::{Health, Pending, Show, System};
use tokio::task::JoinSet;
use tools::{Mode, Object, Refusal};

use crate::{Scenes, page::Page, pages::Roster, port::Listening, tidy::tidy};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// A hitch is shorter than this.
const LASTING: Duration = Duration::from_secs(2);
const TOLERATED_SHARE: f64 = 0.9;

/// What earlier checks saw of one page.
#[derive(Default)]
struct Record {
    /// A tab that has been in the background all along is no part of the picture.
    has_played: bool,
    slow_since: Option<Instant>,
    /// Its clock, and when that was first seen.
    clock: Option<(f64, Instant)>,
}

#[derive(Default)]
struct Memory {
    is_show: bool,
    /// The most pages that have counted at once in this show.
    most_pages: usize,
    records: HashMap<u64, Record>,
}

pub struct Watch {
    scenes: Scenes,
    show: Show,
    memory: Mutex<Memory>,
}

type Asked = (Arc<Page>, Result<Value, Refusal>);

async fn ask_performance(page: Arc<Page>) -> Asked {
    let reply = page.exchange("get_performance", &Object::new(), ANSWER_LIMIT).await;
    (page, reply.map(|reply| reply.result))
}

impl Watch {
    pub fn new(scenes: Scenes, show: Show) -> Self {
        let memory = Memory { is_show: show.is_on(), ..Memory::default() };
        Self { scenes, show, memory: memory.into() }
    }

    async fn health(&self, closely: bool) -> Health {
        let roster = self.scenes.0.pages.roster();
        let asked = roster.pages.iter().filter(|_| closely).cloned().map(ask_performance);
        let mut answers = asked.collect::<JoinSet<_>>().join_all().await;
        answers.sort_by_key(|(page, _)| page.id);
        let mut health = Health::default();
        health.figures.insert("pages".into(), roster.pages.len().into());
        let counted = self.judge_all(&roster, &answers, &mut health);
        let most_pages = &mut self.memory.lock().most_pages;
        *most_pages = if self.show.is_on() { counted.max(*most_pages) } else { 0 };
        if counted < *most_pages {
            health.alert("app_disconnected", "an app's page has gone");
        } else if let (0, Listening::Failed(problem)) =
            (roster.pages.len(), self.scenes.0.port.state())
        {
            health.alert("port_taken", problem);
        }
        health
    }

    /// Returns how many pages count: the driven one, and those that have played.
    fn judge_all(&self, roster: &Roster, answers: &[Asked], health: &mut Health) -> usize {
        let (target, is_show) = (self.show.settings().fps, self.show.is_on());
        let records = &mut self.memory.lock().records;
        records.retain(|id, _| answers.iter().any(|(page, _)| page.id == *id));
        let mut counted = 0;
        for (page, answer) in answers {
            let record = records.entry(page.id).or_default();
            let (fps, fault) = match answer {
                Ok(figures) => record.judge(figures, target, is_show),
                Err(refusal) if refusal.error == "timeout" => {
                    (None, Some(("not_answering", "the app's page is stuck".into())))
                }
                Err(_) => (None, None),
            };
            let is_driven = roster.driven().is_some_and(|driven| driven.id == page.id);
            if !is_driven && !record.has_played {
                continue;
            }
            counted += 1;
            if let Some(fps) = fps.filter(|_| is_driven) {
                health.figures.insert("fps".into(), fps.into());
                health.figures.insert("target_fps".into(), target.into());
            }
            let Some((code, mut say)) = fault else { continue };
            if answers.len() > 1 {
                say = format!("page {}: {say}", page.id);
            }
            match health.alerts.iter_mut().find(|alert| alert.code == code) {
                Some(alert) => alert.say += &format!("; {say}"),
                None => health.alert(code, say),
            }
        }
        counted
    }
}

impl Record {
    /// The page's frame rate, and the code and words of what is wrong with it.
    fn judge(
        &mut self,
        figures: &Value,
        target: f64,
        is_show: bool,
    ) -> (Option<f64>, Option<(&'static str, String)>) {
        // OHZI's clock moves with its frames, and its rate keeps its last value when they stop.
        let clock = figures["elapsed_s"].as_f64();
        let has_moved = self.clock.is_some_and(|(then, _)| Some(then) != clock);
        self.clock = self.clock.filter(|_| !has_moved).or(clock.map(|it| (it, Instant::now())));
        let has_stopped = self.clock.is_some_and(|(_, since)| since.elapsed() > LASTING);
        self.has_played |= figures["hidden"].as_bool().map_or(has_moved, |is_hidden| !is_hidden);
        let fps =
            figures["smooth_fps"].as_f64().filter(|_| figures["idle"] != true && !has_stopped);
        let slow = fps.filter(|fps| *fps < target * TOLERATED_SHARE);
        self.slow_since = slow.map(|_| self.slow_since.unwrap_or_else(Instant::now));
        let (code, say) = if figures["context_lost"] == true {
            ("context_lost", "the app has lost its WebGL context".into())
        } else if figures["hidden"] == true && is_show {
            ("hidden", "the app's tab is hidden".into())
        } else if figures["stopped_by_error"] == true {
            ("frozen", "the app stopped drawing at an error".into())
        } else if figures["loop_stopped"] == true {
            ("frozen", "the app's loop has stopped".into())
        } else if has_stopped {
            ("frozen", "the app draws no frames; its tab may be hidden".into())
        } else if let Some((fps, since)) = slow.zip(self.slow_since)
            && since.elapsed() > LASTING
        {
            ("fps_low", format!("{fps:.1} of {target}"))
        } else {
            return (fps, None);
        };
        (fps, Some((code, say)))
    }
}

impl System for Watch {
    fn name(&self) -> &'static str {
        "scene"
    }

    fn check(&self, closely: bool) -> Pending<'_, Option<Health>> {
        Box::pin(async move {
            if self.scenes.is_in_use() { Some(self.health(closely).await) } else { None }
        })
    }

    fn settle(&self, mode: Mode) -> Pending<'_, Option<String>> {
        Box::pin(async move {
            let is_show = mode.rules.is_some();
            {
                let mut memory = self.memory.lock();
                // New rules in the middle of a show change nothing in the picture.
                (memory.is_show != is_show).then_some(())?;
                *memory = Memory { is_show, ..Memory::default() };
            }
            let pages = self.scenes.0.pages.roster().pages.into_iter().filter(|_| is_show);
            let left = pages.map(tidy).collect::<JoinSet<_>>().join_all().await;
            left.into_iter().flatten().reduce(|all, one| format!("{all} {one}"))
        })
    }

    fn dismiss(&self) {
        self.memory.lock().most_pages = 0;
    }
}
