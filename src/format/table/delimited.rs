//! Rows split by commas, semicolons, tabs or bars: CSV, `psql -A`, MySQL's batch mode, `COPY`.

use super::fields::Dialect;
use super::{Rule, Table, names};
use crate::bytes::{self, Block, Classes};
use crate::format::header::{
    is_chatter, is_header, is_identifier, is_label, is_one_word, is_row_count,
};
use crate::format::input::{Input, Line, Step, trim};
use crate::format::{Cell, Column, Familiarity, Footing, Heading, Quoting, Sink};

/// An unquoted value is followed over this many lines in search of the rest of its row.
const MOST_LINES_IN_ROW: usize = 64;
/// In the order of how seldom they stand inside a value.
const DELIMITERS: &[u8; 6] = b"\t|;,\0\x1f";

/// Taken for delimiters only where they give the very width that the SQL promises.
const UNUSUAL_DELIMITERS: &[u8] = b"~^#&!$%*:";

/// So many rows with no header above them may be a title for one below.
const MOST_TITLE_ROWS: usize = 3;

pub struct Delimited {
    pub table: Table,
    dialect: Dialect,
    /// A space follows each delimiter, so one that does tells nothing.
    spaced: bool,
    /// A `COPY` block, in which every line is a row.
    is_copy: bool,
    /// The last line was a row, or ran on from one.
    pub follows_row: bool,
    rows: usize,
    /// The last row had a number, which no header has.
    had_number: bool,
    /// The header has gaps, so it may only group the columns of a header below it.
    heads_groups: bool,
    cells: Vec<Cell>,
}

impl Delimited {
    fn new(table: Table, dialect: Dialect, spaced: bool) -> Self {
        Self {
            table,
            dialect,
            spaced,
            is_copy: false,
            follows_row: true,
            rows: 0,
            had_number: false,
            heads_groups: false,
            cells: Vec::new(),
        }
    }

    pub fn copy(table: Table) -> Self {
        Self {
            is_copy: true,
            ..Self::new(
                table,
                Dialect {
                    delimiter: b'\t',
                    quote: None,
                },
                true,
            )
        }
    }

    /// The table that `line` is the header of, and where its rows start.
    pub fn from_header(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Self, usize)>> {
        let mut cells = Vec::new();
        for dialect in dialects(line.text) {
            let first = line
                .text
                .iter()
                .find(|&&byte| byte == dialect.delimiter || !byte.is_ascii_whitespace());
            if first.is_some_and(u8::is_ascii_digit) {
                continue;
            }
            let spaced = bytes::positions(line.text, 0..line.text.len(), |block| {
                block.is(dialect.delimiter)
            })
            .all(|at| line.text.get(at + 1) == Some(&b' '));
            let could_be_prose = spaced && !matches!(dialect.delimiter, b'|' | b'\t');
            if could_be_prose && bytes::any(line.text, |block| block.one_of(b":@=")) {
                continue;
            }
            cells.clear();
            let last = dialect.split(input, line, &mut cells)?;
            let count = |test: fn(&[u8]) -> bool| {
                cells
                    .iter()
                    .filter(|cell| test(cell.of(input.bytes)))
                    .count()
            };
            // `SELECT id, email` and `import a, b` mix a phrase with names.
            let has_value =
                |text: &[u8]| text.iter().filter(|byte| byte.is_ascii_digit()).count() > 2;
            let is_uniform = || {
                cells.iter().all(|cell| is_label(cell.of(input.bytes)))
                    && count(has_value) == 0
                    && [0, cells.len()].contains(&count(is_identifier))
            };
            if cells.len() < 2 || could_be_prose && !is_uniform() {
                continue;
            }
            let names = names(input.bytes, &cells);
            if !is_header(&names, sink) && !stands_over_figures(&names, dialect, input, last, sink)?
            {
                continue;
            }
            if could_be_prose {
                let delimiters = |row: Line| {
                    row.text
                        .iter()
                        .filter(|&&byte| byte == dialect.delimiter)
                        .count()
                };
                let all_familiar = names
                    .iter()
                    .all(|name| sink.familiarity(name) > Familiarity::Strange);
                let needed = names.len() - 1;
                if !input
                    .peek(last.next)?
                    .map(delimiters)
                    .is_none_or(|count| count == needed || all_familiar && count > needed)
                {
                    continue;
                }
            }
            sink.text(line.start..last.end());
            let table = Table::open(root, Heading::Names(&names), sink);
            let heads_groups = names[1..].iter().any(Vec::is_empty);
            return Ok(Some((
                Self {
                    heads_groups,
                    ..Self::new(table, dialect, spaced)
                },
                last.next,
            )));
        }
        Ok(None)
    }

