//! Rows of positional cells: delimited, drawn with bars, or aligned with spaces.

mod bars;
mod delimited;
mod drawn;
mod fields;
pub mod joined;
mod pairs;
mod rule;
mod spaces;
mod typeset;

pub use delimited::Delimited;
pub use drawn::Drawn;
pub use fields::Dialect;
pub use pairs::Pairs;
pub use rule::Rule;
pub use spaces::chunks;
pub use typeset::Typeset;

use super::{Cell, Column, Extent, Footing, Heading, Sink};

/// A table that is open in the sink.
#[derive(Clone, Copy)]
pub struct Table {
    pub id: Column,
    pub width: usize,
    /// A header or the SQL says how wide a row is. Otherwise the width is only the first row's.
    pub width_is_known: bool,
}

impl Table {
    pub fn open(parent: Column, heading: Heading, sink: &mut impl Sink) -> Self {
        let (width, width_is_known) = match heading {
            Heading::Names(names) => (names.len(), true),
            Heading::Width(width) => (width, sink.expected_widths().contains(&width)),
        };
        Self {
            id: sink.open_table(parent, heading),
            width,
            width_is_known,
        }
    }

    /// A table for rows with no header that seem to have `width` cells. A pipe may have cut
    /// columns from the result that the SQL promises, and stray delimiters may have added some.
    pub fn open_headless(parent: Column, width: usize, sink: &mut impl Sink) -> Self {
        let expected = sink.expected_widths();
        let nearest = expected
            .iter()
            .copied()
            .min_by_key(|expected| (expected.abs_diff(width), *expected < width));
        let width = nearest.filter(|_| !expected.contains(&0)).unwrap_or(width);
        Self::open(parent, Heading::Width(width), sink)
    }

    #[inline(always)]
    pub fn column(&self, position: usize, sink: &mut impl Sink) -> Column {
        sink.column_at(self.id, position..=position)
    }

    /// The column of text that may end one row or start the next.
    pub fn edge_column(&self, sink: &mut impl Sink) -> Column {
        let [first, last] = [0, self.width - 1].map(|position| self.column(position, sink));
        sink.either(last, first)
    }

    /// Passes on a row. If it does not fit, each cell is taken for any column that it could be.
    pub fn row(&self, cells: &[Cell], sink: &mut impl Sink) {
        if cells.len() == self.width || !self.width_is_known {
            return self.leading_cells(cells, sink);
        }
        let (extra, missing) = (
            cells.len().saturating_sub(self.width),
            self.width.saturating_sub(cells.len()),
        );
        sink.open_record(Extent::Delimited);
        for (position, cell) in cells.iter().enumerate() {
            let last = (position + missing).min(self.width - 1);
            let column = sink.column_at(self.id, position.saturating_sub(extra)..=last);
            sink.cell(column, cell.with_footing(Footing::Doubtful));
        }
        sink.close_record();
    }

    /// Passes on the first cells of a row, or all of them.
    #[inline]
    pub fn leading_cells(&self, cells: &[Cell], sink: &mut impl Sink) {
        sink.row(self.id, cells);
    }

    /// Whether a row of this many cells belongs to another of the results that the SQL promises.
    pub fn is_left_for_width(&self, width: usize, sink: &impl Sink) -> bool {
        width != self.width
            && (sink.expected_widths().contains(&width)
                || !self.width_is_known && width > self.width)
    }

    pub fn close(&self, sink: &mut impl Sink) {
        sink.close_table(self.id);
    }
}

/// The values of a header's cells.
pub fn names(bytes: &[u8], cells: &[Cell]) -> Vec<Vec<u8>> {
    cells
        .iter()
        .map(|cell| cell.value(bytes).into_owned())
        .collect()
}
