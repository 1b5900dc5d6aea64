//! Saves, snapshots and restores. Files are copied by the deck, so that no frame waits for a disk.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tools::{Call, Effect, NoArguments, Refusal, Tool, Toolset, blocking};

use crate::{
    bridge::Bridge,
    saves::{Saved, Series},
};

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    let set = Toolset::Touchdesigner;
    let copies = "Copies the TouchDesigner project's last save to a dated snapshot. Changes since \
                  that save are not in it.";
    vec![
        Tool::new(
            "project_versions",
            set,
            Effect::Read,
            "Lists the TouchDesigner project's saved files, newest first.",
            bridge.clone(),
            |bridge, _, NoArguments {}| with_series(bridge, |series| Ok(Files { files: series.versions() })),
        )
        .with_resource("bridge://versions"),
        Tool::new(
            "bridge_save_increment",
            set,
            Effect::Edit,
            "Saves the TouchDesigner project under its next unused number. The picture stalls \
             while it saves.",
            bridge.clone(),
            save_increment,
        )
        .with_prompt(
            "save_before_editing",
            "Makes sure of a way back before a TouchDesigner project is changed.",
            &[("change", "the change that I describe")],
            "Before you make {change} in TouchDesigner:\n\
             1. Call bridge_mode. If a show is on, do not save, and stay within its rules.\n\
             2. Call bridge_save_increment, then bridge_snapshot with a label. Tell me both files.\n\
             3. Call node_snapshot on each operator that you will change.\n\
             4. Make the change, and confirm it by its effect: node_snapshot with `compare`, \
             node_errors_deep and data_pixel_sample.\n\
             If it goes wrong, tell me. I can undo each step, and bridge_restore gives a new file.",
        ),
        Tool::new("project_snapshot", set, Effect::Edit, copies, bridge.clone(), snapshot),
        Tool::new("bridge_snapshot", set, Effect::Edit, copies, bridge.clone(), snapshot),
        Tool::new(
            "bridge_snapshots",
            set,
            Effect::Read,
            "Lists the TouchDesigner project's snapshots, newest first.",
            bridge.clone(),
            |bridge, _, NoArguments {}| with_series(bridge, |series| Ok(Files { files: series.snapshots() })),
        )
        .with_resource("bridge://snapshots"),
        Tool::new(
            "bridge_restore",
            set,
            Effect::Edit,
            "Copies a snapshot to a new NAME.restored.N.toe beside the project. It opens nothing.",
            bridge.clone(),
            restore,
        ),
    ]
}

/// Works on the project that the bridge last reported, whether or not it is still open.
async fn with_series<T: Send + 'static>(
    bridge: Bridge,
    work: impl FnOnce(Series) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    blocking(move || {
        let sight = bridge.sight()?;
        work(Series::of(sight.status.as_ref().ok_or_else(|| sight.refusal())?)?)
    })
    .await
}

#[derive(Serialize, JsonSchema)]
struct Files {
    files: Vec<Saved>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Written {
    file: PathBuf,
    /// Every project file that changed.
    written: Vec<PathBuf>,
}

async fn save_increment(bridge: Bridge, call: Call, _: NoArguments) -> Result<Written, Refusal> {
    // The heartbeat may be older than a Save As.
    let open = bridge.send("project.info", json!({})).await?;
    let mut status =
        bridge.look().await.and_then(|it| it.status.clone().ok_or_else(|| it.refusal()))?;
    status.project = super::typed(open)?;
    let file = blocking(move || Series::of(&status).map(|series| series.next_file())).await?;
    let params = json!({ "file": file.to_string_lossy() });
    super::typed(bridge.send_for(&call, "project.save_new", params).await?)
}

#[derive(Deserialize, JsonSchema)]
struct SnapshotArguments {
    /// Words for the file's name.
    #[serde(default)]
    #[schemars(length(max = 50))]
    label: String,
}

#[derive(Serialize, JsonSchema)]
struct Copied {
    file: PathBuf,
    from: Saved,
}

async fn snapshot(
    bridge: Bridge,
    _: Call,
    arguments: SnapshotArguments,
) -> Result<Copied, Refusal> {
    with_series(bridge, move |series| {
        let from = series.newest()?;
        Ok(Copied { file: series.snapshot(&from, &arguments.label)?, from })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
struct RestoreArguments {
    /// A name or a file from bridge_snapshots. The newest if left out.
    snapshot: Option<String>,
}

async fn restore(bridge: Bridge, _: Call, arguments: RestoreArguments) -> Result<Copied, Refusal> {
    with_series(bridge, move |series| {
        let (all, asked) = (series.snapshots(), arguments.snapshot.as_deref());
        let is_meant = |it: &&Saved| {
            asked.is_none_or(|asked| it.name == asked || it.file.as_os_str() == asked)
        };
        let Some(from) = all.iter().find(is_meant).cloned() else {
            let meant = tools::nearest(asked.unwrap_or_default(), all.iter().map(|it| &*it.name));
            let say = "The project has no such snapshot.";
            return Err(
                Refusal::new("not_found", say, "Call bridge_snapshots.").with("nearest", meant)
            );
        };
        Ok(Copied { file: series.restore(&from)?, from })
    })
    .await
}
