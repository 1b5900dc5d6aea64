//! `open`: the performer page, unlocked for the operator.

use std::process::{ExitCode, Stdio};

use anyhow::Result;
use server::Link;

use crate::{config::variable, finder, finder::Starter, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// Print the address, for a browser of your choice. It unlocks one page, within two minutes
    #[arg(long)]
    print: bool,
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let started = Link::new(Starter::new(home, true)?, None).status().await;
    if !started.is_ok() {
        return Ok(terminal::refused(&started));
    }
    let url = unlocking_url(home).await?;
    if options.print {
        terminal::print(url);
    } else {
        show(&url);
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn unlocking_url(home: &Home) -> Result<String> {
    let answer = terminal::accepted(finder::as_operator(home).ticket().await)?;
    Ok(answer.text("url").into())
}

/// In the desktop's browser if there is one, and otherwise as text.
pub fn show(url: &str) {
    let has_desktop = variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some();
    let opener: &[&str] = if cfg!(target_os = "macos") {
        &["open"]
    } else if cfg!(windows) {
        &["rundll32", "url.dll,FileProtocolHandler"]
    } else if has_desktop {
        &["xdg-open"]
    } else {
        &[]
    };
    let opened = opener.split_first().is_some_and(|(program, arguments)| {
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().is_ok()
    });
    let lead = if opened { "The page is opening. If it does not, use" } else { "Open the page at" };
    terminal::print(format!("{lead} {url}"));
}
