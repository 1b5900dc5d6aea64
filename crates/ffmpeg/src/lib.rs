//! Finds ffmpeg and ffprobe, and hands them users' paths and URLs as data.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut command = ffmpeg::ffmpeg()?;
//! command.args(["-stream_loop", "-1"]).args(ffmpeg::Input::file("-odd name.mp4")?.args());
//! command.args(["-f", "rawvideo", "-pix_fmt", "rgba", "pipe:1"]);
//! # Ok(()) }
//! ```

mod complaints;
mod find;
mod input;

pub use complaints::Complaints;
pub use find::{INSTALL, Missing, ffmpeg, ffprobe, is_too_old, version};
pub use input::{Input, file_argument};
