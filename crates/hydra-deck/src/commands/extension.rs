//! `extension`: writes out the browser extension that attaches other people's Hydra pages.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail};

use crate::{
    config::Config,
    files,
    home::{Home, KEY_FILE},
    terminal,
};

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write [default: hydra-deck-extension in your user folder]
    folder: Option<PathBuf>,
}

pub fn run(home: &Home, options: Options) -> Result<ExitCode> {
    home.create()?;
    let config = Config::load(home)?;
    let port = home.address().map_or(config.port, |address| address.port);
    if port == 0 {
        bail!("the port is chosen when the deck starts, so start it first");
    }
    // Chrome's folder picker hides the deck's home, whose name starts with a dot.
    let default =
        || Ok::<_, anyhow::Error>(crate::home::user_folder()?.join("hydra-deck-extension"));
    let folder = std::path::absolute(options.folder.map_or_else(default, Ok)?)?;
    let manifest = files::read_text_if_there(&folder.join("manifest.json"))?;
    if manifest.is_some_and(|text| !text.contains(r#""name": "hydra-deck""#)) {
        bail!("{} holds another extension; name an empty folder", folder.display());
    }
    let cannot_write = || format!("cannot write to {}", folder.display());
    std::fs::create_dir_all(&folder).with_context(cannot_write)?;
    let pass = tabs::extension_pass(&home.ensure_secret(KEY_FILE)?);
    for (name, text) in tabs::extension_files(port, &pass, &config.allowed_origins) {
        files::replace(&folder.join(name), text.as_bytes()).with_context(cannot_write)?;
    }
    terminal::print(format!(
        "Wrote the extension to {}\n\n\
         1. Open chrome://extensions and turn on Developer mode.\n\
         2. Press \"Load unpacked\" and choose that folder. If it is loaded already, press its ↻.\n\
         3. Open or reload https://hydra.ojack.xyz. On any other Hydra page, press the extension's icon.",
        folder.display()
    ));
    Ok(ExitCode::SUCCESS)
}
