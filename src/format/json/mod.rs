//! JSON, JSON Lines, Python repr and JavaScript-style objects, whole or cut.
//!
//! One tolerant reader serves them all, a token at a time, so a document of any size streams.

mod arrays;
mod columnar;
mod lexer;
mod opening;

pub use opening::{Opening, opening};

use super::input::{Input, Step, is_one_of};
use super::table::Table;
use super::{Column, Extent, ObjectShape, Sink};
use lexer::{Lexer, Place, Token};

pub const MAX_DEPTH: usize = 2048;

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

/// Whether the next line that is not empty holds another member. An empty line cannot be told
/// from the second half of a CRLF here.
fn opens_member(input: Input, at: usize) -> Step<bool> {
    if at == input.bytes.len() && input.supply != super::Supply::Flowing {
        return Ok(false);
    }
    let (start, _) = input.skip(at, |byte| byte.is_ascii_whitespace())?;
    Ok(opening(input, start, true)? == Some(Opening::Members))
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
