//! The parts of a `key: value` or `key=value` line.

use std::ops::Range;

use crate::bytes::{self, Classes};
use crate::format::input::{count_leading, is_word, trim, words};

const LONGEST_KEY: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Colon,
    /// ` = `
    SpacedEquals,
    Equals,
}

/// The parts of a line, as offsets in it.
pub struct Field {
    pub dash: Option<usize>,
    pub key: Range<usize>,
    pub separator: Separator,
    pub separator_at: usize,
    pub value: Range<usize>,
}

impl Field {
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let indent = indent_of(text);
        let dash = matches!(text[indent..], [b'-' | b'*', b' ', ..]).then_some(indent);
        let mut start = dash.map_or(indent, |dash| dash + 1 + indent_of(&text[dash + 1..]));
        if text[start..].starts_with(b"export ") {
            start += b"export ".len();
        }
        if !text.get(start).is_some_and(|&first| {
            is_word(first) && !first.is_ascii_digit() || first == b'*' || first == b'?'
        }) {
            return None;
        }
        let near = &text[..text.len().min(start + LONGEST_KEY)];
        let at = bytes::run_end(near, start, |block| words(block) | block.one_of(b" .-/*?"));
        let (separator, length) = match text[at..] {
            [b':', b'*', b'*', ..] => (Separator::Colon, 3),
            [b':'] | [b':', b' ' | b'\t', ..] => (Separator::Colon, 1),
            [b'=', b'=' | b'>', ..] => return None,
            [b'=', ..] if text[at - 1] == b' ' => (Separator::SpacedEquals, 1),
            [b'=', ..] => (Separator::Equals, 1),
            _ => return None,
        };
        // Markdown sets a label in bold.
        let bold = if text[start..].starts_with(b"**") {
            2
        } else {
            0
        };
        let key = trim(
            text,
            start + bold
                ..at - text[start + bold..at]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte == b'*')
                    .count(),
        );
        let mut value = trim(text, at + length..text.len());
        // A line that `grep` took from an object.
        if separator == Separator::Colon && text[value.clone()].ends_with(b",") {
            value.end -= 1;
        }
        let words = 1 + bytes::positions(text, key.clone(), |block| block.is(b' ')).count();
        let has_more_pairs = separator == Separator::Equals && has_assignment(&text[value.clone()]);
        let is_field = !key.is_empty()
            && words <= if separator == Separator::Colon { 4 } else { 1 }
            && !has_more_pairs;
        is_field.then_some(Self {
            dash,
            key,
            separator,
            separator_at: at,
            value,
        })
    }
}

pub fn indent_of(text: &[u8]) -> usize {
    count_leading(text, |byte| byte == b' ' || byte == b'\t')
}

/// `a=1 b=2` and `a=1&b=2` are left to the rules for text.
#[inline(never)]
fn has_assignment(value: &[u8]) -> bool {
    let is_assignment = |word: &[u8]| word.get(count_leading(word, is_word).max(1)) == Some(&b'=');
    value
        .split(|byte| b" &;,".contains(byte))
        .skip(1)
        .any(is_assignment)
}

/// Source code assigns to `email` too.
pub fn is_code(value: &[u8]) -> bool {
    let name = || {
        bytes::run_end(value, 0, |block| {
            block.letters() | block.digits() | block.one_of(b"_.:")
        })
    };
    let is_call = |name: usize| {
        matches!(value.get(name), Some(b'(' | b'[' | b'<')) && !value[..name].ends_with(b"Date")
    };
    value.first().is_some_and(u8::is_ascii_alphabetic) && is_call(name())
        || matches!(value.last(), Some(b';' | b'{' | b'[' | b'('))
        || [&b"self."[..], b"this.", b"${", b"{{", b"&"]
            .iter()
            .any(|start| value.starts_with(start))
}
