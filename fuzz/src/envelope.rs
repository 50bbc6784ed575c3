//! What an agent gets for a server's output, which is the whole input.

use gate::gateway::offline::relay;
use serde_json::{Value, json};

use crate::documents::PLANTED;

pub fn check(input: &[u8]) {
    // So low a limit that messages pass it.
    relay(input, 64);
    for line in input.split(|byte| *byte == b'\n') {
        if let [relayed] = &relay(line, usize::MAX)[..] {
            compare(line, relayed);
        }
    }
    if let Ok(Value::Object(result)) = serde_json::from_slice(input) {
        check_planted(result.into());
    }
}

fn compare(line: &[u8], relayed: &[u8]) {
    let (before, after) = (line.escape_ascii(), relayed.escape_ascii());
    assert!(
        !relayed.contains(&b'\n'),
        "two lines: {before} gave {after}"
    );
    let Ok(sent) = serde_json::from_slice::<Value>(line) else {
        return;
    };
    let received = serde_json::from_slice::<Value>(relayed);
    let received = received.unwrap_or_else(|_| panic!("no longer JSON: {before} gave {after}"));
    let is_same = |key: &str| received[key].is_null() || received[key] == sent[key];
    assert!(
        is_same("id") && is_same("method"),
        "another envelope: {before} gave {after}"
    );
    // URIs and the ids of tasks are renamed.
    let text = received.to_string();
    if ![
        "[PII:",
        "_gate_summary",
        "\"uri\"",
        "Uri\"",
        "\"taskId\"",
        "\"blob\"",
    ]
    .iter()
    .any(|mark| text.contains(mark))
    {
        let is_unchanged = ["result", "error", "params"].into_iter().all(is_same);
        assert!(is_unchanged, "nothing masked, yet {before} gave {after}");
    }
}

/// Adds a labelled value to a result, both as text and as structure, beside whatever else it holds.
fn check_planted(mut message: Value) {
    if message.to_string().contains(PLANTED) {
        return;
    }
    let mut result = match message["result"].take() {
        result @ Value::Object(_) => result,
        _ => message,
    };
    let row = json!({"surname": PLANTED});
    let block = json!({"type": "text", "text": row.to_string()});
    match &mut result["content"] {
        Value::Array(blocks) => blocks.push(block),
        other => *other = json!([block]),
    }
    result["structuredContent"] = json!({"a": result["structuredContent"], "row": row});
    let line = json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string();
    let relayed = relay(line.as_bytes(), usize::MAX);
    assert_eq!(relayed.len(), 1, "no answer for {line}");
    let relayed = String::from_utf8_lossy(&relayed[0]);
    assert!(!relayed.contains(PLANTED), "leak: {line} gave {relayed}");
}
