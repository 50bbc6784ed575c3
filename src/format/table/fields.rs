//! Splitting a delimited row into fields.
//!
//! A CSV library would not do: most of what clients print is not quoted at all, and holds JSON
//! and sentences with the delimiter in them.

use memchr::{memchr, memchr2};

use crate::bytes::{self, Classes};
use crate::format::input::{Input, Line, Step, count_leading, trim};
use crate::format::{Cell, LOOK_AHEAD, Quoting};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
}

impl Dialect {
    pub const CSV: Self = Self {
        delimiter: b',',
        quote: Some(b'"'),
    };

    /// Appends the fields of the row that starts with `line`, and returns its last line.
    pub fn split<'a>(
        self,
        input: Input<'a>,
        mut line: Line<'a>,
        cells: &mut Vec<Cell>,
    ) -> Step<Line<'a>> {
        let bytes = input.bytes;
        let (mut at, mut seeks_documents) = (line.start, true);
        loop {
            let start = at + count_leading(&bytes[at..line.end()], |byte| byte == b' ');
            let first = bytes[..line.end()].get(start).copied();
            let enclosed = match first {
                Some(quote) if self.quote == Some(quote) => self.quoted(input, line, start)?,
                Some(b'{' | b'[') if seeks_documents => {
                    let document = self.document(input, line, start)?;
                    seeks_documents = document.is_some();
                    document
                }
                _ => None,
            };
            let end = match enclosed {
                Some((cell, end)) => {
                    if end > line.end() {
                        line = input.require(end)?.unwrap_or(Line {
                            text: &[],
                            start: end,
                            next: end,
                        });
                    }
                    cells.push(cell);
                    end
                }
                None => {
                    let end = bytes::find(&bytes[..line.end()], start, |block| {
                        block.is(self.delimiter)
                    })
                    .unwrap_or(line.end());
                    cells.push(self.plain(bytes, start, end));
                    end
                }
            };
            if end >= line.end() {
                return Ok(line);
            }
            at = end + 1;
        }
    }

    #[inline(always)]
    pub fn plain(self, bytes: &[u8], start: usize, end: usize) -> Cell {
        let range = trim(bytes, start..end);
        match self.delimiter {
            // MySQL and COPY write a line break as `\n`.
            b'\t' => Cell::quoted(bytes, range, Quoting::Backslash(b'\t')),
            delimiter => Cell::new(range, Quoting::Field(delimiter)),
        }
    }

    /// Where the field ends if only spaces lie between `at` and its end.
    fn field_end(self, input: Input, at: usize) -> Step<Option<usize>> {
        let (end, byte) = input.skip(at, |byte| byte == b' ')?;
        Ok(byte
            .is_none_or(|byte| byte == self.delimiter || byte == b'\n' || byte == b'\r')
            .then_some(end))
    }

    /// The field at `open`, if its quotes enclose all of it.
    fn quoted(self, input: Input, line: Line, open: usize) -> Step<Option<(Cell, usize)>> {
        let (bytes, quote) = (input.bytes, input.bytes[open]);
        let limit = line.end() + LOOK_AHEAD;
        let mut cell = Cell::new(open + 1..open + 1, Quoting::Doubled(quote));
        loop {
            let Some(length) = memchr(quote, &bytes[cell.end..limit.clamp(cell.end, bytes.len())])
            else {
                // Only CSV quotes reliably enough to say that the output was cut inside the field.
                let was_cut = input.byte(limit)?.is_none()
                    && (matches!(self.delimiter, b',' | b';') && !self.has_row_below(input, line)
                        || line.next == bytes.len());
                cell.end = bytes.trim_ascii_end().len().max(cell.start);
                return Ok(was_cut.then_some((cell, cell.end)));
            };
            cell.end += length;
            if input.byte(cell.end + 1)? != Some(quote) {
                return Ok(self.field_end(input, cell.end + 1)?.map(|end| (cell, end)));
            }
            cell.escaped = true;
            cell.end += 2;
        }
    }

    fn has_row_below(self, input: Input, line: Line) -> bool {
        let delimiters = |line: Line| memchr::memchr_iter(self.delimiter, line.text).count();
        input
            .line(line.next)
            .is_ok_and(|below| delimiters(below) >= delimiters(line))
    }

    /// The field at `open`, if it is one JSON value or array literal. A pretty one spans lines.
    fn document(self, input: Input, line: Line, open: usize) -> Step<Option<(Cell, usize)>> {
        let limit = if open + 1 == line.end() {
            line.end() + LOOK_AHEAD
        } else {
            line.end()
        };
        let (mut at, mut depth) = (open, 0_usize);
        while at < limit {
            match input.byte(at)? {
                None => break,
                Some(b'{' | b'[') => depth += 1,
                Some(b'}' | b']') if depth > 1 => depth -= 1,
                Some(b'}' | b']') => {
                    let end = self.field_end(input, at + 1)?;
                    return Ok(end.map(|end| (self.plain(input.bytes, open, end), end)));
                }
                Some(b'"') => loop {
                    let rest = input
                        .bytes
                        .get(at + 1..limit.min(input.bytes.len()))
                        .unwrap_or_default();
                    let Some(length) = memchr2(b'"', b'\\', rest) else {
                        return input.byte(limit.saturating_sub(1)).map(|_| None);
                    };
                    at += length + 1;
                    if input.bytes[at] == b'"' {
                        break;
                    }
                    at += 1;
                },
                Some(_) => {}
            }
            at += 1;
        }
        Ok(None)
    }

    /// Joins the fields that a delimiter followed by a space split, as in `Flat 3, Wren House`,
    /// unless that would leave fewer than `width`.
    pub fn join_clauses(self, bytes: &[u8], cells: &mut Vec<Cell>, width: usize) {
        let is_clause = |before: &Cell, cell: &Cell| {
            let unquoted = |cell: &Cell| !matches!(cell.quoting, Quoting::Doubled(_));
            let gap = || bytes[before.end..cell.start].trim_ascii_start();
            unquoted(before)
                && unquoted(cell)
                && !cell.is_empty()
                && gap().starts_with(&[self.delimiter, b' '])
        };
        let clauses = cells
            .windows(2)
            .filter(|pair| is_clause(&pair[0], &pair[1]))
            .count();
        if clauses > 0 && cells.len() - clauses >= width {
            cells.dedup_by(|cell, before| {
                let joins = is_clause(before, cell);
                if joins {
                    *before = self.plain(bytes, before.start, cell.end);
                }
                joins
            });
        }
    }
}
