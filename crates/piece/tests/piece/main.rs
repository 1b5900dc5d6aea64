#![allow(clippy::unwrap_used)]

mod brackets;
mod editing;
mod history;
mod library;
mod links;
mod parsing;

use std::time::{Duration, SystemTime};

use piece::{Author, Hand, Piece};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const AGENT: Hand = Hand { author: Author::Agent, take: false };
const TAKING: Hand = Hand { author: Author::Agent, take: true };
const HUMAN: Hand = Hand { author: Author::Human, take: false };

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + seconds)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A piece that an agent wrote in this order.
fn written(blocks: &[(&str, &str)]) -> Piece {
    let write = |piece: Piece, (name, code): &(&str, &str)| piece.with_block(name, code, AGENT);
    blocks.iter().try_fold(Piece::default(), write).unwrap()
}

/// Valid JavaScript, made of lines that could be mistaken for a marker or hide one.
fn tricky_code() -> impl Strategy<Value = String> {
    let line = prop::sample::select(vec![
        "osc(10, 0.1).out(o1)",
        "  const half = 1 / 2 // it's `half",
        "glow = `\n// @block inside\n${ { a: '`' }.a + `\n// @block deeper\n` }`",
        "/*\n// @block hidden\n*/",
        "x = /[/`]\\/*/.test('/*')",
        "if (x) /`/.exec(\"`\")",
        "y = x++ / 2; z = '/' + '`'",
        "text = 'a\\\n// @block continued'",
        "osc() // @block trailing",
        "// @blocks are not markers: é 日本 🎛 100% + ~?>",
        "[1, 2].fast(2)",
    ]);
    prop::collection::vec(line, 1..5).prop_map(|lines| lines.join("\n"))
}
