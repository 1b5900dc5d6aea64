//! hydra-synth in QuickJS, drawn by wgpu, in supervised child processes.
//!
//! [`Engine`] is the deck's handle. The rest runs in the children, or in [`render`]:
//! a `script::Session` runs sketches, whose draws become `content::Content`s, which the
//! `gpu::Gpu` turns into pixels only when somebody needs them.

mod api;
mod child;
mod content;
mod flash;
mod glsl;
mod gpu;
mod loads;
mod moving;
mod picture;
mod protocol;
mod render;
mod script;
mod shader;
mod supervisor;

pub use api::*;
pub use child::run_if_child;
pub use flash::{Flash, FlashKind};
pub use loads::{Kind as LoadKind, locate, locate_sound};
pub use moving::cameras;
pub use picture::{Shot, compose_look, encode_png};
pub use protocol::Glide;
pub use render::{Frame, InputFeed, RenderError, RenderJob, render};
pub use supervisor::{Engine, Scrutiny, check_once};

/// The graphics adapter that the engine would draw with.
pub fn find_adapter() -> Result<Adapter, EngineError> {
    gpu::Gpu::open().map(|gpu| gpu.adapter)
}
