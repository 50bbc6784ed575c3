//! A server's stderr, on its way to gate's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::time::timeout;

use super::{Upstream, secrets};
use crate::gateway::NOTICES;
use crate::gateway::screen::Screen;

const LONGEST_LOG_LINE: usize = 1 << 20;
const BURST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);

/// Passes stderr on, redacted: agents show it to the model when a server fails. Lines that arrive
/// together are redacted together, so that a table keeps its header.
pub async fn relay(upstream: Arc<Upstream>, mut stderr: ChildStderr) -> String {
    let (mut pending, mut telling) = (Vec::new(), String::new());
    let mut is_skipping = false;
    loop {
        let has_ended = read_burst(&mut stderr, &mut pending).await.is_none();
        if is_skipping {
            let end = memchr::memchr(b'\n', &pending);
            pending.drain(..end.map_or(pending.len(), |end| end + 1));
            is_skipping = end.is_none();
        }
        let whole = memchr::memrchr(b'\n', &pending).map_or(0, |end| end + 1);
        let whole = if has_ended { pending.len() } else { whole };
        if whole > 0 {
            let text = secrets::scrub_log(&upstream, &String::from_utf8_lossy(&pending[..whole]));
            let screen = Screen::new(&upstream);
            let text = screen
                .sized(whole, move |screen| screen.text(text.as_bytes()))
                .await;
            for line in text.unwrap_or_else(|fault| fault.message).lines() {
                tracing::info!(target: NOTICES, "[{}] {line}", upstream.name);
                if is_more_telling(line, &telling) {
                    line.clone_into(&mut telling);
                }
            }
            pending.drain(..whole);
        }
        if pending.len() > LONGEST_LOG_LINE {
            tracing::info!(target: NOTICES, "[{}] (a line of over 1 MiB is withheld)", upstream.name);
            (pending, is_skipping) = (Vec::new(), true);
        }
        if has_ended {
            return telling;
        }
    }
}

/// Waits for output, and reads on until it pauses. `None` means that it has ended.
async fn read_burst(stderr: &mut ChildStderr, pending: &mut Vec<u8>) -> Option<()> {
    let mut read = async || {
        pending.reserve(4096);
        let count = stderr
            .read_buf(pending)
            .await
            .ok()
            .filter(|count| *count > 0);
        count.map(|_| pending.len())
    };
    let (mut length, began) = (read().await?, Instant::now());
    while length < LONGEST_LOG_LINE && began.elapsed() < LONGEST_BURST {
        match timeout(BURST_PAUSE, read()).await {
            Ok(more) => length = more?,
            Err(_) => break,
        }
    }
    Some(())
}

/// Python ends a failure with its cause, but Node follows it with a stack and its version.
fn is_more_telling(line: &str, so_far: &str) -> bool {
    let names_error = |line: &str| {
        !line.starts_with(char::is_whitespace) && line.to_lowercase().contains("error")
    };
    !line.trim().is_empty() && (names_error(line) || !names_error(so_far))
}
