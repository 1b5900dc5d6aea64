//! Knobs in motion. A move reaches the picture through the snapshot at once, and the piece only
//! when the knob has come to rest.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use engine::Knob;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Inputs, Target};

const REST: Duration = Duration::from_secs(1);
/// A knob that never rests is stored this often.
const MAX_UNSTORED: Duration = Duration::from_secs(30);
/// So many moves in a row are stored without waiting for a rest, and then one in each such span.
const BURST: u32 = 8;
const BURST_REFILL: Duration = Duration::from_secs(2);
/// A stored move stays in the snapshot for this long, until every surface has the new piece.
pub(crate) const HANDOVER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct KnobState {
    pub name: String,
    pub value: f64,
    pub min: f64,
    pub max: f64,
    pub block: String,
    /// The next control that moves will be bound to it.
    pub learning: bool,
    pub controller: Option<String>,
}

/// Where a knob is to be stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Resting {
    pub name: String,
    pub value: f64,
    pub initial: f64,
    pub by_person: bool,
}

struct Move {
    from: f64,
    to: f64,
    started: Instant,
    glide: Duration,
    by_person: bool,
    unstored_since: Option<Instant>,
    /// The value that was last handed out to be stored, and when it had been.
    storing: Option<f64>,
    stored_at: Option<Instant>,
}

impl Move {
    fn is_gliding(&self, now: Instant) -> bool {
        now < self.started + self.glide
    }

    fn value(&self, now: Instant) -> f64 {
        if !self.is_gliding(now) {
            return self.to;
        }
        self.from + (self.to - self.from) * (now - self.started).div_duration_f64(self.glide)
    }
}

#[derive(Default)]
pub struct Knobs {
    declared: Vec<Knob>,
    moves: BTreeMap<String, Move>,
    pub(crate) learning: Option<Target>,
    burst_refilled_at: Option<Instant>,
}

impl Knobs {
    /// Takes what the piece declares. A move ends with its knob, or when the code's value is edited.
    pub fn declare(&mut self, knobs: Vec<Knob>) {
        let initial = |list: &[Knob], name: &str| {
            list.iter().find(|knob| knob.name == name).map(|knob| knob.initial)
        };
        self.moves.retain(|name, _| initial(&knobs, name) == initial(&self.declared, name));
        self.learning
            .take_if(|it| matches!(it, Target::Knob(name) if initial(&knobs, name).is_none()));
        self.declared = knobs;
    }

    /// By its name, or by that in another letter case.
    pub fn find(&self, name: &str) -> Option<&Knob> {
        let lower = name.to_lowercase();
        let alike = || self.declared.iter().find(|knob| knob.name.to_lowercase() == lower);
        self.declared.iter().find(|knob| knob.name == name).or_else(alike)
    }

    fn value(&self, knob: &Knob, now: Instant) -> f64 {
        let moved = self.moves.get(&knob.name).map(|it| it.value(now));
        moved.unwrap_or(knob.value).max(knob.min).min(knob.max)
    }

    /// Keeps within the knob's range, and does nothing for a name that no knob has.
    pub fn turn(&mut self, name: &str, to: f64, glide: Duration, by_person: bool, now: Instant) {
        let Some(knob) = self.find(name).filter(|_| to.is_finite()) else { return };
        let last = self.moves.get(&knob.name);
        let next = Move {
            from: self.value(knob, now),
            to: to.max(knob.min).min(knob.max),
            started: now,
            glide,
            by_person,
            unstored_since: last.and_then(|last| last.unstored_since).or(Some(now)),
            storing: last.and_then(|last| last.storing),
            stored_at: None,
        };
        self.moves.insert(knob.name.clone(), next);
    }

    pub(crate) fn turn_to_fraction(&mut self, name: &str, fraction: f64, now: Instant) {
        if let Some(Knob { min, max, .. }) = self.find(name) {
            self.turn(name, min + (max - min) * fraction, Duration::ZERO, true, now);
        }
    }

    /// Whether a move may be stored at once, which a stream of moves may not.
    pub fn may_store_at_once(&mut self, now: Instant) -> bool {
        let refilled_at = self.burst_refilled_at.map_or(now, |at| at.max(now)) + BURST_REFILL;
        let may = refilled_at - now <= BURST_REFILL * BURST;
        // A stream keeps the allowance used up for as long as it lasts.
        self.burst_refilled_at = Some(refilled_at.min(now + BURST_REFILL * BURST));
        may
    }

    /// The moves that should be stored now, or `all` that have not been.
    pub fn take_resting(&mut self, all: bool, now: Instant) -> Vec<Resting> {
        let mut resting = Vec::new();
        for Knob { name, initial, .. } in &self.declared {
            let Some(moved) = self.moves.get_mut(name) else { continue };
            let has_rested = all || now - moved.started >= REST;
            if moved.unstored_since.take_if(|it| has_rested || now - *it >= MAX_UNSTORED).is_some()
            {
                moved.storing = Some(moved.to);
                let (name, by_person) = (name.clone(), moved.by_person);
                resting.push(Resting { name, value: moved.to, initial: *initial, by_person });
            }
        }
        resting
    }

