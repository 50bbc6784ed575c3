//! A whole result on one line, as `echo $(psql …)`, `| xargs`, `| paste -s` and `psql -0` print it.

use std::ops::Range;

use super::{Dialect, Rule, Table};
use crate::format::header::{is_identifier, is_row_count, names_field};
use crate::format::input::{Input, Line, Step, count_leading, trim};
use crate::format::{Cell, Column, Extent, Footing, Heading, Sink};

/// What may stand for a line end.
const JOINTS: &[u8] = b"\0 ,;";

/// Reads `line` if it is such a result, and says whether it was.
pub fn read(input: Input, line: Line, root: Column, sink: &mut impl Sink) -> Step<bool> {
    let bytes = input.bytes;
    let Some(&delimiter) = b"|\t,\0".iter().find(|it| line.text.contains(it)) else {
        return Ok(false);
    };
    let footer = memchr::memrchr(b'(', line.text).filter(|&at| is_row_count(&line.text[at..]));
    let mut text = &line.text[..footer.unwrap_or(line.text.len())];
    while let [rest @ .., b'\0' | b';' | b',' | b' '] = text
        && text.last() != Some(&delimiter)
    {
        text = rest;
    }
    // Quotes cannot be trusted: the one that ends a row has no delimiter after it.
    let (quote, mut cells) = (None, Vec::new());
    let dialect = Dialect { delimiter, quote };
    dialect.split(
        Input::whole(&bytes[..line.next]),
        Line { text, ..line },
        &mut cells,
    )?;
    let joints = JOINTS
        .iter()
        .filter(|&&it| it != delimiter && text.contains(&it));
    let mut readings = joints.map(|&joint| Joined { bytes, joint });
    let Some((shape, joined)) = readings.find_map(|it| Some((it.shape(&cells, sink)?, it))) else {
        return Ok(false);
    };
    // A header such as `id,phone 1,phone 2` has rows of its own width below.
    let width_of = |line: Line| memchr::memchr_iter(delimiter, line.text).count() + 1;
    if !matches!(shape, Shape::Rows(_)) && input.peek(line.next)?.map(width_of) == Some(cells.len())
    {
        return Ok(false);
    }
    match shape {
        Shape::Fields => joined.fields(&cells, root, sink),
        Shape::Rows(width) => {
            let table = Table::open(root, Heading::Width(width), sink);
            joined.rows(&mut cells, table, sink);
        }
        Shape::Headed(names, first_value) => {
            sink.text(line.start..first_value);
            let table = Table::open(root, Heading::Names(&names), sink);
            let cells = &mut cells[names.len() - 1..];
            cells[0].start = first_value;
            joined.rows(cells, table, sink);
        }
    }
    sink.text(line.start + text.len()..line.end());
    Ok(true)
}

enum Shape {
    /// `id|7 name|Ann id|8 name|Bo`
    Fields,
    Rows(usize),
    /// The names, and where the first value starts.
    Headed(Vec<Vec<u8>>, usize),
}

#[derive(Clone, Copy)]
struct Joined<'a> {
    bytes: &'a [u8],
    joint: u8,
}

