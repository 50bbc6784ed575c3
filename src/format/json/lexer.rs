//! Tokens of JSON and of its looser kin: Python repr, JavaScript objects, Ruby hashes, hstore.
//!
//! Nothing is an error here. What is not punctuation becomes a key or a value.

use memchr::memchr3;

use crate::format::input::{Input, Step, Wait, count_leading, is_blank, is_word, trim};
use crate::format::{Cell, Quoting};

pub enum Token {
    /// `{`, `[` or `(`.
    Open(u8),
    /// A constructor with containers or named arguments inside: `OrderedDict(`, `Row(`, `User{`.
    Call(Cell),
    Close,
    Comma,
    Key(Cell),
    Value(Cell),
    LineEnd,
    End,
}

/// What the enclosing container allows at this point.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// A bare word may be a key.
    pub bare_key: bool,
    /// Line ends are tokens.
    pub by_line: bool,
}

pub struct Lexer<'a> {
    pub input: Input<'a>,
    pub at: usize,
}

impl Lexer<'_> {
    /// Moves on only if the whole token has arrived.
    #[inline(always)]
    pub fn next(&mut self, place: Place) -> Step<Token> {
        let mut start = self.at;
        loop {
            let Some(byte) = self.input.byte(start)? else {
                self.at = start;
                return Ok(Token::End);
            };
            let token = match byte {
                b'"' | b'\'' | b'`' => return self.string(start, byte, place),
                b'\n' | b'\r' if place.by_line => Token::LineEnd,
                b' ' | b'\n' | b'\r' | b'\t' => {
                    start += 1 + count_leading(&self.input.bytes[start + 1..], |byte| byte == b' ');
                    continue;
                }
                // mongosh joins the lines of a string with it, and psql marks a line break.
                b'+' if matches!(self.input.byte(start + 1)?, Some(b'\n' | b'\r')) => {
                    start += 1;
                    continue;
                }
                b',' => Token::Comma,
                b'{' | b'[' | b'(' => Token::Open(byte),
                b'}' | b']' | b')' => Token::Close,
                _ => return self.bare(start, place),
            };
            self.at = start + 1;
            return Ok(token);
        }
    }

    #[inline(always)]
    fn string(&mut self, open: usize, quote: u8, place: Place) -> Step<Token> {
        let (cell, after) = self.string_at(open, quote)?;
        let crosses_lines = place.bare_key && !place.by_line;
        let (next, byte) = match self.input.bytes.get(after) {
            Some(&byte @ (b':' | b',')) => (after, Some(byte)),
            _ => self.input.skip(after, |byte| {
                is_blank(byte) || crosses_lines && byte.is_ascii_whitespace()
            })?,
        };
        let separator = match byte {
            Some(b':') => 1,
            Some(b'=') => 1 + usize::from(self.input.byte(next + 1)? == Some(b'>')),
            _ => {
                self.at = after;
                return Ok(Token::Value(cell));
            }
        };
        self.at = next + separator;
        Ok(Token::Key(cell))
    }

    /// The string that opens at `open`, and the position after it. One that was cut ends with its line.
    #[inline(always)]
    pub fn string_at(&self, open: usize, quote: u8) -> Step<(Cell, usize)> {
        let bytes = self.input.bytes;
        let mut cell = Cell::new(open + 1..open + 1, Quoting::Backslash(quote));
        loop {
            let Some(skipped) = string_stop(quote, &bytes[cell.end..]) else {
                cell.end = bytes.len();
                return if self.input.has_ended() {
                    Ok((cell, cell.end))
                } else {
                    Err(Wait)
                };
            };
            cell.end += skipped;
            match bytes[cell.end] {
                b'\\' => {
                    cell.escaped = true;
                    let escapes = self
                        .input
                        .byte(cell.end + 1)?
                        .is_some_and(|byte| byte != b'\n');
                    cell.end += 1 + usize::from(escapes);
                }
                b'\n' if self.string_goes_on(cell.end + 1, quote)? => cell.end += 1,
                b'\n' => {
                    cell.end -= usize::from(cell.end > cell.start && bytes[cell.end - 1] == b'\r');
                    return Ok((cell, cell.end));
                }
                _ => return Ok((cell, cell.end + 1)),
            }
        }
    }

    /// Hand-built JSON has raw line breaks in strings. The next line then closes the string first thing.
    #[cold]
    fn string_goes_on(&self, next_line: usize, quote: u8) -> Step<bool> {
        let Some(line) = self.input.peek(next_line)? else {
            return Ok(false);
        };
        let text = line.text.trim_ascii();
        let closing = text.iter().position(|&byte| byte == quote);
        Ok(closing.is_some_and(|at| {
            at > 0
                && matches!(text.get(at + 1), None | Some(b',' | b'}' | b']'))
                && !text[..at].contains(&b'{')
        }))
    }

    /// A number, a literal, a call such as `date(1984, 3, 17)`, or other unquoted text.
    #[inline]
    fn bare(&mut self, start: usize, place: Place) -> Step<Token> {
        let bytes = self.input.bytes;
        let in_name =
            |byte: u8| byte.is_ascii_digit() || matches!(byte, b'.' | b'-' | b'$') || is_word(byte);
        let (mut end, mut byte) = self.input.skip(start, in_name)?;
        if !matches!(byte, Some(b',' | b'}' | b']' | b'\n'))
            && let Some(token) = self.after_name(start, end, place)?
        {
            return Ok(token);
        }
        let mut depth = 0_usize;
        loop {
            match byte {
                None | Some(b'\n' | b'\r') => break,
                Some(b',' | b'}' | b']' | b')') if depth == 0 => break,
                Some(b'}' | b']' | b')') => depth -= 1,
                // Go sets members apart with a space.
                Some(b' ') if depth == 0 && self.starts_member(end + 1)? => break,
                Some(b'(' | b'[' | b'{') => depth += 1,
                Some(quote @ (b'"' | b'\'')) if depth > 0 || end == start + 1 => {
                    end = self.string_at(end, quote)?.1 - 1;
                }
                _ => {}
            }
            end += 1;
            byte = self.input.byte(end)?;
        }
        self.at = end;
        Ok(Token::Value(Cell::new(
            trim(bytes, start..end),
            Quoting::Bare(b'"'),
        )))
    }

    /// What follows a name may make it a key or a constructor.
    fn after_name(&mut self, start: usize, end: usize, place: Place) -> Step<Option<Token>> {
        if end == start {
            return Ok(None);
        }
        let name = Cell::new(start..end, Quoting::Bare(b'"'));
        let (next, byte) = self.input.skip(end, is_blank)?;
        let (token, after) = match byte {
            Some(b':' | b'=') if place.bare_key => {
                let arrow = self.input.byte(next + 1)? == Some(b'>');
                (Token::Key(name), next + 1 + usize::from(arrow))
            }
            Some(b'{') => (Token::Call(name), next + 1),
            Some(b'(') if self.holds_structure(next + 1)? => (Token::Call(name), next + 1),
            _ => return Ok(None),
        };
        self.at = after;
        Ok(Some(token))
    }

    fn starts_member(&self, at: usize) -> Step<bool> {
        let (end, byte) = self
            .input
            .skip(at, |byte| byte.is_ascii_alphanumeric() || byte == b'_')?;
        Ok(byte == Some(b':')
            && end > at
            && self.input.bytes[at].is_ascii_alphabetic()
            && !matches!(self.input.byte(end + 1)?, Some(b' ' | b'/')))
    }

    fn holds_structure(&self, arguments: usize) -> Step<bool> {
        let (end, byte) = self.input.skip(arguments, is_word)?;
        Ok(match byte {
            Some(b'[' | b'{' | b'(') => end == arguments,
            Some(b'=') => end > arguments,
            _ => false,
        })
    }
}

/// The first quote, backslash or newline. Most strings end within a few words, sooner than a call
/// to `memchr3` would have started.
#[inline(always)]
fn string_stop(quote: u8, text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut passed = 0;
    for word in text
        .as_chunks()
        .0
        .iter()
        .take(4)
        .map(|word| u64::from_le_bytes(*word))
    {
        // Only bits above the first hit can be set wrongly.
        let hits = |byte: u8| {
            let differing = word ^ (ONES * u64::from(byte));
            differing.wrapping_sub(ONES) & !differing
        };
        let found = (hits(quote) | hits(b'\\') | hits(b'\n')) & (ONES << 7);
        if found != 0 {
            return Some(passed + found.trailing_zeros() as usize / 8);
        }
        passed += 8;
    }
    memchr3(quote, b'\\', b'\n', &text[passed..]).map(|at| passed + at)
}
