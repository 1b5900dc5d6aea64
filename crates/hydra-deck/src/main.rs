//! The command line, and the wiring of the other crates into one deck.

mod cli;
mod commands;
mod config;
mod console;
mod diagnostics;
mod files;
mod finder;
mod home;
mod launch;
mod log;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// The exit code of a command that could not do its job. A refusal is 1.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    if let Some(code) =
        toolbox::run_if_child().or_else(engine::run_if_child).or_else(outputs::run_if_child)
    {
        return code;
    }
    cli::Cli::parse().command.run().unwrap_or_else(|error| {
        terminal::note(format!("error: {error:#}"));
        ExitCode::from(TROUBLE)
    })
}
