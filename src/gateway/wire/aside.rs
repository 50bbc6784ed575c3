//! Keeps work on large payloads off the runtime's one thread, so that it holds up no other call.

/// From this size on, redacting a payload takes much longer than handing it to a thread.
pub const LONG_TO_REDACT: usize = 64 << 10;
/// The same for a pass that only finds brackets, or copies.
pub const LONG_TO_READ: usize = 2 << 20;

/// Runs `work`, on another thread if it `is_long`. A panic comes back to the caller either way.
pub async fn aside<T: Send + 'static>(
    is_long: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if !is_long {
        return work();
    }
    let outcome = tokio::task::spawn_blocking(work).await;
    match outcome.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and the caller with it.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}
