//! `call`: any tool, as an agent.

use std::{
    io::Read,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use server::Answer;
use tools::{Door, Object, Refusal};

use super::CLIENT;
use crate::{files, finder, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// `hydra-deck tools` lists them
    tool: String,
    /// One JSON object, or NAME=VALUE pairs. In place of the object or of a value, @FILE reads a
    /// file and - reads stdin
    arguments: Vec<String>,
    /// Where to save a returned picture [default: the home's `looks` folder]
    #[arg(long, short, value_name = "PNG")]
    output: Option<PathBuf>,
}

pub async fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let mut answer = match arguments(&options.arguments) {
        Ok(given) => finder::as_agent(home).call(Door::Rest, CLIENT, &options.tool, &given).await,
        Err(refusal) => refusal.into(),
    };
    // The call has had its effect, so its answer is printed even if its picture cannot be saved.
    let saved = save_pictures(home, options.output.as_deref(), &mut answer);
    let code = terminal::exit_code(answer.is_ok());
    terminal::print_json(answer.json);
    saved.map(|()| code)
}

fn arguments(words: &[String]) -> Result<Value, Refusal> {
    fn pair(word: &str) -> Option<(&str, &str)> {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        word.split_once('=').filter(|(name, _)| is_name(name))
    }
    if let [word] = words
        && pair(word).is_none()
    {
        return serde_json::from_str(&expand(word)?)
            .map_err(|error| bad(format!("The arguments are not JSON: {error}.")));
    }
    let mut given = Object::new();
    for word in words {
        let (name, value) =
            pair(word).ok_or_else(|| bad(format!("{word:?} is not NAME=VALUE.")))?;
        // The gate reads a string as whatever the tool's schema wants.
        given.insert(name.into(), expand(value)?.into());
    }
    Ok(given.into())
}

fn expand(word: &str) -> Result<String, Refusal> {
    let text = if word == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).and_then(|_| files::decode(&bytes))
    } else if let Some(path) = word.strip_prefix('@') {
        files::read_text(Path::new(path))
    } else {
        Ok(word.into())
    };
    text.map_err(|error| bad(format!("Cannot read {word}: {error}.")))
}

fn bad(say: String) -> Refusal {
    let hint = r#"Pass one quoted JSON object, '{"name": "base"}', or pairs such as name=base."#;
    Refusal::new("bad_arguments", say, hint)
}

fn save_pictures(home: &Home, output: Option<&Path>, answer: &mut Answer) -> Result<()> {
    let mut saved = Vec::new();
    for (index, png) in answer.pictures.iter().enumerate() {
        let path = match output.filter(|_| index == 0) {
            Some(path) => {
                files::replace(path, png)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                std::path::absolute(path)?
            }
            None => home.save_look(png)?,
        };
        saved.push(json!({ "mime_type": "image/png", "path": path.to_string_lossy() }));
    }
    if !saved.is_empty() {
        answer.json.insert("pictures".into(), saved.into());
    } else if let Some(path) = output.filter(|_| answer.is_ok()) {
        terminal::note(format!("The answer has no picture, so {} is untouched.", path.display()));
    }
    Ok(())
}
