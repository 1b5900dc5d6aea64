//! What the deck and a sandbox child say to each other, one line of JSON at a time.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const CHILD_ARGUMENT: &str = "--toolbox-sandbox";
/// Of a tool's result, and of all that it logs. MCP clients refuse an answer over 1 MB, and a
/// result is in it twice.
pub const MAX_OUTPUT_BYTES: usize = 400_000;
pub const MAX_PICTURES: usize = 4;
/// Of a request's body, and of a response's.
pub const MAX_BODY_BYTES: usize = 8 << 20;
pub const MAX_LINE_BYTES: usize = 12 << 20;
/// How many requests a tool may have waiting. `web/toolbox/loop.ts` queues the rest.
pub const MAX_OPEN_REQUESTS: usize = 8;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToChild {
    /// With no arguments, the child reports the module's exports and does not call `run`.
    Job { name: String, code: String, arguments: Option<String> },
    /// `json` is `{value}` or `{error}`.
    Answer { id: u32, json: String },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromChild {
    Request { id: u32, request: Request },
    Done(Finished),
    Failed(Failure),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Call { tool: String, arguments: Value },
    Fetch(Fetch),
}

#[derive(Serialize, Deserialize)]
pub struct Fetch {
    pub url: String,
    pub method: String,
    pub headers: Vec<(String, String)>,
    /// Base64.
    pub body: Option<String>,
    pub follows_redirects: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finished {
    pub result: Value,
    /// PNG files, as base64.
    pub pictures: Vec<String>,
    pub console: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    #[default]
    Threw,
    Time,
    Memory,
    Output,
    /// The sandbox could not take the run.
    Busy,
    Crashed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
    pub trace: String,
    /// The code of the refusal that the tool let through, if that is what it threw.
    pub cause: Option<String>,
    pub console: Vec<String>,
}

impl Failure {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), ..Self::default() }
    }

    pub fn too_much_output() -> Self {
        Self::new(
            Fault::Output,
            format!("Its output is over the limit of {MAX_OUTPUT_BYTES} bytes"),
        )
    }

    pub fn sentence(&self) -> String {
        format!("{}.", self.message.trim_end_matches('.'))
    }
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain JSON");
    line.push(b'\n');
    line
}
