//! The bounds on reading a line. A line past one is refused, since nothing is known of what it runs.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

pub const MAX_LINE_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 64;
/// A thousand times what a line takes, and well within every agent's time limit for a hook.
const DEADLINE: Duration = Duration::from_secs(5);

/// The bound that a line is past.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Limit {
    #[error("it is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    Length,
    #[error("it nests more than {MAX_DEPTH} levels deep")]
    Nesting,
    #[error("it could not be read within {} seconds", DEADLINE.as_secs())]
    Time,
}

/// The parser backtracks and cannot be stopped, and an agent runs the line unfiltered if its hook
/// times out. So `work` gets a thread, which is left behind if it is late.
pub fn in_time<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Limit> + Send + 'static,
) -> Result<T, Limit> {
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        let _running = running;
        work()
    });
    match ended.recv_timeout(DEADLINE) {
        Err(RecvTimeoutError::Timeout) => Err(Limit::Time),
        _ => worker
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause)),
    }
}
