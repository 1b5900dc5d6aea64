//! Sound, knobs, MIDI and OSC in.
//!
//! All of them end up in one snapshot, which the engine and every tab get, so that they agree.
//! `web/runtime/inputs.ts` is its other side. Nothing here touches the piece or the disk.

mod audio;
mod backlog;
mod diagnosis;
mod hardware;
mod knobs;
mod midi;
mod osc;
mod setup;
mod tempo;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, watch};

pub use audio::{AudioSource, AudioState, Ear, Hearing, Sound, audio_devices, audio_feed};
pub use diagnosis::{Diagnosis, diagnose};
pub use knobs::{KnobState, Knobs, Resting};
pub use midi::{MidiState, MidiStream};
pub use osc::OscState;
pub use setup::{Controller, Setup, Target};

/// The least time between two snapshots.
const PACE: Duration = Duration::from_millis(8);
const MAX_UNREAD_CHUNKS: usize = 1024;

/// Why an input cannot be opened.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{say} {hint}")]
pub struct Fault {
    /// A code for programs.
    pub error: &'static str,
    pub say: String,
    pub hint: String,
}

impl Fault {
    fn new(error: &'static str, say: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { error, say: say.into(), hint: hint.into() }
    }
}

#[derive(Default)]
struct State {
    setup: Setup,
    is_restored: bool,
    audio: audio::Listening,
    knobs: Knobs,
    tempo: tempo::Tempo,
    midi: midi::Midi,
    osc: osc::Osc,
}

impl State {
    fn snapshot(&self, now: Instant) -> Value {
        let mut snapshot = json!({
            "knobs": self.knobs.moving(now),
            "midi": { "ports": self.midi.ports, "messages": self.midi.backlog.messages() },
            "osc": self.osc.backlog.messages(),
        });
        if let Some(loudness) = self.audio.loudness(now) {
            snapshot["loudness"] = json!(loudness);
        }
        if let Some(bpm) = self.tempo.bpm() {
            snapshot["bpm"] = bpm.into();
        }
        snapshot
    }
}

struct Shared {
    engine: engine::Engine,
    state: Mutex<State>,
    changed: Notify,
    snapshot: watch::Sender<Value>,
    sound: broadcast::Sender<Sound>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Inputs(Arc<Shared>);

impl Inputs {
    /// Call inside tokio. Nothing is opened until it is asked for.
    pub fn open(engine: &engine::Engine) -> Self {
        let inputs = Self(Arc::new(Shared {
            engine: engine.clone(),
            state: Mutex::default(),
            changed: Notify::new(),
            snapshot: watch::Sender::new(Value::Null),
            sound: broadcast::Sender::new(MAX_UNREAD_CHUNKS),
        }));
        inputs.publish();
        tokio::spawn(inputs.clone().keep_publishing());
        inputs.watch_midi_ports();
        inputs
    }

    /// Chunks of what is being heard, as they come. Nothing comes while the deck does not listen.
    pub fn sound(&self) -> broadcast::Receiver<Sound> {
        self.0.sound.subscribe()
    }

    /// The snapshot that the engine gets, for tabs.
    pub fn snapshots(&self) -> watch::Receiver<Value> {
        self.0.snapshot.subscribe()
    }

    /// What has been asked for, to be asked for again after a restart.
    pub fn setup(&self) -> Setup {
        self.state().setup.clone()
    }

    /// Takes up an earlier setup's MIDI and bindings. Sound and OSC have calls of their own.
    pub fn restore(&self, setup: Setup) {
        self.state().setup = setup;
    }

    pub fn note_restored(&self) {
        self.state().is_restored = true;
    }

    pub fn is_restored(&self) -> bool {
        self.state().is_restored
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// Changes the state, and has a snapshot sent soon.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.0.changed.notify_one();
        result
    }

    /// Sends a snapshot now, so that it reaches the engine before the caller's next call.
    pub fn publish(&self) {
        // Under the lock, so that snapshots cannot overtake each other.
        let state = self.state();
        let snapshot = state.snapshot(Instant::now());
        if *self.0.snapshot.borrow() != snapshot {
            self.0.engine.set_inputs(snapshot.to_string());
            self.0.snapshot.send_replace(snapshot);
        }
    }

    async fn keep_publishing(self) {
        loop {
            let is_changing = {
                let (state, now) = (self.state(), Instant::now());
                state.knobs.is_gliding(now) || state.audio.is_sounding(now)
            };
            self.publish();
            tokio::time::sleep(PACE).await;
            if !is_changing {
                self.0.changed.notified().await;
            }
        }
    }
}
