//! What plays the piece from outside: sound, knobs, MIDI and OSC.

use super::Tools;
use crate::live::Hydra;

pub fn declare(_tools: &mut Tools) {}

/// Runs for as long as the deck does.
pub async fn run(_hydra: Hydra) {}
