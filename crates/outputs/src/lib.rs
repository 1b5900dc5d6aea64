//! Video out and recording.

use std::path::Path;

/// Cheap to clone.
#[derive(Clone)]
pub struct Outputs {}

impl Outputs {
    /// Call inside tokio.
    pub fn open(_home: &Path, _hydra: &hydra::Hydra) -> Self {
        Self {}
    }

    pub fn register(&self, _registry: &mut tools::Registry) {}

    pub async fn shutdown(&self) {}
}
