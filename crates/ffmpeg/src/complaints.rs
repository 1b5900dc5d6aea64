//! What a child process says on stderr.

use std::io::{self, Read};
use std::thread::{self, JoinHandle};

const MAX_BYTES: u64 = 2000;

/// Drains a child's stderr, so that the child never blocks on it, and keeps the start, where
/// ffmpeg names the cause.
pub struct Complaints(JoinHandle<String>);

impl Complaints {
    pub fn collect(mut stderr: impl Read + Send + 'static) -> Self {
        Self(thread::spawn(move || {
            let mut start = Vec::new();
            // A pipe that fails has nothing more to say.
            let _ = stderr.by_ref().take(MAX_BYTES).read_to_end(&mut start);
            let _ = io::copy(&mut stderr, &mut io::sink());
            String::from_utf8_lossy(&start).trim().lines().collect::<Vec<_>>().join("; ")
        }))
    }

    /// On one line. Waits for the child to end.
    pub fn finish(self) -> String {
        self.0.join().unwrap_or_default()
    }
}
