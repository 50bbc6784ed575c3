//! Tables drawn for people to read: psql in all its styles, boxes, Markdown, aligned columns, and
//! psql's expanded records, which are a table of two columns.

use std::ops::Range;

use super::bars::{Bars, Mark};
use super::{Rule, Table, spaces};
use crate::format::header::{is_chatter, is_header, is_identifier, is_label, is_row_count};
use crate::format::input::{Input, Line, Step, count_leading, trim};
use crate::format::{
    Cell, Column, Extent, Familiarity, Heading, LOOK_AHEAD, Padding, Piece, Quoting, Sink,
    display_width,
};

/// Where sqlite's box modes cut a long value, with no mark.
const SQLITE_WRAP: usize = 60;

pub struct Drawn {
    layout: Layout,
    rows: Rows,
    /// The rule under the header.
    rule: Option<Rule>,
    after_rule: bool,
    after_blank: bool,
    line: Cut,
    pieces: Vec<Vec<Piece>>,
}

enum Layout {
    Bars(Bars),
    /// Where each column is known to have text.
    Spaces(Vec<Range<usize>>),
}

#[derive(Clone, Copy)]
enum Rows {
    Positional(Table),
    /// A line for each field, under this parent.
    Expanded(Column),
}

/// One line, cut into cells.
#[derive(Default)]
struct Cut {
    segments: Vec<Range<usize>>,
    /// The cells stand in their columns, though the last ones may be missing.
    placed: bool,
    /// The line says of itself that it continues a row.
    continues: bool,
    /// The last cell has a border after it.
    closed: bool,
}

impl Drawn {
    fn new(layout: Layout, rows: Rows, rule: Option<Rule>) -> Self {
        Self {
            layout,
            rows,
            rule,
            after_rule: false,
            after_blank: false,
            line: Cut::default(),
            pieces: Vec::new(),
        }
    }

    fn headed(
        layout: Layout,
        names: &[Vec<u8>],
        rule: Option<Rule>,
        root: Column,
        sink: &mut impl Sink,
    ) -> Self {
        Self::new(
            layout,
            Rows::Positional(Table::open(root, Heading::Names(names), sink)),
            rule,
        )
    }

    /// The table whose header is `above` this rule.
    pub fn under_header(
        above: &[u8],
        rule: Rule,
        root: Column,
        sink: &mut impl Sink,
    ) -> Option<Self> {
        let layout = match Bars::of(above).filter(|_| rule.has_bars()) {
            Some(bars) => Layout::Bars(bars),
            None if rule.has_bars() || above.trim_ascii().is_empty() => return None,
            // One column, which psql indents.
            None if rule.runs.len() == 1 && above.starts_with(b" ") => Layout::Bars(Bars {
                unicode: !above.is_ascii(),
                bordered: false,
            }),
            None if rule.runs.len() > 1 => Layout::Spaces(rule.runs.clone()),
            None => {
                // Anything else that is underlined is a title.
                let name = above.trim_ascii();
                let is_column = is_identifier(name)
                    || is_label(name) && sink.familiarity(name) == Familiarity::Telling;
                (is_column || sink.expects_name(name)).then(|| Layout::Spaces(rule.runs.clone()))?
            }
        };
        let mut cut = Cut::default();
        let fits = layout.cut(above, rule.width(), Some(&rule), &mut cut) && cut.placed;
        cut.segments.resize(rule.width(), 0..0);
        fits.then(|| Self::headed(layout, &cut.names(above), Some(rule), root, sink))
    }

    /// The table that starts after a top rule, and where its rows start.
    pub fn under_top(
        input: Input,
        top: Line,
        rule: Rule,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Self, usize)>> {
        let Some(first) = input.peek(top.next)? else {
            return Ok(None);
        };
        let Some(bars) = Bars::of(first.text).filter(|bars| bars.bordered) else {
            return Ok(None);
        };
        let (layout, mut cut) = (Layout::Bars(bars), Cut::default());
        if !layout.cut(first.text, rule.width(), Some(&rule), &mut cut)
            || cut.segments.len() != rule.width()
        {
            return Ok(None);
        }
        // DuckDB has a line of types under the names.
        let (mut last, mut divider) = (first, None);
        for _ in 0..2 {
            let Some(line) = input.peek(last.next)? else {
                break;
            };
            if Rule::parse(line.text).is_some() {
                divider = Some(line);
                break;
            }
            last = line;
        }
        let names = cut.names(first.text);
        let has_header = match divider {
            Some(divider) => {
                let has_rows = input
                    .peek(divider.next)?
                    .is_some_and(|row| bars.inside(row.text).is_some());
                has_rows || is_header(&names, sink)
            }
            None => is_header(&names, sink),
        };
        Ok(Some(if has_header {
            let last = if divider.is_some() { last } else { first };
            sink.text(first.start..last.end());
            (
                Self::headed(layout, &names, Some(rule), root, sink),
                last.next,
            )
        } else {
            let table = Table::open(root, Heading::Width(rule.width()), sink);
            (
                Self::new(layout, Rows::Positional(table), Some(rule)),
                first.start,
            )
        }))
    }

