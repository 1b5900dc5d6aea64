//! Starts TouchDesigner. Nothing here ends one.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use tools::Refusal;

use crate::{
    bridge::{Bridge, STARTING_SECONDS, Sight},
    now,
    status::State,
};

/// A project that crashes as it loads is not opened for ever.
const MAX_LAUNCHES: usize = 3;
const LAUNCH_WINDOW_SECONDS: f64 = 300.0;
/// By then a second TouchDesigner has taken the folder over, if there is one.
const HANDOVER: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub struct Launches {
    /// In Unix seconds.
    times: Vec<f64>,
    child: Option<Child>,
}

impl Launches {
    /// Whether a TouchDesigner that we started is still to be heard from.
    pub fn is_pending(&mut self, last_beat: f64) -> bool {
        // macOS's `open` ends at once, and well.
        let has_failed = self.child.as_mut().is_some_and(|child| match child.try_wait() {
            Ok(Some(exit)) => !(exit.success() && cfg!(target_os = "macos")),
            _ => false,
        });
        let is_recent = |time: &f64| *time > last_beat && now() - time < STARTING_SECONDS;
        !has_failed && self.times.last().is_some_and(is_recent)
    }
}

/// Like [`Bridge::sight`], but `Off` only once no other TouchDesigner can take over.
pub fn settled_sight(bridge: &Bridge) -> Result<Sight, Refusal> {
    let sight = bridge.sight()?;
    if sight.state != State::Off || sight.status.is_none() {
        return Ok(sight);
    }
    std::thread::sleep(HANDOVER);
    bridge.sight()
}

/// Opens `project`. `sight` must have found TouchDesigner off.
pub fn open(bridge: &Bridge, sight: &Sight, project: &Path) -> Result<(), Refusal> {
    let mut launches = bridge.launches.lock();
    if launches.is_pending(sight.status.as_ref().map_or(0.0, |status| status.time)) {
        return Ok(());
    }
    launches.times.retain(|time| now() - time < LAUNCH_WINDOW_SECONDS);
    if launches.times.len() >= MAX_LAUNCHES {
        let say = format!("TouchDesigner was started {MAX_LAUNCHES} times in five minutes.");
        return Err(Refusal::new("keeps_ending", say, "Open it by hand, to see why it ends."));
    }
    let hint = r#"Name the program as "executable" under "touchdesigner" in config.json."#;
    let program =
        bridge.settings.executable.clone().or_else(|| last_seen(sight)).or_else(installed);
    let program =
        program.ok_or(Refusal::new("not_installed", "TouchDesigner was not found.", hint))?;
    let mut command = command(&program);
    command.arg(project).env("TOUCHBRIDGE_DIR", &sight.folder);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    child::keep_secrets(&mut command);
    child::keep_apart(&mut command);
    let began = now();
    launches.child = Some(command.spawn().map_err(|error| {
        Refusal::new("not_installed", format!("{} cannot run: {error}.", program.display()), hint)
    })?);
    launches.times.push(began);
    Ok(())
}

fn command(program: &Path) -> Command {
    let is_bundle = |path: &&Path| path.extension().is_some_and(|kind| kind == "app");
    match program.ancestors().find(is_bundle).filter(|_| cfg!(target_os = "macos")) {
        Some(bundle) => {
            let mut open = Command::new("open");
            open.args(["-n", "-a"]).arg(bundle);
            open
        }
        None => Command::new(program),
    }
}

/// The very build that ran the project.
fn last_seen(sight: &Sight) -> Option<PathBuf> {
    let app = &sight.status.as_ref()?.app;
    let name = if app.product.contains("Player") { "TouchPlayer" } else { "TouchDesigner" };
    Some(app.bin.join(format!("{name}{}", std::env::consts::EXE_SUFFIX))).filter(|it| it.is_file())
}

fn installed() -> Option<PathBuf> {
    let (folder, inside) = if cfg!(windows) {
        (Path::new(&std::env::var_os("ProgramFiles")?).join("Derivative"), r"bin\TouchDesigner.exe")
    } else {
        ("/Applications".into(), "Contents/MacOS/TouchDesigner")
    };
    let programs = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path().join(inside));
    programs.filter(|program| program.is_file()).max()
}
