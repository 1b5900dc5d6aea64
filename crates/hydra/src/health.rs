//! Hydra's part in the watchdog: the engine, the tabs, the picture and the sound.

use std::time::{Duration, Instant};

use engine::{Look, Status, Vitals};
use inputs::AudioState;
use parking_lot::Mutex;
use serde_json::json;
use show::{Health, Pending, System};
use tools::Mode;

use crate::live::Hydra;

const ANSWER_LIMIT: Duration = Duration::from_secs(1);
/// A verdict on flashes and on the frame rate needs this much of the picture.
const FIRST_IMPRESSION: Duration = Duration::from_millis(1400);
/// A restart takes a moment, and stays an alert for long enough to be seen.
const RESTART_ALERT: Duration = Duration::from_secs(10);
const SETTLE_LIMIT: Duration = Duration::from_secs(5);
const LOW_FPS_SHARE: f64 = 0.85;
/// A gap of this many frames is a stutter that an audience sees.
const STUTTER_FRAMES: f64 = 4.0;
const KNOB_LAG_SECONDS: f64 = 1.0;
const BLACK_SECONDS: f64 = 0.5;
/// After that, a still or solid picture is taken to be meant.
const FROZEN_SECONDS: std::ops::Range<f64> = 3.0..30.0;
const SOLID_SECONDS: std::ops::Range<f64> = 0.5..30.0;

pub(crate) struct Checkup {
    hydra: Hydra,
    /// The most tabs that the present show has had at once.
    most_tabs: Mutex<usize>,
    /// Where the knobs were at the last check, and when they were last found to have moved.
    knobs: Mutex<(Vec<f64>, Option<Instant>)>,
}

