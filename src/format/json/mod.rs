//! JSON, JSON Lines, Python repr and JavaScript-style objects, whole or cut.
//!
//! One tolerant reader serves them all, a token at a time, so a document of any size streams.

mod columnar;
mod lexer;
mod opening;

pub use opening::{Opening, opening};

use super::header::is_header;
use super::input::{Input, Step, is_one_of};
use super::table::Table;
use super::{Cell, Column, Extent, Heading, ObjectShape, Quoting, Sink};
use lexer::{Lexer, Place, Token};

pub const MAX_DEPTH: usize = 2048;
/// A longer array is a list of values, not a row.
const WIDEST_ROW: usize = 2048;
/// Long searches for a header after the rows stop at this many bytes, so that time stays linear.
const MOST_SEARCHED_IN_VAIN: usize = 16 << 20;
const SHORT_SEARCH: usize = 1024;

#[derive(Default)]
pub struct Json {
    frames: Vec<Frame>,
    /// The column names last seen, for the positional rows that follow.
    header: Vec<Vec<u8>>,
    searched_in_vain: usize,
    /// The table of the top-level arrays and tuples, which are rows of one result.
    line_table: Option<Table>,
    /// Single quotes were seen, so a replaced literal gets them too.
    python: bool,
    /// The open value is the input's first, and is strict JSON so far.
    first_object: bool,
}

struct Frame {
    shape: Shape,
    /// The container's own column.
    column: Column,
    /// The column of the last key, until a comma.
    keyed: Option<Column>,
    key_role: KeyRole,
    /// The table of the rows in this array.
    table: Option<Table>,
    /// The key of this array is a usual one for rows.
    holds_rows: bool,
}

#[derive(Clone, Copy)]
#[repr(u8)]
enum Shape {
    /// The place of a top-level value.
    Top,
    Object,
    /// Members without their braces. Those that start inside a line end with it.
    Members {
        inline: bool,
    },
    List,
    Row {
        table: Table,
        position: usize,
    },
}

/// What the last key says of an array that follows it.
#[derive(Clone, Copy, Default)]
struct KeyRole {
    header: bool,
    rows: bool,
    one_row: bool,
}

pub enum Progress {
    /// The value is over, or what follows is not JSON.
    Left,
    TooDeep,
}

impl Frame {
    fn new(shape: Shape, column: Column) -> Self {
        Self {
            shape,
            column,
            keyed: None,
            key_role: KeyRole::default(),
            table: None,
            holds_rows: false,
        }
    }

    fn place(&self) -> Place {
        match self.shape {
            Shape::Object => Place {
                bare_key: self.keyed.is_none(),
                by_line: false,
            },
            Shape::Members { .. } => Place {
                bare_key: false,
                by_line: true,
            },
            _ => Place::default(),
        }
    }

    #[inline(always)]
    fn value_column(&self, sink: &mut impl Sink) -> Column {
        match (self.keyed, self.shape) {
            (Some(column), _) => column,
            (None, Shape::Row { table, position }) => table.column(position.min(table.width), sink),
            (None, _) => self.column,
        }
    }
}

impl Json {
    pub fn begin(
        &mut self,
        opening: Opening,
        root: Column,
        inline: bool,
        first: bool,
        sink: &mut impl Sink,
    ) {
        self.python = false;
        self.first_object = first;
        let shape = match opening {
            Opening::Value => Shape::Top,
            Opening::Members => {
                sink.open_record(Extent::Open);
                Shape::Members { inline }
            }
        };
        self.frames.push(Frame::new(shape, root));
    }

    /// Reads on from `at`, and moves it past what was passed on.
    #[inline(never)]
    pub fn read(&mut self, input: Input, at: &mut usize, sink: &mut impl Sink) -> Step<Progress> {
        let mut lexer = Lexer { input, at: *at };
        let bytes = input.bytes;
        // An array's role depends on its key, which is looked at only if an array does follow.
        let mut last_key = None;
        while let (depth, Some(frame)) = (self.frames.len(), self.frames.last_mut()) {
            let mut token = lexer
                .next(frame.place())
                .inspect_err(|_| frame.note_key(last_key, bytes))?;
            // A key and its value take one round.
            while let Token::Key(key) = token {
                if key.quote != b'"' {
                    (self.python, self.first_object) = (key.quote == b'\'', false);
                }
                frame.keyed = Some(sink.field(frame.column, key.cell()));
                (last_key, *at) = (Some((key.start, key.end)), lexer.at);
                token = lexer
                    .next(frame.place())
                    .inspect_err(|_| frame.note_key(last_key, bytes))?;
            }
            match token {
                Token::Key(_) => {}
                Token::Value(value) => {
                    if value.is_string() {
                        self.python |= value.quote == b'\'';
                    } else if frame
                        .is_left_by(&bytes[*at..value.start], &bytes[value.start..value.end])
                    {
                        break;
                    }
                    let column = frame.value_column(sink);
                    sink.cell(
                        column,
                        value.cell_with(if self.python { b'\'' } else { b'"' }),
                    );
                    match frame.shape {
                        Shape::Top => {
                            *at = lexer.at;
                            break;
                        }
                        Shape::Object
                            if !value.is_string() && bytes.get(lexer.at) == Some(&b' ') =>
                        {
                            frame.keyed = None
                        }
                        // Saves a round for the commonest token.
                        Shape::Object if bytes.get(lexer.at) == Some(&b',') => {
                            (frame.keyed, last_key, lexer.at) = (None, None, lexer.at + 1)
                        }
                        _ => {}
                    }
                }
                Token::Comma => {
                    (frame.keyed, last_key) = (None, None);
                    if let Shape::Row { position, .. } = &mut frame.shape {
                        *position += 1;
                    }
                }
                Token::Open(_) | Token::Call(_) if depth >= MAX_DEPTH => {
                    return Ok(Progress::TooDeep);
                }
                Token::Open(b'{') => self.open_object(sink),
                Token::Call(name) => {
                    sink.text(name.start..name.end);
                    self.open_object(sink);
                }
                Token::Open(bracket) => {
                    frame.note_key(last_key.take(), bytes);
                    self.open_array(input, lexer.at, bracket, sink)?;
                }
                Token::Close => {
                    last_key = None;
                    if depth == 2 {
                        self.report_first_object(&bytes[*at..lexer.at], *at, sink);
                    }
                    self.close(sink);
                    if self
                        .frames
                        .last()
                        .is_none_or(|frame| matches!(frame.shape, Shape::Top))
                    {
                        *at = lexer.at;
                        break;
                    }
                }
                Token::LineEnd => match frame.shape {
                    Shape::Members { inline: false } if opens_member(input, lexer.at)? => {
                        frame.keyed = None
                    }
                    _ => break,
                },
                Token::End => {
                    *at = lexer.at;
                    break;
                }
            }

            *at = lexer.at;
        }
        while !self.frames.is_empty() {
            self.close(sink);
        }
        Ok(Progress::Left)
    }

