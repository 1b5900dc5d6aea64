//! TouchDesigner among the system's processes.

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

fn look(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Some(system)
}

fn is_alive(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

/// Whether the process that had this id at that time still runs. In doubt, it does.
pub fn lives(pid: u32, at_unix_seconds: f64) -> bool {
    // Start times are rounded, and drift when the clock is set.
    const SLACK_SECONDS: f64 = 60.0;
    let pid = Pid::from_u32(pid);
    look(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing()).is_none_or(|system| {
        let is_same = |it: &Process| (it.start_time() as f64) < at_unix_seconds + SLACK_SECONDS;
        system.process(pid).is_some_and(|process| is_alive(process) && is_same(process))
    })
}

/// When the youngest TouchDesigner or TouchPlayer started, in Unix seconds.
pub fn newest_start() -> Option<f64> {
    let everything = look(ProcessesToUpdate::All, ProcessRefreshKind::nothing())?;
    let named =
        everything.processes().values().filter(|it| is_application(&it.name().to_string_lossy()));
    let pids: Vec<_> = named.map(Process::pid).collect();
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let is_helper =
        |it: &Process| it.cmd().iter().any(|word| word.to_string_lossy().starts_with("--type="));
    let system = look(ProcessesToUpdate::Some(&pids), details)?;
    let running = system.processes().values().filter(|it| is_alive(it) && !is_helper(it));
    running.map(Process::start_time).max().map(|start| start as f64)
}

fn is_application(name: &str) -> bool {
    let name = name.to_lowercase();
    let bare = name.trim_end_matches(".exe").trim_end_matches("099");
    bare == "touchdesigner" || bare == "touchplayer"
}

#[cfg(test)]
mod tests {
    use super::{is_application, lives};

    #[test]
    fn tells_the_application_from_its_helpers() {
        for name in ["TouchDesigner.exe", "TouchDesigner099.exe", "TouchPlayer"] {
            assert!(is_application(name), "{name}");
        }
        for name in ["TouchDesigner Web Render.exe", "TouchDesigner Web Render", "TouchEngine"] {
            assert!(!is_application(name), "{name}");
        }
    }

    #[test]
    fn a_reused_id_is_another_process() {
        assert!(lives(std::process::id(), crate::now()));
        assert!(!lives(std::process::id(), crate::now() - 86_400.0));
    }
}
