//! Rows with no header above them, and the lines between them.

use super::{Above, Reader};
use crate::bytes;
use crate::format::column::{self, Lines};
use crate::format::diagnostics;
use crate::format::header::is_chatter;
use crate::format::input::{Input, Line, Step};
use crate::format::records::Records;
use crate::format::table::{self, Delimited, Drawn, Table};
use crate::format::traits::Traits;
use crate::format::{Familiarity, Footing, Rule, Sink};

impl Reader {
    /// Whether a line, with a result expected, is more likely one of its rows than a message or a field.
    pub(super) fn may_be_expected_row(
        &self,
        line: Line,
        traits: Traits,
        sink: &mut impl Sink,
    ) -> bool {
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
    pub(super) fn headless(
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
