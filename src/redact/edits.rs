//! Replacements to make in the input, and the splice that makes them.

use std::ops::Range;

use crate::bytes::{self, Classes};
use crate::format::{Cell, Padding, Quoting, display_width};

#[derive(Clone, Copy)]
pub struct Edit {
    pub start: usize,
    pub end: usize,
    /// Where the replacement lies in [`Edits::texts`].
    text: (usize, usize),
}

impl Edit {
    /// The same replacement somewhere else.
    pub fn moved(self, range: Range<usize>) -> Self {
        Self {
            start: range.start,
            end: range.end,
            ..self
        }
    }

    /// A deletion of `range`.
    pub fn deletion(range: Range<usize>) -> Self {
        Self {
            start: range.start,
            end: range.end,
            text: (0, 0),
        }
    }
}

/// Methods that take `first` work on the edits from that index on, which are those of one cell.
#[derive(Default)]
pub struct Edits {
    pub list: Vec<Edit>,
    texts: Vec<u8>,
}

impl Edits {
    pub fn push(&mut self, range: Range<usize>, text: &[u8]) {
        self.push_start_of(range, text, text.len());
    }

    /// Replaces `range` with the first `length` bytes of `text`.
    #[inline(always)]
    pub fn push_start_of(&mut self, range: Range<usize>, text: &[u8], length: usize) {
        let start = self.texts.len();
        bytes::append(&mut self.texts, text, 0..length);
        self.list.push(Edit {
            text: (start, start + length),
            ..Edit::deletion(range)
        });
    }

    pub fn held_bytes(&self) -> usize {
        self.texts.len()
    }

    pub fn sort(&mut self, first: usize) {
        // Stable, so insertions at one place keep their order.
        self.list[first..].sort_by_key(|edit| (edit.start, edit.end));
    }

    /// Maps offsets, which `locate` is given in rising order.
    #[inline]
    pub fn relocate(&mut self, first: usize, mut locate: impl FnMut(usize) -> usize) {
        for edit in &mut self.list[first..] {
            (edit.start, edit.end) = (locate(edit.start), locate(edit.end));
        }
    }

    /// Escapes the replacements for the place where they will stand.
    pub fn escape(&mut self, first: usize, quoting: Quoting) {
        if quoting == Quoting::Raw || quoting.is_unquoted_literal() {
            return;
        }
        for edit in &mut self.list[first..] {
            let plain = edit.text.0..edit.text.1;
            if !bytes::positions(&self.texts, plain.clone(), |block| {
                !block.letters() & !block.one_of(b"[]")
            })
            .any(|at| quoting.escape(self.texts[at]).is_some())
            {
                continue;
            }
            edit.text.0 = self.texts.len();
            for at in plain {
                let byte = self.texts[at];
                self.texts
                    .extend_from_slice(quoting.escape(byte).unwrap_or(&[byte]));
            }
            edit.text.1 = self.texts.len();
        }
    }

    /// Gives a cell the quotes that it needs now that it holds a placeholder.
    #[inline]
    pub fn quote(&mut self, first: usize, cell: &Cell, bytes: &[u8]) {
        let edit = self.list[first];
        let (opens, whole) = (
            edit.start == cell.start,
            (edit.start, edit.end) == (cell.start, cell.end),
        );
        let holds = |any: &[u8]| !whole && cell.of(bytes).iter().any(|byte| any.contains(byte));
        let quoting = match cell.quoting {
            // In `Decimal('…')` the placeholder is already inside quotes.
            Quoting::Bare(_) if holds(b"\"'\\") => return,
            Quoting::Bare(quote) => Quoting::Backslash(quote),
            Quoting::SqlBare if !holds(b"'") => Quoting::Doubled(b'\''),
            Quoting::Yaml if opens && holds(b"\"\\") => Quoting::Doubled(b'\''),
            Quoting::Yaml if opens => Quoting::Backslash(b'"'),
            Quoting::MaybeYaml if whole => Quoting::Backslash(b'"'),
            _ => return,
        };
        self.enclose(first, cell, bytes, quoting);
    }

    fn enclose(&mut self, first: usize, cell: &Cell, bytes: &[u8], quoting: Quoting) {
        let (Quoting::Backslash(quote) | Quoting::Doubled(quote)) = quoting else {
            return;
        };
        self.escape(first, quoting);
        if let [only] = &mut self.list[first..]
            && (only.start, only.end) == (cell.start, cell.end)
        {
            let (text, start) = (only.text.0..only.text.1, self.texts.len());
            self.texts.push(quote);
            self.texts.extend_from_within(text);
            self.texts.push(quote);
            only.text = (start, self.texts.len());
            return;
        }
        let edits = self.list.split_off(first);
        self.push(cell.start..cell.start, &[quote]);
        let mut kept_from = cell.start;
        for edit in edits
            .into_iter()
            .chain([Edit::deletion(cell.end..cell.end)])
        {
            for at in (kept_from..edit.start).filter(|&at| bytes[at] == quote) {
                self.push(at..at, &[quote]);
            }
            self.list.push(edit);
            kept_from = edit.end;
        }
        self.push(cell.end..cell.end, &[quote]);
    }

    /// Adds or takes spaces, so that what follows the cell stays where it was if it can.
    pub fn align(&mut self, first: usize, cell: &Cell, padding: Padding, bytes: &[u8]) {
        let (mut old, mut new) = (0, 0);
        for edit in &self.list[first..] {
            old += display_width(&bytes[edit.start..edit.end]);
            new += display_width(&self.texts[edit.text.0..edit.text.1]);
        }
        if new < old {
            let text = (self.texts.len(), self.texts.len() + old - new);
            self.texts.resize(text.1, b' ');
            self.list.push(Edit {
                text,
                ..Edit::deletion(cell.end..cell.end)
            });
        } else if new > old {
            let after = (new - old).min(padding.after.into());
            let before = (new - old - after).min(padding.before.into());
            if before > 0 {
                self.list
                    .insert(first, Edit::deletion(cell.start - before..cell.start));
            }
            if after > 0 {
                self.list.push(Edit::deletion(cell.end..cell.end + after));
            }
        }
    }

    /// Writes `bytes` with its edits, up to `until` if more is to come. The other edits stay, with
    /// offsets from there.
    pub fn splice(&mut self, bytes: &[u8], until: Option<usize>, out: &mut Vec<u8>) {
        self.sort(0);
        let due = until.map_or(self.list.len(), |until| {
            self.list.partition_point(|edit| edit.start < until)
        });
        let (until, mut copied) = (until.unwrap_or(bytes.len()), 0);
        for edit in self.list.drain(..due) {
            // A colour code that stood inside a masked value follows its placeholder.
            bytes::append(out, bytes, copied..edit.start.max(copied));
            bytes::append(out, &self.texts, edit.text.0..edit.text.1);
            copied = copied.max(edit.end);
        }
        out.extend_from_slice(&bytes[copied.min(until)..until]);

        let mut kept = Vec::new();
        for edit in &mut self.list {
            let text = kept.len();
            kept.extend_from_slice(&self.texts[edit.text.0..edit.text.1]);
            *edit = Edit {
                start: edit.start - until,
                end: edit.end - until,
                text: (text, kept.len()),
            };
        }
        self.texts.clear();
        self.texts.append(&mut kept);
    }
}
