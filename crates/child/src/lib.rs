//! Starts the deck's children: this same binary, or another program.

mod family;

use std::{env, io, process::Command};

pub use family::Family;

/// How the names of variables end that hold the deck's token or a model's key.
const SECRETS: [&str; 3] = ["HYDRA_DECK_TOKEN", "_API_KEY", "_AUTH_TOKEN"];

/// `role` is the first argument, by which `main` knows the child.
pub fn command(role: &str) -> io::Result<Command> {
    // On Linux this stays the running program after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(role);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "hydra-deck");
    keep_secrets(&mut command);
    keep_apart(&mut command);
    Ok(command)
}

pub fn keep_secrets(command: &mut Command) {
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if SECRETS.iter().any(|ending| upper.ends_with(ending)) {
            command.env_remove(name);
        }
    }
}

/// Ctrl-C in the deck's terminal is for the deck, which would take a dead child for a crash.
#[cfg(unix)]
pub fn keep_apart(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// A detached deck has no console, so each child would open a window for one.
#[cfg(windows)]
pub fn keep_apart(command: &mut Command) {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
}
