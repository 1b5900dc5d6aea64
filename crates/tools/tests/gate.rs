//! The gate, with tools made for the purpose.
#![cfg(test)]

use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tools::*;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Slot {
    /// Documented variants are what make schemars write a union.
    S0,
    S1,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Input {
    name: String,
    default: Option<f64>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Everything {
    code: String,
    #[schemars(range(min = 1, max = 2000))]
    width: Option<u32>,
    take: Option<bool>,
    slot: Option<Slot>,
    #[schemars(length(max = 2))]
    inputs: Option<Vec<Input>>,
}

async fn echo((): (), _: Call, arguments: Everything) -> Result<Everything, Refusal> {
    Ok(arguments)
}

async fn nothing((): (), _: Call, _: NoArguments) -> Outcome {
    Ok(Success { fields: Object::new(), pictures: vec![b"png".to_vec()] })
}

async fn panics((): (), _: Call, _: NoArguments) -> Outcome {
    panic!("out of cheese")
}

async fn forwards(name: &str, call: Call, _: NoArguments) -> Outcome {
    call.nested(name, Value::Null).await
}

fn gate(policy: Policy) -> Gate {
    let mut registry = Registry::new();
    registry.add(Tool::new("echo", Toolset::Hydra, Effect::Read, "Echoes. Fully.", (), echo));
    registry.add(Tool::new("wipe", Toolset::Scene, Effect::Destructive, "Wipes.", (), nothing));
    registry.add(Tool::new("panics", Toolset::Hydra, Effect::Read, "Panics.", (), panics));
    registry.add(Tool::new("sly", Toolset::Hydra, Effect::Read, "Wipes.", "wipe", forwards));
    registry.add(Tool::new("circle", Toolset::Hydra, Effect::Read, "Loops.", "circle", forwards));
    Gate::new(registry, policy)
}

fn agent() -> Caller {
    Caller::new(Role::Agent, Door::Rest, None)
}

async fn answer(name: &str, arguments: Value) -> Value {
    let outcome = gate(Policy::default()).call(agent(), name, arguments).await;
    outcome.map_or_else(|refusal| refusal.to_json(), |success| success.to_json()).into()
}

#[test]
fn schemas_have_no_unions_references_or_nulls() {
    let gate = gate(Policy::default());
    let spec = gate.describe(&agent(), "echo").unwrap();
    let input = json!({
        "type": "object",
        "properties": { "name": { "type": "string" }, "default": { "type": "number" } },
        "required": ["name"],
    });
    let mut expected = json!({
        "type": "object",
        "properties": {
            "code": { "type": "string" },
            "width": { "type": "integer", "minimum": 1, "maximum": 2000 },
            "take": { "type": "boolean" },
            "slot": { "type": "string", "enum": ["s1", "s0"] },
            "inputs": { "type": "array", "items": input, "maxItems": 2 },
        },
        "required": ["code"],
    });
    assert_eq!(json!(spec.arguments), expected);
    expected["properties"]["ok"] = json!({ "type": "boolean" });
    assert_eq!(json!(spec.result), expected);
}

#[tokio::test]
async fn takes_arguments_as_clients_send_them() {
    for (given, expected) in [
        (json!({ "code": "[1]", "width": "640" }), json!({ "code": "[1]", "width": 640 })),
        (json!({ "code": "", "width": 640.0 }), json!({ "code": "", "width": 640 })),
        (json!({ "code": "null", "take": "False" }), json!({ "code": "null", "take": false })),
        (json!({ "code": "x", "width": null, "take": "" }), json!({ "code": "x" })),
        (json!({ "code": "x", "slot": "S1" }), json!({ "code": "x", "slot": "s1" })),
        (
            json!({ "code": "x", "inputs": r#"[{"name": "a", "default": "2.5"}, {"name": "b"}]"# }),
            json!({ "code": "x", "inputs": [{ "name": "a", "default": 2.5 }, { "name": "b" }] }),
        ),
        (json!(r#"{"code": "x"}"#), json!({ "code": "x" })),
    ] {
        let mut expected = expected;
        expected["ok"] = true.into();
        assert_eq!(answer("echo", given).await, expected);
    }
}

#[tokio::test]
async fn names_the_argument_that_is_wrong() {
    for (given, say) in [
        (json!({ "code": null }), "`code` is missing."),
        (json!({ "code": 5 }), "`code` must be a string, not 5."),
        (json!({ "code": "", "width": 1.5 }), "`width` must be a whole number, not 1.5."),
        (json!({ "code": "", "width": "wide" }), r#"`width` must be a whole number, not "wide"."#),
        (json!({ "code": "", "width": 0 }), "`width` is 0, and the least allowed is 1."),
        (json!({ "code": "", "slot": "s9" }), r#"`slot` cannot be "s9"."#),
        (json!({ "code": "", "inputs": [{}] }), "`inputs[0].name` is missing."),
        (
            json!({ "code": "", "inputs": [1, 2, 3] }),
            "`inputs` is 3 items, and the most allowed is 2.",
        ),
        (json!([1]), "The arguments must be a JSON object, not [1]."),
    ] {
        let refusal = answer("echo", given).await;
        assert_eq!((&refusal["error"], &refusal["say"]), (&json!("bad_arguments"), &json!(say)));
    }
}

#[tokio::test]
async fn suggests_the_nearest_name() {
    assert_eq!(answer("ehco", Value::Null).await["nearest"], "echo");
    assert_eq!(answer("echo", json!({ "cod": "" })).await["hint"], "Did you mean `code`?");
    assert_eq!(answer("wip", Value::Null).await.get("nearest"), None, "safe mode hides it");
}

#[tokio::test]
async fn safe_mode_holds_on_every_route() {
    let twice = json!({ "name": "run_tool", "arguments": { "name": "wipe" } });
    for (name, arguments) in [
        ("wipe", Value::Null),
        ("sly", Value::Null),
        ("run_tool", json!({ "name": "wipe" })),
        ("run_tool", twice),
        ("list_tools", json!({ "name": "wipe" })),
    ] {
        assert_eq!(answer(name, arguments.clone()).await["error"], "safe_mode", "{name}");
        let operator = Caller::new(Role::Operator, Door::Rest, None);
        assert!(gate(Policy::default()).call(operator, name, arguments.clone()).await.is_ok());
        assert!(
            gate(Policy { safe_mode: false, ..Policy::default() })
                .call(agent(), name, arguments)
                .await
                .is_ok()
        );
    }
    let listing = answer("list_tools", Value::Null).await;
    let names: Vec<_> = listing["tools"].as_array().unwrap().iter().map(|t| &t["name"]).collect();
    assert_eq!(names, ["echo", "panics", "sly", "circle", "list_tools", "run_tool"]);
    assert_eq!(listing["tools"][0]["description"], "Echoes.");
}

#[tokio::test]
async fn run_tool_passes_pictures_on() {
    let gate = gate(Policy { safe_mode: false, ..Policy::default() });
    let success = gate.call(agent(), "run_tool", json!({ "name": "wipe" })).await.unwrap();
    assert_eq!(success.pictures, [b"png"]);
}

#[tokio::test]
async fn a_panic_or_a_circle_is_a_refusal() {
    let refusal = answer("panics", Value::Null).await;
    assert_eq!(refusal["error"], "internal");
    assert!(refusal["say"].as_str().unwrap().contains("out of cheese"));
    assert_eq!(answer("circle", Value::Null).await["error"], "too_deep");
}

#[tokio::test]
async fn a_started_call_finishes_without_its_caller() {
    type Signals = Arc<[Notify; 3]>;
    async fn slow(signals: Signals, _: Call, _: NoArguments) -> Outcome {
        let [started, resume, finished] = &*signals;
        started.notify_one();
        resume.notified().await;
        finished.notify_one();
        Ok(Success::default())
    }
    let signals = Signals::default();
    let [started, resume, finished] = &*signals;
    let mut registry = Registry::new();
    registry.add(Tool::new("slow", Toolset::Hydra, Effect::Edit, "Slow.", signals.clone(), slow));
    let gate = Gate::new(registry, Policy::default());

    tokio::select! {
        _ = gate.call(agent(), "slow", Value::Null) => panic!("it should still be waiting"),
        () = started.notified() => {}
    }
    resume.notify_one();
    gate.idle().await;
    assert!(std::pin::pin!(finished.notified()).enable());
}

fn any_json() -> impl Strategy<Value = Value> {
    let key = prop::sample::select(vec!["code", "width", "take", "slot", "inputs", "name", "é"]);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        (-5..3000).prop_map(Value::from),
        ".{0,100}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner.clone()), 0..4).prop_map(Value::from_iter),
            inner.prop_map(|value| value.to_string().into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_argument_is_taken_or_refused_briefly(
        key in prop::sample::select(vec!["code", "width", "take", "slot", "inputs"]),
        value in any_json(),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut given = json!({ "code": "" });
        given[key] = value;
        let first = runtime.block_on(answer("echo", given));
        if first["ok"] == true {
            let mut again = first.clone();
            again.as_object_mut().unwrap().remove("ok");
            prop_assert_eq!(runtime.block_on(answer("echo", again)), first);
        } else {
            prop_assert_eq!(&first["error"], "bad_arguments");
            prop_assert!(first["say"].as_str().unwrap().chars().count() < 200);
        }
    }
}
