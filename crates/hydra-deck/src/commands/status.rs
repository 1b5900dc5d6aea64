//! `status`: whether the deck runs, and what it plays.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::Value;
use server::Answer;
use tools::Door;

use super::CLIENT;
use crate::{finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let link = finder::as_agent(home);
    let mut deck = link.status().await;
    let is_running = deck.is_ok();
    if is_running {
        let state = link.call(Door::Rest, CLIENT, "hydra_state", &Value::Null).await;
        deck.json.insert("home".into(), home.path().to_string_lossy().into());
        deck.json.insert("hydra".into(), state.json.into());
    }
    if options.json {
        terminal::print_json(deck.json);
    } else if is_running {
        terminal::print(headline(&deck));
        terminal::print(details(&deck.json.into()));
    } else {
        terminal::refused(&deck);
    }
    Ok(terminal::exit_code(is_running))
}

pub fn headline(status: &Answer) -> String {
    let (version, url) = (status.text("version"), status.text("url"));
    let pid = status.json.get("pid").unwrap_or(&Value::Null);
    format!("hydra-deck {version} is running at {url} (process {pid}).")
}

fn details(status: &Value) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let uptime = Duration::from_secs(status["uptime_seconds"].as_u64().unwrap_or_default());
    let mut rows = vec![
        ("home", text(&status["home"])),
        ("up for", humantime::format_duration(uptime).to_string()),
        ("safe mode", if status["safe_mode"] == true { "on" } else { "off" }.into()),
    ];
    let hydra = &status["hydra"];
    let list = |field: &str| hydra[field].as_array().into_iter().flatten();
    if hydra["ok"] != true {
        rows.push(("hydra", text(&hydra["say"])));
    } else if list("blocks").next().is_none() {
        rows.push(("piece", "empty".into()));
    }
    rows.extend(
        list("blocks").map(|block| {
            ("block", format!("{} by {}", text(&block["name"]), text(&block["author"])))
        }),
    );
    rows.extend(list("warnings").map(|warning| ("warning", text(&warning["message"]))));
    let rows: Vec<_> = rows.iter().map(|(label, value)| format!("  {label:<10} {value}")).collect();
    rows.join("\n")
}
