//! Whether an array is a list, a header, or a row of a table.

use super::{Frame, Json, KeyRole, Shape, columnar};
use crate::format::header::is_header;
use crate::format::input::{Input, Step};
use crate::format::table::Table;
use crate::format::{Cell, Column, Extent, Heading, Quoting, Sink};

/// A longer array is a list of values, not a row.
const WIDEST_ROW: usize = 2048;
/// Long searches for a header after the rows stop at this many bytes, so that time stays linear.
const MOST_SEARCHED_IN_VAIN: usize = 16 << 20;
const SHORT_SEARCH: usize = 1024;

impl Json {
    /// `inside` starts after the bracket.
    #[inline(never)]
    pub(super) fn open_array(
        &mut self,
        input: Input,
        inside: usize,
        bracket: u8,
        sink: &mut impl Sink,
    ) -> Step<()> {
        let parent = self.top();
        let role = if parent.keyed.is_some() {
            parent.key_role
        } else {
            KeyRole::default()
        };
        let (parent_shape, unkeyed) = (parent.shape, parent.keyed.is_none());
        let column = parent.value_column(sink);
        if role.header {
            let names = columnar::names(input, inside)?;
            if !names.is_empty() {
                self.header = names;
            }
        }
        let table = match parent_shape {
            Shape::Top => self.line_row(input, inside, bracket, column, sink)?,
            Shape::List if unkeyed => self.list_row(input, inside, column, sink)?,
            Shape::Object if role.one_row && !role.header => {
                self.wrapped_row(input, inside, sink)?
            }
            _ => None,
        };
        let shape = table.map_or(Shape::List, |table| {
            sink.open_record(Extent::Delimited);
            Shape::Row { table, position: 0 }
        });
        self.frames.push(Frame {
            holds_rows: role.rows,
            ..Frame::new(shape, column)
        });
        Ok(())
    }

    /// The table of an array in an array.
    fn list_row(
        &mut self,
        input: Input,
        inside: usize,
        column: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Table>> {
        if let Some(table) = self.top().table {
            return Ok(Some(table));
        }
        let row = columnar::first_row(input, inside)?;
        if row.is_empty() || row.len() > WIDEST_ROW {
            return Ok(None);
        }
        let holds_rows = self.top().holds_rows;
        if self.header.len() != row.len()
            && holds_rows
            && self.searched_in_vain < MOST_SEARCHED_IN_VAIN
        {
            let objects = self
                .frames
                .iter()
                .rev()
                .skip(1)
                .take(2)
                .take_while(|frame| matches!(frame.shape, Shape::Object))
                .count();
            let (later, searched) = columnar::later_names(input, inside, objects)?;
            self.searched_in_vain += searched.saturating_sub(SHORT_SEARCH);
            if !later.is_empty() {
                self.header = later;
            }
        }
        let table = if self.header.len() == row.len() || holds_rows && !self.header.is_empty() {
            Table::open(column, Heading::Names(&self.header), sink)
        } else if let Some(names) = header_row(input.bytes, &row, sink) {
            // This row names the columns, and is itself read as a plain list.
            self.top().table = Some(Table::open(column, Heading::Names(&names), sink));
            return Ok(None);
        } else {
            Table::open(column, Heading::Width(row.len()), sink)
        };
        self.top().table = Some(table);
        Ok(Some(table))
    }

    /// The table of `{"f": [...]}` in an array of such objects.
    fn wrapped_row(
        &mut self,
        input: Input,
        inside: usize,
        sink: &mut impl Sink,
    ) -> Step<Option<Table>> {
        let [.., list, _] = self.frames.as_mut_slice() else {
            return Ok(None);
        };
        if list.table.is_none()
            && list.holds_rows
            && !self.header.is_empty()
            && columnar::first_row(input, inside)?.len() == self.header.len()
        {
            list.table = Some(Table::open(list.column, Heading::Names(&self.header), sink));
        }
        Ok(list.table)
    }

    /// The table of a top-level tuple, or of an array after one that named the columns.
    fn line_row(
        &mut self,
        input: Input,
        inside: usize,
        bracket: u8,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Table>> {
        let (_, first) = input.skip(inside, |byte| byte.is_ascii_whitespace())?;
        if matches!(first, Some(b'{' | b'[' | b'(')) {
            return Ok(None);
        }
        let row = columnar::first_row(input, inside)?;
        if let Some(table) = self.line_table.filter(|table| table.width == row.len()) {
            return Ok(Some(table));
        }
        self.interrupt(sink);
        if row.len() > WIDEST_ROW {
            return Ok(None);
        }
        if let Some(names) = header_row(input.bytes, &row, sink) {
            self.line_table = Some(Table::open(root, Heading::Names(&names), sink));
            return Ok(None);
        }
        let strings = row
            .iter()
            .flatten()
            .filter(|cell| is_string(**cell))
            .count();
        let is_mixed =
            row.len() > 2 && strings > 0 && row[0].is_some_and(|first| !is_string(first));
        if bracket == b'('
            || is_mixed
            || row.len() > 1 && sink.expected_widths().contains(&row.len())
        {
            self.line_table = Some(Table::open(root, Heading::Width(row.len()), sink));
        }
        Ok(self.line_table)
    }
}

/// The names in a row of strings, if it reads as a header.
fn header_row(bytes: &[u8], row: &[Option<Cell>], sink: &mut impl Sink) -> Option<Vec<Vec<u8>>> {
    let name = |item: &Option<Cell>| {
        item.filter(|cell| is_string(*cell))
            .map(|cell| cell.value(bytes).into_owned())
    };
    let names: Vec<_> = row.iter().map(name).collect::<Option<_>>()?;
    is_header(&names, sink).then_some(names)
}

fn is_string(cell: Cell) -> bool {
    matches!(cell.quoting, Quoting::Backslash(_))
}
