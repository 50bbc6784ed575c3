//! SQL dumps: `INSERT` and `COPY`, labelled by their column list or by the `CREATE TABLE` before them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::input::{Input, Step, is_one_of, is_word, starts_with_ignoring_case, trim};
use super::table::Table;
use super::{Cell, Column, Heading, LOOK_AHEAD, Quoting, Sink};

const MOST_TABLES: usize = 10_000;
/// After so many lists that never closed, only short ones are read, so that time stays linear.
const MOST_UNCLOSED_LISTS: usize = 256;
const SHORT_LIST: usize = 2048;
/// The most words between a statement's first and its table's name, or that and its values.
const MOST_WORDS: usize = 8;
const CONSTRAINTS: &[&str] = &[
    "constraint",
    "primary",
    "unique",
    "foreign",
    "check",
    "key",
    "index",
    "fulltext",
    "spatial",
    "exclude",
    "like",
];

#[derive(Default)]
pub struct Dump {
    schemas: FxHashMap<Vec<u8>, Vec<Vec<u8>>>,
    unclosed_lists: usize,
    /// The last `INSERT`, kept because a dump repeats it for each row.
    insert: Option<Insert>,
}

struct Insert {
    head: Vec<u8>,
    parent: Column,
    /// Unopened until a row shows its width, if nothing names the columns.
    table: Option<Table>,
    backslashes: bool,
    cells: Vec<Cell>,
}

/// What follows the start of a statement.
pub enum Statement {
    Definition,
    Tuples,
    Copy(Table),
}

impl Dump {
    pub fn may_start(text: &[u8]) -> bool {
        matches!(text.first(), Some(b'C' | b'I' | b'R' | b'c' | b'i' | b'r'))
            && [&b"create "[..], b"insert ", b"replace into", b"copy "]
                .iter()
                .any(|verb| starts_with_ignoring_case(text, verb))
    }

    /// Reads the statement at `start` up to its data, and returns where that begins.
    pub fn start(
        &mut self,
        input: Input,
        start: usize,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Statement, usize)>> {
        let bytes = input.bytes;
        if let Some(insert) = self
            .insert
            .as_ref()
            .filter(|insert| bytes[start..].starts_with(&insert.head))
        {
            return Ok(Some((Statement::Tuples, start + insert.head.len())));
        }
        let mut words = Words { input, at: start };
        let verb = words
            .next()?
            .map_or(0, |verb| bytes[verb.start].to_ascii_uppercase());
        let is_copy = starts_with_ignoring_case(&bytes[start..], b"copy");
        let is_definition = verb == b'C' && !is_copy;
        let Some((name, seen_table)) = words.table_name()? else {
            return Ok(None);
        };
        if is_definition && !seen_table {
            return Ok(None);
        }
        let name = unquoted(&bytes[name]);
        let items = words.list(if self.unclosed_lists < MOST_UNCLOSED_LISTS {
            LOOK_AHEAD / 4
        } else {
            SHORT_LIST
        })?;
        self.unclosed_lists += usize::from(items.is_none() && is_definition);
        let item_name = |item: &Range<usize>| {
            let item = &bytes[item.clone()];
            let word = Words {
                input: Input::whole(item),
                at: 0,
            }
            .next()
            .ok()
            .flatten()
            .map_or(&[][..], |word| &item[word]);
            (!is_definition || !is_one_of(word, CONSTRAINTS) || is_key_column(item))
                .then(|| unquoted(word))
        };
        let listed = items.map(|items| items.iter().filter_map(item_name).collect::<Vec<_>>());
        if is_definition {
            let Some(columns) = listed else {
                return Ok(None);
            };
            if self.schemas.len() < MOST_TABLES {
                self.schemas.insert(name.to_ascii_lowercase(), columns);
            }
            self.close(sink);
            sink.text(start..words.at);
            return Ok(Some((Statement::Definition, words.at)));
        }
        if !words.reach(if is_copy { "stdin" } else { "values" })? {
            return Ok(None);
        }
        let end = if is_copy {
            input.line(words.at - 1)?.next
        } else {
            words.at
        };
        sink.text(trim(bytes, start..end));
        self.close(sink);
        let parent = sink.named(root, &name);
        let columns = listed
            .as_ref()
            .or_else(|| self.schemas.get(&name.to_ascii_lowercase()))
            .filter(|names| !names.is_empty());
        let table = columns.map(|names| Table::open(parent, Heading::Names(names), sink));
        if is_copy {
            return Ok(table
                .map(|table| (Statement::Copy(table), end))
                .or(Some((Statement::Definition, end))));
        }
        let head = bytes[start..end].to_vec();
        self.insert = Some(Insert {
            backslashes: head.contains(&b'`'),
            head,
            parent,
            table,
            cells: Vec::new(),
        });
        Ok(Some((Statement::Tuples, end)))
    }

