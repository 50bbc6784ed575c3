//! Telling a header from a row, and both from what clients say around their results.

use super::input::{
    Input, Line, Step, count_leading, is_one_of, is_word, starts_with_ignoring_case, words,
};
use super::{Familiarity, Sink};
use crate::bytes::{self, Block, Classes};

const LONGEST_LABEL: usize = 96;
const NULLS: &[&str] = &["null", "none", "nan"];
/// How many lines are searched for a second field.
const FIELDS_AHEAD: usize = 3;
const MOST_WORDS: usize = 6;
/// What DuckDB prints under its header.
const TYPES: &[&str] = &[
    "varchar",
    "int32",
    "int64",
    "double",
    "boolean",
    "timestamp",
    "json",
];

/// Whether text could name a column.
pub fn is_label(text: &[u8]) -> bool {
    let starts_well =
        |first: &u8| is_word(*first) && !first.is_ascii_digit() || b"?#%$*".contains(first);
    let count = |byte| bytes::positions(text, 0..text.len(), |block| block.is(byte)).count();
    text.first().is_some_and(starts_well)
        && text.len() <= LONGEST_LABEL
        && !bytes::any(text, |block| block.one_of(b"@{}\t=;"))
        && count(b' ') < MOST_WORDS
        && count(b'|') % 2 == 0
        && !is_one_of(text, NULLS)
}

/// One word as programmers spell names: `email`, `lastName`, `BIRTH_DT`.
pub fn is_identifier(text: &[u8]) -> bool {
    let starts_small = match text {
        [] | [b'0'..=b'9' | b'.', ..] => return false,
        [first, ..] if first.is_ascii() => first.is_ascii_lowercase(),
        _ => text
            .utf8_chunks()
            .next()
            .is_some_and(|start| start.valid().starts_with(char::is_lowercase)),
    };
    text.len() <= LONGEST_LABEL
        && bytes::all(text, |block| words(block) | block.is(b'.'))
        && (starts_small || text.contains(&b'_'))
        && !is_one_of(text, NULLS)
}

/// Whether the first row of a table names its columns. Taking data for a header would leak it.
pub fn is_header(names: &[impl AsRef<[u8]>], sink: &mut impl Sink) -> bool {
    let width = names.len();
    let last_named = names
        .iter()
        .rposition(|name| !name.as_ref().is_empty())
        .map_or(0, |at| at + 1);
    let has_index = names.first().is_some_and(|name| name.as_ref().is_empty());
    let names = || {
        names
            .iter()
            .map(AsRef::as_ref)
            .filter(|name| !name.is_empty())
    };
    let count = names().count();
    if names().filter(|name| sink.expects_name(name)).count() * 2 > count {
        return true;
    }
    // A pivot has years for names, and MySQL has expressions.
    let is_odd_name = |name: &[u8]| {
        name.len() <= 7 && name.len() >= 4 || name.ends_with(b")") && is_word(name[0])
    };
    let labels = || names().filter(|name| is_label(name));
    let label_count = labels().count();
    let odd_fit = names().next().is_some_and(is_label)
        && names().all(|name| is_label(name) || is_odd_name(name));
    // pandas leaves its index unnamed, and a title that a spreadsheet saved has only empty cells beside it.
    let is_sparse = label_count < 2 || count * 2 <= last_named.min(6);
    let lists_types = labels().filter(|name| is_one_of(name, TYPES)).count() * 2 > count.max(2);
    let is_single = count == 1 && width == 1 + usize::from(has_index);
    if is_sparse && !is_single || lists_types || !odd_fit {
        return false;
    }
    let (mut familiar, mut telling) = (0, 0);
    for familiarity in labels().map(|name| sink.familiarity(name)) {
        familiar += usize::from(familiarity > Familiarity::Strange);
        telling += usize::from(familiarity == Familiarity::Telling);
    }
    // A border leaves an empty cell at each end.
    if [width, count]
        .iter()
        .any(|it| sink.expected_widths().contains(it))
    {
        return familiar == count && telling > 1;
    }
    if is_single {
        return telling > 0;
    }
    let identifiers = labels().filter(|name| is_identifier(name)).count();
    let one_style = identifiers == 0 || identifiers == label_count;
    if label_count < count {
        return familiar * 2 > count || telling > 0 && familiar == label_count;
    }
    let in_capitals = |name: &[u8]| is_one_word(name) && !name.iter().any(u8::is_ascii_lowercase);
    // A legacy table puts the same letters before each name: `CMNO`, `CMLNAM`.
    let prefix = names()
        .next()
        .and_then(|first| first.get(..2))
        .filter(|it| it.is_ascii());
    let is_legacy = count > 3
        && names().all(|name| in_capitals(name) && name.get(..2) == prefix && prefix.is_some());
    // One telling word is not enough beside a value: `Della,Street,London`.
    let is_value = |name: &[u8]| {
        name.iter().filter(|it| it.is_ascii_digit()).count() > 6 || sink.is_value(name)
    };
    is_legacy
        || familiar * 2 > count
        || identifiers == count
        || one_style && telling > 0 && !labels().any(is_value)
        || telling > 1
}

