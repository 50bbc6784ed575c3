//! Database errors that quote data. The values become cells, and the diagnosis stays text.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem;

use super::input::{Input, Line, Step, count_leading, is_word, trim};
use super::table::Table;
use super::{Cell, Column, Footing, Heading, Sink};

/// A quoted value is followed over this many lines in search of its end.
const MOST_LINES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `(a, b)=(1, 2)`
    NamedTuple,
    /// `(1, Ann, …)` with no names.
    Row,
    /// A quoted value that could not be converted. The text may name its column.
    Cast,
    /// The same, with no quotes, to the end of the line.
    BareCast,
    /// A quoted key or line of input.
    Value,
    /// A message that a procedure raised.
    Notice,
    /// An `INSERT` that a log or an error repeats.
    Insert,
}

#[rustfmt::skip]
const PHRASES: &[(&str, Form)] = &[
    // PostgreSQL
    ("Key (", Form::NamedTuple), ("key (", Form::NamedTuple), ("row contains (", Form::NamedTuple),
    ("Failing row contains (", Form::Row),
    ("invalid input syntax", Form::Cast), ("invalid input value", Form::Cast), ("invalid value \"", Form::Cast),
    ("value out of range", Form::Cast), ("ERROR:  value \"", Form::Cast), (" literal: \"", Form::Cast),
    ("Token \"", Form::Cast), ("JSON data, line", Form::BareCast), ("CONTEXT:  COPY ", Form::Value),
    ("parameters: $", Form::Value), ("NOTICE:  ", Form::Notice), ("INFO:  ", Form::Notice), ("WARNING:  ", Form::Notice),
    // MySQL
    ("Duplicate entry '", Form::Value), (" value: '", Form::Cast),
    // SQL Server
    ("key value is (", Form::Row), ("when converting the", Form::Cast), ("conversion of the", Form::Cast),
    // DuckDB, Snowflake, Databricks, BigQuery, ClickHouse, Oracle
    ("Duplicate key \"", Form::Value), ("duplicate key \"", Form::Value), ("ould not convert string", Form::Cast),
    ("field format: \"", Form::Cast), ("Numeric value '", Form::Cast), ("Date '", Form::Cast),
    ("Timestamp '", Form::Cast), ("The value '", Form::Cast), ("Bad int64 value", Form::BareCast),
    ("Bad double value", Form::BareCast), ("Invalid date: '", Form::Cast), ("Cannot parse string", Form::Cast),
    ("invalid string value", Form::BareCast),
    // Drivers
    ("invalid literal for", Form::Cast), ("[parameters: (", Form::Row),
    ("INSERT INTO ", Form::Insert),
];

/// Where `text` has a phrase that introduces data.
pub fn find(text: &[u8]) -> Option<(Range<usize>, Form)> {
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA));
        builder
            .build(PHRASES.iter().map(|(phrase, _)| phrase))
            .expect("a few short phrases always compile")
    });
    FINDER
        .find(text)
        .map(|found| (found.range(), PHRASES[found.pattern()].1))
}

