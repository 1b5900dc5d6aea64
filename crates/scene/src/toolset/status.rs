//! Who is connected and how they are: `ohzi_status`, `scene_select`, the console and performance.

use std::{sync::atomic::Ordering, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use tools::{Call, Effect, Object, Refusal, Tool};

use super::{Answer, Change, Changed, Command, Nothing, Tools, default_to, typed};
use crate::{Scenes, page::Page, port::Listening};

const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.tool(
            "ohzi_status",
            Effect::Read,
            "Which three.js or OHZI pages are connected, and the driven one's view, canvas and \
             versions. Call it first: with no app, it says how to connect one.",
            status,
        ),
        tools.tool(
            "scene_select",
            Effect::Tweak,
            "Chooses which connected page the scene tools drive, until it closes or reloads. \
             Without `page`, they drive the newest again.",
            select,
        ),
        tools.tool(
            "get_console",
            Effect::Read,
            "The app's latest console output and uncaught errors. Pass the last `seq` that you saw \
             as `since` to get only what is new.",
            console,
        ),
        tools.reading::<Nothing, Performance>(
            "get_performance",
            "The app's frame rate, canvas size, draw calls, triangles, geometries and textures.",
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    page: u64,
    /// `ohzi` for OHZI's dev bridge, or `scene.js`.
    via: &'static str,
    url: Option<String>,
    title: Option<String>,
}

impl Listed {
    fn of(page: &Page) -> Self {
        let text = |key| page.app.get(key).and_then(Value::as_str).map(|it| format!("{it:.200}"));
        Self {
            page: page.id,
            via: if page.is_script { "scene.js" } else { "ohzi" },
            url: text("url").or_else(|| page.origin.clone()),
            title: text("title").filter(|title| !title.is_empty()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Status {
    connected: bool,
    /// The driven page.
    page: Option<u64>,
    /// The driven page's `active_view`, `has_camera`, `canvas` and versions.
    app: Option<Object>,
    pages: Vec<Listed>,
    /// Where OHZI apps connect.
    port: Option<u16>,
    /// What is wrong, and what to do.
    notes: Vec<String>,
}

async fn status(scenes: Scenes, _: Call, _: Nothing) -> Result<Status, Refusal> {
    let driven = scenes.page().await;
    let (roster, port) = (scenes.0.pages.roster(), scenes.0.port.state());
    let mut status = Status {
        connected: driven.is_ok(),
        page: None,
        app: None,
        pages: roster.pages.iter().map(|page| Listed::of(page)).collect(),
        port: if let Listening::On(port) = port { Some(port) } else { None },
        notes: Vec::new(),
    };
    let page = match driven {
        Ok(page) => page,
        Err(refusal) => return Ok(Status { notes: vec![refusal.say, refusal.hint], ..status }),
    };
    let mut app = page.app.clone();
    match page.exchange("status", &Object::new(), STATUS_TIMEOUT).await {
        Ok(reply) => app.extend(typed::<Object>("status", reply.result).unwrap_or_default()),
        Err(refusal) => {
            status.notes.push(format!("`app` is as it was on connecting. {}", refusal.say));
        }
    }
    if page.is_script && app.get("has_camera") == Some(&false.into()) {
        let note = "Nothing has been drawn since scene.js loaded. Its tag must come before the \
                    app's scripts; get_console shows the app's errors.";
        status.notes.push(note.into());
    }
    status.notes.extend(roster.turned_away.map(|why| why.reason));
    if let Listening::Failed(problem) = port {
        status.notes.push(problem);
    }
    Ok(Status { page: Some(page.id), app: Some(app), ..status })
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    /// A number from ohzi_status's `pages`.
    page: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct Chosen {
    pages: Vec<Listed>,
}

async fn select(scenes: Scenes, _: Call, change: Change<Choice>) -> Changed<Chosen> {
    let pages =
        || scenes.0.pages.roster().pages.iter().map(|it| Listed::of(it)).collect::<Vec<_>>();
    let exists = scenes.0.pages.select(change.asked.page);
    let page = scenes.page().await?;
    if !exists {
        let say = format!("No page has the number {}.", change.asked.page.unwrap_or_default());
        return Err(Refusal::new("not_found", say, "Choose from `pages`.").with("pages", pages()));
    }
    Ok(scenes.done(&page, Chosen { pages: pages() }, change.capture).await)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    Log,
    Info,
    Warn,
    Error,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ConsoleQuery {
    /// Only entries of exactly this level.
    level: Option<Level>,
    /// How many of the newest to return.
    #[serde(default = "default_to::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: u32,
    /// Only entries with a higher `seq`.
    since: Option<u64>,
}

impl Command for ConsoleQuery {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ConsoleEntry {
    seq: u64,
    level: String,
    message: String,
    /// In epoch milliseconds.
    at: Option<Number>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Console {
    entries: Vec<ConsoleEntry>,
    /// How many older entries the page no longer holds.
    dropped: Option<u64>,
    total: Option<u64>,
    capacity: Option<u64>,
    /// `since` was from before a reload, so it was not applied.
    restarted: Option<bool>,
}

async fn console(
    scenes: Scenes,
    _: Call,
    mut query: ConsoleQuery,
) -> Result<Answer<Console>, Refusal> {
    let page = scenes.page().await?;
    // A reload starts `seq` again, and an old cursor would hide the new page's first errors.
    let is_later_page = *scenes.0.first_console.get_or_init(|| page.id) != page.id;
    let handed_out = page.console_seq.load(Ordering::Relaxed);
    let stale = query.since.take_if(|since| is_later_page && *since > handed_out);
    let mut result: Console =
        typed("get_console", page.ask("get_console", &query.to_wire()).await?)?;
    let newest = result.entries.iter().map(|entry| entry.seq).max().max(result.total);
    page.console_seq.fetch_max(newest.unwrap_or_default(), Ordering::Relaxed);
    result.restarted = stale.map(|_| true);
    Ok(Answer { result, page: page.id })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Performance {
    fps: Option<Number>,
    smooth_fps: Option<Number>,
    frame_ms: Option<Number>,
    elapsed_s: Option<Number>,
    canvas: Option<Object>,
    draw_calls: Option<Number>,
    triangles: Option<Number>,
    geometries: Option<Number>,
    textures: Option<Number>,
    /// The app is not drawing now: it renders on demand, is hidden, or has stopped.
    idle: Option<bool>,
    #[serde(flatten)]
    more: Object,
}
