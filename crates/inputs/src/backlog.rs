//! The messages that a snapshot carries. A surface that misses snapshots still gets the latest
//! messages in order, and the last one of each control however old it is.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const RECENT: Duration = Duration::from_secs(1);
const MAX_RECENT: usize = 128;
const MAX_MESSAGES: usize = 1024;

struct Entry<Key, Body> {
    serial: u64,
    at: Instant,
    /// What it sets, until a later message sets the same.
    key: Option<Key>,
    source: String,
    body: Body,
}

pub struct Backlog<Key, Body> {
    entries: VecDeque<Entry<Key, Body>>,
    pub count: u64,
}

impl<Key, Body> Default for Backlog<Key, Body> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), count: 0 }
    }
}

impl<Key: PartialEq, Body> Backlog<Key, Body> {
    pub fn push(&mut self, key: Option<Key>, source: &str, body: Body, now: Instant) {
        self.count += 1;
        let oldest_recent = self.count.saturating_sub(MAX_RECENT as u64);
        self.entries.retain_mut(|entry| {
            entry.key.take_if(|old| key.as_ref() == Some(old) && entry.source == source);
            entry.key.is_some() || (entry.serial > oldest_recent && now - entry.at < RECENT)
        });
        if self.entries.len() == MAX_MESSAGES {
            self.entries.pop_front();
        }
        let source = source.into();
        self.entries.push_back(Entry { serial: self.count, at: now, key, source, body });
    }

    /// Oldest first.
    pub fn messages(&self) -> Vec<(u64, &str, &Body)> {
        self.entries
            .iter()
            .map(|entry| (entry.serial, entry.source.as_str(), &entry.body))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn replaying_it_gives_each_controls_last_value(
            moves in prop::collection::vec((0..20_u8, any::<u8>(), 0..40_u64), 1..600),
        ) {
            let (mut backlog, mut now) = (Backlog::default(), Instant::now());
            for &(control, value, gap) in &moves {
                now += Duration::from_millis(gap);
                backlog.push(Some(control), "port", (control, value), now);
            }
            let messages = backlog.messages();
            let replayed: HashMap<_, _> = messages.iter().map(|message| *message.2).collect();
            prop_assert_eq!(replayed, moves.iter().map(|it| (it.0, it.1)).collect());
            prop_assert!(messages.len() <= 20 + MAX_RECENT && messages.is_sorted_by_key(|it| it.0));
            prop_assert_eq!(messages.last().map(|it| it.0), Some(moves.len() as u64));
        }
    }
}
