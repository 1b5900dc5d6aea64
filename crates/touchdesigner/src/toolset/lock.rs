//! The deck's show lock and watchdog, under touchbridge's names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use show::Health;
use tools::{Call, Effect, Need, NoArguments, Object, Refusal, Rules, Success, Tool, Toolset};

use super::typed;
use crate::{
    bridge::Bridge,
    mode::{self, Allowed},
    status::{LockView, State},
    watch::check_output,
};

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    let set = Toolset::Touchdesigner;
    vec![
        Tool::new(
            "bridge_mode",
            set,
            Effect::Read,
            "Says whether a show is on, as the deck and TouchDesigner each see it, and which \
             parameters its rules open.",
            bridge.clone(),
            |bridge, call, NoArguments {}| async move {
                report(&bridge, call.nested("show_status", Value::Null).await?).await
            },
        ),
        Tool::new(
            "bridge_set_mode",
            set,
            Effect::Tweak,
            "`show` is show_start, and locks the whole deck: you cannot undo it, so call it only \
             when the person asks. `prep` is show_end, which only the operator can do.",
            bridge.clone(),
            set_mode,
        )
        .needing(|_| Need::Nothing),
        Tool::new(
            "bridge_health",
            set,
            Effect::Read,
            "Checks TouchDesigner: whether it runs and answers, its frame rate, frame time and \
             drops, and an output that is black, solid or frozen.",
            bridge.clone(),
            health,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Report {
    /// `show` or `prep`.
    mode: &'static str,
    allow: Vec<String>,
    /// Absent if it does not answer.
    touchdesigner: Option<LockView>,
    /// The parameters that each rule opens now.
    matches: Option<Object>,
    notes: Option<Value>,
}

async fn report(bridge: &Bridge, show: Success) -> Result<Report, Refusal> {
    #[derive(Deserialize)]
    struct Pong {
        lock: LockView,
    }
    #[derive(Deserialize)]
    struct Expanded {
        matches: Vec<Value>,
    }
    let rules = bridge.mode.borrow().rules.clone();
    let mut report = Report {
        mode: mode::name(rules.as_ref()),
        allow: rules.as_ref().map(Rules::texts).unwrap_or_default(),
        touchdesigner: None,
        matches: None,
        notes: show.fields.get("notes").cloned(),
    };
    if !bridge.look().await.is_ok_and(|sight| sight.state == State::Ok) {
        return Ok(report);
    }
    let pong = bridge.send("system.ping", json!({})).await.and_then(typed::<Pong>);
    report.touchdesigner = pong.ok().map(|pong| pong.lock);
    let (texts, parameters): (Vec<_>, Vec<_>) = (rules.iter().flat_map(Rules::iter))
        .filter_map(|rule| Some((rule.to_string(), Allowed::from_rule(rule)?)))
        .unzip();
    if report.touchdesigner.is_some() && !texts.is_empty() {
        let expanded = bridge.send("show.expand", json!({ "parameters": parameters })).await;
        let expanded = expanded.and_then(typed::<Expanded>).ok();
        report.matches = expanded.map(|it| texts.into_iter().zip(it.matches).collect());
    }
    Ok(report)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Show,
    Prep,
}

#[derive(Deserialize, JsonSchema)]
struct ModeArguments {
    mode: Wanted,
    /// Rules, such as `/project1/master:Opacity` or `/project1/fx*:Mix=0..1`.
    #[serde(default)]
    allow: Vec<String>,
    /// Has no effect: no phrase ends a show.
    #[serde(rename = "confirm")]
    _confirm: Option<String>,
}

async fn set_mode(bridge: Bridge, call: Call, arguments: ModeArguments) -> Result<Report, Refusal> {
    let show = match arguments.mode {
        Wanted::Show => call.nested("show_start", json!({ "allow": arguments.allow })).await?,
        Wanted::Prep => call.nested("show_end", Value::Null).await?,
    };
    report(&bridge, show).await
}

#[derive(Deserialize, JsonSchema)]
struct HealthArguments {
    /// A TOP to check this once, beside the one in the settings.
    output: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    healthy: bool,
    alerts: Vec<Value>,
    figures: Object,
}

async fn health(
    bridge: Bridge,
    call: Call,
    arguments: HealthArguments,
) -> Result<Checked, Refusal> {
    bridge.folder()?;
    let all = Value::from(call.nested("show_health", Value::Null).await?.fields);
    let Some(figures) = all["systems"]["touchdesigner"].as_object() else {
        let say = "The watchdog does not watch TouchDesigner.";
        let hint = r#"Remove "watch": false from config.json, or call bridge_status."#;
        return Err(Refusal::new("not_watched", say, hint));
    };
    let raised =
        ["alerts", "dismissed"].into_iter().filter_map(|list| all[list].as_array()).flatten();
    let mut alerts: Vec<_> = raised.filter(|it| it["system"] == "touchdesigner").cloned().collect();
    let mut figures = figures.clone();
    if let Some(output) = arguments.output.filter(|it| Some(it) != bridge.settings.output.as_ref())
    {
        let mut health = Health::default();
        check_output(&bridge, &output, None, &mut health).await;
        alerts.extend(health.alerts.iter().map(|alert| json!(alert)));
        figures.extend(health.figures);
    }
    Ok(Checked { healthy: alerts.is_empty(), alerts, figures })
}
