//! A value's place in the input, and what a replacement for it must respect.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::bytes::{self, Classes};

/// One value. The range leaves out its quotes and padding.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub start: usize,
    pub end: usize,
    pub quoting: Quoting,
    /// The bytes hold escapes, so they are not yet the value.
    pub escaped: bool,
    /// Set where columns are aligned.
    pub padding: Option<Padding>,
    pub footing: Footing,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Quoting {
    Raw,
    /// Unquoted between these delimiters.
    Field(u8),
    /// Between these quotes, with backslash escapes.
    Backslash(u8),
    /// Between these quotes, which are doubled inside.
    Doubled(u8),
    /// XML or HTML.
    Markup,
    Latex,
    /// A number or other literal, which needs these quotes once it holds text.
    Bare(u8),
    /// The same in SQL, where it may be a whole expression.
    SqlBare,
    /// A plain YAML scalar, which needs quotes once it starts with a bracket.
    Yaml,
    /// A scalar in what may be YAML or prose: it is quoted only if replaced whole.
    MaybeYaml,
}

/// Spaces around a cell that a longer replacement may take.
#[derive(Clone, Copy, Default, Debug)]
pub struct Padding {
    pub before: u16,
    pub after: u16,
}

/// How sure the reader is that a cell belongs to its column.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Footing {
    Firm,
    /// It follows `label:` in what may be a sentence, so it may run on past the value.
    Loose,
    /// Its row does not fit the header, or the label may be no label.
    Doubtful,
    /// A line that may be any column of an expected result, or no data at all.
    Stray,
}

/// One line's share of a value.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub cell: Cell,
    /// The value goes on in the next piece without a line break.
    pub wraps: bool,
}

impl Cell {
    pub fn new(range: Range<usize>, quoting: Quoting) -> Self {
        Self {
            start: range.start,
            end: range.end,
            quoting,
            escaped: false,
            padding: None,
            footing: Footing::Firm,
        }
    }

    pub fn raw(range: Range<usize>) -> Self {
        Self::new(range, Quoting::Raw)
    }

    /// A cell that is searched for escapes.
    pub fn quoted(bytes: &[u8], range: Range<usize>, quoting: Quoting) -> Self {
        Self {
            escaped: quoting
                .next_escape(&bytes[..range.end], range.start)
                .is_some(),
            ..Self::new(range, quoting)
        }
    }

    pub fn with_footing(self, footing: Footing) -> Self {
        Self { footing, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// The cell as it stands in the input.
    pub fn of<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start..self.end]
    }
}

/// The terminal columns that `text` takes.
#[inline]
pub fn display_width(text: &[u8]) -> usize {
    if bytes::all(text, |block| block.within(b' '..=b'~')) {
        text.len()
    } else {
        unicode_width(text)
    }
}

#[inline(never)]
fn unicode_width(text: &[u8]) -> usize {
    String::from_utf8_lossy(text).width()
}
