//! The tools. Most are one method of the bridge, and are named after it.

#[macro_use]
mod routed;

mod batch;
mod data;
mod files;
mod hydra;
mod lock;
mod nodes;
mod parameters;
mod project;
mod state;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tools::{Need, Object, Refusal, Registry, Success, Target};

use crate::{INSTALL_HINT, bridge::Bridge};

const FAMILIES: [&str; 14] = [
    "system",
    "node",
    "par",
    "conn",
    "connection",
    "data",
    "script",
    "timeline",
    "render",
    "project",
    "measure",
    "batch",
    "layout",
    "network",
];

pub fn register(bridge: &Bridge, registry: &mut Registry) {
    let groups = [
        state::tools,
        lock::tools,
        nodes::tools,
        parameters::tools,
        data::tools,
        project::tools,
        files::tools,
        batch::tools,
        hydra::tools,
    ];
    groups.iter().flat_map(|tools| tools(bridge)).for_each(|tool| registry.add(tool));
}

/// `node.set_flags` for `node_set_flags`.
pub fn method_of(tool: &str) -> Option<String> {
    let (family, rest) = tool.split_once('_').filter(|(family, _)| FAMILIES.contains(family))?;
    Some(format!("{}.{rest}", family.replace("connection", "conn")))
}

/// What a routed tool that is not a read needs during a show. The bridge then judges the call
/// again, since only it knows each parameter's kind and mode.
fn need(tool: &str, arguments: &Object) -> Need {
    let text = |name| arguments.get(name).and_then(Value::as_str).unwrap_or_default();
    let target = |name: &str, value: &Value| Target::Parameter {
        path: text("path").into(),
        name: name.into(),
        value: value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()),
    };
    match tool {
        "par_set" | "par_pulse" => {
            let several = arguments.get("values").and_then(Value::as_object).into_iter().flatten();
            let value = arguments.get("value").unwrap_or(&Value::Null);
            let single = arguments.contains_key("name").then(|| target(text("name"), value));
            Need::Targets(several.map(|(name, value)| target(name, value)).chain(single).collect())
        }
        "render_screenshot" if text("file").is_empty() => Need::Nothing,
        _ => Need::Naming,
    }
}

fn typed<T: DeserializeOwned>(success: Success) -> Result<T, Refusal> {
    serde_json::from_value(success.fields.into()).map_err(|error| {
        let say = format!("It ran, but its result is not what this deck expects: {error}.");
        Refusal::new("version_mismatch", say, INSTALL_HINT)
    })
}
