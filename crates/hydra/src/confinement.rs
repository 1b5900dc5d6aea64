//! Keeps a block that a show's rules allow to what it already had. The runtime enforces it, in
//! timers too (`web/runtime/confinement.ts`); this works out the grant, and words the refusal.

use engine::{BlockFacts, ProblemKind, Report};
use piece::{Piece, Setting, SettingValue};
use tools::{Refusal, Rule, Rules, Target, show_locked};

const OUTPUT: &str = "output:";
/// Letting go of one of these would change the clock, the size, the view or a source.
const MUST_STAY: [&str; 7] =
    ["view:", "size:", "setting:speed", "setting:bpm", "setting:fps", "source:", "audio:set"];

pub(crate) struct Confinement {
    block: String,
    /// What the block held when the write began.
    held: Vec<String>,
    granted: Vec<String>,
    rules: Rules,
    settings: Vec<Setting>,
}

impl Confinement {
    /// `playing` is what the engine says of the present piece.
    pub fn new(block: &str, piece: &Piece, playing: &[BlockFacts], rules: &Rules) -> Self {
        let facts = playing.iter().find(|it| it.name == block);
        let held = facts.map(|it| it.holds.clone()).unwrap_or_default();
        // An output stays the block's while it rests, unless a locked block has taken it since.
        let is_locked = |other: &&BlockFacts| !rules.allows(&Target::Block(other.name.clone()));
        let is_taken = |claim: &String| {
            playing.iter().filter(is_locked).any(|other| other.holds.contains(claim))
        };
        let drawn = facts.iter().flat_map(|it| &it.outputs).map(|name| format!("{OUTPUT}{name}"));
        let earlier = piece.block(block).and_then(|it| it.confined.clone()).unwrap_or_default();
        let outputs = drawn.chain(earlier).filter(|it| it.starts_with(OUTPUT) && !is_taken(it));
        let mut granted: Vec<_> = outputs.chain(held.clone()).collect();
        granted.sort();
        granted.dedup();
        let settings = piece.settings().into();
        Self { block: block.into(), held, granted, rules: rules.clone(), settings }
    }

    pub fn impose(&self, piece: Piece) -> Piece {
        match piece.block(&self.block).cloned() {
            Some(block) => {
                piece.with_version(piece::Block { confined: Some(self.granted.clone()), ..block })
            }
            None => piece,
        }
    }

    /// `report` is the dry run of the changed piece.
    pub fn judge(&self, report: &Report) -> Result<(), Refusal> {
        let Self { block, held, granted, .. } = self;
        let facts = report.blocks.iter().find(|it| it.name == *block);
        let is_lost = |claim: &&String| {
            MUST_STAY.iter().any(|kind| claim.starts_with(kind))
                && facts.is_none_or(|facts| !facts.holds.contains(claim))
        };
        let locked = report.errors.iter().find(|error| error.kind == ProblemKind::Locked);
        let why = if let Some(error) = locked {
            error.message.clone()
        } else if facts.is_some_and(|facts| facts.needs_browser) {
            "the block needs a browser, where the deck cannot keep it to its outputs".into()
        } else if let Some(lost) = held.iter().find(is_lost).filter(|_| report.errors.is_empty()) {
            format!("the block sets {}, which must stay as it is", in_words(lost))
        } else {
            return self.judge_knobs(facts);
        };
        let outputs: Vec<_> = granted.iter().filter_map(|it| it.strip_prefix(OUTPUT)).collect();
        let mut refusal = show_locked(&why).with("line", locked.and_then(|error| error.line));
        refusal.hint = match outputs.join(" and ").as_str() {
            "" => format!("`{block}` has no output. Only the person at the deck can give it one."),
            outputs if locked.is_some() => {
                format!("Leave out the code that does that, and draw only to {outputs}.")
            }
            outputs => format!(
                "Draw only to {outputs}. Keep the block's own lines on the clock, the size, the \
                 view and the sources as they are, and add none."
            ),
        };
        Err(refusal.with("outputs", outputs))
    }

    /// Editing a knob's value in the code moves it there, so a rule's range holds for that too.
    fn judge_knobs(&self, facts: Option<&BlockFacts>) -> Result<(), Refusal> {
        let Self { held, rules, .. } = self;
        let edited = facts.iter().flat_map(|it| &it.holds).filter(|claim| !held.contains(claim));
        for (name, [initial, min, max]) in edited.filter_map(|claim| declared_knob(claim)) {
            let allows = |value| rules.allows(&Target::Knob { name: name.into(), value });
            let is_ranged = rules.iter().any(
                |rule| matches!(rule, Rule::Knob { range: Some(it), .. } if allows(Some(it.min))),
            );
            let left = self.left_at(name, initial).map(|value| value.max(min).min(max));
            let past = [Some(initial), left].into_iter().flatten().find(|&it| !allows(Some(it)));
            if let Some(value) = past.filter(|_| is_ranged && !rules.names_tool("hydra_knob")) {
                let mut refusal =
                    show_locked(&format!("no rule allows the knob {name:?} at {value}"));
                refusal.hint = if value == initial {
                    "Keep its declaration as it is, or give it a value within the rule.".into()
                } else {
                    format!(
                        "Declared at {initial}, it is where it was left. Give it another value."
                    )
                };
                return Err(refusal.with("allow", rules));
            }
        }
        Ok(())
    }

    /// Where the knob was left when its code last started it at `declared`. It returns there.
    fn left_at(&self, knob: &str, declared: f64) -> Option<f64> {
        self.settings.iter().find_map(|setting| match &setting.value {
            SettingValue::Knob { name, value, initial } if name == knob && *initial == declared => {
                Some(*value)
            }
            _ => None,
        })
    }
}

/// The name and the numbers in `knob:NAME=VALUE MIN MAX`.
fn declared_knob(claim: &str) -> Option<(&str, [f64; 3])> {
    let (name, numbers) = claim.strip_prefix("knob:")?.rsplit_once('=')?;
    let numbers: Vec<f64> = numbers.split(' ').flat_map(str::parse).collect();
    Some((name, numbers.try_into().ok()?))
}

/// `setting:speed=2` is "speed to 2".
fn in_words(claim: &str) -> String {
    let plain = claim.trim_start_matches("setting:").trim_start_matches("source:");
    plain.replacen(":=", "=", 1).replacen('=', " to ", 1)
}
