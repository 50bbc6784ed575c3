//! What can be said of SQL from its words alone, for text that need not or cannot be parsed.

use std::collections::BTreeSet;

use super::Names;

/// Bounds the memory that a dump's worth of distinct words can take.
const MAX_NAMES: usize = 50_000;
const MAX_NAME_BYTES: usize = 128;

/// Statements that begin with one of these print no table data and define nothing that does.
const SILENT: &str = "abort analyze attach begin checkpoint close comment commit deallocate \
    desc describe detach discard drop end flush grant install listen load lock refresh reindex \
    release reset revoke rollback savepoint start truncate unlock use vacuum";
const RETURNING: &str = "select with from table values summarize pivot unpivot call exec execute \
    fetch show pragma explain";
const WRITING: &str = "insert update delete merge replace create alter copy set declare prepare do";
/// Words that the grammar uses and that also read as a personal column's name.
const KEYWORDS: &str = "first last";

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn is_separator(character: char) -> bool {
    character.is_ascii() && !is_word_byte(character as u8)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// The word at the very start of `text`, which may be empty.
pub fn first_word(text: &str) -> &str {
    text.split(is_separator).next().unwrap_or_default()
}

pub fn has_word(text: &str, wanted: &str) -> bool {
    words(text).any(|word| word.eq_ignore_ascii_case(wanted))
}

/// Whether `word` is in a space-separated list, in any letter case.
pub fn listed(list: &str, word: &str) -> bool {
    // By bytes, since a search for a `char` costs more to set up than these short words to read.
    let mut items = list.as_bytes().split(|byte| *byte == b' ');
    items.any(|item| item.eq_ignore_ascii_case(word.as_bytes()))
}

fn verb(statement: &str) -> &str {
    words(statement).next().unwrap_or_default()
}

/// Whether the first word, after any comments, is one that starts a statement.
pub fn starts_like_sql(text: &str) -> bool {
    let mut rest = text.trim_start_matches('\u{feff}');
    loop {
        rest = rest.trim_start_matches(|next: char| next.is_whitespace() || "(;".contains(next));
        let end = match rest.as_bytes() {
            [b'-', b'-', ..] | [b'#', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => break,
        };
        rest = rest.split_once(end).map_or("", |(_, after)| after);
    }
    let verb = first_word(rest);
    [SILENT, RETURNING, WRITING]
        .iter()
        .any(|list| listed(list, verb))
}

pub fn may_return_rows(statement: &str) -> bool {
    listed(RETURNING, verb(statement))
        || words(statement).any(|word| listed("returning output stdout", word))
}

/// Whether a statement is sure to print no rows and to move no column's data into another. The
/// bulk of a dump is such, and is spared the parser.
pub fn is_silent(statement: &str) -> bool {
    let verb = verb(statement);
    (listed(SILENT, verb) || listed("insert replace", verb))
        && !words(statement).any(|word| {
            matches!(word.len(), 4..=9)
                && listed("select returning output exec execute call print", word)
        })
}

impl Names {
    /// Adds the words of a statement. Those in strings count, as JSON keys or as nested SQL.
    pub(super) fn add(&mut self, statement: &str) {
        let mut names_table = false;
        for chunk in
            statement.split(|next: char| next.is_whitespace() || matches!(next, ',' | '(' | ')'))
        {
            let Some(last) = words(chunk).last() else {
                continue;
            };
            if names_table && !listed("select lateral only table if", last) {
                insert(&mut self.tables, super::from::table_name(chunk));
            }
            // A table's name may be a column's too: `extract(year FROM birth_date)`.
            let names = words(chunk).filter(|word| !listed(KEYWORDS, word));
            names.for_each(|word| insert(&mut self.columns, word));
            names_table = listed("from join update into table pivot unpivot only", last);
        }
        let kinds = [&['"'][..], &['`'], &['[', ']']].into_iter();
        for quotes in kinds.filter(|quotes| statement.contains(quotes[0])) {
            let quoted = statement.split(quotes).skip(1).step_by(2);
            quoted.for_each(|name| insert(&mut self.columns, name));
        }
    }

    /// Whether names may have been left out.
    pub(super) fn is_full(&self) -> bool {
        self.columns.len().max(self.tables.len()) >= MAX_NAMES
    }

    pub(super) fn add_outside_strings(&mut self, statement: &str) {
        let outside = statement.split('\'').step_by(2);
        outside.for_each(|part| self.add(part));
    }
}

fn insert(names: &mut BTreeSet<String>, name: &str) {
    let is_name = name.len() <= MAX_NAME_BYTES && name.starts_with(|c: char| !c.is_numeric());
    if is_name && names.len() < MAX_NAMES && !names.contains(name) {
        names.insert(name.to_owned());
    }
}