    /// The table under column names that single spaces set apart.
    pub fn from_words(line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let words = || line.text.split(|&byte| byte == b' ');
        let is_header = (line.text.contains(&b'_') || words().all(|word| sink.expects_name(word)))
            && words().all(is_identifier)
            && words().count() > 1
            && words().all(|word| sink.familiarity(word) > Familiarity::Strange);
        let open = || {
            Table::open(
                root,
                Heading::Names(&words().map(Vec::from).collect::<Vec<_>>()),
                sink,
            )
        };
        is_header.then(open).map(|table| {
            Self::new(
                table,
                Dialect {
                    delimiter: b' ',
                    quote: None,
                },
                true,
            )
        })
    }

    /// The table that `line` is the first row of. With no SQL to go by, it must plainly be one.
    /// Unless a delimiter gives the expected width, it must give more cells than `to_beat`.
    pub fn from_row(
        input: Input,
        line: Line,
        mut to_beat: usize,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let expected = sink.expected_widths();
        let (mut cells, mut best) = (Vec::new(), None);
        let unusual = UNUSUAL_DELIMITERS
            .iter()
            .filter(|delimiter| !expected.is_empty() && line.text.contains(delimiter));
        for dialect in dialects(line.text).chain(unusual.map(|&delimiter| Dialect {
            delimiter,
            quote: None,
        })) {
            let is_punctuation = !matches!(dialect.delimiter, b'|' | ..b' ');
            // Two cells around a comma are no row, unless quotes carry one on to further lines.
            let is_mark =
                |block: Block| block.one_of(&[dialect.delimiter, b'"', b'\'', b'{', b'[']);
            let has_two = || {
                bytes::find(line.text, 0, is_mark)
                    .and_then(|first| bytes::find(line.text, first + 1, is_mark))
                    .is_some()
            };
            if is_punctuation && expected.is_empty() && !has_two() {
                continue;
            }
            cells.clear();
            dialect.split(input, line, &mut cells)?;
            if is_punctuation || !expected.contains(&cells.len()) {
                dialect.join_clauses(input.bytes, &mut cells, if is_punctuation { 1 } else { 3 });
            }
            let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
            let splits_document = || cells.iter().any(|cell| opens_document(cell, input.bytes));
            // A comma that only ends a line is a list's.
            let ends_line = is_punctuation && cells.len() == 2 && filled == 1;
            let is_row = !expected.is_empty() && !ends_line
                || filled > 1 + usize::from(is_punctuation) && !splits_document();
            let fits = expected.contains(&cells.len());
            if cells.len() > 1
                && (fits
                    || is_row && cells.len() > to_beat && DELIMITERS.contains(&dialect.delimiter))
            {
                (best, to_beat) = (Some(dialect), cells.len());
                if fits {
                    break;
                }
            }
        }
        Ok(
            best.map(|dialect| {
                Self::new(Table::open_headless(root, to_beat, sink), dialect, false)
            }),
        )
    }

