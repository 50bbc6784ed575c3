//! Unbuffered reads and writes on a file descriptor, for the pipeline, which does its own buffering.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};

use crate::redact::Source;

/// Blocks even if the descriptor was handed over in non-blocking mode, as Node's often are.
pub struct Descriptor<Fd>(pub Fd);

impl<Fd: AsFd> Descriptor<Fd> {
    fn when_ready(
        &self,
        event: PollFlags,
        mut call: impl FnMut() -> Result<usize, Errno>,
    ) -> io::Result<usize> {
        loop {
            match retry_on_intr(&mut call) {
                Err(Errno::AGAIN) => wait_for(&mut [PollFd::new(&self.0, event)], None)?,
                result => return Ok(result?),
            };
        }
    }
}

impl<Fd: AsFd> Read for Descriptor<Fd> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, || rustix::io::read(&self.0, &mut *buffer))
    }
}

impl<Fd: AsFd> Write for Descriptor<Fd> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::OUT, || rustix::io::write(&self.0, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<Fd: AsFd> Source for Descriptor<Fd> {
    fn ready(&mut self, wait: Duration) -> io::Result<bool> {
        wait_for(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(wait))
    }
}

/// Whether any of the events came in time.
pub(super) fn wait_for(events: &mut [PollFd<'_>], wait: Option<Duration>) -> io::Result<bool> {
    let timeout = wait.and_then(|wait| Timespec::try_from(wait).ok());
    Ok(retry_on_intr(|| poll(events, timeout.as_ref()))? > 0)
}
