//! `mcp`: the stdio proxy.

use std::process::ExitCode;

use anyhow::{Context, Result};
use tools::Toolsets;

use crate::{finder::Starter, home::Home, log};

#[derive(clap::Args)]
pub struct Options {
    /// The sets to list, from hydra, touchdesigner, scene, toolbox, show and all. `run_tool`
    /// reaches the rest
    #[arg(long, default_value_t, value_name = "LIST")]
    toolsets: Toolsets,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    log::to_stderr()?;
    server::proxy_stdio(Starter::new(home, false)?, options.toolsets, hydra::INSTRUCTIONS)
        .await
        .context("the MCP session failed")?;
    Ok(ExitCode::SUCCESS)
}
