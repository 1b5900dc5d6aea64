//! `outputs.json`: the outputs to start again with the deck.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{FPS, MAX_OUTPUTS};
use crate::protocol::Spec;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    outputs: Vec<Spec>,
}

pub struct Saved(PathBuf);

impl Saved {
    pub fn new(home: &Path) -> Self {
        Self(home.join("outputs.json"))
    }

    /// Sets a file that it cannot use aside, and says so.
    pub fn load(&self) -> Result<Vec<Spec>, String> {
        let why = match piece::read_text(&self.0) {
            Err(error) if error.is_missing() => return Ok(Vec::new()),
            Err(error) => error.to_string(),
            Ok(text) => match parse(&text) {
                Ok(outputs) => return Ok(outputs),
                Err(why) => format!("is damaged, or from a newer hydra-deck: {why}"),
            },
        };
        let date = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let aside =
            self.0.with_added_extension(format!("damaged-{}", date.replace(['-', ':'], "")));
        let kept = match std::fs::rename(&self.0, &aside) {
            Ok(()) => format!("It is kept as {}", aside.display()),
            Err(error) => format!("It cannot be set aside ({error})"),
        };
        Err(format!("outputs.json {why}. {kept}, and its outputs were not started."))
    }

    pub fn store(&self, outputs: Vec<Spec>) -> io::Result<()> {
        let folder = self.0.parent().unwrap_or(Path::new("."));
        let mut draft = tempfile::Builder::new().prefix(".writing-").tempfile_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(&Contents { version: VERSION, outputs })?)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.0)?;
        Ok(())
    }
}

fn parse(text: &str) -> Result<Vec<Spec>, String> {
    let Contents { version, outputs } = serde_json::from_str(text).map_err(|it| it.to_string())?;
    if version > VERSION {
        Err(format!("it has format version {version}, and this one reads {VERSION}"))
    } else if outputs.len() > MAX_OUTPUTS || outputs.iter().any(|it| !FPS.contains(&it.fps)) {
        Err("it has too many outputs, or an fps out of range".into())
    } else {
        Ok(outputs)
    }
}