    /// Says whether the piece now holds these. If it does not, they are offered again.
    pub fn note_stored(&mut self, resting: &[Resting], is_stored: bool, now: Instant) {
        for Resting { name, .. } in resting {
            match self.moves.get_mut(name).filter(|moved| moved.unstored_since.is_none()) {
                Some(moved) if is_stored => moved.stored_at = Some(now),
                Some(moved) => moved.unstored_since = Some(now),
                None => {}
            }
        }
    }

    /// The piece now has `value` for this knob. Unless that was this move, the piece wins.
    pub fn follow_piece(&mut self, name: &str, value: Option<f64>) {
        if value.is_none() || self.moves.get(name).is_some_and(|moved| moved.storing != value) {
            self.moves.remove(name);
        }
    }

    /// Forgets the moves that the piece has taken over.
    pub fn hand_over(&mut self, now: Instant) {
        for knob in &mut self.declared {
            let Some(moved) = self.moves.get(&knob.name) else { continue };
            if !moved.is_gliding(now) && moved.stored_at.is_some_and(|at| now - at >= HANDOVER) {
                knob.value = moved.to;
                self.moves.remove(&knob.name);
            }
        }
    }

    pub(crate) fn moving(&self, now: Instant) -> BTreeMap<&str, f64> {
        self.moves.iter().map(|(name, moved)| (name.as_str(), moved.value(now))).collect()
    }

    pub(crate) fn is_gliding(&self, now: Instant) -> bool {
        self.moves.values().any(|moved| moved.is_gliding(now))
    }
}

impl Inputs {
    pub fn with_knobs<T>(&self, work: impl FnOnce(&mut Knobs) -> T) -> T {
        self.change(|state| work(&mut state.knobs))
    }

    pub fn knobs(&self) -> Vec<KnobState> {
        let (state, now) = (self.state(), Instant::now());
        let describe = |knob: &Knob| {
            let target = Target::Knob(knob.name.clone());
            KnobState {
                name: knob.name.clone(),
                value: state.knobs.value(knob, now),
                min: knob.min,
                max: knob.max,
                block: knob.block.clone(),
                learning: state.knobs.learning.as_ref() == Some(&target),
                controller: state.setup.controller(&target).map(ToString::to_string),
            }
        };
        state.knobs.declared.iter().map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn glow(initial: f64) -> Vec<Knob> {
        let (name, block) = ("glow".into(), "base".into());
        vec![Knob { name, value: initial, initial, min: 0.0, max: 10.0, block }]
    }

    #[test]
    fn a_glide_starts_where_the_knob_is_and_ends_with_an_edit() {
        let (mut knobs, start) = (Knobs::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        knobs.declare(glow(2.0));
        knobs.turn("GLOW", 50.0, Duration::from_secs(4), false, start);
        assert_eq!(knobs.moving(at(1))["glow"], 4.0);
        knobs.turn("glow", 0.0, Duration::from_secs(2), false, at(2));
        assert_eq!([2, 3, 9].map(|seconds| knobs.moving(at(seconds))["glow"]), [6.0, 3.0, 0.0]);
        knobs.declare(glow(3.0));
        assert!(knobs.moving(at(9)).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_last_value_is_stored_and_few_others_are(
            moves in prop::collection::vec((0.0..10.0, 1..1200_u64, any::<bool>()), 1..200),
        ) {
            let (mut knobs, start) = (Knobs::default(), Instant::now());
            knobs.declare(glow(2.0));
            let (mut now, mut stored) = (start, Vec::new());
            let mut wait = |knobs: &mut Knobs, now: &mut Instant, milliseconds, succeeds| {
                *now += Duration::from_millis(milliseconds);
                let resting = knobs.take_resting(false, *now);
                knobs.note_stored(&resting, succeeds, *now);
                stored.extend(resting.iter().filter(|_| succeeds).map(|it| it.value));
                knobs.hand_over(*now);
            };
            for &(value, gap, succeeds) in &moves {
                knobs.turn("glow", value, Duration::ZERO, true, now);
                wait(&mut knobs, &mut now, gap, succeeds);
                prop_assert_eq!(knobs.value(&knobs.declared[0], now), value);
            }
            (0..2).for_each(|_| wait(&mut knobs, &mut now, 1000, true));
            prop_assert_eq!(stored.last(), moves.last().map(|it| &it.0));
            prop_assert!(stored.len() as u64 <= (now - start).as_secs() && knobs.moves.is_empty());
        }
    }
}
