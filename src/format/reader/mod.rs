//! Chooses the reader for each stretch of an output, which may hold several results and messages.

mod headless;
mod offer;
mod text;

use std::ops::Range;

use super::code;
use super::column::Lines;
use super::directory::Entry;
use super::dump::Dump;
use super::input::{Input, Line, Step, Wait, is_blank};
use super::json::{self, Json, Opening, Progress};
use super::markup::Markup;
use super::records::Records;
use super::table::{Delimited, Drawn, Pairs, Table, Typeset};
use super::traits::Traits;
use super::{Column, Rule, Sink};

/// A line that starts like JSON is looked at this far to see whether it is a row instead.
const LONGEST_ROW_WITH_DOCUMENT: usize = 64 << 10;

#[derive(Debug)]
pub struct TooDeep;

#[derive(Default)]
pub struct Reader {
    root: Column,
    mode: Mode,
    /// Something has been read other than white space.
    begun: bool,
    mid_line: bool,
    /// The line before this one, which a rule may show to be a header.
    above: Above,
    json: Json,
    markup: Markup,
    dump: Dump,
    records: Records,
    lines: Option<Lines>,
    drawn: Option<Drawn>,
    delimited: Option<Delimited>,
    pairs: Option<Pairs>,
    typeset: Option<Typeset>,
    entry: Option<Entry>,
    /// The last line was source code.
    in_code: bool,
    /// The expected result, for lines that are in no table.
    strays: Option<Table>,
    /// The table just opened takes this line, whatever it looks like.
    first_row: bool,
}

/// The readers that do not go by lines.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Lines,
    Json,
    Markup,
    Tuples,
}

#[derive(Default)]
enum Above {
    #[default]
    Nothing,
    At(Range<usize>),
    /// Its bytes have left the input.
    Kept(Vec<u8>),
}

impl Reader {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads on from `at`, and returns how far it got: to the end, if the input has ended.
    /// Unlabelled values are passed on as those of `root`.
    pub fn read(
        &mut self,
        input: Input,
        mut at: usize,
        root: Column,
        sink: &mut impl Sink,
    ) -> Result<usize, TooDeep> {
        self.root = root;
        while at < input.bytes.len() || self.mode == Mode::Json {
            let step = match self.mode {
                Mode::Json => match self.json.read(input, &mut at, sink) {
                    Ok(Progress::TooDeep) => return Err(TooDeep),
                    Ok(Progress::Left) => Ok(self.resume_lines(at)),
                    Err(wait) => Err(wait),
                },
                Mode::Markup => self.markup.read(input, at, root, sink).map(|next| {
                    next.unwrap_or_else(|| {
                        self.markup.close(sink);
                        self.resume_lines(at)
                    })
                }),
                Mode::Tuples => self
                    .dump
                    .read_tuple(input, at, sink)
                    .map(|next| next.unwrap_or_else(|| self.resume_lines(at))),
                Mode::Lines if self.mid_line => self.text(input, at, None, sink),
                Mode::Lines => self.line_start(input, at, sink),
            };
            match step {
                Ok(next) => at = next,
                Err(Wait) => break,
            }
        }
        if input.has_ended() {
            // Whatever a reader made of the end, no byte may go unscanned.
            sink.text(at..input.bytes.len());
            at = input.bytes.len();
            self.close_all(sink);
            self.markup.close(sink);
        } else if let Above::At(line) = &self.above {
            self.above = Above::Kept(input.bytes[line.clone()].to_vec());
        }
        Ok(at)
    }

    fn resume_lines(&mut self, at: usize) -> usize {
        (self.mode, self.mid_line) = (Mode::Lines, true);
        at
    }

    /// Ends all that goes by lines.
    fn close_all(&mut self, sink: &mut impl Sink) {
        self.close_tables(sink);
        self.records.close(sink);
        self.json.interrupt(sink);
        self.dump.close(sink);
        self.lines = None;
    }

    #[inline(always)]
    fn close_tables(&mut self, sink: &mut impl Sink) {
        if self.drawn.is_some()
            || self.delimited.is_some()
            || self.pairs.is_some()
            || self.strays.is_some()
            || self.typeset.is_some()
            || self.entry.is_some()
        {
            self.close_open_tables(sink);
        }
    }

    fn close_open_tables(&mut self, sink: &mut impl Sink) {
        self.drawn.take().inspect(|drawn| drawn.close(sink));
        self.delimited
            .take()
            .inspect(|delimited| delimited.table.close(sink));
        self.pairs.take().inspect(|_| sink.close_record());
        self.typeset.take().inspect(|typeset| typeset.close(sink));
        self.entry.take().inspect(|_| sink.close_record());
        self.strays.take().inspect(|strays| strays.close(sink));
    }

