//! Lays the sound that the deck hears on a recording's clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use inputs::Sound;
use parking_lot::Mutex;
use rubato::{
    Resampler, SincFixedIn, SincInterpolationParameters, SincInterpolationType, WindowFunction,
};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio::task::JoinHandle;

pub const SAMPLE_RATE: u32 = 48_000;
pub const CHANNELS: u32 = 2;
const RATE: f64 = SAMPLE_RATE as f64;

/// Sound that is further than this from the clock, in seconds, is put back in step at once.
const OUT_OF_STEP: f64 = 0.2;
/// Sound that has not come after this long is written as silence.
const PATIENCE: Duration = Duration::from_millis(300);
/// A sound card's clock drifts from the system's. Pitch bends by at most this to follow it.
const MAX_BEND: f64 = 0.0005;
/// The bend for each second out of step.
const BEND_GAIN: f64 = 0.01;
const RESAMPLER_FRAMES: usize = 256;

/// The track so far. Times are in seconds from its start.
#[derive(Default)]
struct Timeline {
    /// How many frames have gone to the file.
    written: usize,
    pending: Vec<[f32; 2]>,
    /// For the rate of the sound that is coming in.
    resampler: Option<(u32, SincFixedIn<f32>)>,
    unresampled: [Vec<f32>; 2],
    has_sound: bool,
}

fn resampler(rate: u32) -> Option<(u32, SincFixedIn<f32>)> {
    let parameters = SincInterpolationParameters {
        sinc_len: 128,
        f_cutoff: 0.92,
        oversampling_factor: 256,
        interpolation: SincInterpolationType::Linear,
        window: WindowFunction::BlackmanHarris2,
    };
    let ratio = RATE / f64::from(rate);
    Some((rate, SincFixedIn::new(ratio, 1.01, parameters, RESAMPLER_FRAMES, 2).ok()?))
}

impl Timeline {
    fn pad_to(&mut self, seconds: f64) {
        let frames = ((seconds * RATE).round() as usize).saturating_sub(self.written);
        self.pending.resize(frames.max(self.pending.len()), [0.0; 2]);
    }

    /// `sound` ends at `now`.
    fn hear(&mut self, sound: &Sound, now: f64) {
        let began = now - sound.length().as_secs_f64();
        let mut lag = began - (self.written + self.pending.len()) as f64 / RATE;
        if lag < -OUT_OF_STEP {
            return;
        }
        if lag > OUT_OF_STEP || self.resampler.as_ref().is_none_or(|it| it.0 != sound.rate) {
            self.pad_to(began);
            (self.resampler, self.unresampled, lag) = (resampler(sound.rate), <_>::default(), 0.0);
        }
        self.has_sound |= sound.samples.iter().any(|&sample| sample != 0.0);
        let Some((_, resampler)) = &mut self.resampler else { return };
        let bend = (lag * BEND_GAIN).clamp(-MAX_BEND, MAX_BEND);
        resampler.set_resample_ratio_relative(1.0 + bend, false).expect("the bend is in range");
        for frame in sound.samples.chunks_exact(sound.channels.into()) {
            self.unresampled[0].push(frame[0]);
            self.unresampled[1].push(frame[frame.len() - 1]);
            if self.unresampled[0].len() == RESAMPLER_FRAMES {
                let sides = resampler.process(&self.unresampled, None).expect("the input is full");
                self.pending.extend(sides[0].iter().zip(&sides[1]).map(|(&l, &r)| [l, r]));
                self.unresampled.iter_mut().for_each(Vec::clear);
            }
        }
    }

    /// When the frames that are ready before `until` begin, and their bytes.
    fn take(&mut self, until: Duration, is_last: bool) -> (Duration, Vec<u8>) {
        self.pad_to(if is_last { until } else { until.saturating_sub(PATIENCE) }.as_secs_f64());
        let wanted = ((until.as_secs_f64() * RATE).round() as usize).saturating_sub(self.written);
        let frames = wanted.min(self.pending.len());
        let at = Duration::from_secs_f64(self.written as f64 / RATE);
        self.written += frames;
        (at, self.pending.drain(..frames).flatten().flat_map(f32::to_le_bytes).collect())
    }
}

/// Listens until it is dropped.
pub struct Soundtrack {
    timeline: Arc<Mutex<Timeline>>,
    listener: JoinHandle<()>,
}

impl Soundtrack {
    pub fn new(mut sounds: Receiver<Sound>, start: Instant) -> Self {
        let timeline = Arc::<Mutex<Timeline>>::default();
        let shared = Arc::clone(&timeline);
        let listener = tokio::spawn(async move {
            loop {
                match sounds.recv().await {
                    Ok(sound) => shared.lock().hear(&sound, start.elapsed().as_secs_f64()),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                }
            }
        });
        Self { timeline, listener }
    }

    pub fn has_sound(&self) -> bool {
        self.timeline.lock().has_sound
    }

    pub fn take(&self, until: Duration, is_last: bool) -> (Duration, Vec<u8>) {
        self.timeline.lock().take(until, is_last)
    }
}

impl Drop for Soundtrack {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives it a steady level from `start`, in chunks of 10 ms that come every `interval`.
    fn play(timeline: &mut Timeline, rate: u32, start: f64, chunks: u32, interval: f64) {
        let sound = Sound { rate, channels: 1, samples: vec![0.5; rate as usize / 100] };
        (1..=chunks).for_each(|chunk| timeline.hear(&sound, start + f64::from(chunk) * interval));
    }

    #[test]
    fn sound_lands_where_it_was_heard_whatever_its_rate() {
        let mut timeline = Timeline::default();
        play(&mut timeline, 44_100, 0.1, 50, 0.01);
        play(&mut timeline, 96_000, 1.0, 50, 0.01);
        let is_loud = |time: f64| timeline.pending[(time * RATE) as usize][1] > 0.49;
        let times = [0.09, 0.11, 0.58, 0.61, 0.99, 1.01, 1.48];
        assert_eq!(times.map(is_loud), [false, true, true, false, false, true, true]);
        let (at, bytes) = timeline.take(Duration::from_secs(2), true);
        assert_eq!((at, bytes.len()), (Duration::ZERO, 2 * 48_000 * 8));
    }

    #[test]
    fn a_slow_clock_is_followed_with_no_gap() {
        // Unfollowed, it would end 30 ms short.
        let mut timeline = Timeline::default();
        play(&mut timeline, 48_000, 0.0, 10_000, 0.010_003);
        let short = 100.03 - timeline.pending.len() as f64 / RATE;
        assert!(short.abs() < 0.025, "{short}");
        assert!(timeline.pending[1000..].iter().all(|frame| frame[0] > 0.49));
    }
}
