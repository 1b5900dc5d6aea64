//! Lays the sound that the deck hears on a recording's clock.

use std::time::{Duration, Instant};

pub const SAMPLE_RATE: u32 = 48_000;
pub const CHANNELS: u32 = 2;

pub struct Soundtrack {
    written: usize,
}

impl Soundtrack {
    pub fn new(_hydra: &hydra::Hydra) -> Self {
        Self { written: 0 }
    }

    pub fn has_sound(&self) -> bool {
        false
    }

    pub fn take(
        &mut self,
        _start: Instant,
        until: Duration,
        _is_last: bool,
    ) -> (Duration, Vec<u8>) {
        let end = (until.as_secs_f64() * f64::from(SAMPLE_RATE)) as usize;
        let from = std::mem::replace(&mut self.written, end);
        (Duration::from_secs_f64(from as f64 / f64::from(SAMPLE_RATE)), vec![0; (end - from) * 8])
    }
}
