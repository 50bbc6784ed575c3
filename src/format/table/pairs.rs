//! Records printed a field to a row, with a delimiter after the key: `psql -Ax`, `--csv -x`, `-xt`.

use super::fields::Dialect;
use crate::bytes::{self, Classes};
use crate::format::header::{is_chatter, is_identifier, is_one_word, leads_fields, names_field};
use crate::format::input::{Input, Line, Step, trim, words};
use crate::format::{Cell, Column, Extent, Footing, Quoting, Sink};

pub struct Pairs {
    delimiter: u8,
    root: Column,
    /// The first key, which starts each record anew.
    first_key: Vec<u8>,
    last: Option<Column>,
}

impl Pairs {
    /// The records that `line` is a field of. The caller must open the first in the sink.
    pub fn from_field(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let (key, rest) = split_key(line.text);
        let is_expected = sink.expects_name(key);
        let is_pair = match rest.first().copied().unwrap_or_default() {
            // Name after name is a header.
            b' ' if sink.expects_name(split_key(&rest[1..]).0) && is_expected => false,
            b' ' => is_expected || rest.starts_with(b"  ") && key.contains(&b'_'),
            b',' => {
                rest.starts_with(b",\"") || !rest[1..].contains(&b',') && !rest.starts_with(b", ")
            }
            delimiter @ (b'|' | b'\t' | b';') => is_expected || !rest[1..].contains(&delimiter),
            _ => false,
        };
        let has_other_form = matches!(rest.trim_ascii_start(), [b':' | b'=', ..]);
        let is_field = is_pair
            && !has_other_form
            && (names_field(key, sink) || leads_fields(input, line, sink)?);
        Ok(is_field.then(|| Self {
            delimiter: rest[0],
            root,
            first_key: key.to_vec(),
            last: None,
        }))
    }

    /// Reads the field at `line`, or returns `None` if the records are over.
    pub fn read(&mut self, input: Input, line: Line, sink: &mut impl Sink) -> Step<Option<usize>> {
        let (key, rest) = split_key(line.text);
        if line.is_blank() {
            self.last = None;
            return Ok(Some(line.next));
        }
        let is_key = rest.first() == Some(&self.delimiter)
            && (is_identifier(key)
                || sink.expects_name(key)
                || self.delimiter != b' ' && is_one_word(key) && !is_identifier(&self.first_key));
        if !is_key {
            let Some(column) = self.last.filter(|_| !is_chatter(line.text)) else {
                return Ok(None);
            };
            sink.cell(
                column,
                Cell::raw(trim(input.bytes, line.range())).with_footing(Footing::Doubtful),
            );
            return Ok(Some(line.next));
        }
        let rest = Line {
            text: &rest[1..],
            start: line.start + key.len() + 1,
            next: line.next,
        };
        let (mut cells, mut last) = (Vec::new(), rest);
        if rest.text.starts_with(b"\"") {
            last = Dialect {
                delimiter: self.delimiter,
                quote: Some(b'"'),
            }
            .split(input, rest, &mut cells)?;
        }
        let value = match cells[..] {
            [quoted] => quoted,
            _ => Cell::new(trim(input.bytes, rest.start..last.end()), Quoting::Raw),
        };
        if key == self.first_key {
            sink.close_record();
            sink.open_record(Extent::Open);
        }
        let column = sink.field(self.root, Cell::raw(line.start..line.start + key.len()));
        self.last = Some(column);
        // A count for each column has the same form.
        sink.cell(column, value.with_footing(Footing::Doubtful));
        Ok(Some(last.next))
    }
}

fn split_key(line: &[u8]) -> (&[u8], &[u8]) {
    line.split_at(bytes::run_end(line, 0, |block| {
        words(block) | block.is(b'?')
    }))
}
