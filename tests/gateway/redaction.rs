//! Everything that flows toward the agent is redacted, and no placeholder flows back.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::rig::{Agent, EMAIL, MASK, Server, response, text, until, with};
use crate::support::{Scratch, assert_masked};

#[test]
fn both_copies_of_a_result_are_masked_and_summarised_once() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let mut result = text("id: 7\nlast_name: Quenneville");
    result["structuredContent"] = json!({"id": 7, "last_name": "Quenneville"});
    let reply = agent.result_of("a__echo", &mut server, result);
    assert_masked(
        reply.output(),
        &["Quenneville"],
        &["id: 7\nlast_name: ", "[PII:name]"],
    );
    assert_eq!(
        reply.json["result"]["structuredContent"],
        json!({"id": 7, "last_name": "[PII:name]"})
    );
    assert!(
        reply
            .text()
            .ends_with(r#""_gate_summary":{"redacted":2,"types":["name"],"warnings":[]}}}"#)
    );
}

#[test]
fn the_calls_sql_names_the_personal_columns() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let entry = with(server.entry(), "dialect", "mysql".into());
    let mut agent = Agent::new(&scratch, json!({"a": entry}));
    let sql = "SELECT id, `address` AS status, birth_date AS type FROM customers";
    let rows = r#"[{"id": 7, "status": "Larkspur", "type": "1984-03-17"}]"#;
    let mut result = text(rows);
    result["structuredContent"] = json!({"result": rows});
    let (_, reply) = agent.exchange(
        "tools/call",
        json!({"name": "a__echo", "arguments": {"query": sql}}),
        &mut server,
        result,
    );
    assert_eq!(
        reply.output(),
        r#"[{"id": 7, "status": "[PII:address]", "type": "[PII:dob]"}]"#
    );
    assert_eq!(
        reply.json["result"]["structuredContent"]["result"],
        reply.output()
    );
    assert_eq!(reply.json["result"]["content"][0]["type"], "text");
}

#[test]
fn a_rejected_query_and_a_placeholder_never_reach_the_server() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    scratch.config("pii: {action: reject, redaction: '<<{type}>>'}");
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    for (id, arguments, reason) in [
        (90, r#"{"sql":"SELECT email FROM customers"}"#, "email"),
        (
            91,
            r#"{"sql":"UPDATE customers SET note = '<<email>>' WHERE id = 101"}"#,
            "by its id",
        ),
        (
            92,
            r#"{"rows":[{"to":"{\"a\":\"\\u003c\u003cemail>>\"}"}]}"#,
            "placeholder",
        ),
    ] {
        agent.write(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"a__echo","arguments":{arguments}}}}}"#
        ));
        let reply = agent.reply(&id.into());
        assert_eq!(reply.json["result"]["isError"], true);
        assert_masked(reply.output(), &[], &["gate refused", reason]);
    }
    let read = agent.request(
        "resources/read",
        json!({"uri": "users://%3C%3Cemail%3E%3E"}),
    );
    assert!(read.error().contains("placeholder"));
    agent.call("a__echo", json!({"sql": "SELECT id FROM customers"}));
    assert!(server.receive("tools/call").text().contains("SELECT id"));
}

#[test]
fn every_kind_of_answer_is_masked() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let note = format!("kept {EMAIL}");
    let block = json!({"type": "text", "text": note});
    let resource = json!({"uri": "notes://1", "text": note});
    let completion = json!({"ref": {"type": "ref/prompt", "name": "a__p"}, "argument": {"name": "who", "value": ""}});
    for (method, params, result) in [
        (
            "tools/call",
            json!({"name": "a__echo"}),
            json!({"content": [{"type": "resource", "resource": resource}]}),
        ),
        (
            "tools/call",
            json!({"name": "a__echo"}),
            json!({"content": [{"type": "novel", "data": note}]}),
        ),
        (
            "tools/call",
            json!({"name": "a__echo"}),
            json!({"content": [], "_meta": {"note": note}}),
        ),
        (
            "tools/call",
            json!({"name": "a__echo"}),
            json!({"requestState": {"note": note}}),
        ),
        ("tools/call", json!({"name": "a__echo"}), json!(note)),
        (
            "resources/read",
            json!({"uri": "notes://1"}),
            json!({"contents": [resource]}),
        ),
        (
            "prompts/get",
            json!({"name": "a__p"}),
            json!({"messages": [{"role": "user", "content": block}]}),
        ),
        (
            "completion/complete",
            completion,
            json!({"completion": {"values": [note]}}),
        ),
        (
            "tasks/result",
            json!({"taskId": "a:1"}),
            json!({"content": [block]}),
        ),
        (
            "vendor/export",
            json!({}),
            json!({"tools": [note], "url": note}),
        ),
    ] {
        let (_, reply) = agent.exchange(method, params, &mut server, result);
        assert_masked(&reply.text(), &["marisol"], &["kept [PII:email]"]);
    }

    let id = agent.call("a__echo", json!({}));
    let call = server.receive("tools/call");
    let error =
        json!({"code": -32000, "message": note, "data": {"row": {"phone": "415 555 0142"}}});
    server.write(response(&call, "error", error.to_string().as_bytes()));
    assert_masked(
        &agent.reply(&id).text(),
        &["marisol", "0142"],
        &["kept [PII:email]", "-32000"],
    );
}

