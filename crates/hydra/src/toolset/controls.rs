//! What plays the piece from outside: sources, sound, knobs, MIDI and OSC.

mod audio;
mod controllers;
mod knobs;
mod room;
mod source;

use std::sync::Arc;
use std::time::{Duration, Instant};

use piece::{Piece, SettingValue};
use tools::Refusal;

use super::Tools;
use crate::live::Hydra;

const BEAT: Duration = Duration::from_millis(33);
/// Code can declare a knob at any time, say from a timer.
const REFRESH: Duration = Duration::from_secs(1);

pub fn declare(tools: &mut Tools) {
    source::declare(tools);
    audio::declare(tools);
    knobs::declare(tools);
    controllers::declare(tools);
}

fn refusal(inputs::Fault { error, say, hint }: inputs::Fault) -> Refusal {
    Refusal::new(error, say, hint)
}

/// Runs for as long as the deck does.
pub async fn run(hydra: Hydra) {
    tokio::join!(
        share_inputs(&hydra),
        share_knobs(&hydra),
        follow_piece(&hydra),
        knobs::keep_storing(&hydra),
        room::restore_and_keep(&hydra),
    );
}

async fn share_inputs(hydra: &Hydra) {
    let mut snapshots = hydra.inputs.snapshots();
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        hydra.tabs.share("inputs", snapshot);
        if snapshots.changed().await.is_err() {
            return;
        }
    }
}

async fn share_knobs(hydra: &Hydra) {
    let mut shared = None;
    loop {
        hydra.tabs.wait_for_one().await;
        let knobs = hydra.inputs.knobs();
        if shared.as_ref() != Some(&knobs) {
            hydra.tabs.share("knobs", &knobs);
            shared = Some(knobs);
        }
        tokio::time::sleep(BEAT).await;
    }
}

/// Asks what the piece declares. The engine knows that only up to a block's first use of a browser.
pub(super) async fn refresh(hydra: &Hydra) -> Result<engine::Controls, String> {
    let primary = hydra.tabs.primary().filter(|_| !hydra.browser_blocks().is_empty());
    let controls = match primary.and_then(|tab| tab.status().controls) {
        Some(controls) => controls,
        None => super::reading::status(hydra).await?.stage.controls,
    };
    hydra.inputs.with_knobs(|knobs| knobs.declare(controls.knobs.clone()));
    hydra.inputs.note_piece_reads_midi(controls.uses_midi);
    Ok(controls)
}

/// An undo, a load or a hush wins over a move that is under way.
fn yield_to(hydra: &Hydra, before: &Piece, piece: &Piece) {
    let settings = |piece: &Piece| piece.settings().to_vec();
    let (old, new) = (settings(before), settings(piece));
    let gone =
        old.iter().filter(|it| new.iter().all(|other| other.value.name() != it.value.name()));
    let written = new.iter().filter(|setting| !old.contains(setting));
    for (setting, is_kept) in gone.map(|it| (it, false)).chain(written.map(|it| (it, true))) {
        if let SettingValue::Knob { name, value, .. } = &setting.value {
            hydra.inputs.with_knobs(|knobs| knobs.follow_piece(name, is_kept.then_some(*value)));
        }
    }
    hydra.inputs.publish();
}

async fn follow_piece(hydra: &Hydra) {
    let (mut seen, mut refresh_at) = (hydra.piece(), Instant::now());
    loop {
        let piece = hydra.piece();
        let has_changed = !Arc::ptr_eq(&piece, &seen);
        if has_changed {
            yield_to(hydra, &seen, &piece);
            seen = piece;
        }
        // During a write the engine may hold half of a piece.
        if (has_changed || refresh_at <= Instant::now()) && hydra.turn.try_lock().is_ok() {
            // hydra_state tells of an engine that does not answer.
            let _ = refresh(hydra).await;
            // A knob inside a function is declared by the first frame.
            refresh_at = Instant::now() + if has_changed { 6 * BEAT } else { REFRESH };
        } else if has_changed {
            refresh_at = Instant::now();
        }
        tokio::time::sleep(BEAT).await;
    }
}
