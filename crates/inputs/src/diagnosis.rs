//! What `doctor` says of the inputs.

use crate::{Fault, hardware};

pub struct Diagnosis {
    /// `sound`, `midi` or `camera`.
    pub topic: &'static str,
    /// What was found, or what is missing.
    pub say: String,
    /// What to do, if something is missing. The deck plays without any of these.
    pub fix: Option<String>,
}

fn describe(topic: &'static str, found: Result<Vec<String>, Fault>, none: [&str; 2]) -> Diagnosis {
    let (say, fix) = match found {
        Ok(names) if names.is_empty() => (none[0].into(), Some(none[1].into())),
        Ok(names) => (names.join(", "), None),
        Err(Fault { say, hint, .. }) => (say, Some(hint)),
    };
    Diagnosis { topic, say, fix }
}

/// Lists devices without opening any. Blocks.
pub fn diagnose() -> Vec<Diagnosis> {
    let ports = hardware::MidiSystem::default().ports();
    let ports = ports.map(|ports| ports.into_iter().map(|port| port.name).collect());
    let cameras = ffmpeg::ffmpeg().map(|_| engine::cameras());
    let cameras =
        cameras.map_err(|missing| Fault::new("no_ffmpeg", missing.say(), ffmpeg::INSTALL));
    let no_sound = ["There is no sound input.", "Plug one in, or listen to a file or a tab."];
    vec![
        describe("sound", hardware::audio_devices(), no_sound),
        describe("midi", ports, ["No MIDI controller is connected.", "Plug one in at any time."]),
        describe("camera", cameras, ["No camera is connected.", "Plug one in at any time."]),
    ]
}
