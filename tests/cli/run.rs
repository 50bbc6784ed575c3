//! `gate run`: what comes out, and what the config makes of a command.

use crate::support::{Run, Scratch, assert_masked};

const ROW: &str = r#"{"id":7,"email":"orla@example.com","total":1.10}"#;

#[test]
fn an_object_carries_its_summary() {
    let scratch = Scratch::new();
    let ran = scratch.gate(&["run"]).feed(format!("{ROW}\n"));
    insta::assert_snapshot!(scratch.show(&ran), @r#"
    exit 0
    --- stdout
    {"id":7,"email":"[PII:email]","total":1.10,"_gate_summary":{"redacted":1,"types":["email"],"warnings":[]}}
    --- stderr
    "#);
}

#[test]
fn both_streams_are_filtered_and_stay_apart() {
    let scratch = Scratch::new();
    let script = "cat; echo 'no mailbox bram@example.org' >&2; exit 3";
    let mut command = scratch.gate(&["run", "--", "sh", "-c", script]);
    let ran = command.feed(format!("[{ROW}]\n"));
    insta::assert_snapshot!(scratch.show(&ran), @r#"
    exit 3
    --- stdout
    [{"id":7,"email":"[PII:email]","total":1.10}]
    --- stderr
    no mailbox [PII:email]
    {"_gate_summary":{"redacted":2,"types":["email"],"warnings":[]}}
    "#);
}

#[test]
fn output_with_nothing_to_hide_is_unchanged() {
    let scratch = Scratch::new();
    let nested = format!("{}{}", "[".repeat(300), "]".repeat(300));
    for input in [
        &b""[..],
        br#"{"a":1.10, "b":123456789012345678901234567890,"c":1e400,"d":NaN,"e":"\ud83d"}"#,
        b"\xef\xbb\xbfid,status\r\n1,\xff\xfe\r\n\0no line end",
        nested.as_bytes(),
    ] {
        for arguments in [&["run"][..], &["run", "cat"]] {
            let ran = scratch.gate(arguments).feed(input).success();
            assert_eq!((&ran.stdout_bytes[..], &ran.stderr[..]), (input, ""));
        }
    }
}

#[test]
fn sql_shows_what_an_alias_holds() {
    let sql = "-- report\nSELECT id, last_name AS tag FROM customers";
    let scratch = Scratch::new();
    let mut command = scratch.gate(&["run", "--sql", sql, "--verbose"]);
    let ran = command.feed(r#"[{"id":101,"tag":"Xylqor"}]"#).success();
    assert_eq!(ran.stdout, r#"[{"id":101,"tag":"[PII:name]"}]"#);
    assert_masked(&ran.stderr, &["Xylqor"], &["gate: ", "name"]);
}

#[test]
fn a_rejected_query_does_not_run() {
    let scratch = Scratch::new();
    scratch.config("pii: {action: reject}");
    let sql = "--sql=SELECT email FROM customers";
    let ran = scratch.gate(&["run", sql, "touch", "ran"]).run();
    assert_eq!(ran.code, 1);
    assert_masked(&ran.stderr, &[], &["`email`", "hint: "]);
    assert!(!scratch.path("project/ran").exists());
}

#[test]
fn words_reach_the_command_as_they_are() {
    let scratch = Scratch::new();
    scratch.program("show", r#"printf '<%s>' "$A" "$B" "$@""#);
    let words = [
        "A=1=2", "B=", "show", "C=3", "--sql", "--", "$x *", "", "-h",
    ];
    for start in [&["run"][..], &["run", "--"]] {
        let ran = scratch.gate(start).args(words).run().success();
        assert_eq!(ran.stdout, "<1=2><><C=3><--sql><--><$x *><><-h>");
    }
    assert_eq!(scratch.gate(&["run", "A=1"]).run().code, 1);
}

#[test]
fn a_missing_program_is_named() {
    let scratch = Scratch::new();
    let ran = scratch.gate(&["run", "no\u{1b}such"]).run();
    insta::assert_snapshot!(scratch.show(&ran), @r"
    exit 1
    --- stdout
    --- stderr
    error: cannot start `no\u{1b}such`
      Caused by: No such file or directory (os error 2)

    hint: check that the program is installed, executable and on the PATH
    ");
}

#[test]
fn a_tools_settings_shape_its_command() {
    let scratch = Scratch::new();
    scratch.config(
        "tools:
           report: {sql_arg: -q, json_tool: report-json, extra_args: [--all]}
           piped: {pipe: 'tr + @; echo note+example.com | tr + @ >&2'}
           bad-pipe: {pipe: 'cat; exit 4'}",
    );
    for name in ["report", "report-json", "curl"] {
        scratch.program(name, &format!(r#"echo {name} "$@""#));
    }
    scratch.program("piped", "echo to orla+example.com; exit 5");
    scratch.program("bad-pipe", "true");
    let run = |words: &[&str]| scratch.gate(&["run", "--"]).args(words).run();
    assert_eq!(run(&["report", "-qx"]).stdout, "report -qx --all\n");
    assert_eq!(
        run(&["report", "-q", "a"]).stdout,
        "report-json --sql a --all\n"
    );
    assert_eq!(
        run(&["report", "-q=a"]).stdout,
        "report-json --sql=a --all\n"
    );
    assert_eq!(run(&["curl", "-q", "x"]).stdout, "curl -q -s -S x\n");
    assert_eq!(run(&["curl", "-fsL", "x"]).stdout, "curl -fsL x\n");
    let piped = run(&["piped"]);
    assert_eq!((piped.code, &piped.stdout[..]), (5, "to [PII:email]\n"));
    assert!(piped.stderr.starts_with("[PII:email]\n"));
    assert_eq!(run(&["bad-pipe"]).code, 4);
}

#[test]
fn the_summary_and_gate_itself_can_be_switched_off() {
    let scratch = Scratch::new();
    for (config, expected) in [
        ("enabled: false", ROW.to_owned()),
        (
            "pii: {include_summary: false, redaction: '<{type}>'}",
            ROW.replace("orla@example.com", "<email>"),
        ),
    ] {
        scratch.config(config);
        for arguments in [&["run"][..], &["run", "cat"]] {
            assert_eq!(scratch.gate(arguments).feed(ROW).all(), expected);
        }
    }
}

#[test]
fn version_is_a_bare_number() {
    let ran = Scratch::new().gate(&["version"]).run().success();
    assert_eq!(ran.stdout, concat!(env!("CARGO_PKG_VERSION"), "\n"));
}
