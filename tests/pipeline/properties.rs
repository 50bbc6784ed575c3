//! The promises, over seeded random input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::captures::captures;
use crate::documents::{FORMATS, Format, HARMLESS, PLANTED};
use crate::support::{as_text_block, faults, in_chunks, redact_bytes, redact_with};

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

fn soup() -> impl Strategy<Value = String> {
    let token = prop::sample::select([SYNTAX, PERSONAL].concat());
    prop::collection::vec(token, 0..40).prop_map(|tokens| tokens.concat())
}

/// Syntax alone. No two words run together into a third, and the digits are too few for a phone.
fn clean_soup() -> impl Strategy<Value = String> {
    let append = |text: String, token: &str| {
        let joins =
            text.ends_with(char::is_alphanumeric) && token.starts_with(char::is_alphanumeric);
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        if digits > 2 && token.starts_with(char::is_numeric) {
            return text;
        }
        text + if joins { " " } else { "" } + token
    };
    prop::collection::vec(prop::sample::select(SYNTAX), 0..40)
        .prop_map(move |tokens| tokens.into_iter().fold(String::new(), append))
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

/// The free text of a table's rows.
fn notes(text: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(text, 1..4)
}

fn format() -> impl Strategy<Value = &'static Format> {
    prop::sample::select(Vec::from_iter(FORMATS))
}

fn redact(input: &str) -> String {
    String::from_utf8(redact_bytes(input.as_bytes(), None)).unwrap()
}

#[test]
fn every_format_hides_the_planted_value_and_keeps_the_rest() {
    for format in FORMATS {
        let output = redact_with(&format.document(&["paid, in full", "it's late"]), None);
        let found = faults(
            &output,
            &[PLANTED],
            &[&HARMLESS[..], &["in full", "late"]].concat(),
        );
        assert!(found.is_empty(), "{format:?}: {found:?} in\n{output}");
    }
}

/// Output may end at any byte, and half of a name is a leak too.
#[test]
fn no_prefix_shows_the_start_of_a_value_whose_label_it_has() {
    for format in FORMATS {
        let document = format.document(&["paid, in full", "it's late"]);
        let label = document.find("surname").unwrap();
        let ends = (0..=document.len()).filter(|_| label < document.find(PLANTED).unwrap());
        for end in ends {
            let output = redact_bytes(&document.as_bytes()[..end], None);
            let output = String::from_utf8_lossy(&output);
            assert!(!output.contains(&PLANTED[..2]), "{format:?}: {output:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_labelled_value_never_survives_whatever_its_neighbours_hold(format in format(), notes in notes(soup())) {
        let output = redact(&format.document(&notes));
        prop_assert!(!output.contains(PLANTED) && output.contains(HARMLESS[0]), "{output:?}");
    }

    #[test]
    fn a_table_with_nothing_to_hide_is_unchanged(format in format(), notes in notes(clean_soup())) {
        let input = format.document(&notes).replace("surname", "product");
        prop_assert_eq!(redact(&input), input);
    }

    #[test]
    fn redacting_twice_changes_nothing(format in format(), mut notes in notes(clean_soup())) {
        notes.push("Write to qx.vash@example.com, or call +1 415 555 0142".to_owned());
        // Only its position tells a bar or a gap in an unquoted value from one between two values. Once
        // a placeholder has pushed the row out, a second pass cannot tell, and masks both sides.
        let is_ambiguous = |next: char| "|│".contains(next) || format.family == "drawn" && next <= ' ';
        let notes = notes.iter().map(|it| it.replace(is_ambiguous, "_"));
        let once = redact(&format.document(&Vec::from_iter(notes)));
        prop_assert_eq!(redact(&once), once);
    }
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        soup().prop_map(Value::from),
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
    fn syntax_with_nothing_to_hide_is_unchanged(input in clean_soup()) {
        prop_assert_eq!(String::from_utf8(redact_bytes(input.as_bytes(), None)).unwrap(), input);
    }

    #[test]
    fn an_email_never_survives_whatever_surrounds_it(before in soup(), after in soup(), sql in prop::sample::select(SQL)) {
        let input = format!("{before} qx.vash@example.com {after}");
        let output = String::from_utf8(redact_bytes(input.as_bytes(), sql)).unwrap();
        prop_assert!(!output.contains("qx.vash"), "{output:?}");
        let block = as_text_block(&input, sql);
        prop_assert!(!block.contains("qx.vash"), "{block:?}");
    }

    #[test]
    fn chunking_changes_nothing(input in soup(), sql in prop::sample::select(SQL), size in 1..5_usize) {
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
    fn csv_keeps_its_rows_and_harmless_cells(notes in notes(soup()), delimiter in prop::sample::select(&b",;\t|"[..])) {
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
