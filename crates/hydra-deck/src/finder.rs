//! Finds this home's deck, and for the proxy starts one.
//!
//! A running deck is found by the note that it leaves in the home, not by the settings. So a
//! client never tries a port that its own deck did not open, and a `config.json` broken during a
//! show cuts nobody off.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use server::{Address, Connection, Link, Locate, Secret, Stranger};
use tools::Refusal;

use crate::{
    config::{self, Config},
    home::{Home, KEY_FILE, TOKEN_FILE},
    launch::{Verdict, launch},
};

const START_TIMEOUT: Duration = Duration::from_secs(20);
/// While another process holds the home, how often to look for its deck, and how often to try again
/// in case that process was ending or has failed.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const RELAUNCH_INTERVAL: Duration = Duration::from_millis(200);

const START_HINT: &str = "Start it with `hydra-deck serve`, or `hydra-deck serve --detach`.";

pub fn as_agent(home: &Home) -> Link<Finder> {
    Link::new(Finder(home.clone()), None)
}

pub fn as_operator(home: &Home) -> Link<Finder> {
    Link::new(Finder(home.clone()), home.secret(KEY_FILE))
}

/// As an agent, starting a deck whenever none is running.
pub fn starting(home: &Home) -> std::io::Result<Link<Starter>> {
    Ok(Link::new(Starter::new(home, false)?, None))
}

/// Connects to a deck that is already running.
pub struct Finder(Home);

impl Locate for Finder {
    async fn connect(&self) -> Result<Connection, Refusal> {
        let home = &self.0;
        if let Some(port) = config::named_port().map_err(bad_config)? {
            return connect_to_named(home, port).await;
        }
        if let Some(address) = home.address() {
            let pid = address.pid.unwrap_or_default();
            match Connection::open(address).await {
                Ok(connection) => return Ok(connection),
                // With the home unlocked, the note is stale and its process id means nothing.
                Err(Stranger::Silent) if matches!(home.lock(), Ok(None)) => {
                    let say = format!("The deck (process {pid}) does not answer.");
                    let hint =
                        "Try again. If it stays silent, end that process: the piece is kept.";
                    return Err(Refusal::new("not_answering", say, hint));
                }
                Err(_) => {}
            }
        }
        let say = format!("No deck is running for {}.", home.path().display());
        Err(Refusal::new("unreachable", say, START_HINT))
    }

    fn operator_key(&self) -> Option<Secret> {
        self.0.secret(KEY_FILE)
    }
}

async fn connect_to_named(home: &Home, port: u16) -> Result<Connection, Refusal> {
    let own = home.address().filter(|address| address.port == port).map(|address| address.token);
    let token = Config::load(home).map_err(bad_config)?.token.or(own);
    let opened = match token.or_else(|| home.secret(TOKEN_FILE)) {
        Some(token) => Connection::open(Address { port, pid: None, token }).await,
        None if server::is_deck(port).await => Err(Stranger::OtherDeck),
        None => Err(Stranger::Nobody),
    };
    opened.map_err(|stranger| match stranger {
        Stranger::OtherDeck => Refusal::new(
            "unauthorized",
            format!("The deck at HYDRA_DECK_URL (port {port}) has another token."),
            "Set HYDRA_DECK_TOKEN to its token, or HYDRA_DECK_HOME to its home.",
        ),
        _ => Refusal::new(
            "unreachable",
            format!("No deck answers at HYDRA_DECK_URL (port {port})."),
            "Start it with `hydra-deck serve`, or unset HYDRA_DECK_URL to have one started for you.",
        ),
    })
}

/// Connects, starting a deck whenever none is running.
pub struct Starter {
    finder: Finder,
    /// Looked up once: after an upgrade, Linux names the running program as deleted.
    program: PathBuf,
    welcome: bool,
}

impl Starter {
    pub fn new(home: &Home, welcome: bool) -> std::io::Result<Self> {
        Ok(Self { finder: Finder(home.clone()), program: std::env::current_exe()?, welcome })
    }

    async fn connect_or_start(&self, last: &mut Option<Refusal>) -> Result<Connection, Refusal> {
        let home = &self.finder.0;
        let mut launched: Option<Instant> = None;
        loop {
            match self.finder.connect().await {
                Ok(connection) => return Ok(connection),
                Err(refusal) => *last = Some(refusal),
            }
            if launched.is_some_and(|at| at.elapsed() < RELAUNCH_INTERVAL) {
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
            match launch(&self.program, home, self.welcome).await {
                Ok(Verdict::Listening | Verdict::AlreadyRunning) => launched = Some(Instant::now()),
                Ok(Verdict::PortTaken { port, by_deck }) => {
                    return Err(port_taken(home, port, by_deck));
                }
                Ok(Verdict::Failed(why)) => return Err(start_failed(home, &why)),
                Err(error) => return Err(start_failed(home, &format!("{error:#}"))),
            }
        }
    }
}

impl Locate for Starter {
    async fn connect(&self) -> Result<Connection, Refusal> {
        if !matches!(config::named_port(), Ok(None)) {
            return self.finder.connect().await;
        }
        let mut last = None;
        let outcome = tokio::time::timeout(START_TIMEOUT, self.connect_or_start(&mut last)).await;
        outcome.unwrap_or_else(|_| {
            let late = format!("it was not ready after {} s", START_TIMEOUT.as_secs());
            let silent = last.filter(|refusal| refusal.error == "not_answering");
            Err(silent.unwrap_or_else(|| start_failed(&self.finder.0, &late)))
        })
    }

    fn operator_key(&self) -> Option<Secret> {
        self.finder.operator_key()
    }
}

pub fn port_taken(home: &Home, port: u16, by_deck: bool) -> Refusal {
    let holder = if by_deck { "a deck with another home" } else { "another program" };
    Refusal::new(
        "port_taken",
        format!("Port {port} is taken by {holder}."),
        format!(
            "End it, or choose another port with HYDRA_DECK_PORT or \"port\" in {}.",
            home.config_path().display()
        ),
    )
}

fn start_failed(home: &Home, why: &str) -> Refusal {
    let say = format!("The deck could not start: {}.", why.trim_end_matches('.'));
    let hint = format!("Run `hydra-deck doctor`, and read {}.", home.log_path().display());
    Refusal::new("start_failed", say, hint)
}

fn bad_config(error: anyhow::Error) -> Refusal {
    Refusal::new("bad_config", format!("{error:#}."), "Correct the setting.")
}