    /// The table that `line` heads with no rule under it, as pandas and kubectl print.
    pub fn from_header(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let text = line.text.strip_suffix(b"\\").unwrap_or(line.text);
        if let Some(bars) =
            Bars::of(text).filter(|bars| bars.bordered || bars.unicode || text.starts_with(b" "))
        {
            let (layout, mut cut) = (Layout::Bars(bars), Cut::default());
            let names = layout
                .cut(text, 0, None, &mut cut)
                .then(|| cut.names(text))
                .filter(|names| is_header(names, sink));
            return Ok(names.map(|names| Self::headed(layout, &names, None, root, sink)));
        }
        let mut words = spaces::header_words(text);
        let mut names: Vec<_> = words
            .iter()
            .map(|word| text[word.clone()].to_vec())
            .collect();
        names
            .iter_mut()
            .filter(|name| *name == b"...")
            .for_each(Vec::clear);
        let is_plain = |name: &Vec<u8>| {
            name.is_empty() || is_label(name) && !name.ends_with(b",") && !name.ends_with(b":")
        };
        if names.len() < 2 || !names.iter().all(is_plain) {
            return Ok(None);
        }
        let familiarities: Vec<_> = names.iter().map(|name| sink.familiarity(name)).collect();
        let could_be_prose = spaces::chunks(text).len() < 2
            && (familiarities.contains(&Familiarity::Strange) || !text.contains(&b'_'));
        if could_be_prose
            || !familiarities.contains(&Familiarity::Telling)
            || !is_header(&names, sink)
        {
            return Ok(None);
        }
        // pandas gives its index no name.
        let index = input.peek(line.next)?.map_or(0, |row| {
            count_leading(row.text, |byte| byte.is_ascii_digit())
        });
        if index > 0 && index < words[0].start {
            words.insert(0, 0..1);
            names.insert(0, b"index".to_vec());
        }
        Ok(Some(Self::headed(
            Layout::Spaces(spaces::in_columns(text, &words)),
            &names,
            None,
            root,
            sink,
        )))
    }

    /// The table that `line` is a row of, if it has padded bars.
    pub fn from_barred_row(line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let is_padded = |bars: &Bars| bars.bordered || bars.unicode || line.text.starts_with(b" ");
        let (layout, mut cut) = (
            Layout::Bars(Bars::of(line.text).filter(is_padded)?),
            Cut::default(),
        );
        let is_row =
            layout.cut(line.text, 0, None, &mut cut) && (cut.segments.len() > 1 || cut.closed);
        is_row.then(|| {
            Self::new(
                layout,
                Rows::Positional(Table::open_headless(root, cut.segments.len(), sink)),
                None,
            )
        })
    }

    /// The table that `line` is a row of, if spaces set it in columns.
    pub fn from_spaced_row(line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let is_expected = !sink.expected_widths().is_empty();
        let width =
            (is_expected || line.text.contains(&b'@')).then(|| spaces::chunks(line.text).len())?;
        let is_row = width > if is_expected { 1 } else { 2 };
        is_row.then(|| {
            Self::new(
                Layout::Spaces(Vec::new()),
                Rows::Positional(Table::open_headless(root, width, sink)),
                None,
            )
        })
    }

