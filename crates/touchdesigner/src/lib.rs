//! The `touchdesigner` toolset.

use std::path::Path;

#[derive(Clone)]
pub struct Touchdesigner;

impl Touchdesigner {
    pub fn open(
        _home: &Path,
        _settings: &serde_json::Value,
        _show: &show::Show,
    ) -> anyhow::Result<Self> {
        Ok(Self)
    }

    pub fn register(&self, _registry: &mut tools::Registry) {}
}
