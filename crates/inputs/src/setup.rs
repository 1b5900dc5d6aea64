//! What belongs to the room and not to the piece: which inputs are on, and what each control does.

use std::fmt;
use std::net::SocketAddr;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::{AudioSource, Inputs, State};

const MAX_BINDINGS: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub audio: Option<AudioSource>,
    /// Whether MIDI ports are open. With `None`, they are while something reads them.
    pub midi: Option<bool>,
    /// A MIDI clock sets the tempo.
    pub clock: bool,
    pub osc: Option<SocketAddr>,
    pub(crate) bindings: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub controller: Controller,
    target: Target,
}

/// Channels count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Controller {
    Cc { channel: u8, number: u8 },
    Note { channel: u8, number: u8 },
    Bend { channel: u8 },
    Osc(String),
}

impl fmt::Display for Controller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cc { channel, number } => write!(formatter, "cc {number}, channel {channel}"),
            Self::Note { channel, number } => write!(formatter, "note {number}, channel {channel}"),
            Self::Bend { channel } => write!(formatter, "bend, channel {channel}"),
            Self::Osc(address) => formatter.write_str(address),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Knob(String),
    Tap,
}

impl Setup {
    pub fn controller(&self, target: &Target) -> Option<&Controller> {
        self.bindings.iter().find(|it| it.target == *target).map(|it| &it.controller)
    }
}

impl State {
    /// A control has moved to `fraction` of its range.
    pub(crate) fn control(&mut self, controller: Controller, fraction: f64, now: Instant) {
        let is_release = matches!(controller, Controller::Note { .. }) && fraction == 0.0;
        if let Some(target) = self.knobs.learning.take_if(|_| !is_release) {
            let bindings = &mut self.setup.bindings;
            bindings.retain(|it| it.target != target && it.controller != controller);
            bindings.insert(0, Binding { controller: controller.clone(), target });
            bindings.truncate(MAX_BINDINGS);
        }
        match self.setup.bindings.iter().find(|it| it.controller == controller) {
            Some(Binding { target: Target::Knob(name), .. }) => {
                self.knobs.turn_to_fraction(name, fraction, now);
            }
            Some(Binding { target: Target::Tap, .. }) if fraction > 0.0 => self.tempo.tap(now),
            _ => {}
        }
    }
}

impl Inputs {
    /// Binds the next control that moves to `target`. `false` stops that, or else unbinds it.
    pub fn learn(&self, target: Target, learn: bool) {
        self.change(|state| {
            if learn {
                state.knobs.learning = Some(target);
            } else if state.knobs.learning.take_if(|learning| *learning == target).is_none() {
                state.setup.bindings.retain(|it| it.target != target);
            }
        });
    }

    pub fn is_learning(&self, target: &Target) -> bool {
        self.state().knobs.learning.as_ref() == Some(target)
    }
}
