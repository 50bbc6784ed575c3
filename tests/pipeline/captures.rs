//! Real output of database clients and MCP servers, as captured and as pipes and people alter it.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{faults, redact_bytes, redact_with};

#[derive(Deserialize)]
pub struct Capture {
    pub name: String,
    file: String,
    kind: String,
    pub sql: Option<String>,
    pub needs_sql: bool,
    pub hide: Vec<String>,
    pub keep: Vec<String>,
}

fn folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
}

pub fn captures() -> Vec<Capture> {
    let captures: Vec<Capture> =
        serde_json::from_slice(&std::fs::read(folder().join("cases.json")).unwrap()).unwrap();
    assert_eq!(captures.len(), 70);
    captures
}

impl Capture {
    /// What a client printed, or the text of an MCP result.
    pub fn text(&self) -> String {
        let raw = std::fs::read_to_string(folder().join(&self.file)).unwrap();
        if self.kind != "mcp-result" {
            return raw;
        }
        let message: Value = serde_json::from_str(&raw).unwrap();
        let result = &message["result"];
        let blocks = result["content"]
            .as_array()
            .or(result["contents"].as_array());
        match blocks {
            Some(blocks) => blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect::<Vec<_>>()
                .join("\n"),
            None => message["error"]["message"].as_str().unwrap().to_owned(),
        }
    }

    pub fn needed_sql(&self) -> Option<&str> {
        self.sql.as_deref().filter(|_| self.needs_sql)
    }
}

/// Fails with every capture for which `check` finds something.
#[track_caller]
pub fn each_capture(check: impl Fn(&Capture, &str) -> Vec<String>) {
    let found = |capture: &Capture| {
        let faults = check(capture, &capture.text());
        (!faults.is_empty()).then(|| format!("{}: {}", capture.name, faults.join(", ")))
    };
    let failures: Vec<_> = captures().iter().filter_map(found).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn judged(capture: &Capture, input: &str, sql: Option<&str>) -> Vec<String> {
    let output = redact_with(input, sql);
    let mut found = faults(&output, &capture.hide, &capture.keep);
    let is_json = |text: &str| {
        serde_json::from_str::<Value>(text).is_ok_and(|value| value.is_object() || value.is_array())
    };
    if is_json(input) && !is_json(&output) {
        found.push("no longer JSON".to_owned());
    }
    if capture.hide.is_empty() && output != input {
        found.push("changed with nothing to hide".to_owned());
    }
    found
}

#[test]
fn hide_and_keep_with_only_the_sql_that_is_needed() {
    each_capture(|capture, text| judged(capture, text, capture.needed_sql()));
}

#[test]
fn hide_and_keep_with_all_their_sql() {
    each_capture(|capture, text| judged(capture, text, capture.sql.as_deref()));
}

/// Altering the input and then redacting must give what redacting and then altering does.
#[track_caller]
fn commutes(alter: impl Fn(&str) -> Vec<u8>) {
    each_capture(|capture, text| {
        let redact = |input: &[u8]| redact_bytes(input, capture.needed_sql());
        let expected = alter(&String::from_utf8(redact(text.as_bytes())).unwrap());
        let actual = redact(&alter(text));
        let lines = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes)
                .split('\n')
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let difference = lines(&actual)
            .into_iter()
            .zip(lines(&expected))
            .find(|(actual, expected)| actual != expected);
        let fault = (actual != expected).then(|| format!("{difference:?}"));
        fault.into_iter().collect()
    });
}

#[test]
fn crlf_changes_nothing_else() {
    commutes(|text| text.replace('\n', "\r\n").into_bytes());
}

#[test]
fn a_byte_order_mark_changes_nothing_else() {
    commutes(|text| format!("\u{feff}{text}").into_bytes());
}

#[test]
fn utf16_changes_nothing_else() {
    commutes(|text| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    });
    commutes(|text| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect()
    });
}

#[test]
fn a_title_and_blank_lines_change_nothing_else() {
    commutes(|text| format!("Results for today:\n\n{text}\n\n").into_bytes());
}

#[test]
fn numbered_lines_hide_and_keep_the_same() {
    each_capture(|capture, text| {
        let numbered = text
            .split_inclusive('\n')
            .zip(1..)
            .map(|(line, number)| format!("{number:6}\t{line}"));
        let output = redact_with(&numbered.collect::<String>(), capture.needed_sql());
        faults(&output, &capture.hide, &capture.keep)
    });
}

#[test]
fn colour_codes_hide_and_keep_the_same() {
    let word = regex::Regex::new(r"\w{3}").unwrap();
    let code = regex::Regex::new("\x1b\\[[0-9;]*[mK]").unwrap();
    each_capture(|capture, text| {
        let coloured = word.replace_all(text, "\x1b[01;31m\x1b[K$0\x1b[m");
        let output =
            String::from_utf8(redact_bytes(coloured.as_bytes(), capture.needed_sql())).unwrap();
        assert_eq!(
            code.find_iter(&output).count(),
            code.find_iter(&coloured).count()
        );
        faults(&code.replace_all(&output, ""), &capture.hide, &capture.keep)
    });
}

#[test]
fn no_first_lines_leak() {
    each_capture(|capture, text| {
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        let leaks = |end: usize| {
            let output = redact_bytes(&text.as_bytes()[..end], capture.sql.as_deref());
            faults(&String::from_utf8_lossy(&output), &capture.hide, &[""])
                .into_iter()
                .map(move |fault| format!("{fault} at {end}"))
        };
        ends.flat_map(leaks).take(4).collect()
    });
}

#[test]
fn no_last_lines_leak_when_the_sql_is_known() {
    each_capture(|capture, text| {
        let starts = text
            .match_indices('\n')
            .map(|(at, _)| at + 1)
            .filter(|_| capture.sql.is_some());
        let leaks = |start: usize| {
            let output = redact_bytes(&text.as_bytes()[start..], capture.sql.as_deref());
            faults(&String::from_utf8_lossy(&output), &capture.hide, &[""])
                .into_iter()
                .map(move |fault| format!("{fault} from {start}"))
        };
        starts.flat_map(leaks).take(4).collect()
    });
}

#[test]
fn redacting_twice_changes_nothing() {
    each_capture(|capture, text| {
        let once = redact_bytes(text.as_bytes(), capture.needed_sql());
        let twice = redact_bytes(&once, capture.needed_sql());
        let lines = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes)
                .lines()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        lines(&once)
            .into_iter()
            .zip(lines(&twice))
            .filter(|(once, twice)| once != twice)
            .map(|pair| format!("{pair:?}"))
            .take(1)
            .collect()
    });
}
