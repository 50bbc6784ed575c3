//! Redaction of output as it arrives. Memory is bounded by the largest record and the look-ahead.

use std::io::{self, Read, Write};
use std::time::Duration;

use super::pass::{Level, Pass, Run};
use super::{Error, Limit, Summary};
use crate::format::utf16::Utf16;
use crate::format::{Input, Reader, Supply, decoration};

/// The most that one line, one value or one row may take.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// How long a source must be silent before what is held for look-ahead is released.
pub const PAUSE: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;
/// Most outputs are small, and each page of a buffer costs a fault.
const FIRST_CHUNK_BYTES: usize = 8 << 10;

pub trait Source: Read {
    /// Whether a read would return within `wait`.
    fn ready(&mut self, wait: Duration) -> io::Result<bool>;
}

impl Source for &[u8] {
    fn ready(&mut self, _wait: Duration) -> io::Result<bool> {
        Ok(true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub fn copy(
    mut run: Run,
    source: impl Source,
    stream: Stream,
    mut out: impl Write,
) -> Result<Summary, Error> {
    let is_output = stream == Stream::Stdout;
    let mut level = if is_output {
        Level::output()
    } else {
        Level::default()
    };
    level.root = run.columns.root(is_output);
    let (mut intake, mut reader) = (Intake::new(source), Reader::new());
    let (mut text, mut spliced) = (Vec::new(), Vec::new());
    let (mut read_to, mut supply) = (0, Supply::Flowing);
    loop {
        let may_pause = supply == Supply::Flowing && !text.is_empty();
        supply = intake.fill(&mut text, read_to, may_pause, &mut run)?;
        let mut pass = Pass {
            bytes: &text,
            level: &mut level,
            run: &mut run,
        };
        read_to = pass.read(
            &mut reader,
            Input {
                bytes: &text,
                supply,
            },
            read_to,
        );
        run.check()?;

        // The last brace waits for the summary, unless more follows or it ends a line of a live stream.
        level.first_object = level.first_object.filter(|&(at, shape)| {
            let is_live = supply == Supply::Paused && shape.one_line && text.ends_with(b"\n");
            is_output && !is_live && text[at..].trim_ascii() == b"}"
        });
        let ended = supply == Supply::Ended;
        let summary = ended.then(|| run.conclude(level.first_object, is_output));
        let held = [level.held_from(), level.first_object.map(|(at, _)| at)];
        let until = held.into_iter().flatten().fold(read_to, usize::min);
        if ended && read_to < text.len() {
            return Err(Error::Panic);
        }
        spliced.clear();
        run.edits
            .splice(&text, (!ended).then_some(until), &mut spliced);
        intake.write(&spliced, ended, &mut out)?;
        if let Some(summary) = summary {
            return Ok(summary);
        }
        text.drain(..until);
        level.forget(until);
        read_to -= until;
    }
}

/// Turns what a source sends into plain UTF-8 text, and the result back into its encoding.
struct Intake<S> {
    source: S,
    chunk: Vec<u8>,
    /// Bytes that wait for more before they can be decoded.
    undecoded: Vec<u8>,
    /// Text that waits for more before it can be told from a decoration.
    decorated: Vec<u8>,
    encoding: Encoding,
    decorations: decoration::Finder,
}

#[derive(Clone, Copy)]
enum Encoding {
    Undecided,
    Bytes,
    Utf16(Utf16),
}

impl<S: Source> Intake<S> {
    fn new(source: S) -> Self {
        let (chunk, decorations) = (vec![0; FIRST_CHUNK_BYTES], decoration::Finder::default());
        Self {
            source,
            chunk,
            undecoded: Vec::new(),
            decorated: Vec::new(),
            encoding: Encoding::Undecided,
            decorations,
        }
    }

    fn fill(
        &mut self,
        text: &mut Vec<u8>,
        read_to: usize,
        may_pause: bool,
        run: &mut Run,
    ) -> Result<Supply, Error> {
        if text.len() - read_to > MAX_RECORD_BYTES || run.edits.held_bytes() > MAX_RECORD_BYTES {
            return Err(Error::Limit(Limit::RecordSize));
        }
        if may_pause && !self.source.ready(PAUSE)? {
            return Ok(Supply::Paused);
        }
        // An unfinished record is read again from its start, so a large one must double in between.
        let unfinished = text.len() - read_to;
        let wanted = if unfinished > CHUNK_BYTES {
            (2 * unfinished).min(MAX_RECORD_BYTES + 1)
        } else {
            0
        };
        loop {
            let count = match self.source.read(&mut self.chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count?,
            };
            self.take(count, text, run);
            if count == self.chunk.len() {
                self.chunk.resize(CHUNK_BYTES, 0);
            }
            if count == 0 {
                return Ok(Supply::Ended);
            }
            if text.len() - read_to >= wanted || !self.source.ready(PAUSE / 10)? {
                return Ok(Supply::Flowing);
            }
        }
    }

    /// Adds a chunk to `text`. Each decoration becomes an edit that puts it back.
    fn take(&mut self, count: usize, text: &mut Vec<u8>, run: &mut Run) {
        let (chunk, ended) = (&self.chunk[..count], count == 0);
        if let Encoding::Bytes = self.encoding {
            self.decorated.extend_from_slice(chunk);
        } else {
            self.undecoded.extend_from_slice(chunk);
            if let Encoding::Undecided = self.encoding
                && (ended || !Utf16::is_undecided(&self.undecoded))
            {
                self.encoding =
                    Utf16::detect(&self.undecoded).map_or(Encoding::Bytes, Encoding::Utf16);
            }
            match self.encoding {
                Encoding::Undecided => {}
                Encoding::Bytes => self.decorated = std::mem::take(&mut self.undecoded),
                Encoding::Utf16(utf16) => {
                    let used = utf16.decode(&self.undecoded, ended, &mut self.decorated);
                    self.undecoded.drain(..used);
                }
            }
        }
        let (mut found, mut copied) = (Vec::new(), 0);
        let sure = self.decorations.find(&self.decorated, ended, &mut found);
        for decoration in found {
            text.extend_from_slice(&self.decorated[copied..decoration.start]);
            copied = decoration.end;
            run.edits
                .push(text.len()..text.len(), &self.decorated[decoration]);
        }
        text.extend_from_slice(&self.decorated[copied..sure]);
        self.decorated.drain(..sure);
    }

    fn write(&self, text: &[u8], ended: bool, out: &mut impl Write) -> io::Result<()> {
        if let Encoding::Utf16(utf16) = self.encoding {
            let mut encoded = Vec::new();
            utf16.encode(text, &mut encoded);
            // Half a code unit, where the input was cut.
            encoded.extend(self.undecoded.iter().filter(|_| ended));
            out.write_all(&encoded)?;
        } else {
            out.write_all(text)?;
        }
        out.flush()
    }
}
