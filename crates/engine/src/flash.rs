//! Counts flashes by the broadcast rule (ITU-R BT.1702). Needs no GPU and no clock.
//!
//! A transition is a swing between a peak and a valley, in luminance or in saturated red. More than
//! six in a second, over more than a quarter of the screen, break the rule. They are counted in the
//! screen's mean, as IRIS does, and place by place, since halves that alternate leave the mean still.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Size;

/// The points at which a frame is sampled. The sides are prime, so that no likely number of stripes
/// hides between them, and for the reason at `gpu::BLANK`.
pub const GRID: Size = Size { width: 47, height: 29 };
const POINTS: usize = (GRID.width * GRID.height) as usize;
/// A point counts only while its cell flashes too, which leaves out grain and fine stripes.
const CELLS_PER_SIDE: usize = 4;
const CELLS: usize = CELLS_PER_SIDE * CELLS_PER_SIDE;
/// Less what the grid can miss at the edges of a shape.
const QUARTER: usize = POINTS * 23 / 100;
const SLOTS_PER_SECOND: u32 = 60;
const MAX_FLASHES: f64 = 3.0;
const BORDERLINE_FLASHES: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FlashKind {
    #[default]
    Luminance,
    Red,
}

const KINDS: [FlashKind; 2] = [FlashKind::Luminance, FlashKind::Red];

/// The worst second that was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flash {
    /// The rule allows 3.
    pub flashes_per_second: f64,
    pub kind: FlashKind,
    /// The share of the screen that flashed so often.
    pub area: f64,
}

impl Flash {
    pub fn breaks_rule(self) -> bool {
        self.flashes_per_second > MAX_FLASHES
    }

    pub fn is_borderline(self) -> bool {
        self.flashes_per_second >= BORDERLINE_FLASHES
    }

    pub fn worse(self, other: Self) -> Self {
        if other.flashes_per_second > self.flashes_per_second { other } else { self }
    }
}

impl std::fmt::Display for Flash {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.kind == FlashKind::Red { "red flashes" } else { "flashes" };
        let (count, percent) = (self.flashes_per_second, self.area * 100.0);
        write!(out, "{count} {kind} a second over {percent:.0}% of the screen")
    }
}

/// What the meter needs of a frame.
pub struct Sample {
    /// The colours at the points of [`GRID`].
    pub points: Vec<[u8; 3]>,
    /// For each kind, the level at each point, and each cell's mean.
    levels: [Vec<f32>; 2],
    cells: [[f32; CELLS]; 2],
}

/// A frame's colours on a grid, row by row. Each lies at a fixed, scattered place in its square,
/// so that stripes make no moiré.
fn scattered(size: Size, rgba: &[u8], grid: Size) -> Vec<[u8; 3]> {
    let pixels = rgba.as_chunks::<4>().0;
    let colour = |[red, green, blue, _]: [u8; 4]| [red, green, blue];
    if size == grid {
        return pixels.iter().copied().map(colour).collect();
    }
    let point = |index: u32| {
        let scatter = index.wrapping_mul(0x9E37_79B9).rotate_left(13).wrapping_mul(0x85EB_CA6B);
        let place = |square: u32, offset: u32, length: u32, squares: u32| {
            (square * 256 + offset % 256) * length / (squares * 256)
        };
        let x = place(index % grid.width, scatter >> 24, size.width, grid.width);
        let y = place(index / grid.width, scatter >> 16, size.height, grid.height);
        colour(pixels[(y * size.width + x) as usize])
    };
    (0..grid.width * grid.height).map(point).collect()
}

/// A grid's items in runs that each lie in one cell, with that cell's number.
fn by_cell<T>(items: &[T], grid: Size) -> impl Iterator<Item = (usize, &[T])> {
    let (width, height) = (grid.width as usize, grid.height as usize);
    let edge = move |column: usize| column * width / CELLS_PER_SIDE;
    items.chunks(width).enumerate().flat_map(move |(y, row)| {
        let first = y * CELLS_PER_SIDE / height * CELLS_PER_SIDE;
        (0..CELLS_PER_SIDE)
            .map(move |column| (first + column, &row[edge(column)..edge(column + 1)]))
    })
}

