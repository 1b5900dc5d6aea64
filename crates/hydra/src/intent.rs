//! What a writer asks for, as data, so that it can wait for a beat or a cue.

use engine::Transition;
use piece::text::Section;
use piece::{EditError, Hand, Piece, SettingValue};
use serde::{Deserialize, Serialize};
use tools::Refusal;

use crate::problems::SentText;
use crate::refusals;
use crate::write::Edit;

/// Fades take `seconds`; 0 is a cut.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Intent {
    Block { section: Section, seconds: f64 },
    Drop { name: String },
    Sketch { sections: Vec<Section> },
    Load { piece: Piece, sent: SentText, origin: String, seconds: f64 },
    Settings(Vec<SettingValue>),
}

fn fade_or(cut: Transition, seconds: f64) -> Transition {
    if seconds > 0.0 { Transition::Fade { seconds } } else { cut }
}

impl Intent {
    pub fn apply(&self, piece: &Piece, hand: Hand) -> Result<Edit, Refusal> {
        Ok(match self {
            Self::Block { section, seconds } => {
                let next = piece.with_block(&section.name, &section.code, hand);
                Edit {
                    sent: SentText::of(std::slice::from_ref(section)),
                    block: Some(section.name.clone()),
                    ..Edit::new(next.map_err(refusals::edit)?, fade_or(Transition::Cut, *seconds))
                }
            }
            Self::Drop { name } => {
                let next = piece.without_block(name, hand).map_err(|error| {
                    let names = piece.blocks().iter().map(|block| block.name.as_str());
                    let missing = matches!(error, EditError::NoBlock(_));
                    let nearest = tools::nearest(name, names).filter(|_| missing);
                    refusals::edit(error).with("nearest", nearest)
                })?;
                Edit { block: Some(name.clone()), ..Edit::new(next, Transition::Cut) }
            }
            Self::Sketch { sections } => {
                let next = piece.with_sketch(sections, hand).map_err(refusals::edit)?;
                Edit { sent: SentText::of(sections), ..Edit::new(next, Transition::Replace) }
            }
            Self::Load { piece: loaded, sent, origin, seconds } => {
                let next = piece.with_loaded(loaded.clone(), hand).map_err(refusals::edit)?;
                Edit {
                    sent: sent.clone(),
                    note: Some(format!("loaded {origin}")),
                    ..Edit::new(next, fade_or(Transition::Replace, *seconds))
                }
            }
            Self::Settings(values) => {
                let next =
                    values.iter().cloned().fold(piece.clone(), |it, value| it.with_setting(value));
                Edit::new(next, Transition::Cut)
            }
        })
    }

    /// A few words for the operator.
    pub fn summary(&self) -> String {
        match self {
            Self::Block { section, seconds: 0.0 } => format!("cut to {}", section.name),
            Self::Block { section, seconds } => {
                format!("fade to {}, {seconds}\u{a0}s", section.name)
            }
            Self::Drop { name } => format!("drop {name}"),
            Self::Sketch { .. } => "replace the piece".into(),
            Self::Load { origin, .. } => format!("load {origin}"),
            Self::Settings(values) => {
                values.iter().map(SettingValue::code).collect::<Vec<_>>().join("; ")
            }
        }
    }

    pub fn code(&self) -> Option<String> {
        match self {
            Self::Block { section, .. } => Some(section.code.clone()),
            Self::Sketch { sections } => Some(piece::text::join(
                sections.iter().map(|it| (it.name.as_str(), it.code.as_str())),
            )),
            Self::Load { piece, .. } => Some(piece.text()),
            Self::Drop { .. } | Self::Settings(_) => None,
        }
    }
}