impl Joined<'_> {
    fn shape(self, cells: &[Cell], sink: &mut impl Sink) -> Option<Shape> {
        let bytes = self.bytes;
        let first_joint = cells
            .iter()
            .position(|cell| cell.of(bytes).contains(&self.joint))?;
        let between = cells.get(1..cells.len() - 1)?;
        if names_field(cells[0].of(bytes), sink) {
            let ends_with_key = |cell: &Cell| {
                self.last_word(cell)
                    .is_some_and(|word| is_identifier(&bytes[word]))
            };
            if first_joint == 1 && !between.is_empty() && between.iter().all(ends_with_key) {
                return Some(Shape::Fields);
            }
            return self.headed(cells, first_joint, sink);
        }
        let expected = sink.expected_widths();
        // Any value may have a space in it, so that needs an id after it.
        let meets = |cell: &Cell| match self.joint {
            b' ' => is_id(cells[0].of(bytes)) && self.next_id(cell).is_some(),
            _ => self.last_word(cell).is_some(),
        };
        let fits = |&width: &usize| {
            (2..cells.len()).contains(&width)
                && (cells.len() - 1).is_multiple_of(width - 1)
                && cells[..cells.len() - 1]
                    .iter()
                    .step_by(width - 1)
                    .skip(1)
                    .all(meets)
        };
        let width = expected.iter().copied().find(fits);
        width
            .filter(|_| !expected.contains(&cells.len()))
            .map(Shape::Rows)
    }

    /// The header that ends in the cell at `last`.
    fn headed(self, cells: &[Cell], last: usize, sink: &mut impl Sink) -> Option<Shape> {
        let (bytes, Cell { start, end, .. }) = (self.bytes, cells[last]);
        let word =
            |at: usize| &bytes[at..at + count_leading(&bytes[at..end], |it| it != self.joint)];
        let next_word = |at: usize| trim(bytes, end.min(at + word(at).len() + 1)..end).start;
        let names = cells[..last].iter().map(|cell| cell.of(bytes));
        let names: Vec<_> = names
            .chain([word(start).trim_ascii()])
            .map(Vec::from)
            .collect();
        let after = next_word(start);
        let is_ruled = Rule::parse(word(after)).is_some();
        let is_evident = is_ruled
            || names.iter().all(|name| sink.expects_name(name))
            || last > 1 && is_id(word(after));
        let first_value = if is_ruled { next_word(after) } else { after };
        (last > 0 && cells.len() > 2 * last && is_evident)
            .then_some(Shape::Headed(names, first_value))
    }

    /// What follows the last joint of a cell. A space after an empty value lies before the cell.
    fn last_word(self, cell: &Cell) -> Option<Range<usize>> {
        match memchr::memrchr(self.joint, cell.of(self.bytes)) {
            Some(joint) => Some(trim(self.bytes, cell.start + joint + 1..cell.end)),
            None => self.bytes[..cell.start]
                .ends_with(&[self.joint])
                .then_some(cell.start..cell.end),
        }
    }

    /// The id that starts the next row, at the end of the cell where two rows meet.
    fn next_id(self, cell: &Cell) -> Option<Range<usize>> {
        self.last_word(cell)
            .filter(|word| is_id(&self.bytes[word.clone()]))
    }

    /// A cell without its last word and the joint before that.
    fn before(self, cell: Cell, word: &Range<usize>) -> Cell {
        let joint = memchr::memrchr(self.joint, &self.bytes[cell.start..word.start]);
        let end = trim(self.bytes, cell.start..cell.start + joint.unwrap_or(0)).end;
        Cell { end, ..cell }
    }

    fn rows(self, cells: &mut [Cell], table: Table, sink: &mut impl Sink) {
        let step = table.width - 1;
        if !(cells.len() - 1).is_multiple_of(step) {
            table.row(cells, sink);
            return table.close(sink);
        }
        let has_ids = is_id(cells[0].of(self.bytes));
        for start in (0..cells.len() - 1).step_by(step) {
            sink.open_record(Extent::Delimited);
            for (position, cell) in cells[start..start + step].iter().enumerate() {
                let column = table.column(position, sink);
                sink.cell(column, *cell);
            }
            let shared = cells[start + step];
            let next = match self.joint {
                b'\0' => self.last_word(&shared),
                _ => self.next_id(&shared).filter(|_| has_ids),
            };
            let (column, cell) = match &next {
                _ if start + table.width == cells.len() => (table.column(step, sink), shared),
                Some(next) => (table.column(step, sink), self.before(shared, next)),
                None => (table.edge_column(sink), shared),
            };
            sink.cell(column, cell);
            sink.close_record();
            cells[start + step].start = next.map_or(shared.end, |next| next.start);
        }
        table.close(sink);
    }

    fn fields(self, cells: &[Cell], root: Column, sink: &mut impl Sink) {
        sink.open_record(Extent::Delimited);
        let mut key = cells[0];
        for (index, &cell) in cells.iter().enumerate().skip(1) {
            let column = sink.field(root, key);
            let next_key = self.last_word(&cell).filter(|_| index + 1 < cells.len());
            let value = next_key.as_ref().map_or(cell, |it| self.before(cell, it));
            sink.cell(column, value.with_footing(Footing::Doubtful));
            key = next_key.map_or(key, Cell::raw);
        }
        sink.close_record();
    }
}

fn is_id(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}