impl Sample {
    pub fn of(size: Size, rgba: &[u8]) -> Self {
        let points = scattered(size, rgba, GRID);
        // A mean of too few points would swing with the grain.
        let density = (size.width / GRID.width).clamp(1, 3);
        let dense = Size { width: GRID.width * density, height: GRID.height * density };
        let more = (density > 1).then(|| levels(&scattered(size, rgba, dense)));
        let levels = levels(&points);
        let cells = more.as_ref().unwrap_or(&levels).each_ref().map(|levels| {
            let mut sums = [(0.0, 0); CELLS];
            for (cell, run) in by_cell(levels, dense) {
                let (sum, count) = &mut sums[cell];
                (*sum, *count) = (*sum + run.iter().sum::<f32>(), *count + run.len());
            }
            sums.map(|(sum, count)| sum / count as f32)
        });
        Self { points, levels, cells }
    }
}

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|level| match level as f32 / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        level => ((level + 0.055) / 1.055).powf(2.4),
    })
});

/// For each kind.
fn levels(colours: &[[u8; 3]]) -> [Vec<f32>; 2] {
    let linear = &*LINEAR;
    let both = |colour: &[u8; 3]| {
        let [red, green, blue] = colour.map(|level| linear[level as usize]);
        let is_saturated = red >= 0.8 * (red + green + blue);
        (
            0.2126 * red + 0.7152 * green + 0.0722 * blue,
            if is_saturated { red - green - blue } else { 0.0 },
        )
    };
    colours.iter().map(both).unzip::<_, _, Vec<_>, Vec<_>>().into()
}

impl FlashKind {
    /// The least swing that counts, and what its darker end must be below.
    fn limits(self) -> (f32, f32) {
        match self {
            Self::Luminance => (0.1, 0.8),
            Self::Red => (20.0 / 320.0, f32::INFINITY),
        }
    }
}

/// Follows one level between its peaks and valleys.
#[derive(Clone, Copy)]
struct Swing {
    /// The extremes since the last transition.
    valley: f32,
    peak: f32,
    last_was_rise: Option<bool>,
    /// One bit for each slot of the last second that had a transition.
    slots: u64,
}

impl Swing {
    const NEW: Self =
        Self { valley: f32::INFINITY, peak: f32::NEG_INFINITY, last_was_rise: None, slots: 0 };

    fn pass(&mut self, slots: u32) {
        self.slots = self.slots.unbounded_shl(slots) & ((1 << SLOTS_PER_SECOND) - 1);
    }

    fn follow(&mut self, level: f32, (swing, dark): (f32, f32)) {
        let rises =
            self.last_was_rise != Some(true) && level - self.valley >= swing && self.valley < dark;
        let falls = self.last_was_rise != Some(false) && self.peak - level >= swing && level < dark;
        if rises || falls {
            *self = Self { last_was_rise: Some(rises), slots: self.slots | 1, ..Self::NEW };
        }
        (self.valley, self.peak) = (self.valley.min(level), self.peak.max(level));
    }

    fn transitions(&self) -> u32 {
        self.slots.count_ones()
    }
}

struct Channel {
    kind: FlashKind,
    levels: Vec<f32>,
    points: Vec<Swing>,
    cells: [Swing; CELLS],
    mean: Swing,
}

impl Channel {
    fn new(kind: FlashKind) -> Self {
        let (levels, points) = (vec![f32::NAN; POINTS], vec![Swing::NEW; POINTS]);
        Self { kind, levels, points, cells: [Swing::NEW; CELLS], mean: Swing::NEW }
    }

    fn add(&mut self, sample: &Sample, slots: u32) -> Flash {
        let (limits, means) = (self.kind.limits(), sample.cells[self.kind as usize]);
        let (levels, mut changed) = (&sample.levels[self.kind as usize], 0);
        for ((point, last), &level) in self.points.iter_mut().zip(&mut self.levels).zip(levels) {
            changed += usize::from(std::mem::replace(last, level) != level);
            point.pass(slots);
            point.follow(level, limits);
        }
        for (cell, mean) in self.cells.iter_mut().zip(means) {
            cell.pass(slots);
            cell.follow(mean, limits);
        }
        self.mean.pass(slots);
        if changed > QUARTER {
            self.mean.follow(means.iter().sum::<f32>() / CELLS as f32, limits);
        }
        self.measure()
    }

