//! Streaming readers: bytes in, cells out.
//!
//! A reader says where each value lies, what labels it, and how a replacement must be quoted. It
//! knows nothing of personal data, and it rebuilds nothing. Every byte that it consumes is either
//! punctuation of the format or lies in a cell or a run of text given to the [`Sink`].
//!
//! Readers decide only on complete information and otherwise wait, so chunking cannot change
//! their answer.

mod cell;
mod code;
mod column;
pub mod decoration;
mod diagnostics;
mod directory;
mod dump;
mod escape;
mod header;
mod input;
mod json;
mod markup;
mod php;
mod reader;
mod records;
mod table;
mod traits;
pub mod utf16;

use std::ops::{Range, RangeInclusive};

pub use cell::{Cell, Footing, Padding, Piece, Quoting, display_width};
pub use escape::Decoded;
pub use header::{is_chatter, is_identifier};
pub use input::{Input, Supply};
pub use json::MAX_DEPTH;
pub use reader::{Reader, TooDeep};
use table::Rule;
pub use traits::may_hold_structure;

/// How far, in bytes, anything looks ahead for a label or for evidence on a column.
pub const LOOK_AHEAD: usize = 1 << 20;

/// A sink's handle on a label: a key, a column of a table, or a table.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Column(pub u32);

/// What a sink makes of a word that may be a label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Familiarity {
    Strange,
    /// A usual column name.
    Known,
    /// A name that changes what the sink does with the values under it.
    Telling,
}

/// What is known of a table's columns when it opens.
#[derive(Clone, Copy)]
pub enum Heading<'a> {
    Names(&'a [Vec<u8>]),
    /// There is no header, only this many columns.
    Width(usize),
}

/// How a record will end.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extent {
    /// At a bracket or a line end, which is worth waiting for.
    Delimited,
    /// Whenever something else begins, which may be never.
    Open,
}

/// Receives what the readers find. Ranges index the bytes of the [`Input`].
pub trait Sink {
    /// Text with no label and no further structure.
    fn text(&mut self, range: Range<usize>);
    fn cell(&mut self, column: Column, cell: Cell);
    /// The first cells of a row, or all of them, as one record.
    fn row(&mut self, table: Column, cells: &[Cell]) {
        self.open_record(Extent::Delimited);
        for (position, cell) in cells.iter().enumerate() {
            let column = self.column_at(table, position..=position);
            self.cell(column, *cell);
        }
        self.close_record();
    }
    /// One value that is drawn over several lines.
    fn pieces(&mut self, column: Column, pieces: &[Piece]);

    /// The column of a key. The key is content too, and is taken as such.
    fn field(&mut self, parent: Column, key: Cell) -> Column;
    /// The column of a name that the reader has already passed on as text.
    fn named(&mut self, parent: Column, name: &[u8]) -> Column;
    /// The column of the values that an error message quotes without naming their source.
    fn quoted_by_error(&mut self) -> Column;

    fn open_table(&mut self, parent: Column, heading: Heading) -> Column;
    /// The column of a cell that stands at one of these positions.
    fn column_at(&mut self, table: Column, positions: RangeInclusive<usize>) -> Column;
    /// The column of a cell that is in one of these two.
    fn either(&mut self, likelier: Column, other: Column) -> Column;
    fn close_table(&mut self, table: Column);

    /// Records nest, and the cells of one describe the same thing.
    fn open_record(&mut self, extent: Extent);
    fn close_record(&mut self);

    fn familiarity(&mut self, name: &[u8]) -> Familiarity;
    /// The widths of the results that are known to be coming and have not been seen with labels.
    /// A width of 0 stands for any number of columns.
    fn expected_widths(&self) -> &[usize];
    /// Whether an expected result has a column of this name.
    fn expects_name(&self, name: &[u8]) -> bool;
    /// Whether a word that may be a label is evidently a value.
    fn is_value(&self, _word: &[u8]) -> bool {
        false
    }
    /// Whether a line is known to belong to no result. `after_rows` says that rows have been read.
    fn is_foreign(&self, _line: &[u8], _after_rows: bool) -> bool {
        false
    }

    /// The input began with a JSON object whose last member ends here.
    fn first_object_ends(&mut self, at: usize, shape: ObjectShape);
}

/// What a writer must know to add a member to a JSON object.
#[derive(Clone, Copy, Debug)]
pub struct ObjectShape {
    pub empty: bool,
    pub one_line: bool,
}
