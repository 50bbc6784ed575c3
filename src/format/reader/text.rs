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
            at += usize::from(found.is_none());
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
                sink.text(start..at);
                self.mid_line = true;
                return Ok(
                    members.map_or(at + 1, |members| php::read(bytes, members, self.root, sink))
                );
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
