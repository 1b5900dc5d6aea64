//! The same calls, in a build that has no drivers for them.

use super::MidiPort;
use crate::{Fault, Sound};

fn not_built() -> Fault {
    let hint = "Install ALSA's headers (`apt install libasound2-dev pkg-config`) and build with \
                `--features devices`. Sound files and a tab's microphone work without.";
    Fault::new("not_built", "This hydra-deck was built without sound and MIDI devices.", hint)
}

pub enum Microphone {}

impl Microphone {
    pub fn name(&self) -> &str {
        match *self {}
    }
}

pub fn audio_devices() -> Result<Vec<String>, Fault> {
    Err(not_built())
}

pub fn listen(_: &str, _: impl FnMut(Sound), _: impl FnMut(String)) -> Result<Microphone, Fault> {
    Err(not_built())
}

pub enum Speakers {}

impl Speakers {
    pub fn open(_rate: u32) -> Result<Self, Fault> {
        Err(not_built())
    }

    pub fn play(&self, _: &Sound) {
        match *self {}
    }
}

#[derive(Default)]
pub struct MidiSystem {}

impl MidiSystem {
    pub fn ports(&mut self) -> Result<Vec<MidiPort>, Fault> {
        Err(not_built())
    }
}

pub enum MidiConnection {}

pub fn connect_midi(_: &MidiPort, _: impl FnMut(f64, &[u8])) -> Result<MidiConnection, String> {
    Err(not_built().say)
}
