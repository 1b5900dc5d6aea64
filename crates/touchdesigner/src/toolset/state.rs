//! Whether TouchDesigner is there, and starting it when it is not.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tools::{Call, Effect, NoArguments, Object, Refusal, Tool, Toolset, blocking};

use super::typed;
use crate::{
    INSTALL_HINT,
    bridge::{Bridge, Sight},
    installer::{self, BUILD},
    launch,
    saves::Series,
    status::{LockView, Project, State},
};

pub fn tools(bridge: &Bridge) -> Vec<Tool> {
    let set = Toolset::Touchdesigner;
    vec![
        Tool::new(
            "bridge_status",
            set,
            Effect::Read,
            "Says whether TouchDesigner answers, with its project, lock and figures. Start here. \
             After a change, confirm it by its effect (par_get, data_pixel_sample, measure_verify) \
             before you report success.",
            bridge.clone(),
            status,
        ),
        Tool::new(
            "bridge_state",
            set,
            Effect::Read,
            "TouchDesigner in a word: ok, busy, starting, down (running but silent) or off.",
            bridge.clone(),
            |bridge: Bridge, _, NoArguments {}| async move { Ok(Brief::of(&bridge.look().await?)) },
        ),
        Tool::new(
            "bridge_router_version",
            set,
            Effect::Read,
            "The version and the methods of the bridge inside TouchDesigner.",
            bridge.clone(),
            version,
        ),
        Tool::new(
            "bridge_ensure_alive",
            set,
            Effect::Edit,
            "Opens the newest save of the last project if TouchDesigner is not running, and waits \
             for it to answer. It never ends one that runs.",
            bridge.clone(),
            |bridge, call, Wait { wait_seconds }| start(bridge, call, None, wait_seconds),
        ),
        Tool::new(
            "bridge_open_show",
            set,
            Effect::Edit,
            "Opens a .toe in TouchDesigner, which must not be running, and waits for it to answer.",
            bridge.clone(),
            |bridge, call, Open { file, wait }| start(bridge, call, Some(file), wait.wait_seconds),
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Brief {
    state: State,
    say: String,
    hint: Option<String>,
}

impl Brief {
    fn of(sight: &Sight) -> Self {
        Self { state: sight.state, say: format!("{}.", sight.say()), hint: sight.hint() }
    }
}

#[derive(Serialize, JsonSchema)]
struct Full {
    alive: bool,
    #[serde(flatten)]
    brief: Brief,
    folder: PathBuf,
    /// This and the rest are from the last heartbeat.
    heartbeat_age_seconds: Option<f64>,
    pid: Option<u32>,
    project: Option<Project>,
    lock: Option<LockView>,
    figures: Option<Object>,
    notices: Vec<String>,
}

fn other_build(build: &str) -> Option<String> {
    (build != *BUILD).then(|| format!("The bridge is from another release. {INSTALL_HINT}"))
}

async fn status(bridge: Bridge, _: Call, _: NoArguments) -> Result<Full, Refusal> {
    let sight = bridge.look().await?;
    let status = sight.status.as_ref();
    let outdated = status.and_then(|status| other_build(&status.build));
    Ok(Full {
        alive: sight.state == State::Ok,
        brief: Brief::of(&sight),
        heartbeat_age_seconds: status.map(|status| (status.age() * 100.0).round() / 100.0),
        pid: status.map(|status| status.pid),
        project: status.map(|status| status.project.clone()),
        lock: status.map(|status| status.lock.clone()),
        figures: status.map(|status| status.figures.clone()),
        notices: outdated.into_iter().chain(installer::warning(&sight.folder)).collect(),
        folder: sight.folder,
    })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Version {
    format: u64,
    build: String,
    methods: Vec<String>,
    notice: Option<String>,
}

async fn version(bridge: Bridge, _: Call, _: NoArguments) -> Result<Version, Refusal> {
    let version: Version = typed(bridge.send("system.version", json!({})).await?)?;
    Ok(Version { notice: other_build(&version.build), ..version })
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    #[serde(default = "usual_wait")]
    #[schemars(range(min = 0, max = 100))]
    wait_seconds: f64,
}

fn usual_wait() -> f64 {
    45.0
}

#[derive(Deserialize, JsonSchema)]
struct Open {
    /// The whole path of a .toe.
    file: PathBuf,
    #[serde(flatten)]
    wait: Wait,
}

#[derive(Serialize, JsonSchema)]
struct Started {
    state: State,
    /// Absent if TouchDesigner was running already.
    opened: Option<PathBuf>,
}

fn launch_if_off(
    bridge: &Bridge,
    call: &Call,
    file: Option<PathBuf>,
) -> Result<Option<PathBuf>, Refusal> {
    let sight = launch::settled_sight(bridge)?;
    let project = match (file, sight.state) {
        (Some(file), State::Off) => {
            let is_project = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toe"));
            if !(is_project && file.is_absolute() && file.is_file()) {
                let say = format!("{} is not the whole path of a .toe file.", file.display());
                return Err(Refusal::new("not_found", say, "project_versions lists the saves."));
            }
            file
        }
        (Some(_), _) => {
            let say = "TouchDesigner is running, and its unsaved work could be lost.";
            return Err(Refusal::new("already_running", say, "Ask the person to quit it first."));
        }
        (None, State::Off) => {
            let say = "No project has been seen yet.";
            let unknown = || Refusal::new("not_found", say, "Name one to bridge_open_show.");
            Series::of(sight.status.as_ref().ok_or_else(unknown)?)?.newest()?.file
        }
        (None, _) => return Ok(None),
    };
    call.readmit()?;
    launch::open(bridge, &sight, &project)?;
    Ok(Some(project))
}

async fn start(
    bridge: Bridge,
    call: Call,
    file: Option<PathBuf>,
    seconds: f64,
) -> Result<Started, Refusal> {
    let (launcher, began) = (bridge.clone(), Instant::now());
    let opened = blocking(move || launch_if_off(&launcher, &call, file)).await?;
    loop {
        let sight = bridge.look().await?;
        match sight.state {
            State::Ok => return Ok(Started { state: sight.state, opened }),
            State::Starting | State::Busy if began.elapsed().as_secs_f64() < seconds => {}
            _ => return Err(sight.refusal().with("opened", opened)),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
