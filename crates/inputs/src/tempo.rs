//! The tempo, from taps or a MIDI clock. It wins over the piece's until it has been stored there.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::knobs::HANDOVER;
use crate::{Inputs, State};

const PULSES_PER_BEAT: usize = 24;
const MAX_PULSES: usize = 4 * PULSES_PER_BEAT + 1;
/// A longer gap, in seconds, means that the clock had stopped.
const MAX_PULSE_GAP: f64 = 0.25;
/// Hydra's sequences jump whenever `bpm` changes, so jitter must not change it.
const MIN_CHANGE: f64 = 0.15;
const MAX_TAPS: usize = 8;
const MAX_TAP_GAP: Duration = Duration::from_millis(2500);
const MAX_BPM: f64 = 1000.0;

#[derive(Default)]
pub struct Tempo {
    taps: VecDeque<Instant>,
    /// In seconds, by the clock of the port that sends them.
    pulses: VecDeque<f64>,
    clock: Option<(String, Instant)>,
    following: Option<Following>,
}

struct Following {
    bpm: f64,
    heard_at: Instant,
    stored_at: Option<Instant>,
}

/// The step between evenly spaced times that fits these best.
fn period(times: &[f64]) -> f64 {
    let middle = (times.len() - 1) as f64 / 2.0;
    let offsets = || (0..times.len()).map(|index| index as f64 - middle);
    let covariance: f64 =
        offsets().zip(times).map(|(offset, time)| offset * (time - times[0])).sum();
    covariance / offsets().map(|offset| offset * offset).sum::<f64>()
}

impl Tempo {
    pub fn bpm(&self) -> Option<f64> {
        self.following.as_ref().map(|following| following.bpm)
    }

    pub fn set(&mut self, bpm: f64, now: Instant) {
        if bpm > 0.0 && bpm <= MAX_BPM {
            let bpm = (bpm * 10.0).round() / 10.0;
            self.following = Some(Following { bpm, heard_at: now, stored_at: None });
        }
    }

    pub fn tap(&mut self, now: Instant) {
        if self.taps.back().is_some_and(|&last| now - last > MAX_TAP_GAP) {
            self.taps.clear();
        }
        self.taps.push_back(now);
        self.taps.drain(..self.taps.len().saturating_sub(MAX_TAPS));
        let times: Vec<_> =
            self.taps.iter().map(|&tap| (tap - self.taps[0]).as_secs_f64()).collect();
        if times.len() > 1 {
            self.set(60.0 / period(&times), now);
        }
    }

    /// The port whose clock is running.
    pub fn clock(&self, now: Instant) -> Option<&str> {
        let running = self.clock.as_ref().filter(|(_, at)| now - *at < Duration::from_secs(1));
        running.map(|(port, _)| port.as_str())
    }

    /// One of a MIDI clock's 24 pulses to the beat. Of two clocks, the first is followed.
    pub fn pulse(&mut self, port: &str, seconds: f64, now: Instant) {
        match self.clock(now) {
            Some(running) if running != port => return,
            Some(_) => {}
            None => self.pulses.clear(),
        }
        self.clock = Some((port.into(), now));
        if self.pulses.back().is_some_and(|last| !(0.0..MAX_PULSE_GAP).contains(&(seconds - last)))
        {
            self.pulses.clear();
        }
        self.pulses.push_back(seconds);
        self.pulses.drain(..self.pulses.len().saturating_sub(MAX_PULSES));
        if self.pulses.len() > PULSES_PER_BEAT {
            let measured = 60.0 / (period(self.pulses.make_contiguous()) * PULSES_PER_BEAT as f64);
            // Until four beats have been heard, each measure is better than the last.
            let is_steady =
                |bpm: &f64| self.pulses.len() == MAX_PULSES && (bpm - measured).abs() < MIN_CHANGE;
            self.set(self.bpm().filter(is_steady).unwrap_or(measured), now);
        }
    }

    /// The tempo to store, once the taps or the clock have stopped.
    fn take_settled(&mut self, now: Instant) -> Option<f64> {
        self.following.take_if(|it| it.stored_at.is_some_and(|at| now - at >= HANDOVER));
        let following = self.following.as_mut()?;
        let is_settled = following.stored_at.is_none() && now - following.heard_at > MAX_TAP_GAP;
        is_settled.then(|| {
            following.stored_at = Some(now);
            following.bpm
        })
    }
}

impl Inputs {
    /// Returns how many taps count, and the tempo that is being followed.
    pub fn tap(&self) -> (usize, Option<f64>) {
        let tapped = self.change(|State { tempo, .. }| {
            tempo.tap(Instant::now());
            (tempo.taps.len(), tempo.bpm())
        });
        self.publish();
        tapped
    }

    pub fn take_settled_tempo(&self) -> Option<f64> {
        self.change(|state| state.tempo.take_settled(Instant::now()))
    }

    /// Lets the piece's tempo play. A running clock takes it back with its next pulse.
    pub fn release_tempo(&self) {
        self.state().tempo.following = None;
        self.publish();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn taps_start_afresh_after_a_pause_and_are_stored_once() {
        let (mut tempo, start) = (Tempo::default(), Instant::now());
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        [0, 510, 990, 1500].into_iter().for_each(|time| tempo.tap(at(time)));
        assert_eq!((tempo.bpm(), tempo.take_settled(at(2000))), (Some(120.5), None));
        [9000, 10_000].into_iter().for_each(|time| tempo.tap(at(time)));
        assert_eq!([13_000, 13_500].map(|time| tempo.take_settled(at(time))), [Some(60.0), None]);
        assert_eq!((tempo.take_settled(at(14_000)), tempo.bpm()), (None, None));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_jittery_clock_gives_one_steady_tempo(
            bpm in (60..=180).prop_map(f64::from),
            jitter in prop::collection::vec(-0.001..0.001, 400),
        ) {
            let (mut tempo, start, mut heard) = (Tempo::default(), Instant::now(), Vec::new());
            for (pulse, jitter) in jitter.iter().enumerate() {
                let seconds = 5.0 + pulse as f64 * 2.5 / bpm + jitter;
                let now = start + Duration::from_secs_f64(seconds);
                tempo.pulse("drums", seconds, now);
                tempo.pulse("other", seconds * 2.0, now);
                heard.extend(tempo.bpm().filter(|_| pulse >= MAX_PULSES));
            }
            heard.dedup();
            prop_assert!(heard.len() <= 2 && (heard[0] - bpm).abs() < 0.11, "{:?}", heard);
        }
    }
}
