//! The log, `gate retro` and `gate log`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Run, STATE, Scratch, assert_masked};

fn log() -> String {
    format!("{STATE}/stats.jsonl")
}
const ROWS: &str = "id,email,last_name\n1,ann@example.com,Quenneville\n2,bo@example.com,\n";

fn events(scratch: &Scratch) -> Vec<Value> {
    let text = scratch.read(&log());
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn each_response_and_refusal_on_both_paths_is_one_event_without_values() {
    let scratch = Scratch::new();
    scratch.program("psql", &format!("printf '{ROWS}'; echo cy@example.com >&2"));
    scratch.gate(&["run"]).feed("nothing here").success();
    scratch.gate(&["run", "env", "psql", "-l"]).run().success();
    let update = "psql -c \"UPDATE t SET email = '[PII:email]'\"";
    assert_eq!(scratch.gate(&["run", "--shell", update]).run().code, 1);

    let mut gateway = scratch.gate(&[
        "mcp", "--name", "shop", "--", "gate", "demo", "--serve", "shop",
    ]);
    let mut gateway = gateway
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut replies = BufReader::new(gateway.stdout.take().unwrap()).lines();
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let call = |sql| {
        (
            "tools/call",
            json!({"name": "query", "arguments": {"sql": sql}}),
        )
    };
    for (method, params) in [
        ("initialize", hello),
        call(""),
        call("SELECT '[PII:email]'"),
    ] {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        std::io::Write::write_all(
            gateway.stdin.as_mut().unwrap(),
            format!("{request}\n").as_bytes(),
        )
        .unwrap();
        replies.find(|line| line.as_ref().unwrap().contains("\"id\":1"));
    }
    gateway.wait().unwrap();

    let brief = |event: &Value| {
        ["path", "tool", "outcome", "fields_redacted"]
            .map(|key| event[key].to_string())
            .join(" ")
            .replace('"', "")
    };
    let expected = [
        "bash stdin passthrough 0",
        "bash psql redacted 4",
        "bash psql rejected 0",
        "mcp shop redacted 3",
        "mcp shop rejected 0",
    ];
    let events = events(&scratch);
    assert_eq!(Vec::from_iter(events.iter().map(brief)), expected);
    assert_eq!(events[1]["types"], json!({"email": 3, "name": 1}));
    assert!(events[1]["v"] == 1 && events[1]["overhead_us"].as_u64() > Some(0));
    assert_masked(&scratch.read(&log()), &["@", "Quenneville", "UPDATE"], &[]);
}

#[test]
fn a_log_that_is_off_or_cannot_be_written_fails_nothing() {
    let scratch = Scratch::new();
    scratch.command("mkfifo").arg("pipe").run().success();
    for path in ["/dev/full", "/dev/null/stats.jsonl", ".", "pipe"] {
        let ran = scratch
            .gate(&["run"])
            .env("GATE_STATS_PATH", path)
            .feed(ROWS)
            .success();
        assert_masked(&ran.all(), &["ann@", "error", "warning:"], &["[PII:email]"]);
    }
    scratch.gate(&["demo"]).run().success();
    scratch.config("stats: {enabled: false}");
    scratch.gate(&["run"]).feed(ROWS).success();
    assert!(!scratch.path(&log()).exists());
}

#[test]
fn a_doubtful_column_is_listed_until_it_is_settled() {
    let scratch = Scratch::new();
    let config = "pii:\n  patterns: {badge: {regex: 'B-\\d+', confidence: 0.5}}\n";
    scratch.config(config);
    let row = r#"{"locker":"B-17","ann@example.com":"B-18"}"#;
    assert!(
        scratch
            .gate(&["run"])
            .feed(row)
            .stdout
            .contains("key=locker")
    );
    assert_eq!(events(&scratch)[0]["low_confidence"], json!({"locker": 1}));
    let retro = || scratch.gate(&["retro"]).run().success().stdout;
    assert!(retro().contains("gate allowlist add locker"));
    scratch.config(format!("{config}  column_allowlist: [locker]"));
    assert!(
        !scratch
            .gate(&["run"])
            .feed(row)
            .stdout
            .contains("key=locker")
    );
    assert!(!retro().contains("locker"));
}

/// Two lines of GaaraZhu/gate's, one cut short, and three of gate's own.
const HISTORY: &str = r#"{"ts":1767225600000,"path":"bash","tool":"psql","fields_redacted":12,"types":{"email":8,"name":4}}
{"ts":1767229200000,"path":"mcp","tool":"crm","fields_redacted":3,"overhead_us":210,"types":{"phone":3}}
{"ts":17672
{"v":1,"ts":1767398400000,"path":"bash","tool":"curl","outcome":"passthrough","fields_redacted":0,"overhead_us":655,"types":{},"low_confidence":{"locker":1}}
{"v":1,"ts":1767402000000,"path":"bash","tool":"psql","outcome":"redacted","fields_redacted":30,"overhead_us":1900,"types":{"email":30}}
{"v":1,"ts":1767405600000,"path":"mcp","tool":"crm","outcome":"rejected","fields_redacted":0,"types":{}}
"#;

#[test]
fn retro_sums_up_the_log() {
    let scratch = Scratch::new();
    let retro = |flags: &[&str]| scratch.gate(&["retro"]).args(flags).run();
    assert_eq!(
        retro(&[]).success().stdout,
        "The log has no events for this time.\n"
    );
    scratch.write(&log(), HISTORY);
    insta::assert_snapshot!(retro(&[]).success().stdout, @r"
    2026-01-01 to 2026-01-03
      Responses      4
      Values masked  45
      Hit rate       75.0% (3 with something masked)
      Refusals       1
      Overhead       p50 0.65 ms, p95 1.90 ms, p99 1.90 ms

    Values masked by tool
      psql  ████████████████████  42 in 2 responses
      curl  ░░░░░░░░░░░░░░░░░░░░   0 in 1 response

    Values masked by server
      crm  ████████████████████  3 in 1 response

    Values masked by kind
      email  ████████████████████  38
      name   ███░░░░░░░░░░░░░░░░░   4
      phone  ██░░░░░░░░░░░░░░░░░░   3

    Values masked by day (UTC)
      2026-01-01  ██████████░░░░░░░░░░  15 in 2 responses
      2026-01-02  ░░░░░░░░░░░░░░░░░░░░   0 in 0 responses
      2026-01-03  ████████████████████  30 in 2 responses

    Low-confidence columns, shown unmasked
      locker, in 1 response
        if it is harmless: gate allowlist add locker
        if it is personal: gate config, and add it to pii.column_denylist

    Skipped 1 damaged line of the log.
    ");
    let json: Value =
        serde_json::from_str(&retro(&["--json", "--since", "2026-01-02"]).stdout).unwrap();
    let figures = [
        "responses",
        "values_masked",
        "refusals",
        "hit_rate",
        "damaged_lines",
    ]
    .map(|key| json[key].clone());
    assert_eq!(Value::from(figures), json!([2, 30, 1, 0.5, 1]));
    assert_eq!(retro(&["--since", "lately"]).code, 2);
}

#[test]
fn log_shows_the_last_events_and_then_new_ones() {
    let scratch = Scratch::new();
    scratch.write(&log(), HISTORY);
    let expected = "2026-01-03 01:00:00  bash  psql        masked 30: email 30\n\
                    2026-01-03 02:00:00  mcp   crm         refused\n";
    assert_eq!(
        scratch.gate(&["log", "-n", "2"]).run().success().stdout,
        expected
    );

    let mut follow = scratch.gate(&["log", "-f", "-n", "1", "--json"]);
    let mut follower = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    scratch.gate(&["run"]).feed(ROWS).success();
    let second = lines.next().unwrap().unwrap();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert!(
        first.contains("rejected") && second.contains(r#""fields_redacted":3"#),
        "{second}"
    );
}
