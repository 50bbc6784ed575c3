//! Writes a long-lived process's events from a thread, several at a time.
//!
//! An append is five system calls, and now and then a compaction. No reply should wait for either.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, Thread};
use std::time::Duration;

use super::{Event, log};

/// How long an event waits for others. A process that is killed loses those of this long.
const GATHERING: Duration = Duration::from_millis(50);

pub struct Recorder {
    queue: Sender<Order>,
    writer: Thread,
}

enum Order {
    Write(Event),
    /// Is dropped once all before it are written.
    Confirm(Sender<()>),
}

impl Recorder {
    pub fn start() -> Self {
        let (queue, orders) = mpsc::channel();
        let writer = thread::spawn(move || {
            while let Ok(first) = orders.recv() {
                if matches!(first, Order::Write(_)) {
                    thread::park_timeout(GATHERING);
                }
                let (mut events, mut confirmations) = (Vec::new(), Vec::new());
                for order in [first].into_iter().chain(orders.try_iter()) {
                    match order {
                        Order::Write(event) => events.push(event),
                        Order::Confirm(waiting) => confirmations.push(waiting),
                    }
                }
                log::append(&events);
            }
        });
        let writer = writer.thread().clone();
        Self { queue, writer }
    }

    pub fn record(&self, event: Event) {
        let _ = self.queue.send(Order::Write(event));
    }

    /// Waits until what has been recorded is in the log, but not for a disk that hangs.
    pub fn flush(&self) {
        let (waiting, written) = mpsc::channel();
        let _ = self.queue.send(Order::Confirm(waiting));
        self.writer.unpark();
        let _ = written.recv_timeout(Duration::from_secs(5));
    }
}