/// Whether the first of two cells names the second, as it does where records are printed a field to a row.
pub fn names_field(key: &[u8], sink: &mut impl Sink) -> bool {
    let may_be_any = sink.expected_widths().iter().all(|&width| width == 0);
    sink.expects_name(key)
        || may_be_any && is_one_word(key) && sink.familiarity(key) > Familiarity::Strange
}

pub fn is_one_word(text: &[u8]) -> bool {
    is_label(text) && text.iter().copied().all(is_word)
}

/// Whether a line of two cells is a field rather than a header, which `LastName | Okonkwo` alone
/// does not show: the lines below a field start with names too.
pub fn lists_fields(input: Input, line: Line, sink: &mut impl Sink) -> Step<bool> {
    let Some((key, delimiter, value)) = split_field(line.text) else {
        return Ok(false);
    };
    if value.contains(&delimiter) || !names_field(key, sink) || sink.expects_name(value) {
        return Ok(false);
    }
    if sink.expects_name(key) {
        return Ok(true);
    }
    if is_label(value)
        && sink.familiarity(value) > Familiarity::Strange
        && !value.iter().any(u8::is_ascii_digit)
    {
        return Ok(false);
    }
    let mut below = line;
    for _ in 0..FIELDS_AHEAD {
        let Some(next) = input.peek(below.next)? else {
            break;
        };
        if split_field(next.text)
            .is_some_and(|(key, next, _)| next == delimiter && names_field(key, sink))
        {
            return Ok(true);
        }
        below = next;
    }
    Ok(below.start == line.start && !is_identifier(value))
}

/// Whether `line` is the first field of a record although its key is strange: the keys below are not.
pub fn leads_fields(input: Input, line: Line, sink: &mut impl Sink) -> Step<bool> {
    let is_pair = |(key, delimiter, value): &(&[u8], u8, &[u8])| {
        is_one_word(key) && !value.contains(delimiter)
    };
    let first = Some(line.text).filter(|_| sink.expected_widths().contains(&0));
    let Some((_, delimiter, _)) = first.and_then(split_field).filter(is_pair) else {
        return Ok(false);
    };
    let (mut next, mut named) = (line.next, 0);
    for _ in 0..FIELDS_AHEAD {
        let Some(below) = input.peek(next)? else {
            break;
        };
        let field = split_field(below.text).filter(|field| field.1 == delimiter);
        named += usize::from(
            field.is_some_and(|(key, ..)| is_identifier(key) && names_field(key, sink)),
        );
        next = below.next;
    }
    Ok(named > 1)
}

