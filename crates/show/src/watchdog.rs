//! Asks each system how it is, and logs what changes.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tools::Object;

use crate::{Alert, Health, Show, System, ring::Ring, timestamp};

const INTERVAL: Duration = Duration::from_secs(1);
const CHECK_LIMIT: Duration = Duration::from_secs(5);
/// How long one question keeps the watch close.
const ATTENTION: Duration = Duration::from_secs(10);
const MAX_FILE_BYTES: u64 = 512 << 10;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Raised {
    pub system: &'static str,
    #[serde(flatten)]
    pub alert: Alert,
    pub since: String,
}

impl Raised {
    fn is(&self, other: &Self) -> bool {
        (self.system, self.alert.code) == (other.system, other.alert.code)
    }
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    /// Whether `alerts` is empty.
    pub healthy: bool,
    pub alerts: Vec<Raised>,
    /// Alerts that the operator has silenced, until they clear.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dismissed: Vec<Raised>,
    /// What was measured, for each system in use.
    pub systems: Object,
}

pub struct Watchdog {
    systems: Mutex<Vec<Arc<dyn System>>>,
    /// Held through a round of checks.
    round: tokio::sync::Mutex<()>,
    report: Mutex<Report>,
    asked: Mutex<Option<Instant>>,
    log: Mutex<Ring>,
    banner: watch::Sender<Value>,
}

impl Watchdog {
    pub fn open(home: &Path) -> Self {
        Self {
            systems: Mutex::default(),
            round: tokio::sync::Mutex::default(),
            report: Mutex::default(),
            asked: Mutex::default(),
            log: Mutex::new(Ring::new(home, "watchdog", MAX_FILE_BYTES)),
            banner: watch::Sender::default(),
        }
    }

    pub fn add(&self, system: Arc<dyn System>) {
        self.systems.lock().push(system);
    }

    pub fn systems(&self) -> Vec<Arc<dyn System>> {
        self.systems.lock().clone()
    }

    pub fn banner(&self) -> watch::Receiver<Value> {
        self.banner.subscribe()
    }

    pub fn log(&self, limit: usize) -> Vec<Object> {
        self.log.lock().newest(limit, |_| true)
    }

    pub fn dismiss_alerts(&self) {
        self.systems().iter().for_each(|system| system.dismiss());
        let report = &mut *self.report.lock();
        report.dismissed.append(&mut report.alerts);
        report.healthy = true;
    }

    fn adopt(&self, mut found: Vec<Raised>, systems: Object) -> Report {
        let (mut report, mut log) = (self.report.lock(), self.log.lock());
        let mut note = |event: &str, raised: &Raised| {
            let Raised { system, alert: Alert { code, say }, .. } = raised;
            let time = timestamp(SystemTime::now());
            log.append(
                &json!({"time": time, "event": event, "system": system, "code": code, "say": say}),
            );
        };
        let before = || report.alerts.iter().chain(&report.dismissed);
        for raised in &mut found {
            match before().find(|old| old.is(raised)) {
                Some(old) => raised.since.clone_from(&old.since),
                None => note("raised", raised),
            }
        }
        before()
            .filter(|old| !found.iter().any(|it| it.is(old)))
            .for_each(|old| note("cleared", old));
        let (dismissed, alerts): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| report.dismissed.iter().any(|old| old.is(it)));
        *report = Report { healthy: alerts.is_empty(), alerts, dismissed, systems };
        report.clone()
    }
}

impl Show {
    pub(crate) async fn keep_watch(self) {
        loop {
            self.refresh_banner();
            tokio::time::sleep(INTERVAL).await;
            self.check_all().await;
        }
    }

    /// A fresh report, from close by.
    pub(crate) async fn health(&self) -> Report {
        *self.0.watchdog.asked.lock() = Some(Instant::now());
        let report = self.check_all().await;
        self.refresh_banner();
        report
    }

    async fn check_all(&self) -> Report {
        let watchdog = &self.0.watchdog;
        let _round = watchdog.round.lock().await;
        let is_asked = watchdog.asked.lock().is_some_and(|asked| asked.elapsed() < ATTENTION);
        let closely = is_asked || self.is_on();
        let start = |system: Arc<dyn System>| (system.name(), tokio::spawn(check(system, closely)));
        let checks: Vec<_> = watchdog.systems().into_iter().map(start).collect();

        let since = timestamp(SystemTime::now());
        let (mut found, mut figures) = (Vec::new(), Object::new());
        let mut raise = |system, alert| found.push(Raised { system, alert, since: since.clone() });
        if let Some(say) = self.0.lock.state().fault {
            raise("deck", Alert { code: "lock_failed_closed", say });
        }
        for (system, checking) in checks {
            let Some(health) = checking.await.unwrap_or_else(|_| Some(silent())) else { continue };
            health.alerts.into_iter().for_each(|alert| raise(system, alert));
            figures.insert(system.into(), health.figures.into());
        }
        watchdog.adopt(found, figures)
    }

    pub(crate) fn refresh_banner(&self) {
        let (state, watchdog) = (self.0.lock.state(), &self.0.watchdog);
        let banner = json!({
            "on": state.on,
            "allow": state.allow,
            "settings": state.settings,
            "alerts": watchdog.report.lock().alerts,
        });
        watchdog.banner.send_if_modified(|old| std::mem::replace(old, banner) != *old);
    }
}

async fn check(system: Arc<dyn System>, closely: bool) -> Option<Health> {
    tokio::time::timeout(CHECK_LIMIT, system.check(closely))
        .await
        .unwrap_or_else(|_| Some(silent()))
}

fn silent() -> Health {
    let mut health = Health::default();
    health.alert("not_answering", format!("no answer in {} s", CHECK_LIMIT.as_secs()));
    health
}
