//! What `serve --welcome` shows a newcomer.

use std::{path::Path, process::Stdio};

use anyhow::{Result, bail};
use serde_json::json;
use tools::Door;

use super::CLIENT;
use crate::{config::variable, finder, home::Home, terminal};

pub async fn greet(home: Home) {
    match look(&home).await {
        Ok(picture) => terminal::print(format!("\nThe deck is playing. A still: {picture}")),
        Err(error) => terminal::note(format!("\nThe deck has no picture to show: {error:#}")),
    }
    // `./run` names itself here, since the binary is not on the newcomer's PATH.
    let program = variable("HYDRA_DECK_COMMAND").unwrap_or_else(|| server::NAME.into());
    terminal::print(format!(
        "\n\
         Connect an agent:  {program} connect claude-code    (`{program} connect` lists the others)\n\
         Play by hand:      {program} call hydra_sketch code=\"osc(9, 0.1, 1).kaleid(5).out()\" look=true\n\
         Stop:              {program} stop\n"
    ));
}

async fn look(home: &Home) -> Result<String> {
    let arguments = json!({ "max_width": 1280 });
    let answer = finder::as_agent(home).call(Door::Rest, CLIENT, "hydra_look", &arguments).await;
    let Some(png) = answer.pictures.first() else {
        bail!("{} {}", answer.text("say"), answer.text("hint"));
    };
    let path = home.save_look(png)?;
    open_on_desktop(&path);
    Ok(path.display().to_string())
}

fn open_on_desktop(path: &Path) {
    let opener = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else if variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some() {
        "xdg-open"
    } else {
        return;
    };
    let mut command = tokio::process::Command::new(opener);
    command.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Err(error) = command.spawn() {
        terminal::note(format!("Cannot open the picture with {opener}: {error}"));
    }
}
