//! `mcp`: the stdio proxy.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use server::{Detail, Format, Shape};
use tools::Toolsets;

use crate::{finder::Starter, home::Home, log};

#[derive(clap::Args)]
pub struct Options {
    /// The sets to list, from hydra, touchdesigner, scene, toolbox, show and all. `run_tool`
    /// reaches the rest [default: hydra, show, toolbox, and those that have been set up]
    #[arg(long, value_name = "LIST")]
    toolsets: Option<Toolsets>,
    /// How TouchDesigner's tools answer: yaml or json [default: TOUCHBRIDGE_FORMAT, or yaml]
    #[arg(long)]
    format: Option<Format>,
    /// How much they say: full, summary or minimal [default: TOUCHBRIDGE_DETAIL, or full]
    #[arg(long)]
    detail: Option<Detail>,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    log::to_stderr()?;
    let usual = Shape::from_environment().map_err(|fault| anyhow!(fault))?;
    let shape = Shape {
        format: options.format.unwrap_or(usual.format),
        detail: options.detail.unwrap_or(usual.detail),
    };
    server::proxy_stdio(Starter::new(home, false)?, options.toolsets, shape, hydra::INSTRUCTIONS)
        .await
        .context("the MCP session failed")?;
    Ok(ExitCode::SUCCESS)
}
