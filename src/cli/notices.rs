//! Shows what the gateway has to say on stderr.
//!
//! Only gate's own target is enabled, since rmcp logs whole payloads. A thread does the writing:
//! an agent that never reads stderr must not stall the calls.

use std::fmt::Debug;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use super::report::{printable, to_stderr, warn};
use crate::gateway::NOTICES;

/// Lines past this many are dropped while stderr is not being read.
const MOST_WAITING: usize = 4096;

/// `None` asks the writer to finish.
type Queue = SyncSender<Option<(Level, String)>>;

/// Shows notices until it is dropped.
pub struct Notices {
    queue: Queue,
    finished: Receiver<()>,
}

impl Notices {
    pub fn show() -> Self {
        let (queue, waiting) = mpsc::sync_channel::<Option<(Level, String)>>(MOST_WAITING);
        let (done, finished) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some((level, text))) = waiting.recv() {
                match level {
                    Level::INFO => {
                        to_stderr(&format!("{}\n", printable(&text.replace('\t', "    "))))
                    }
                    _ => warn(text),
                }
            }
            drop(done);
        });
        // This fails only if a subscriber is set, and no command sets two.
        let _ = tracing::subscriber::set_global_default(Collector(queue.clone()));
        Self { queue, finished }
    }
}

impl Drop for Notices {
    fn drop(&mut self) {
        let _ = self.queue.try_send(None);
        let _ = self.finished.recv_timeout(Duration::from_millis(500));
    }
}

struct Collector(Queue);

impl Subscriber for Collector {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == NOTICES
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn event(&self, event: &Event) {
        event.record(&mut |_: &Field, message: &dyn Debug| {
            let _ = self
                .0
                .try_send(Some((*event.metadata().level(), format!("{message:?}"))));
        });
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