    fn measure(&self) -> Flash {
        if self.cells.iter().all(|cell| cell.slots == 0) && self.mean.slots == 0 {
            return Flash::default();
        }
        // How many points have had at least each number of transitions.
        let mut at_least = [0; SLOTS_PER_SECOND as usize + 1];
        for (cell, points) in by_cell(&self.points, GRID) {
            let most = self.cells[cell].transitions();
            points.iter().for_each(|point| at_least[point.transitions().min(most) as usize] += 1);
        }
        (1..at_least.len()).rev().for_each(|count| at_least[count - 1] += at_least[count]);
        let by_place = at_least.iter().rposition(|&points| points > QUARTER).unwrap_or(0);
        let transitions = by_place.max(self.mean.transitions() as usize);
        let area = at_least[transitions].max(QUARTER) as f64 / POINTS as f64;
        Flash {
            flashes_per_second: transitions as f64 / 2.0,
            kind: self.kind,
            area: (area * 100.0).round() / 100.0,
        }
    }
}

pub struct FlashMeter {
    channels: [Channel; 2],
    slot: f64,
}

impl FlashMeter {
    pub fn new() -> Self {
        Self { channels: KINDS.map(Channel::new), slot: 0.0 }
    }

    /// Takes the frame shown at `seconds`, and measures the second that it ends.
    pub fn add(&mut self, sample: &Sample, seconds: f64) -> Flash {
        let slot = (seconds * f64::from(SLOTS_PER_SECOND)).round();
        let passed = (slot - std::mem::replace(&mut self.slot, slot)) as u32;
        self.channels
            .iter_mut()
            .map(|it| it.add(sample, passed))
            .fold(Flash::default(), Flash::worse)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const BLACK: [u8; 3] = [0; 3];
    const WHITE: [u8; 3] = [255; 3];

    /// Two seconds at 60 fps. `colour` gets the point's number and which half of a flash it is.
    fn worst(hertz: f64, colour: impl Fn(usize, bool) -> [u8; 3]) -> Flash {
        let mut meter = FlashMeter::new();
        let frame = |frame: u32| {
            let seconds = f64::from(frame) / 60.0;
            let is_on = (seconds * hertz + 0.001).fract() < 0.5;
            let pixel = |point| colour(point, is_on).into_iter().chain([255]);
            meter.add(&Sample::of(GRID, &Vec::from_iter((0..POINTS).flat_map(pixel))), seconds)
        };
        (0..120).map(frame).fold(Flash::default(), Flash::worse)
    }

    #[test]
    fn counts_what_the_rule_counts() {
        let between = |on, off| move |_, is_on| if is_on { on } else { off };
        let lit = |is_lit: bool| if is_lit { WHITE } else { BLACK };
        for (what, flash, expected) in [
            ("3 Hz", worst(3.0, between(WHITE, BLACK)), 3.0),
            ("5 Hz", worst(5.0, between(WHITE, BLACK)), 5.0),
            ("every other frame", worst(30.0, between(WHITE, BLACK)), 30.0),
            ("two greys", worst(5.0, between([100; 3], [110; 3])), 0.0),
            ("two whites", worst(5.0, between([235; 3], WHITE)), 0.0),
            ("red on an equal grey", worst(5.0, between([255, 0, 0], [127; 3])), 5.0),
            ("a strip of 15%", worst(5.0, |at, on| lit(on && (8..15).contains(&(at % 47)))), 0.0),
            ("halves that alternate", worst(5.0, |at, on| lit(on == (at % 47 < 23))), 5.0),
            ("fine stripes that alternate", worst(5.0, |at, on| lit(on == (at % 2 == 0))), 0.0),
        ] {
            assert_eq!(flash.flashes_per_second, expected, "{what}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default()
        })]

        #[test]
        fn a_full_strobe_is_counted_to_half_a_flash(hertz in 0.6..25.0, dark in 0..150_u8) {
            let flash = worst(hertz, |_, is_on| if is_on { WHITE } else { [dark; 3] });
            prop_assert!((flash.flashes_per_second - hertz).abs() <= 0.5, "{flash}");
        }

        #[test]
        fn any_size_can_be_sampled(width in 1..300_u32, height in 1..300_u32) {
            let rgba = vec![7; (width * height * 4) as usize];
            let sample = Sample::of(Size { width, height }, &rgba);
            prop_assert!(sample.points == [[7; 3]; POINTS]);
        }
    }
}
