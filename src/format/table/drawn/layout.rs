//! Cutting one line of a drawn table into cells.

use std::ops::Range;

use crate::format::Padding;
use crate::format::input::{Line, count_leading};
use crate::format::table::bars::{self, Bars};
use crate::format::table::spaces;

pub enum Layout {
    Bars(Bars),
    /// Where each column is known to have text.
    Spaces(Vec<Range<usize>>),
}

/// One line, cut into cells.
#[derive(Default)]
pub struct Cut {
    pub segments: Vec<Range<usize>>,
    /// The cells stand in their columns, though the last ones may be missing.
    pub placed: bool,
    /// The line says of itself that it continues a row.
    pub continues: bool,
    /// The last cell has a border after it.
    pub closed: bool,
}

impl Layout {
    /// Cuts `line` into `width` cells if it can, else into what it seems to hold.
    #[inline]
    pub fn cut(&self, line: &[u8], width: usize, crossings: &[usize], cut: &mut Cut) -> bool {
        cut.segments.clear();
        (cut.continues, cut.closed) = (false, false);
        match self {
            Self::Bars(bars) => {
                let Some((inside, closed)) = bars.inside(line) else {
                    return false;
                };
                cut.closed = closed;
                match width {
                    1 => cut.segments.push(inside.clone()),
                    _ => bars.split(line, inside.clone(), &mut cut.segments),
                }
                cut.placed = cut.segments.len() == width;
                if cut.placed || crossings.is_empty() {
                    return true;
                }
                if let Some((segments, continues)) = bars.split_at(line, inside, crossings) {
                    (cut.segments, cut.placed, cut.continues) = (segments, true, continues);
                } else if cut.segments.len() > width
                    && let Some(segments) = bars::join_narrow(line, &cut.segments, crossings)
                {
                    (cut.segments, cut.placed) = (segments, true);
                }
            }
            Self::Spaces(spans) => {
                let chunks = || spaces::chunks(line);
                let by_spans = (!spans.is_empty())
                    .then(|| spaces::cuts(line, spans))
                    .flatten();
                let starts = by_spans
                    .unwrap_or_else(|| chunks().iter().skip(1).map(|chunk| chunk.start).collect());
                let ends = starts.iter().copied().chain([line.len()]);
                cut.segments.extend(
                    [0].into_iter()
                        .chain(starts.iter().copied())
                        .zip(ends)
                        .map(|(start, end)| start..end),
                );
                cut.placed = cut.segments.len() == width;
            }
        }
        true
    }

    /// Cuts a field of an expanded record into its key and its value.
    pub fn cut_pair(&self, line: &[u8], cut: &mut Cut) -> bool {
        self.cut(line, 0, &[], cut);
        let key = match (self, cut.segments.as_slice()) {
            (Self::Spaces(_), _) => {
                let end = count_leading(line, |byte| byte != b' ');
                cut.segments = vec![0..end, end..line.len()];
                return true;
            }
            (_, [key, _, ..]) => key.clone(),
            // psql's old style sets the further lines of a value off with a colon.
            (_, [whole]) if matches!(line[whole.clone()].trim_ascii_start(), [b':' | b';', ..]) => {
                let sign = whole.start + count_leading(&line[whole.clone()], |byte| byte == b' ');
                (cut.segments, cut.continues) =
                    (vec![whole.start..sign, sign + 1..whole.end], true);
                return true;
            }
            _ => return false,
        };
        let value = cut.segments[1].start..cut.segments[cut.segments.len() - 1].end;
        cut.segments.clear();
        cut.segments.extend([key, value]);
        true
    }

    /// The spaces that must stay beside a cell.
    #[inline]
    pub fn gutter(&self) -> usize {
        if matches!(self, Self::Spaces(_)) {
            2
        } else {
            1
        }
    }

    /// What a longer replacement for `text` may take of the `room` that it has in `line`.
    #[inline]
    pub fn padding(
        &self,
        line: Line,
        position: usize,
        room: &Range<usize>,
        text: &Range<usize>,
    ) -> Padding {
        let spare =
            |spaces: usize| u16::try_from(spaces.saturating_sub(self.gutter())).unwrap_or(u16::MAX);
        // A cut lies at the end of its gap, so the spaces before a right-aligned cell are outside its room.
        if let Self::Spaces(spans) = self
            && let Some(span) = spans.get(position)
            && line.start + span.end == text.end
            && line.start + span.start != text.start
        {
            let before = &line.text[..text.start - line.start];
            return Padding {
                before: spare(before.len() - before.trim_ascii_end().len()),
                after: 0,
            };
        }
        Padding {
            before: spare(text.start - room.start),
            after: spare(room.end - text.end),
        }
    }

    /// Whether the first cell of `line` is blank.
    pub fn hangs(&self, line: &[u8]) -> bool {
        match self {
            Self::Bars(bars) => bars.inside(line).is_some_and(|(inside, _)| {
                let rest = line[inside].trim_ascii_start();
                Bars {
                    bordered: true,
                    ..*bars
                }
                .inside(rest)
                .is_some()
                    || matches!(rest, [b':' | b';', b' ', ..])
            }),
            Self::Spaces(spans) => {
                let indent = count_leading(line, |byte| byte == b' ');
                indent < line.len() && indent > spans.first().map_or(1, |first| first.end)
            }
        }
    }
}

impl Cut {
    pub fn names(&self, line: &[u8]) -> Vec<Vec<u8>> {
        self.segments
            .iter()
            .map(|segment| line[segment.clone()].trim_ascii().to_vec())
            .collect()
    }
}
