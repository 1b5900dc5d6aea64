//! Tools whose arguments and results pass between the caller and the bridge as they are.

use std::{
    borrow::Cow,
    marker::PhantomData,
    time::{Duration, Instant},
};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tools::{Call, Effect, Object, Outcome, Reply, Success, Tool, Toolset};

use crate::bridge::Bridge;

/// Declares tools as `name: Effect (arguments) -> (result);`, each under its description.
macro_rules! routed {
    ($bridge:expr; $(
        $(#[doc = $description:literal])+
        $name:ident: $effect:ident
        ($($(#[$about:meta])* $argument:ident: $kind:ty),* $(,)?)
        -> ($($field:ident: $holds:ty),* $(,)?) $(+ $picture:ident)?;
    )*) => {
        vec![$({
            #[derive(schemars::JsonSchema)]
            #[allow(dead_code, reason = "it only states the schema")]
            struct Arguments { $($(#[$about])* $argument: $kind),* }

            #[derive(serde::Serialize, schemars::JsonSchema)]
            struct Answer { $($field: $holds),* }

            const HAS_PICTURE: bool = !stringify!($($picture)?).is_empty();
            $crate::toolset::routed::tool::<Arguments, Answer, HAS_PICTURE>(
                $bridge,
                stringify!($name),
                tools::Effect::$effect,
                concat!($($description),+),
            )
        }),*]
    };
}

/// Arguments that the gate has checked against the schema of `A`.
struct Given<A>(Object, PhantomData<A>);

impl<'de, A> Deserialize<'de> for Given<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Object::deserialize(deserializer).map(|arguments| Self(arguments, PhantomData))
    }
}

impl<A: JsonSchema> JsonSchema for Given<A> {
    fn schema_name() -> Cow<'static, str> {
        A::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        A::json_schema(generator)
    }
}

/// A result of the form of `R`, which the tests hold the bridge to.
struct Passed<R, const HAS_PICTURE: bool>(Success, PhantomData<R>);

impl<R: Serialize + JsonSchema, const HAS_PICTURE: bool> Reply for Passed<R, HAS_PICTURE> {
    const MAY_HAVE_PICTURES: bool = HAS_PICTURE;

    fn schema() -> Object {
        <R as Reply>::schema()
    }

    fn into_outcome(self) -> Outcome {
        Ok(self.0)
    }
}

pub fn tool<A: JsonSchema, R: Serialize + JsonSchema, const HAS_PICTURE: bool>(
    bridge: &Bridge,
    name: &'static str,
    effect: Effect,
    description: &str,
) -> Tool {
    let handler = move |bridge, call: Call, Given(arguments, _): Given<A>| async move {
        let success = forward(bridge, &call, name, arguments).await?;
        Ok(Passed::<R, HAS_PICTURE>(success, PhantomData))
    };
    let tool =
        Tool::new(name, Toolset::Touchdesigner, effect, description, bridge.clone(), handler);
    if effect == Effect::Read { tool } else { tool.needing(move |it| super::need(name, it)) }
}

/// Whether the bridge's result is the tool's whole answer, so that it can be one step of many.
pub fn is_all_inside(tool: &str, arguments: &Object) -> bool {
    const PARTLY_OUTSIDE: [&str; 5] = [
        "measure_gpu",
        "measure_verify",
        "render_screenshot",
        "project_snapshot",
        "project_versions",
    ];
    !PARTLY_OUTSIDE.contains(&tool) && arguments.get("picture") != Some(&Value::Bool(true))
}

async fn forward(bridge: Bridge, call: &Call, tool: &str, arguments: Object) -> Outcome {
    let method = super::method_of(tool).unwrap_or_default();
    let began = Instant::now();
    let mut success = bridge.send_for(call, &method, arguments.into()).await?;
    let fields = &mut success.fields;
    match tool {
        "measure_verify" => fields.insert("round_trip_ms".into(), milliseconds(began).into()),
        "measure_gpu" => fields.insert("nvidia".into(), json!(nvidia().await)),
        _ => None,
    };
    Ok(success)
}

fn milliseconds(since: Instant) -> f64 {
    (since.elapsed().as_secs_f64() * 1e4).round() / 10.0
}

/// `None` on a machine without NVIDIA's driver.
async fn nvidia() -> Option<Vec<Value>> {
    let mut command = tokio::process::Command::new("nvidia-smi");
    child::keep_apart(command.as_std_mut());
    command.arg("--query-gpu=utilization.gpu,memory.used,memory.total,name");
    command.arg("--format=csv,noheader,nounits").kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_secs(3), command.output()).await.ok()?.ok()?;
    let card = |line: &str| {
        let mut cells = line.splitn(4, ',').map(str::trim);
        let mut number = || cells.next()?.parse::<f64>().ok();
        let (busy, used, total) = (number(), number(), number());
        json!({ "name": cells.next(), "busy_percent": busy, "memory_mb": used, "memory_total_mb": total })
    };
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).lines().map(card).collect())
}
