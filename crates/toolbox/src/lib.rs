//! The `toolbox` toolset.

use std::{path::Path, process::ExitCode};

#[derive(Clone)]
pub struct Toolbox;

impl Toolbox {
    pub fn open(_home: &Path, _settings: &serde_json::Value, _: Option<&Path>, _: Option<String>) -> anyhow::Result<Self> {
        Ok(Self)
    }

    pub fn register(&self, _registry: &mut tools::Registry) {}
}

pub fn run_if_child() -> Option<ExitCode> {
    None
}
