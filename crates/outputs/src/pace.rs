//! Keeping to a frame rate, and measuring one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::{Frames, LiveFrame};
use tokio::sync::watch;

/// How far back a [`Meter`] looks.
const WINDOW: Duration = Duration::from_secs(2);

/// Thins frames out to a rate. The live picture runs at the rate of its fastest taker.
struct Pace {
    fps: f64,
    /// In frames.
    credit: f64,
    last: Option<Instant>,
}

impl Pace {
    /// The slack on both sides of 1 keeps a frame that comes a little early or late.
    const PRICE: f64 = 0.75;
    const MOST_CREDIT: f64 = 2.0;

    fn new(fps: f64) -> Self {
        Self { fps, credit: 1.0, last: None }
    }

    fn admits(&mut self, at: Instant) -> bool {
        let waited = self.last.replace(at).map_or(0.0, |last| (at - last).as_secs_f64());
        self.credit += waited * self.fps;
        let is_due = self.credit >= Self::PRICE;
        if is_due {
            self.credit = (self.credit - 1.0).min(Self::MOST_CREDIT - 1.0);
        }
        is_due
    }
}

/// The newest frame that was due, numbered from 1. A gap in the numbers is frames dropped.
pub type Due = watch::Receiver<Option<(u64, Arc<LiveFrame>)>>;

/// Lets go of `frames` when the result is dropped.
pub fn paced(mut frames: Frames, fps: f64) -> Due {
    let (sender, due) = watch::channel(None);
    tokio::spawn(async move {
        let (mut pace, mut number) = (Pace::new(fps), 0);
        let forward = async {
            while frames.changed().await.is_ok() {
                let frame = frames.borrow_and_update().clone();
                if let Some(frame) = frame.filter(|frame| pace.admits(frame.at)) {
                    number += 1;
                    sender.send_replace(Some((number, frame)));
                }
            }
            // The output holds its last frame.
            std::future::pending().await
        };
        tokio::select! { () = forward => {}, () = sender.closed() => {} }
    });
    due
}

/// Counts the frames that went out, and those that did not.
#[derive(Default)]
pub struct Meter {
    pub sent: u64,
    pub dropped: u64,
    last_number: u64,
    first: Option<Instant>,
    recent: VecDeque<Instant>,
}

impl Meter {
    pub fn count(&mut self, number: u64, now: Instant) {
        if number <= self.last_number {
            return;
        }
        if self.first.is_some() {
            self.dropped += number - self.last_number - 1;
            self.recent.push_back(now);
        }
        self.first.get_or_insert(now);
        self.sent += 1;
        self.last_number = number;
        self.recent.retain(|&at| now - at < WINDOW);
    }

    pub fn fps(&self, now: Instant) -> f64 {
        let span = self.first.map_or(WINDOW, |first| (now - first).min(WINDOW)).as_secs_f64();
        let frames = self.recent.iter().filter(|&&at| now - at < WINDOW).count();
        if frames == 0 { 0.0 } else { (frames as f64 / span * 10.0).round() / 10.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of ten seconds of frames that each come up to a fifth of their interval late.
    fn admitted(source_fps: u32, fps: f64) -> usize {
        let (start, mut pace) = (Instant::now(), Pace::new(fps));
        let at = |frame: u32| f64::from(frame) + f64::from(frame * 7919 % 11) / 50.0;
        let times = (0..source_fps * 10).map(|frame| at(frame) / f64::from(source_fps));
        times.filter(|&time| pace.admits(start + Duration::from_secs_f64(time))).count()
    }

    #[test]
    fn keeps_every_frame_up_to_the_rate_and_thins_out_the_rest() {
        assert_eq!(admitted(30, 30.0), 300);
        assert_eq!(admitted(12, 60.0), 120);
        for (source, fps) in [(60, 30), (60, 25), (60, 50), (240, 1), (31, 30)] {
            let frames = admitted(source, fps as f64);
            assert!(frames.abs_diff(fps * 10) <= 1, "{frames} frames from {source} at {fps}");
        }
    }

    #[test]
    fn gaps_are_drops_and_the_rate_falls_to_none() {
        let (start, mut meter) = (Instant::now(), Meter::default());
        let at = |tenths: u64| start + Duration::from_millis(100 * tenths);
        for (tenths, number) in (0..).zip([5, 6, 6, 9, 10]) {
            meter.count(number, at(tenths));
        }
        assert_eq!((meter.sent, meter.dropped, meter.fps(at(5))), (4, 2, 6.0));
        assert_eq!(meter.fps(at(30)), 0.0);
    }
}
