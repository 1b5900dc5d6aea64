//! `connect`: adds the deck to an MCP client.

mod clients;
mod settings;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use serde_json::json;
use server::NAME;
use tools::{Object, Toolsets};

use self::{
    clients::{Client, Invocation, command_of},
    settings::Format,
};
use crate::{
    config::{Config, variable},
    files,
    home::{Home, TOKEN_FILE},
    terminal,
};

#[derive(clap::Args)]
pub struct Options {
    /// Leave it out to list the clients and their files
    #[arg(ignore_case = true)]
    client: Option<Client>,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// Edit this file, such as a project's own, in place of the user-wide one
    #[arg(long, conflicts_with = "print")]
    file: Option<PathBuf>,
    /// The toolsets that the client lists; see `hydra-deck mcp --help`
    #[arg(long, value_name = "LIST")]
    toolsets: Option<Toolsets>,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let Some(client) = options.client else { return list() };
    if client == Client::Http {
        return print_http(home, options);
    }
    match options.file.clone().or(client.settings_path()?).filter(|_| !options.print) {
        Some(path) => {
            let changed = edit(home, options, client, &path)
                .with_context(|| format!("cannot add to {}, which is unchanged", path.display()))?;
            terminal::print(if changed {
                format!("Added {NAME} to {}. Restart {client} to use it.", path.display())
            } else {
                format!("{} already has {NAME}.", path.display())
            });
        }
        None => terminal::print(merged(home, options, client, "")?.trim_end()),
    }
    Ok(ExitCode::SUCCESS)
}

fn list() -> Result<ExitCode> {
    let connected = connected();
    terminal::print("`hydra-deck connect CLIENT` adds the deck to a client's settings:\n");
    for &client in Client::value_variants() {
        let place = match client.settings_path()? {
            Some(path) => path.display().to_string(),
            None if client == Client::Http => "prints the URL and token for streamable HTTP".into(),
            None => "prints an mcpServers entry for any other client".into(),
        };
        let mark = if connected.iter().any(|(c, _)| *c == client) { " (connected)" } else { "" };
        terminal::print(format!("  {:<15} {place}{mark}", client.to_string()));
    }
    Ok(ExitCode::SUCCESS)
}

/// The clients whose settings name the deck, and the program that each runs.
pub fn connected() -> Vec<(Client, String)> {
    let program = |client: Client| {
        let text = files::read_text(&client.settings_path().ok()??).ok()?;
        existing_command(client, &text).into_iter().next()
    };
    Client::value_variants().iter().filter_map(|&client| Some((client, program(client)?))).collect()
}

fn format(client: Client) -> Format {
    if client == Client::Codex { Format::Toml } else { Format::Json }
}

fn existing_command(client: Client, text: &str) -> Vec<String> {
    command_of(&format(client).read(text)[client.section()][NAME])
}

/// Returns whether the file changed.
fn edit(home: &Home, options: &Options, client: Client, path: &Path) -> Result<bool> {
    let before = files::read_text_if_there(path)?.unwrap_or_default();
    let after = merged(home, options, client, &before)?;
    if after != before {
        std::fs::create_dir_all(files::folder_of(path))?;
        files::replace(path, after.as_bytes())?;
    }
    Ok(after != before)
}

fn merged(home: &Home, options: &Options, client: Client, text: &str) -> Result<String> {
    let arguments = match (&options.toolsets, existing_command(client, text).get(1..)) {
        (Some(toolsets), _) => vec!["mcp".into(), "--toolsets".into(), toolsets.to_string()],
        (None, Some(chosen @ [command, ..])) if command == "mcp" => chosen.to_vec(),
        (None, _) => vec!["mcp".into()],
    };
    // Clients run no shell, so they need the whole path, and the variables that choose the deck.
    let mut environment = Object::new();
    if !Home::is_default() {
        environment.insert("HYDRA_DECK_HOME".into(), unicode(home.path())?.into());
    }
    for name in ["HYDRA_DECK_PORT", "HYDRA_DECK_URL"] {
        environment.extend(variable(name).map(|value| (name.into(), value.into())));
    }
    let program = unicode(&std::env::current_exe()?)?;
    let entry = client.entry(Invocation { program, arguments, environment });
    let patch = Object::from_iter([(client.section().into(), json!({ NAME: entry }))]);
    format(client).merge(text, &patch)
}

fn unicode(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not valid Unicode", path.display()))?;
    Ok(text.into())
}

fn print_http(home: &Home, options: &Options) -> Result<ExitCode> {
    if options.file.is_some() {
        bail!("`connect http` only prints, since each client names these fields its own way");
    }
    home.create()?;
    let is_running = home.lock()?.is_none();
    let (port, token) = match home.address().filter(|_| is_running) {
        Some(address) => (address.port, address.token),
        None => {
            let config = Config::load(home)?;
            terminal::note("No deck is running, and HTTP starts none: run `hydra-deck serve`.");
            (config.port, config.token.map_or_else(|| home.ensure_secret(TOKEN_FILE), Ok)?)
        }
    };
    let query =
        options.toolsets.as_ref().map(|sets| format!("?toolsets={sets}")).unwrap_or_default();
    let entry = json!({
        "type": "http",
        "url": format!("http://127.0.0.1:{port}/mcp{query}"),
        "headers": { "Authorization": format!("Bearer {}", token.expose()) },
    });
    terminal::print(format!("{:#}", json!({ "mcpServers": { NAME: entry } })));
    Ok(ExitCode::SUCCESS)
}
