//! Times drawing.

use std::time::{Duration, Instant};

use super::Gpu;
use crate::EngineError;

/// Mesa's software driver draws on no more threads than this.
const MAX_SOFTWARE_THREADS: usize = 16;

#[cfg(unix)]
fn processor_time() -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a whole timespec.
    let is_read = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) } == 0;
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(unix))]
fn processor_time() -> Option<Duration> {
    None
}

impl Gpu {
    /// How long `work` would take with the machine to itself. A software driver shares the cores
    /// with the live picture, so there the processor's time counts, and not the clock's.
    pub fn time(
        &self,
        work: impl FnOnce() -> Result<(), EngineError>,
    ) -> Result<Duration, EngineError> {
        let (started, before) =
            (Instant::now(), processor_time().filter(|_| self.adapter.software));
        work()?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shared = |(before, after): (Duration, Duration)| {
            (after - before) / cores.min(MAX_SOFTWARE_THREADS) as u32
        };
        Ok(before.zip(processor_time()).map_or_else(|| started.elapsed(), shared))
    }
}