/// Passes on the text from `from` and the data that `phrase` introduces, and returns where that
/// ends. `None` if no data follows after all.
pub fn read(
    input: Input,
    from: usize,
    phrase: Range<usize>,
    form: Form,
    root: Column,
    sink: &mut impl Sink,
) -> Step<Option<usize>> {
    let bytes = input.bytes;
    let line = input.line(phrase.start)?;
    let (values, names) = match form {
        Form::NamedTuple => {
            let rest = &bytes[phrase.end..line.end().min(phrase.end + 1024)];
            let Some(length) = memmem::find(rest, b")=(").or_else(|| memmem::find(rest, b") = ("))
            else {
                return Ok(None);
            };
            let open =
                phrase.end + length + 1 + count_leading(&rest[length + 1..], |byte| byte != b'(');
            (
                enclosed(input, line, open, b')')?,
                Some(phrase.end..phrase.end + length),
            )
        }
        Form::Row => (enclosed(input, line, phrase.end - 1, b')')?, None),
        Form::BareCast => {
            let Some(colon) = memmem::find(&bytes[phrase.end..line.end()], b": ") else {
                return Ok(None);
            };
            (phrase.end + colon + 2..line.end(), None)
        }
        Form::Cast | Form::Value => {
            let is_opening =
                |&at: &usize| matches!(bytes[at], b'"' | b'\'') && bytes[at - 1] == b' ';
            let Some(open) = (phrase.end - 1..line.end().min(phrase.end + 128)).find(is_opening)
            else {
                return Ok(None);
            };
            (enclosed(input, line, open, bytes[open])?, None)
        }
        Form::Notice => (phrase.end..line.end(), None),
        Form::Insert => return Ok(None),
    };
    sink.text(from..values.start);
    let unnamed = sink.quoted_by_error();
    match (form, names) {
        (Form::Row, _) => {
            for (position, item) in items(bytes, values.clone()).enumerate() {
                sink.cell(
                    unnamed,
                    item.with_footing(if position == 0 {
                        Footing::Doubtful
                    } else {
                        Footing::Firm
                    }),
                );
            }
        }
        (Form::Notice, _) => sink.cell(
            unnamed,
            Cell::raw(values.clone()).with_footing(Footing::Stray),
        ),
        (_, Some(names)) => {
            let names: Vec<_> = items(bytes, names)
                .map(|name| name.of(bytes).to_vec())
                .collect();
            let table = Table::open(root, Heading::Names(&names), sink);
            let cells = if names.len() == 1 {
                vec![Cell::raw(values.clone())]
            } else {
                items(bytes, values.clone()).collect()
            };
            table.row(&cells, sink);
            table.close(sink);
        }
        _ => {
            let after = &bytes[values.end.min(line.end())..line.end()];
            let named =
                column_named(&bytes[phrase.start..values.start]).or_else(|| column_named(after));
            let named = named.map(|name| sink.named(root, name));
            let column = named.map_or(unnamed, |named| sink.either(named, unnamed));
            let footing = match form {
                _ if column != unnamed => Footing::Firm,
                Form::Value => Footing::Doubtful,
                _ => Footing::Loose,
            };
            sink.cell(column, Cell::raw(values.clone()).with_footing(footing));
        }
    }
    Ok(Some(values.end))
}

/// What lies between `open` and its `closer`. Values are not escaped here, so that is the first
/// closer which the message goes on from, or else the last.
fn enclosed(input: Input, first: Line, open: usize, closer: u8) -> Step<Range<usize>> {
    const SEQUELS: &[&str] = &[
        " already exists",
        " is ",
        " conflicts with",
        " for key",
        " for column",
        " for \"",
        " to ",
        " violates",
        " of the type",
        " overflowed",
        " as ",
        " cannot be",
        ", expected",
        " when casting",
        " at row",
    ];
    let (bytes, mut line) = (
        input.bytes,
        Line {
            start: open + 1,
            text: &input.bytes[open + 1..first.end()],
            ..first
        },
    );
    for _ in 0..MOST_LINES {
        let closers = || memchr::memchr_iter(closer, line.text);
        let goes_on = |&at: &usize| {
            SEQUELS
                .iter()
                .any(|sequel| line.text[at + 1..].starts_with(sequel.as_bytes()))
        };
        let ends_line = |&at: &usize| !line.text[at + 1..].iter().copied().any(is_word);
        if let Some(close) = closers()
            .find(goes_on)
            .or_else(|| closers().next_back().filter(ends_line))
        {
            return Ok(open + 1..line.start + close);
        }
        match input.peek(line.next)? {
            Some(next) => line = next,
            None => break,
        }
    }
    let rest = &bytes[open + 1..first.end()];
    Ok(open + 1
        ..open
            + 1
            + memchr::memrchr(closer, rest)
                .filter(|_| closer != b')')
                .unwrap_or(rest.len()))
}

fn items(bytes: &[u8], list: Range<usize>) -> impl Iterator<Item = Cell> {
    let ends = memmem::find_iter(&bytes[list.clone()], b", ")
        .map(move |at| list.start + at)
        .chain([list.end]);
    ends.scan(list.start, |start, end| {
        Some(Cell::raw(trim(
            bytes,
            std::mem::replace(start, end + 2)..end,
        )))
    })
}

/// The name after `column` or `for key`, without its quotes and its table.
fn column_named(text: &[u8]) -> Option<&[u8]> {
    let text = &text[..text.len().min(256)];
    let start = [&b"column "[..], b"for key "]
        .iter()
        .find_map(|word| Some(memmem::find(text, word)? + word.len()))?;
    let qualified = text[start..].split(|byte| b" :,".contains(byte)).next()?;
    qualified
        .rsplit(|byte| !is_word(*byte))
        .find(|part| !part.is_empty())
}
