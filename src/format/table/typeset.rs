//! Tables in a typesetter's markup, as psql prints them: LaTeX, AsciiDoc and troff.

use std::ops::Range;

use super::{Table, names};
use crate::format::header::{is_header, is_row_count};
use crate::format::input::{Input, Line, Step, count_leading, trim};
use crate::format::{Cell, Column, Extent, Footing, Heading, LOOK_AHEAD, Quoting, Sink};

/// What LaTeX may have around a cell, outermost first.
const WRAPPERS: [(&[u8], &[u8]); 4] = [
    (br"\small\textbf{\textit{", b"}}"),
    (br"\textit{", b"}"),
    (br"\textbf{", b"}"),
    (LONG_CELL, b"}"),
];
/// `longtable` gives each cell a line, which starts so.
const LONG_CELL: &[u8] = br"\raggedright{";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Latex,
    Asciidoc,
    Troff,
}

pub struct Typeset {
    style: Style,
    table: Option<Table>,
    /// Each row is a key and its value, and a record is open in the sink.
    expanded: bool,
    ended: bool,
}

/// The cells of a row, and whether its markup makes it a header.
struct Row {
    cells: Vec<Cell>,
    is_header: bool,
}

impl Typeset {
    /// The table that `line` opens, or is a row of.
    #[inline]
    pub fn at(line: &[u8]) -> Option<Self> {
        let line = line.trim_ascii_end();
        let style = match line {
            b".TS" => Style::Troff,
            b"|====" | b"|===" | [b'<' | b'^', b'l', b'|', ..] => Style::Asciidoc,
            [b'\\', ..] if opens_latex(line) || line.starts_with(LONG_CELL) => Style::Latex,
            [.., b' ', b'\\', b'\\'] if line.windows(3).any(|part| part == b" & ") => Style::Latex,
            _ => return None,
        };
        Some(Self {
            style,
            table: None,
            expanded: false,
            ended: false,
        })
    }

    pub fn close(&self, sink: &mut impl Sink) {
        self.table.inspect(|table| table.close(sink));
        if self.expanded {
            sink.close_record();
        }
    }

    /// Reads the row or the markup at `line`, or returns `None` if the table is over.
    pub fn read(
        &mut self,
        input: Input,
        line: Line,
        is_first: bool,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        if self.ended {
            return Ok(None);
        }
        if line.is_blank() || self.is_markup(line.text) {
            let text = line.text.trim_ascii_end();
            self.ended = !is_first && self.is_end(text);
            if self.starts_record(text) {
                self.start_record(sink);
            }
            sink.text(line.range());
            return Ok(Some(line.next));
        }
        let last = self.last_line(input, line)?;
        let range = line.start..last.end();
        let row = match self.style {
            Style::Latex => latex_row(input.bytes, range),
            Style::Asciidoc => Some(asciidoc_row(input.bytes, range)),
            Style::Troff => Some(troff_row(input.bytes, range, self.expanded)),
        };
        let Some(row) = row else {
            return Ok(None);
        };
        if line.text.starts_with(b"<l|") && !self.expanded {
            self.start_record(sink);
        }
        self.take(input.bytes, &row, root, sink);
        Ok(Some(last.next))
    }

    fn start_record(&mut self, sink: &mut impl Sink) {
        if std::mem::replace(&mut self.expanded, true) {
            sink.close_record();
        }
        sink.open_record(Extent::Open);
    }

