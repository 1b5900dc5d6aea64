//! Who wants the live picture. Each wish lapses unless it is renewed, so a restart loses none for long.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::send;
use crate::Size;
use crate::protocol::Message;

/// How long the engine draws after a write or a look.
const AWAKE: Duration = Duration::from_secs(10);
const LEASE: Duration = Duration::from_secs(1);
/// The watchdog comes once a second.
const WATCH_LEASE: Duration = Duration::from_secs(3);

pub struct Audience {
    called_until: Instant,
    followed_until: Instant,
    watched_until: Instant,
    /// Each rate at which frames are wanted, and until when.
    feeds: Vec<(f64, Instant)>,
    /// Takes a frame only while its thread is idle.
    writer: mpsc::SyncSender<(Message, Vec<u8>)>,
}

impl Audience {
    pub fn new() -> Self {
        let (writer, frames) = mpsc::sync_channel::<(Message, Vec<u8>)>(0);
        std::thread::spawn(move || frames.iter().for_each(|(header, rgba)| send(&header, &rgba)));
        let now = Instant::now();
        Self {
            called_until: now,
            followed_until: now,
            watched_until: now,
            feeds: Vec::new(),
            writer,
        }
    }

    pub fn call(&mut self) {
        self.called_until = Instant::now() + AWAKE;
    }

    pub fn follow(&mut self) {
        self.followed_until = Instant::now() + LEASE;
    }

    pub fn watch(&mut self) {
        self.watched_until = Instant::now() + WATCH_LEASE;
    }

    pub fn is_watching(&self) -> bool {
        Instant::now() < self.watched_until
    }

    pub fn feed(&mut self, fps: f64) {
        let now = Instant::now();
        self.feeds.retain(|&(other, until)| other != fps && until > now);
        self.feeds.push((fps, now + LEASE));
    }

    /// Another surface shows the piece, on this engine's clock.
    pub fn is_following(&self) -> bool {
        Instant::now() < self.followed_until
    }

    /// The time between the frames of the fastest feed.
    pub fn feed_interval(&self) -> Option<Duration> {
        let current = self.feeds.iter().filter(|(_, until)| *until > Instant::now());
        current.map(|(fps, _)| Duration::from_secs_f64(1.0 / fps)).min()
    }

    /// The watchdog alone takes no time from a tab that draws the same picture.
    pub fn wants_pixels(&self) -> bool {
        Instant::now() < self.called_until
            || self.feed_interval().is_some()
            || (self.is_watching() && !self.is_following())
    }

    /// Drops the frame if the deck is still taking the last one.
    pub fn offer(&self, size: Size, time: f64, rgba: Vec<u8>) {
        let _ = self.writer.try_send((Message::Frame { size, time }, rgba));
    }
}
