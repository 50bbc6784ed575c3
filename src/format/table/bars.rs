//! Columns set apart by bars, and psql's marks for a value that goes on in the next line.

use std::ops::Range;

use memchr::memchr_iter;

use super::spaces::Measure;
use crate::bytes::{self, Classes};
use crate::format::display_width;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// The value has a line break here.
    Break,
    /// The value was too wide.
    Wrap,
}

impl Mark {
    /// The mark at the end of `text`, and its length.
    #[inline]
    pub fn ending(text: &[u8]) -> Option<(Self, usize)> {
        match text {
            [.., b' '] => None,
            [.., b'+'] => Some((Self::Break, 1)),
            [.., b'.'] => Some((Self::Wrap, 1)),
            [.., 0xe2, 0x86, 0xb5] => Some((Self::Break, 3)),
            [.., 0xe2, 0x80, 0xa6] => Some((Self::Wrap, 3)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bars {
    /// Box-drawing characters, between which `|` is only text.
    pub unicode: bool,
    pub bordered: bool,
}

fn unicode_bar(text: &[u8]) -> bool {
    matches!(
        text,
        [0xe2, 0x94, 0x82 | 0x83 | 0x86, ..] | [0xe2, 0x95, 0x91, ..]
    )
}

impl Bars {
    /// The style of a line that has bars.
    pub fn of(line: &[u8]) -> Option<Self> {
        let unicode = memchr_iter(0xe2, line).any(|at| unicode_bar(&line[at..]));
        let start = line.trim_ascii_start();
        let bordered = if unicode {
            unicode_bar(start)
        } else {
            line.starts_with(b"|")
        };
        (unicode || bytes::has(line, b'|')).then_some(Self { unicode, bordered })
    }

    fn length(self) -> usize {
        if self.unicode { 3 } else { 1 }
    }

    fn starts(self, text: &[u8]) -> bool {
        if self.unicode {
            unicode_bar(text)
        } else {
            text.starts_with(b"|")
        }
    }

    /// The part of `line` inside its borders, and whether the right one is there. `None` if the left is not.
    pub fn inside(self, line: &[u8]) -> Option<(Range<usize>, bool)> {
        if !self.bordered {
            return Some((0..line.len(), false));
        }
        let indent = line.len() - line.trim_ascii_start().len();
        let start = self
            .starts(&line[indent..])
            .then_some(indent + self.length())?;
        let border = line.trim_ascii_end().len() - self.length();
        let closed = border >= start && self.starts(&line[border..]);
        Some((start..if closed { border } else { line.len() }, closed))
    }

    /// Splits at every bar but Markdown's `\|`.
    #[inline]
    pub fn split(self, line: &[u8], inside: Range<usize>, segments: &mut Vec<Range<usize>>) {
        let mut start = inside.start;
        let lead = if self.unicode { 0xe2 } else { b'|' };
        for at in bytes::positions(line, inside.clone(), |block| block.is(lead)) {
            if (!self.unicode || self.starts(&line[at..])) && (at == 0 || line[at - 1] != b'\\') {
                segments.push(start..at);
                start = at + self.length();
            }
        }
        segments.push(start..inside.end);
    }

    /// Splits where the rule above has its crossings. psql's old style has `:`, `;` or nothing
    /// there on a line that continues a row, and then the result says so.
    pub fn split_at(
        self,
        line: &[u8],
        inside: Range<usize>,
        crossings: &[usize],
    ) -> Option<(Vec<Range<usize>>, bool)> {
        Measure::candidates(line).iter().find_map(|measure| {
            let offsets = measure.offsets(line);
            let (mut segments, mut start, mut signs) = (Vec::new(), inside.start, Vec::new());
            for &at in crossings
                .iter()
                .map_while(|&column| offsets.get(column))
                .filter(|&at| inside.contains(at))
            {
                let is_bar = self.starts(&line[at..]);
                segments.push(start.min(at)..at);
                start = at + if is_bar { self.length() } else { 1 };
                signs.push(if is_bar { b'|' } else { line[at] });
            }
            segments.push(start.min(inside.end)..inside.end);
            let is_row = signs.iter().all(|&sign| sign == b'|');
            let continues = signs.iter().all(|sign| b":; ".contains(sign))
                && (signs.iter().any(|&sign| sign != b' ')
                    || segments[1..]
                        .iter()
                        .all(|segment| line[segment.clone()].trim_ascii().is_empty()));
            (!signs.is_empty() && (is_row || continues)).then_some((segments, !is_row))
        })
    }
}

/// The cells of a row that long placeholders have pushed out of line, and that has a bar in a
/// value. Each must be padded to just its column's width, or overflow it with no padding.
pub fn join_narrow(
    line: &[u8],
    segments: &[Range<usize>],
    crossings: &[usize],
) -> Option<Vec<Range<usize>>> {
    let (mut rest, mut cells, mut is_padded) = (segments.iter().cloned(), Vec::new(), false);
    let mut column_start = display_width(&line[..segments.first()?.start]);
    for &crossing in crossings {
        let (wanted, mut cell) = (crossing.checked_sub(column_start)?, rest.next()?);
        while display_width(&line[cell.clone()]) < wanted {
            cell.end = rest.next()?.end;
        }
        let text = &line[cell.clone()];
        let has_slack = text.starts_with(b"  ") || text.ends_with(b"  ");
        if has_slack && display_width(text) != wanted {
            return None;
        }
        is_padded |= has_slack;
        cells.push(cell);
        column_start = crossing + 1;
    }
    cells.push(rest.next()?.start..segments.last()?.end);
    is_padded.then_some(cells)
}
