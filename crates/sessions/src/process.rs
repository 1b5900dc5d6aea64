//! A child that speaks JSON-RPC on its stdio, and that takes its own children with it.

use std::{path::Path, process::Stdio, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    task::JoinHandle,
    time::timeout,
};

use crate::{
    Fault, Launch,
    rpc::{Incoming, Peer},
};

pub const GRACE: Duration = Duration::from_secs(1);
/// For output that is still in the pipes when the process has ended.
const DRAIN: Duration = Duration::from_millis(100);
const STDERR_BYTES_KEPT: usize = 600;

pub struct Process {
    pub peer: Peer,
    child: Child,
    _family: Option<child::Family>,
    reading: JoinHandle<()>,
    last_words: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    pub fn start(
        launch: &Launch,
        folder: &Path,
        mut hear: impl FnMut(&Peer, Incoming) + Send + 'static,
    ) -> Result<Self, Fault> {
        let name = &launch.command;
        if !folder.is_dir() {
            return Err(Fault::internal(format!("The folder {} is gone.", folder.display())));
        }
        let program = launch.program().ok_or_else(|| {
            Fault::internal(format!("The program {name:?} is not installed, or not on PATH."))
        })?;
        let mut command = Command::new(program);
        command.args(&launch.args).envs(&launch.env).current_dir(folder).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        child::keep_apart(command.as_std_mut());
        let mut child = command
            .spawn()
            .map_err(|error| Fault::internal(format!("{name:?} cannot start: {error}.")))?;

        let peer = Peer::new(child.stdin.take().expect("it is piped"));
        let (listener, stdout) = (peer.clone(), child.stdout.take().expect("it is piped"));
        let reading = tokio::spawn(async move {
            listener.listen(stdout, |incoming| hear(&listener, incoming)).await;
        });
        let last_words = Arc::<Mutex<Vec<u8>>>::default();
        let (kept, mut stderr) = (last_words.clone(), child.stderr.take().expect("it is piped"));
        tokio::spawn(async move {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
                let mut kept = kept.lock();
                kept.extend(&chunk[..length]);
                let excess = kept.len().saturating_sub(STDERR_BYTES_KEPT);
                kept.drain(..excess);
            }
        });
        Ok(Self { peer, _family: child.id().map(child::Family::of), child, reading, last_words })
    }

    /// Completes when it has exited or stopped talking, with a sentence about that.
    pub async fn ended(&mut self) -> String {
        if !self.reading.is_finished() {
            tokio::select! {
                _ = self.child.wait() => {}
                _ = &mut self.reading => {}
            }
        }
        let how = match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "its output closed, or held a line that was too long".into(),
        };
        tokio::time::sleep(DRAIN).await;
        let words = String::from_utf8_lossy(&self.last_words.lock()).into_owned();
        format!("The agent ended ({how}). {}", words.trim()).trim_end().into()
    }

    /// Closes its input, and gives it a moment to store what it has.
    pub async fn stop(mut self) {
        self.peer.close();
        let _ = timeout(GRACE, self.child.wait()).await;
    }
}
