//! The commands.

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    commands::{
        acp, agent, call, chat, check, connect, doctor, extension, list, mcp, open, render, serve,
        session, show, status, stop, token, toolbox, touchdesigner, watch,
    },
    home::Home,
    terminal,
};

/// Live visuals that AI agents and people play together.
#[derive(Parser)]
#[command(
    version,
    after_help = "The deck keeps its state in HYDRA_DECK_HOME (~/.hydra-deck), and listens on \
                  127.0.0.1 at HYDRA_DECK_PORT (8140)."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the deck
    Serve(serve::Options),
    /// Open the performer page as the operator, starting the deck if none runs
    Open(open::Options),
    /// End the deck; the piece plays again when it next starts
    Stop,
    /// Show whether the deck runs, and what it plays
    Status(status::Options),
    /// Lock the deck for a show, or end one
    Show(show::Options),
    /// Report what goes wrong with the picture, the sound, the outputs or the deck
    Watch(watch::Options),
    /// Call a tool as an agent, and print its JSON answer
    Call(call::Options),
    /// List the running deck's tools
    Tools(list::Options),
    /// Dry-run a sketch; needs no deck
    Check(check::Options),
    /// Render a sketch to a file; needs no deck
    Render(render::Options),
    /// Speak MCP on stdio, starting the deck if none runs
    Mcp(mcp::Options),
    /// Talk to the built-in agent
    Chat(chat::Options),
    /// List and manage the tools that agents have written
    Toolbox(toolbox::Options),
    /// List, start or join the agent sessions that the page and VS Code share
    Session(session::Options),
    /// List, add or choose the agents that sessions run
    Agent(agent::Options),
    /// Let VS Code and other editors reach the sessions
    Token(token::Options),
    /// Serve the built-in agent to an editor, as ACP on stdio
    Acp(acp::Options),
    /// Add the deck to an MCP client's settings
    Connect(connect::Options),
    /// Write out the browser extension for hydra.ojack.xyz and other Hydra pages
    Extension(extension::Options),
    /// Set up the bridge inside TouchDesigner, or check it
    Touchdesigner(touchdesigner::Options),
    /// Say what works on this machine, and how to fix the rest
    Doctor,
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let home = Home::from_environment()?;
        match self {
            Self::Serve(options) => serve::run(&home, &options),
            Self::Open(options) => block_on(open::run(&home, &options)),
            Self::Extension(options) => extension::run(&home, options),
            Self::Stop => block_on(stop::run(&home)),
            Self::Status(options) => block_on(status::run(&home, &options)),
            Self::Show(options) => block_on(show::run(&home, options)),
            Self::Watch(options) => block_on(watch::run(&home, &options)),
            Self::Call(options) => block_on(call::run(&home, &options)),
            Self::Tools(options) => block_on(list::run(&home, &options)),
            Self::Check(options) => check::run(&home, &options),
            Self::Render(options) => render::run(&home, &options),
            Self::Mcp(options) => block_on(mcp::run(&home, options)),
            Self::Chat(options) => block_on(chat::run(&home, options)),
            Self::Toolbox(options) => block_on(toolbox::run(&home, options)),
            Self::Session(options) => block_on(session::run(&home, options)),
            Self::Agent(options) => agent::run(&home, options),
            Self::Token(options) => block_on(token::run(&home, options)),
            Self::Acp(options) => block_on(acp::run(&home, options)),
            Self::Connect(options) => connect::run(&home, &options),
            Self::Touchdesigner(options) => block_on(touchdesigner::run(&home, options)),
            Self::Doctor => block_on(doctor::run(&home)),
            Self::Completions { shell } => completions(shell),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), server::NAME, &mut script);
    // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and so completes nothing.
    terminal::print(String::from_utf8(script)?.replace("hydra__subcmd__deck", "hydra__deck"));
    Ok(ExitCode::SUCCESS)
}

/// Runs a client of the deck, for which one thread is quickest.
pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    // Dropping the runtime would wait for a thread that is still reading stdin.
    runtime.shutdown_background();
    outcome
}
