//! The bridge's Python, and the one file that puts it into a project.

use std::{
    path::{Component, Path, PathBuf, Prefix},
    sync::LazyLock,
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tools::Object;

use crate::settings::{Settings, Setup, own_folder};

macro_rules! sources {
    ($($name:ident)*) => {
        [$((stringify!($name), include_str!(concat!("../bridge/", stringify!($name), ".py")))),*]
    };
}

const MODULES: [(&str, &str); 25] = sources! {
    api context custom data disk encoding expressions faults heartbeat inbox lock measures methods
    networks nodes parameters perform pictures projects refusal router scripts service
    values wires
};
const LOADER: &str = include_str!("../bridge/loader.py");
const INSTALLER: &str = include_str!("../bridge/installer.py");

/// Tells a bridge that this binary installed from one that another release did.
pub static BUILD: LazyLock<String> = LazyLock::new(|| {
    let sources = MODULES.iter().map(|(_, source)| *source).chain([LOADER, INSTALLER]);
    let digest = sources.fold(Sha256::new(), Digest::chain_update).finalize();
    digest[..6].iter().map(|byte| format!("{byte:02x}")).collect()
});

/// A refusal's code as the bridge's source has it, so that there is no second list of them.
pub fn known_code(code: &str) -> Option<&'static str> {
    let quoted = format!("\"{code}\"");
    MODULES
        .iter()
        .find_map(|(_, source)| source.find(&quoted).map(|at| &source[at + 1..][..code.len()]))
}

pub struct Installer {
    /// For TouchDesigner's Textport.
    pub line: String,
    pub folder: PathBuf,
    pub warning: Option<String>,
}

/// Marks the home as one that uses TouchDesigner, and returns the bridge's folder.
pub fn set_up(home: &Path, settings: &Value, bridge_dir: Option<&Path>) -> Result<PathBuf> {
    let bridge_dir = bridge_dir.map(std::path::absolute).transpose()?;
    let configured = Settings::read(home, settings)?.folder;
    if let (Some(asked), Some(configured)) = (&bridge_dir, &configured)
        && asked != configured
    {
        bail!("TOUCHBRIDGE_DIR or config.json names {} as the folder", configured.display());
    }
    let setup = match bridge_dir.or(configured) {
        None => Setup::read(home).ok().flatten().unwrap_or(Setup::new(None)),
        named => Setup::new(named),
    };
    setup.write(home)?;
    Ok(setup.folder(home))
}

/// Sets the home up, and writes the installer into it.
pub fn install(
    home: &Path,
    settings: &Value,
    bridge_dir: Option<&Path>,
    tox: Option<&Path>,
) -> Result<Installer> {
    let tox = tox.map(std::path::absolute).transpose()?.unwrap_or_default();
    if tox.exists() {
        bail!("{} already exists; choose another name", tox.display());
    }
    if tox.file_name().is_some()
        && !tox.extension().is_some_and(|it| it.eq_ignore_ascii_case("tox"))
    {
        bail!("{} must end in .tox", tox.display());
    }
    let (folder, file) = (set_up(home, settings, bridge_dir)?, own_folder(home).join("install.py"));
    crate::publish(&file, script(&folder, &tox).as_bytes(), true)
        .with_context(|| format!("cannot write {}", file.display()))?;
    let line = format!("exec(open({}, encoding='utf-8').read())", literal(&file.to_string_lossy()));
    Ok(Installer { line, warning: warning(&folder), folder })
}

fn script(folder: &Path, tox: &Path) -> String {
    // With `~`, a project that is carried to another machine finds that machine's deck.
    let in_user_folder = std::env::home_dir().and_then(|user| folder.strip_prefix(user).ok());
    let folder = match in_user_folder {
        Some(rest) => {
            rest.iter().fold("~".into(), |path, part| format!("{path}/{}", part.display()))
        }
        None => folder.to_string_lossy().into_owned(),
    };
    let settings =
        json!({ "folder": folder, "build": *BUILD, "modules": MODULES.map(|(name, _)| name) });
    let mut dats: Object = MODULES.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    dats.insert("loader".into(), LOADER.into());
    dats.insert("settings".into(), settings.to_string().into());
    let (payload, tox) = (literal(&Value::from(dats).to_string()), literal(&tox.to_string_lossy()));
    format!("{INSTALLER}\n\nhydra_deck_install({payload}, {tox})\ndel hydra_deck_install\n")
}

/// A Python string in ASCII, which survives any console and any clipboard.
fn literal(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.into(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(letter)),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    format!("'{}'", text.chars().map(escaped).collect::<String>())
}

/// A folder that is synced or remote delays commands, and can bring back old ones.
pub fn warning(folder: &Path) -> Option<String> {
    const SYNCED: [&str; 6] =
        ["onedrive", "dropbox", "icloud", "mobile documents", "google drive", "cloudstorage"];
    let is_far = |part: Component| match part {
        Component::Prefix(prefix) => {
            matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
        }
        _ => {
            let name = part.as_os_str().to_string_lossy().to_lowercase();
            SYNCED.iter().any(|service| name.starts_with(service))
        }
    };
    let say = "looks synced or remote, which delays commands. Choose a local one with --bridge-dir";
    folder.components().any(is_far).then(|| format!("The folder {} {say}.", folder.display()))
}
