//! Remote servers that bend Streamable HTTP, each played on a loopback port.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use crate::rig::{Agent, EMAIL, MASK, text, tool};
use crate::support::{Scratch, assert_masked};

const JSON: &str = "200 OK\r\nContent-Type: application/json";
const EVENTS: &str = "200 OK\r\nContent-Type: text/event-stream";

/// A server that answers each call with the `head` and `body` among its arguments. In the body,
/// `ID` stands for the request's id.
fn obedient() -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            thread::spawn(move || answer(&stream));
        }
    });
    json!({"url": url})
}

fn answer(mut stream: &TcpStream) {
    let mut reader = BufReader::new(stream);
    let head = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "));
    let body = reader.take(length.map_or(0, |length| length.parse().unwrap()));
    let request: Value = serde_json::from_reader(body).unwrap_or_default();
    let given = |key: &str| request["params"]["arguments"][key].as_str().unwrap();
    let (head, body) = match request["method"].as_str() {
        Some("initialize") => {
            let greeting = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
            (JSON, reply("ID", greeting))
        }
        Some("tools/list") => (
            JSON,
            reply("ID", format!(r#"{{"tools":[{}]}}"#, tool("echo"))),
        ),
        Some("tools/call") => (given("head"), given("body").to_owned()),
        Some(_) => ("202 Accepted", String::new()),
        None => ("405 Method Not Allowed", String::new()),
    };
    let body = body.replace("ID", &request["id"].to_string());
    let _ = write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n{body}");
}

fn reply(id: &str, result: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

#[test]
fn whatever_a_remote_server_answers_the_call_ends_and_nothing_leaks() {
    let scratch = Scratch::new();
    let mut agent = Agent::new(&scratch, json!({"r": obedient()}));
    let result = text(format!("for {EMAIL}"));
    let sound = reply("ID", &result);
    let split = reply("ID", format!("\r\ndata:{result}"));
    for (head, body, expected) in [
        (JSON, reply("ID", format!("{result:#}")), MASK),
        (JSON, reply("\"other\"", &result), MASK),
        (JSON, reply("null", &result), MASK),
        (JSON, format!("<p>{EMAIL}"), "no MCP message"),
        (
            EVENTS,
            format!(": hello\r\n\r\ndata: {split}\r\n\r\n"),
            MASK,
        ),
        (EVENTS, format!("data: {EMAIL}\n\ndata: {sound}\n\n"), MASK),
        (
            EVENTS,
            format!("event: ping\ndata: {sound}\n\n"),
            "server `r`",
        ),
        (
            EVENTS,
            format!("data: {}", &sound[..sound.len() - 9]),
            "server `r`",
        ),
        ("500 Oops", EMAIL.to_owned(), "HTTP 500"),
        (
            "302 Found\r\nLocation: /elsewhere",
            String::new(),
            "give the final `url`",
        ),
        (JSON, sound.clone(), MASK),
    ] {
        let params = json!({"name": "r__echo", "arguments": {"head": head, "body": body}});
        let seen = agent.request("tools/call", params);
        assert_masked(&seen.text(), &["marisol"], &[expected]);
    }
    assert!(agent.leave().success());
    assert_masked(&scratch.read("stderr"), &["marisol"], &[]);
}
