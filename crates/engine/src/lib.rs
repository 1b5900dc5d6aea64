//! hydra-synth in QuickJS, drawn by wgpu, in supervised child processes.

mod api;

pub use api::*;