    fn line_start(&mut self, input: Input, at: usize, sink: &mut impl Sink) -> Step<usize> {
        if input.bytes[at] == 0xef
            && input.byte(at + 1)? == Some(0xbb)
            && input.byte(at + 2)? == Some(0xbf)
        {
            return Ok(at + 3);
        }
        let may_leave = !self.first_row;
        let mut next = None;
        if let Some(drawn) = &mut self.drawn {
            let line = input.line(at)?;
            next = drawn.read(input, line, may_leave, sink)?;
            if next.is_none() && !drawn.outlasts(line) {
                self.close_tables(sink);
            }
        } else if let Some(pairs) = &mut self.pairs {
            next = pairs.read(input, input.line(at)?, sink)?;
            if next.is_none() {
                self.close_tables(sink);
            }
        } else if let Some(delimited) = &mut self.delimited {
            let line = input.line(at)?;
            if delimited.is_ended_by(line) {
                self.close_tables(sink);
            } else if !line.is_blank() && Rule::parse(line.text).is_none_or(|rule| !rule.has_bars())
            {
                next = delimited.read(input, line, may_leave, sink)?;
            }
        } else if self.typeset.is_some() || self.entry.is_some() || self.in_code {
            next = self.read_block(input, input.line(at)?, sink)?;
        }
        if let Some(next) = next {
            self.first_row = false;
            self.above = Above::At(at..next);
            return Ok(next);
        }
        // A table that refuses its own first row is not tried on it again.
        if !self.first_row
            && let Some(next) = self.document(input, at, sink)?
        {
            return Ok(next);
        }
        let line = input.line(at)?;
        let traits = Traits::of(line.text);
        if !self.first_row
            && let Some(next) = self.structure(input, line, traits, sink)?
        {
            self.begun |= !line.is_blank();
            if next > at {
                self.above = if line.is_blank() {
                    Above::Nothing
                } else {
                    Above::At(line.range())
                };
            }
            return Ok(next);
        }
        let next = self.text(input, at, Some(line).filter(|_| !traits.has_opener()), sink)?;
        (self.first_row, self.begun, self.above) = (false, true, Above::At(line.range()));
        Ok(next)
    }

    /// Gives a line to the open typeset table, directory entry or source code.
    fn read_block(
        &mut self,
        input: Input,
        line: Line,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let next = if let Some(typeset) = &mut self.typeset {
            typeset.read(input, line, self.first_row, self.root, sink)?
        } else if let Some(entry) = &mut self.entry {
            entry.read(input, line, sink)?
        } else {
            self.in_code = self.first_row || code::goes_on(line.text);
            self.in_code.then(|| {
                code::read(line, sink);
                line.next
            })
        };
        if next.is_none() {
            self.close_tables(sink);
        }
        Ok(next)
    }

    /// Starts on JSON, which must not wait for the end of its line: that may be gigabytes away.
    fn document(&mut self, input: Input, at: usize, sink: &mut impl Sink) -> Step<Option<usize>> {
        let (start, _) = input.skip(at, is_blank)?;
        let Some(opening) = json::opening(input, start, true)? else {
            return Ok(None);
        };
        if sink.expected_widths().iter().any(|&width| width != 1) && leads_row(input, start)? {
            return Ok(None);
        }
        let root = self
            .lines
            .as_mut()
            .and_then(Lines::take_document)
            .unwrap_or(self.root);
        self.close_tables(sink);
        self.begin_json(opening, root, false, sink);
        Ok(Some(start))
    }

    fn begin_json(&mut self, opening: Opening, root: Column, inline: bool, sink: &mut impl Sink) {
        self.records.close(sink);
        self.json
            .begin(opening, root, inline, !self.begun && !inline, sink);
        (self.mode, self.begun, self.above) = (Mode::Json, true, Above::Nothing);
    }
}

/// Whether the JSON at `start` is only the first field of its line.
fn leads_row(input: Input, start: usize) -> Step<bool> {
    let window = &input.bytes[start..input.bytes.len().min(start + LONGEST_ROW_WITH_DOCUMENT)];
    let length = match memchr::memchr(b'\n', window) {
        Some(length) => length,
        None if input.byte(start + LONGEST_ROW_WITH_DOCUMENT)?.is_some() => return Ok(false),
        None => window.len(),
    };
    let (mut in_string, mut is_escaped, mut depth, mut last) = (false, false, 0, 0);
    Ok(window[..length].iter().any(|&byte| {
        let follows_document = !in_string && matches!(last, b'}' | b']');
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
        last = if byte == b' ' { last } else { byte };
        follows_document && (byte == b'|' || byte == b'\t' && depth <= 0)
    }))
}
