//! Bundles the TypeScript in `web/` from a build script, so that the binary needs no Node.js.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub type Result = std::result::Result<(), Box<dyn Error>>;

fn run(command: &mut Command) -> Result {
    let status = command
        .status()
        .map_err(|error| format!("building needs Node.js and npm; {command:?} failed: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

/// Installs the pinned packages into the build folder, so that the checkout is never written to.
fn install_packages(root: &Path, out: &Path) -> Result {
    let lock = fs::read(root.join("package-lock.json"))?;
    let installed = out.join("installed-lock.json");
    if fs::read(&installed).is_ok_and(|previous| previous == lock) {
        return Ok(());
    }
    fs::copy(root.join("package.json"), out.join("package.json"))?;
    fs::write(out.join("package-lock.json"), &lock)?;
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let arguments = ["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
    run(Command::new(npm).args(arguments).current_dir(out))?;
    Ok(fs::write(installed, lock)?)
}

/// Runs `script` with the build folder, which holds `node_modules` and receives the bundles.
pub fn bundle(script: &str, sources: &[&str]) -> Result {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in sources.iter().chain(&["package-lock.json"]) {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    install_packages(&root, &out)?;
    run(Command::new("node").arg(root.join(script)).arg(&out))
}
