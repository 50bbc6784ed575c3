//! Look-ahead for results that list their column names apart from positional rows.

use super::lexer::{Lexer, Place, Token};
use crate::format::input::{Input, Step, Supply, is_one_of};
use crate::format::{Cell, LOOK_AHEAD};

/// Looking further in from each level of a deep document would be quadratic.
const DEEPEST_PROBE: usize = 32;
const HEADER_KEYS: &[&str] = &[
    "columns",
    "cols",
    "headers",
    "header",
    "keys",
    "fields",
    "column_names",
    "columnNames",
    "fieldNames",
    "meta",
    "schema",
    "rowType",
    "metaData",
    "columnMetadata",
    "columnInfo",
    "columnHeaders",
    "description",
];
const NAME_KEYS: &[&str] = &[
    "name",
    "column_name",
    "columnName",
    "column",
    "field",
    "key",
    "label",
    "title",
];
const ROWS_KEYS: &[&str] = &[
    "rows",
    "records",
    "results",
    "result",
    "data",
    "values",
    "data_array",
    "rowset",
];
/// Keys under which one row's cells stand: BigQuery, Neo4j, Athena and others.
const ROW_KEYS: &[&str] = &["f", "row", "data", "cells", "values"];

pub fn may_hold_header(key: &[u8]) -> bool {
    is_one_of(key, HEADER_KEYS)
}

pub fn may_hold_rows(key: &[u8]) -> bool {
    is_one_of(key, ROWS_KEYS)
}

pub fn may_hold_one_row(key: &[u8]) -> bool {
    is_one_of(key, ROW_KEYS)
}

/// A lexer that ends at the limit of the look-ahead, or at a pause.
struct Probe<'a>(Lexer<'a>);

impl<'a> Probe<'a> {
    fn new(input: Input<'a>, at: usize) -> Self {
        let input = match input.bytes.get(..at + LOOK_AHEAD) {
            Some(window) => Input::whole(window),
            None => input,
        };
        Self(Lexer { input, at })
    }

    /// The next token, and the depth of containers after it. `None` once depth falls below zero.
    fn next(&mut self, depth: &mut usize) -> Step<Option<Token>> {
        let token = self.0.next(Place {
            bare_key: true,
            by_line: false,
        })?;
        match token {
            Token::End => return Ok(None),
            Token::Open(_) | Token::Call(_) if *depth > DEEPEST_PROBE => return Ok(None),
            Token::Close if *depth == 0 => return Ok(None),
            Token::Close => *depth -= 1,
            Token::Open(_) | Token::Call(_) => *depth += 1,
            _ => {}
        }
        Ok(Some(token))
    }
}

/// The column names in the array whose content starts at `at`: strings, objects with a name, or
/// tuples that start with one. Empty if it holds anything else.
pub fn names(input: Input, at: usize) -> Step<Vec<Vec<u8>>> {
    let (mut probe, mut depth) = (Probe::new(input, at), 0);
    let mut names: Vec<Vec<u8>> = Vec::new();
    // How good a name the next value would be, and how good this item's is. Lower is better.
    let (mut offered, mut taken) = (Some(0), usize::MAX);
    while let Some(token) = probe.next(&mut depth)? {
        match token {
            Token::Open(bracket) if depth == 1 => {
                names.push(Vec::new());
                (offered, taken) = ((bracket != b'{').then_some(0), usize::MAX);
            }
            Token::Key(key) if depth == 1 => {
                let key = key.cell().of(input.bytes);
                offered = NAME_KEYS
                    .iter()
                    .position(|name| key.eq_ignore_ascii_case(name.as_bytes()));
            }
            Token::Value(scalar) if depth == 0 && scalar.is_string() => {
                names.push(scalar.cell().value(input.bytes).into())
            }
            Token::Value(_) if depth == 0 => return Ok(Vec::new()),
            Token::Value(scalar) if depth == 1 => {
                if let (Some(rank), Some(name)) = (offered.take(), names.last_mut())
                    && rank < taken
                    && scalar.is_string()
                {
                    (*name, taken) = (scalar.cell().value(input.bytes).into(), rank);
                }
            }
            _ => {}
        }
    }
    if names.iter().all(Vec::is_empty) {
        names.clear();
    }
    Ok(names)
}

/// The names of a header that follows the rows, as it does when keys are sorted, and how many
/// bytes were searched. `at` is inside the first row, and `objects` are around its array.
pub fn later_names(input: Input, at: usize, objects: usize) -> Step<(Vec<Vec<u8>>, usize)> {
    let search = || {
        let (mut probe, mut depth, mut keyed) = (Probe::new(input, at), objects + 1, false);
        while let Some(token) = probe.next(&mut depth)? {
            if keyed && matches!(token, Token::Open(b'[')) {
                let names = names(input, probe.0.at)?;
                if !names.is_empty() {
                    return Ok((names, 0));
                }
            }
            keyed = matches!(token, Token::Key(key) if depth <= 3 && may_hold_header(key.cell().of(input.bytes)));
        }
        Ok((Vec::new(), probe.0.at - at))
    };
    search().or_else(|wait| {
        if input.supply == Supply::Paused {
            Ok((Vec::new(), 0))
        } else {
            Err(wait)
        }
    })
}

/// The items of the row whose content starts at `at`; `None` stands for a container.
pub fn first_row(input: Input, at: usize) -> Step<Vec<Option<Cell>>> {
    let (mut probe, mut depth) = (Probe::new(input, at), 0);
    let mut items = Vec::new();
    while let Some(token) = probe.next(&mut depth)? {
        match token {
            Token::Value(scalar) if depth == 0 => items.push(Some(scalar.cell())),
            // A list of lists is no row, and looking through it at each level would be quadratic.
            Token::Open(b'[' | b'(') if items.is_empty() => break,
            Token::Open(_) | Token::Call(_) if depth == 1 => items.push(None),
            _ => {}
        }
    }
    Ok(items)
}
