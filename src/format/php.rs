//! PHP's serialised arrays, which WordPress and its kin store in text columns.
//!
//! The length before a masked string is left as it was: it is the input's, like every other byte.

use super::input::{Line, count_leading};
use super::{Cell, Column, Sink};

/// Whether the `{` that ends `text` opens a serialised array or object, as in `a:2:{`.
pub fn opens(text: &[u8]) -> bool {
    let Some(count) = text.strip_suffix(b":{") else {
        return false;
    };
    let digits = count
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    digits > 0 && matches!(count[..count.len() - digits], [.., b'a' | b'"', b':'])
}

/// Passes on the members that start `line`, and returns where they end.
pub fn read(bytes: &[u8], line: Line, root: Column, sink: &mut impl Sink) -> usize {
    let (mut at, mut parents, mut key) = (line.start, vec![root], None);
    while let Some(&parent) = parents.last() {
        let rest = &bytes[at..line.end()];
        let head = count_leading(rest, |byte| !b"\"{};".contains(&byte));
        let (cell, length) = match (rest.first(), rest.get(head)) {
            (Some(b'}'), _) => {
                parents.pop();
                (at, key) = (at + 1, None);
                continue;
            }
            (Some(b'a'), Some(b'{')) => {
                sink.text(at..at + head);
                parents.push(key.take().unwrap_or(parent));
                at += head + 1;
                continue;
            }
            (Some(b's'), Some(b'"')) => {
                let end = memchr::memmem::find(&rest[head + 1..], b"\";")
                    .map_or(rest.len(), |length| head + 1 + length);
                sink.text(at..at + head);
                (
                    Cell::raw(at + head + 1..at + end),
                    (end + 2).min(rest.len()),
                )
            }
            (Some(b'i' | b'd' | b'b' | b'N'), Some(b';')) => {
                (Cell::raw(at + head.min(2)..at + head), head + 1)
            }
            _ => break,
        };
        match key.take() {
            Some(column) => sink.cell(column, cell),
            None => key = Some(sink.field(parent, cell)),
        }
        at += length;
    }
    at
}
