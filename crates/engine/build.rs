//! Bundles hydra-synth and the TypeScript runtime into the script that the engine embeds.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let status = command
        .status()
        .map_err(|error| format!("building needs Node.js and npm; {command:?} failed: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

/// Installs the pinned packages into the build folder, so that the checkout is never written to.
fn install_packages(root: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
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

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["web", "package-lock.json"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    install_packages(&root, &out)?;
    run(Command::new("node").arg(root.join("web/bundle.mjs")).arg(&out))
}
