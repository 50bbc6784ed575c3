//! Table and column pairs, from a query's output in any format that the pipeline reads.

use std::ops::{Range, RangeInclusive};

use crate::format::{
    Cell, Column, Extent, Familiarity, Heading, Input, ObjectShape, Piece, Reader, Sink,
    may_hold_structure,
};

/// An MCP result has the rows in a string, which may be in a string again.
const MOST_NESTED: usize = 3;

/// What a label says of its cells. The number is the sink's handle on it.
const OTHER: Column = Column(0);
const SCHEMA: Column = Column(1);
const TABLE: Column = Column(2);
const COLUMN: Column = Column(3);
/// Tables are numbered from here.
const FIRST_TABLE: u32 = 4;

/// The pairs in `bytes`. A table has its schema before it if the listing has one.
pub fn pairs(bytes: &[u8]) -> Vec<(String, String)> {
    let labelled = read(bytes, &[], 0);
    if !labelled.is_empty() {
        return labelled;
    }
    // With no header, any two columns might be taken for a listing. Data is not all identifiers.
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name
                .chars()
                .all(|next| next.is_alphanumeric() || "_$.".contains(next))
    };
    let pairs = read(bytes, &[2], MOST_NESTED);
    let names = pairs
        .iter()
        .filter(|(table, column)| is_name(table) && is_name(column));
    let repeats_table = pairs.windows(2).any(|rows| rows[0].0 == rows[1].0);
    // A header that lacks one of the two labels shows that these are other columns.
    let has_header = (pairs.first()).is_some_and(|(first, _)| meaning(first.as_bytes()) != OTHER);
    if repeats_table && !has_header && names.count() * 10 >= pairs.len() * 9 {
        pairs
    } else {
        Vec::new()
    }
}

fn read(bytes: &[u8], expected_widths: &[usize], depth: usize) -> Vec<(String, String)> {
    let mut listing = Listing {
        bytes,
        expected_widths,
        depth,
        tables: Vec::new(),
        row: Default::default(),
        open_records: 0,
        row_level: 0,
        pairs: Vec::new(),
    };
    // What was found before a limit was met still counts.
    let _ = Reader::new().read(Input::whole(bytes), 0, OTHER, &mut listing);
    listing.end_row();
    listing.pairs
}

struct Listing<'a> {
    bytes: &'a [u8],
    expected_widths: &'a [usize],
    depth: usize,
    /// The meaning of each position of each table.
    tables: Vec<Vec<Column>>,
    /// The schema, table and column seen so far in this row.
    row: [Option<String>; 3],
    open_records: usize,
    /// The number of records that were open at the row's last cell.
    row_level: usize,
    pairs: Vec<(String, String)>,
}

fn meaning(label: &[u8]) -> Column {
    let last = label.rsplit(|byte| *byte == b'.').next().unwrap_or(label);
    let letters = last
        .iter()
        .take(32)
        .filter(|byte| byte.is_ascii_alphabetic());
    match &letters.map(u8::to_ascii_lowercase).collect::<Vec<u8>>()[..] {
        b"tableschema" | b"schemaname" | b"schema" => SCHEMA,
        b"tablename" | b"table" | b"tblname" | b"relname" => TABLE,
        b"columnname" | b"column" | b"colname" | b"attname" => COLUMN,
        _ => OTHER,
    }
}

impl Listing<'_> {
    fn value(&mut self, column: Column, value: &[u8]) {
        if !(SCHEMA.0..=COLUMN.0).contains(&column.0) {
            if self.depth < MOST_NESTED && value.len() > 20 && may_hold_structure(value) {
                self.pairs.extend(read(value, &[], self.depth + 1));
            }
            return;
        }
        let index = (column.0 - SCHEMA.0) as usize;
        if self.row[index].is_some() {
            self.end_row();
        }
        self.row[index] = Some(String::from_utf8_lossy(value.trim_ascii()).into_owned());
        self.row_level = self.open_records;
    }

    fn end_row(&mut self) {
        if let [schema, Some(table), Some(column)] = std::mem::take(&mut self.row)
            && !table.is_empty()
            && !column.is_empty()
        {
            let schema = schema.filter(|schema| !schema.is_empty());
            let table = schema
                .map(|schema| format!("{schema}.{table}"))
                .unwrap_or(table);
            self.pairs.push((table, column));
        }
    }
}

impl Sink for Listing<'_> {
    fn text(&mut self, _: Range<usize>) {}

    fn cell(&mut self, column: Column, cell: Cell) {
        self.value(column, &cell.value(self.bytes));
    }

    fn pieces(&mut self, column: Column, pieces: &[Piece]) {
        let whole = pieces.iter().flat_map(|piece| piece.cell.of(self.bytes));
        self.value(column, &whole.copied().collect::<Vec<u8>>());
    }

    fn field(&mut self, _: Column, key: Cell) -> Column {
        meaning(key.of(self.bytes))
    }

    fn named(&mut self, _: Column, name: &[u8]) -> Column {
        meaning(name)
    }

    fn quoted_by_error(&mut self) -> Column {
        OTHER
    }

    fn open_table(&mut self, _: Column, heading: Heading) -> Column {
        self.tables.push(match heading {
            Heading::Names(names) => names.iter().map(|name| meaning(name)).collect(),
            Heading::Width(2) if !self.expected_widths.is_empty() => vec![TABLE, COLUMN],
            Heading::Width(_) => Vec::new(),
        });
        Column(FIRST_TABLE + self.tables.len() as u32 - 1)
    }

    fn column_at(&mut self, table: Column, positions: RangeInclusive<usize>) -> Column {
        let index = table.0.checked_sub(FIRST_TABLE);
        let columns = index.and_then(|index| self.tables.get(index as usize));
        columns
            .and_then(|all| all.get(*positions.start()))
            .map_or(OTHER, |column| *column)
    }

    fn either(&mut self, likelier: Column, _: Column) -> Column {
        likelier
    }

    fn close_table(&mut self, _: Column) {}

    fn open_record(&mut self, _: Extent) {
        self.open_records += 1;
    }

    fn close_record(&mut self) {
        if self.open_records <= self.row_level {
            self.end_row();
        }
        self.open_records = self.open_records.saturating_sub(1);
    }

    fn familiarity(&mut self, name: &[u8]) -> Familiarity {
        match meaning(name) {
            OTHER => Familiarity::Strange,
            _ => Familiarity::Telling,
        }
    }

    fn expected_widths(&self) -> &[usize] {
        self.expected_widths
    }

    fn expects_name(&self, name: &[u8]) -> bool {
        self.expected_widths.is_empty() && name.len() > "column".len() && meaning(name) != OTHER
    }

    fn first_object_ends(&mut self, _: usize, _: ObjectShape) {}
}
