//! A count of the bytes that have been read and not yet passed on.
//!
//! A queue that is bounded in messages holds a gigabyte when the messages are large. Readers wait
//! on this count instead, so a slow agent slows its servers down, as it would without gate.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::sync::Notify;

const LIMIT: usize = 16 << 20;
/// Messages below this size have room of their own, so that large ones do not hold them up.
const SMALL: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Backlog(Arc<Counts>);

#[derive(Default)]
struct Counts {
    small: AtomicUsize,
    large: AtomicUsize,
    had_large: AtomicBool,
    released: Notify,
}

/// Counts its bytes until it is dropped.
pub struct Held(Backlog, usize);

impl Backlog {
    pub fn hold(&self, bytes: usize) -> Held {
        self.count(bytes).fetch_add(bytes, Ordering::Relaxed);
        self.0.had_large.fetch_or(bytes >= SMALL, Ordering::Relaxed);
        Held(self.clone(), bytes)
    }

    /// Whether large messages have come since this was last true, and have all gone.
    pub fn has_drained(&self) -> bool {
        self.0.large.load(Ordering::Relaxed) == 0 && self.0.had_large.swap(false, Ordering::Relaxed)
    }

    /// Whether a message of this size may be taken on.
    pub fn has_room(&self, bytes: usize) -> bool {
        self.count(bytes).load(Ordering::Relaxed) < LIMIT
    }

    pub async fn room(&self, bytes: usize) {
        loop {
            let released = self.0.released.notified();
            if self.has_room(bytes) {
                return;
            }
            released.await;
        }
    }

    fn count(&self, bytes: usize) -> &AtomicUsize {
        if bytes < SMALL {
            &self.0.small
        } else {
            &self.0.large
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.0.count(self.1).fetch_sub(self.1, Ordering::Relaxed) >= LIMIT {
            self.0.0.released.notify_waiters();
        }
    }
}
