//! What `serve --welcome` shows a newcomer.

use super::open;
use crate::{config::variable, home::Home, terminal};

/// How the person runs this program. `./run` names itself, since the binary is not on their PATH.
pub fn command() -> String {
    variable("HYDRA_DECK_COMMAND").unwrap_or_else(|| server::NAME.into())
}

pub async fn greet(home: Home) {
    terminal::print("\nThe deck is playing.");
    match open::unlocking_url(&home).await {
        Ok(url) => open::show(&url),
        Err(error) => terminal::note(format!("The page cannot be opened: {error:#}")),
    }
    let program = command();
    terminal::print(format!(
        "\n\
         Connect an agent:  {program} connect claude-code    (`{program} connect` lists the others)\n\
         With no browser:   {program} call hydra_look\n\
         Stop:              {program} stop\n"
    ));
}
