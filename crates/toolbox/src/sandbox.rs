//! The child processes in which tools run. One runs one tool at a time, and is killed if that
//! does not end by itself.

use std::{
    pin::Pin,
    process::Stdio,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
};
use tools::Refusal;

use crate::protocol::{
    self, CHILD_ARGUMENT, Failure, Fault, Finished, FromChild, MAX_LINE_BYTES, MAX_OPEN_REQUESTS,
    Request, ToChild,
};

const MAX_RUNNING: usize = 8;
/// Tools run by tools have places of their own, and never wait for one, which could deadlock.
const MAX_NESTED: usize = 16;
const MAX_LOADING: usize = 2;
const MAX_REQUESTS: usize = 10_000;
const MAX_IDLE: usize = 2;
const IDLE_LIFE: Duration = Duration::from_secs(120);
/// What the program needs in order to start, and to tell the local time.
const KEPT_VARIABLES: [&str; 4] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "TZ"];

pub type Answering = Pin<Box<dyn Future<Output = Result<Value, Refusal>> + Send>>;

pub struct Sandbox {
    memory_mb: usize,
    idle: Mutex<Vec<(Worker, Instant)>>,
    running: Semaphore,
    nested: Semaphore,
    pub loading: Semaphore,
}

impl Sandbox {
    pub fn new(memory_mb: usize) -> Self {
        let (running, nested) = (Semaphore::new(MAX_RUNNING), Semaphore::new(MAX_NESTED));
        Self {
            memory_mb,
            idle: Mutex::default(),
            running,
            nested,
            loading: Semaphore::new(MAX_LOADING),
        }
    }

    /// A place for one run.
    pub async fn admit(
        &self,
        is_nested: bool,
        patience: Duration,
    ) -> Result<SemaphorePermit<'_>, Failure> {
        let place = match is_nested {
            true => self.nested.try_acquire().ok(),
            false => tokio::time::timeout(patience, self.running.acquire())
                .await
                .ok()
                .and_then(Result::ok),
        };
        let limit = if is_nested { MAX_NESTED } else { MAX_RUNNING };
        place.ok_or_else(|| Failure::new(Fault::Busy, format!("{limit} tools are running already")))
    }

    pub async fn run(
        &self,
        job: &ToChild,
        deadline: Instant,
        answer: impl Fn(Request) -> Answering,
    ) -> Result<Finished, Failure> {
        let allowed = deadline.saturating_duration_since(Instant::now()).as_secs_f32();
        let mut worker = self.worker()?;
        let outcome = tokio::time::timeout_at(deadline.into(), worker.perform(job, answer)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Err(Failure::new(Fault::Time, format!("It was still running after {allowed:.1} s")))
        });
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE && outcome.as_ref().err().is_none_or(|it| it.fault == Fault::Threw)
        {
            idle.push((worker, Instant::now()));
        }
        outcome
    }

    pub fn retire_idle(&self) {
        self.idle.lock().retain(|(_, since)| since.elapsed() < IDLE_LIFE);
    }

    fn worker(&self) -> Result<Worker, Failure> {
        while let Some((mut worker, _)) = self.idle.lock().pop() {
            if matches!(worker.child.try_wait(), Ok(None)) {
                return Ok(worker);
            }
        }
        Worker::start(self.memory_mb)
            .map_err(|error| Failure::new(Fault::Busy, format!("No sandbox starts: {error}")))
    }
}

/// The command inherits only the variables named, and is killed when dropped.
pub fn bare(command: std::process::Command, variables: &[&str]) -> Command {
    let mut command = Command::from(command);
    let kept = variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(kept).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

struct Worker {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl Worker {
    fn start(memory_mb: usize) -> std::io::Result<Self> {
        let mut command = bare(child::command(CHILD_ARGUMENT)?, &KEPT_VARIABLES);
        let mut child = command.arg(memory_mb.to_string()).spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("they are piped");
        Ok(Self { child, stdin, stdout: BufReader::new(stdout) })
    }

    /// The child is not trusted to keep any limit.
    async fn perform(
        &mut self,
        job: &ToChild,
        answer: impl Fn(Request) -> Answering,
    ) -> Result<Finished, Failure> {
        self.send(job).await?;
        let (mut open, mut line, mut requests) = (JoinSet::new(), Vec::new(), 0);
        loop {
            let mut limited = (&mut self.stdout).take((MAX_LINE_BYTES - line.len()) as u64);
            tokio::select! {
                _ = limited.read_until(b'\n', &mut line) => {}
                Some(Ok(answered)) = open.join_next() => {
                    self.send(&answered).await?;
                    continue;
                }
            }
            match line.last() {
                Some(b'\n') => {}
                _ if line.len() == MAX_LINE_BYTES => {
                    let say = format!("It sent the deck over {} MiB at once", MAX_LINE_BYTES >> 20);
                    return Err(Failure::new(Fault::Output, say));
                }
                _ => return Err(self.death().await),
            }
            let message = serde_json::from_slice(&std::mem::take(&mut line)).map_err(|error| {
                Failure::new(Fault::Output, format!("The deck cannot read what it sent: {error}"))
            })?;
            let (id, request) = match message {
                FromChild::Done(finished) => return Ok(finished),
                FromChild::Failed(failure) => return Err(failure),
                FromChild::Request { id, request } => (id, request),
            };
            requests += 1;
            if requests > MAX_REQUESTS || open.len() >= MAX_OPEN_REQUESTS {
                let say = format!("It made more than {MAX_REQUESTS} calls, or too many at once");
                return Err(Failure::new(Fault::Output, say));
            }
            let answering = answer(request);
            open.spawn(async move {
                let json = match answering.await {
                    Ok(value) => json!({ "value": value }),
                    Err(refusal) => json!({ "error": refusal.to_json() }),
                };
                ToChild::Answer { id, json: json.to_string() }
            });
        }
    }

    async fn send(&mut self, message: &ToChild) -> Result<(), Failure> {
        match self.stdin.write_all(&protocol::line(message)).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.death().await),
        }
    }

    async fn death(&mut self) -> Failure {
        let how = self.child.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
        Failure::new(Fault::Crashed, format!("Its process ended ({how}), perhaps out of memory"))
    }
}
