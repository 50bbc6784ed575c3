//! The order in which the readers are offered a line that no open table wants.

use super::{Above, Mode, Reader};
use crate::format::column::{self, Lines, Taken};
use crate::format::directory::Entry;
use crate::format::dump::{Dump, Statement};
use crate::format::header::lists_fields;
use crate::format::input::{Input, Line, Step, count_leading, is_blank};
use crate::format::markup::Markup;
use crate::format::table::{self, Delimited, Drawn, Pairs, Typeset};
use crate::format::traits::Traits;
use crate::format::{Extent, Rule, Sink};
use crate::format::{code, php};

const LONGEST_HEADER: usize = 64 << 10;

impl Reader {
    /// Offers a line that no open table wants to each reader, surest first. Returns its start if
    /// a table has been opened that must now read it.
    pub(super) fn structure(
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
        if input.bytes[start] == b'<' && Markup::starts(input, line)? {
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
    pub(super) fn statement(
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
}