    /// Expanded records, if `line` is the title of one, or a field of one whose title was cut.
    /// The flag says which.
    pub fn expanded(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Self, bool)>> {
        let has_title = is_record_title(line.text);
        let layout = if has_title {
            let first = input.peek(line.next)?.map_or(&[][..], |first| first.text);
            let plain = Bars {
                unicode: !line.text.is_ascii(),
                bordered: line.text.starts_with(b"+"),
            };
            if line.text.starts_with(b"*") {
                Layout::Spaces(Vec::new())
            } else {
                Layout::Bars(Bars::of(first).unwrap_or(plain))
            }
        } else {
            let (key, rest) = line
                .text
                .split_at(count_leading(line.text, |byte| byte != b' '));
            let Some(bars) = Bars::of(rest).filter(|_| is_identifier(key)) else {
                return Ok(None);
            };
            let (layout, mut cut) = (
                Layout::Bars(Bars {
                    bordered: false,
                    ..bars
                }),
                Cut::default(),
            );
            layout.cut(line.text, 0, None, &mut cut);
            let is_pair =
                cut.segments.len() == 2 && line.text[cut.segments[0].clone()].trim_ascii() == key;
            if !is_pair
                || sink.familiarity(key) == Familiarity::Strange
                || is_header(&cut.names(line.text), sink)
            {
                return Ok(None);
            }
            layout
        };
        Ok(Some((
            Self::new(layout, Rows::Expanded(root), None),
            has_title,
        )))
    }

    pub fn close(&self, sink: &mut impl Sink) {
        match self.rows {
            Rows::Positional(table) => table.close(sink),
            Rows::Expanded(_) => sink.close_record(),
        }
    }

