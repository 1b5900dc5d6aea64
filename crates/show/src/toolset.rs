//! The `show_*` tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{
    Call, Effect, Need, NoArguments, Object, Refusal, Registry, Rule, Rules, Tool, Toolset,
    blocking,
};

use crate::{Report, Settings, Show};

pub fn register(show: &Show, registry: &mut Registry) {
    // These pass the lock, and decide for themselves what an agent may do.
    let always = |_: &Object| Need::Targets(Vec::new());
    let set = Toolset::Show;
    registry.add(Tool::new(
        "show_status",
        set,
        Effect::Read,
        "Says whether a show is on, and what you may change during it.",
        show.clone(),
        |show, call, NoArguments {}| async move { Ok(status(&show, &call, Vec::new())) },
    ));
    registry.add(Tool::new(
        "show_start",
        set,
        Effect::Tweak,
        "Locks the deck for a show, or narrows the rules of the show that is on. Agents can then \
         read and preview everything, and change only what a rule names. You cannot undo this, so \
         call it only when the person asks.",
        show.clone(),
        start,
    ).needing(always));
    registry.add(Tool::new(
        "show_end",
        set,
        Effect::Tweak,
        "Asks the operator to end the show. If your client can put a question to them, it does; \
         otherwise they end it at the deck.",
        show.clone(),
        end,
    ).needing(always));
    registry.add(Tool::new(
        "show_health",
        set,
        Effect::Read,
        "Checks what is playing: surfaces, frame rate and time, a picture that is black, solid, \
         frozen or strobing, sound, and video out.",
        show.clone(),
        health,
    ));
    registry.add(Tool::new(
        "show_journal",
        set,
        Effect::Read,
        "Lists the changes that were asked of the deck, newest first: by whom, through which door, \
         and with what outcome.",
        show.clone(),
        journal,
    ));
    registry.add(
        Tool::new(
            "show_operate",
            set,
            Effect::Tweak,
            "Allows strobes, sets the frame budget, silences alerts, or reopens what has died.",
            show.clone(),
            operate,
        )
        .for_operator(),
    );
}

#[derive(Serialize, JsonSchema)]
struct Status {
    /// Whether a show is on.
    on: bool,
    /// When that last changed.
    since: String,
    /// The rules.
    allow: Vec<String>,
    /// What you may do now.
    say: String,
    safe_mode: bool,
    #[serde(flatten)]
    settings: Settings,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

fn status(show: &Show, call: &Call, mut notes: Vec<String>) -> Status {
    let state = show.0.lock.state();
    let allow = state.allow.texts();
    let say = match (state.on, call.caller.is_operator()) {
        (false, _) => "No show is on, so nothing is locked.".into(),
        (true, is_operator) => {
            let who = if is_operator { "Agents" } else { "You" };
            let has_blocks = state.allow.iter().any(|rule| matches!(rule, Rule::Block(_)));
            let limits = if has_blocks {
                " A block may draw only to the outputs that it has, and cannot change the clock, \
                 the size or what is shown."
            } else {
                ""
            };
            let what = if allow.is_empty() {
                "nothing".into()
            } else {
                format!("only {}", allow.join(", "))
            };
            format!(
                "A show is on. {who} may read and preview everything, and change {what}.{limits}"
            )
        }
    };
    notes.extend(state.fault.map(|fault| format!("{fault}.")));
    let safe_mode = call.gate().policy().safe_mode;
    Status {
        on: state.on,
        since: state.since,
        allow,
        say,
        safe_mode,
        settings: state.settings,
        notes,
    }
}

/// Answers only once every system obeys the new mode.
async fn settled(show: &Show, call: &Call, note: Option<String>) -> Status {
    show.refresh_banner();
    let mode = show.mode().borrow().clone();
    let mut notes = Vec::from_iter(note);
    for system in show.0.watchdog.systems() {
        notes.extend(system.settle(mode.clone()).await);
    }
    status(show, call, notes)
}

#[derive(Deserialize, JsonSchema)]
struct StartArguments {
    /// What agents may change: `block:NAME`, `knob:NAME`, `knob:NAME=0..0.5`, `object:NAME`,
    /// `/path:Parameter`, or a tool's name. A NAME may hold * and ?.
    #[serde(default)]
    allow: Vec<String>,
}

async fn start(show: Show, call: Call, arguments: StartArguments) -> Result<Status, Refusal> {
    let rules = Rules::parse(&arguments.allow)?;
    for rule in rules.iter() {
        if let Rule::Tool(name) = rule {
            let found = call.gate().describe(&call.caller, name);
            found.map_err(|refusal| Refusal::new("bad_rule", refusal.say, refusal.hint))?;
        }
    }
    let own = show.clone();
    let note = blocking(move || own.0.lock.start(rules)).await?;
    Ok(settled(&show, &call, note).await)
}

async fn end(show: Show, call: Call, NoArguments {}: NoArguments) -> Result<Status, Refusal> {
    if !show.is_on() {
        return Ok(status(&show, &call, Vec::new()));
    }
    if !call.caller.is_operator() {
        let refusal = Refusal::new(
            "show_locked",
            "Only the operator can end a show. It is still on.",
            "Ask the person at the deck, and carry on within the rules.",
        );
        return Err(refusal.with(tools::ASKS_TO_END, true));
    }
    let own = show.clone();
    let note = blocking(move || own.0.lock.end()).await;
    Ok(settled(&show, &call, note).await)
}

#[derive(Deserialize, JsonSchema)]
struct HealthArguments {
    /// How many past alerts to list.
    #[serde(default)]
    #[schemars(range(max = 1000))]
    log: usize,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    #[serde(flatten)]
    report: Report,
    /// Alerts as they were raised and cleared, newest first.
    log: Option<Vec<Object>>,
}

async fn health(show: Show, _: Call, arguments: HealthArguments) -> Result<Checked, Refusal> {
    let report = show.health().await;
    Ok(Checked { report, log: (arguments.log > 0).then(|| show.0.watchdog.log(arguments.log)) })
}

#[derive(Deserialize, JsonSchema)]
struct JournalArguments {
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 1000))]
    limit: usize,
    /// Only entries with a lower id, to read further back.
    before: Option<u64>,
    /// Only this tool's.
    tool: Option<String>,
    /// Only what was refused.
    #[serde(default)]
    refused: bool,
}

