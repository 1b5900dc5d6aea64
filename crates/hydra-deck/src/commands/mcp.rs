//! `mcp`: the stdio proxy.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow};
use server::{Detail, Format, Shape};
use tools::Toolsets;

use super::toolbox::ToolsDir;
use crate::{config::Config, finder::Starter, home::Home, log};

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
    /// Make this the folder that the deck shares with TouchDesigner, from now on
    #[arg(long, value_name = "PATH")]
    bridge_dir: Option<PathBuf>,
    #[command(flatten)]
    tools_dir: ToolsDir,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    log::to_stderr()?;
    if let Some(folder) = &options.bridge_dir {
        home.create()?;
        touchdesigner::set_up(home.path(), &Config::load(home)?.touchdesigner, Some(folder))?;
    }
    options.tools_dir.apply(home).await?;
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
