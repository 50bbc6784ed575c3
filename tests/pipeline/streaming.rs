//! What goes out when, where the summary goes, and the limits.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::time::Duration;

use gate::config::Policy;
use gate::redact::{Error, Limit, MAX_RECORD_BYTES, Plan, Redactor, Source, Stream};

use crate::support::{Parts, plan, redact_bytes, stream, without_summary};

const PAUSE: &[u8] = b"";

/// A source and a sink in one, which notes what had been written when the source was asked for its second part.
struct Watched<'a> {
    parts: Parts<'a>,
    written: &'a RefCell<Vec<u8>>,
    before_last: &'a RefCell<Vec<u8>>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.parts.0.front() == Some(&PAUSE) {
            self.before_last.replace(self.written.borrow().clone());
        }
        self.parts.read(buffer)
    }
}

impl Source for Watched<'_> {
    fn ready(&mut self, wait: Duration) -> io::Result<bool> {
        self.parts.ready(wait)
    }
}

struct Shared<'a>(&'a RefCell<Vec<u8>>);

impl Write for Shared<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What is shown while the source pauses after `first`, and all that is shown once `rest` has come.
fn around_pause(first: &str, rest: &str) -> (String, String) {
    let (written, before_last) = (RefCell::default(), RefCell::default());
    let parts = Parts([first.as_bytes(), PAUSE, rest.as_bytes()].into());
    let source = Watched {
        parts,
        written: &written,
        before_last: &before_last,
    };
    Redactor::new(&Policy::default(), &Plan::default())
        .stream(source, Stream::Stdout, Shared(&written))
        .unwrap();
    (
        String::from_utf8(before_last.take()).unwrap(),
        String::from_utf8(written.take()).unwrap(),
    )
}

#[test]
fn complete_lines_go_out_while_the_source_pauses() {
    for (first, shown) in [
        ("mail to a@example.com\n", "mail to [PII:email]\n"),
        ("{\"email\":\"x\"}\n", "{\"email\":\"[PII:email]\"}\n"),
        (
            "data: {\"email\":\"x\"}\n\n",
            "data: {\"email\":\"[PII:email]\"}\n\n",
        ),
        ("id,surname\n1,Vash\n", "id,surname\n1,[PII:name]\n"),
        ("id: 1\nsurname: Vash\n", "id: 1\nsurname: \"[PII:name]\"\n"),
        (
            " id | surname \n----+---------\n  1 | Vash\n",
            " id | surname \n----+---------\n  1 | [PII:name]\n",
        ),
        (
            "<a><surname>Vash</surname></a>\n",
            "<a><surname>[PII:name]</surname></a>\n",
        ),
        (
            "INSERT INTO t (surname) VALUES ('Vash');\n",
            "INSERT INTO t (surname) VALUES ('[PII:name]');\n",
        ),
        ("7\n", "7\n"),
    ] {
        assert_eq!(around_pause(first, "more\n").0, shown);
    }
}

#[test]
fn a_pause_inside_a_value_splits_nothing() {
    for (first, rest, all) in [
        (
            "mail to ann@exa",
            "mple.com now\n",
            "mail to [PII:email] now\n",
        ),
        (
            "[{\"name\":\"qx\",",
            "\"email\":null}]",
            "[{\"name\":\"[PII:name]\",\"email\":null}]",
        ),
        (
            "[{\"name\":\"Lamp\",",
            "\"price\":1}]",
            "[{\"name\":\"Lamp\",\"price\":1}]",
        ),
        (
            " id | x9 | surname \n",
            "----+----+---------\n  1 | a  | Vash\n",
            " id | x9 | surname \n----+----+---------\n  1 | a  | [PII:name]\n",
        ),
    ] {
        assert_eq!(around_pause(first, rest).1, all);
    }
}

#[test]
fn an_undecided_column_is_masked_when_the_source_pauses() {
    let rows = "1|Ilyarra Vashtenko|a\n";
    assert_eq!(
        around_pause(rows, "2|Zephyrine Oddle|z@example.com\n").0,
        "1|[PII:name]|a\n"
    );
}

#[test]
fn the_summary_is_the_last_member_of_a_lone_object() {
    let summary = r#""_gate_summary":{"redacted":1,"types":["email"],"warnings":[]}"#;
    for (input, expected) in [
        (
            "{\"email\":\"x\"}\n",
            format!("{{\"email\":\"[PII:email]\",{summary}}}\n"),
        ),
        (
            "{\n \"a\": [{\"email\": \"x\"}]\n}",
            format!("{{\n \"a\": [{{\"email\": \"[PII:email]\"}}],{summary}\n}}"),
        ),
        ("{\"id\":1}", "{\"id\":1}".to_owned()),
        (
            "[{\"email\":\"x\"}]",
            "[{\"email\":\"[PII:email]\"}]".to_owned(),
        ),
        (
            "{\"email\":\"x\"}\n{\"id\":1}\n",
            "{\"email\":\"[PII:email]\"}\n{\"id\":1}\n".to_owned(),
        ),
        ("{'email': 'x'}", "{'email': '[PII:email]'}".to_owned()),
        (
            "see {\"email\":\"x\"}",
            "see {\"email\":\"[PII:email]\"}".to_owned(),
        ),
    ] {
        for size in [1, 1000] {
            let (output, said) = stream(
                &Policy::default(),
                None,
                Parts(input.as_bytes().chunks(size).collect()),
            );
            assert_eq!(String::from_utf8(output).unwrap(), expected);
            assert_eq!(said.embedded, expected.contains("_gate_summary"), "{input}");
        }
    }
}

