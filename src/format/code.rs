//! Source code, which has the syntax of records and tables but holds variables and types. Only its
//! literals and comments can be data.

use super::Sink;
use super::input::{Line, count_leading, is_word};
use crate::bytes::{self, Classes};

const MODIFIERS: &[&str] = &[
    "export", "default", "pub", "async", "public", "private", "static", "final", "abstract",
];

/// Whether a line declares or imports something, as no data does.
#[inline]
pub fn starts(line: &[u8]) -> bool {
    let mut line = line.trim_ascii();
    if !matches!(line.first(), Some(b'a'..=b'z' | b'#')) {
        return false;
    }
    loop {
        let length = bytes::run_end(line, 0, |block| block.within(b'a'..=b'z') | block.is(b'#'));
        let (word, [b' ', rest @ ..]) = line.split_at(length) else {
            return false;
        };
        if !MODIFIERS.iter().any(|it| it.as_bytes() == word) {
            return declares(word, rest) || rest.starts_with(b":= ");
        }
        line = rest;
    }
}

fn declares(keyword: &[u8], rest: &[u8]) -> bool {
    let after_name = || &rest[count_leading(rest, |byte| is_word(byte) || byte == b'.')..];
    let ends_with = |any: &[u8]| rest.last().is_some_and(|last| any.contains(last));
    match keyword {
        b"def" | b"fn" | b"func" | b"function" => matches!(after_name(), [b'(' | b'<', ..]),
        b"class" => {
            ends_with(b"{") || ends_with(b":") && matches!(after_name(), [b'(' | b'[' | b':', ..])
        }
        b"struct" | b"interface" | b"impl" | b"enum" | b"trait" | b"type" => ends_with(b"{"),
        b"const" | b"let" | b"var" => after_name().starts_with(b" = "),
        b"from" => after_name().starts_with(b" import "),
        b"import" => after_name().is_empty() || ends_with(b";'\"({"),
        b"use" | b"using" | b"package" => ends_with(b";"),
        b"#define" | b"#ifndef" | b"#ifdef" => true,
        b"#include" => ends_with(b">\""),
        _ => false,
    }
}

/// Whether a line after code is more of it. One that is not indented may be other output.
pub fn goes_on(line: &[u8]) -> bool {
    matches!(
        line,
        [] | [b' ', b' ' | b'*', ..]
            | [b'\t' | b'}' | b')' | b']' | b'@', ..]
            | [b'#', b' ' | b'[', ..]
            | [b'/', b'/' | b'*', ..]
    )
}

/// Passes on a line as text, cut wherever a key is followed by an expression and not by a literal.
pub fn read(line: Line, sink: &mut impl Sink) {
    let (text, mut start, mut quote) = (line.text, 0, None);
    for (at, &byte) in text.iter().enumerate() {
        match (quote, byte) {
            (Some(open), _) if byte == open && text[at - 1] != b'\\' => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'#') => break,
            (None, b'/') if text[at + 1..].starts_with(b"/") => break,
            (None, b':' | b'=') if is_expression(&text[at + 1..]) => {
                sink.text(line.start + start..line.start + at);
                start = at + 1;
            }
            _ => {}
        }
    }
    sink.text(line.start + start..line.end());
}

/// Whether text starts with a name that is not a string's prefix, nor random as a secret is.
fn is_expression(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    let (name, rest) = text.split_at(count_leading(text, is_word));
    let is_sized_type = name.len() <= 7 && matches!(name, [.., b'3', b'2'] | [.., b'6', b'4']);
    match rest {
        _ if name.is_empty() => matches!(rest, [b'[' | b'(' | b'&', ..]),
        _ if name[0].is_ascii_digit() => false,
        [b'"' | b'\'' | b'@' | b'-' | b':', ..] => false,
        [b'.' | b'(', ..] => true,
        _ => is_sized_type || !name.iter().any(u8::is_ascii_digit),
    }
}
