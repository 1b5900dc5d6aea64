//! `toolbox`: the tools that agents have written.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::{Value, json};
use server::{Answer, Link, Locate};
use toolbox::Toolbox;
use tools::Door;

use super::CLIENT;
use crate::{
    config::{self, Config},
    files,
    finder::Starter,
    home::{self, Home},
    terminal,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    tools_dir: ToolsDir,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the tools, and the files that do not load [default]
    List {
        #[arg(long)]
        json: bool,
    },
    /// Print a tool's source
    Show {
        name: String,
        /// An earlier version, of a removed tool too
        #[arg(long)]
        version: Option<u32>,
    },
    /// Check a JavaScript module, and save it under its file's name
    Add { file: PathBuf },
    /// Remove a tool; its versions are kept
    Remove { name: String },
    /// Make an earlier version the current one
    Restore { name: String, version: u32 },
}

#[derive(clap::Args)]
pub struct ToolsDir {
    /// Use this folder as the toolbox, until the deck stops
    #[arg(long, value_name = "PATH", global = true)]
    tools_dir: Option<PathBuf>,
}

impl ToolsDir {
    fn absolute(&self) -> Result<Option<PathBuf>> {
        let Some(path) = &self.tools_dir else { return Ok(None) };
        home::full_path(path).map(Some)
    }

    /// Tells the deck, starting it if need be.
    pub async fn apply(&self, home: &Home) -> Result<()> {
        let Some(folder) = self.absolute()? else { return Ok(()) };
        call(&as_operator(home).await?, "toolbox_settings", json!({ "folder": folder })).await?;
        Ok(())
    }
}

/// The model that the operator has named, if any.
pub fn configured_model(config: &Config) -> Option<String> {
    config::variable("HYDRA_DECK_MODEL").or(config.model.clone()).filter(|it| !it.is_empty())
}

pub fn open(home: &Home, config: &Config, tools_dir: &ToolsDir) -> Result<Toolbox> {
    let folder = tools_dir.absolute()?;
    Toolbox::open(home.path(), &config.toolbox, folder.as_deref(), configured_model(config))
}

/// Starts the deck first, since a new home has no key until then.
pub async fn as_operator(home: &Home) -> Result<Link<Starter>> {
    let starter = Starter::new(home, false)?;
    starter.connect().await?;
    let key = starter.operator_key();
    Ok(Link::new(starter, key))
}

async fn call(link: &Link<Starter>, tool: &str, arguments: Value) -> Result<Answer> {
    terminal::accepted(link.call(Door::Rest, CLIENT, tool, &arguments).await)
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    options.tools_dir.apply(home).await?;
    let link = as_operator(home).await?;
    let source = |name: &str, version| json!({ "name": name, "version": version });
    let creation = |name: &str, code: &str| json!({ "name": name, "code": code });
    let (tool, arguments) = match &options.action.unwrap_or(Action::List { json: false }) {
        Action::List { json } => {
            let listing = call(&link, "toolbox_settings", Value::Null).await?;
            match json {
                true => terminal::print_json(listing.json),
                false => lines(&listing).iter().for_each(terminal::print),
            }
            return Ok(ExitCode::SUCCESS);
        }
        Action::Show { name, version } => ("view_tool_source", source(name, *version)),
        Action::Remove { name } => ("remove_tool", json!({ "name": name })),
        Action::Add { file } => {
            let code = files::read_text(file)
                .map_err(|error| anyhow::anyhow!("cannot read {}: {error}", file.display()))?;
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            ("create_tool", creation(&name, &code))
        }
        Action::Restore { name, version } => {
            let earlier = call(&link, "view_tool_source", source(name, Some(*version))).await?;
            ("create_tool", creation(name, earlier.text("code")))
        }
    };
    let answer = link.call(Door::Rest, CLIENT, tool, &arguments).await;
    if !answer.is_ok() {
        return Ok(terminal::refused(&answer));
    }
    if tool == "view_tool_source" {
        terminal::print(answer.text("code").trim_end());
    }
    terminal::note(answer.text("say"));
    Ok(ExitCode::SUCCESS)
}

/// The answer of `toolbox_settings`, for a person.
pub fn lines(listing: &Answer) -> Vec<String> {
    let all = |field: &str| listing.json.get(field).and_then(Value::as_array).into_iter().flatten();
    let row = |entry: &Value, prefix: &str, field: &str| {
        let text = |field: &str| entry[field].as_str().unwrap_or_default();
        format!("{:<24} {prefix}{}", text("name"), text(field)).replace(char::is_control, " ")
    };
    let count = terminal::count(all("tools").count(), "tool");
    (all("tools").map(|tool| row(tool, "", "description")))
        .chain(all("broken").map(|file| row(file, "Does not load: ", "why")))
        .chain([format!("{count} in {}", listing.text("folder"))])
        .collect()
}
