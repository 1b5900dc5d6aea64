//! What is being heard, and how well.

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::loudness::{Analyser, Bands};
use super::{AudioSource, Sound};
use crate::Inputs;

/// With no sound for this long, the picture gets silence and not the last moment for ever.
const STALE: Duration = Duration::from_millis(300);
const STALLED: Duration = Duration::from_secs(2);
const LEVEL_WINDOW: Duration = Duration::from_secs(1);
const SILENT_DB: f64 = -70.0;
const FLOOR_DB: f64 = -120.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AudioState {
    #[default]
    Off,
    Opening,
    Live,
    /// Samples come, and they hold nothing.
    Silent,
    PendingPermission,
    Denied,
    NoTab,
    /// It is opened again as soon as it is back.
    Lost,
    /// A file that does not loop has played to its end.
    Ended,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Hearing {
    pub status: AudioState,
    /// `device`, `file` or `tab`.
    pub source: Option<&'static str>,
    /// The device or the file.
    pub name: Option<String>,
    pub reason: Option<String>,
    pub rate: Option<u32>,
    /// Of the last second or two, in dB below full scale.
    pub peak_db: Option<f64>,
    pub rms_db: Option<f64>,
    /// Seconds into a file.
    pub position: Option<f64>,
    pub duration: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Level {
    peak: f64,
    energy: f64,
    samples: usize,
    length: Duration,
}

#[derive(Default)]
pub(crate) struct Listening {
    /// Only the ear that holds this very value is listened with.
    source: Option<Arc<AudioSource>>,
    told: Hearing,
    analyser: Option<Analyser>,
    /// Of the last sound, or else of the opening.
    active_at: Option<Instant>,
    /// The window that is filling, and the one before.
    levels: [Level; 2],
}

fn decibels(amplitude: f64) -> f64 {
    ((20.0 * amplitude.log10()).max(FLOOR_DB) * 10.0).round() / 10.0
}

impl Listening {
    fn is_quiet_for(&self, length: Duration, now: Instant) -> bool {
        self.active_at.is_none_or(|at| now - at > length)
    }

    pub fn is_sounding(&self, now: Instant) -> bool {
        self.analyser.is_some() && !self.is_quiet_for(STALE, now)
    }

    pub fn loudness(&self, now: Instant) -> Option<Bands> {
        let heard = self.analyser.as_ref().filter(|_| self.is_sounding(now));
        self.source.as_ref().map(|_| heard.map_or_else(Bands::default, |analyser| analyser.bands))
    }

    fn hear(&mut self, sound: &Sound) {
        self.analyser.take_if(|analyser| analyser.rate != sound.rate);
        self.analyser.get_or_insert_with(|| Analyser::new(sound.rate)).hear(sound);
        if self.levels[0].length >= LEVEL_WINDOW {
            self.levels = [Level::default(), self.levels[0]];
        }
        let level = &mut self.levels[0];
        for sample in sound.samples.iter().map(|&it| f64::from(it)).filter(|it| it.is_finite()) {
            level.peak = level.peak.max(sample.abs());
            level.energy += sample * sample;
        }
        level.samples += sound.samples.len();
        level.length += sound.length();
        self.active_at = Some(Instant::now());
        (self.told.status, self.told.rate) = (AudioState::Live, Some(sound.rate));
        self.told.reason = None;
    }

    fn hearing(&self) -> Hearing {
        let mut hearing = self.told.clone();
        if hearing.status != AudioState::Live {
            return hearing;
        }
        if self.is_quiet_for(STALLED, Instant::now()) {
            let reason = Some("it has stopped sending sound".into());
            return Hearing { status: AudioState::Lost, reason, ..hearing };
        }
        let [new, old] = self.levels;
        let peak = decibels(new.peak.max(old.peak));
        let power = (new.energy + old.energy) / (new.samples + old.samples) as f64;
        (hearing.peak_db, hearing.rms_db) = (Some(peak), Some(decibels(power.sqrt())));
        if peak < SILENT_DB {
            hearing.status = AudioState::Silent;
        }
        hearing
    }
}

/// A source's way in. Once another source has taken over, it does nothing.
#[derive(Clone)]
pub struct Ear {
    inputs: Inputs,
    source: Arc<AudioSource>,
}

impl Ear {
    pub(super) fn new(inputs: Inputs, source: AudioSource) -> Self {
        Self { inputs, source: Arc::new(source) }
    }

    pub(super) fn source(&self) -> &AudioSource {
        &self.source
    }

    pub(super) fn take_over(&self) {
        let (kind, name) = match self.source() {
            AudioSource::Device(name) => ("device", Some(name.clone()).filter(|it| !it.is_empty())),
            AudioSource::File { path, .. } => ("file", Some(path.display().to_string())),
            AudioSource::Tab => ("tab", None),
        };
        let status = AudioState::Opening;
        let told = Hearing { status, source: Some(kind), name, ..Hearing::default() };
        self.inputs.change(|state| {
            state.setup.audio = Some(self.source().clone());
            state.audio =
                Listening { source: Some(Arc::clone(&self.source)), told, ..Listening::default() };
        });
    }

    fn with<T>(&self, work: impl FnOnce(&mut Listening) -> T) -> Option<T> {
        let audio = &mut self.inputs.state().audio;
        audio.source.as_ref().is_some_and(|it| Arc::ptr_eq(it, &self.source)).then(|| work(audio))
    }

    pub fn is_wanted(&self) -> bool {
        self.with(|_| ()).is_some()
    }

    pub fn hear(&self, sound: Sound) {
        let is_sound = sound.rate > 0 && sound.channels > 0 && !sound.samples.is_empty();
        if is_sound && self.with(|audio| audio.hear(&sound)).is_some() {
            self.inputs.0.changed.notify_one();
            // Nobody may be recording.
            let _ = self.inputs.0.sound.send(sound);
        }
    }

    /// Says why no sound comes.
    pub fn report(&self, status: AudioState, reason: Option<String>) {
        self.with(|audio| (audio.told.status, audio.told.reason) = (status, reason));
    }

    pub(super) fn name(&self, device: &str) {
        self.with(|audio| {
            (audio.told.name, audio.active_at) = (Some(device.into()), Some(Instant::now()));
        });
    }

    pub(super) fn place(&self, position: f64, duration: Option<f64>) {
        self.with(|audio| (audio.told.position, audio.told.duration) = (Some(position), duration));
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.with(|audio| audio.is_quiet_for(STALLED, Instant::now())).unwrap_or(false)
    }
}

impl Inputs {
    pub fn stop_listening(&self) {
        self.change(|state| (state.setup.audio, state.audio) = (None, Listening::default()));
    }

    pub fn hearing(&self) -> Hearing {
        self.state().audio.hearing()
    }
}
