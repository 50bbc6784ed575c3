//! A whole result on one line, with a space for each line end: `echo $(psql …)`, `| xargs`.

use std::ops::Range;

use super::{Dialect, Rule, Table};
use crate::format::header::{is_identifier, is_row_count, names_field};
use crate::format::input::{Input, Line, Step, count_leading, trim};
use crate::format::{Cell, Column, Extent, Footing, Heading, Sink};

/// Reads `line` if it is such a result, and says whether it was.
pub fn read(input: Input, line: Line, root: Column, sink: &mut impl Sink) -> Step<bool> {
    let bytes = input.bytes;
    let Some(delimiter) = [b'|', b','].into_iter().find(|it| line.text.contains(it)) else {
        return Ok(false);
    };
    let footer = memchr::memrchr(b'(', line.text).filter(|&at| is_row_count(&line.text[at..]));
    let text = &line.text[..footer.unwrap_or(line.text.len())];
    // Quotes cannot be trusted: the one that ends a row has no delimiter after it.
    let (quote, mut cells) = (None, Vec::new());
    let dialect = Dialect { delimiter, quote };
    dialect.split(
        Input::whole(&bytes[..line.next]),
        Line { text, ..line },
        &mut cells,
    )?;
    let is_count = |line: Line| memchr::memchr_iter(delimiter, line.text).count() + 1;
    let Some(shape) = Shape::of(bytes, &cells, sink) else {
        return Ok(false);
    };
    // A header such as `id,phone 1,phone 2` has rows of its own width below.
    if input.peek(line.next)?.map(is_count) == Some(cells.len()) && shape.has_names() {
        return Ok(false);
    }
    match shape {
        Shape::Fields => fields(bytes, &cells, root, sink),
        Shape::Rows(width) => {
            let table = Table::open(root, Heading::Width(width), sink);
            rows(bytes, &mut cells, dialect, table, sink);
        }
        Shape::Headed(names, first_value) => {
            sink.text(line.start..first_value);
            let table = Table::open(root, Heading::Names(&names), sink);
            let cells = &mut cells[names.len() - 1..];
            cells[0].start = first_value;
            rows(bytes, cells, dialect, table, sink);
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

impl Shape {
    fn of(bytes: &[u8], cells: &[Cell], sink: &mut impl Sink) -> Option<Self> {
        let joint = cells
            .iter()
            .position(|cell| cell.of(bytes).contains(&b' '))?;
        let between = cells.get(1..cells.len() - 1)?;
        if names_field(cells[0].of(bytes), sink) {
            let ends_with_key = |cell: &Cell| {
                last_word(bytes, cell).is_some_and(|word| is_identifier(&bytes[word]))
            };
            if joint == 1 && !between.is_empty() && between.iter().all(ends_with_key) {
                return Some(Self::Fields);
            }
            return Self::headed(bytes, cells, joint, sink);
        }
        let expected = sink.expected_widths();
        let fits = |&width: &usize| {
            width > 1
                && (cells.len() - 1).is_multiple_of(width - 1)
                && cells.len() > width
                && (cells[..cells.len() - 1].iter().step_by(width - 1))
                    .skip(1)
                    .all(|cell| next_id(bytes, cell).is_some())
        };
        let is_open = !expected.contains(&cells.len()) && is_id(cells[0].of(bytes));
        let width = expected.iter().copied().find(fits).filter(|_| is_open);
        width.map(Self::Rows)
    }

    fn headed(bytes: &[u8], cells: &[Cell], joint: usize, sink: &mut impl Sink) -> Option<Self> {
        let word_end =
            |at: usize| at + count_leading(&bytes[at..cells[joint].end], |byte| byte != b' ');
        let next_word = |at: usize| trim(bytes, word_end(at)..cells[joint].end).start;
        let last_name = &bytes[cells[joint].start..word_end(cells[joint].start)];
        let names = cells[..joint].iter().map(|cell| cell.of(bytes));
        let names: Vec<_> = names.chain([last_name]).map(Vec::from).collect();
        let after = next_word(cells[joint].start);
        let is_ruled = Rule::parse(&bytes[after..word_end(after)]).is_some();
        let is_evident = is_ruled
            || names.iter().all(|name| sink.expects_name(name))
            || joint > 1 && is_id(&bytes[after..word_end(after)]);
        let first_value = if is_ruled { next_word(after) } else { after };
        (joint > 0 && cells.len() > 2 * joint && is_evident)
            .then_some(Self::Headed(names, first_value))
    }

    fn has_names(&self) -> bool {
        !matches!(self, Self::Rows(_))
    }
}

fn is_id(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The last word of a cell, which is all of it if the value before the word was empty.
fn last_word(bytes: &[u8], cell: &Cell) -> Option<Range<usize>> {
    match memchr::memrchr(b' ', cell.of(bytes)) {
        Some(space) => Some(cell.start + space + 1..cell.end),
        None => (bytes[..cell.start].last() == Some(&b' ')).then_some(cell.start..cell.end),
    }
}

/// The id that starts the next row, at the end of the cell where two rows meet.
fn next_id(bytes: &[u8], cell: &Cell) -> Option<Range<usize>> {
    last_word(bytes, cell).filter(|word| is_id(&bytes[word.clone()]))
}

fn before(bytes: &[u8], cell: Cell, word: &Range<usize>) -> Cell {
    let end = trim(bytes, cell.start..word.start).end;
    Cell { end, ..cell }
}

fn rows(bytes: &[u8], cells: &mut [Cell], dialect: Dialect, table: Table, sink: &mut impl Sink) {
    let step = table.width - 1;
    if !(cells.len() - 1).is_multiple_of(step) {
        table.row(cells, sink);
        return table.close(sink);
    }
    let has_ids = is_id(cells[0].of(bytes));
    for start in (0..cells.len() - 1).step_by(step) {
        let (joint, is_last) = (cells[start + step], start + table.width == cells.len());
        sink.open_record(Extent::Delimited);
        for (position, cell) in cells[start..start + step].iter().enumerate() {
            let column = table.column(position, sink);
            sink.cell(column, *cell);
        }
        let (column, cell, rest) = match next_id(bytes, &joint).filter(|_| has_ids) {
            _ if is_last => (table.column(step, sink), joint, joint.end..joint.end),
            Some(id) => (table.column(step, sink), before(bytes, joint, &id), id),
            None => (table.edge_column(sink), joint, joint.end..joint.end),
        };
        sink.cell(column, cell);
        sink.close_record();
        cells[start + step] = dialect.plain(bytes, rest.start, rest.end);
    }
    table.close(sink);
}

fn fields(bytes: &[u8], cells: &[Cell], root: Column, sink: &mut impl Sink) {
    sink.open_record(Extent::Delimited);
    let mut key = cells[0];
    for (index, &cell) in cells.iter().enumerate().skip(1) {
        let column = sink.field(root, key);
        let next_key = last_word(bytes, &cell).filter(|_| index + 1 < cells.len());
        let value = next_key.as_ref().map_or(cell, |it| before(bytes, cell, it));
        sink.cell(column, value.with_footing(Footing::Doubtful));
        key = next_key.map_or(key, Cell::raw);
    }
    sink.close_record();
}