    /// Reads the row at `line`, or returns `None` if the table is over.
    pub fn read<'a>(
        &mut self,
        input: Input<'a>,
        line: Line<'a>,
        may_leave: bool,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let next = match self.rows {
            Rows::Expanded(root) => return self.read_field(input, line, root, sink),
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
                    return Ok(divides.then_some(line.next));
                }
                None => self.read_row(input, line, table, may_leave, sink)?,
            },
        };
        (self.after_rule, self.after_blank) = (false, false);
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
            .cut(line.text, table.width, self.rule.as_ref(), &mut self.line)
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
        if !cut.placed && table.is_left_for_width(cut.segments.len(), sink) {
            return true;
        }
        let heads_another = || {
            following
                .and_then(|next| Rule::parse(next.text))
                .is_some_and(|rule| !rule.bordered)
        };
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
            Layout::Bars(_) if table.width == 1 => {
                !line.text.starts_with(b" ") && !self.line.continues || heads_another()
            }
            Layout::Bars(_) => cut.segments.len() == 1 || heads_another(),
            Layout::Spaces(_) => {
                let is_indented = line.text.starts_with(b"  ");
                let is_lone = table.width > 1
                    && filled() < 2
                    && !is_indented
                    && (self.after_blank || !cut.placed);
                let is_new_header = self.after_blank
                    && self.rule.is_none()
                    && spaces::chunks(line.text)
                        .into_iter()
                        .all(|chunk| is_label(&line.text[chunk]));
                let has_other_form = self.rule.is_none()
                    && line.text.iter().any(|byte| b"\t|".contains(byte))
                    && !cut.placed;
                is_lone
                    || is_new_header
                    || has_other_form
                    || is_chatter(line.text)
                    || heads_another()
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
        let (mut last, mut cut) = (first, Cut::default());
        while let Some(line) = input
            .peek(last.next)?
            .filter(|line| line.end() < first.start + LOOK_AHEAD / 16)
        {
            if line.text.starts_with(b"| ") || line.text.starts_with(b"+-") {
                break;
            }
            last = line;
            let row = Line {
                text: &input.bytes[first.start..last.end()],
                start: first.start,
                next: last.next,
            };
            if last.text.ends_with(b"|")
                && self.layout.cut(row.text, width, None, &mut cut)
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

    /// Collects the pieces of the row whose first line was just cut, and returns its last line.
    fn gather<'a>(&mut self, input: Input<'a>, mut line: Line<'a>, width: usize) -> Step<Line<'a>> {
        self.pieces.resize_with(width, Vec::new);
        self.pieces.iter_mut().for_each(Vec::clear);
        let start = line.start;
        loop {
            let following = input
                .peek(line.next)?
                .filter(|next| next.end() < start + LOOK_AHEAD && Rule::parse(next.text).is_none());
            let hangs = following.is_some_and(|next| width > 1 && self.layout.hangs(next.text));
            let marked = self.add_pieces(input.bytes, line, hangs);
            let is_cut_by_sqlite = self.line.closed
                && width == 1
                && self.pieces[0].last().is_some_and(|piece| piece.wraps);
            // A row whose first cell is NULL hangs too. Unless psql marked the line above, each
            // piece is a value for all we know, and masking treats it so.
            let is_psql = matches!(self.layout, Layout::Bars(bars) if !bars.bordered)
                && matches!(self.rows, Rows::Positional(_));
            let may_continue = marked
                || is_cut_by_sqlite
                || hangs && !is_psql
                || following.is_some_and(|next| {
                    is_psql && !next.text.contains(&b'|') && self.rule.is_some()
                });
            let Some(next) = following.filter(|next| may_continue && (marked || !next.is_blank()))
            else {
                return Ok(line);
            };
            let fits = match self.rows {
                Rows::Expanded(_) => self.layout.cut_pair(next.text, &mut self.line),
                Rows::Positional(_) => {
                    self.layout
                        .cut(next.text, width, self.rule.as_ref(), &mut self.line)
                        && self.line.placed
                }
            };
            if !fits || is_psql && !marked && !self.line.continues {
                return Ok(line);
            }
            if self.line.continues {
                self.note_old_style_wraps(next);
            }
            line = next;
        }
    }

    /// In psql's old style, `;` before a cell says that it goes on from the line above.
    fn note_old_style_wraps(&mut self, line: Line) {
        for (segment, pieces) in self.line.segments.iter().zip(&mut self.pieces) {
            if let Some(piece) = pieces.last_mut() {
                piece.wraps |= line.text[..segment.start].ends_with(b";");
            }
        }
    }

    /// Adds the line's cells to the row, and says whether one is marked as going on.
    #[inline]
    fn add_pieces(&mut self, bytes: &[u8], line: Line, next_hangs: bool) -> bool {
        let (cut, mut marked) = (&self.line, false);
        let gutter = if matches!(self.layout, Layout::Spaces(_)) {
            2
        } else {
            1
        };
        let is_padded = match self.layout {
            Layout::Bars(_) => {
                cut.segments.len() == 1
                    || line
                        .text
                        .get(cut.segments[1].start)
                        .is_none_or(|&byte| byte == b' ' || byte == b'.' || byte == 0xe2)
            }
            Layout::Spaces(_) => self.rule.is_some() || matches!(self.rows, Rows::Expanded(_)),
        };
        for (position, (segment, pieces)) in cut.segments.iter().zip(&mut self.pieces).enumerate() {
            let (mut start, mut end) = (line.start + segment.start, line.start + segment.end);
            let is_open = position + 1 == cut.segments.len() && !cut.closed;
            let mark = Mark::ending(&bytes[start..end]).filter(|_| {
                let fills_line = |rule: &Rule| display_width(line.text) == rule.length + gutter - 1;
                is_padded && (!is_open || self.rule.as_ref().map_or(next_hangs, fills_line))
            });
            end -= mark.map_or(0, |(_, length)| length);
            let resumes = pieces.last().is_some_and(|piece| piece.wraps);
            let mut text = trim(bytes, start..end);
            if resumes && gutter == 1 {
                start += if bytes[start..end].starts_with("…".as_bytes()) {
                    3
                } else {
                    usize::from(start < end)
                };
                text = start..text.end.max(start);
            }
            let unmarked_wrap = cut.closed
                && mark.is_none()
                && end - start >= SQLITE_WRAP + 2
                && display_width(&bytes[start..end]) == SQLITE_WRAP + 2
                && end - text.end <= 2;
            let wraps = unmarked_wrap || mark.is_some_and(|(mark, _)| mark == Mark::Wrap);
            if wraps {
                text.end = (end - usize::from(unmarked_wrap)).max(text.start);
            }
            marked |= mark.is_some();
            let spare =
                |spaces: usize| u16::try_from(spaces.saturating_sub(gutter)).unwrap_or(u16::MAX);
            let padding = Padding {
                before: spare(text.start - start),
                after: spare(end - text.end),
            };
            let is_aligned = !is_open || mark.is_some();
            if pieces.is_empty() || !text.is_empty() {
                let quoting = if gutter == 1 {
                    Quoting::Field(b'|')
                } else {
                    Quoting::Raw
                };
                pieces.push(Piece {
                    cell: Cell {
                        padding: is_aligned.then_some(padding),
                        ..Cell::new(text, quoting)
                    },
                    wraps,
                });
            }
        }
        marked
    }
}

#[inline]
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

impl Layout {
    /// Cuts `line` into `width` cells if it can, else into what it seems to hold.
    #[inline]
    fn cut(&self, line: &[u8], width: usize, rule: Option<&Rule>, cut: &mut Cut) -> bool {
        cut.segments.clear();
        (cut.continues, cut.closed) = (false, false);
        match self {
            Self::Bars(bars) => {
                let Some((inside, closed)) = bars.inside(line) else {
                    return false;
                };
                cut.closed = closed;
                match width {
                    1 => cut.segments.push(inside.clone()),
                    _ => bars.split(line, inside.clone(), &mut cut.segments),
                }
                cut.placed = cut.segments.len() == width;
                if !cut.placed
                    && let Some((segments, continues)) =
                        rule.and_then(|rule| bars.split_at(line, inside, &rule.crossings))
                {
                    (cut.segments, cut.placed, cut.continues) = (segments, true, continues);
                }
            }
            Self::Spaces(spans) => {
                let chunks = || spaces::chunks(line);
                let by_spans = (!spans.is_empty())
                    .then(|| spaces::cuts(line, spans))
                    .flatten();
                let starts = by_spans
                    .unwrap_or_else(|| chunks().iter().skip(1).map(|chunk| chunk.start).collect());
                let ends = starts.iter().copied().chain([line.len()]);
                cut.segments.extend(
                    [0].into_iter()
                        .chain(starts.iter().copied())
                        .zip(ends)
                        .map(|(start, end)| start..end),
                );
                cut.placed = cut.segments.len() == width;
            }
        }
        true
    }

    /// Cuts a field of an expanded record into its key and its value.
    fn cut_pair(&self, line: &[u8], cut: &mut Cut) -> bool {
        self.cut(line, 0, None, cut);
        let key = match (self, cut.segments.as_slice()) {
            (Self::Spaces(_), _) => {
                let end = count_leading(line, |byte| byte != b' ');
                cut.segments = vec![0..end, end..line.len()];
                return true;
            }
            (_, [key, _, ..]) => key.clone(),
            // psql's old style sets the further lines of a value off with a colon.
            (_, [whole]) if matches!(line[whole.clone()].trim_ascii_start(), [b':' | b';', ..]) => {
                let sign = whole.start + count_leading(&line[whole.clone()], |byte| byte == b' ');
                (cut.segments, cut.continues) =
                    (vec![whole.start..sign, sign + 1..whole.end], true);
                return true;
            }
            _ => return false,
        };
        let value = cut.segments[1].start..cut.segments[cut.segments.len() - 1].end;
        cut.segments.clear();
        cut.segments.extend([key, value]);
        true
    }

    /// Whether the first cell of `line` is blank.
    fn hangs(&self, line: &[u8]) -> bool {
        match self {
            Self::Bars(bars) => bars.inside(line).is_some_and(|(inside, _)| {
                let rest = line[inside].trim_ascii_start();
                Bars {
                    bordered: true,
                    ..*bars
                }
                .inside(rest)
                .is_some()
                    || matches!(rest, [b':' | b';', b' ', ..])
            }),
            Self::Spaces(spans) => {
                let indent = count_leading(line, |byte| byte == b' ');
                indent < line.len() && indent > spans.first().map_or(1, |first| first.end)
            }
        }
    }
}

impl Cut {
    fn names(&self, line: &[u8]) -> Vec<Vec<u8>> {
        self.segments
            .iter()
            .map(|segment| line[segment.clone()].trim_ascii().to_vec())
            .collect()
    }
}

/// `-[ RECORD 1 ]---` in any style and language, or `* Record 1`.
fn is_record_title(line: &[u8]) -> bool {
    let Some(open) = line.iter().take(8).position(|&byte| byte == b'[') else {
        return line.starts_with(b"* Record ");
    };
    let is_drawn = open > 0
        && line[..open]
            .iter()
            .all(|&byte| b"+-".contains(&byte) || !byte.is_ascii());
    is_drawn
        && line[open..].starts_with(b"[ ")
        && line
            .windows(3)
            .any(|end| end[0].is_ascii_digit() && end[1..] == *b" ]")
}
