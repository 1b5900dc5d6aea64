//! Keeps the vital signs of the live picture, from the frames that are drawn anyway.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::Vitals;
use crate::flash::{Flash, FlashMeter, Sample};
use crate::picture::BLACK_LEVEL;

/// How far back the figures look.
const WINDOW: Duration = Duration::from_secs(2);
/// A picture that moves only this soon after a change is settling, and is meant to be still.
const SETTLING: Duration = Duration::from_millis(1500);
const SOLID_SPREAD: u8 = 2;

struct Seen {
    at: Instant,
    /// `None` for a frame that was drawn small.
    took: Option<Duration>,
    flash: Flash,
}

pub struct Monitor {
    began: Instant,
    meter: FlashMeter,
    frames: VecDeque<Seen>,
    last: Option<Sample>,
    changed_at: Instant,
    moved_at: Option<Instant>,
    black_since: Option<Instant>,
    solid_since: Option<Instant>,
}

impl Monitor {
    /// `changed_at` is when the piece last changed.
    pub fn new(changed_at: Instant) -> Self {
        Self {
            began: Instant::now(),
            meter: FlashMeter::new(),
            frames: VecDeque::new(),
            last: None,
            changed_at,
            moved_at: None,
            black_since: None,
            solid_since: None,
        }
    }

    /// The piece has changed, or is fading.
    pub fn note_change(&mut self, at: Instant) {
        if at > self.changed_at {
            (self.changed_at, self.moved_at) = (at, None);
            self.solid_since = self.solid_since.map(|_| at);
        }
    }

    /// A small frame is not compared with a whole one, nor the other way round.
    pub fn add(&mut self, sample: Sample, at: Instant, took: Option<Duration>) {
        let is_comparable =
            self.frames.back().is_some_and(|it| it.took.is_some() == took.is_some());
        let has_moved =
            is_comparable && self.last.as_ref().is_some_and(|last| last.points != sample.points);
        if has_moved && at > self.changed_at + SETTLING {
            self.moved_at = Some(at);
        }
        let is_black = sample.points.as_flattened().iter().all(|&level| level <= BLACK_LEVEL);
        let is_near_first = |point: &[u8; 3]| {
            (0..3).all(|it| point[it].abs_diff(sample.points[0][it]) <= SOLID_SPREAD)
        };
        let is_solid = !is_black && sample.points.iter().all(is_near_first);
        // What the first frame shows has presumably been there since the change.
        let since = if self.last.is_none() { self.changed_at } else { at };
        self.black_since = is_black.then(|| self.black_since.unwrap_or(since));
        self.solid_since = is_solid.then(|| self.solid_since.unwrap_or(since));

        let flash = self.meter.add(&sample, at.saturating_duration_since(self.began).as_secs_f64());
        self.frames.push_back(Seen { at, took, flash });
        while self.frames.len() > 2 && at - self.frames[0].at > WINDOW {
            self.frames.pop_front();
        }
        self.last = Some(sample);
    }

    pub fn vitals(&self, now: Instant) -> Vitals {
        let age = |since: Instant| now.saturating_duration_since(since).as_secs_f64();
        let mut costs: Vec<_> = self.frames.iter().filter_map(|frame| frame.took).collect();
        costs.sort();
        let moments = self.frames.iter().map(|frame| frame.at);
        let gaps = moments.clone().zip(moments.skip(1).chain([now])).map(|(from, to)| to - from);
        let span = self.frames.front().map_or(0.0, |first| age(first.at));
        Vitals {
            watched_seconds: age(self.began),
            fps: if span > 0.0 { self.frames.len() as f64 / span } else { 0.0 },
            frame_ms: costs.get(costs.len() / 2).map(|cost| cost.as_secs_f64() * 1000.0),
            longest_gap_ms: gaps.max().unwrap_or_default().as_secs_f64() * 1000.0,
            black_seconds: self.black_since.map(age),
            solid_seconds: self.solid_since.map(age),
            stopped_seconds: self.moved_at.map(age),
            flash: self.frames.iter().map(|frame| frame.flash).fold(Flash::default(), Flash::worse),
        }
    }
}
