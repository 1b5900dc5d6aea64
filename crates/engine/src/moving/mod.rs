//! Video, cameras and the screen, as frames from ffmpeg.

mod capture;
mod clip;
mod decoder;
mod devices;
mod video;

use std::sync::Arc;

pub use capture::Capture;
pub use clip::{Clip, is_video};
pub use devices::{Device, cameras};
pub use video::Video;

use crate::Size;

/// RGBA, top row first.
pub type Pixels = (Size, Arc<Vec<u8>>);

/// What a source shows just now.
#[derive(Default)]
pub struct Shown {
    /// Only when they have changed.
    pub pixels: Option<Pixels>,
    pub fault: Option<String>,
    /// Seconds into a video.
    pub time: f64,
}

/// A gap between frames this long means that the engine was resting, so waiting shows to nobody.
const REST_SECONDS: f64 = 1.0;
