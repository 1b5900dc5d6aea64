//! MIDI in. Ports are always listed, and opened only when wanted, since Windows lets only one
//! program have each.

mod stream;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
pub use stream::MidiStream;

use crate::backlog::Backlog;
use crate::hardware::{self, MidiPort};
use crate::{Controller, Inputs, Shared, State};

/// The port of what the deck's own tool sends.
const DECK_PORT: &str = "deck";
const SCAN: Duration = Duration::from_millis(500);
const CLOCK: u8 = 0xf8;
const LISTED_MESSAGES: usize = 8;

#[derive(Default)]
pub(crate) struct Midi {
    pub ports: Vec<MidiPort>,
    /// Keyed by status and number.
    pub backlog: Backlog<[u8; 2], Vec<u8>>,
    open: Vec<String>,
    faults: Vec<String>,
    is_read_by_piece: bool,
    scans: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct MidiState {
    pub ports: Vec<PortState>,
    /// Why ports are missing or closed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// Whether a MIDI clock sets `bpm`.
    pub clock: bool,
    /// The tempo of the clock, while it runs.
    pub clock_bpm: Option<f64>,
    /// How many messages have come, clock pulses apart.
    pub received: u64,
    /// The latest, oldest first.
    pub recent: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PortState {
    name: String,
    open: bool,
}

/// The control that a message moves, and where to, from 0 to 1.
fn control(message: &[u8]) -> Option<(Controller, f64)> {
    let &[status, number, value] = message else { return None };
    let (channel, fraction) = ((status & 0x0f) + 1, f64::from(value) / 127.0);
    match status & 0xf0 {
        0x80 => Some((Controller::Note { channel, number }, 0.0)),
        0x90 => Some((Controller::Note { channel, number }, fraction)),
        0xb0 => Some((Controller::Cc { channel, number }, fraction)),
        0xe0 => {
            let bend = f64::from(value) * 128.0 + f64::from(number);
            Some((Controller::Bend { channel }, bend / 16383.0))
        }
        _ => None,
    }
}

impl State {
    fn receive_midi(&mut self, port: &str, seconds: f64, mut message: Vec<u8>) {
        let now = Instant::now();
        match message[..] {
            [CLOCK] if self.setup.clock => return self.tempo.pulse(port, seconds, now),
            [CLOCK | 0xfe] => return,
            // Many keyboards end a note this way, and many sketches do not expect it.
            [0x90..=0x9f, _, 0] => message[0] -= 0x10,
            _ => {}
        }
        if let Some((controller, fraction)) = control(&message) {
            self.control(controller, fraction, now);
        }
        let key = match message[..] {
            [status @ 0x80..=0x9f, note, _] => Some([status | 0x10, note]),
            [status @ 0xb0..=0xbf, number, _] => Some([status, number]),
            [status @ 0xe0..=0xef, ..] => Some([status, 0]),
            _ => None,
        };
        self.midi.backlog.push(key, port, message, now);
    }

    fn wants_midi(&self) -> bool {
        let is_bound =
            self.setup.bindings.iter().any(|it| !matches!(it.controller, Controller::Osc(_)));
        let is_read = self.midi.is_read_by_piece || self.knobs.learning.is_some();
        self.setup.midi.unwrap_or(is_bound || is_read || self.setup.clock)
    }
}

fn connect(shared: &Weak<Shared>, port: &MidiPort) -> Result<hardware::MidiConnection, String> {
    let (shared, id, mut stream) = (shared.clone(), port.id.clone(), MidiStream::default());
    hardware::connect_midi(port, move |seconds, bytes| {
        let Some(inputs) = shared.upgrade().map(Inputs) else { return };
        for message in bytes.iter().filter_map(|&byte| stream.push(byte)) {
            inputs.change(|state| state.receive_midi(&id, seconds, message));
        }
    })
}

fn scan_ports(shared: &Weak<Shared>) {
    let (mut system, mut connections) = (hardware::MidiSystem::default(), HashMap::new());
    while let Some(inputs) = shared.upgrade().map(Inputs) {
        let (ports, mut faults) = match system.ports() {
            Ok(ports) => (ports, Vec::new()),
            Err(fault) => (Vec::new(), vec![fault.to_string()]),
        };
        let wanted = if inputs.state().wants_midi() { &ports[..] } else { &[] };
        connections.retain(|port, _| wanted.contains(port));
        for port in wanted {
            if !connections.contains_key(port) {
                match connect(shared, port) {
                    Ok(connection) => drop(connections.insert(port.clone(), connection)),
                    Err(fault) => faults.push(format!("{} cannot be opened: {fault}", port.name)),
                }
            }
        }
        let open = connections.keys().map(|port| port.id.clone()).collect();
        inputs.change(|State { midi, .. }| {
            (midi.ports, midi.open, midi.faults) = (ports, open, faults);
            midi.scans += 1;
        });
        drop(inputs);
        std::thread::sleep(SCAN);
    }
}

impl Inputs {
    pub(crate) fn watch_midi_ports(&self) {
        let shared = Arc::downgrade(&self.0);
        std::thread::spawn(move || scan_ports(&shared));
    }

    pub fn note_piece_reads_midi(&self, reads: bool) {
        self.state().midi.is_read_by_piece = reads;
    }

    /// Returns once the ports have been opened or closed.
    pub async fn set_midi(&self, enable: Option<bool>, clock: Option<bool>) {
        let scans = self.change(|State { setup, midi, .. }| {
            (setup.midi, setup.clock) = (enable.or(setup.midi), clock.unwrap_or(setup.clock));
            midi.scans
        });
        let deadline = Instant::now() + 6 * SCAN;
        // A scan that is under way has not seen the change.
        while self.state().midi.scans < scans + 2 && Instant::now() < deadline {
            tokio::time::sleep(SCAN / 10).await;
        }
    }

    /// Takes messages as if a port had sent them, `gap` apart.
    pub async fn send_midi(&self, messages: Vec<Vec<u8>>, gap: Duration) {
        static EPOCH: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
        let (epoch, start) = (*EPOCH, Instant::now());
        for (index, message) in (0..).zip(messages) {
            let due = start + gap * index;
            if !gap.is_zero() {
                tokio::time::sleep_until(due.into()).await;
            }
            self.change(|state| {
                state.receive_midi(DECK_PORT, (due - epoch).as_secs_f64(), message)
            });
        }
        self.publish();
    }

    pub fn midi(&self) -> MidiState {
        let state = self.state();
        let State { midi, tempo, setup, .. } = &*state;
        let port = |MidiPort { id, name }: &MidiPort| PortState {
            name: name.clone(),
            open: midi.open.contains(id),
        };
        let messages = midi.backlog.messages();
        let recent = messages[messages.len().saturating_sub(LISTED_MESSAGES)..].iter();
        let describe = |bytes: &[u8]| match control(bytes) {
            Some((controller, fraction)) => format!("{controller}: {fraction:.3}"),
            None => format!("{bytes:?}"),
        };
        MidiState {
            ports: midi.ports.iter().map(port).collect(),
            faults: midi.faults.clone(),
            clock: setup.clock,
            clock_bpm: tempo.clock(Instant::now()).and(tempo.bpm()),
            received: midi.backlog.count,
            recent: recent.map(|(_, _, bytes)| describe(bytes)).collect(),
        }
    }
}
