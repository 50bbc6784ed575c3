//! The promises, over seeded random input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::captures::captures;
use crate::support::{as_text_block, in_chunks, redact_bytes};

fn seeded(cases: u32) -> Config {
    let defaults = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        defaults.cases
    } else {
        cases
    };
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..defaults
    }
}

/// The punctuation of every format, and words that readers look for.
const SYNTAX: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "'",
    ",",
    ", ",
    ";",
    ":",
    ": ",
    "=",
    " = ",
    "|",
    " | ",
    "\t",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\r",
    " ",
    "  ",
    "\\",
    "\\\"",
    "+",
    ".",
    "- ",
    "---",
    "-+-",
    "+--+",
    "│",
    "─┼─",
    "<a>",
    "</a>",
    "<tr>",
    "<td>",
    "<th>",
    "<a b=\"",
    "<!--",
    ">",
    "&amp;",
    "\x1b[31m",
    "     1\t",
    "-[ RECORD 1 ]",
    "*** 1. row ***",
    "id",
    "rows",
    "columns",
    "status",
    "value",
    "7",
    "1.10e",
    "é",
    "森",
    "null",
    "INSERT INTO t VALUES (",
    "CREATE TABLE t (",
    "COPY t (id) FROM stdin;\n",
    "Key (",
    ")=(",
    "(2 rows)",
    "\\begin{tabular}{c|l}",
    " & ",
    " \\\\",
    "\\raggedright{",
    "|====",
    "<l|",
    ".TS",
    "BEGIN:VCARD",
    "dn: o=",
    "import os",
    "\u{feff}",
];

fn soup(extra: &'static [&'static str]) -> impl Strategy<Value = String> {
    let token = prop::sample::select([SYNTAX, extra].concat());
    prop::collection::vec(token, 0..40).prop_map(|tokens| tokens.concat())
}

const PERSONAL: &[&str] = &[
    "email",
    "surname",
    "\"address\"",
    "name",
    "Vash",
    " qx.vash@example.com ",
    "Failing row contains (",
];
const SQL: &[Option<&str>] = &[
    None,
    None,
    Some("SELECT id, surname FROM t"),
    Some("SELECT surname FROM t"),
    Some("SELECT * FROM customers"),
];

/// A capture with a few stretches replaced by other syntax.
fn damaged_capture() -> impl Strategy<Value = (Vec<u8>, Option<String>)> {
    let captures: Vec<_> = captures()
        .iter()
        .map(|capture| (capture.text().into_bytes(), capture.sql.clone()))
        .collect();
    let change = (
        any::<prop::sample::Index>(),
        0..20_usize,
        prop::sample::select(SYNTAX),
    );
    (
        prop::sample::select(captures),
        prop::collection::vec(change, 1..4),
    )
        .prop_map(|((mut text, sql), changes)| {
            for (at, length, token) in changes {
                let at = at.index(text.len().max(1)).min(text.len());
                text.splice(at..(at + length).min(text.len()), token.bytes());
            }
            (text, sql)
        })
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        soup(PERSONAL).prop_map(Value::from),
        Just(json!(4_111_111_111_111_111_u64)),
        any::<i32>().prop_map(Value::from),
        Just(Value::Null),
    ];
    let key = prop::sample::select(
        &[
            "id", "email", "name", "rows", "columns", "key", "value", "f", "a b\"", "",
        ][..],
    );
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner.clone()), 0..4).prop_map(Value::from_iter),
            inner.prop_map(|value| Value::from(value.to_string())),
        ]
    })
}

fn skeleton(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(skeleton).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), skeleton(member)))
            .collect(),
        other => other.is_null().into(),
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn syntax_with_nothing_to_hide_is_unchanged(input in soup(&[])) {
        prop_assert_eq!(String::from_utf8(redact_bytes(input.as_bytes(), None)).unwrap(), input);
    }

    #[test]
    fn an_email_never_survives_whatever_surrounds_it(before in soup(PERSONAL), after in soup(PERSONAL), sql in prop::sample::select(SQL)) {
        let input = format!("{before} qx.vash@example.com {after}");
        let output = String::from_utf8(redact_bytes(input.as_bytes(), sql)).unwrap();
        prop_assert!(!output.contains("qx.vash"), "{output:?}");
        let block = as_text_block(&input, sql);
        prop_assert!(!block.contains("qx.vash"), "{block:?}");
    }

    #[test]
    fn chunking_changes_nothing(input in soup(PERSONAL), sql in prop::sample::select(SQL), size in 1..5_usize) {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        prop_assert_eq!(text(in_chunks(input.as_bytes(), sql, size)), text(redact_bytes(input.as_bytes(), sql)));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn chunking_changes_nothing_in_damaged_captures((input, sql) in damaged_capture(), size in 5..200_usize) {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        prop_assert_eq!(text(in_chunks(&input, sql.as_deref(), size)), text(redact_bytes(&input, sql.as_deref())));
    }

    #[test]
    fn json_keeps_its_shape(value in json_value(), pretty: bool, sql in prop::sample::select(SQL)) {
        let value = json!([value]);
        let input = if pretty { format!("{value:#}") } else { value.to_string() };
        let output = String::from_utf8(redact_bytes(input.as_bytes(), sql)).unwrap();
        let parsed = serde_json::from_str::<Value>(&output).map(|parsed| skeleton(&parsed));
        prop_assert_eq!(parsed.ok(), Some(skeleton(&value)), "{} from {}", output, input);
        prop_assert!(!output.contains("qx.vash"), "{output}");
    }

    #[test]
    fn csv_keeps_its_rows_and_harmless_cells(notes in prop::collection::vec(soup(PERSONAL), 1..4), delimiter in prop::sample::select(&b",;\t|"[..])) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["id", "notes", "surname", "status"]).unwrap();
        for note in &notes {
            writer.write_record(["7001", note, "Oddle, \"Jr\"", "active"]).unwrap();
        }
        let output = redact_bytes(&writer.into_inner().unwrap(), None);
        let rows: Vec<_> = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(&*output).into_records().collect();
        prop_assert_eq!(rows.len(), notes.len());
        for row in rows {
            let cells = row.ok().map(|row| [0, 2, 3].map(|position| row[position].to_owned()));
            prop_assert_eq!(cells, Some(["7001", "[PII:name]", "active"].map(String::from)), "{:?}", String::from_utf8_lossy(&output));
        }
    }
}
