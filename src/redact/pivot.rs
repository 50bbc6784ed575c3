//! A pivot's header, whose names are the values of a column.

use std::ops::Range;

use super::evidence::{is_small_number, is_timestamp};
use super::judge::Verdict;
use super::pass::Pass;
use crate::detect::Finding;
use crate::format::{Cell, Padding, is_chatter};

impl Pass<'_, '_> {
    /// Takes text that may be such a header, and masks the names that the SQL does not hold.
    #[cold]
    pub fn pivot_header(&mut self, range: Range<usize>, finding: Finding) {
        let text = &self.bytes[range.clone()];
        let is_remark = is_chatter(text) || text.starts_with(b"<") || text.starts_with(b"\\");
        let mut start = range.start;
        while start < range.end {
            let rest = &self.bytes[start..range.end];
            let (length, gap) = if is_remark {
                (rest.len(), 0)
            } else {
                name_at(rest)
            };
            let name = rest[..length].trim_ascii();
            let from = start + rest[..length].trim_ascii_end().len() - name.len();
            let is_value = !is_remark
                && name.iter().any(|byte| !byte.is_ascii_punctuation())
                && !is_small_number(name)
                && !is_timestamp(name)
                && !self.run.plan.contains(name);
            let verdict = match is_value {
                true => self.whole(finding, name),
                false => Verdict::Text,
            };
            if !name.is_empty() {
                let cell = padded(self.bytes, from..from + name.len(), range.end);
                self.enqueue(cell, self.level.root, verdict, None);
            }
            start += length + gap;
        }
    }
}

/// A name that takes the spaces after it, or fills them, if it is drawn in a column.
fn padded(bytes: &[u8], name: Range<usize>, limit: usize) -> Cell {
    let spaces = bytes[name.end..limit]
        .iter()
        .take_while(|&&it| it == b' ')
        .count();
    let after = u16::try_from(spaces).ok().and_then(|it| it.checked_sub(1));
    Cell {
        padding: after.map(|after| Padding { before: 0, after }),
        ..Cell::raw(name)
    }
}

/// The length of the first name in `text`, and of the delimiter after it.
fn name_at(text: &[u8]) -> (usize, usize) {
    let delimiter = |at: usize| match text[at..] {
        [b'|' | b',' | b';' | b'\t' | b'"', ..] | [b' ', b' ', ..] => Some((at, 1)),
        [0xe2, 0x94 | 0x95, _, ..] => Some((at, 3)),
        _ => None,
    };
    (0..text.len())
        .find_map(delimiter)
        .unwrap_or((text.len(), 0))
}
