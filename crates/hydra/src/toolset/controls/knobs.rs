//! `hydra_knob`, and the way of a move into the piece.

use std::time::{Duration, Instant};

use engine::{Glide, Transition};
use inputs::{KnobState, Resting, Target};
use piece::{Author, Piece, SettingValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tools::{Effect, Need, Object, Pictured, Refusal};

use super::super::instrument::write_settings;
use super::super::{Asker, Tools};
use super::{refresh, room};
use crate::guards::Prospect;
use crate::live::{Hydra, Present};
use crate::looking::Shown;
use crate::problems::SentText;
use crate::write::{Edit, Writer};

const MAX_GLIDE_SECONDS: f64 = 3600.0;
/// A look waits this long, at most, for a glide to end.
const MAX_GLIDE_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(10);

/// Held from taking moves to storing them, so that an older one cannot overtake a newer.
static STORING: Mutex<()> = Mutex::const_new(());

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_knob",
        Effect::Tweak,
        "Moves a knob that a block declares with knob('glow', 0.5, {min, max}), at once or with a \
         glide, and compiles nothing. Also binds it to a MIDI or OSC control. With no arguments, \
         lists the knobs.",
        knob,
        need,
    );
}

fn need(arguments: &Object) -> Need {
    let name =
        arguments.get("name").and_then(|name| name.as_str()).unwrap_or_default().trim().into();
    match arguments.get("value").map(|value| value.as_f64()) {
        _ if arguments.contains_key("learn") => Need::Naming,
        Some(value) => Need::Targets(vec![tools::Target::Knob { name, value }]),
        None => Need::Nothing,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The name that the code gives it.
    #[schemars(length(max = 256))]
    name: Option<String>,
    /// Where to move it, from its min to its max.
    value: Option<f64>,
    /// How many seconds the move takes.
    #[serde(default)]
    #[schemars(range(min = 0, max = MAX_GLIDE_SECONDS))]
    glide: f64,
    /// True binds the next MIDI or OSC control that moves. False stops that, or else unbinds.
    learn: Option<bool>,
    /// Also return the picture, after a glide of up to 5 seconds.
    #[serde(default)]
    look: bool,
}

#[derive(Serialize, JsonSchema)]
struct Knobs {
    /// The id in hydra_history. Without one, a move is stored a second after the knob rests.
    change: Option<u64>,
    /// The knob that was named, or all.
    knobs: Vec<KnobState>,
}

/// Also drops the places of knobs that the piece no longer has.
fn with_resting(piece: &Piece, resting: Vec<Resting>, declared: &[KnobState]) -> Piece {
    let is_stale = |value: &&SettingValue| {
        matches!(value, SettingValue::Knob { name, .. }
            if declared.iter().all(|knob| knob.name != *name)
                && piece.blocks().iter().all(|block| !block.code.contains(name)))
    };
    let stale = piece.settings().iter().map(|setting| &setting.value).filter(is_stale);
    let pruned = stale.fold(piece.clone(), |piece, value| piece.without_step(&value.name()));
    resting.into_iter().fold(pruned, |piece, Resting { name, value, initial, .. }| {
        piece.with_setting(SettingValue::Knob { name, value, initial })
    })
}

/// Stores the moves that have come to rest, or `all`, as one change.
async fn store_moves(hydra: &Hydra, all: bool) -> Result<Option<u64>, Refusal> {
    let _storing = STORING.lock().await;
    let resting = hydra.inputs.with_knobs(|knobs| knobs.take_resting(all, Instant::now()));
    if resting.is_empty() {
        return Ok(None);
    }
    let author = if resting.iter().any(|it| it.by_person) { Author::Human } else { Author::Agent };
    let (moves, declared) = (resting.clone(), hydra.inputs.knobs());
    let writer = Writer::bookkeeping(author, "hydra_knob");
    let written = hydra.write(writer, move |present: &Present| {
        Ok(Edit::new(with_resting(&present.piece, moves.clone(), &declared), Transition::Cut))
    });
    let written = written.await;
    hydra.inputs.with_knobs(|knobs| knobs.note_stored(&resting, written.is_ok(), Instant::now()));
    for Resting { name, value, .. } in resting.iter().filter(|it| it.by_person && written.is_ok()) {
        hydra.show.note("operator", "hydra_knob", json!({ "name": name, "value": value }), None);
    }
    written.map(|written| written.change)
}

impl Hydra {
    /// Stores the knobs that have just moved, for whatever needs the piece to hold them now.
    pub async fn store_knobs(&self) {
        if let Err(refusal) = store_moves(self, true).await {
            tracing::warn!("a knob's last move is not in the piece: {}", refusal.say);
        }
    }
}

pub async fn keep_storing(hydra: &Hydra) {
    loop {
        tokio::time::sleep(POLL).await;
        hydra.inputs.with_knobs(|knobs| knobs.hand_over(Instant::now()));
        let tempo = hydra.inputs.take_settled_tempo();
        if let Some(bpm) = tempo {
            hydra.show.note("deck", "hydra_tap", json!({ "bpm": bpm }), None);
        }
        let person = Writer::bookkeeping(Author::Human, "hydra_tap");
        let stored =
            write_settings(hydra, person, Vec::from_iter(tempo.map(SettingValue::Bpm))).await;
        if let Err(refusal) = stored.and(store_moves(hydra, false).await)
            && refusal.error != "hushed"
        {
            hydra.log().notice(format!("A knob or the tempo has not been stored. {}", refusal.say));
            tokio::time::sleep(RETRY).await;
        }
    }
}

async fn find(hydra: &Hydra, name: &str, may_be_stale: bool) -> Result<engine::Knob, Refusal> {
    let known = || hydra.inputs.with_knobs(|knobs| knobs.find(name.trim()).cloned());
    if may_be_stale || known().is_none() {
        refresh_with_frame(hydra, known().is_none()).await?;
    }
    known().ok_or_else(|| {
        let names: Vec<_> = hydra.inputs.knobs().into_iter().map(|knob| knob.name).collect();
        let hint = "Choose from `knobs`, or declare it in a block: osc(knob('glow', 0.5)).out().";
        Refusal::new("no_knob", format!("No block declares a knob named {name:?}."), hint)
            .with("nearest", tools::nearest(name, names.iter().map(String::as_str)))
            .with("knobs", &names)
    })
}

/// A knob inside a function is declared only once a frame has run, which `frame` sees to.
async fn refresh_with_frame(hydra: &Hydra, frame: bool) -> Result<(), Refusal> {
    if frame && hydra.engine.follow().await.is_ok() {
        tokio::time::sleep(POLL / 2).await;
    }
    let failed = |reason| crate::refusals::engine(engine::EngineError::Failed(reason));
    refresh(hydra).await.map(drop).map_err(failed)
}

/// A knob can make a strobe too: where it ends, or on the way, if it is multiplied by `time`.
async fn guard_move(
    hydra: &Hydra,
    asker: &Asker,
    name: &str,
    to: f64,
    seconds: f64,
) -> Result<(), Refusal> {
    let _place = hydra.moves_line.lock().await;
    let known = hydra.inputs.knobs().into_iter().find(|knob| knob.name == name);
    let from = known.map_or(to, |knob| knob.value);
    for seconds in [Some(0.0), (seconds > 0.0).then_some(seconds)].into_iter().flatten() {
        let (piece, blocks) = (Piece::clone(&hydra.piece()), hydra.playing_blocks());
        let knob = Some(Glide { name: name.into(), from, to, seconds });
        hydra
            .guard(Prospect { piece, blocks, knob, sent: SentText::default() }, asker.author)
            .await?;
    }
    asker.call.readmit()
}

async fn knob(
    hydra: Hydra,
    asker: Asker,
    Arguments { name, value, glide, learn, look }: Arguments,
) -> Result<Pictured<Shown<Knobs>>, Refusal> {
    let Some(name) = name else {
        if value.is_some() || learn.is_some() {
            return Err(Refusal::new("bad_arguments", "`name` is missing.", "Say which knob."));
        }
        refresh_with_frame(&hydra, true).await?;
        return Ok(hydra.show(Knobs { change: None, knobs: hydra.inputs.knobs() }, look).await);
    };
    let by_person = asker.author == Author::Human;
    // A slider is drawn from the known knobs, and must not wait for the engine.
    let engine::Knob { name, min, max, .. } = find(&hydra, &name, !by_person).await?;
    let mut change = None;
    if let Some(value) = value {
        // A slider's steps can add up to a hair past its end.
        let slack = (max - min) * 1e-6;
        if !(min - slack..=max + slack).contains(&value) {
            let say = format!("The knob {name} goes from {min} to {max}, and got {value}.");
            return Err(Refusal::new("bad_arguments", say, "Stay within that, or edit its range."));
        }
        if !by_person {
            guard_move(&hydra, &asker, &name, value, glide).await?;
        }
        let (glide, now) = (Duration::from_secs_f64(glide), Instant::now());
        let stores_now = hydra.inputs.with_knobs(|knobs| {
            knobs.turn(&name, value, glide, by_person, now);
            !by_person && knobs.may_store_at_once(now)
        });
        hydra.inputs.publish();
        if look {
            tokio::time::sleep(if glide <= MAX_GLIDE_WAIT { glide } else { Duration::ZERO }).await;
            hydra.inputs.publish();
        }
        // A change also makes the next look wait for a new frame.
        if stores_now || look {
            change = store_moves(&hydra, true).await?;
        }
    }
    if let Some(learn) = learn {
        room::wait_until_restored(&hydra).await;
        hydra.inputs.learn(Target::Knob(name.clone()), learn);
        room::keep(&hydra).await;
    }
    let knobs = hydra.inputs.knobs().into_iter().filter(|knob| knob.name == name).collect();
    Ok(hydra.show(Knobs { change, knobs }, look).await)
}
