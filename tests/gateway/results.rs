//! What a server answers is what the agent gets, but for the personal values.

use serde_json::{Value, json};

use crate::rig::{Agent, EMAIL, MASK, Server, response, text};
use crate::support::{Scratch, assert_masked, repository_path};

/// Results with nothing to hide, which a parser would reject or rewrite.
pub fn awkward_results() -> Vec<String> {
    let deep = format!("{}1{}", "[".repeat(300), "]".repeat(300));
    let mut results = [
        r#"{"content":[],"structuredContent":{"price":1.10,"zero":-0.0,"tiny":1E-7}}"#,
        r#"{"content":[],"structuredContent":{"id":123456789012345678901234567890,"n":1e400}}"#,
        r#"{"zebra": 1, "content": [ {"text": "a\u00e9\/b", "type": "text", "x-new": null} ] , "alpha": {} }"#,
        r#"{"content":[{"type":"hologram","frames":[1,2]}],"_meta":{"vendor/trace":"t-1"},"isError":false}"#,
        r#"{"content":[{"type":"text","text":"half \ud83d of a pair"}],"structuredContent":{"a":1,"a":2}}"#,
        "{}",
    ]
    .map(String::from)
    .to_vec();
    results.push(format!(
        r#"{{"content":[],"structuredContent":{{"deep":{deep}}}}}"#
    ));
    results.push(text("a line of text\n".repeat(80_000)).to_string());
    results
}

#[test]
fn complaint_06_22_results_arrive_byte_for_byte() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let mut results: Vec<_> = awkward_results()
        .into_iter()
        .map(String::into_bytes)
        .collect();
    results.push(b"{\"content\":[{\"type\":\"text\",\"text\":\"caf\xe9\"}],\"n\":NaN}".to_vec());
    for result in results {
        let id = agent.call("a__echo", json!({}));
        let call = server.receive("tools/call");
        server.write(response(&call, "result", &result));
        let expected = [
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).as_bytes(),
            &result,
            b"}",
        ]
        .concat();
        let reply = agent.reply(&id);
        assert!(reply.bytes == expected, "{:.300}", reply.text());
    }
}

#[test]
fn arguments_and_meta_reach_the_server_byte_for_byte() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let arguments = r#""arguments": {"z": 1.10, "id": 123456789012345678901234567890}"#;
    let meta = r#""traceparent":"00-ab-cd-01""#;
    agent.write(format!(
        r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{{"name":"a__echo",{arguments},"_meta":{{{meta}}}}}}}"#
    ));
    assert_masked(
        &server.receive("tools/call").text(),
        &["a__echo"],
        &[arguments, meta],
    );
}

#[test]
fn an_email_beside_malformed_json_never_leaks_or_hangs() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let nested = |depth: usize| {
        format!("{}\"{EMAIL}\"{}", "[".repeat(depth), "]".repeat(depth)).into_bytes()
    };
    let oddities: [&[u8]; 8] = [
        b"NaN",
        b"-Infinity",
        br#""\ud83d""#,
        b"\"\xff\xfe\"",
        &nested(300),
        &nested(100_000),
        b"[1}",
        b"'x'",
    ];
    for odd in oddities {
        for key in ["result", "error"] {
            let id = agent.call("a__echo", json!({}));
            let call = server.receive("tools/call");
            let rest = format!(
                r#","content":[{{"type":"text","text":"to {EMAIL}"}}],"message":"{EMAIL}"}}"#
            );
            server.write(response(
                &call,
                key,
                &[br#"{"odd":"#, odd, rest.as_bytes()].concat(),
            ));
            let reply = agent.reply(&id).text();
            assert!(!reply.contains("marisol"), "{reply:.300}");
            assert!(
                reply.contains(MASK) || reply.contains("gate: "),
                "{reply:.300}"
            );
        }
    }
}

