//! TouchDesigner under the deck's lock and watchdog.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use show::{Health, Pending, System};
use tools::{Mode, Object, Refusal, blocking};

use crate::{
    bridge::Bridge,
    launch, mode,
    saves::Series,
    status::{State, Status},
};

const LOW_FPS_SHARE: f64 = 0.9;
/// How long a dropped frame stays an alert.
const DROPS_WINDOW: Duration = Duration::from_secs(5);
/// Even a slow picture has changed in this time.
const STILL_AFTER: Duration = Duration::from_millis(400);
/// After that, a still or solid picture is taken to be meant.
const MEANT_AFTER: Duration = Duration::from_secs(30);
const SAMPLE_PATIENCE: Duration = Duration::from_millis(800);
const SETTLE_PATIENCE: Duration = Duration::from_secs(2);

pub struct Watch {
    bridge: Bridge,
    /// The bridge's count of dropped frames, oldest first.
    drops: Mutex<VecDeque<(Instant, String, f64)>>,
    output: Mutex<Option<Sample>>,
}

pub struct Sample {
    at: Instant,
    fields: Object,
    /// Since when the picture has been still or solid, without a break.
    dull_since: Option<Instant>,
}

impl Sample {
    /// Raises what is wrong with this picture, which came after `earlier`.
    fn judge(&mut self, earlier: &Self, path: &str, health: &mut Health) {
        let is = |flag| self.fields.get(flag) == Some(&Value::Bool(true));
        let (code, what) = if is("dark") {
            return health.alert("output_black", format!("{path} is black"));
        } else if is("solid") {
            ("output_solid", "is one colour")
        } else if earlier.fields.get("digest") == self.fields.get("digest") {
            ("output_frozen", "does not change")
        } else {
            return;
        };
        let since = *self.dull_since.insert(earlier.dull_since.unwrap_or(self.at));
        if self.at - since < MEANT_AFTER {
            health.alert(code, format!("{path} {what}"));
        }
    }
}

impl Watch {
    pub fn new(bridge: Bridge) -> Self {
        Self { bridge, drops: Mutex::default(), output: Mutex::default() }
    }

    async fn health(&self, closely: bool) -> Health {
        let mut health = Health::default();
        let sight = match self.bridge.look().await {
            Ok(sight) => sight,
            Err(refusal) => {
                health.alert(refusal.error, refusal.to_string());
                return health;
            }
        };
        health.figures.insert("state".into(), json!(sight.state));
        match &sight.status {
            Some(status) if sight.may_answer && !status.is_silent() => {
                self.timing(status, &mut health)
            }
            // Between shows, one that was quit or has never run is no cause for a banner.
            status
                if sight.state == State::Off
                    && !closely
                    && status.as_ref().is_none_or(|status| status.closed) => {}
            _ if sight.state == State::Off => health.alert("td_not_running", sight.say()),
            _ => health.alert("bridge_down", sight.say()),
        }
        if let Some(output) = &self.bridge.settings.output
            && closely
            && sight.state == State::Ok
        {
            let previous = self.output.lock().take();
            let sample = check_output(&self.bridge, output, previous, &mut health).await;
            *self.output.lock() = sample;
        }
        health
    }

    fn timing(&self, status: &Status, health: &mut Health) {
        health.figures.extend(status.figures.clone());
        let rate = status.figure("cook_rate").filter(|rate| *rate > 0.0);
        health.figures.insert("target_fps".into(), json!(rate));
        if status.figures.get("realtime") == Some(&Value::Bool(false)) {
            health.alert("realtime_off", "slow frames will slow the timeline");
        }
        // The Perform CHOP stands still with the timeline.
        let is_playing = status.figures.get("playing") == Some(&Value::Bool(true));
        let Some(rate) = rate.filter(|_| is_playing) else { return };
        if let Some(fps) = status.figure("fps").filter(|fps| *fps < rate * LOW_FPS_SHARE) {
            health.alert("fps_low", format!("{fps:.1} of {rate}"));
        }
        let budget = 1000.0 / rate;
        if let Some(time) = status.figure("frame_ms").filter(|time| *time > budget) {
            health.alert("frame_time_high", format!("{time:.1} ms (budget {budget:.1} ms)"));
        }
        if let Some(count) = status.figure("dropped_frames") {
            let mut drops = self.drops.lock();
            drops.retain(|(at, boot, _)| at.elapsed() < DROPS_WINDOW && *boot == status.boot);
            let recent = drops.front().map_or(0.0, |(.., before)| count - before);
            drops.push_back((Instant::now(), status.boot.clone(), count));
            if recent > 0.0 {
                health.alert("dropped_frames", format!("{recent} in {} s", DROPS_WINDOW.as_secs()));
            }
        }
    }

