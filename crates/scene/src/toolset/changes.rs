//! `scene_mark` and `scene_diff`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tools::{Call, Effect, Object, Refusal, Tool, blocking};

use super::{Answer, Tools, default_to, typed, wire};
use crate::{
    Scenes,
    diff::{self, Diff, Snapshot},
};

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.tool(
            "scene_mark",
            Effect::Read,
            "Remembers the scene as it is now, for scene_diff. The deck keeps the last 8 marks.",
            mark,
        ),
        tools.tool(
            "scene_diff",
            Effect::Read,
            "What was added, removed or changed since scene_mark: objects, materials, lights and \
             the camera. It works across a reload, to show what an edit of the code did.",
            compare,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Mark {
    /// A name, to keep several marks.
    #[serde(default = "default_mark")]
    #[schemars(length(max = 64))]
    mark: String,
}

fn default_mark() -> String {
    "default".into()
}

#[derive(Serialize, JsonSchema)]
struct Marked {
    mark: String,
    /// How many objects and materials were noted.
    count: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'static str>,
}

#[derive(Deserialize, JsonSchema)]
struct Comparison {
    #[serde(flatten)]
    since: Mark,
    /// The most to list of each of added, removed and changed.
    #[serde(default = "default_to::<50>")]
    #[schemars(range(min = 1, max = 1000))]
    limit: u32,
}

#[derive(Serialize, JsonSchema)]
struct Compared {
    #[serde(flatten)]
    diff: Diff,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'static str>,
}

const PARTIAL: &str = "An OHZI app lists at most 2000 objects, 20 levels deep; the rest is unseen.";
const RELOADED: &str = "The mark is from another page or load.";

async fn snapshot(scenes: &Scenes) -> Result<Snapshot, Refusal> {
    let page = scenes.page().await?;
    let snapshot = if page.is_script {
        let rows = page.ask("snapshot", &Object::new()).await?;
        blocking(|| typed("snapshot", rows)).await?
    } else {
        let everything = wire(json!({"depth": 20, "max_nodes": 2000}));
        Snapshot::of_tree(page.ask("inspect_scene", &everything).await?)
    };
    Ok(Snapshot { page: page.id, ..snapshot })
}

async fn mark(scenes: Scenes, _: Call, Mark { mark }: Mark) -> Result<Answer<Marked>, Refusal> {
    let now = snapshot(&scenes).await?;
    let (page, count) = (now.page, now.rows.len());
    let notes = now.is_partial.then_some(PARTIAL).into_iter().collect();
    scenes.0.marks.lock().set(&mark, now);
    Ok(Answer { result: Marked { mark, count, notes }, page })
}

async fn compare(scenes: Scenes, _: Call, asked: Comparison) -> Result<Answer<Compared>, Refusal> {
    let then = scenes.0.marks.lock().get(&asked.since.mark);
    let Some(then) = then else {
        scenes.page().await?;
        let say = format!("There is no mark called {:?}.", asked.since.mark);
        let marks = scenes.0.marks.lock().names();
        return Err(Refusal::new("not_found", say, "Call scene_mark first.").with("marks", marks));
    };
    let now = snapshot(&scenes).await?;
    blocking(move || {
        let notes =
            [(then.is_partial || now.is_partial, PARTIAL), (then.page != now.page, RELOADED)];
        let notes =
            notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        let diff = diff::compare(&then, &now, asked.limit as usize);
        Ok(Answer { result: Compared { diff, notes }, page: now.page })
    })
    .await
}
