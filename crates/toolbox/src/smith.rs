//! Has the configured model write a tool, or repair one that threw.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agent::Model;
use serde_json::json;
use tools::{Call, Door, Need, Object, Pictured, Refusal};

use crate::{
    Toolbox,
    keeper::{Source, Written, described},
    protocol::{Failure, Fault},
    run::{self, Attempt, Ran},
    toolset::{CREATE, GUIDE},
};

const MAX_REPAIRS: u32 = 2;
/// The command line and the proxy give up on a call after two minutes.
const PATIENCE: Duration = Duration::from_secs(85);
/// The refusals that other code could avoid. A lock, a missing grant or a dead network it cannot.
const REPAIRABLE: [&str; 3] = ["bad_arguments", "unknown_tool", "dry_run_failed"];
const DECLINE: &str = "NO REPAIR";
const MAX_QUOTED_CHARS: usize = 4000;

impl Toolbox {
    fn model(&self) -> Option<String> {
        self.0.model.lock().clone()
    }

    /// Asks for a module, and tells the model what is wrong with it up to twice.
    pub(crate) async fn write(
        &self,
        call: &Call,
        name: &str,
        description: &str,
    ) -> Result<Source, Refusal> {
        const HINT: &str = "Write the module yourself, and pass it as `code`.";
        let say = "The deck has no model to write the tool.";
        let model = self.model().ok_or_else(|| Refusal::new("no_model", say, HINT))?;
        let task = format!("Write the tool `{name}`. What it must do: {description}");
        let (deadline, mut question) = (Instant::now() + PATIENCE, task.clone());
        let mut why = String::new();
        for _ in 0..=MAX_REPAIRS {
            let answer = ask(&model, call, &question, deadline).await;
            let code = answer.map_err(|say| Refusal::new("model_failed", say, HINT))?;
            match self.vetted(name, description, code.clone()).await {
                Ok(source) => return Ok(source),
                Err(failure) => why = described(&failure),
            }
            question = format!("{task}\n\nThis does not load. {why}\n\n```js\n{code}\n```");
        }
        Err(Refusal::new("invalid_tool", format!("What {model} wrote does not load. {why}"), HINT))
    }

    pub(crate) async fn run_and_repair(
        &self,
        written: &Arc<Written>,
        call: &Call,
        arguments: Object,
    ) -> Result<Pictured<Ran>, Refusal> {
        let deadline = Instant::now() + PATIENCE;
        let original = &written.source;
        let untried = written.untried.lock().take_if(|_| self.repairer(written, call).is_some());
        let (mut repair, mut tries) = untried.map_or((None, 0), |(it, tries)| (Some(it), tries));
        let mut first_failure = None;
        loop {
            let source = repair.as_ref().unwrap_or(original);
            let Attempt { outcome, has_changed_something } =
                self.attempt(written, source, call, &arguments).await;
            let failure = match outcome {
                Ok(mut ran) => {
                    if let Some(repair) = &repair {
                        ran.result.repair = Some(self.keep(written, repair, call).await);
                    }
                    return Ok(ran);
                }
                Err(failure) => failure,
            };
            // The caller hears of the fault in the code that is still the tool's.
            let reported = first_failure.get_or_insert_with(|| failure.clone());
            let refused = |note: Option<String>| {
                Err(run::refusal(&original.name, reported, has_changed_something)
                    .with("repair", note))
            };
            let is_repairable = failure.fault == Fault::Threw
                && failure.cause.as_deref().is_none_or(|cause| REPAIRABLE.contains(&cause));
            let model =
                self.repairer(written, call).filter(|_| is_repairable && tries < MAX_REPAIRS);
            let Some(model) = model else {
                let failed = |_| format!("No repair ran, so none is kept. {}", failure.sentence());
                return refused(repair.as_ref().map(failed));
            };
            let mending = Mending { model, call, original, deadline };
            match mending.propose(self, question(source, &arguments, &failure), &mut tries).await {
                Err(why) => return refused(Some(why)),
                Ok(proposed) if has_changed_something => {
                    *written.untried.lock() = Some((proposed, tries));
                    return refused(Some(
                        "A repair is ready, but was not run, since that could repeat the change. \
                         The next call tries it, and keeps it if it runs."
                            .into(),
                    ));
                }
                Ok(proposed) => repair = Some(proposed),
            }
        }
    }

