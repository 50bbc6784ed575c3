//! The HTTP front, by hand; and remote servers, with a second gate as the remote end.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::results::awkward_results;
use crate::rig::{
    Agent, EMAIL, Era, MASK, Server, add_stateless_meta, initialize_params, response, signal, text,
    until, with, write_servers,
};
use crate::support::{Run, Scratch, assert_masked};

const TOKEN: &str = "home/.config/gate/credentials/http-token";

/// A `gate mcp --http` in front of one server, which it calls `a`.
pub struct Front {
    process: Child,
    address: String,
    token: String,
}

impl Front {
    pub fn start(scratch: &Scratch, entry: Value, address: &str) -> Self {
        write_servers(scratch, json!({"a": entry}));
        let mut process = scratch
            .gate(&["mcp", "--http", address])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let line = log.next().unwrap();
        thread::spawn(|| log.for_each(drop));
        let address = line
            .split('/')
            .nth(2)
            .unwrap_or_else(|| panic!("{line}"))
            .to_owned();
        Self {
            process,
            address,
            token: scratch.read(TOKEN),
        }
    }

    pub fn entry(&self) -> Value {
        let headers = json!({"Authorization": format!("Bearer {}", self.token)});
        json!({"url": format!("http://{}/mcp", self.address), "headers": headers})
    }

    /// Sends a request with the usual headers, but for those that `headers` replaces. With a null
    /// `body` it is a GET.
    fn send(&self, headers: &[(&str, &str)], body: &Value) -> TcpStream {
        let method = if body.is_null() { "GET" } else { "POST" };
        let (bearer, body) = (format!("Bearer {}", self.token), body.to_string());
        let usual = [
            ("Host", &*self.address),
            ("Authorization", &bearer),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
        ];
        let usual = usual
            .iter()
            .filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let headers: String = usual
            .chain(headers)
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "{method} /mcp HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        stream
    }

