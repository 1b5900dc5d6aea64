//! Python tools, each run in a fresh interpreter. This is no sandbox: it contains a runaway tool,
//! not a hostile one. So only the operator can turn it on, and only by hand can a tool be added.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::{
    keeper::Source,
    protocol::{self, Failure, Fault, Finished, FromChild, MAX_LINE_BYTES},
    sandbox::bare,
};

pub const IS_OFF: &str = "Python tools are off. They run outside the sandbox; the operator can turn \
                          them on in config.json, with \"toolbox\": {\"python\": true}.";
const RUNNER: &str = include_str!("../python/runner.py");
const DESCRIBE_LIMIT: Duration = Duration::from_secs(10);
/// Enough to find packages and certificates, and no key.
const KEPT_VARIABLES: [&str; 13] = [
    "PATH",
    "HOME",
    "LANG",
    "TZ",
    "TMPDIR",
    "PYTHONPATH",
    "SSL_CERT_FILE",
    "LD_LIBRARY_PATH",
    "SYSTEMROOT",
    "USERPROFILE",
    "APPDATA",
    "TEMP",
    "TMP",
];

/// A tool's exports, read from its syntax without running it.
pub async fn describe(python: &Path, name: &str, code: &str) -> Result<Value, Failure> {
    let job = json!({ "name": name, "code": code });
    Ok(perform(python, &job, Instant::now() + DESCRIBE_LIMIT).await?.result)
}

pub async fn run(
    python: &Path,
    Source { name, code, .. }: &Source,
    arguments: &Value,
    deadline: Instant,
    memory_mb: usize,
) -> Result<Finished, Failure> {
    let job = json!({ "name": name, "code": code, "arguments": arguments, "memory_mb": memory_mb });
    perform(python, &job, deadline).await
}

async fn perform(python: &Path, job: &Value, deadline: Instant) -> Result<Finished, Failure> {
    let crashed = |why: String| Failure::new(Fault::Crashed, why);
    let folder =
        tempfile::tempdir().map_err(|error| crashed(format!("No scratch folder: {error}")))?;
    let mut command = std::process::Command::new(python);
    let python = python.display();
    child::keep_apart(&mut command);
    let mut command = bare(command, &KEPT_VARIABLES);
    let spawned = command.args(["-c", RUNNER]).current_dir(folder.path()).spawn();
    let mut child =
        spawned.map_err(|error| crashed(format!("{python} does not start: {error}")))?;
    let family = child.id().map(child::Family::of);
    // The runner ends when this closes, so it cannot outlive the deck.
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("they are piped");
    let mut line = Vec::new();
    let exchange = async {
        stdin.write_all(&protocol::line(job)).await?;
        BufReader::new(stdout.take(MAX_LINE_BYTES as u64)).read_until(b'\n', &mut line).await
    };
    let is_late = tokio::time::timeout_at(deadline.into(), exchange).await.is_err();
    drop(family);
    // Windows cannot delete the scratch folder while a process works in it.
    let _ = child.kill().await;
    match serde_json::from_slice(&line) {
        _ if is_late => Err(Failure::new(Fault::Time, "It was still running at its time limit")),
        Ok(FromChild::Done(finished)) => Ok(finished),
        Ok(FromChild::Failed(failure)) => Err(failure),
        _ if line.len() == MAX_LINE_BYTES => Err(Failure::too_much_output()),
        _ => Err(crashed(format!("{python} ended without an answer"))),
    }
}
