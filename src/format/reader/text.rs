//! Lines that are in no format, and the documents and errors that start inside them.

use super::{Mode, Reader};
use crate::bytes::{self, Classes};
use crate::format::diagnostics::{self, Form};
use crate::format::input::{Input, Line, Step};
use crate::format::json::{self, Opening};
use crate::format::markup::Markup;
use crate::format::traits::openers;
use crate::format::{Sink, php};

const MOST_LINES_IN_ARMOUR: usize = 512;

impl Reader {
    /// Passes on text up to the end of its line, or to where something with structure starts.
    /// `plain` is that line, if it is known to have no bracket or quote.
    pub(super) fn text(
        &mut self,
        input: Input,
        start: usize,
        plain: Option<Line>,
        sink: &mut impl Sink,
    ) -> Step<usize> {
        let (bytes, may_have_opener) = (input.bytes, plain.is_none());
        let (mut at, mut found) = (start, None);
        while may_have_opener && found.is_none() {
            at = bytes::run_end(bytes, at, |block| !(openers(block) | block.one_of(b"\n\r")));
            if matches!(input.byte(at)?, None | Some(b'\n' | b'\r')) {
                break;
            }
            found = json::opening(input, at, false)?;
            if found.is_none() {
                let is_value = bytes[at] == b'"' && at > start && bytes[at - 1] == b'=';
                at = if is_value {
                    past_loose_ends(input, at)?
                } else {
                    at + 1
                };
            }
        }
        let line = match found {
            None if may_have_opener => Some(input.line(start)?),
            None => plain,
            Some(_) => None,
        };
        let end = line.map_or(at, |line| line.end());
        if end - start > 10
            && (may_have_opener
                || bytes[start].is_ascii_uppercase()
                || bytes[start..].starts_with(b"psql:"))
        {
            let searched = &bytes[start..(end + 1).min(bytes.len())];
            if let Some((phrase, form)) = diagnostics::find(searched) {
                let phrase = start + phrase.start..start + phrase.end;
                let next = match form {
                    Form::Insert => self.statement(input, start, phrase.start, sink)?,
                    _ => diagnostics::read(input, start, phrase, form, self.root, sink)?
                        .inspect(|_| self.mid_line = true),
                };
                if let Some(next) = next {
                    return Ok(next);
                }
            }
        }
        let Some(line) = line else {
            if php::opens(&bytes[start..=at]) {
                let members = input.require(at + 1)?;
                let members = members
                    .map(|line| php::Members::find(input, line))
                    .transpose()?;
                sink.text(start..at);
                self.mid_line = true;
                return Ok(members.map_or(at + 1, |members| members.read(self.root, sink)));
            }
            sink.text(start..at);
            self.begin_json(found.unwrap_or(Opening::Value), self.root, true, sink);
            return Ok(at);
        };
        if let Some(tag) = Markup::inside(line.text) {
            sink.text(start..start + tag);
            self.close_all(sink);
            self.mode = Mode::Markup;
            return Ok(start + tag);
        }
        let last = armour_end(input, line)?;
        if !line.text.iter().all(|byte| b" ,;".contains(byte)) {
            sink.text(start..last.end());
        }
        self.mid_line = false;
        Ok(last.next)
    }
}

/// Where to look on for a document, from the quote that opens the value of `key="…"`. One that
/// started inside the value and did not end there would swallow the fields after it.
fn past_loose_ends(input: Input, quote: usize) -> Step<usize> {
    let (mut at, mut depth, mut apostrophes) = (quote + 1, 0_isize, 0);
    loop {
        match input.byte(at)? {
            None | Some(b'\n' | b'\r') => return Ok(quote + 1),
            Some(b'"') => break,
            Some(b'\\') if matches!(input.byte(at + 1)?, Some(b'"' | b'\\')) => at += 1,
            Some(b'{' | b'[' | b'(') => depth = depth.max(0) + 1,
            Some(b'}' | b']' | b')') => depth -= 1,
            Some(b'\'') => apostrophes += 1,
            _ => {}
        }
        at += 1;
    }
    // A shell's `body="{"a":1}"` does not end at its second quote.
    let ends_value = input.byte(at + 1)?.is_none_or(|byte| byte == b' ');
    let is_loose = ends_value && (depth > 0 || apostrophes % 2 == 1);
    Ok(if is_loose { at + 1 } else { quote + 1 })
}

/// The last line of the PEM block that `first` opens, since its lines mean nothing apart.
fn armour_end<'a>(input: Input<'a>, first: Line<'a>) -> Step<Line<'a>> {
    let has = |line: Line, marker: &[u8]| memchr::memmem::find(line.text, marker).is_some();
    let mut last = first;
    if first.text.trim_ascii_end().ends_with(b"-----") && has(first, b"-----BEGIN ") {
        for _ in 0..MOST_LINES_IN_ARMOUR {
            match input.require(last.next)? {
                Some(line) if !has(last, b"-----END ") => last = line,
                _ => break,
            }
        }
    }
    Ok(last)
}
