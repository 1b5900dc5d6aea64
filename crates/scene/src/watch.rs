//! The watchdog's view of the driven page.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use show::{Health, Pending, Show, System};
use tools::Object;

use crate::{Scenes, port::Listening};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// A hitch is shorter than this.
const LASTING: Duration = Duration::from_secs(2);
const TOLERATED_SHARE: f64 = 0.9;

#[derive(Default)]
struct Memory {
    had_page_in_this_show: bool,
    slow_since: Option<Instant>,
    /// A page, its clock, and when that was first seen.
    clock: Option<(u64, Value, Instant)>,
}

pub struct Watch {
    scenes: Scenes,
    show: Show,
    memory: Mutex<Memory>,
}

impl Watch {
    pub fn new(scenes: Scenes, show: Show) -> Self {
        Self { scenes, show, memory: Mutex::default() }
    }

    async fn health(&self, closely: bool) -> Health {
        let roster = self.scenes.0.pages.roster();
        let mut health = Health::default();
        health.figures.insert("pages".into(), roster.pages.len().into());
        let was_playing = {
            let had_page = &mut self.memory.lock().had_page_in_this_show;
            *had_page = self.show.is_on() && (*had_page || roster.driven().is_some());
            *had_page
        };
        match roster.driven() {
            None if was_playing => health.alert("app_disconnected", "the app's page has gone"),
            None => {
                if let Listening::Failed(problem) = self.scenes.0.port.state() {
                    health.alert("port_taken", problem);
                }
            }
            Some(page) if closely => {
                match page.exchange("get_performance", &Object::new(), ANSWER_LIMIT).await {
                    Ok(reply) => self.judge(page.id, &reply.result, &mut health),
                    Err(refusal) if refusal.error == "timeout" => {
                        health.alert("not_answering", "the app's page is stuck");
                    }
                    Err(_) => {}
                }
            }
            Some(_) => self.memory.lock().slow_since = None,
        }
        health
    }

    fn judge(&self, page: u64, figures: &Value, health: &mut Health) {
        let mut memory = self.memory.lock();
        // OHZI's clock moves with its frames, and its rate keeps its last value when they stop.
        let clock = &figures["elapsed_s"];
        let known = memory.clock.take().filter(|(id, then, _)| *id == page && then == clock);
        let (.., since) =
            memory.clock.insert(known.unwrap_or((page, clock.clone(), Instant::now())));
        let has_stopped = clock.is_number() && since.elapsed() > LASTING;

        let target = self.show.settings().fps;
        let fps =
            figures["smooth_fps"].as_f64().filter(|_| figures["idle"] != true && !has_stopped);
        let slow = fps.filter(|fps| *fps < target * TOLERATED_SHARE);
        memory.slow_since = slow.map(|_| memory.slow_since.unwrap_or_else(Instant::now));
        if let Some(fps) = fps {
            health.figures.insert("fps".into(), fps.into());
            health.figures.insert("target_fps".into(), target.into());
        }
        if figures["context_lost"] == true {
            health.alert("context_lost", "the app has lost its WebGL context");
        } else if figures["hidden"] == true && self.show.is_on() {
            health.alert("hidden", "the app's tab is hidden");
        } else if figures["stopped_by_error"] == true {
            health.alert("frozen", "the app stopped drawing at an error");
        } else if has_stopped {
            health.alert("frozen", "the app draws no frames; its tab may be hidden");
        } else if let Some((fps, since)) = slow.zip(memory.slow_since)
            && since.elapsed() > LASTING
        {
            health.alert("fps_low", format!("{fps:.1} of {target}"));
        }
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
}
