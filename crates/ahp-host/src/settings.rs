//! `sessions` in `config.json`, and the `HYDRA_AHP_*` variables that override it.

use std::{collections::BTreeMap, net::IpAddr, path::PathBuf, str::FromStr, time::Duration};

use serde_json::Value;

const PREFIX: &str = "hydra_ahp_";
const KEYS: [&str; 14] = [
    "port",
    "host",
    "tls_cert",
    "tls_key",
    "preferred_host",
    "allowed_hosts",
    "allowed_origins",
    "token_idle_days",
    "dir_roots",
    "permission_delay_ms",
    "poll_ms",
    // Nothing polls the sessions, but settings written for hydra-ahp may name it.
    "warm_poll_ms",
    "log_level",
    "idle_seconds",
];

#[derive(Debug)]
pub struct Settings {
    pub(crate) port: u16,
    pub(crate) host: IpAddr,
    pub(crate) tls_cert: Option<PathBuf>,
    pub(crate) tls_key: Option<PathBuf>,
    pub(crate) preferred_host: Option<String>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) token_idle: Duration,
    pub(crate) dir_roots: Vec<PathBuf>,
    pub(crate) poll: Duration,
    pub(crate) logs_frames: bool,
    pub permission_delay: Duration,
    pub idle: Duration,
}

struct Written(BTreeMap<&'static str, Value>);

impl Written {
    fn text(&self, key: &str) -> Option<String> {
        let value = self.0.get(key).filter(|value| !value.is_null())?;
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        Some(text).filter(|text| !text.is_empty())
    }

    fn fault(&self, key: &str, wanted: &str) -> String {
        let (variable, value) = (format!("{PREFIX}{key}").to_uppercase(), &self.0[key]);
        format!("sessions.{key} ({variable}) must be {wanted}, not {value}")
    }

    fn parse<T: FromStr>(&self, key: &str, wanted: &str, usual: T) -> Result<T, String> {
        self.text(key).map_or(Ok(usual), |text| text.parse().map_err(|_| self.fault(key, wanted)))
    }

    fn duration(&self, key: &str, unit_seconds: f64, usual: f64) -> Result<Duration, String> {
        let wanted = "a number that is not negative";
        Duration::try_from_secs_f64(self.parse(key, wanted, usual)? * unit_seconds)
            .map_err(|_| self.fault(key, wanted))
    }

    /// A JSON list, or one string with separators.
    fn list(&self, key: &str, separator: char) -> Vec<String> {
        let joined = self.text(key).unwrap_or_default();
        let items: Vec<_> = match self.0.get(key) {
            Some(Value::Array(items)) => items.iter().map(sessions::text).collect(),
            _ => joined.split(separator).collect(),
        };
        items.into_iter().map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
    }
}

impl Settings {
    pub fn read(config: &Value) -> Result<Self, String> {
        if !config.is_null() && !config.is_object() {
            return Err(r#"sessions must be an object, such as {"port": 55590}"#.into());
        }
        let mut written = Written(BTreeMap::new());
        for (name, value) in config.as_object().into_iter().flatten() {
            let lower = name.trim().to_lowercase();
            let short = lower.strip_prefix(PREFIX).unwrap_or(&lower);
            let key = KEYS.into_iter().find(|key| *key == short).ok_or_else(|| {
                let meant = tools::nearest(short, KEYS).map(|it| format!("; did you mean {it:?}?"));
                format!("sessions has no setting {name:?}{}", meant.unwrap_or_default())
            })?;
            written.0.insert(key, value.clone());
        }
        for key in KEYS {
            let variable = std::env::var(format!("{PREFIX}{key}").to_uppercase()).ok();
            written
                .0
                .extend(variable.filter(|it| !it.trim().is_empty()).map(|it| (key, it.into())));
        }

        let origin = |address: String| match url::Url::parse(&address).map(|url| url.origin()) {
            Ok(origin) if origin.is_tuple() => Ok(origin.ascii_serialization()),
            _ => Err(written.fault("allowed_origins", "addresses such as https://example.org")),
        };
        let loopback = IpAddr::from([127, 0, 0, 1]);
        let roots = written.list("dir_roots", if cfg!(windows) { ';' } else { ':' });
        let roots = if roots.is_empty() { vec!["~".into()] } else { roots };
        Ok(Self {
            port: written.parse("port", "a port number from 0 to 65535", 55590)?,
            host: match written.text("host") {
                Some(name) if name.eq_ignore_ascii_case("localhost") => loopback,
                _ => written.parse("host", "an IP address", loopback)?,
            },
            tls_cert: written.text("tls_cert").map(tilde::expand),
            tls_key: written.text("tls_key").map(tilde::expand),
            preferred_host: written.text("preferred_host"),
            allowed_hosts: written.list("allowed_hosts", ','),
            allowed_origins: written
                .list("allowed_origins", ',')
                .into_iter()
                .map(origin)
                .collect::<Result<_, _>>()?,
            token_idle: written.duration("token_idle_days", 86_400.0, 90.0)?,
            dir_roots: roots.into_iter().map(tilde::expand).collect(),
            poll: written.duration("poll_ms", 0.001, 2000.0)?.max(Duration::from_millis(50)),
            logs_frames: written
                .text("log_level")
                .is_some_and(|it| it.eq_ignore_ascii_case("debug")),
            permission_delay: written.duration("permission_delay_ms", 0.001, 0.0)?,
            idle: written.duration("idle_seconds", 1.0, 1800.0)?,
        })
    }
}
