//! The bounds on reading a line. A line past one is refused, since nothing is known of what it runs.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use rustix::time::{ClockId, clock_gettime};

pub const MAX_LINE_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 64;
/// Processor time, so that a busy machine refuses nothing. A line takes about a millisecond.
const MAX_TIME: Duration = Duration::from_secs(5);
/// However busy the machine is, the answer must come before an agent gives up on its hook.
const DEADLINE: Duration = Duration::from_secs(25);

/// The bound that a line is past.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Limit {
    #[error("it is longer than {} MiB", MAX_LINE_BYTES >> 20)]
    Length,
    #[error("it nests more than {MAX_DEPTH} levels deep")]
    Nesting,
    #[error("it could not be read within {} seconds", MAX_TIME.as_secs())]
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
    let has_ended = || ended.recv_timeout(MAX_TIME / 20) != Err(RecvTimeoutError::Timeout);
    let (began, used_before) = (Instant::now(), processor_time());
    while !has_ended() {
        if processor_time() - used_before > MAX_TIME || began.elapsed() > DEADLINE {
            return Err(Limit::Time);
        }
    }
    worker
        .join()
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn processor_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}
