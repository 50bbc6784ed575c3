//! A look at the start of stdin, after which a command still gets all of it.

use std::io::{self, IsTerminal, Read, Write};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{FileType, SeekFrom, fstat, seek};

use super::Descriptor;
use crate::redact::Source;

/// How long a pipe is waited for. Its writer may be waiting for the command's first answer.
const PATIENCE: Duration = Duration::from_millis(500);

/// What stdin held at first.
#[derive(Default)]
pub struct Preview {
    pub bytes: Vec<u8>,
    /// There is no more than `bytes`.
    pub is_whole: bool,
    /// `bytes` is no longer in stdin.
    is_taken: bool,
}

impl Preview {
    /// Looks at up to `limit` bytes. A file keeps its position, and a terminal is not read at all.
    pub fn of_stdin(limit: usize) -> io::Result<Self> {
        let mut preview = Self::default();
        if io::stdin().is_terminal() {
            return Ok(preview);
        }
        let mut stdin = Descriptor(io::stdin());
        let is_file = FileType::from_raw_mode(fstat(&stdin.0)?.st_mode).is_file();
        let start = is_file.then(|| seek(&stdin.0, SeekFrom::Current(0)));
        let deadline = Instant::now() + PATIENCE;
        let mut buffer = vec![0; 64 << 10];
        while !preview.is_whole
            && preview.bytes.len() <= limit
            && stdin.ready(deadline.saturating_duration_since(Instant::now()))?
        {
            let length = stdin.read(&mut buffer)?;
            preview.bytes.extend(&buffer[..length]);
            preview.is_whole = length == 0;
        }
        match start {
            Some(start) => drop(seek(&stdin.0, SeekFrom::Start(start?))?),
            None => preview.is_taken = !preview.bytes.is_empty(),
        }
        Ok(preview)
    }

    /// Gives `command` what was taken from stdin, and then the rest. This starts a thread.
    pub fn pass_to(self, command: &mut Command) -> io::Result<()> {
        if self.is_taken {
            let (reader, mut writer) = io::pipe()?;
            command.stdin(reader);
            // The command may stop reading whenever it likes.
            thread::spawn(move || {
                writer.write_all(&self.bytes)?;
                io::copy(&mut Descriptor(io::stdin()), &mut writer)
            });
        }
        Ok(())
    }
}
