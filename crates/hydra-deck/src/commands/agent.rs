//! `agent`: the agents that sessions can run. A running deck sees a change with the next session.

use std::process::ExitCode;

use anyhow::{Error, Result, bail};
use sessions::{BUILT_IN, Launch, Roster};

use crate::{home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the agents, with the default marked
    List,
    /// Add an agent that speaks ACP on stdio, or adjust a preset
    Add {
        name: String,
        /// A variable for its process; may be repeated
        #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
        env: Vec<(String, String)>,
        /// The model for its new sessions
        #[arg(long)]
        model: Option<String>,
        /// The program and its arguments. A preset needs none
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Make an agent the default, perhaps with a model for its new sessions
    Set { name: String, model: Option<String> },
    /// Forget an agent that was added. Its sessions are kept
    Remove { name: String },
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub fn run(home: &Home, options: Options) -> Result<ExitCode> {
    let mut roster = Roster::load(home.path()).map_err(Error::msg)?;
    let done = match options.action {
        Action::List => {
            list(&roster);
            return Ok(ExitCode::SUCCESS);
        }
        Action::Add { name, env, model, command } => {
            let (name, mut words) = (name.to_lowercase(), command.into_iter());
            let mut command = words.next().unwrap_or_default();
            // The agent will start in its session's folder, not in this one.
            if command.contains(std::path::is_separator) {
                command = std::path::absolute(&command)?.to_string_lossy().into();
            }
            let launch = Launch { command, args: words.collect(), env: env.into_iter().collect() };
            if !launch.command.is_empty() && launch.program().is_none() {
                bail!("there is no program {:?}, here or on PATH", launch.command);
            }
            roster.add(&name, launch, model);
            format!("Added {name}. `hydra-deck session new --agent {name}` starts it.")
        }
        Action::Set { name, model } => {
            roster.choose(&name.to_lowercase(), model);
            format!("New sessions use {}.", roster.default_id())
        }
        Action::Remove { name } if roster.remove(&name.to_lowercase()) => {
            format!("Removed {name}.")
        }
        Action::Remove { name } => bail!("no agent {name:?} has been added"),
    };
    home.create()?;
    roster.save(home.path()).map_err(Error::msg)?;
    terminal::print(done);
    Ok(ExitCode::SUCCESS)
}

fn list(roster: &Roster) {
    let built_in = Launch { command: "hydra-deck acp".into(), ..Launch::default() };
    let agents = roster.agents(&built_in);
    let width = agents.iter().map(|agent| agent.id.len()).max().unwrap_or_default();
    for agent in agents {
        let state = match (agent.launch.program(), agent.package) {
            _ if agent.id == BUILT_IN => "built in",
            (None, _) => "not installed",
            (Some(_), Some(_)) => "downloads on first use",
            (Some(_), None) => "installed",
        };
        let mark = if agent.id == roster.default_id() { '*' } else { ' ' };
        let line = [vec![agent.launch.command], agent.launch.args].concat().join(" ");
        let model = agent.model.map(|model| format!("  ({model})")).unwrap_or_default();
        terminal::print(format!("{mark} {:width$}  {state:22}  {line}{model}", agent.id));
    }
}
