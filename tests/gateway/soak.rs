//! Many calls over five servers that are killed, stall and print garbage.
//!
//! `GATE_SOAK_CALLS=200000 cargo test --release --test gateway soak -- --nocapture` is the full size.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::http::Front;
use crate::rig::{
    Agent, EMAIL, Era, Line, MASK, lines, relay_to, response, text, tool, until, with,
};
use crate::support::{Scratch, assert_masked};

const IN_FLIGHT: usize = 64;
/// The last is behind a second gate, on HTTP.
const TOOLS: [&str; 5] = [
    "s0__echo",
    "s1__echo",
    "s2__echo",
    "s3__echo",
    "s4__a__echo",
];
const TIMEOUT: Duration = Duration::from_secs(1);
const FAILURES: [&str; 4] = [
    "stopped before it answered",
    "timed out",
    "is not available",
    "is not a JSON-RPC message",
];

/// The entry of a server that treats each call as its number says.
fn unreliable() -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            thread::spawn(move || serve(&stream));
        }
    });
    let entry = relay_to(port, &format!("echo $$ >&3; echo starting for {EMAIL} >&2"));
    with(entry, "timeout", format!("{}s", TIMEOUT.as_secs()).into())
}

/// One life of a server, whose process has first sent its id.
fn serve(mut stream: &TcpStream) -> Option<()> {
    stream.set_nodelay(true).unwrap();
    let (mut reader, mut process) = (BufReader::new(stream), String::new());
    reader.read_line(&mut process).ok()?;
    let process = Pid::from_raw(process.trim().parse().ok()?)?;
    let mut withheld = HashMap::new();
    for request in lines(reader) {
        let result = |result: Value| response(&request, "result", result.to_string().as_bytes());
        let error = |error: Value| response(&request, "error", error.to_string().as_bytes());
        let params = &request.json["params"];
        let messages = match request.json["method"].as_str()? {
            "initialize" => {
                let capabilities = json!({"tools": {}});
                vec![result(
                    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
                )]
            }
            "tools/list" => vec![result(
                json!({"tools": [tool("echo").parse::<Value>().ok()?]}),
            )],
            // The answer comes after all, when gate has given up.
            "notifications/cancelled" => Vec::from_iter(withheld.remove(&params["requestId"])),
            "tools/call" => {
                let number = params["arguments"]["n"].as_u64()?;
                let words = format!("row {number}; for {EMAIL}");
                let reply = result(text(&words));
                // The periods are primes, so that each fault comes to every server in turn.
                match number {
                    _ if number % 4001 == 700 => return kill_process(process, Signal::KILL).ok(),
                    _ if number % 4003 == 1401 => return stream.shutdown(Shutdown::Both).ok(),
                    _ if number % 20_011 == 2502 => {
                        thread::sleep(TIMEOUT * 3 / 2);
                        vec![reply]
                    }
                    _ if number % 1009 == 1 => {
                        withheld.insert(request.json["id"].clone(), reply);
                        Vec::new()
                    }
                    _ if number % 499 == 1 => vec![result(text(format!("{words}\n").repeat(2000)))],
                    _ if number % 211 == 1 => {
                        vec![
                            format!(
                                r#"{{"jsonrpc":"2.0","id":{},"result":"{words}"#,
                                request.json["id"]
                            )
                            .into(),
                        ]
                    }
                    _ if number % 101 == 1 => vec![error(json!({"code": 1, "message": words}))],
                    _ if number % 53 == 1 => vec![reply, result(text("a second answer"))],
                    _ if number % 17 == 1 => [noise(params), vec![reply]].concat(),
                    _ => vec![reply],
                }
            }
            _ if request.json["id"].is_null() => Vec::new(),
            _ => vec![error(
                json!({"code": -32601, "message": "Method not found"}),
            )],
        };
        for message in messages {
            stream.write_all(&[&message[..], b"\n"].concat()).ok()?;
        }
    }
    Some(())
}

fn noise(params: &Value) -> Vec<Vec<u8>> {
    let notification = |method: &str, params: Value| json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params});
    let token = &params["_meta"]["progressToken"];
    let json = [
        json!({"level": "debug", "id": 1, "user": EMAIL}),
        json!({"jsonrpc": "2.0", "id": "nobody's", "result": text(EMAIL)}),
        notification("message", json!({"level": "error", "data": EMAIL})),
        notification(
            "progress",
            json!({"progressToken": token, "progress": 1, "message": EMAIL}),
        ),
    ];
    let garbage = [b"\xff\0{[\"", EMAIL.as_bytes()].concat();
    json.iter()
        .map(|line| line.to_string().into())
        .chain([garbage])
        .collect()
}

struct Caller {
    agent: Agent,
    sent: usize,
    failed: usize,
}

