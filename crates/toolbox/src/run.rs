//! One run of a tool, and the answers to what it asks for.

use std::{sync::Arc, time::Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tools::{
    Call, Door, Effect, MAX_PICTURE_BYTES, Need, Object, Pictured, Refusal, Tool, Toolset,
};

use crate::{
    Toolbox,
    keeper::{Source, Written},
    manifest::Grants,
    protocol::{Failure, Fault, Finished, MAX_OUTPUT_BYTES, MAX_PICTURES, Request, ToChild},
    python,
    sandbox::Answering,
};

#[derive(Serialize, JsonSchema)]
pub struct Ran {
    /// What the tool returned.
    result: Value,
    console: Option<Vec<String>>,
    /// What became of a repair.
    pub repair: Option<String>,
}

pub struct Attempt {
    pub outcome: Result<Pictured<Ran>, Failure>,
    pub has_changed_something: bool,
}

impl Toolbox {
    pub(crate) fn declare(&self, written: Arc<Written>) -> Tool {
        let Source { name, manifest, .. } = &written.source;
        let is_python = written.file.is_python();
        let is_pure = !is_python && manifest.grants == Grants::default();
        let effect = if is_pure { Effect::Read } else { Effect::Edit };
        let state = (self.clone(), Arc::clone(&written));
        let run = |(toolbox, written): (Self, Arc<Written>), call, arguments: Object| async move {
            toolbox.run_and_repair(&written, &call, arguments).await
        };
        // What a script does passes the gate itself. What Python does, nobody sees.
        let need = if is_python { Need::Naming } else { Need::Nothing };
        Tool::new(name, Toolset::Toolbox, effect, &manifest.description, state, run)
            .written(manifest.schema.clone())
            .needing(move |_| need.clone())
    }

    /// Runs `source`, which is the tool's own or a repair of it.
    pub(crate) async fn attempt(
        &self,
        written: &Written,
        source: &Source,
        call: &Call,
        arguments: &Object,
    ) -> Attempt {
        let limit = self.0.settings.time_limit();
        let _place = match self.0.sandbox.admit(call.caller.door == Door::Toolbox, limit).await {
            Ok(place) => place,
            Err(busy) => return Attempt { outcome: Err(busy), has_changed_something: false },
        };
        let script = call.for_script(&source.name, Instant::now() + limit);
        let deadline = script.deadline().expect("a script has one");
        let arguments = source.manifest.with_defaults(arguments.clone());
        let finished = match self.0.settings.python().filter(|_| written.file.is_python()) {
            Some(python) => {
                script.note_change();
                python::run(&python, source, &arguments, deadline, self.0.settings.memory_mb).await
            }
            None => {
                let grants = Arc::new(source.manifest.grants.clone());
                let answer = |request| -> Answering {
                    Box::pin(self.clone().answer(script.clone(), Arc::clone(&grants), request))
                };
                let (name, code) = (source.name.clone(), source.code.clone());
                let job = ToChild::Job { name, code, arguments: Some(arguments.to_string()) };
                self.0.sandbox.run(&job, deadline, answer).await
            }
        };
        let has_changed_something = script.has_changed_something();
        Attempt { outcome: finished.and_then(within_limits), has_changed_something }
    }

    async fn answer(
        self,
        script: Call,
        grants: Arc<Grants>,
        request: Request,
    ) -> Result<Value, Refusal> {
        match request {
            Request::Call { tool, arguments } => {
                check_granted(&grants, &tool)?;
                let success = script.nested(&tool, arguments).await?;
                let pictures = success.pictures.iter().map(|png| BASE64_STANDARD.encode(png));
                Ok(json!({ "answer": success.to_json(), "pictures": pictures.collect::<Vec<_>>() }))
            }
            Request::Fetch(fetch) if matches!(&*fetch.method, "GET" | "HEAD") => {
                self.0.fetcher.fetch(&grants.hosts, fetch).await
            }
            Request::Fetch(fetch) => {
                let name = script.caller.client.as_deref().unwrap_or_default();
                if script.rules().is_some_and(|rules| !rules.names_tool(name)) {
                    let why = format!("no rule names {name}, so it can fetch only by GET and HEAD");
                    return Err(tools::show_locked(&why));
                }
                script.note_change();
                self.0.fetcher.fetch(&grants.hosts, fetch).await
            }
        }
    }
}

fn check_granted(grants: &Grants, tool: &str) -> Result<(), Refusal> {
    // It would carry any call past the grants.
    if tool == "run_tool" {
        let say = "A tool cannot call run_tool.";
        return Err(Refusal::new("bad_arguments", say, "Give deck.call that tool's own name."));
    }
    if grants.allows_tool(tool) {
        return Ok(());
    }
    let hint = format!("Add it to the tool: export const grants = {{ tools: [{tool:?}] }}.");
    Err(Refusal::new("not_granted", format!("{tool} is not among the tools it may call."), hint))
}

fn within_limits(finished: Finished) -> Result<Pictured<Ran>, Failure> {
    let Finished { result, pictures, console } = finished;
    if result.to_string().len() > MAX_OUTPUT_BYTES {
        return Err(Failure::too_much_output());
    }
    let pictures: Vec<_> = pictures.iter().flat_map(|it| BASE64_STANDARD.decode(it)).collect();
    let bytes: usize = pictures.iter().map(Vec::len).sum();
    if pictures.len() > MAX_PICTURES || bytes > MAX_PICTURE_BYTES {
        let say = format!("It returned more than {MAX_PICTURES} pictures, or too large ones");
        return Err(Failure::new(Fault::Output, say));
    }
    let console = Some(console).filter(|lines| !lines.is_empty());
    Ok(Pictured::new(Ran { result, console, repair: None }, pictures))
}

pub fn refusal(name: &str, failure: &Failure, has_changed_something: bool) -> Refusal {
    const REWRITE: &str = "Read it with view_tool_source, and correct it with create_tool.";
    let (error, hint) = match (failure.fault, failure.cause.as_deref()) {
        (Fault::Threw, Some("show_locked")) => ("show_locked", "show_status says what may change."),
        (Fault::Threw, Some(_)) => ("tool_failed", "Follow the hint in that refusal."),
        (Fault::Threw, None) => ("tool_failed", REWRITE),
        (Fault::Time, _) => ("tool_timeout", "Leave long changes to the deck: fades and glides."),
        (Fault::Memory, _) => ("tool_memory", REWRITE),
        (Fault::Output, _) => ("tool_output", REWRITE),
        (Fault::Crashed, _) => ("tool_crashed", REWRITE),
        (Fault::Busy, _) => ("toolbox_busy", "Call it again when others have ended."),
    };
    let verb = if failure.fault == Fault::Threw { "threw" } else { "was stopped" };
    let effect =
        if has_changed_something { " It may have changed something before that." } else { "" };
    Refusal::new(error, format!("{name} {verb}: {}{effect}", failure.sentence()), hint)
        .with("changed", has_changed_something)
        .with("cause", &failure.cause)
        .with("trace", Some(&failure.trace).filter(|it| !it.is_empty()))
        .with("console", Some(&failure.console).filter(|it| !it.is_empty()))
}
