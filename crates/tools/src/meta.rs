//! `list_tools` and `run_tool`, which reach what a client has not listed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Call, Effect, Need, Object, Outcome, Refusal, Registry, Spec, Tool, Toolset};

/// Of the toolbox's tools, in one answer.
const PAGE: usize = 100;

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
    /// Only tools with any of these words in their name or description, best match first.
    #[serde(default)]
    search: String,
    /// How many of the toolbox's tools to pass over. They come newest first, 100 at a time.
    #[serde(default)]
    skip: usize,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    tools: Vec<Entry>,
    /// How many more there are, which `search` or `skip` reaches.
    more: Option<usize>,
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
    let ListArguments { name, toolset, search, skip } = arguments;
    call.gate.refresh(Some(name.as_str()).filter(|name| !name.is_empty())).await;
    if !name.is_empty() {
        let spec = call.gate.describe(&call.caller, &name)?;
        return Ok(Listing { tools: vec![Entry::full(&spec)], more: None });
    }
    let is_wanted = |spec: &Arc<Spec>| toolset.is_none_or(|wanted| spec.toolset == wanted);
    let found = matching(call.gate.tools(&call.caller).filter(is_wanted).collect(), &search);
    let mut written = 0;
    let is_on_page = |spec: &&Arc<Spec>| {
        written += usize::from(spec.is_written);
        if spec.is_written { written > skip && written - skip <= PAGE } else { skip == 0 }
    };
    let tools = found.iter().filter(is_on_page).map(|spec| Entry::brief(spec)).collect();
    let more = written.saturating_sub(skip).saturating_sub(PAGE);
    Ok(Listing { tools, more: (more > 0).then_some(more) })
}

fn matching(mut specs: Vec<Arc<Spec>>, search: &str) -> Vec<Arc<Spec>> {
    const MAX_WORDS: usize = 16;
    let search = search.to_lowercase();
    let words: Vec<_> = search.split_whitespace().take(MAX_WORDS).collect();
    let hits = |spec: &Arc<Spec>| {
        let text = format!("{} {}", spec.name, spec.description).to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    if !words.is_empty() {
        specs.retain(|spec| hits(spec) > 0);
        specs.sort_by_cached_key(|spec| std::cmp::Reverse(hits(spec)));
    }
    specs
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
