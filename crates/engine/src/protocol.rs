//! What the deck and its children say to each other on stdio.
//!
//! A message is two little-endian lengths, then that much JSON, then that many bytes of a picture.

use serde::{Deserialize, Serialize};

use crate::{
    Block, EngineError, Event, Folders, Function, Look, Picture, Problem, Rehearsal, Report, Size,
    Status, Transition,
};

/// The first argument of a child. The second is a [`Launch`] as JSON.
pub const CHILD_ARGUMENT: &str = "__engine";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Live,
    /// Answers dry runs.
    Scratch,
    /// A scratch child that will draw, so that a slow preview never holds up a write.
    Preview,
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub role: Role,
    pub folders: Folders,
}

#[derive(Serialize, Deserialize)]
pub struct Candidate {
    pub program: Vec<Block>,
    pub written: Vec<String>,
    /// What is playing. Errors that it has too are not the candidate's fault.
    pub baseline: Vec<Block>,
    pub time: f64,
    pub inputs: String,
}

/// A knob's move. With no `seconds`, it is there at once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Glide {
    pub name: String,
    pub from: f64,
    pub to: f64,
    pub seconds: f64,
}

impl Glide {
    pub(crate) fn value_after(&self, seconds: f64) -> f64 {
        if seconds >= self.seconds {
            return self.to;
        }
        self.from + (self.to - self.from) * seconds / self.seconds
    }
}

#[derive(Serialize, Deserialize)]
pub struct Audition {
    pub program: Vec<Block>,
    pub time: f64,
    pub inputs: String,
    pub knob: Option<Glide>,
    pub is_thorough: bool,
    /// The live child is sending frames, and so needs its shaders compiled ahead.
    pub is_fed: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Answered with a pulse by the thread that reads calls, however busy the child is.
    Pulse,
    Rehearse(Audition),
    /// Compiles these sources beside the live picture.
    Prepare(Vec<String>),
    Check(Candidate),
    Preview(Candidate, Look),
    /// With a `time`, the clock is set to it.
    Play {
        program: Vec<Block>,
        transition: Transition,
        time: Option<f64>,
    },
    Look(Look),
    Status,
    /// These three answer as `Status` does.
    Watch,
    Follow,
    Feed {
        fps: f64,
    },
    Functions,
    /// The snapshot that `web/runtime/inputs.ts` describes. It gets no answer.
    Inputs(String),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Done,
    Rehearsal(Rehearsal),
    Report(Report),
    Preview(Report, Option<Picture>),
    Picture(Picture),
    Status(Box<Status>),
    Functions(Vec<Function>),
}

impl Answer {
    /// The PNG travels beside the JSON.
    pub fn png(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::Preview(_, Some(picture)) | Self::Picture(picture) => Some(&mut picture.png),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Reply(u64, Result<Answer, EngineError>),
    Event(Event),
    Pulse,
    /// Its RGBA rows follow.
    Frame {
        size: Size,
        time: f64,
    },
    /// A script would not stop, so the child is about to exit.
    Stuck(Problem),
}

/// All of a message but the bytes that follow it.
pub fn encode(message: &impl Serialize, bytes: usize) -> Vec<u8> {
    let json = serde_json::to_vec(message).expect("messages have only string keys");
    [&(json.len() as u32).to_le_bytes(), &(bytes as u32).to_le_bytes(), &json[..]].concat()
}

/// The lengths of the JSON and of the picture that follow.
pub fn lengths(header: [u8; 8]) -> (usize, usize) {
    let both = u64::from_le_bytes(header);
    (both as u32 as usize, (both >> 32) as usize)
}
