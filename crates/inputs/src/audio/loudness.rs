//! Meyda's `loudness`, which is all that Hydra asks of it: 24 Bark bands of each 512 samples.

use std::f64::consts::TAU;

use super::Sound;

const BLOCK: usize = 512;
const BANDS: usize = 24;
const LOUDNESS_EXPONENT: f64 = 0.23;

pub type Bands = [f32; BANDS];

pub struct Analyser {
    pub rate: u32,
    window: [f32; BLOCK],
    /// Where in the spectrum each band starts, and where the last one ends.
    limits: [usize; BANDS + 1],
    block: Vec<f32>,
    /// Of the last whole block.
    pub bands: Bands,
}

/// Meyda's constants, which are not the textbook's.
fn bark(hertz: f64) -> f64 {
    f64::from((13.0 * (hertz / 1315.8).atan() + 3.5 * (hertz / 7518.0).powi(2).atan()) as f32)
}

impl Analyser {
    pub fn new(rate: u32) -> Self {
        let top = BLOCK / 2 - 1;
        let pitch = |bin: usize| bark(bin as f64 * f64::from(rate) / BLOCK as f64);
        let start = |band: usize| {
            let edge = band as f64 * pitch(top) / BANDS as f64;
            if band == 0 { 0 } else { (0..top).find(|&bin| pitch(bin) > edge).unwrap_or(top) }
        };
        let hann = |index: usize| 0.5 - 0.5 * (TAU * index as f64 / (BLOCK - 1) as f64).cos();
        Self {
            rate,
            window: std::array::from_fn(|index| hann(index) as f32),
            limits: std::array::from_fn(start),
            block: Vec::with_capacity(BLOCK),
            bands: [0.0; BANDS],
        }
    }

    /// Mixes to mono, as Web Audio does on the way into Hydra's analyser.
    pub fn hear(&mut self, sound: &Sound) {
        for frame in sound.samples.chunks_exact(sound.channels.into()) {
            let mono = frame.iter().sum::<f32>() / f32::from(sound.channels);
            self.block.push(if mono.is_finite() { mono.clamp(-1e6, 1e6) } else { 0.0 });
            if self.block.len() == BLOCK {
                self.analyse();
                self.block.clear();
            }
        }
    }

    fn analyse(&mut self) {
        let mut signal = std::array::from_fn(|index| self.block[index] * self.window[index]);
        let spectrum = microfft::real::rfft_512(&mut signal);
        // The highest frequency is packed in here.
        spectrum[0].im = 0.0;
        self.bands = std::array::from_fn(|band| {
            let bins = &spectrum[self.limits[band]..self.limits[band + 1]];
            let sum: f64 = bins.iter().map(|bin| f64::from(bin.re).hypot(bin.im.into())).sum();
            sum.abs().powf(LOUDNESS_EXPONENT) as f32
        });
    }
}
