//! Tables drawn for people to read: psql in all its styles, boxes, Markdown, aligned columns, and
//! psql's expanded records, which are a table of two columns.

mod layout;
mod lines;
mod opening;

use std::ops::Range;

use super::{Rule, Table, spaces};
use crate::format::header::{is_chatter, is_header, is_label, is_row_count};
use crate::format::input::{Input, Line, Step, trim};
use crate::format::{Cell, Column, Extent, LOOK_AHEAD, Piece, Sink, display_width};
use layout::{Cut, Layout};
use opening::is_record_title;

pub struct Drawn {
    layout: Layout,
    rows: Rows,
    /// The rule under the header.
    rule: Option<Rule>,
    /// The terminal columns of the bars, from the rule or from the first row that fitted.
    crossings: Vec<usize>,
    /// A rule follows each row, so all the lines between two are one row.
    ruled_rows: bool,
    after_rule: bool,
    after_blank: bool,
    /// Other output has come since the last row, so only a line that fits exactly is another.
    interrupted: bool,
    line: Cut,
    pieces: Vec<Vec<Piece>>,
}

#[derive(Clone, Copy)]
enum Rows {
    Positional(Table),
    /// A line for each field, under this parent.
    Expanded(Column),
}

impl Drawn {
    pub fn close(&self, sink: &mut impl Sink) {
        match self.rows {
            Rows::Positional(table) => table.close(sink),
            Rows::Expanded(_) => sink.close_record(),
        }
    }

    /// Whether rows may come again after `line`, which is none: a notice, or `grep`'s `--`.
    pub fn outlasts(&mut self, line: Line) -> bool {
        (self.interrupted, self.after_blank) = (true, true);
        let is_plain = matches!(self.layout, Layout::Bars(_)) || self.rule.is_some();
        matches!(self.rows, Rows::Positional(table) if table.width_is_known && table.width > 1)
            && is_plain
            && !is_row_count(line.text)
    }