fn default_limit() -> usize {
    30
}

#[derive(Serialize, JsonSchema)]
struct Entries {
    /// Each has `id`, `time`, `role`, `door`, `client`, `tool`, `arguments` (cut short) and
    /// `outcome`, which is `ok` or a refusal's code.
    entries: Vec<Object>,
}

async fn journal(show: Show, _: Call, arguments: JournalArguments) -> Result<Entries, Refusal> {
    let JournalArguments { limit, before, tool, refused } = arguments;
    let is_wanted = move |entry: &Object| {
        let text = |name| entry.get(name).and_then(|value| value.as_str());
        before.is_none_or(|before| entry.get("id").and_then(|id| id.as_u64()) < Some(before))
            && tool.as_deref().is_none_or(|tool| text("tool") == Some(tool))
            && !(refused && text("outcome") == Some("ok"))
    };
    let entries = blocking(move || show.0.journal.newest(limit, is_wanted)).await;
    Ok(Entries { entries })
}

#[derive(Deserialize, JsonSchema)]
struct OperateArguments {
    /// Whether agents may play what flashes past the broadcast rule.
    allow_strobes: Option<bool>,
    /// The rate that the picture must keep. Its frame time is the budget.
    #[schemars(range(min = 1, max = 240))]
    fps: Option<f64>,
    /// Silences the present alerts, each until it has cleared.
    #[serde(default)]
    dismiss: bool,
    /// Brings back each system whose process has gone.
    #[serde(default)]
    reopen: bool,
}

async fn operate(show: Show, call: Call, arguments: OperateArguments) -> Result<Status, Refusal> {
    let OperateArguments { allow_strobes, fps, dismiss, reopen } = arguments;
    let mut notes = Vec::new();
    if allow_strobes.is_some() || fps.is_some() {
        let change = move |settings: &mut Settings| {
            settings.allow_strobes = allow_strobes.unwrap_or(settings.allow_strobes);
            settings.fps = fps.unwrap_or(settings.fps);
        };
        let own = show.clone();
        notes.extend(blocking(move || own.0.lock.set(change)).await);
    }
    if dismiss {
        show.0.watchdog.dismiss_alerts();
    }
    for system in show.0.watchdog.systems().iter().filter(|_| reopen) {
        notes.extend(system.reopen().await);
    }
    show.refresh_banner();
    Ok(status(&show, &call, notes))
}