    /// Reads the next tuple of an `INSERT`, or returns `None` after the last.
    pub fn read_tuple(
        &mut self,
        input: Input,
        at: usize,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let (open, byte) = input.skip(at, |byte| byte.is_ascii_whitespace() || byte == b',')?;
        let (Some(insert), Some(b'(')) = (&mut self.insert, byte) else {
            return Ok(None);
        };
        let (bytes, backslashes) = (input.bytes, insert.backslashes);
        insert.cells.clear();
        let (end, closed) = each_item(input, open + 1, backslashes, usize::MAX, |item| {
            insert.cells.push(literal(bytes, item, backslashes))
        })?;
        // A parameter or a keyword is part of the statement.
        for cell in insert
            .cells
            .iter_mut()
            .filter(|cell| cell.quoting == Quoting::Raw)
        {
            sink.text(cell.start..cell.end);
            cell.start = cell.end;
        }
        let table = insert.table.get_or_insert_with(|| {
            Table::open(insert.parent, Heading::Width(insert.cells.len()), sink)
        });
        if closed {
            table.row(&insert.cells, sink)
        } else {
            table.leading_cells(&insert.cells, sink)
        }
        Ok(Some(end))
    }

    pub fn close(&mut self, sink: &mut impl Sink) {
        self.insert
            .take()
            .and_then(|insert| insert.table)
            .inspect(|table| table.close(sink));
    }
}

struct Words<'a> {
    input: Input<'a>,
    at: usize,
}

impl Words<'_> {
    /// The next name, plain or quoted, and only the last part of a qualified one.
    fn next(&mut self) -> Step<Option<Range<usize>>> {
        loop {
            let (start, first) = self
                .input
                .skip(self.at, |byte| byte.is_ascii_whitespace())?;
            let end = match first {
                Some(open @ (b'"' | b'`' | b'[' | b'\'')) => {
                    let close = if open == b'[' { b']' } else { open };
                    let (end, byte) = self
                        .input
                        .skip(start + 1, |byte| byte != close && byte != b'\n')?;
                    end + usize::from(byte == Some(close))
                }
                _ => {
                    self.input
                        .skip(start, |byte| is_word(byte) || byte == b'$')?
                        .0
                }
            };
            if end == start {
                return Ok(None);
            }
            let is_qualifier = self.input.byte(end)? == Some(b'.');
            self.at = end + usize::from(is_qualifier);
            if !is_qualifier {
                return Ok(Some(start..end));
            }
        }
    }

    /// The first word that is no keyword, and whether `TABLE` came before it.
    fn table_name(&mut self) -> Step<Option<(Range<usize>, bool)>> {
        const KEYWORDS: &[&str] = &[
            "into",
            "table",
            "if",
            "not",
            "exists",
            "or",
            "replace",
            "ignore",
            "temp",
            "temporary",
            "unlogged",
            "only",
            "foreign",
        ];
        let mut seen_table = false;
        for _ in 0..MOST_WORDS {
            let Some(word) = self.next()? else { break };
            let text = &self.input.bytes[word.clone()];
            if !is_one_of(text, KEYWORDS) {
                return Ok(Some((word, seen_table)));
            }
            seen_table |= text.eq_ignore_ascii_case(b"table");
        }
        Ok(None)
    }

    fn list(&mut self, limit: usize) -> Step<Option<Vec<Range<usize>>>> {
        let (open, Some(b'(')) = self
            .input
            .skip(self.at, |byte| byte.is_ascii_whitespace())?
        else {
            return Ok(None);
        };
        let mut items = Vec::new();
        let (end, closed) = each_item(self.input, open + 1, false, limit, |item| items.push(item))?;
        self.at = if closed { end } else { self.at };
        Ok(closed.then_some(items))
    }

    fn reach(&mut self, keyword: &str) -> Step<bool> {
        for _ in 0..MOST_WORDS {
            match self.next()?.map(|word| &self.input.bytes[word]) {
                Some(word) if is_one_of(word, &[keyword]) => return Ok(true),
                Some(word)
                    if is_one_of(word, &["from", "overriding", "system", "user", "value"]) => {}
                _ => break,
            }
        }
        Ok(false)
    }
}

