//! Printing that does not panic when the reader has gone, as after `| head`.

use std::{
    fmt::Display,
    io::{Write, stderr, stdout},
    process::ExitCode,
};

/// A line of the command's result.
pub fn print(line: impl Display) {
    let _ = writeln!(stdout(), "{line}");
}

/// A line for the person, on stderr.
pub fn note(line: impl Display) {
    let _ = writeln!(stderr(), "{line}");
}

pub fn print_json(object: tools::Object) {
    print(format!("{:#}", serde_json::Value::Object(object)));
}

/// Reports a refusal in words.
pub fn refused(answer: &server::Answer) -> ExitCode {
    note(format!("{} {}", answer.text("say"), answer.text("hint")));
    ExitCode::FAILURE
}

/// For a command that cannot go on after a refusal.
pub fn accepted(answer: server::Answer) -> anyhow::Result<server::Answer> {
    anyhow::ensure!(answer.is_ok(), "{} {}", answer.text("say"), answer.text("hint"));
    Ok(answer)
}

pub fn exit_code(is_ok: bool) -> ExitCode {
    if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// `1 block`, `2 blocks`.
pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}