impl Caller {
    /// Makes calls up to the number `last`, and waits for them all.
    fn call_until(&mut self, last: usize) {
        let mut open = HashMap::new();
        while self.sent < last || !open.is_empty() {
            while self.sent < last && open.len() < IN_FLIGHT {
                self.sent += 1;
                let (name, arguments) = (TOOLS[self.sent % TOOLS.len()], json!({"n": self.sent}));
                let meta = json!({"progressToken": self.sent});
                let params = json!({"name": name, "arguments": arguments, "_meta": meta});
                open.insert(self.agent.send("tools/call", params), self.sent);
            }
            let line = self.agent.mailbox.take("an answer", |_| true);
            if !is_answer(&line) {
                continue;
            }
            let number = open.remove(&line.json["id"]);
            let number = number.unwrap_or_else(|| panic!("nobody waits for {}", line.text()));
            let text = line.text();
            if !text.contains(&format!("\"row {number}; for {MASK}")) {
                assert!(
                    FAILURES.iter().any(|why| line.error().contains(why)),
                    "{number}: {text}"
                );
                self.failed += 1;
            }
        }
    }

    /// Leaves every server running and idle. Call 0 meets no fault.
    fn settle(&mut self) {
        for name in TOOLS {
            until("a server is back", || {
                let id = self.agent.call(name, json!({"n": 0}));
                self.agent.reply(&id).json["result"].is_object()
            });
        }
    }

    fn own(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.agent.process.id()).into()
    }

    /// Its sockets, of which it keeps a pool, and its other descriptors.
    fn descriptors(&self) -> (usize, usize) {
        let all = fs::read_dir(self.own("fd")).unwrap().flatten();
        let targets = all.filter_map(|entry| fs::read_link(entry.path()).ok());
        let (sockets, others): (Vec<_>, Vec<_>) =
            targets.partition(|target| target.to_string_lossy().starts_with("socket:"));
        (sockets.len(), others.len())
    }

    fn kibibytes(&self) -> usize {
        let status = fs::read_to_string(self.own("status")).unwrap();
        let (_, rest) = status.split_once("RssAnon:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }
}

/// Whatever it is, it must be JSON and hold no address.
#[track_caller]
fn is_answer(line: &Line) -> bool {
    assert_masked(&line.text(), &["marisol"], &[]);
    assert_eq!(line.json["jsonrpc"], "2.0");
    line.json["method"].is_null()
}

fn has_processes_in(scratch: &Scratch) -> bool {
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    let folder = scratch.path("project");
    processes
        .any(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == folder))
}

#[allow(clippy::print_stdout, reason = "the figures of a full run are of use")]
fn soak(era: Era) {
    let calls = std::env::var("GATE_SOAK_CALLS").map_or(3000, |calls| calls.parse().unwrap());
    let (scratch, remote, began) = (Scratch::new(), Scratch::new(), Instant::now());
    let front = Front::start(
        &remote,
        with(unreliable(), "redact", false.into()),
        "127.0.0.1:0",
    );
    let servers = json!({
        "s0": unreliable(), "s1": unreliable(), "s2": unreliable(), "s3": unreliable(),
        "s4": front.entry(),
    });
    let mut caller = Caller {
        agent: Agent::of(era, &scratch, servers),
        sent: 0,
        failed: 0,
    };
    caller.call_until(calls / 5);
    caller.settle();
    let (memory, (_, files)) = (caller.kibibytes(), caller.descriptors());
    caller.call_until(calls);
    caller.settle();
    until("descriptors are as before", || {
        let (sockets, others) = caller.descriptors();
        others <= files && sockets <= 2 * IN_FLIGHT
    });
    until("memory is as before", || {
        caller.kibibytes() <= memory + 4096
    });
    let report = format!(
        "{era:?}: {calls} calls in {:.1?}, {} failed; heap {memory} KiB, then {}; {files} pipes and files, then {}",
        began.elapsed(),
        caller.failed,
        caller.kibibytes(),
        caller.descriptors().1,
    );
    assert!((1..calls / 2).contains(&caller.failed), "{report}");
    println!("{report}");

    assert!(has_processes_in(&scratch) && caller.agent.leave().success());
    assert!(!caller.agent.mailbox.rest().iter().any(is_answer));
    drop(front);
    until("no process remains", || {
        !has_processes_in(&scratch) && !has_processes_in(&remote)
    });
    assert_masked(
        &scratch.read("stderr"),
        &["marisol"],
        &[MASK, "ended by signal 9"],
    );
}

#[test]
fn an_old_agents_calls_each_get_their_own_answer_once_and_nothing_piles_up() {
    soak(Era::Old);
}

#[test]
fn a_new_agents_calls_each_get_their_own_answer_once_and_nothing_piles_up() {
    soak(Era::New);
}
