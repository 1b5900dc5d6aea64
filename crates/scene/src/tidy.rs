//! Takes away, as a show starts, what agents left in front of the audience.

use std::{sync::Arc, time::Duration};

use tools::{Object, Refusal};

use crate::page::Page;

const ANSWER_LIMIT: Duration = Duration::from_secs(2);

/// Returns a sentence on what is left, if anything is.
pub async fn tidy(page: Arc<Page>) -> Option<String> {
    let left = match clear(&page).await.and(reset_mode(&page).await) {
        Ok(true) => return None,
        Ok(false) => "is in a render mode that an agent set. Reload it to undo that.".into(),
        Err(refusal) => {
            format!("may still show helpers or an agent's render mode. {}", refusal.say)
        }
    };
    Some(format!("Scene page {} {left}", page.id))
}

async fn clear(page: &Page) -> Result<(), Refusal> {
    let command = if page.is_script { "tidy" } else { "debug_clear" };
    match page.exchange(command, &Object::new(), ANSWER_LIMIT).await {
        // An OHZI app with no such handler draws no helpers.
        Err(refusal) if refusal.error != "unknown_command" => Err(refusal),
        _ => Ok(()),
    }
}

/// Whether there was a way back. OHZI does not say which mode an app began in.
async fn reset_mode(page: &Page) -> Result<bool, Refusal> {
    let choices = page.mode.lock().clone();
    let wanted = match choices.operators {
        Some(wanted) if choices.is_an_agents => wanted,
        Some(_) => return Ok(true),
        None if !page.is_script => return Ok(!choices.is_an_agents),
        // The page is asked, since the mode may be from before a restart of the deck.
        None => {
            let modes = page.exchange("list_render_modes", &Object::new(), ANSWER_LIMIT).await?;
            if modes.result["active"] == "default" {
                return Ok(true);
            }
            Object::from_iter([("name".into(), "default".into())])
        }
    };
    page.exchange("set_render_mode", &wanted, ANSWER_LIMIT).await?;
    page.mode.lock().is_an_agents = false;
    Ok(true)
}