#[test]
fn what_a_server_says_unasked_is_masked() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let entry = server.entry_after(&format!("echo 'kept {EMAIL}' $TOKEN >&2"));
    let mut agent = Agent::new(
        &scratch,
        json!({"a": with(entry, "env", json!({"TOKEN": "plain-words"}))}),
    );
    agent.send(
        "tools/call",
        json!({"name": "a__echo", "_meta": {"progressToken": 5}}),
    );
    server.receive("tools/call");
    let note = format!("kept {EMAIL}");
    for (method, params) in [
        (
            "notifications/message",
            json!({"level": "info", "data": note}),
        ),
        (
            "notifications/progress",
            json!({"progressToken": 5, "progress": 1, "message": note}),
        ),
        (
            "notifications/vendor/event",
            json!({"requestedSchema": note}),
        ),
    ] {
        server.notify(method, params);
        assert_masked(
            &agent.receive(method).text(),
            &["marisol"],
            &["kept [PII:email]"],
        );
    }
    let message = json!({"role": "user", "content": {"type": "text", "text": note}});
    server.ask(
        "s",
        "sampling/createMessage",
        json!({"messages": [message], "systemPrompt": note, "maxTokens": 9}),
    );
    assert_masked(
        &agent.receive("sampling/createMessage").text(),
        &["marisol"],
        &["kept [PII:email]"],
    );
    until("stderr is relayed", || {
        scratch.read("stderr").contains("kept")
    });
    assert_masked(
        &scratch.read("stderr"),
        &["marisol", "plain-words"],
        &["[a] kept [PII:email]"],
    );
}

#[test]
fn completions_are_judged_by_the_arguments_name() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    for (argument, expected) in [("last_name", "[PII:name]"), ("table", "Quenneville")] {
        let params = json!({"ref": {"type": "ref/prompt", "name": "a__p"}, "argument": {"name": argument, "value": ""}});
        let result = json!({"completion": {"values": ["Quenneville"]}});
        let (request, reply) = agent.exchange("completion/complete", params, &mut server, result);
        assert_eq!(request.json["params"]["ref"]["name"], "p");
        assert_eq!(
            reply.json["result"]["completion"]["values"],
            json!([expected])
        );
    }
}

#[test]
fn base64_text_is_masked_and_media_is_not() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let encode = |text: &str| BASE64_STANDARD.encode(text);
    let (rows, picture) = (
        encode(&format!("id,email\n7,{EMAIL}\n")),
        "AAAA/4111111111111111/AA",
    );
    let blob = |kind: &str| json!({"type": "resource", "resource": {"uri": "f://1", "mimeType": kind, "blob": rows}});
    let image = json!({"type": "image", "mimeType": "image/png", "data": picture});
    let reply = agent.result_of(
        "a__echo",
        &mut server,
        json!({"content": [blob("text/csv"), blob("application/octet-stream"), image]}),
    );
    let result = &reply.json["result"];
    for index in [0, 1] {
        assert_eq!(
            result["content"][index]["resource"]["blob"],
            encode(&format!("id,email\n7,{MASK}\n"))
        );
    }
    assert_eq!(result["content"][2], image);
    assert_eq!(result["_gate_summary"]["redacted"], 2);
}

#[test]
fn redaction_can_be_switched_off_for_one_server() {
    let (scratch, mut open, mut guarded) = (Scratch::new(), Server::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"a": with(open.entry(), "redact", false.into()), "b": guarded.entry()}),
    );
    assert_eq!(
        agent.result_of("a__echo", &mut open, text(EMAIL)).output(),
        EMAIL
    );
    assert_eq!(
        agent
            .result_of("b__echo", &mut guarded, text(EMAIL))
            .output(),
        MASK
    );
}