    /// Something other than JSON came, so rows that follow are of another result.
    pub fn interrupt(&mut self, sink: &mut impl Sink) {
        if let Some(table) = self.line_table.take() {
            table.close(sink);
        }
        self.header.clear();
    }

    fn top(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("tokens are read only inside a frame")
    }

    fn open_object(&mut self, sink: &mut impl Sink) {
        let column = self.top().value_column(sink);
        sink.open_record(Extent::Delimited);
        self.frames.push(Frame::new(Shape::Object, column));
    }

    /// `inside` starts after the bracket.
    #[inline(never)]
    fn open_array(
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

    fn close(&mut self, sink: &mut impl Sink) {
        let Some(frame) = self.frames.pop() else {
            return;
        };
        if let Some(table) = frame.table {
            table.close(sink);
        }
        if !matches!(frame.shape, Shape::List | Shape::Top) {
            sink.close_record();
        }
    }

    /// `closing` is the white space before the last brace, and the brace.
    fn report_first_object(&mut self, closing: &[u8], at: usize, sink: &mut impl Sink) {
        if let [top, object] = self.frames.as_slice()
            && std::mem::take(&mut self.first_object)
            && matches!((top.shape, object.shape), (Shape::Top, Shape::Object))
        {
            let shape = ObjectShape {
                empty: object.keyed.is_none(),
                one_line: !closing.contains(&b'\n'),
            };
            sink.first_object_ends(at, shape);
        }
    }
}

impl Frame {
    fn note_key(&mut self, key: Option<(usize, usize)>, bytes: &[u8]) {
        if let Some(key) = key.map(|(start, end)| &bytes[start..end]) {
            self.key_role = KeyRole {
                header: columnar::may_hold_header(key),
                rows: columnar::may_hold_rows(key),
                one_row: columnar::may_hold_one_row(key),
            };
        }
    }

    /// Whether this bare text shows that the JSON was cut, and other output has begun.
    #[inline]
    fn is_left_by(&self, space_before: &[u8], text: &[u8]) -> bool {
        let misplaced = match self.shape {
            Shape::Object | Shape::Members { .. } => self.keyed.is_none(),
            _ => false,
        };
        misplaced
            || !matches!(space_before, [] | [b' '])
                && space_before.contains(&b'\n')
                && !is_literal(text)
                && !is_call(text)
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

/// Whether the next line that is not empty holds another member. An empty line cannot be told
/// from the second half of a CRLF here.
fn opens_member(input: Input, at: usize) -> Step<bool> {
    if at == input.bytes.len() && input.supply != super::Supply::Flowing {
        return Ok(false);
    }
    let (start, _) = input.skip(at, |byte| byte.is_ascii_whitespace())?;
    Ok(opening(input, start, true)? == Some(Opening::Members))
}

fn is_string(cell: Cell) -> bool {
    matches!(cell.quoting, Quoting::Backslash(_))
}

fn is_literal(text: &[u8]) -> bool {
    let is_number = matches!(text.first(), Some(b'0'..=b'9' | b'-'))
        && text.iter().enumerate().all(|(at, byte)| match byte {
            b'+' | b'-' => at == 0 || text[at - 1].eq_ignore_ascii_case(&b'e'),
            _ => byte.is_ascii_digit() || b".eE".contains(byte),
        })
        && text.last().is_some_and(u8::is_ascii_digit);
    is_number
        || is_one_of(
            text,
            &[
                "null",
                "true",
                "false",
                "none",
                "nil",
                "nan",
                "undefined",
                "infinity",
                "-infinity",
            ],
        )
}

fn is_call(text: &[u8]) -> bool {
    let name = text.split(|&byte| byte == b'(').next().unwrap_or(text);
    text.ends_with(b")") && !name.strip_prefix(b"new ").unwrap_or(name).contains(&b' ')
}
