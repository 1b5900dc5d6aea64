//! `status`: whether the deck runs, and what it plays.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::Value;
use server::Answer;
use tools::Door;

use super::CLIENT;
use crate::{config, finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    // As the operator, so that it takes no notice that is meant for an agent. A deck at
    // HYDRA_DECK_URL may have another home, and so another key.
    let is_own = config::variable("HYDRA_DECK_URL").is_none();
    let link = if is_own { finder::as_operator(home) } else { finder::as_agent(home) };
    let mut deck = link.status().await;
    let is_running = deck.is_ok();
    if is_running {
        let state = link.call(Door::Rest, CLIENT, "hydra_state", &Value::Null).await;
        let show = link.call(Door::Rest, CLIENT, "show_status", &Value::Null).await;
        deck.json.insert("show".into(), show.json.into());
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
        ("show", if status["show"]["on"] == true { "on" } else { "off" }.into()),
    ];
    let rules = status["show"]["allow"].as_array().into_iter().flatten();
    rows.extend(rules.map(|rule| ("allow", text(rule))));
    let hydra = &status["hydra"];
    let list = |field: &str| hydra[field].as_array().into_iter().flatten();
    match &hydra["engine"] {
        Value::Null => {
            let why = hydra.get("engine_error").unwrap_or(&hydra["say"]);
            rows.push(("engine", text(why)));
        }
        engine => {
            let fps = engine["fps"].as_f64().unwrap_or_default();
            let pace =
                if engine["resting"] == true { "resting".into() } else { format!("{fps:.0} fps") };
            let (adapter, size) = (text(&engine["adapter"]["name"]), &hydra["size"]);
            rows.push(("engine", format!("{pace}, on {adapter}")));
            let view = text(&hydra["showing"]);
            rows.push(("showing", format!("{view} at {}x{}", size["width"], size["height"])));
        }
    }
    if hydra["blocks"].as_array().is_some_and(Vec::is_empty) {
        rows.push(("piece", "empty".into()));
    }
    let credit = |block: &Value| format!("{} by {}", text(&block["name"]), text(&block["author"]));
    rows.extend(list("blocks").map(|block| ("block", credit(block))));
    rows.extend(list("warnings").map(|warning| ("warning", text(&warning["message"]))));
    rows.extend(list("incidents").map(|incident| ("incident", text(&incident["say"]))));
    rows.extend(list("damaged").map(|damage| ("damaged", text(damage))));
    let rows: Vec<_> = rows.iter().map(|(label, value)| format!("  {label:<10} {value}")).collect();
    rows.join("\n")
}
