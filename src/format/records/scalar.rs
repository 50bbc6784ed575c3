//! A field's value where it is quoted or runs over several lines.

use super::field::{Field, indent_of};
use crate::format::input::{Input, Line, Step};
use crate::format::{Cell, LOOK_AHEAD, Piece, Quoting};

pub fn is_block_indicator(value: &[u8]) -> bool {
    matches!(value, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'])
}

pub fn string_quoting(quote: u8) -> Quoting {
    if quote == b'"' {
        Quoting::Backslash(quote)
    } else {
        Quoting::Doubled(quote)
    }
}

/// The last of the lines that run on from `first`, leaving out blank ones at the end.
pub fn last_line<'a>(
    input: Input<'a>,
    first: Line<'a>,
    runs_on: impl Fn(Line) -> bool,
) -> Step<Line<'a>> {
    let (mut last, mut at) = (first, first.next);
    while let Some(line) = input
        .peek(at)?
        .filter(|&line| runs_on(line) && line.start < first.next + LOOK_AHEAD)
    {
        at = line.next;
        if !line.is_blank() {
            last = line;
        }
    }
    Ok(last)
}

pub fn block_scalar<'a>(
    input: Input<'a>,
    first: Line<'a>,
    indent: usize,
    pieces: &mut Vec<Piece>,
) -> Step<Line<'a>> {
    let last = last_line(input, first, |line| {
        line.is_blank() || indent_of(line.text) > indent
    })?;
    let (mut at, mut margin) = (first.next, usize::MAX);
    while at < last.next {
        let line = input.line(at)?;
        if !line.is_blank() {
            margin = margin.min(indent_of(line.text));
            pieces.push(Piece {
                cell: Cell::raw(line.start + margin..line.end()),
                wraps: false,
            });
        }
        at = line.next;
    }
    Ok(last)
}

/// The field's value if quotes enclose it, and the line that they close on.
#[inline(always)]
pub fn quoted_scalar<'a>(
    input: Input<'a>,
    line: Line<'a>,
    field: &Field,
) -> Step<Option<(Cell, Line<'a>)>> {
    let (bytes, open) = (input.bytes, line.start + field.value.start);
    let [quote @ (b'"' | b'\''), ..] = line.text[field.value.clone()] else {
        return Ok(None);
    };
    let closing = |end: usize| {
        let mut at = open + 1;
        while at < end {
            match bytes[at] {
                b'\\' if quote == b'"' || bytes[at..end].starts_with(b"\\'") && at + 2 < end => {
                    at += 2
                }
                b'\'' if quote == b'\'' && bytes[at..end].starts_with(b"''") => at += 2,
                byte if byte == quote => return Some(at),
                _ => at += 1,
            }
        }
        None
    };
    let last = match closing(line.end()) {
        Some(_) => line,
        None => last_line(input, line, |next| {
            next.is_blank() || indent_of(next.text) > field.key.start
        })?,
    };
    let ends_value = |&close: &usize| {
        matches!(
            bytes[close + 1..last.end()].trim_ascii(),
            [] | [b',' | b'#' | b'+', ..]
        )
    };
    let cell = |close: usize| Cell::quoted(bytes, open + 1..close, string_quoting(quote));
    Ok(closing(last.end())
        .filter(|&close| close + 1 == last.end() || ends_value(&close))
        .map(|close| (cell(close), last)))
}
