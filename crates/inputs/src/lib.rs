//! Sound, MIDI and OSC in.

use std::path::Path;

/// Cheap to clone.
#[derive(Clone)]
pub struct Inputs {}

impl Inputs {
    /// Call inside tokio.
    pub fn open(_home: &Path, _engine: &engine::Engine) -> Self {
        Self {}
    }
}
