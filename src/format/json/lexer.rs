//! Tokens of JSON and of its looser kin: Python repr, JavaScript objects, Ruby hashes, hstore.
//!
//! Nothing is an error here. What is not punctuation becomes a key or a value.

use std::ops::Range;

use crate::bytes::{self, Block, Classes};
use crate::format::input::{Input, Step, Wait, is_blank, is_word, trim, words};
use crate::format::{Cell, Quoting};

pub enum Token {
    /// `{`, `[` or `(`.
    Open(u8),
    /// A constructor with containers or named arguments inside: `OrderedDict(`, `Row(`, `User{`.
    Call(Scalar),
    Close,
    Comma,
    Key(Scalar),
    Value(Scalar),
    LineEnd,
    End,
}

/// A string or unquoted text: as much of a [`Cell`] as the lexer knows, which fits in registers.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub start: usize,
    pub end: usize,
    /// Zero for none.
    pub quote: u8,
    escaped: bool,
}

impl Scalar {
    #[inline(always)]
    fn new(range: Range<usize>, quote: u8) -> Self {
        Self {
            start: range.start,
            end: range.end,
            quote,
            escaped: false,
        }
    }

    #[inline(always)]
    pub fn is_string(self) -> bool {
        self.quote != 0
    }

    /// `literal_quote` is the one that a replaced literal gets.
    #[inline(always)]
    pub fn cell_with(self, literal_quote: u8) -> Cell {
        let quoting = if self.is_string() {
            Quoting::Backslash(self.quote)
        } else {
            Quoting::Bare(literal_quote)
        };
        Cell {
            escaped: self.escaped,
            ..Cell::new(self.start..self.end, quoting)
        }
    }

    #[inline(always)]
    pub fn cell(self) -> Cell {
        self.cell_with(b'"')
    }
}

/// What the enclosing container allows at this point.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// A bare word may be a key.
    pub bare_key: bool,
    /// Line ends are tokens.
    pub by_line: bool,
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub input: Input<'a>,
    pub at: usize,
}

impl Lexer<'_> {
    /// Moves on only if the whole token has arrived.
    #[inline(always)]
    pub fn next(&mut self, place: Place) -> Step<Token> {
        let mut start = self.at;
        // Most tokens are strings, with at most a space before them.
        start += usize::from(self.input.bytes.get(start) == Some(&b' '));
        if self.input.bytes.get(start) == Some(&b'"') {
            return self.string(start, b'"', place);
        }
        loop {
            let Some(byte) = self.input.byte(start)? else {
                self.at = start;
                return Ok(Token::End);
            };
            let token = match byte {
                b'"' | b'\'' | b'`' => return self.string(start, byte, place),
                b'\n' | b'\r' if place.by_line => Token::LineEnd,
                b' ' | b'\n' | b'\r' | b'\t' => {
                    start += 1;
                    if self.input.bytes.get(start) == Some(&b' ') {
                        start = bytes::run_end(self.input.bytes, start, |block| block.is(b' '));
                    }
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
        match self.input.bytes.get(after) {
            Some(b':') => {
                self.at = after + 1;
                return Ok(Token::Key(cell));
            }
            Some(b',') => {
                self.at = after;
                return Ok(Token::Value(cell));
            }
            _ => {}
        }
        let (next, byte) = self.input.skip(after, |byte| {
            is_blank(byte) || crosses_lines && byte.is_ascii_whitespace()
        })?;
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
    fn string_at(&self, open: usize, quote: u8) -> Step<(Scalar, usize)> {
        let bytes = self.input.bytes;
        let cell = |end| Scalar::new(open + 1..end, quote);
        let end = match bytes::find(bytes, open + 1, string_stops(quote)) {
            Some(end) if bytes[end] == quote => return Ok((cell(end), end + 1)),
            stop => stop.unwrap_or(bytes.len()),
        };
        let (end, after, escaped) = Self::rest_of_string(self.input, open + 1..end, quote)?;
        Ok((
            Scalar {
                escaped,
                ..cell(end)
            },
            after,
        ))
    }

    /// Follows a string past its `plain` start. Gives its end, the position after it, and whether
    /// it has escapes.
    #[inline(never)]
    fn rest_of_string(input: Input, plain: Range<usize>, quote: u8) -> Step<(usize, usize, bool)> {
        let (bytes, mut escaped, mut passed) = (input.bytes, false, plain.end);
        while let Some(at) = bytes::find(bytes, passed, string_stops(quote)) {
            match bytes[at] {
                b'\\' => {
                    escaped = true;
                    let escapes = input.byte(at + 1)?.is_some_and(|byte| byte != b'\n');
                    passed = at + 1 + usize::from(escapes);
                }
                b'\n' if Self::string_goes_on(input, at + 1, quote)? => passed = at + 1,
                b'\n' => {
                    let end = at - usize::from(at > plain.start && bytes[at - 1] == b'\r');
                    return Ok((end, end, escaped));
                }
                _ => return Ok((at, at + 1, escaped)),
            }
        }
        input
            .has_ended()
            .then_some((bytes.len(), bytes.len(), escaped))
            .ok_or(Wait)
    }

    /// Hand-built JSON has raw line breaks in strings. The next line then closes the string first thing.
    #[cold]
    fn string_goes_on(input: Input, next_line: usize, quote: u8) -> Step<bool> {
        let Some(line) = input.peek(next_line)? else {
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
    #[inline(always)]
    fn bare(&mut self, start: usize, place: Place) -> Step<Token> {
        let in_name = |block: Block| words(block) | block.one_of(b".-$");
        let end = bytes::run_end(self.input.bytes, start, in_name);
        if let Some(b',' | b'}' | b']' | b'\n') = self.input.byte(end)? {
            self.at = end;
            return Ok(Token::Value(Scalar::new(start..end, 0)));
        }
        // A copy, so that this one can stay in registers.
        let mut lexer = *self;
        let token = lexer.past_name(start, end, place)?;
        self.at = lexer.at;
        Ok(token)
    }

    #[inline(never)]
    fn past_name(&mut self, start: usize, mut end: usize, place: Place) -> Step<Token> {
        let (bytes, mut byte) = (self.input.bytes, self.input.byte(end)?);
        if let Some(token) = self.after_name(start, end, place)? {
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
        Ok(Token::Value(Scalar::new(trim(bytes, start..end), 0)))
    }

    /// What follows a name may make it a key or a constructor.
    fn after_name(&mut self, start: usize, end: usize, place: Place) -> Step<Option<Token>> {
        if end == start {
            return Ok(None);
        }
        let name = Scalar::new(start..end, 0);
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

#[inline(always)]
fn string_stops(quote: u8) -> impl Fn(Block) -> Block {
    move |block| block.one_of(&[quote, b'\\', b'\n'])
}