    /// Reads the row at `line`, or returns `None` if it is none.
    pub fn read<'a>(
        &mut self,
        input: Input<'a>,
        line: Line<'a>,
        may_leave: bool,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let next = match self.rows {
            Rows::Expanded(root) => return self.read_field(input, line, root, sink),
            Rows::Positional(_)
                if self.interrupted && (line.is_blank() || Rule::parse(line.text).is_some()) =>
            {
                None
            }
            Rows::Positional(table) if line.is_blank() => {
                let goes_on = match self.layout {
                    Layout::Bars(bars) => bars.bordered || table.width > 1 || !line.text.is_empty(),
                    Layout::Spaces(ref spans) => {
                        self.rule.is_some()
                            || spans.is_empty()
                            || table.width_is_known && !self.after_blank
                    }
                };
                self.after_blank = table.width > 1;
                return Ok(goes_on.then_some(line.next));
            }
            Rows::Positional(table) => match Rule::parse(line.text) {
                Some(rule) => {
                    let divides = rule.bordered
                        && !rule.is_bottom
                        && !self.after_rule
                        && rule.width() == table.width;
                    self.after_rule = true;
                    if self.crossings.is_empty() {
                        self.crossings = rule.crossings;
                    }
                    return Ok(divides.then_some(line.next));
                }
                None => self.read_row(input, line, table, may_leave, sink)?,
            },
        };
        (self.after_rule, self.after_blank, self.interrupted) = (false, false, false);
        Ok(next)
    }

    fn read_row<'a>(
        &mut self,
        input: Input<'a>,
        mut line: Line<'a>,
        table: Table,
        may_leave: bool,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        if !self
            .layout
            .cut(line.text, table.width, &self.crossings, &mut self.line)
        {
            return Ok(None);
        }
        let bordered = matches!(self.layout, Layout::Bars(bars) if bars.bordered);
        let following = input.peek(line.next)?;
        if may_leave && self.is_left(line, following, table, sink) {
            return Ok(None);
        }
        if bordered && !self.line.closed && !line.is_unterminated() {
            line = self.extend_to_border(input, line, table.width)?;
        }
        // A line break printed as it is puts the rest of any value at the start of a line.
        if let (Layout::Spaces(_), [first, _, ..]) = (&self.layout, self.line.segments.as_slice())
            && self.rule.is_some()
            && first.end >= line.text.trim_ascii_end().len()
            && !line.text.trim_ascii().iter().all(u8::is_ascii_digit)
            && line.text.trim_ascii() != b".."
        {
            (self.line.segments, self.line.placed) = (vec![first.clone()], false);
        }
        if let (Layout::Spaces(_), [_, .., last]) = (&self.layout, self.line.segments.as_slice())
            && let Some(words) = spaces::overflowing_words(line.text, last.start)
                .filter(|words| words.len() > table.width)
        {
            (self.line.segments, self.line.placed) = (words, false);
        }
        if !self.line.placed {
            let cell = |segment: &Range<usize>| {
                Cell::raw(trim(
                    input.bytes,
                    line.start + segment.start..line.start + segment.end,
                ))
            };
            table.row(
                &self.line.segments.iter().map(cell).collect::<Vec<_>>(),
                sink,
            );
            return Ok(Some(line.next));
        }
        if let Layout::Spaces(spans) = &mut self.layout
            && spans.is_empty()
            && table.width_is_known
            && line.text.is_ascii()
        {
            *spans = spaces::chunks(line.text);
        }
        if self.crossings.is_empty() && matches!(self.layout, Layout::Bars(_)) {
            let ends = self.line.segments.iter().take(table.width - 1);
            self.crossings = ends
                .map(|segment| display_width(&line.text[..segment.end]))
                .collect();
        }
        let last = self.gather(input, line, table.width)?;
        sink.open_record(Extent::Delimited);
        for (position, pieces) in self.pieces.iter().enumerate().take(table.width) {
            let column = table.column(position, sink);
            emit(column, pieces, input.bytes, sink);
        }
        sink.close_record();
        Ok(Some(last.next))
    }

    /// Whether the line just cut belongs to something other than this table.
    fn is_left(
        &self,
        line: Line,
        following: Option<Line>,
        table: Table,
        sink: &mut impl Sink,
    ) -> bool {
        let cut = &self.line;
        let filled = || {
            cut.segments
                .iter()
                .filter(|segment| !line.text[(*segment).clone()].trim_ascii().is_empty())
                .count()
        };
        if !cut.placed && (self.interrupted || table.is_left_for_width(cut.segments.len(), sink)) {
            return true;
        }
        let is_underlined = following
            .and_then(|next| Rule::parse(next.text))
            .is_some_and(|rule| !rule.bordered);
        // `sort` and `tac` bring a row above the rule.
        let heads_another = is_underlined
            && (!cut.placed || self.after_blank || is_header(&cut.names(line.text), sink));
        match self.layout {
            Layout::Bars(bars) if bars.bordered => {
                let is_footer =
                    self.after_rule && is_row_count(&line.text[cut.segments[0].clone()]);
                let heads_markdown = self.after_blank
                    && following.is_some_and(|next| {
                        next.text.starts_with(b"|") && Rule::parse(next.text).is_some()
                    });
                is_footer
                    || heads_markdown
                    || cut.closed && cut.segments.len() == 1 && table.width > 1
            }
            Layout::Bars(_) if table.width == 1 => !line.text.starts_with(b" ") || heads_another,
            Layout::Bars(_) => cut.segments.len() == 1 || heads_another,
            Layout::Spaces(_) => {
                let is_indented = line.text.starts_with(b"  ");
                let is_lone = table.width > 1
                    && filled() < 2
                    && !is_indented
                    && (self.after_blank || !cut.placed && self.rule.is_none());
                let is_new_header = self.after_blank
                    && self.rule.is_none()
                    && spaces::chunks(line.text)
                        .into_iter()
                        .all(|chunk| is_label(&line.text[chunk]));
                let has_other_form = self.rule.is_none()
                    && line.text.iter().any(|byte| b"\t|".contains(byte))
                    && !cut.placed;
                is_lone || is_new_header || has_other_form || is_chatter(line.text) || heads_another
            }
        }
    }

    /// MySQL prints a line break in a value as it is, so the row runs on to its right border.
    fn extend_to_border<'a>(
        &mut self,
        input: Input<'a>,
        first: Line<'a>,
        width: usize,
    ) -> Step<Line<'a>> {
        /// More lines than this that begin as a row does and do not end so are rows cut short.
        const MOST_OPEN_LINES: usize = 8;
        let (mut last, mut cut, mut open_lines) = (first, Cut::default(), 0);
        while let Some(line) = input
            .peek(last.next)?
            .filter(|line| line.end() < first.start + LOOK_AHEAD / 16)
        {
            open_lines += usize::from(
                matches!(self.layout, Layout::Bars(bars) if matches!(bars.inside(line.text), Some((_, false)))),
            );
            if line.text.starts_with(b"| ")
                || line.text.starts_with(b"+-")
                || open_lines > MOST_OPEN_LINES
            {
                break;
            }
            last = line;
            let row = Line {
                text: &input.bytes[first.start..last.end()],
                start: first.start,
                next: last.next,
            };
            if last.text.ends_with(b"|")
                && self.layout.cut(row.text, width, &self.crossings, &mut cut)
                && cut.segments.len() >= width
            {
                self.line = cut;
                return Ok(row);
            }
        }
        Ok(first)
    }

    fn read_field<'a>(
        &mut self,
        input: Input<'a>,
        line: Line<'a>,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        if is_record_title(line.text) || Rule::parse(line.text).is_some() {
            sink.close_record();
            sink.text(line.range());
            sink.open_record(Extent::Open);
            return Ok(Some(line.next));
        }
        if line.is_blank() || !self.layout.cut_pair(line.text, &mut self.line) {
            return Ok(None);
        }
        let last = self.gather(input, line, 2)?;
        let (keys, value) = (&self.pieces[0], &self.pieces[1]);
        keys.iter()
            .skip(1)
            .for_each(|more| sink.text(more.cell.start..more.cell.end));
        let column = sink.field(
            root,
            Cell {
                padding: None,
                ..keys[0].cell
            },
        );
        emit(column, value, input.bytes, sink);
        Ok(Some(last.next))
    }
}

#[inline(always)]
fn emit(column: Column, pieces: &[Piece], bytes: &[u8], sink: &mut impl Sink) {
    match pieces {
        // DuckDB and pandas stand for the rows that they leave out with these.
        [only] if matches!(only.cell.of(bytes), [0xc2, 0xb7] | b"..." | b"..") => {}
        [only] => sink.cell(column, only.cell),
        [] => {}
        [first, rest @ ..] if first.cell.is_empty() => sink.pieces(column, rest),
        _ => sink.pieces(column, pieces),
    }
}
