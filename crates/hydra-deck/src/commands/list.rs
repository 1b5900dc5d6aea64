//! `tools`: the running deck's tools.

use std::process::ExitCode;

use anyhow::Result;
use tools::Toolsets;

use crate::{finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// Print the whole reference, with the tools that safe mode keeps from agents
    #[arg(long)]
    markdown: bool,
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let link = if options.markdown { finder::as_operator(home) } else { finder::as_agent(home) };
    let specs = match link.tools(&Toolsets::all()).await {
        Ok(specs) => specs,
        Err(answer) => return Ok(terminal::refused(&answer)),
    };
    if options.markdown {
        terminal::print(tools::reference_page(&specs).trim_end());
    } else {
        for spec in &specs {
            terminal::print(format!(
                "{:<18} {:<6} {}",
                spec.name,
                spec.effect.name(),
                spec.summary()
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}
