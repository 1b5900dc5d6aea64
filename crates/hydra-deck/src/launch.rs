//! Starts a deck that outlives whoever started it.
//!
//! The new deck writes one line of JSON to its stdout, a [`Verdict`], so its starter need not poll.

use std::{
    io,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{home::Home, log};

/// How a deck's start went.
#[derive(Debug, Serialize, Deserialize)]
pub enum Verdict {
    Listening,
    AlreadyRunning,
    PortTaken { port: u16, by_deck: bool },
    Failed(String),
}

pub async fn launch(program: &Path, home: &Home, welcome: bool) -> Result<Verdict> {
    home.create()?;
    let mut command = Command::new(program);
    command
        .args(["serve", "--launched"])
        .args(welcome.then_some("--welcome"))
        .env("HYDRA_DECK_HOME", home.path())
        .current_dir(home.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log::open(&home.log_path())?);
    let mut child =
        spawn_detached(command).with_context(|| format!("cannot run {}", program.display()))?;
    let mut line = String::new();
    let stdout = child.stdout.take().context("the deck has no stdout")?;
    BufReader::new(stdout).read_line(&mut line).await?;
    tokio::spawn(async move { child.wait().await });
    Ok(serde_json::from_str(&line).unwrap_or(Verdict::Failed("it ended without a word".into())))
}

/// MCP clients end their server's process group or its whole tree. A session of its own and a
/// second fork put the deck outside both.
#[cfg(unix)]
fn spawn_detached(command: Command) -> io::Result<tokio::process::Child> {
    let mut command = tokio::process::Command::from(command);
    // SAFETY: between fork and exec the closure makes only async-signal-safe calls, and it
    // allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        });
    }
    command.spawn()
}

#[cfg(windows)]
fn spawn_detached(command: Command) -> io::Result<tokio::process::Child> {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    const HANDLE_FLAG_INHERIT: u32 = 0x1;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }

    // A deck that inherited the client's pipes would keep them from ever closing.
    let own =
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    for handle in own {
        // SAFETY: the call only changes a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let mut command = tokio::process::Command::from(command);
    let apart = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    // A job may forbid leaving it, and then the deck lasts only as long as the job.
    let broken_away = command.creation_flags(apart | CREATE_BREAKAWAY_FROM_JOB).spawn();
    broken_away.or_else(|_| command.creation_flags(apart).spawn())
}
