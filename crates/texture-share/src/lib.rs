//! Shares frames with other programs on this machine: by Syphon on macOS, and by Spout on Windows.
//!
//! Each system's `Sender` has the same methods. Use it on the main thread. Frames are opaque RGBA,
//! top row first.

cfg_select! {
    all(target_os = "macos", feature = "syphon") => {
        mod syphon;
        pub use syphon::Sender;
        pub const BUILT: Option<Protocol> = Some(Protocol::Syphon);
    }
    all(windows, target_arch = "x86_64", target_env = "msvc") => {
        mod spout;
        pub use spout::Sender;
        pub const BUILT: Option<Protocol> = Some(Protocol::Spout);
    }
    _ => {
        mod absent;
        pub use absent::Sender;
        pub const BUILT: Option<Protocol> = None;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Syphon,
    Spout,
}

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
