//! Work that a handler hands to another task. A panic there becomes the handler's own, which the
//! gate turns into a refusal.

use tokio::task::{JoinError, spawn_blocking};

/// For work on the disk, or long work on the processor.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    finished(spawn_blocking(work).await).await
}

/// The result of a task that is cancelled only with the runtime.
pub async fn finished<T>(joined: Result<T, JoinError>) -> T {
    match joined.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}
