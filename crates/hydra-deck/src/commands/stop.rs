//! `stop`: ends the deck, as the operator.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use crate::{config, finder, home::Home, terminal};

const TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub async fn run(home: &Home) -> Result<ExitCode> {
    let deadline = Instant::now() + TIMEOUT;
    let mut stopping = None;
    loop {
        if stopping.is_none() {
            let answer = finder::as_operator(home).stop().await;
            match answer.text("error") {
                "" => stopping = answer.json.get("pid").and_then(|pid| pid.as_u64()),
                // A deck that holds the lock and does not listen is starting or ending.
                "unreachable" if config::named_port()?.is_none() => {}
                _ => return Ok(terminal::refused(&answer)),
            }
        }
        // A connected proxy may start the next deck at once.
        let running = home.address().and_then(|address| address.pid).map(u64::from);
        let is_replaced = stopping.is_some() && running.is_some() && running != stopping;
        if is_replaced || !home.path().is_dir() || home.lock()?.is_some() {
            break;
        }
        if Instant::now() > deadline {
            bail!("the deck has not ended after {TIMEOUT:?}; see {}", home.log_path().display());
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    terminal::print(if stopping.is_some() {
        "The deck has stopped."
    } else {
        "No deck is running."
    });
    Ok(ExitCode::SUCCESS)
}
