//! Rows that take several lines, because a value has line breaks or is wrapped.

use std::ops::Range;

use super::layout::Layout;
use super::{Drawn, Rows};
use crate::format::input::{Input, Line, Step, trim};
use crate::format::table::Rule;
use crate::format::table::bars::Mark;
use crate::format::{Cell, LOOK_AHEAD, Padding, Piece, Quoting, display_width};

/// Where sqlite's box modes cut a long value, with no mark.
const SQLITE_WRAP: usize = 60;
/// A narrower value that fills its column is more likely just the widest one.
const NARROWEST_WRAP: usize = 20;

impl Drawn {
    /// Collects the pieces of the row whose first line was just cut, and returns its last line.
    pub(super) fn gather<'a>(
        &mut self,
        input: Input<'a>,
        mut line: Line<'a>,
        width: usize,
    ) -> Step<Line<'a>> {
        self.pieces.resize_with(width, Vec::new);
        self.pieces.iter_mut().for_each(Vec::clear);
        let limit = line.start + LOOK_AHEAD;
        // In psql's usual style a line with a blank first cell is a row with a NULL, unless marked.
        let needs_mark = matches!((&self.layout, self.rows), (Layout::Bars(bars), Rows::Positional(_)) if !bars.bordered);
        loop {
            let following = input
                .peek(line.next)?
                .filter(|next| next.end() < limit && Rule::parse(next.text).is_none());
            let hangs = following.is_some_and(|next| width > 1 && self.layout.hangs(next.text));
            let marked = self.add_pieces(input.bytes, line, hangs);
            let Some(next) = following.filter(|next| marked || !next.is_blank()) else {
                return Ok(line);
            };
            let may_continue = if needs_mark {
                memchr::memchr(b'|', next.text).is_none()
            } else {
                hangs || self.ruled_rows || self.is_cut_by_sqlite(input.bytes)
            };
            if !(marked || may_continue)
                || !self.cut_again(next, width)
                || needs_mark && !marked && !self.line.continues
            {
                return Ok(line);
            }
            if !marked {
                self.note_unmarked_wraps(input.bytes, next);
            }
            line = next;
        }
    }

    fn cut_again(&mut self, line: Line, width: usize) -> bool {
        match self.rows {
            Rows::Expanded(_) => self.layout.cut_pair(line.text, &mut self.line),
            Rows::Positional(_) => {
                self.layout
                    .cut(line.text, width, &self.crossings, &mut self.line)
                    && self.line.placed
            }
        }
    }

    /// With one column, only the width of a line shows that it goes on.
    fn is_cut_by_sqlite(&self, bytes: &[u8]) -> bool {
        matches!(self.pieces.as_slice(), [only] if self.line.closed && only.last().is_some_and(|piece| display_width(piece.cell.of(bytes)) == SQLITE_WRAP))
    }

    /// Finds the values that `next`, just cut, continues without a line break. psql's old style
    /// says so with `;`. sqlite cuts where a column is full, or with `--wordwrap` beside punctuation.
    fn note_unmarked_wraps(&mut self, bytes: &[u8], next: Line) {
        let joins = |byte: &u8| b"@._-+".contains(byte);
        for (segment, pieces) in self.line.segments.iter().zip(&mut self.pieces) {
            let Some(Piece { cell, wraps }) = pieces.last_mut() else {
                continue;
            };
            if self.line.continues {
                *wraps = next.text[..segment.start].ends_with(b";");
                continue;
            }
            let (length, spare) = (
                cell.end - cell.start,
                cell.padding.map_or(0, |padding| usize::from(padding.after)),
            );
            let rest = next.text[segment.clone()].trim_ascii_start();
            let at_punctuation = cell.of(bytes).last().is_some_and(joins)
                || matches!(rest, [first, b'a'..=b'z', ..] if joins(first));
            let is_full = spare <= 1
                && length
                    >= if cell.padding.is_some() {
                        NARROWEST_WRAP
                    } else {
                        SQLITE_WRAP
                    };
            *wraps = is_full || at_punctuation && length + spare >= NARROWEST_WRAP;
            if is_full && !at_punctuation {
                // The value's own space, which looked like padding.
                cell.end += spare;
                cell.padding = cell.padding.map(|padding| Padding {
                    after: 0,
                    ..padding
                });
            }
        }
    }

    /// Adds the line's cells to the row, and says whether one is marked as going on.
    #[inline]
    fn add_pieces(&mut self, bytes: &[u8], line: Line, next_hangs: bool) -> bool {
        let (cut, mut marked) = (&self.line, false);
        let (quoting, may_have_marks) = match (&self.layout, cut.segments.get(1)) {
            (Layout::Bars(_), second) => {
                let is_padded = second
                    .and_then(|second| line.text.get(second.start))
                    .is_none_or(|byte| matches!(byte, b' ' | b'.' | 0xe2));
                (Quoting::Field(b'|'), is_padded)
            }
            (Layout::Spaces(_), _) => (
                Quoting::Raw,
                self.rule.is_some() || matches!(self.rows, Rows::Expanded(_)),
            ),
        };
        // With no border after it, the last cell may simply end in `+` or `.`.
        let is_last_marked = || {
            let fills =
                |rule: &Rule| display_width(line.text) + 1 >= rule.length + self.layout.gutter();
            self.rule.as_ref().map_or(next_hangs, fills)
        };
        for (position, (segment, pieces)) in cut.segments.iter().zip(&mut self.pieces).enumerate() {
            let mut room = line.start + segment.start..line.start + segment.end;
            let is_open = position + 1 == cut.segments.len() && !cut.closed;
            let mark = Mark::ending(&bytes[room.clone()])
                .filter(|_| may_have_marks && (!is_open || is_last_marked()));
            room.end -= mark.map_or(0, |(_, length)| length);
            marked |= mark.is_some();
            let wraps = matches!(mark, Some((Mark::Wrap, _)));
            let mut text = trim(bytes, room.clone());
            if pieces.last().is_some_and(|piece| piece.wraps) && quoting != Quoting::Raw {
                text = resumed(bytes, &room, text, cut.continues);
            }
            if wraps {
                text.end = room.end;
            }
            if pieces.is_empty() || !text.is_empty() {
                let padding = (!is_open || mark.is_some())
                    .then(|| self.layout.padding(line, position, &room, &text));
                pieces.push(Piece {
                    cell: Cell {
                        padding,
                        ..Cell::new(text, quoting)
                    },
                    wraps,
                });
            }
        }
        marked
    }
}

/// psql repeats its mark where a wrapped value resumes, and spaces after that are the value's.
fn resumed(
    bytes: &[u8],
    room: &Range<usize>,
    text: Range<usize>,
    is_old_style: bool,
) -> Range<usize> {
    let start = match bytes[room.clone()] {
        [0xe2, 0x80, 0xa6, ..] => room.start + 3,
        [b'.', ..] => room.start + 1,
        [b' ', ..] if is_old_style => room.start + 1,
        _ => text.start,
    };
    start..text.end.max(start)
}