    /// The model, if this call may lead to a repair.
    fn repairer(&self, written: &Written, call: &Call) -> Option<String> {
        // A tool that another called has only what is left of that one's time.
        let is_direct = call.caller.door != Door::Toolbox;
        let model = self.model().filter(|_| self.0.settings.repair && is_direct)?;
        let name = &written.source.name;
        let script = call.for_script(name, Instant::now());
        let may_write = script.vet(CREATE, json!({ "name": name }), |_| Need::Naming).is_ok();
        (may_write && !written.file.is_python()).then_some(model)
    }

    /// Saves a repair through the gate, and says how that went.
    async fn keep(&self, written: &Written, repair: &Source, call: &Call) -> String {
        let arguments =
            json!({ "name": repair.name, "code": repair.code, "replaces": written.version });
        match call.for_script(&repair.name, Instant::now()).nested(CREATE, arguments).await {
            Ok(saved) => {
                format!("The tool threw, and was repaired as version {}.", saved.fields["version"])
            }
            Err(refusal) => {
                format!("The tool threw. A repair ran, but is not kept. {}", refusal.say)
            }
        }
    }
}

struct Mending<'a> {
    model: String,
    call: &'a Call,
    original: &'a Source,
    deadline: Instant,
}

impl Mending<'_> {
    /// A repair that loads and gains nothing, or a sentence on why there is none.
    async fn propose(
        &self,
        toolbox: &Toolbox,
        question: String,
        tries: &mut u32,
    ) -> Result<Source, String> {
        let Source { name, manifest, .. } = self.original;
        let mut why = String::new();
        while *tries < MAX_REPAIRS {
            *tries += 1;
            let code =
                ask(&self.model, self.call, &format!("{question}\n\n{why}"), self.deadline).await?;
            if code.trim_start().starts_with(DECLINE) {
                return Err("The model found no fault in the tool.".into());
            }
            why = match toolbox.vetted(name, &manifest.description, code).await {
                Ok(source) if manifest.grants.covers(&source.manifest.grants) => return Ok(source),
                Ok(_) => "A repair was refused, since it asked for more grants.".into(),
                Err(failure) => format!("A repair did not load. {}", described(&failure)),
            };
        }
        Err(why)
    }
}

fn question(source: &Source, arguments: &Object, failure: &Failure) -> String {
    let arguments: String = json!(arguments).to_string().chars().take(MAX_QUOTED_CHARS).collect();
    format!(
        "The tool `{}` threw. Repair it. Keep its arguments, and ask for no more grants. Never hide \
         a failure or make up a result. If the fault is in the arguments or elsewhere, answer \
         {DECLINE}.\n\nArguments: {arguments}\n\n{}\n{}\n\n```js\n{}\n```",
        source.name, failure.message, failure.trace, source.code
    )
}

/// The code in the model's answer. An error is a sentence.
async fn ask(
    model: &str,
    call: &Call,
    question: &str,
    deadline: Instant,
) -> Result<String, String> {
    let gate = call.gate();
    let script = call.for_script("", deadline);
    let tools = gate.listed(&script.caller, &gate.default_toolsets(&script.caller)).await;
    let tools =
        tools.iter().map(|it| format!("{}: {} {}\n", it.name, it.summary(), json!(it.arguments)));
    let instructions = format!(
        "You write tools for hydra-deck, a program for live visuals. Answer with one whole module \
         in one code block.\n\n{GUIDE}\n\nWhat deck.call can call:\n{}",
        tools.collect::<String>()
    );
    let asking = async { Model::from_environment(Some(model))?.ask(&instructions, question).await };
    match tokio::time::timeout_at(deadline.into(), asking).await {
        Ok(Ok(answer)) => Ok(unfenced(&answer)),
        Ok(Err(error)) => Err(format!("The deck's model failed. {error}")),
        Err(_) => Err(format!("{model} did not answer within {} s.", PATIENCE.as_secs())),
    }
}

/// The longest code block, or else the whole answer.
fn unfenced(answer: &str) -> String {
    let lines: Vec<_> = answer.lines().collect();
    let blocks = lines.split(|line| line.starts_with("```")).skip(1).step_by(2);
    blocks.max_by_key(|block| block.len()).unwrap_or(&lines).join("\n")
}
