//! The indirect routes: batches, and calls by method name. Each step passes the gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::{Call, Effect, Need, Object, Outcome, Pictured, Refusal, Tool, Toolset};

use super::{method_of, need, routed::is_all_inside, typed};
use crate::bridge::Bridge;

const MAX_STEPS: usize = 1000;
const MAX_NESTING: usize = 8;

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    let set = Toolset::Touchdesigner;
    vec![
        Tool::new(
            "batch_execute",
            set,
            Effect::Edit,
            "Runs several TouchDesigner methods in order, in one round trip. If safe mode or a show \
             forbids one, none runs. It is no transaction: steps before a failure stay.",
            bridge.clone(),
            execute,
        )
        .needing(|_| Need::Targets(Vec::new())),
        Tool::new(
            "bridge_router_call",
            set,
            Effect::Edit,
            "Calls one TouchDesigner method by its name, under the same rules as its tool.",
            (),
            |(), call: Call, step: Operation| async move {
                call.nested(&tool_of(&step.method)?, step.params.into()).await
            },
        )
        .needing(|_| Need::Nothing),
        Tool::new(
            "bridge_send",
            set,
            Effect::Edit,
            "Sends a raw command to TouchDesigner. `python` and `eval` are script_exec, which safe \
             mode refuses.",
            (),
            send,
        )
        .needing(|_| Need::Nothing),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Operation {
    /// Such as node.create, or its tool's name.
    method: String,
    /// That tool's arguments.
    #[serde(default)]
    params: Object,
}

fn tool_of(method: &str) -> Result<String, Refusal> {
    let tool = method.trim().replacen('.', "_", 1);
    method_of(&tool).map(|_| tool).ok_or_else(|| {
        let say =
            format!("The bridge has no method {:?}.", &method[..method.floor_char_boundary(80)]);
        Refusal::new("unknown_method", say, "bridge_router_version lists the methods.")
    })
}

#[derive(Deserialize, JsonSchema)]
struct SendArguments {
    /// `ping`, `python`, `eval`, or a method's name.
    action: String,
    /// For `python` and `eval`.
    code: Option<String>,
    /// For a method.
    #[serde(default)]
    params: Object,
}

async fn send((): (), call: Call, arguments: SendArguments) -> Outcome {
    let SendArguments { action, code, mut params } = arguments;
    params.extend(code.map(|code| ("code".into(), code.into())));
    let method = match action.trim() {
        "ping" => "system.ping",
        "python" | "eval" => "script.exec",
        method => method,
    };
    call.nested(&tool_of(method)?, params.into()).await
}

#[derive(Deserialize, JsonSchema)]
struct Batch {
    /// At most 1000.
    operations: Vec<Operation>,
    /// True if left out.
    stop_on_error: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Results {
    /// The answer of each step that was tried, under its `method`.
    results: Vec<Object>,
}

struct Step {
    tool: String,
    arguments: Object,
}

fn vet(call: &Call, batch: Batch, depth: usize, steps: &mut Vec<Step>) -> Result<(), Refusal> {
    for Operation { method, params } in batch.operations {
        if steps.len() >= MAX_STEPS || depth > MAX_NESTING {
            let say = format!("A batch has at most {MAX_STEPS} steps, {MAX_NESTING} deep.");
            return Err(Refusal::new("bad_arguments", say, "Send several."));
        }
        let tool = tool_of(&method)?;
        let is_batch = tool == "batch_execute";
        let vetted = call
            .vet(&tool, params.into(), |it| if is_batch { Need::Nothing } else { need(&tool, it) });
        let arguments = vetted.map_err(|it| it.with("step", steps.len()).with("ran", false))?;
        if is_batch {
            let inner = serde_json::from_value(arguments.into());
            vet(
                call,
                inner.map_err(|error| Refusal::internal(format!("{error}.")))?,
                depth + 1,
                steps,
            )?;
        } else {
            steps.push(Step { tool, arguments });
        }
    }
    Ok(())
}

async fn execute(bridge: Bridge, call: Call, batch: Batch) -> Result<Pictured<Results>, Refusal> {
    let stops = batch.stop_on_error.unwrap_or(true);
    let mut steps = Vec::new();
    vet(&call, batch, 0, &mut steps)?;
    let (mut results, mut pictures) = (Vec::<Object>::new(), Vec::new());
    let has_failed = |result: &Object| result.get("ok") != Some(&Value::Bool(true));
    let is_inside = |step: &Step| is_all_inside(&step.tool, &step.arguments);
    for run in steps.chunk_by(|one, next| is_inside(one) && is_inside(next)) {
        if let [step] = run
            && !is_inside(step)
        {
            let mut result = Object::from_iter([("method".into(), json!(method_of(&step.tool)))]);
            match call.nested(&step.tool, step.arguments.clone().into()).await {
                Ok(success) => {
                    result.extend(success.to_json());
                    pictures.extend(success.pictures);
                }
                Err(refusal) => result.extend(refusal.to_json()),
            }
            results.push(result);
        } else {
            let operation =
                |it: &Step| json!({ "method": method_of(&it.tool), "params": it.arguments });
            let operations: Vec<_> = run.iter().map(operation).collect();
            let params = json!({ "operations": operations, "stop_on_error": stops });
            let sent =
                bridge.send_for(&call, "batch.execute", params).await.and_then(typed::<Results>);
            results.extend(sent.map_err(|refusal| refusal.with("results", &results))?.results);
        }
        if stops && results.iter().any(has_failed) {
            break;
        }
    }
    if let Some(first) = results.iter().position(has_failed) {
        let failed = results.iter().filter(|result| has_failed(result)).count();
        let why = results[first].get("say").and_then(Value::as_str).unwrap_or_default();
        let say = format!(
            "{} of {} steps succeeded. Step {first}: {why}",
            results.len() - failed,
            steps.len()
        );
        let hint = "Those that succeeded have had their effect, so send only the others again.";
        return Err(Refusal::new("step_failed", say, hint)
            .with("step", first)
            .with("results", results));
    }
    Ok(Pictured::new(Results { results }, pictures))
}