    /// Reads the row at `line`, or returns `None` if it is none. A line without the delimiter
    /// leaves the table open, since blank rows and notices come between rows.
    pub fn read(
        &mut self,
        input: Input,
        line: Line,
        may_leave: bool,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let (bytes, dialect, width) = (input.bytes, self.dialect, self.table.width);
        self.cells.clear();
        let mut last = dialect.split(input, line, &mut self.cells)?;
        if self.cells.len() == 1 && !self.is_copy {
            return Ok(None);
        }
        if self.cells.len() > width && !self.spaced {
            let known = self.table.width_is_known;
            dialect.join_clauses(
                bytes,
                &mut self.cells,
                if known || dialect.delimiter == b'|' {
                    width
                } else {
                    1
                },
            );
        }
        if may_leave && !self.is_copy && self.is_left(bytes, line, sink) {
            return Ok(None);
        }
        if self.cells.len() < width && !self.is_copy {
            last = self.complete_row(input, last)?;
            // A sentence with a comma in it.
            if may_leave && !self.spaced && self.cells.len() < width {
                dialect.join_clauses(bytes, &mut self.cells, 1);
                if self.cells.len() == 1 {
                    return Ok(None);
                }
            }
        }
        let starts_with =
            |cell: &Cell, test: fn(&u8) -> bool| cell.of(bytes).first().is_some_and(test);
        if self.rows == 0
            && last.next == line.next
            && line
                .text
                .iter()
                .all(|&byte| b"- ".contains(&byte) || byte == dialect.delimiter)
        {
            // sqlcmd underlines its header.
        } else if last.is_unterminated() && self.cells.len() < width {
            self.table.leading_cells(&self.cells, sink);
        } else {
            self.table.row(&self.cells, sink);
        }
        self.rows += 1;
        self.had_number = self
            .cells
            .iter()
            .any(|cell| starts_with(cell, u8::is_ascii_digit));
        self.follows_row = true;
        Ok(Some(last.next))
    }

    /// Whether `rule` belongs to the header just read, whose bars `tr` has made another delimiter.
    pub fn is_underlined_by(&self, rule: &Rule) -> bool {
        self.rows == 0
            && self.dialect.delimiter != b'|'
            && rule.has_bars()
            && rule.width() == self.table.width
    }

    pub fn is_ended_by(&self, line: Line) -> bool {
        if self.is_copy {
            line.text == b"\\."
        } else {
            line.text.starts_with(b"(") && is_row_count(line.text)
        }
    }

    /// Whether the fields just split belong to something other than this table.
    fn is_left(&self, bytes: &[u8], line: Line, sink: &mut impl Sink) -> bool {
        let cells = &self.cells;
        let fits = cells.len() == self.table.width;
        if !fits && (self.table.is_left_for_width(cells.len(), sink) || is_chatter(line.text)) {
            return true;
        }
        let may_be_log =
            !self.table.width_is_known && memchr::memchr3(b'{', b'[', b'(', line.text).is_some();
        if may_be_log && cells.iter().any(|cell| opens_document(cell, bytes)) {
            return true;
        }
        if !cells.iter().all(|cell| is_label(cell.of(bytes))) {
            return false;
        }
        // Results follow one another with nothing in between, and may be equally wide.
        let differs = !fits
            || !self.follows_row
            || self.had_number
            || self.heads_groups && self.rows == 0
            || !self.table.width_is_known && self.rows <= MOST_TITLE_ROWS;
        let familiar = |cell: &Cell| sink.familiarity(cell.of(bytes));
        let is_new_header = if differs {
            cells
                .iter()
                .map(familiar)
                .filter(|&familiarity| familiarity > Familiarity::Strange)
                .count()
                * 2
                >= cells.len()
        } else {
            cells.iter().all(|cell| sink.expects_name(cell.of(bytes)))
                || cells.iter().all(|cell| {
                    is_identifier(cell.of(bytes))
                        && sink.familiarity(cell.of(bytes)) == Familiarity::Telling
                })
        };
        is_new_header && is_header(&names(bytes, cells), sink)
    }

