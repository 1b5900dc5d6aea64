//! `touchdesigner`: sets up and checks the bridge.

mod verify;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::Value;
use tools::Door;

use super::CLIENT;
use crate::{config::Config, finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the bridge's installer, and print the line to paste into the Textport
    Install {
        /// The folder that the deck and the bridge share [default: the last one, or one in the home]
        #[arg(long, value_name = "PATH")]
        bridge_dir: Option<PathBuf>,
        /// Have the installer also save the bridge as this new component
        #[arg(long, value_name = "FILE.tox")]
        tox: Option<PathBuf>,
    },
    /// Try the bridge against the TouchDesigner that is running, in a scratch COMP
    Verify,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    let Action::Install { bridge_dir, tox } = options.action else {
        return verify::run(home).await;
    };
    home.create()?;
    let settings = Config::load(home)?.touchdesigner;
    let installer =
        touchdesigner::install(home.path(), &settings, bridge_dir.as_deref(), tox.as_deref())?;
    // A deck that is running learns of the folder by being asked.
    finder::as_agent(home).call(Door::Rest, CLIENT, "bridge_state", &Value::Null).await;
    terminal::note("In TouchDesigner, open the Textport (Alt+T) and paste this line:\n");
    terminal::print(installer.line);
    terminal::note(format!(
        "\nThen save the project, and run `hydra-deck touchdesigner verify`. Connect your MCP \
         client again to list the new tools.\nThe bridge's folder is {}.",
        installer.folder.display()
    ));
    installer.warning.into_iter().for_each(terminal::note);
    Ok(ExitCode::SUCCESS)
}
