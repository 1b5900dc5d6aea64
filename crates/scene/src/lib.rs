//! The `scene` toolset.

use std::path::Path;

#[derive(Clone)]
pub struct Scenes;

impl Scenes {
    pub fn open(
        _home: &Path,
        _settings: &serde_json::Value,
        _allowed_origins: &[String],
        _show: &show::Show,
    ) -> anyhow::Result<Self> {
        Ok(Self)
    }

    pub fn register(&self, _registry: &mut tools::Registry) {}

    pub fn routes(&self) -> axum::Router {
        axum::Router::new()
    }
}