    fn take(&mut self, bytes: &[u8], row: &Row, root: Column, sink: &mut impl Sink) {
        let cells = &row.cells[..];
        // The start of expanded records may have been cut off.
        if let (false, None, [key, value]) = (self.expanded || row.is_header, self.table, cells)
            && sink.expects_name(&key.value(bytes))
            && !sink.expects_name(&value.value(bytes))
        {
            self.start_record(sink);
        }
        if let (true, &[key, value]) = (self.expanded, cells) {
            let column = sink.field(root, key);
            return sink.cell(column, value);
        }
        // A client marks its header, but a person may not.
        let may_be_header = self.table.is_none() && sink.expected_widths().is_empty();
        if row.is_header || may_be_header && is_header(&names(bytes, cells), sink) {
            cells.iter().for_each(|it| sink.text(it.start..it.end));
            let table = Table::open(root, Heading::Names(&names(bytes, cells)), sink);
            self.table.replace(table).inspect(|table| table.close(sink));
            return;
        }
        self.table
            .take_if(|table| !table.width_is_known && cells.len() > table.width)
            .inspect(|table| table.close(sink));
        let table = *self
            .table
            .get_or_insert_with(|| Table::open_headless(root, cells.len(), sink));
        match cells {
            // troff prints a line break as it is, so this ends one row or starts the next.
            [alone] if self.style == Style::Troff && table.width > 1 => {
                let column = table.edge_column(sink);
                sink.cell(column, alone.with_footing(Footing::Doubtful));
            }
            _ => table.row(cells, sink),
        }
    }

    /// Whether a line holds no values.
    fn is_markup(&self, line: &[u8]) -> bool {
        let line = line.trim_ascii_end();
        self.is_end(line)
            || match self.style {
                Style::Latex => {
                    let is_bare = |command: &[u8]| command.iter().all(u8::is_ascii_lowercase);
                    opens_latex(line)
                        || line.starts_with(br"\multicolumn{2}{c}") && !line.contains(&b'&')
                        || line.starts_with(br"\caption")
                        || line.strip_prefix(b"\\").is_some_and(is_bare)
                }
                Style::Asciidoc => self.starts_record(line),
                Style::Troff => {
                    matches!(line, b".TS" | b".T&" | b"_" | b"center;" | b"center box;")
                        || line.starts_with(br"\fIRecord ")
                        || is_troff_format(line)
                        || is_row_count(line)
                }
            }
    }

    fn is_end(&self, line: &[u8]) -> bool {
        match self.style {
            Style::Latex => line.starts_with(br"\end{"),
            Style::Asciidoc => line.starts_with(b"|==="),
            Style::Troff => line == b".TE",
        }
    }

    /// psql centres a column only if it holds the keys of expanded records.
    fn starts_record(&self, line: &[u8]) -> bool {
        match self.style {
            Style::Latex => {
                let ends = [&b"{cl}"[..], b"{c|l}", b"{|c|l|}"];
                ends.iter().any(|end| line.ends_with(end)) || self.expanded && line == br"\hline"
            }
            Style::Asciidoc => line.starts_with(b"2+|") || line.starts_with(b"2+^|"),
            Style::Troff => line.starts_with(b"c ") || self.expanded && line == b"_",
        }
    }

    /// The last line of the row that starts with `first`.
    fn last_line<'a>(&self, input: Input<'a>, first: Line<'a>) -> Step<Line<'a>> {
        let tabs = |line: Line| memchr::memchr_iter(b'\t', line.text).count();
        let width = self.table.map_or(0, |table| table.width);
        let (mut last, mut tabs_so_far) = (first, tabs(first));
        loop {
            let may_go_on = match self.style {
                Style::Latex => {
                    first.text.starts_with(LONG_CELL)
                        && !last.text.trim_ascii_end().ends_with(br"\tabularnewline")
                }
                Style::Asciidoc => true,
                Style::Troff => {
                    self.expanded || (1..width.saturating_sub(1)).contains(&tabs_so_far)
                }
            };
            if !may_go_on || last.next > first.start + LOOK_AHEAD / 16 {
                return Ok(last);
            }
            let Some(next) = input.peek(last.next)? else {
                return Ok(last);
            };
            tabs_so_far += tabs(next);
            let goes_on = match self.style {
                Style::Latex => {
                    next.text.trim_ascii_end() == b"&" || next.text.starts_with(LONG_CELL)
                }
                Style::Asciidoc => !matches!(next.text, [b'|', ..] | [b'<', b'l', b'|', ..]),
                Style::Troff if self.expanded => tabs(next) == 0,
                Style::Troff => tabs_so_far < width,
            };
            if !goes_on || self.is_markup(next.text) {
                return Ok(last);
            }
            last = next;
        }
    }
}