#[test]
fn invalid_utf8_and_odd_utf16_stay() {
    assert_eq!(
        redact_bytes(b"\xff\xc3 a@example.com \x80\n", None),
        b"\xff\xc3 [PII:email] \x80\n"
    );
    assert_eq!(
        redact_bytes(b"id,surname\n1,M\xfcller\n\xe9", None),
        b"id,surname\n1,[PII:name]\n[PII:name]"
    );
    let lone_surrogate_and_half = b"\xff\xfea\0\x3d\xd8b\0c";
    assert_eq!(
        redact_bytes(lone_surrogate_and_half, None),
        lone_surrogate_and_half
    );
}

#[test]
fn columns_named_in_a_legacy_code_page_are_masked_with_a_warning() {
    let (output, summary) = stream(
        &Policy::default(),
        None,
        &b"id;Pr\xe9nom;total\n1;Zdenek;5\n"[..],
    );
    assert_eq!(output, b"id;Pr\xe9nom;total\n1;[PII:value];5\n");
    assert!(summary.warnings[0].contains("not UTF-8"));
}

#[test]
fn a_denylist_entry_never_masks_less() {
    let policy = Policy::from_yaml("pii: {column_denylist: [last_name, tier]}").unwrap();
    let input = br#"[{"last_name":"Xylqor","name":"qx","x":"ask Xylqor","tier":"gold"}]"#;
    let expected = br#"[{"last_name":"[PII:name]","name":"[PII:name]","x":"ask [PII:name]","tier":"[PII:tier]"}]"#;
    assert_eq!(stream(&policy, None, &input[..]).0, expected);
}

#[test]
fn a_whole_document_may_be_utf16() {
    let utf16 =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let redacted = Redactor::new(&Policy::default(), &Plan::default())
        .document(&utf16("\u{feff}id,full_name\n1,Zoë Qx\n"));
    assert_eq!(
        redacted.unwrap().bytes(),
        utf16("\u{feff}id,full_name\n1,[PII:name]\n")
    );
}

#[test]
fn a_custom_template_is_escaped_for_each_format() {
    let policy =
        Policy::from_yaml("pii:\n  include_summary: false\n  redaction: '<\"{type}\",>'").unwrap();
    for (input, expected) in [
        (
            r#"{"p":"{\"email\":1234}"}"#,
            r#"{"p":"{\"email\":\"<\\\"email\\\",>\"}"}"#,
        ),
        ("id,email\n1,\"xy\"\n", "id,email\n1,\"<\"\"email\"\",>\"\n"),
        ("id,email\n1,xy\n", "id,email\n1,<\"email\"_>\n"),
        (
            "<email>xy</email>",
            "<email>&lt;&quot;email&quot;,&gt;</email>",
        ),
    ] {
        assert_eq!(
            String::from_utf8(stream(&policy, None, input.as_bytes()).0).unwrap(),
            expected
        );
    }
}

#[test]
fn more_keys_than_are_remembered_are_still_classified() {
    let name = |number: usize| {
        format!("{number:x}").replace(|digit: char| digit.is_ascii_digit(), "z")
            + &"q".repeat(number % 97)
            + &(number % 1000).to_string()
    };
    let members: String = (0..6000)
        .map(|number| format!(r#""k{}":{{"surname":"Vash","tier":"gold"}},"#, name(number)))
        .collect();
    let output = String::from_utf8(redact_bytes(
        format!(r#"{{{members}"email":"x"}}"#).as_bytes(),
        None,
    ))
    .unwrap();
    assert_eq!(
        output
            .matches(r#"{"surname":"[PII:name]","tier":"gold"}"#)
            .count(),
        6000
    );
    assert!(output.ends_with(r#""email":"[PII:email]"}"#));
}

#[test]
fn input_past_a_limit_is_withheld() {
    let run = |input: &[u8]| {
        let mut output = Vec::new();
        let result = Redactor::new(&without_summary(), &Plan::default()).stream(
            input,
            Stream::Stdout,
            &mut output,
        );
        (result, output)
    };
    let deep = |depth: usize| {
        format!(
            "{}\"a@example.com\"{}",
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(
        run(deep(300).as_bytes()).1,
        deep(300).replace("a@example.com", "[PII:email]").as_bytes()
    );
    let (result, output) = run(deep(5000).as_bytes());
    assert!(matches!(result, Err(Error::Limit(Limit::Nesting))) && output.is_empty());

    let long = [
        b"first\n".as_slice(),
        &vec![b'x'; MAX_RECORD_BYTES + (1 << 20)],
    ]
    .concat();
    let (result, output) = run(&long);
    assert!(matches!(result, Err(Error::Limit(Limit::RecordSize))));
    assert_eq!(output, b"first\n");
}

#[test]
fn decisions_name_columns_and_rules_but_no_value() {
    let policy = Policy::default();
    let plan = plan(
        Some("SELECT id, surname AS x, notes, fax FROM staff"),
        &policy,
    );
    let input = "id,x,notes,fax\n7001,Vash,to a@example.com,\n{\"b@example.com\":1}\n";
    let redacted = Redactor::new(&policy, &plan)
        .explaining()
        .document(input.as_bytes())
        .unwrap();
    let decisions = redacted.summary().decisions.join("\n");
    for expected in [
        "id: kept",
        "x: masked as name (",
        "notes: a match masked as email (",
        "fax: ",
    ] {
        assert!(
            decisions.contains(expected),
            "{expected} is not in {decisions}"
        );
    }
    assert!(
        !["7001", "Vash", "example"]
            .iter()
            .any(|value| decisions.contains(value)),
        "{decisions}"
    );
}