    fn call_statelessly(&self, arguments: Value, more: &[(&str, &str)]) -> TcpStream {
        let mut params =
            json!({"name": "a__echo", "arguments": arguments, "_meta": {"progressToken": 1}});
        add_stateless_meta(&mut params);
        params["_meta"]["io.modelcontextprotocol/logLevel"] = "debug".into();
        let mirrors = [
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", "a__echo"),
        ];
        self.send(&[&mirrors, more].concat(), &request("tools/call", params))
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        signal(&self.process, rustix::process::Signal::TERM);
        let _ = self.process.wait();
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn finish(mut stream: TcpStream) -> String {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn the_front_wants_its_token_and_a_local_host_and_origin() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let front = Front::start(&scratch, server.entry(), "127.0.0.1:0");
    assert_eq!(
        scratch.path(TOKEN).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    for (header, status) in [
        (("Authorization", "Bearer wrong"), "401"),
        (("Authorization", ""), "401"),
        (("Host", "rebound.example"), "403"),
        (("Origin", "https://page.example"), "403"),
        (("Origin", "null"), "403"),
        (("Origin", "http://localhost:5173"), "200"),
    ] {
        assert_eq!(server.behaviour().starts, 0);
        let response = finish(front.send(&[header], &request("initialize", initialize_params())));
        assert_eq!(
            response.split(' ').nth(1),
            Some(status),
            "{header:?}: {response}"
        );
    }
}

#[test]
fn no_auth_is_for_loopback_only() {
    let ran = Scratch::new()
        .gate(&["mcp", "--http", "0.0.0.0:0", "--no-auth", "--", "true"])
        .run();
    assert!(
        ran.code == 1 && ran.stderr.contains("only on a loopback address"),
        "{}",
        ran.stderr
    );
}

#[test]
fn each_session_has_servers_of_its_own() {
    let (outer, inner, mut server) = (Scratch::new(), Scratch::new(), Server::new());
    let front = Front::start(&inner, server.entry(), "127.0.0.1:0");
    let mut bystander = Agent::new(&outer, json!({"r": front.entry()}));
    assert_eq!(bystander.tool_names(), ["r__a__echo"]);
    until("its server has started", || {
        server.mailbox.has_seen("notifications/initialized")
    });

    let mut agent = Agent::new(&outer, json!({"r": front.entry()}));
    let id = agent.call("r__a__echo", json!({}));
    let call = server.receive("tools/call");
    server.notify(
        "notifications/message",
        json!({"level": "error", "data": "private"}),
    );
    server.ask("q", "elicitation/create", json!({"message": "Sure?"}));
    let question = agent.receive("elicitation/create");
    agent.write(response(&question, "result", br#"{"action":"decline"}"#));
    assert_eq!(server.answer_to("q").json["result"]["action"], "decline");
    server.reply(&call, text("done"));
    assert_eq!(agent.reply(&id).output(), "done");

    assert!(agent.mailbox.has_seen("notifications/message"));
    bystander.tool_names();
    assert!(
        !bystander.mailbox.has_seen("notifications/message")
            && !bystander.mailbox.has_seen("elicitation/create")
    );
    assert_eq!(server.behaviour().starts, 2);
}

#[test]
fn a_broken_stream_is_resumed_and_a_large_result_is_kept_only_until_it_is_sent() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let front = Front::start(&scratch, server.entry(), "127.0.0.1:0");
    let field = |stream: &TcpStream, name: &str| {
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        lines
            .find_map(|line| Some(line.strip_prefix(name)?.to_owned()))
            .unwrap()
    };
    let opening = front.send(&[], &request("initialize", initialize_params()));
    let session = field(&opening, "mcp-session-id: ");
    let session = ("Mcp-Session-Id", &*session);
    finish(front.send(
        &[session],
        &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ));
    for (size, breaks, expected) in [
        (100, false, MASK),
        (100_000, true, MASK),
        (100_000, false, "the connection broke"),
    ] {
        let stream = front.send(
            &[session],
            &request("tools/call", json!({"name": "a__echo"})),
        );
        let (event, call) = (field(&stream, "id: "), server.receive("tools/call"));
        let stream = Some(stream).filter(|_| !breaks);
        // Once this is answered, gate has seen the connection close.
        finish(front.send(
            &[session],
            &json!({"jsonrpc": "2.0", "id": 2, "method": "ping"}),
        ));
        server.reply(&call, text(format!("{} {EMAIL}", "x".repeat(size))));
        assert!(stream.map(finish).is_none_or(|sent| sent.contains(MASK)));
        let resumed = front.send(&[session, ("Last-Event-ID", &event)], &Value::Null);
        assert_masked(&field(&resumed, "data: {"), &["marisol"], &[expected]);
    }
}

#[test]
fn stateless_agents_that_share_a_server_get_only_their_own_messages() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let front = Front::start(&scratch, server.entry(), "127.0.0.1:0");
    let asking = front.call_statelessly(json!({}), &[]);
    let first = server.receive("tools/call");
    let other = front.call_statelessly(json!({}), &[]);
    let second = server.receive("tools/call");

    let token = &first.json["params"]["_meta"]["progressToken"];
    server.notify(
        "notifications/progress",
        json!({"progressToken": token, "progress": 1, "message": "first's step"}),
    );
    server.notify(
        "notifications/message",
        json!({"level": "error", "data": "nobody's log"}),
    );
    server.ask(
        "q",
        "elicitation/create",
        json!({"message": "first's question"}),
    );
    server.ask("p", "ping", json!({}));
    server.answer_to("p");
    server.reply(&second, text("second's result"));
    assert_masked(
        &finish(other),
        &["first's", "nobody's"],
        &["second's result"],
    );
    assert_masked(
        &finish(asking),
        &["second's", "nobody's"],
        &["first's step", "first's question"],
    );
}

#[test]
fn mirrored_headers_are_checked_at_the_front_and_made_for_a_remote_server() {
    let schema = json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let mut server =
        Server::new().offering("tools", [json!({"name": "echo", "inputSchema": schema})]);
    let (outer, inner) = (Scratch::new(), Scratch::new());
    let front = Front::start(&inner, server.entry(), "127.0.0.1:0");
    let mut agent = Agent::of(Era::New, &outer, json!({"r": front.entry()}));
    let params = json!({"name": "r__a__echo", "arguments": {"region": "Zürich\r\nX: y"}});
    assert_eq!(
        agent
            .exchange("tools/call", params, &mut server, text("fine"))
            .1
            .output(),
        "fine"
    );
    for headers in [&[("Mcp-Param-Region", "west")][..], &[]] {
        assert_masked(
            &finish(front.call_statelessly(json!({"region": "east"}), headers)),
            &[],
            &[" 400 ", "-32020"],
        );
    }
}

#[test]
fn http_is_as_lossless_as_stdio_on_both_sides_and_in_both_eras() {
    for era in [Era::Old, Era::New] {
        let (outer, inner, mut server) = (Scratch::new(), Scratch::new(), Server::new());
        let front = Front::start(
            &inner,
            with(server.entry(), "redact", false.into()),
            "127.0.0.1:0",
        );
        outer.config("mcp: {max_payload_bytes: 2000000}");
        let mut agent = Agent::of(era, &outer, json!({"r": front.entry()}));
        for result in awkward_results() {
            let reply = agent.result_of("r__a__echo", &mut server, &result).text();
            assert!(
                reply.ends_with(&format!("{}}}", &result[1..])),
                "{reply:.300}"
            );
        }
        let too_large = agent.result_of("r__a__echo", &mut server, text("x".repeat(3_000_000)));
        assert!(too_large.error().contains("max_payload_bytes"));

        let id = agent.send(
            "tools/call",
            json!({"name": "r__a__echo", "_meta": {"progressToken": 7}}),
        );
        let call = server.receive("tools/call");
        let token = &call.json["params"]["_meta"]["progressToken"];
        for step in 0..100 {
            server.notify(
                "notifications/progress",
                json!({"progressToken": token, "progress": step}),
            );
        }
        server.reply(&call, text(EMAIL));
        assert_eq!(agent.reply(&id).output(), MASK);
        let steps = agent
            .mailbox
            .skipped
            .iter()
            .filter_map(|line| line.json["params"]["progress"].as_u64());
        assert!(steps.eq(0..100));

        let id = agent.call("r__a__echo", json!({}));
        server.receive("tools/call");
        agent.notify("notifications/cancelled", json!({"requestId": id}));
        server.receive("notifications/cancelled");
    }
}

#[test]
fn complaint_03_a_remote_server_that_restarts_is_reached_again() {
    for era in [Era::Old, Era::New] {
        let (outer, inner, mut server) = (Scratch::new(), Scratch::new(), Server::new());
        let front = Front::start(&inner, server.entry(), "127.0.0.1:0");
        let mut agent = Agent::of(era, &outer, json!({"r": front.entry()}));
        assert_eq!(
            agent
                .result_of("r__a__echo", &mut server, text("before"))
                .output(),
            "before"
        );
        let address = front.address.clone();
        drop(front);
        assert!(
            agent
                .request("tools/call", json!({"name": "r__a__echo"}))
                .error()
                .contains("server `r`")
        );
        let _front = Front::start(&inner, server.entry(), &address);
        assert_eq!(
            agent
                .result_of("r__a__echo", &mut server, text("after"))
                .output(),
            "after"
        );
    }
}

#[test]
fn a_remote_server_that_wants_a_token_says_how_to_sign_in() {
    let (outer, inner, server) = (Scratch::new(), Scratch::new(), Server::new());
    let front = Front::start(&inner, server.entry(), "127.0.0.1:0");
    write_servers(&outer, json!({"r": {"url": front.entry()["url"]}}));
    let ran = outer.gate(&["servers", "list"]).run().success();
    assert!(
        ran.stdout.contains("run `gate servers login r`"),
        "{}",
        ran.stdout
    );
}
