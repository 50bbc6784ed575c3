//! The filter process: two streams through the pipeline, side by side, for as long as anyone writes.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use super::descriptor::{Descriptor, wait_for};
use super::system;
use crate::redact::{self, Redactor, Source, Stream, Summary};

/// How long after a command's end its helpers, such as the `tee` in `> >(tee log)`, are waited for.
const GRACE: Duration = Duration::from_millis(50);

/// The reading ends of a command's stdout and stderr.
pub struct Filter {
    stdout: PipeReader,
    stderr: PipeReader,
    progress: Progress,
}

impl Filter {
    pub(super) fn new(
        stdout: PipeReader,
        stderr: PipeReader,
        command_ended: PipeReader,
        release: PipeWriter,
    ) -> io::Result<Self> {
        // Ctrl-C reaches the whole group; what the command says as it stops must still be shown.
        system::ignore_signals();
        // Whoever feeds the command must notice when the command stops reading.
        dup2_stdin(File::open("/dev/null")?)?;
        let progress = Progress {
            command_ended,
            release,
            first: Mutex::new(None),
        };
        Ok(Self {
            stdout,
            stderr,
            progress,
        })
    }

    /// Filters both streams to their ends. Gives the result for stdout, then for stderr.
    pub fn run(self, redactor: &Redactor<'_>) -> [Result<Summary, redact::Error>; 2] {
        let (stdout, stderr) = (
            self.progress.follow(self.stdout),
            self.progress.follow(self.stderr),
        );
        thread::scope(|scope| {
            let errors =
                scope.spawn(|| redactor.stream(stderr, Stream::Stderr, Descriptor(io::stderr())));
            let output = redactor.stream(stdout, Stream::Stdout, Descriptor(io::stdout()));
            // Let stdout's reader see the end, even if a background process still holds stderr.
            if let Ok(nowhere) = File::create("/dev/null") {
                let _ = dup2_stdout(nowhere);
            }
            [output, errors.join().unwrap_or(Err(redact::Error::Panic))]
        })
    }
}

/// How a stream came to have nothing more to show for the command.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Ended,
    /// The command is over, but something that it started holds the pipe.
    HeldOpen,
}

/// Lets the supervisor leave early if a stream is held open. Otherwise it waits for this process.
struct Progress {
    command_ended: PipeReader,
    release: PipeWriter,
    first: Mutex<Option<Rest>>,
}

impl Progress {
    fn follow(&self, pipe: PipeReader) -> Output<'_> {
        Output {
            pipe: Descriptor(pipe),
            progress: Some(self),
            grace_ends: None,
        }
    }

    fn note(&self, rest: Rest) {
        let first = self
            .first
            .lock()
            .ok()
            .and_then(|mut first| first.replace(rest));
        if first.is_some_and(|first| first == Rest::HeldOpen || rest == Rest::HeldOpen) {
            let _ = (&self.release).write_all(&[0]);
        }
    }
}

/// One of the command's streams.
struct Output<'a> {
    pipe: Descriptor<PipeReader>,
    /// Taken once the stream has come to rest.
    progress: Option<&'a Progress>,
    grace_ends: Option<Instant>,
}

impl Output<'_> {
    /// Waits for input; false if the command is over and none came.
    fn has_more(&mut self, progress: &Progress) -> io::Result<bool> {
        let mut events = [
            PollFd::new(&self.pipe.0, PollFlags::IN),
            PollFd::new(&progress.command_ended, PollFlags::IN),
        ];
        wait_for(&mut events, None)?;
        if !events[0].revents().is_empty() {
            return Ok(true);
        }
        let now = Instant::now();
        let grace_ends = *self.grace_ends.get_or_insert(now + GRACE);
        self.pipe.ready(grace_ends.saturating_duration_since(now))
    }
}

impl Read for Output<'_> {
    // The pipeline flushes before it waits, so all that can be shown by now has been.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(progress) = self.progress
            && !self.has_more(progress)?
        {
            self.progress = None;
            progress.note(Rest::HeldOpen);
        }
        self.pipe.read(buffer)
    }
}

impl Source for Output<'_> {
    fn ready(&mut self, wait: Duration) -> io::Result<bool> {
        self.pipe.ready(wait)
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        if let Some(progress) = self.progress {
            progress.note(Rest::Ended);
        }
    }
}
