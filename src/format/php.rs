//! PHP's serialised arrays, which WordPress and its kin store in text columns.
//!
//! The length before a masked string is left as it was: it is the input's, like every other byte.

use std::ops::Range;

use super::input::{Input, Line, Step, count_leading};
use super::{Cell, Column, LOOK_AHEAD, Sink};

/// Whether the `{` that ends `text` opens a serialised array or object, as in `a:2:{`.
pub fn opens(text: &[u8]) -> bool {
    let Some(count) = text.strip_suffix(b":{") else {
        return false;
    };
    let digits = count
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    digits > 0 && matches!(count[..count.len() - digits], [.., b'a' | b'"', b':'])
}

/// Whether `line` is one serialised array, or the start of one.
pub fn fills(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"a:") else {
        return false;
    };
    let digits = count_leading(rest, |byte| byte.is_ascii_digit());
    digits > 0
        && rest[digits..].starts_with(b":{")
        && (line.ends_with(b"}") || !line.contains(&b'}'))
}

enum Token {
    Open,
    Close,
    Value(Cell),
}

/// The inside of an array.
pub struct Members {
    /// Each with the type and length before it.
    tokens: Vec<(Range<usize>, Token)>,
    end: usize,
}

impl Members {
    /// Passes them on, and returns where they end.
    pub fn read(self, root: Column, sink: &mut impl Sink) -> usize {
        let (mut parents, mut key) = (Vec::new(), None);
        for (head, token) in self.tokens {
            let parent = parents.last().copied().unwrap_or(root);
            sink.text(head);
            match (token, key.take()) {
                (Token::Open, column) => parents.push(column.unwrap_or(parent)),
                (Token::Close, _) => drop(parents.pop()),
                (Token::Value(cell), Some(column)) => sink.cell(column, cell),
                (Token::Value(cell), None) => key = Some(sink.field(parent, cell)),
            }
        }
        self.end
    }

    /// The members that start `line`.
    pub fn find<'a>(input: Input<'a>, mut line: Line<'a>) -> Step<Self> {
        let (mut at, mut depth, mut tokens) = (line.start, 1, Vec::new());
        while depth > 0 {
            let rest = &input.bytes[at..line.end()];
            let head = at..at + count_leading(rest, |byte| !b"\"{};".contains(&byte));
            let mut next = head.end + 1;
            tokens.push(match (rest.first(), rest.get(head.len())) {
                (Some(b'}'), _) => {
                    depth -= 1;
                    (head, Token::Close)
                }
                (Some(b'a'), Some(b'{')) => {
                    depth += 1;
                    (head, Token::Open)
                }
                (Some(b's'), Some(b'"')) => {
                    let value = next..string_end(input, head.clone(), line.end())?;
                    if value.end > line.end() {
                        line = input.line(value.end)?;
                    }
                    next = (value.end + 2).min(line.end());
                    (head, Token::Value(Cell::raw(value)))
                }
                (Some(b'i' | b'd' | b'b' | b'N'), Some(b';')) => {
                    let value = Cell::raw(at + head.len().min(2)..head.end);
                    (at..at, Token::Value(value))
                }
                _ => break,
            });
            at = next;
        }
        Ok(Self { tokens, end: at })
    }
}

/// Where the string after `head` ends. Nothing in it is escaped, so its length says, if that is
/// still right: masking and changes of encoding leave it wrong.
fn string_end(input: Input, head: Range<usize>, line_end: usize) -> Step<usize> {
    let start = head.end + 1;
    let first = memchr::memmem::find(&input.bytes[start..line_end], b"\";").map(|at| start + at);
    let digits = input.bytes[head].split(|byte| *byte == b':').nth(1);
    let length = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
    if let Some(end) = length
        .filter(|length| *length < LOOK_AHEAD)
        .map(|length| start + length)
        && (first.is_none() || end < line_end)
        && input.byte(end)? == Some(b'"')
        && input.byte(end + 1)? == Some(b';')
    {
        return Ok(end);
    }
    Ok(first.unwrap_or(line_end))
}