    async fn share_mode(&self) -> Result<(), Refusal> {
        let bridge = self.bridge.clone();
        blocking(move || bridge.share_mode(&bridge.folder()?)).await
    }
}

/// Raises what is wrong with a TOP's picture. Returns the sample to compare the next one with.
pub async fn check_output(
    bridge: &Bridge,
    path: &str,
    previous: Option<Sample>,
    health: &mut Health,
) -> Option<Sample> {
    let take = async || {
        let sent =
            bridge.send_within("data.pixel_sample", json!({ "path": path }), SAMPLE_PATIENCE);
        sent.await.map(|success| Sample {
            at: Instant::now(),
            fields: success.fields,
            dull_since: None,
        })
    };
    let sampled = async {
        let earlier = match previous.filter(|previous| previous.at.elapsed() < DROPS_WINDOW) {
            Some(previous) => previous,
            None => take().await?,
        };
        tokio::time::sleep(STILL_AFTER.saturating_sub(earlier.at.elapsed())).await;
        Ok::<_, Refusal>((earlier, take().await?))
    };
    let (earlier, mut sample) = match sampled.await {
        Ok(both) => both,
        Err(refusal) => {
            health.alert("output_unreadable", refusal.say);
            return None;
        }
    };
    sample.judge(&earlier, path, health);
    health.figures.insert("output".into(), sample.fields.clone().into());
    Some(sample)
}

fn reopen(bridge: &Bridge) -> Result<Option<String>, Refusal> {
    let sight = launch::settled_sight(bridge)?;
    // One that was quit is meant to be closed.
    let crashed = sight.status.as_ref().filter(|it| sight.state == State::Off && !it.closed);
    let Some(status) = crashed else { return Ok(None) };
    let save = Series::of(status)?.newest()?;
    launch::open(bridge, &sight, &save.file)?;
    Ok(Some(format!("TouchDesigner had gone, and is opening {}.", save.file.display())))
}

impl System for Watch {
    fn name(&self) -> &'static str {
        "touchdesigner"
    }

    fn check(&self, closely: bool) -> Pending<'_, Option<Health>> {
        Box::pin(async move {
            if !self.bridge.is_set_up() {
                return None;
            }
            let shared = self.share_mode().await;
            if !self.bridge.settings.watch {
                return None;
            }
            let mut health = self.health(closely).await;
            if let Err(refusal) = shared
                && refusal.error == "lock_not_shared"
            {
                health.alert(refusal.error, refusal.say);
            }
            Some(health)
        })
    }

    fn settle(&self, mode: Mode) -> Pending<'_, Option<String>> {
        Box::pin(async move {
            self.bridge.folder().ok()?;
            self.bridge.take_over();
            if let Err(refusal) = self.share_mode().await {
                return Some(format!("TouchDesigner has not been told. {refusal}"));
            }
            let wanted = mode::name(mode.rules.as_ref());
            match self.bridge.send_within("system.ping", json!({}), SETTLE_PATIENCE).await {
                Ok(pong) if pong.fields.get("lock").is_some_and(|it| it["mode"] == wanted) => None,
                Ok(_) => Some(format!("TouchDesigner is not in {wanted} mode. Call bridge_mode.")),
                Err(refusal) => Some(format!(
                    "TouchDesigner has not confirmed {wanted} mode, and will read it before its \
                     next command. {}",
                    refusal.say
                )),
            }
        })
    }

    fn reopen(&self) -> Pending<'_, Option<String>> {
        let bridge = self.bridge.clone();
        Box::pin(async move {
            if !bridge.is_set_up() {
                return None;
            }
            let reopened = blocking(move || reopen(&bridge)).await;
            reopened.unwrap_or_else(|it| Some(format!("TouchDesigner was not reopened. {it}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_still_picture_stops_being_an_alert_until_it_has_moved() {
        let start = Instant::now();
        let sample = |seconds, digest: &str| Sample {
            at: start + Duration::from_secs(seconds),
            fields: Object::from_iter([("digest".into(), json!(digest))]),
            dull_since: None,
        };
        let mut earlier = sample(0, "a");
        for (seconds, digest, alerts) in
            [(1, "a", 1), (30, "a", 1), (31, "a", 0), (99, "a", 0), (100, "b", 0), (101, "b", 1)]
        {
            let (mut next, mut health) = (sample(seconds, digest), Health::default());
            next.judge(&earlier, "/out", &mut health);
            assert_eq!(health.alerts.len(), alerts, "at {seconds} s");
            earlier = next;
        }
    }
}
