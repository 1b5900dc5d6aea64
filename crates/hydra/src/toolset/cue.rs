//! `hydra_cue`.

use engine::Look;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Need, Pictured, Refusal, Rules, show_locked};

use super::trying::{Draft, Preview};
use super::{Asker, Tools};
use crate::cues::Listed;
use crate::live::Hydra;
use crate::timing::At;
use crate::write::Written;

const PREVIEW_WIDTH: u32 = 480;

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_cue",
        Effect::Edit,
        "Lists, previews or drops the changes that were written with at=\"cue\". Only the operator \
         can take one, which plays it.",
        cue,
        |arguments| match arguments.get("action").and_then(|action| action.as_str()) {
            Some("take") => Need::Naming,
            // The handler knows which cue it is.
            Some("drop") => Need::Targets(Vec::new()),
            _ => Need::Nothing,
        },
    );
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    List,
    Preview,
    Take,
    Drop,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// What to do.
    #[serde(default)]
    action: Action,
    /// Which cue; the oldest if left out.
    id: Option<u64>,
    /// When a taken cue lands.
    #[serde(default)]
    at: At,
}

#[derive(Default, Serialize, JsonSchema)]
struct Answer {
    /// Those that are still waiting, oldest first.
    cues: Vec<Listed>,
    preview: Option<Preview>,
    taken: Option<Written>,
}

async fn cue(
    hydra: Hydra,
    asker: Asker,
    arguments: Arguments,
) -> Result<Pictured<Answer>, Refusal> {
    let Arguments { action, id, at } = arguments;
    let (mut answer, mut pictures) = (Answer::default(), Vec::new());
    match action {
        Action::List => {}
        Action::Preview => {
            let cue = hydra.cues.lock().await.find(id)?;
            let current = hydra.piece();
            let draft = Draft::of(&current, cue.intent.apply(&current, cue.hand())?);
            let seen =
                draft.preview(&hydra, Look { max_width: PREVIEW_WIDTH, ..Look::default() }).await?;
            (answer.preview, pictures) = (Some(seen.result), seen.pictures);
        }
        Action::Take if !asker.call.caller.is_operator() => {
            let say = "Only the operator can take a cue.";
            return Err(Refusal::new("operator_only", say, "Tell the person that it is waiting."));
        }
        Action::Take if at == At::Cue => {
            return Err(Refusal::new(
                "bad_arguments",
                "It is a cue already.",
                "Pass now, beat or bar.",
            ));
        }
        Action::Take => {
            let cue = hydra.cues.lock().await.find(id)?;
            let _taking = cue.taking.lock().await;
            hydra.cues.lock().await.find(Some(cue.id))?;
            let writer = cue.writer(hydra.show.is_on());
            answer.taken = Some(hydra.perform(writer, cue.intent.clone(), at).await?);
            hydra.remove_cue(&mut hydra.cues.lock().await, cue.id).await;
        }
        Action::Drop => {
            let mut cues = hydra.cues.lock().await;
            let cue = cues.find(id)?;
            if cue.hand().author != asker.author && !asker.call.caller.is_operator() {
                let say = "The operator cued that change.";
                return Err(Refusal::new("operator_only", say, "Leave it to them."));
            }
            let may_drop = |rules: Rules| rules.names_tool(asker.tool) || cue.is_within(&rules);
            if !asker.call.rules().is_none_or(may_drop) {
                return Err(show_locked(&format!("no rule allows dropping cue {}", cue.id)));
            }
            hydra.remove_cue(&mut cues, cue.id).await;
        }
    }
    answer.cues = hydra.cues.lock().await.list();
    Ok(Pictured::new(answer, pictures))
}
