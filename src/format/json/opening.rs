//! Where JSON and its kin begin, in output that also holds other things.

use crate::format::input::{Input, Step, is_blank, is_word};

const LONGEST_KEY: usize = 128;
/// How much white space or how many numbers are read to recognise a container.
const LONGEST_PRELUDE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Opening {
    /// A container, or a string that holds one.
    Value,
    /// Members whose object was cut off by `grep` or `tail`.
    Members,
}

/// Whether something that the JSON reader should take starts at `at`.
pub fn opening(input: Input, at: usize, starts_line: bool) -> Step<Option<Opening>> {
    let value = |opens: bool| opens.then_some(Opening::Value);
    let Some(opener) = input.byte(at)? else {
        return Ok(None);
    };
    Ok(match opener {
        b'{' | b'[' => {
            let (next, byte) = skip_within(input, at + 1, LONGEST_PRELUDE, is_blank)?;
            value(match byte {
                // SQL's `ARRAY['a']` belongs to the comparison before it.
                Some(b'\'') => starts_line || !input.bytes[..at].ends_with(b"(ARRAY"),
                Some(b'"') => true,
                Some(b'\n' | b'\r' | b'+') => starts_line || opener == b'{',
                Some(b'}' | b']') => starts_line,
                _ if opener == b'{' => is_bare_key(input, next, b":=")?,
                Some(b'{' | b'[' | b'(') => true,
                _ => is_call(input, next)? || starts_line && is_list_of_literals(input, next)?,
            })
        }
        b'(' => value(if starts_line {
            is_list_of_literals(input, at + 1)? && is_tuple_line(input, at)?
        } else {
            is_bare_key(input, at + 1, b"=")? && is_quoted_argument(input, at + 1)?
        }),
        b'"' | b'\'' => {
            let is_key_part = |byte: u8| is_word(byte) || b" .-$@#/()?".contains(&byte);
            let (end, byte) = skip_within(input, at + 1, LONGEST_KEY, is_key_part)?;
            if byte == Some(opener) && end > at + 1 {
                // `'boy':18 'first':1` is a text search vector.
                let is_lexeme = opener == b'\''
                    && input.byte(end + 1)? == Some(b':')
                    && input
                        .byte(end + 2)?
                        .is_some_and(|byte| byte.is_ascii_digit());
                (!is_lexeme && is_member(input, end + 1)?).then_some(Opening::Members)
            } else {
                value(opener == b'"' && end == at + 1 && holds_escaped_object(input, end)?)
            }
        }
        _ => None,
    })
}

/// Like [`Input::skip`], but gives up after `limit` bytes, so that near misses stay linear.
fn skip_within(
    input: Input,
    mut at: usize,
    limit: usize,
    skipped: impl Fn(u8) -> bool,
) -> Step<(usize, Option<u8>)> {
    let end = at + limit;
    while at < end {
        match input.byte(at)? {
            Some(byte) if skipped(byte) => at += 1,
            other => return Ok((at, other)),
        }
    }
    Ok((at, None))
}

fn is_bare_key(input: Input, start: usize, separators: &[u8]) -> Step<bool> {
    let (end, byte) = skip_within(input, start, LONGEST_KEY, |byte| {
        is_word(byte) || byte == b'$'
    })?;
    Ok(end > start && byte.is_some_and(|byte| separators.contains(&byte)))
}

/// `Row(`, as the first item of a list.
fn is_call(input: Input, start: usize) -> Step<bool> {
    is_bare_key(input, start, b"({")
}

/// Tells `Row(id=1, name='x')` from `(cost=0.00..1.06 rows=6)`: arguments are set apart by commas.
fn is_quoted_argument(input: Input, start: usize) -> Step<bool> {
    let (_, byte) = skip_within(input, start, LONGEST_KEY, |byte| {
        !b"'\",) \r\n".contains(&byte)
    })?;
    Ok(matches!(byte, Some(b'\'' | b'"' | b',')))
}

/// After a quoted key: a separator, and something that starts a value.
fn is_member(input: Input, after_key: usize) -> Step<bool> {
    let (separator, byte) = skip_within(input, after_key, 2, is_blank)?;
    if byte != Some(b':') {
        return Ok(byte == Some(b'=') && input.byte(separator + 1)? == Some(b'>'));
    }
    let (start, byte) = skip_within(input, separator + 1, LONGEST_KEY, is_blank)?;
    if matches!(byte, Some(b'"' | b'\'' | b'{' | b'[' | b'-' | b'0'..=b'9')) {
        return Ok(true);
    }
    let (_, byte) = skip_within(input, start, LONGEST_KEY, |byte| {
        is_word(byte) || byte == b'.'
    })?;
    Ok(matches!(
        byte,
        None | Some(b',' | b'}' | b'(' | b'\n' | b'\r')
    ))
}

/// `{\"` or `[{\"`, as in a logged request body.
fn holds_escaped_object(input: Input, start: usize) -> Step<bool> {
    let (end, byte) = skip_within(input, start, 3, |byte| byte == b'{' || byte == b'[')?;
    Ok(end > start && byte == Some(b'\\'))
}

/// Tells `[1, 2]`, `[null, "a"]` and `(1, 'a')` from `[2024-01-15 09:30]`, `[1/3]` and `[INFO]`.
fn is_list_of_literals(input: Input, start: usize) -> Step<bool> {
    let in_literal = |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte);
    let (end, byte) = skip_within(input, start, LONGEST_KEY, in_literal)?;
    let literal = &input.bytes[start..end];
    if literal.is_empty() {
        return Ok(matches!(byte, Some(b'\'' | b'"')));
    }
    if !super::is_literal(literal) {
        return Ok(false);
    }
    let (after, byte) = skip_within(input, end, LONGEST_KEY, is_blank)?;
    Ok(match byte {
        Some(b',') => true,
        Some(b']') => matches!(input.byte(after + 1)?, None | Some(b'\n' | b'\r')),
        _ => false,
    })
}

/// A row that Python printed, as opposed to PostgreSQL's `(101,Marisol)`.
fn is_tuple_line(input: Input, at: usize) -> Step<bool> {
    Ok(input
        .line(at)?
        .text
        .windows(2)
        .any(|pair| pair == b" '" || pair == b"('"))
}
