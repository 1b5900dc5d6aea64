//! Sound and MIDI devices. A Linux build without the `devices` feature has none, and says so.

#[cfg(all(target_os = "linux", not(feature = "devices")))]
mod absent;
#[cfg(any(not(target_os = "linux"), feature = "devices"))]
mod midi;
#[cfg(any(not(target_os = "linux"), feature = "devices"))]
mod sound;

#[cfg(all(target_os = "linux", not(feature = "devices")))]
pub use absent::*;
#[cfg(any(not(target_os = "linux"), feature = "devices"))]
pub use {midi::*, sound::*};

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct MidiPort {
    pub id: String,
    pub name: String,
}
