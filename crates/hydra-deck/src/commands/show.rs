//! `show`: the lock, the guards' settings and the cues, as the operator.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};
use server::Answer;
use tools::Door;

use super::CLIENT;
use crate::{finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Lock the deck, or narrow the rules of the show that is on
    Start {
        /// What agents may change: block:NAME, knob:NAME, knob:NAME=0..0.5, object:NAME,
        /// /path:Parameter, or a tool's name. A NAME may hold * and ?
        #[arg(long, value_name = "RULE", num_args = 1..)]
        allow: Vec<String>,
    },
    /// End the show, and let agents change everything again
    End,
    /// Say whether a show is on, and its rules
    Status,
    /// Change the guards. The settings outlast shows and restarts
    #[command(arg_required_else_help = true)]
    Set {
        /// Whether agents may play what flashes past the broadcast rule
        #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
        strobes: Option<bool>,
        /// The rate that the picture must keep. Its frame time is the budget
        #[arg(long)]
        fps: Option<f64>,
    },
    /// Silence the present alerts, each until it has cleared
    Dismiss,
    /// Play a cued change
    Take {
        /// The oldest, unless given
        id: Option<u64>,
        /// now, beat or bar
        #[arg(long, default_value = "now")]
        at: String,
    },
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode> {
    // The lock must hold for whichever deck an agent's client starts next.
    if matches!(options.action, Action::Start { .. } | Action::End | Action::Set { .. }) {
        let status = finder::starting(home)?.status().await;
        if !status.is_ok() {
            return Ok(terminal::refused(&status));
        }
    }
    let (tool, arguments) = match &options.action {
        Action::Start { allow } => ("show_start", json!({ "allow": allow })),
        Action::End => ("show_end", json!({})),
        Action::Status => ("show_status", json!({})),
        Action::Set { strobes, fps } => {
            ("show_operate", json!({ "allow_strobes": strobes, "fps": fps }))
        }
        Action::Dismiss => ("show_operate", json!({ "dismiss": true })),
        Action::Take { id, at } => ("hydra_cue", json!({ "action": "take", "id": id, "at": at })),
    };
    let answer = finder::as_operator(home).call(Door::Rest, CLIENT, tool, &arguments).await;
    let code = terminal::exit_code(answer.is_ok());
    if options.json {
        terminal::print_json(answer.json);
    } else if answer.is_ok() {
        terminal::print(in_words(&options.action, answer));
    } else {
        terminal::refused(&answer);
    }
    Ok(code)
}

fn in_words(action: &Action, answer: Answer) -> String {
    let answer = Value::from(answer.json);
    let list = |field: &str| answer[field].as_array().into_iter().flatten();
    let say = answer["say"].as_str().unwrap_or_default();
    let strobes = if answer["allow_strobes"] == true { "allowed" } else { "refused" };
    let fps = answer["fps"].as_f64().unwrap_or_default();
    let guards = format!("Agents' strobes are {strobes}, and the picture must keep {fps} fps.");
    let headline = match action {
        Action::Start { .. } | Action::Status => format!("{say}\n{guards}"),
        Action::End => say.into(),
        Action::Set { .. } => guards,
        Action::Dismiss => "The present alerts are silenced.".into(),
        Action::Take { .. } => {
            format!("Taken, with {} left.", terminal::count(list("cues").count(), "cue"))
        }
    };
    list("notes").filter_map(Value::as_str).fold(headline, |text, note| format!("{text}\n{note}"))
}