fn tenths(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

fn check_rate(health: &mut Health, surface: &str, fps: f64, target: f64) {
    if fps < target * LOW_FPS_SHARE && health.alerts.iter().all(|alert| alert.code != "fps_low") {
        health.alert("fps_low", format!("{fps:.1} of {target} on {surface}"));
    }
    health.figures.entry("fps").or_insert(json!(tenths(fps)));
    health.figures.entry("target_fps").or_insert(json!(target));
}

fn check_picture(health: &mut Health, vitals: &Vitals, may_rest: bool) {
    let within =
        |seconds: Option<f64>, range: std::ops::Range<f64>| seconds.filter(|it| range.contains(it));
    if let Some(seconds) = within(vitals.black_seconds, BLACK_SECONDS..f64::INFINITY) {
        health.alert("output_black", format!("for {seconds:.0} s"));
    } else if let Some(seconds) = within(vitals.solid_seconds, SOLID_SECONDS) {
        health.alert("output_solid", format!("one colour for {seconds:.0} s"));
    } else if let Some(seconds) =
        within(vitals.stopped_seconds, FROZEN_SECONDS).filter(|_| !may_rest)
    {
        health.alert("output_frozen", format!("it stopped moving {seconds:.0} s ago"));
    }
    health.figures.insert("flashes_per_second".into(), json!(vitals.flash.flashes_per_second));
}

impl Checkup {
    pub fn new(hydra: &Hydra) -> Self {
        Self { hydra: hydra.clone(), most_tabs: Mutex::default(), knobs: Mutex::default() }
    }

    fn seconds_since_knob_moved(&self) -> Option<f64> {
        let values: Vec<_> = self.hydra.inputs.knobs().iter().map(|knob| knob.value).collect();
        let (last, moved_at) = &mut *self.knobs.lock();
        if last.len() == values.len() && *last != values {
            *moved_at = Some(Instant::now());
        }
        *last = values;
        moved_at.map(|at| at.elapsed().as_secs_f64())
    }

    async fn status(&self, closely: bool) -> Result<Status, (&'static str, String)> {
        let engine = &self.hydra.engine;
        let asking = async { if closely { engine.watch().await } else { engine.status().await } };
        match tokio::time::timeout(ANSWER_LIMIT, asking).await {
            Ok(status) => status.map_err(|error| ("engine_dead", error.to_string())),
            Err(_) => Err(("engine_frozen", format!("no answer in {ANSWER_LIMIT:?}"))),
        }
    }

    async fn check_engine(&self, health: &mut Health, closely: bool) {
        let (hydra, knob_seconds) = (&self.hydra, self.seconds_since_knob_moved());
        let has_audience = hydra.engine.feed_fps().is_some() || !hydra.tabs.is_empty();
        // An empty piece is black on purpose, except in front of an audience.
        let is_playing = !hydra.piece().blocks().is_empty() || (has_audience && hydra.show.is_on());
        let mut status = self.status(closely && is_playing).await;
        if let Ok(Status { vitals: Some(vitals), .. }) = &status
            && let Some(wait) =
                FIRST_IMPRESSION.checked_sub(Duration::from_secs_f64(vitals.watched_seconds))
        {
            tokio::time::sleep(wait).await;
            status = self.status(true).await;
        }
        let (vitals, stage) = match status {
            Ok(Status { vitals: Some(vitals), stage, .. }) if is_playing => (vitals, stage),
            Ok(_) => return,
            Err((code, say)) => return health.alert(code, say),
        };

        if let Some(target) = hydra.engine.feed_fps().filter(|_| hydra.browser_blocks().is_empty())
        {
            check_rate(health, "the engine", vitals.fps, target);
            if vitals.longest_gap_ms > STUTTER_FRAMES * 1000.0 / target.min(vitals.fps) {
                health.alert("dropped_frames", format!("a gap of {:.0} ms", vitals.longest_gap_ms));
            }
        }
        if let Some(frame_ms) = vitals.frame_ms {
            let budget_ms = hydra.budget_ms();
            if frame_ms > budget_ms {
                health
                    .alert("frame_time_high", format!("{frame_ms:.1} ms (budget {budget_ms} ms)"));
            }
            health.figures.insert("frame_ms".into(), json!(tenths(frame_ms)));
            health.figures.insert("budget_ms".into(), json!(budget_ms));
        }
        if vitals.flash.breaks_rule() && !hydra.show.settings().allow_strobes {
            health.alert("output_strobing", vitals.flash.to_string());
        }
        if hydra.browser_blocks().is_empty() {
            // A still picture moves with a knob, and stops with it.
            let rests_with_knob = knob_seconds
                .zip(vitals.stopped_seconds)
                .is_some_and(|(knob, picture)| knob < picture + KNOB_LAG_SECONDS);
            check_picture(health, &vitals, stage.moves_in_steps || rests_with_knob);
        } else {
            self.check_tab_picture(health).await;
        }
    }

    /// The engine lacks part of this picture.
    async fn check_tab_picture(&self, health: &mut Health) {
        let Some(tab) = self.hydra.tabs.visible_primary() else {
            return health.alert("tab_missing", "a block needs a browser, and no tab is in view");
        };
        let looking =
            tokio::spawn(
                async move { tab.look(Look { max_width: 64, ..Look::default() }, None).await },
            );
        if let Ok(Ok(Ok(picture))) = tokio::time::timeout(ANSWER_LIMIT, looking).await
            && picture.measured.black
        {
            health.alert("output_black", "in the tab");
        }
    }

    fn check_tabs(&self, health: &mut Health, closely: bool) {
        let (tabs, mut most) = (self.hydra.tabs.list(), self.most_tabs.lock());
        *most = if self.hydra.show.is_on() { tabs.len().max(*most) } else { 0 };
        if tabs.len() < *most {
            health.alert("tab_gone", format!("{} of {most} tabs are connected", tabs.len()));
        }
        if let Some(id) = self.hydra.tabs.frozen() {
            health.alert("tab_frozen", format!("tab {id} has stopped reporting"));
        }
        for tab in tabs.iter().filter(|tab| closely && tab.status.visible) {
            check_rate(
                health,
                &format!("tab {}", tab.id),
                tab.status.fps,
                self.hydra.show.settings().fps,
            );
        }
        health.figures.insert("tabs".into(), json!(tabs.len()));
    }
}

impl System for Checkup {
    fn name(&self) -> &'static str {
        "hydra"
    }

    fn check(&self, closely: bool) -> Pending<'_, Option<Health>> {
        Box::pin(async move {
            let mut health = Health::default();
            self.check_engine(&mut health, closely).await;
            self.check_tabs(&mut health, closely);
            let restart: Option<(Instant, String)> = self.hydra.log().last_restart.clone();
            if let Some((_, reason)) = restart.filter(|(at, _)| at.elapsed() < RESTART_ALERT) {
                health.alert("engine_restarted", reason);
            }
            let hearing = self.hydra.inputs.hearing();
            if matches!(hearing.status, AudioState::Lost | AudioState::Denied | AudioState::NoTab) {
                health.alert("audio_lost", hearing.reason.unwrap_or("no sound is arriving".into()));
            }
            Some(health)
        })
    }

    fn dismiss(&self) {
        *self.most_tabs.lock() = self.hydra.tabs.list().len();
    }

    /// A write that has passed the lock holds the turn until it has landed.
    fn settle(&self, mode: Mode) -> Pending<'_, Option<String>> {
        Box::pin(async move {
            mode.rules?;
            let turn = tokio::time::timeout(SETTLE_LIMIT, self.hydra.turn.lock()).await;
            turn.err().map(|_| "A write that began before the show is still loading.".into())
        })
    }
}