    /// Joins the next lines to a short row if that fills it exactly, as a line break in an unquoted
    /// value makes it do.
    fn complete_row<'a>(&mut self, input: Input<'a>, first: Line<'a>) -> Step<Line<'a>> {
        let (dialect, width) = (self.dialect, self.table.width);
        let (mut joined, mut more, mut last) = (self.cells.clone(), Vec::new(), first);
        for _ in 0..MOST_LINES_IN_ROW {
            let Some(line) = input.peek(last.next)? else {
                break;
            };
            more.clear();
            last = dialect.split(input, line, &mut more)?;
            let (Some(open), [rest, after @ ..]) = (joined.last_mut(), more.as_slice()) else {
                break;
            };
            let is_quoted = |cell: &Cell| matches!(cell.quoting, Quoting::Doubled(_));
            if is_quoted(open) || is_quoted(rest) {
                break;
            }
            *open = dialect.plain(input.bytes, open.start, rest.end);
            joined.extend(after);
            if joined.len() > width && !self.spaced {
                dialect.join_clauses(input.bytes, &mut joined, width);
            }
            if joined.len() == width {
                self.cells = joined;
                return Ok(last);
            } else if joined.len() > width {
                break;
            }
        }
        Ok(first)
    }

    /// Passes on a line without the delimiter: more of the last row's last value, or the start of
    /// the next row's first.
    pub fn run_on(&self, bytes: &[u8], line: Line, sink: &mut impl Sink) {
        let column = self.table.edge_column(sink);
        sink.cell(
            column,
            Cell::raw(trim(bytes, line.range())).with_footing(Footing::Doubtful),
        );
    }
}

/// Whether names that are too strange for a header by themselves have figures under them, in the
/// row after `last`. No row of data has words where the next has several numbers or dates.
fn stands_over_figures(
    names: &[Vec<u8>],
    dialect: Dialect,
    input: Input,
    last: Line,
    sink: &mut impl Sink,
) -> Step<bool> {
    let is_word = |name: &Vec<u8>| is_one_word(name) && !name.iter().any(u8::is_ascii_digit);
    if names.len() < 3
        || !sink.expected_widths().is_empty()
        || !names.iter().all(is_word)
        || !names
            .iter()
            .any(|name| sink.familiarity(name) == Familiarity::Telling)
    {
        return Ok(false);
    }
    let Some(below) = input.peek(last.next)? else {
        return Ok(false);
    };
    let mut cells = Vec::new();
    dialect.split(input, below, &mut cells)?;
    let is_figure = |cell: &&Cell| cell.of(input.bytes).first().is_some_and(u8::is_ascii_digit);
    Ok(cells.len() == names.len() && cells.iter().filter(is_figure).count() > 1)
}

/// The dialects that `line` could be in, likeliest first.
fn dialects(line: &[u8]) -> impl Iterator<Item = Dialect> {
    // Most lines that get here are sentences, with only a comma.
    let has_others = bytes::any(line, |block| block.one_of(DELIMITERS) & !block.is(b','));
    DELIMITERS
        .iter()
        .filter(move |&&delimiter| (has_others || delimiter == b',') && bytes::has(line, delimiter))
        .map(|&delimiter| {
            // sqlite's `-quote` mode writes SQL literals.
            let first_quote =
                bytes::find(line, 0, |block| block.one_of(b"'\"(")).filter(|&at| line[at] == b'\'');
            let literals =
                delimiter == b',' && first_quote.is_some_and(|at| at == 0 || line[at - 1] == b',');
            Dialect {
                delimiter,
                quote: Some(if literals { b'\'' } else { b'"' }),
            }
        })
}

/// Whether a field has the start of a JSON value but not its end: the line is a log's, not a row.
fn opens_document(cell: &Cell, bytes: &[u8]) -> bool {
    let text = cell.of(bytes);
    let count = |brackets: &[u8]| text.iter().filter(|byte| brackets.contains(byte)).count();
    !matches!(cell.quoting, Quoting::Doubled(_))
        && (count(b"{[(") != count(b"}])")
            || text.windows(2).any(|pair| pair == b"\":") && count(b"{") == 0)
}