/// A word, the first byte of the delimiter after it, and the rest.
fn split_field(text: &[u8]) -> Option<(&[u8], u8, &[u8])> {
    let (key, rest) = text.split_at(bytes::run_end(text, 0, |block: Block| {
        words(block) & !block.is(0xe2)
    }));
    let rest = &rest[count_leading(rest, |byte| byte == b' ')..];
    let value = match rest {
        [b'|' | b',' | b';' | b'\t', value @ ..] | [0xe2, 0x94, 0x82, value @ ..] => value,
        _ => return None,
    };
    Some((key, rest[0], value.trim_ascii()))
}

/// A row count, a command tag, a notice or a heading.
pub fn is_chatter(line: &[u8]) -> bool {
    const TAGS: &[&str] = &[
        "BEGIN",
        "COMMIT",
        "ROLLBACK",
        "SET",
        "RESET",
        "INSERT",
        "UPDATE",
        "DELETE",
        "SELECT",
        "CREATE",
        "DROP",
        "ALTER",
        "COPY",
        "TRUNCATE",
        "MERGE",
        "DO",
        "CALL",
        "DECLARE",
        "FETCH",
        "CLOSE",
        "PREPARE",
        "SAVEPOINT",
        "START",
        "ANALYZE",
        "VACUUM",
        "GRANT",
        "REVOKE",
        "LOCK",
        "OK",
    ];
    const NOTICES: &[&str] = &[
        "error",
        "warning",
        "notice",
        "fatal",
        "detail",
        "hint",
        "context",
        "info",
        "log",
        "psql",
        "mysql",
        "mariadb",
        "time",
        "line",
        "statement",
        "query",
        "dtype",
    ];
    const OPENINGS: &[&str] = &[
        "query ",
        "no rows",
        "no results",
        "empty set",
        "run time",
        "parse error",
        "runtime error",
        "expanded display",
        "timing is",
        "pager usage",
        "output format",
        "changed database",
        "database changed",
        "```",
        "---",
        "===",
        "# ",
        "## ",
        "***",
        "[]",
        "\\noindent",
        "error ",
    ];
    let line = line.trim_ascii();
    let (word, rest) = line.split_at(count_leading(line, |byte| byte.is_ascii_alphabetic()));
    let is_tag = TAGS.iter().any(|tag| tag.as_bytes() == word)
        && rest
            .iter()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ');
    let is_status = matches!(rest, [b'=' | b':', status @ ..] if (1..=3).contains(&status.trim_ascii().len()) && status.trim_ascii().iter().all(u8::is_ascii_digit));
    let ends_series =
        line.starts_with(b"Name: ") && memchr::memmem::find(line, b", dtype: ").is_some();
    let is_typesetting = matches!(line, b".LP" | b".DS L" | b".DE" | b"....")
        || (line.starts_with(b"[cols=\"") || line.starts_with(b"[options=\""))
            && !line.contains(&b' ')
            && !line.contains(&b'|');
    is_tag
        || is_typesetting
        || is_status
        || ends_series
        || is_row_count(line)
        || rest.starts_with(b":") && is_one_of(word, NOTICES)
        || line.ends_with(b":")
        || OPENINGS
            .iter()
            .any(|opening| starts_with_ignoring_case(line, opening.as_bytes()))
}

/// `(6 rows)`, `6 rows in set`, `[6 rows x 2 columns]`, and the same in other languages.
pub fn is_row_count(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let inner = line
        .strip_prefix(b"(")
        .or_else(|| line.strip_prefix(b"["))
        .unwrap_or(line);
    let (digits, rest) = inner.split_at(count_leading(inner, |byte| byte.is_ascii_digit()));
    let Some(words) = rest.strip_prefix(b" ").filter(|_| !digits.is_empty()) else {
        return false;
    };
    let (word, rest) = words.split_at(count_leading(words, is_word));
    is_one_of(word, &["row", "rows", "shown"])
        && (word[0].is_ascii_lowercase() || rest.starts_with(b"(s)"))
        || line.starts_with(b"(") && rest == b")" && !word.first().is_some_and(u8::is_ascii_digit)
}
