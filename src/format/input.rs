//! The bytes that have arrived so far, and lines in them.

use std::ops::Range;

use memchr::memchr3;

use crate::bytes::{self, Block, Classes};

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub supply: Supply,
}

/// What may follow the bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Supply {
    Flowing,
    /// More may come, but complete lines should not wait for it.
    Paused,
    Ended,
}

/// A reader cannot decide yet. It has passed nothing on, and will be asked again with more bytes.
#[derive(Debug)]
pub struct Wait;

pub type Step<T> = Result<T, Wait>;

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Without the line end.
    pub text: &'a [u8],
    pub start: usize,
    /// Where the next line starts.
    pub next: usize,
}

impl Line<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii_end().is_empty()
    }

    /// The input ended inside this line.
    pub fn is_unterminated(&self) -> bool {
        self.end() == self.next
    }
}

impl<'a> Input<'a> {
    pub fn whole(bytes: &'a [u8]) -> Self {
        let supply = Supply::Ended;
        Self { bytes, supply }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.supply == Supply::Ended
    }

    /// The byte at `at`, or `None` past the end of an input that has ended.
    #[inline]
    pub(super) fn byte(&self, at: usize) -> Step<Option<u8>> {
        match self.bytes.get(at) {
            None if !self.has_ended() => Err(Wait),
            byte => Ok(byte.copied()),
        }
    }

    /// The first position from `at` whose byte is not skipped, and that byte.
    #[inline]
    pub(super) fn skip(
        &self,
        at: usize,
        skipped: impl Fn(u8) -> bool,
    ) -> Step<(usize, Option<u8>)> {
        let at = at + count_leading(&self.bytes[at..], skipped);
        Ok((at, self.byte(at)?))
    }

    /// The rest of the line at `start`. LF, CRLF, a lone CR and ASCII's record separator all end one.
    pub(super) fn line(&self, start: usize) -> Step<Line<'a>> {
        let rest = &self.bytes[start..];
        let (length, ending) = match memchr3(b'\n', b'\r', 0x1e, rest) {
            Some(length) if rest[length] != b'\r' => (length, 1),
            Some(length) => {
                let crlf = self.byte(start + length + 1)? == Some(b'\n');
                (length, 1 + usize::from(crlf))
            }
            None if self.has_ended() && !rest.is_empty() => (rest.len(), 0),
            None => return Err(Wait),
        };
        let (text, next) = (&rest[..length], start + length + ending);
        Ok(Line { text, start, next })
    }

    /// A line of look-ahead, or `None` if there is none or it is not worth waiting for.
    pub(super) fn peek(&self, start: usize) -> Step<Option<Line<'a>>> {
        match self.line(start) {
            Ok(line) => Ok(Some(line)),
            Err(Wait) if self.supply == Supply::Flowing => Err(Wait),
            Err(Wait) => Ok(None),
        }
    }

    /// A line that is needed, or `None` at the end of the input.
    pub(super) fn require(&self, start: usize) -> Step<Option<Line<'a>>> {
        self.byte(start)?.map(|_| self.line(start)).transpose()
    }
}

#[inline]
pub fn count_leading(text: &[u8], counted: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .position(|&byte| !counted(byte))
        .unwrap_or(text.len())
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// A byte of an identifier, in any script.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn starts_with_ignoring_case(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

pub fn is_one_of(word: &[u8], words: &[&str]) -> bool {
    words
        .iter()
        .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// [`is_word`] for sixteen bytes.
#[inline(always)]
pub fn words(block: Block) -> Block {
    block.letters() | block.digits() | block.is(b'_') | block.non_ascii()
}

/// `range` without the white space at its ends.
#[inline(always)]
pub fn trim(bytes: &[u8], range: Range<usize>) -> Range<usize> {
    match bytes[range.clone()] {
        [] | [b'!'..=0xff, .., b'!'..=0xff] => range,
        _ => {
            let end = bytes::run_start(bytes, range.clone(), |block| block.is(b' '));
            match bytes[range.start..end] {
                [b' ', b'!'..=0xff, .., b'!'..=0xff] => range.start + 1..end,
                [b'!'..=0xff, .., b'!'..=0xff] => range.start..end,
                _ => trim_bytewise(bytes, range.start..end),
            }
        }
    }
}

#[inline(never)]
fn trim_bytewise(bytes: &[u8], range: Range<usize>) -> Range<usize> {
    let text = bytes[range.clone()].trim_ascii_end();
    let end = range.start + text.len();
    end - text.trim_ascii_start().len()..end
}