#[test]
fn a_reply_that_is_cut_short_is_an_error() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let id = agent.call("a__echo", json!({}));
    let call = server.receive("tools/call").json;
    server.write(format!(
        r#"{{"jsonrpc":"2.0","id":{},"result":{{"text":"{EMAIL}"#,
        call["id"]
    ));
    assert_masked(
        agent.reply(&id).error(),
        &[EMAIL],
        &["`a`", "not a JSON-RPC message"],
    );
}

#[test]
fn lines_that_are_no_messages_never_reach_the_agent() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"a": server.entry_after(&format!("echo starting for {EMAIL}"))}),
    );
    let id = agent.call("a__echo", json!({}));
    let call = server.receive("tools/call");
    let log_line = json!({"id": call.json["id"], "result": EMAIL}).to_string();
    for garbage in [
        EMAIL,
        "",
        "[1]",
        "{\"row\":",
        &log_line,
        r#"{"jsonrpc":"2.0","id":999,"result":{}}"#,
    ] {
        server.write(garbage);
    }
    server.reply(&call, text("fine"));
    assert_eq!(agent.reply(&id).output(), "fine");
    assert!(agent.mailbox.skipped.is_empty());
    agent.leave();
    assert_masked(&scratch.read("stderr"), &["marisol"], &["dropped a line"]);
}

#[test]
fn a_malformed_request_gets_an_error_and_the_session_goes_on() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    agent.write("not json");
    assert_eq!(agent.reply(&Value::Null).json["error"]["code"], -32700);
    assert_eq!(
        agent.request("tools/call", json!({})).json["error"]["code"],
        -32602
    );
    assert_eq!(
        agent
            .request("tools/call", json!({"name": "b__echo"}))
            .error(),
        "Unknown tool: b__echo"
    );
    assert_eq!(agent.tool_names(), ["a__echo"]);
}

#[test]
fn complaint_21_captured_results_of_real_servers_are_masked_whole() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"db": server.entry()}));
    let read = |name: &str| std::fs::read(repository_path("tests/cases").join(name)).unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&read("cases.json")).unwrap();
    let cases: Vec<_> = cases
        .iter()
        .filter(|case| case["kind"] == "mcp-result")
        .collect();
    assert!(cases.len() >= 10);
    let mut failures = Vec::new();
    for case in cases {
        let (method, mut params) = (
            case["request"]["method"].as_str().unwrap(),
            case["request"]["params"].clone(),
        );
        if let Some(name) = params["name"].as_str() {
            params["name"] = format!("db__{name}").into();
        }
        let id = agent.send(method, params);
        let call = server.receive(method);
        let captured = read(case["file"].as_str().unwrap());
        let members: std::collections::HashMap<&str, &serde_json::value::RawValue> =
            serde_json::from_slice(&captured).unwrap();
        let key = if members.contains_key("error") {
            "error"
        } else {
            "result"
        };
        server.write(response(&call, key, members[key].get().as_bytes()));
        let seen = all_text(&agent.reply(&id).json[key]);
        let wrong = |list: &str, is_wrong_if_seen: bool| {
            let values = case[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|value| value.as_str().unwrap());
            values
                .filter(|value| seen.contains(value) == is_wrong_if_seen)
                .collect::<Vec<_>>()
        };
        let (leaked, lost) = (wrong("hide", true), wrong("keep", false));
        if !leaked.is_empty() || !lost.is_empty() {
            failures.push(format!(
                "{}: leaked {leaked:?}, lost {lost:?}",
                case["name"]
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Keys and values with their escapes resolved, also those of JSON inside a string.
fn all_text(value: &Value) -> String {
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| format!("{key}\n{}", all_text(value)))
            .collect(),
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::String(text) => {
            let inner = serde_json::from_str(text).map(|inner: Value| all_text(&inner));
            format!("{text}\n{}", inner.unwrap_or_default())
        }
        other => format!("{other}\n"),
    }
}
