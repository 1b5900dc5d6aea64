//! The deck's log: `deck.log` in the home, with one older file beside it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{config::variable, home::Home};

const MAX_BYTES: u64 = 2 * 1024 * 1024;
const TRIM_INTERVAL: Duration = Duration::from_secs(10);

/// Logs to the home's file, and with `echo` to stderr as well.
pub fn to_file(home: &Home, echo: bool) -> Result<()> {
    let path = home.log_path();
    let log = Arc::new(Log { file: open(&path)?.into(), path });
    // Graphics drivers write to a detached deck's stderr, which is this file too.
    let watched = Arc::clone(&log);
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(TRIM_INTERVAL);
            let _ = (&*watched).write(&[]);
        }
    });
    tracing_subscriber::registry()
        .with(levels()?)
        .with(fmt::layer().with_writer(log).log_internal_errors(false))
        .with(echo.then(stderr_layer))
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

pub fn to_stderr() -> Result<()> {
    tracing_subscriber::registry().with(levels()?).with(stderr_layer()).init();
    Ok(())
}

fn stderr_layer<S>() -> impl tracing_subscriber::Layer<S>
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>,
{
    fmt::layer()
        .with_writer(io::stderr)
        .without_time()
        .with_target(false)
        .log_internal_errors(false)
}

fn levels() -> Result<Targets> {
    let level = variable("HYDRA_DECK_LOG").map_or(Ok(LevelFilter::INFO), |level| {
        level.parse().map_err(|_| {
            anyhow!("HYDRA_DECK_LOG must be error, warn, info, debug or trace, not {level:?}")
        })
    })?;
    // Below warnings, rmcp prints whole requests, headers and token included.
    Ok(Targets::new().with_default(level).with_target("rmcp", level.min(LevelFilter::WARN)))
}

pub fn open(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}

struct Log {
    path: PathBuf,
    file: Mutex<File>,
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut file = self.file.lock();
        if file.metadata()?.len() > MAX_BYTES {
            // Copied and emptied, not renamed, so that inherited handles stay on this file. It is
            // emptied even if a full disk fails the copy.
            let _ = fs::copy(&self.path, self.path.with_extension("old.log"));
            File::create(&self.path)?;
        }
        file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_bounded_and_keeps_its_newest_lines() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("deck.log");
        let log = Log { file: open(&path).unwrap().into(), path: path.clone() };
        for index in 0..1000 {
            (&log).write_all(format!("{index:>9999}\n").as_bytes()).unwrap();
        }
        let files = fs::read_dir(folder.path()).unwrap();
        let total: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
        assert!((MAX_BYTES..2 * MAX_BYTES + 20_000).contains(&total), "{total}");
        assert!(fs::read_to_string(path).unwrap().ends_with(" 999\n"));
    }
}
