//! Video out and recording.
//!
//! Each live output is a child process of this binary, which [`live`] feeds and restarts, and
//! [`child`] runs. [`record`] feeds ffmpeg in the same way. [`movie`] encodes for `render`.

mod child;
mod health;
mod live;
pub mod movie;
mod pace;
mod picture;
mod protocol;
mod record;

use std::path::Path;

pub use child::run_if_child;
pub use live::{Check, diagnose};

/// Cheap to clone.
#[derive(Clone)]
pub struct Outputs {
    live: live::Live,
    recorder: record::Recorder,
}

impl Outputs {
    /// Starts the outputs that were running when the deck last ended. Call inside tokio.
    pub fn open(home: &Path, hydra: &hydra::Hydra) -> Self {
        let (live, recorder) = (live::Live::open(home, hydra), record::Recorder::new(home, hydra));
        hydra.show.watch(health::Checkup::new(live.clone(), recorder.clone(), hydra.show.clone()));
        Self { live, recorder }
    }

    pub fn register(&self, registry: &mut tools::Registry) {
        registry.add(self.live.tool());
        registry.add(self.recorder.tool());
    }

    pub async fn shutdown(&self) {
        tokio::join!(self.live.shutdown(), self.recorder.shutdown());
    }
}

/// Of the actions of these tools, only `start` and `stop` change anything.
fn need(arguments: &tools::Object) -> tools::Need {
    match arguments.get("action").and_then(|action| action.as_str()) {
        None | Some("status" | "displays") => tools::Need::Nothing,
        Some(_) => tools::Need::Naming,
    }
}

/// With the usual 64 KB, a frame takes hundreds of turns between writer and reader.
#[cfg(target_os = "linux")]
fn widen(pipe: &impl std::os::fd::AsRawFd) {
    const BYTES: libc::c_int = 1 << 20;
    // SAFETY: the descriptor is open. If the system refuses, the pipe keeps its size.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, BYTES) };
}

#[cfg(not(target_os = "linux"))]
fn widen<T>(_pipe: &T) {}