fn opens_latex(line: &[u8]) -> bool {
    (line.starts_with(br"\begin{tabular}") || line.starts_with(br"\begin{longtable}"))
        && line.ends_with(b"}")
        && !line[1..].contains(&b'\\')
}

/// `r | l | l.`, which aligns the columns.
fn is_troff_format(line: &[u8]) -> bool {
    matches!(line, [b'l' | b'r' | b'c', letters @ .., b'.' | b';']
        if letters.iter().all(|byte| b"lrs |".contains(byte)))
}

/// The parts of `range` between the delimiters that no backslash escapes.
fn split(bytes: &[u8], range: Range<usize>, delimiter: u8) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), range.start);
    for at in memchr::memchr_iter(delimiter, &bytes[range.clone()]).map(|at| range.start + at) {
        if at == range.start || delimiter == b'\t' || bytes[at - 1] != b'\\' {
            parts.push(start..at);
            start = at + 1;
        }
    }
    parts.push(start..range.end);
    parts
}

/// What `range` holds between `open` and `close`, if it has both.
fn inside(bytes: &[u8], range: &Range<usize>, open: &[u8], close: &[u8]) -> Option<Range<usize>> {
    let content = bytes[range.clone()]
        .strip_prefix(open)?
        .strip_suffix(close)?;
    Some(range.start + open.len()..range.start + open.len() + content.len())
}

fn latex_row(bytes: &[u8], range: Range<usize>) -> Option<Row> {
    let range = trim(bytes, range);
    let ends = [&br"\\"[..], br"\tabularnewline"];
    let whole = ends.iter().find_map(|end| inside(bytes, &range, b"", end));
    let was_cut = bytes[range.clone()].starts_with(LONG_CELL) || range.end == bytes.len();
    let mut is_header = true;
    let cell = |part: Range<usize>| {
        let part = trim(bytes, part);
        let mut wrappers = WRAPPERS.iter();
        let content = wrappers.find_map(|(open, close)| inside(bytes, &part, open, close));
        is_header &= content.is_some() && !bytes[part.clone()].starts_with(LONG_CELL);
        Cell::quoted(bytes, content.unwrap_or(part), Quoting::Latex)
    };
    let parts = split(bytes, whole.or(was_cut.then_some(range))?, b'&');
    let cells = parts.into_iter().map(cell).collect();
    Some(Row { cells, is_header })
}

/// A bar opens each cell, after the cell's alignment: `^l|id ^l|name`.
fn asciidoc_row(bytes: &[u8], range: Range<usize>) -> Row {
    let opening = count_leading(&bytes[range.clone()], |byte| b"<^l".contains(&byte));
    let is_opened = bytes[range.clone()].get(opening) == Some(&b'|');
    let is_aligned = is_opened && opening > 0;
    let cell = |mut part: Range<usize>| {
        if is_aligned && matches!(bytes[part.clone()], [.., b' ', b'<' | b'>' | b'^', b'l']) {
            part.end -= 2;
        }
        Cell::new(trim(bytes, part), Quoting::Field(b'|'))
    };
    let parts = split(bytes, range.clone(), b'|').into_iter();
    Row {
        cells: parts.skip(usize::from(is_opened)).map(cell).collect(),
        is_header: is_aligned && bytes[range.start] == b'^',
    }
}

fn troff_row(bytes: &[u8], range: Range<usize>, expanded: bool) -> Row {
    let mut parts = split(bytes, range.clone(), b'\t');
    if expanded && parts.len() > 2 {
        parts = vec![parts[0].clone(), parts[1].start..range.end];
    }
    let mut is_header = true;
    let cell = |part: Range<usize>| {
        let name = inside(bytes, &part, br"\fI", br"\fP");
        is_header &= name.is_some();
        Cell::raw(name.unwrap_or_else(|| trim(bytes, part)))
    };
    let cells = parts.into_iter().map(cell).collect();
    Row { cells, is_header }
}
