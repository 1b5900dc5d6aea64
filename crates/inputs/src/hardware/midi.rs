//! MIDI ports, through midir.

use std::path::Path;

use midir::{Ignore, MidiInput};

use super::MidiPort;
use crate::Fault;

const CLIENT: &str = "hydra-deck";

pub type MidiConnection = midir::MidiInputConnection<()>;

#[derive(Default)]
pub struct MidiSystem(Option<MidiInput>);

fn client() -> Result<MidiInput, Fault> {
    let absent = |reason: &dyn std::fmt::Display| {
        let hint = if cfg!(target_os = "linux") {
            "Load ALSA's sequencer with `modprobe snd-seq`, and join the `audio` group."
        } else {
            "Check the controller's driver."
        };
        Fault::new("no_device", format!("MIDI is not available: {reason}."), hint)
    };
    // ALSA would print a complaint of its own at each try.
    if cfg!(target_os = "linux") {
        std::fs::File::open(Path::new("/dev/snd/seq"))
            .map_err(|error| absent(&format!("/dev/snd/seq: {error}")))?;
    }
    MidiInput::new(CLIENT).map_err(|error| absent(&error))
}

impl MidiSystem {
    pub fn ports(&mut self) -> Result<Vec<MidiPort>, Fault> {
        let lister = self.0.take().map_or_else(client, Ok)?;
        let lister = self.0.insert(lister);
        let describe = |port| Some(MidiPort { name: lister.port_name(&port).ok()?, id: port.id() });
        Ok(lister.ports().into_iter().filter_map(describe).collect())
    }
}

/// `on_bytes` also gets their time in seconds, by the port's own clock.
pub fn connect_midi(
    port: &MidiPort,
    mut on_bytes: impl FnMut(f64, &[u8]) + Send + 'static,
) -> Result<MidiConnection, String> {
    let mut input = client().map_err(|fault| fault.say)?;
    input.ignore(Ignore::SysexAndActiveSense);
    let found = input.find_port_by_id(&port.id).ok_or("it has gone")?;
    let callback =
        move |micros: u64, bytes: &[u8], (): &mut ()| on_bytes(micros as f64 / 1e6, bytes);
    input.connect(&found, CLIENT, callback, ()).map_err(|error| error.to_string())
}
