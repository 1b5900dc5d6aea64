//! `outputs.json`: the outputs to start again with the deck.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{FPS, MAX_OUTPUTS};
use crate::protocol::Spec;

#[derive(Serialize, Deserialize)]
struct Contents {
    #[serde(deserialize_with = "within_limits")]
    outputs: Vec<Spec>,
}

fn within_limits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Spec>, D::Error> {
    let outputs = Vec::<Spec>::deserialize(deserializer)?;
    if outputs.len() > MAX_OUTPUTS || outputs.iter().any(|it| !FPS.contains(&it.fps)) {
        return Err(D::Error::custom("it has too many outputs, or an fps out of range"));
    }
    Ok(outputs)
}

pub struct Saved(PathBuf);

impl Saved {
    pub fn new(home: &Path) -> Self {
        Self(home.join("outputs.json"))
    }

    /// Sets a file that it cannot use aside, and says so.
    pub fn load(&self) -> Result<Vec<Spec>, String> {
        match piece::read_side_file::<Contents>(&self.0, SystemTime::now()) {
            Ok(contents) => Ok(contents.map(|it| it.outputs).unwrap_or_default()),
            Err(damage) => Err(format!("{damage}. Its outputs were not started.")),
        }
    }

    pub fn store(&self, outputs: Vec<Spec>) -> io::Result<()> {
        piece::write_side_file(&self.0, &Contents { outputs })
    }
}
