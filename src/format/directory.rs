//! Directory entries: vCard and LDIF. Their keys are short codes that mean something only there, so
//! they are passed on under the name of the entry's kind.

use super::input::{Input, Line, Step, count_leading, is_one_of, starts_with_ignoring_case, trim};
use super::{Cell, Column, Piece, Sink};

/// How many lines of an LDIF entry are searched for its class, and how many one value may take.
const MOST_LINES: usize = 4096;
const CARD: &[u8] = b"vcard";
const OTHER_CLASS: &[u8] = b"entry";
const PERSON_CLASS: &[u8] = b"inetOrgPerson";
/// Attributes that only entries of that class have.
const PERSON_ATTRIBUTES: &[&str] = &["sn", "givenName", "gecos", "homeDirectory"];
/// Attributes whose value is the distinguished name of such an entry.
const PERSON_LINKS: &[&str] = &["manager", "secretary", "member", "uniqueMember", "owner"];

pub struct Entry {
    parent: Column,
    kind: &'static [u8],
    ended: bool,
}

impl Entry {
    /// Opens the entry that starts with `line`, which it must then read. The caller opens its record.
    #[inline]
    pub fn open(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let kind = match line.text.trim_ascii_end() {
            b"BEGIN:VCARD" | b"begin:vcard" => CARD,
            [b'd', b'n', b':', name @ ..] if name.contains(&b'=') || name.starts_with(b": ") => {
                class(input, line)?
            }
            _ => return Ok(None),
        };
        Ok(Some(Self {
            parent: sink.named(root, kind),
            kind,
            ended: false,
        }))
    }

    /// Reads the attribute at `line`, or returns `None` if the entry is over.
    pub fn read(&mut self, input: Input, line: Line, sink: &mut impl Sink) -> Step<Option<usize>> {
        let Some((key, colon)) = attribute(line.text).filter(|_| !self.ended) else {
            return Ok(None);
        };
        // LDIF doubles the colon before a value in base64.
        let mut start = colon + count_leading(&line.text[colon..], |byte| b": ".contains(&byte));
        let (mut column, mut end) = (self.column(key, sink), line.text.len());
        if key == b"homeDirectory" {
            start = memchr::memrchr(b'/', line.text).map_or(start, |slash| slash + 1);
            column = self.column(b"uid", sink);
        }
        let is_link = self.kind != CARD && is_one_of(key, PERSON_LINKS);
        if is_link || key == b"dn" {
            let mut column_of = |key: &[u8]| match is_link {
                true => {
                    let person = sink.named(self.parent, PERSON_CLASS);
                    sink.named(person, key)
                }
                false => self.column(key, sink),
            };
            // A distinguished name starts with the attribute that names its entry.
            let name = &line.text[start..];
            match memchr::memchr(b'=', name).filter(|_| line.text[colon + 1] != b':') {
                Some(equals) => {
                    let is_comma = |pair: &[u8]| pair[1] == b',' && pair[0] != b'\\';
                    let comma = name[equals..].windows(2).position(is_comma);
                    column = column_of(&name[..equals]);
                    start += equals + 1;
                    end = comma.map_or(end, |length| start + length);
                }
                None => column = column_of(b"cn"),
            }
        }
        let piece = |range| Piece {
            cell: Cell::raw(range),
            wraps: true,
        };
        let mut pieces = vec![piece(line.start + start..line.start + end)];
        let next = self.pass_on(input, line, column, &mut pieces, sink)?;
        // Only now, since a line that had to wait is read again.
        self.ended = starts_with_ignoring_case(line.text, b"END:VCARD");
        Ok(Some(next))
    }

    /// A group's common name is not that of its members.
    fn column(&self, key: &[u8], sink: &mut impl Sink) -> Column {
        match self.kind == OTHER_CLASS && key.eq_ignore_ascii_case(b"cn") {
            true => self.parent,
            false => sink.named(self.parent, key),
        }
    }

    /// Passes on a value with the lines that it is folded over, which start with a space.
    fn pass_on(
        &self,
        input: Input,
        line: Line,
        column: Column,
        pieces: &mut Vec<Piece>,
        sink: &mut impl Sink,
    ) -> Step<usize> {
        let (first, mut last) = (pieces[0], line);
        while first.cell.end == line.end()
            && pieces.len() < MOST_LINES
            && let Some(next) = input.peek(last.next)?.filter(|it| is_folded(it.text))
        {
            let cell = Cell::raw(trim(input.bytes, next.range()));
            pieces.push(Piece { cell, ..first });
            last = next;
        }
        sink.text(line.start..first.cell.start);
        sink.pieces(column, pieces);
        sink.text(first.cell.end..line.end());
        Ok(last.next)
    }
}

fn is_folded(line: &[u8]) -> bool {
    matches!(line, [b' ' | b'\t', ..])
}

/// The key of `item1.TEL;TYPE=cell:…`, without its group and parameters, and where its colon is.
fn attribute(line: &[u8]) -> Option<(&[u8], usize)> {
    let in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"-.".contains(&byte);
    let (key, rest) = line.split_at(count_leading(line, in_key));
    let key = key.rsplit(|&byte| byte == b'.').next()?;
    let colon = memchr::memchr(b':', line)?;
    (!key.is_empty() && matches!(rest, [b':' | b';', ..])).then_some((key, colon))
}

/// The class of the LDIF entry that starts with `line`, as far as it matters.
fn class<'a>(input: Input<'a>, line: Line<'a>) -> Step<&'static [u8]> {
    let says_person = |line: &[u8]| {
        let line = line.to_ascii_lowercase();
        let holds = |part: &[u8]| memchr::memmem::find(&line, part).is_some();
        starts_with_ignoring_case(&line, b"objectClass:") && line.ends_with(b"person")
            || line.starts_with(b"dn:")
                && (holds(b",ou=people") || holds(b",ou=users") || holds(b" uid="))
            || attribute(&line).is_some_and(|(key, _)| is_one_of(key, PERSON_ATTRIBUTES))
    };
    let (mut text, mut next) = (line.text, line.next);
    for _ in 0..MOST_LINES {
        if says_person(text) {
            return Ok(PERSON_CLASS);
        }
        match input.peek(next)?.filter(|it| !it.is_blank()) {
            Some(below) => (text, next) = (below.text, below.next),
            None => break,
        }
    }
    Ok(OTHER_CLASS)
}
