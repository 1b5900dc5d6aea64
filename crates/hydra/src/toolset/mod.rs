//! The tools. Each module declares its own, next to their arguments and results.

mod blocks;
pub(crate) mod controls;
mod cue;
mod define;
mod history;
mod idle_rules;
mod instrument;
mod library;
mod reading;
mod reference;
mod trying;

use piece::{Author, Hand};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;
use tools::{
    Call, Door, Effect, Need, Object, Outcome, Pictured, Refusal, Registry, Reply, Tool, Toolset,
};

use crate::live::Hydra;
use crate::looking::Shown;
use crate::write::{Standing, Writer, Written};

type WriteResult = Result<Pictured<Shown<Written>>, Refusal>;

pub(crate) fn register(hydra: &Hydra, registry: &mut Registry) {
    let mut tools = Tools { hydra, registry };
    reading::declare(&mut tools);
    reference::declare(&mut tools);
    trying::declare(&mut tools);
    blocks::declare(&mut tools);
    define::declare(&mut tools);
    instrument::declare(&mut tools);
    controls::declare(&mut tools);
    cue::declare(&mut tools);
    history::declare(&mut tools);
    library::declare(&mut tools);
    hydra.show.watch(idle_rules::IdleRules(hydra.clone()));
}

pub(crate) struct Tools<'a> {
    hydra: &'a Hydra,
    registry: &'a mut Registry,
}

impl Tools<'_> {
    fn add<A, R, F>(
        &mut self,
        name: &'static str,
        effect: Effect,
        description: &str,
        handler: fn(Hydra, Asker, A) -> F,
    ) where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Reply,
        F: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let need = if effect == Effect::Read { Need::Nothing } else { Need::Naming };
        self.add_needing(name, effect, description, handler, move |_| need.clone());
    }

    /// `need` says what a call needs from a show's rules.
    fn add_needing<A, R, F>(
        &mut self,
        name: &'static str,
        effect: Effect,
        description: &str,
        handler: fn(Hydra, Asker, A) -> F,
        need: impl Fn(&Object) -> Need + Send + Sync + 'static,
    ) where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Reply,
        F: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let with_notices = move |hydra: Hydra, call: Call, arguments| {
            let author = if call.caller.is_operator() { Author::Human } else { Author::Agent };
            let answer =
                handler(hydra.clone(), Asker { author, tool: name, call: call.clone() }, arguments);
            async move {
                let answer = answer.await;
                // Each is told once, so neither the operator nor a script may take them from agents.
                let notices = (author == Author::Agent && call.caller.door != Door::Toolbox)
                    .then(|| hydra.log().take_notices())
                    .filter(|list| !list.is_empty());
                match answer {
                    Ok(reply) => Ok(WithNotices { reply, notices }),
                    Err(refusal) => Err(refusal.with("notices", notices)),
                }
            }
        };
        let hydra = self.hydra.clone();
        self.registry.add(
            Tool::new(name, Toolset::Hydra, effect, description, hydra, with_notices).needing(need),
        );
    }
}

/// Who called which tool.
struct Asker {
    author: Author,
    tool: &'static str,
    call: Call,
}

impl Asker {
    fn writer(&self, take: bool, validate: bool) -> Writer {
        let (hand, standing) =
            (Hand { author: self.author, take }, Standing::Called(self.call.clone()));
        Writer { hand, tool: self.tool.into(), validate, standing }
    }
}

/// For a tool that only reads, unless it is given more than `look`.
fn reads_when_bare(arguments: &Object) -> Need {
    if arguments.keys().all(|name| name == "look") { Need::Nothing } else { Need::Naming }
}

/// Any reply, with what the deck did unasked since the last one.
struct WithNotices<R> {
    reply: R,
    notices: Option<Vec<String>>,
}

impl<R: Reply> Reply for WithNotices<R> {
    const MAY_HAVE_PICTURES: bool = R::MAY_HAVE_PICTURES;

    fn schema() -> Object {
        let mut schema = R::schema();
        schema["properties"]["notices"] = json!({ "type": "array", "items": { "type": "string" } });
        schema
    }

    fn into_outcome(self) -> Outcome {
        let mut success = self.reply.into_outcome()?;
        success.fields.extend(self.notices.map(|notices| ("notices".into(), notices.into())));
        Ok(success)
    }
}

fn yes() -> bool {
    true
}