/// `key text` defines a column, where `KEY name (a, b)` does not.
fn is_key_column(item: &[u8]) -> bool {
    let mut words = item
        .split(|byte| !is_word(*byte))
        .filter(|word| !word.is_empty());
    words
        .next()
        .is_some_and(|first| is_one_of(first, &["key", "index"]))
        && words.next().is_some_and(|second| {
            is_one_of(
                second,
                &[
                    "text",
                    "varchar",
                    "character",
                    "char",
                    "int",
                    "integer",
                    "bigint",
                    "uuid",
                ],
            )
        })
}

fn unquoted(name: &[u8]) -> Vec<u8> {
    name.iter()
        .copied()
        .filter(|byte| !b"\"`[]'".contains(byte))
        .collect()
}

/// Splits a parenthesised list that starts at `at`. Returns where it ends, and whether it was
/// closed rather than cut.
fn each_item(
    input: Input,
    mut at: usize,
    backslashes: bool,
    limit: usize,
    mut found: impl FnMut(Range<usize>),
) -> Step<(usize, bool)> {
    let (bytes, limit) = (input.bytes, at.saturating_add(limit));
    let (mut start, mut depth) = (at, 0_usize);
    while let Some(byte) = input.byte(at)?.filter(|_| at < limit) {
        match byte {
            b'\'' | b'"' | b'`' => at = string_end(input, at, backslashes)? - 1,
            // Only a definition has comments, and no cell is made of its items.
            b'-' if limit < usize::MAX && input.byte(at + 1)? == Some(b'-') => {
                let is_first = bytes[start..at].trim_ascii().is_empty();
                at = input.line(at)?.next - 1;
                start = if is_first { at } else { start };
            }
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 => {
                found(trim(bytes, start..at));
                start = at + 1;
                if byte == b')' {
                    return Ok((start, true));
                }
            }
            _ => {}
        }
        at += 1;
    }
    found(trim(bytes, start..at));
    Ok((at, false))
}

/// The position after the string that opens at `open`.
fn string_end(input: Input, open: usize, backslashes: bool) -> Step<usize> {
    let (bytes, quote) = (input.bytes, input.bytes[open]);
    let backslashes = backslashes || open > 0 && bytes[open - 1] == b'E';
    let mut at = open + 1;
    loop {
        at += memchr::memchr2(quote, b'\\', &bytes[at..]).unwrap_or(bytes.len() - at);
        let Some(byte) = input.byte(at)? else {
            return Ok(at);
        };
        let Some(next) = input.byte(at + 1)? else {
            return Ok(at + 1);
        };
        at += match byte {
            // Where the dialect is not known, `\'` ends a string only if the value can end there.
            b'\\' if backslashes || next == quote && input.byte(at + 2)?.is_some_and(is_word) => 2,
            b'\\' => 1,
            _ if next == quote => 2,
            _ => return Ok(at + 1),
        };
    }
}

/// A value in a tuple. What is neither a string, a number nor a call has [`Quoting::Raw`].
fn literal(bytes: &[u8], item: Range<usize>, backslashes: bool) -> Cell {
    let text = &bytes[item.clone()];
    let prefix = usize::from(matches!(text, [b'N' | b'E', b'\'', ..]));
    if text.get(prefix) == Some(&b'\'') {
        let end = string_end(Input::whole(text), prefix, backslashes).unwrap_or(text.len());
        let is_closed = end > prefix + 1 && text[end - 1] == b'\'';
        if end == text.len() {
            let quoting = if backslashes || text[0] == b'E' {
                Quoting::Backslash(b'\'')
            } else {
                Quoting::Doubled(b'\'')
            };
            return Cell::quoted(
                bytes,
                item.start + prefix + 1..item.end - usize::from(is_closed),
                quoting,
            );
        }
    }
    let is_value = text
        .first()
        .is_some_and(|first| first.is_ascii_digit() || b"-\"".contains(first))
        || text.contains(&b'\'');
    Cell::new(
        item,
        if is_value {
            Quoting::SqlBare
        } else {
            Quoting::Raw
        },
    )
}
