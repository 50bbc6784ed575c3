//! Chooses the reader for each stretch of an output, which may hold several results and messages.

mod text;

use std::ops::Range;

use super::column::{self, Lines, Taken};
use super::directory::Entry;
use super::dump::{Dump, Statement};
use super::header::{is_chatter, lists_fields};
use super::input::{Input, Line, Step, Wait, count_leading, is_blank};
use super::json::{self, Json, Opening, Progress};
use super::markup::Markup;
use super::records::Records;
use super::table::{self, Delimited, Drawn, Pairs, Table, Typeset};
use super::traits::Traits;
use super::{Column, Extent, Familiarity, Footing, Rule, Sink};
use super::{code, diagnostics, php};
use crate::bytes;

/// A line that starts like JSON is looked at this far to see whether it is a row instead.
const LONGEST_ROW_WITH_DOCUMENT: usize = 64 << 10;
const LONGEST_HEADER: usize = 64 << 10;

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

    /// Opens one of those, if `line` starts it.
    fn open_block(&mut self, input: Input, line: Line, sink: &mut impl Sink) -> Step<bool> {
        let entry = Entry::open(input, line, self.root, sink)?;
        let typeset = Typeset::at(line.text);
        let is_code = sink.expected_widths().is_empty() && code::starts(line.text);
        if entry.is_none() && typeset.is_none() && !is_code {
            return Ok(false);
        }
        self.close_all(sink);
        if entry.is_some() {
            sink.open_record(Extent::Open);
            self.entry = entry;
        } else {
            (self.in_code, self.typeset) = (typeset.is_none(), typeset);
        }
        self.first_row = true;
        Ok(true)
    }

    fn has_read_rows(&self) -> bool {
        let table = self.delimited.as_ref().map(|delimited| delimited.table);
        table.is_some_and(|table| table.width_is_known)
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

    /// Offers a line that no open table wants to each reader, surest first. Returns its start if
    /// a table has been opened that must now read it.
    fn structure(
        &mut self,
        input: Input,
        line: Line,
        traits: Traits,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let root = self.root;
        if line.is_blank() {
            self.records.blank_line(sink);
            self.lines.iter_mut().for_each(Lines::blank_line);
            self.delimited
                .iter_mut()
                .for_each(|delimited| delimited.follows_row = false);
            return Ok(Some(line.next));
        }
        let is_claimed = self.records.claims(line, traits.may_have_field(), sink);
        if !is_claimed && !self.records.is_titled() && self.open_block(input, line, sink)? {
            return Ok(Some(line.start));
        }
        if !sink.expected_widths().is_empty() {
            if sink.is_foreign(line.text, self.has_read_rows()) {
                sink.text(line.range());
                return Ok(Some(line.next));
            }
            if traits.has_delimiter() && table::joined::read(input, line, root, sink)? {
                return Ok(Some(line.next));
            }
        }
        if is_claimed {
            self.close_tables(sink);
            if let Some(next) = self.records.read(input, line, root, sink)? {
                return Ok(Some(next));
            }
        }
        // The delimiters in its strings would pass for a row's.
        if php::fills(line.text) && self.lines.is_none() && sink.expected_widths().is_empty() {
            return Ok(None);
        }
        if let Some(next) = self.marked_start(input, line, traits, sink)? {
            return Ok(Some(next));
        }
        if let Some(next) = self.header(input, line, traits, sink)? {
            return Ok(Some(next));
        }
        if let Some(lines) = &mut self.lines {
            let (cell, next) = column::content(input, line)?;
            match lines.read(cell, input.bytes, line, root, sink) {
                Taken::Yes => return Ok(Some(next)),
                Taken::No => {}
                Taken::Over => self.lines = None,
            }
        }
        if self.delimited.is_none()
            && !self.records.is_open()
            && let Some(pairs) = Pairs::from_field(input, line, root, sink)?
        {
            self.close_all(sink);
            sink.open_record(Extent::Open);
            (self.pairs, self.first_row) = (Some(pairs), true);
            return Ok(Some(line.start));
        }
        let is_expected =
            !sink.expected_widths().is_empty() && self.may_be_expected_row(line, traits, sink);
        if !is_expected
            && (traits.may_have_field() || self.records.is_open())
            && let Some(next) = self.records.read(input, line, root, sink)?
        {
            return Ok(Some(next));
        }
        self.records.close(sink);
        self.headless(input, line, traits, is_expected, sink)
    }

    /// Formats that announce themselves.
    fn marked_start(
        &mut self,
        input: Input,
        line: Line,
        traits: Traits,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let (root, start) = (self.root, line.start + count_leading(line.text, is_blank));
        if let Some(rule) = Rule::parse(line.text) {
            if self
                .delimited
                .as_ref()
                .is_some_and(|it| it.is_underlined_by(&rule))
            {
                return Ok(Some(line.next));
            }
            self.close_all(sink);
            let above = match &self.above {
                Above::Nothing => &[][..],
                Above::At(above) => &input.bytes[above.clone()],
                Above::Kept(above) => above,
            };
            let above = above.strip_suffix(b"\n").unwrap_or(above);
            let above = above.strip_suffix(b"\r").unwrap_or(above);
            let is_top = rule.bordered
                && !line.text.trim_ascii_start().starts_with(b"|")
                && !line.text.starts_with("├".as_bytes());
            if !is_top && !rule.is_bottom && Rule::parse(above).is_none() {
                self.drawn = Drawn::under_header(above, rule, root, sink);
            } else if let Some((drawn, next)) = Drawn::under_top(input, line, rule, root, sink)? {
                self.drawn = Some(drawn);
                return Ok(Some(next));
            }
            return Ok(Some(line.next));
        }
        if input.bytes[start] == b'<' && Markup::starts(line) {
            self.close_all(sink);
            self.mode = Mode::Markup;
            return Ok(Some(start));
        }
        if Dump::may_start(&input.bytes[start..line.end()])
            && let Some(next) = self.statement(input, start, start, sink)?
        {
            return Ok(Some(next));
        }
        if (traits.may_have_bars()
            || traits.has_opener() && !input.bytes[start].is_ascii_alphanumeric()
            || line.text.starts_with(b"* "))
            && let Some((drawn, has_title)) = Drawn::expanded(input, line, root, sink)?
        {
            self.close_all(sink);
            sink.open_record(Extent::Open);
            (self.drawn, self.first_row) = (Some(drawn), !has_title);
            return Ok(Some(line.start));
        }
        Ok(None)
    }

    /// Reads the start of a dump's statement at `start`, after the text from `from`.
    fn statement(
        &mut self,
        input: Input,
        from: usize,
        start: usize,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let Some((statement, next)) = self.dump.start(input, start, self.root, sink)? else {
            return Ok(None);
        };
        sink.text(from..start);
        self.close_tables(sink);
        self.records.close(sink);
        (self.lines, self.mid_line) = (None, false);
        match statement {
            Statement::Definition => self.mid_line = true,
            Statement::Tuples => self.mode = Mode::Tuples,
            Statement::Copy(table) => self.delimited = Some(Delimited::copy(table)),
        }
        Ok(Some(next))
    }

    fn header(
        &mut self,
        input: Input,
        line: Line,
        traits: Traits,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let starts_with_digit = line.text.trim_ascii_start()[0].is_ascii_digit();
        if line.text.starts_with(b"0  ")
            && let Some(series) = Drawn::series(input, line, self.root, sink)?
        {
            self.close_all(sink);
            (self.drawn, self.first_row) = (Some(series), true);
            return Ok(Some(line.start));
        }
        if starts_with_digit
            || line.text.len() > LONGEST_HEADER
            || traits.has_delimiter() && lists_fields(input, line, sink)?
        {
            return Ok(None);
        }
        let may_be_drawn =
            traits.may_have_bars() || !traits.has_delimiter() && !traits.may_have_field();
        if may_be_drawn && let Some(drawn) = Drawn::from_header(input, line, self.root, sink)? {
            self.close_all(sink);
            sink.text(line.range());
            self.drawn = Some(drawn);
            return Ok(Some(line.next));
        }
        if may_be_drawn && let Some(delimited) = Delimited::from_words(line, self.root, sink) {
            self.close_all(sink);
            sink.text(line.range());
            self.delimited = Some(delimited);
            return Ok(Some(line.next));
        }
        if traits.has_delimiter()
            && let Some((delimited, next)) = Delimited::from_header(input, line, self.root, sink)?
        {
            self.close_all(sink);
            self.delimited = Some(delimited);
            return Ok(Some(next));
        }
        Ok(None)
    }

    /// Whether a line, with a result expected, is more likely one of its rows than a message or a field.
    fn may_be_expected_row(&self, line: Line, traits: Traits, sink: &mut impl Sink) -> bool {
        let key = Records::key(line);
        let is_field = key.is_some_and(|key| {
            sink.expects_name(key)
                || sink.expected_widths().contains(&0)
                    && (self.records.is_open() || sink.familiarity(key) > Familiarity::Strange)
        });
        let is_error = traits.has_opener()
            && diagnostics::find(line.text).is_some()
            && !traits.may_have_bars();
        !is_field && !is_error && !is_chatter(line.text)
    }

    /// Rows with no header above them, and lines that belong to none.
    fn headless(
        &mut self,
        input: Input,
        line: Line,
        traits: Traits,
        is_expected: bool,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let (root, bytes) = (self.root, input.bytes);
        let is_one_column = is_expected && sink.expected_widths().iter().all(|&width| width == 1);
        let may_be_row = is_expected
            || traits.has_delimiter()
            || traits.may_have_bars()
            || bytes::has(line.text, b'@');
        let is_message = !is_expected && !sink.expected_widths().is_empty();
        // The names above a rule may be any at all, so they would pass for a row.
        let is_header = |input: Input| {
            Ok(input
                .peek(line.next)?
                .and_then(|next| Rule::parse(next.text))
                .is_some_and(|rule| {
                    !rule.bordered || line.text.starts_with(b"|") && input.bytes[line.next] == b'|'
                }))
        };
        if may_be_row && !is_message {
            if (is_expected || traits.may_have_bars()) && is_header(input)? {
                return Ok(None);
            }
            let mut drawn = traits
                .may_have_bars()
                .then(|| Drawn::from_barred_row(line, root, sink))
                .flatten();
            let mut delimited = None;
            if drawn.is_none() && !is_one_column && (is_expected || traits.has_delimiter()) {
                let spaced_width = if is_expected {
                    table::chunks(line.text).len()
                } else {
                    0
                };
                delimited = Delimited::from_row(input, line, spaced_width, root, sink)?;
            }
            if drawn.is_none() && !is_one_column && delimited.is_none() && self.delimited.is_none()
            {
                if is_expected && self.strays.is_none() && line.text.contains(&b' ') {
                    drawn = Drawn::from_aligned_rows(input, line, root, sink)?;
                }
                drawn = drawn.or_else(|| Drawn::from_spaced_row(line, root, sink));
            }
            if drawn.is_some() || delimited.is_some() {
                self.close_tables(sink);
                (self.drawn, self.delimited, self.first_row) = (drawn, delimited, true);
                return Ok(Some(line.start));
            }
        }
        let expects_single = is_expected && sink.expected_widths().contains(&1);
        if let Some(delimited) = self
            .delimited
            .as_mut()
            .filter(|delimited| delimited.follows_row && !expects_single)
        {
            delimited.follows_row = !is_chatter(line.text);
            if delimited.follows_row {
                delimited.run_on(bytes, line, sink);
                return Ok(Some(line.next));
            }
        }
        let opens_block = matches!(self.above, Above::Nothing) && !is_expected && !is_message;
        if !is_expected && !opens_block {
            return Ok(None);
        }
        let (cell, next) = if is_expected {
            column::content(input, line)?
        } else {
            column::content(Input::whole(&bytes[..line.next]), line)?
        };
        // One number, where rows of several columns were expected, is what `wc -l` made of them.
        let is_number = cell.of(bytes).iter().all(u8::is_ascii_digit) && cell.of(bytes).len() < 8;
        let is_count = is_expected
            && is_number
            && !is_one_column
            && !self.begun
            && input.peek(line.next)?.is_none();
        if is_expected && !is_count && !sink.expects_name(cell.of(bytes)) {
            let strays = *self
                .strays
                .get_or_insert_with(|| Table::open_headless(root, 1, sink));
            let column = sink.column_at(strays.id, 0..=strays.width - 1);
            sink.text(line.start..cell.start);
            sink.cell(
                column,
                cell.with_footing(if is_one_column {
                    Footing::Doubtful
                } else {
                    Footing::Stray
                }),
            );
            return Ok(Some(next));
        }
        if opens_block && let Some(lines) = Lines::open(cell, bytes, line, root, sink) {
            self.lines = Some(lines);
            return Ok(Some(line.next));
        }
        Ok(None)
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
