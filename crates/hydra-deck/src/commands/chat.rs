//! `chat`.

use std::process::ExitCode;

use anyhow::Result;

use crate::home::Home;

#[derive(clap::Args)]
pub struct Options {}

pub async fn run(_home: &Home, _options: Options) -> Result<ExitCode> {
    Ok(ExitCode::FAILURE)
}
