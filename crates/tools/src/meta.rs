//! `list_tools` and `run_tool`, which reach what a client has not listed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Call, Effect, Need, Object, Outcome, Refusal, Registry, Spec, Tool, Toolset};

pub fn register(registry: &mut Registry) {
    registry.add(Tool::new(
        "list_tools",
        Toolset::Deck,
        Effect::Read,
        "Lists every tool that you may call, those missing from your client's list too. With \
         `name`, gives that tool's whole description and its schemas. Call one with run_tool.",
        (),
        list_tools,
    ));
    // Not a read, or clients would approve whatever it carries without asking.
    registry.add(Tool::new(
        "run_tool",
        Toolset::Deck,
        Effect::Edit,
        "Calls any tool that list_tools shows, under the same rules as a direct call, and returns \
         that tool's answer.",
        (),
        run_tool,
    ).needing(|_| Need::Nothing));
}

#[derive(Deserialize, JsonSchema)]
struct ListArguments {
    /// One tool to describe in full.
    #[serde(default)]
    name: String,
    /// Only the tools of this set.
    toolset: Option<Toolset>,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    tools: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    name: String,
    toolset: Toolset,
    effect: Effect,
    description: String,
    /// A JSON schema.
    arguments: Option<Object>,
    /// A JSON schema.
    result: Option<Object>,
}

impl Entry {
    fn brief(spec: &Spec) -> Self {
        Self {
            name: spec.name.clone(),
            toolset: spec.toolset,
            effect: spec.effect,
            description: spec.summary().into(),
            arguments: None,
            result: None,
        }
    }

    fn full(spec: &Spec) -> Self {
        Self {
            description: spec.description.clone(),
            arguments: Some(spec.arguments.clone()),
            result: Some(spec.result.clone()),
            ..Self::brief(spec)
        }
    }
}

async fn list_tools((): (), call: Call, arguments: ListArguments) -> Result<Listing, Refusal> {
    if !arguments.name.is_empty() {
        let spec = call.gate.describe(&call.caller, &arguments.name)?;
        return Ok(Listing { tools: vec![Entry::full(spec)] });
    }
    let is_wanted = |spec: &&Spec| arguments.toolset.is_none_or(|wanted| spec.toolset == wanted);
    Ok(Listing {
        tools: call.gate.tools(&call.caller).filter(is_wanted).map(Entry::brief).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct RunArguments {
    /// The tool to call.
    name: String,
    /// That tool's arguments.
    #[serde(default)]
    arguments: Object,
}

async fn run_tool((): (), call: Call, arguments: RunArguments) -> Outcome {
    call.nested(&arguments.name, arguments.arguments.into()).await
}
