//! Where the programs are.

use std::env;
use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The folder of ffmpeg and ffprobe. When it is set, no other is searched.
const FOLDER_VARIABLE: &str = "HYDRA_DECK_FFMPEG_DIR";

/// MCP clients often start the deck without the shell's PATH.
const USUAL_FOLDERS: &[&str] = if cfg!(windows) {
    &[r"C:\ffmpeg\bin", r"C:\ProgramData\chocolatey\bin"]
} else {
    &["/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/usr/bin"]
};

/// How to get ffmpeg on this system.
pub const INSTALL: &str = if cfg!(target_os = "macos") {
    "Install it with `brew install ffmpeg`, or set HYDRA_DECK_FFMPEG_DIR to its folder."
} else if cfg!(windows) {
    "Install it with `winget install Gyan.FFmpeg` and restart the deck, or set \
     HYDRA_DECK_FFMPEG_DIR to its folder."
} else {
    "Install it with `apt install ffmpeg`, `dnf install ffmpeg` or `pacman -S ffmpeg`, or set \
     HYDRA_DECK_FFMPEG_DIR to its folder."
};

/// Displays as [`Missing::say`], then [`INSTALL`].
#[derive(Clone, Debug)]
pub struct Missing {
    program: &'static str,
}

impl Missing {
    pub fn say(&self) -> String {
        format!("{} was not found.", self.program)
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {INSTALL}", self.say())
    }
}

impl std::error::Error for Missing {}

fn folders() -> Vec<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
        return vec![folder.into()];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let listed = env::split_paths(&path).filter(|folder| folder.is_absolute());
    listed.chain(USUAL_FOLDERS.iter().map(PathBuf::from)).collect()
}

fn command(program: &'static str) -> Result<Command, Missing> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    let found = folders().into_iter().map(|folder| folder.join(&name)).find(|path| path.is_file());
    let mut command = Command::new(found.ok_or(Missing { program })?);
    command.args(["-hide_banner", "-loglevel", "error"]).stdin(Stdio::null());
    // We end ffmpeg by closing its pipe, so that it finishes its file.
    child::keep_apart(&mut command);
    child::keep_secrets(&mut command);
    Ok(command)
}

/// An ffmpeg that prints only errors and reads no keys. Its stdin is empty unless you pipe it.
pub fn ffmpeg() -> Result<Command, Missing> {
    let mut command = command("ffmpeg")?;
    command.arg("-nostdin");
    Ok(command)
}

/// An ffprobe that prints only errors, besides what it is asked for.
pub fn ffprobe() -> Result<Command, Missing> {
    command("ffprobe")
}

/// Such as `7.1`. `None` if the program does not run.
pub fn version(mut command: Command) -> Option<String> {
    let output = command.arg("-version").output().ok()?;
    String::from_utf8_lossy(&output.stdout).split_whitespace().nth(2).map(str::to_owned)
}

/// Before 5.1 there is no `-fps_mode`. A build from git has no number, and counts as new.
pub fn is_too_old(version: &str) -> bool {
    let mut numbers = version.trim_start_matches('n').split(['.', '-']).map(str::parse::<u32>);
    matches!((numbers.next(), numbers.next()), (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < (5, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_told_apart_as_distributions_spell_them() {
        for version in ["4.4.2-0ubuntu0.22.04.1", "n5.0.3", "3.4"] {
            assert!(is_too_old(version), "{version}");
        }
        for version in ["5.1.9-0+deb12u1", "n7.1", "10.0", "N-1137-g1a", "2024-03-07-git-97be"] {
            assert!(!is_too_old(version), "{version}");
        }
    }
}
