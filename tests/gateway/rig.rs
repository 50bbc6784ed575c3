//! Both ends of a gateway, in the test's hands.
//!
//! A [`Server`] answers handshakes and listings by itself, and leaves every other message to the
//! test. The process that gate starts for it only copies its stdio to a loopback port.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Scratch;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
pub const SERVERS: &str = "home/.config/gate/servers.yaml";
pub const EMAIL: &str = "marisol.q@example.com";
pub const MASK: &str = "[PII:email]";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Era {
    Old,
    New,
}

pub const PAIRINGS: [(Era, Era); 4] = [
    (Era::Old, Era::Old),
    (Era::Old, Era::New),
    (Era::New, Era::Old),
    (Era::New, Era::New),
];

/// A message, and its JSON if a strict parser can read it.
#[derive(Clone)]
pub struct Line {
    pub bytes: Vec<u8>,
    pub json: Value,
}

impl Line {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// The text of a tool result's first block.
    #[track_caller]
    pub fn output(&self) -> &str {
        let text = self.json["result"]["content"][0]["text"].as_str();
        text.unwrap_or_else(|| panic!("no output in {}", self.text()))
    }

    #[track_caller]
    pub fn error(&self) -> &str {
        let message = self.json["error"]["message"].as_str();
        message.unwrap_or_else(|| panic!("no error in {}", self.text()))
    }
}

pub fn lines(source: impl Read) -> impl Iterator<Item = Line> {
    let line = |bytes: Vec<u8>| Line {
        json: serde_json::from_slice(&bytes).unwrap_or_default(),
        bytes,
    };
    BufReader::new(source)
        .split(b'\n')
        .map_while(Result::ok)
        .map(line)
}

/// Messages that can be taken out of order.
pub struct Mailbox {
    incoming: Receiver<Line>,
    /// Those that were passed over, oldest first.
    pub skipped: Vec<Line>,
}

impl Mailbox {
    #[track_caller]
    pub fn take(&mut self, what: &str, is_wanted: impl Fn(&Line) -> bool) -> Line {
        if let Some(index) = self.skipped.iter().position(&is_wanted) {
            return self.skipped.remove(index);
        }
        while let Ok(line) = self.incoming.recv_timeout(PATIENCE) {
            if is_wanted(&line) {
                return line;
            }
            self.skipped.push(line);
        }
        let others: Vec<_> = self.skipped.iter().map(Line::text).collect();
        panic!("{what} never came, only {others:#?}");
    }

    #[track_caller]
    fn method(&mut self, method: &str) -> Line {
        self.take(method, |line| line.json["method"] == method)
    }

    /// By its bytes, since a reply need not be strict JSON.
    #[track_caller]
    fn reply(&mut self, id: &Value) -> Line {
        let starts =
            ["result", "error"].map(|key| format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":"#));
        self.take("a reply", |line| {
            starts
                .iter()
                .any(|start| line.bytes.starts_with(start.as_bytes()))
        })
    }

    /// All that is left, once the sender has ended.
    pub fn rest(&mut self) -> &[Line] {
        self.skipped.extend(self.incoming.iter());
        &self.skipped
    }

    pub fn has_seen(&mut self, method: &str) -> bool {
        self.skipped.extend(self.incoming.try_iter());
        self.skipped
            .iter()
            .any(|line| line.json["method"] == method)
    }
}

/// What a server does by itself.
pub struct Behaviour {
    pub era: Era,
    pub capabilities: Value,
    pub instructions: Option<&'static str>,
    /// JSON entries, by the result's key.
    pub lists: HashMap<&'static str, Vec<String>>,
    pub page_size: usize,
    pub on_discover: OnDiscover,
    /// While set, the server is still starting.
    pub is_asleep: bool,
    /// Whether it asks for the roots after the handshake, and when they change.
    pub asks_for_roots: bool,
    pub starts: usize,
    /// The last `initialize` or `server/discover` that was accepted.
    pub handshake: Value,
    stream: Option<TcpStream>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnDiscover {
    Refuse,
    Ignore,
    Exit,
}

pub struct Server {
    port: u16,
    behaviour: Arc<Mutex<Behaviour>>,
    pub mailbox: Mailbox,
}

impl Server {
    /// A server of the old era with the one tool `echo`.
    pub fn new() -> Self {
        Self::of(Era::Old)
    }

    pub fn of(era: Era) -> Self {
        let changing = json!({"listChanged": true});
        let behaviour = Arc::new(Mutex::new(Behaviour {
            era,
            capabilities: json!({
                "tools": changing, "prompts": changing, "logging": {}, "completions": {},
                "resources": {"listChanged": true, "subscribe": true},
            }),
            instructions: None,
            lists: HashMap::from([("tools", vec![tool("echo")])]),
            page_size: usize::MAX,
            on_discover: OnDiscover::Refuse,
            is_asleep: false,
            asks_for_roots: false,
            starts: 0,
            handshake: Value::Null,
            stream: None,
        }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, incoming) = mpsc::channel();
        let shared = behaviour.clone();
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let (behaviour, sender) = (shared.clone(), sender.clone());
                thread::spawn(move || serve(&stream, &behaviour, &sender));
            }
        });
        Self {
            port,
            behaviour,
            mailbox: Mailbox {
                incoming,
                skipped: Vec::new(),
            },
        }
    }

    pub fn behaviour(&self) -> MutexGuard<'_, Behaviour> {
        self.behaviour.lock().unwrap()
    }

    pub fn offering<T: ToString>(
        self,
        key: &'static str,
        entries: impl IntoIterator<Item = T>,
    ) -> Self {
        self.offer(key, entries);
        self
    }

    pub fn offer<T: ToString>(&self, key: &'static str, entries: impl IntoIterator<Item = T>) {
        let entries = entries.into_iter().map(|entry| entry.to_string()).collect();
        self.behaviour().lists.insert(key, entries);
    }

    /// Its entry in `servers.yaml`.
    pub fn entry(&self) -> Value {
        self.entry_after(":")
    }

    /// The same, for a process that first runs this shell code.
    pub fn entry_after(&self, script: &str) -> Value {
        relay_to(self.port, script)
    }

    #[track_caller]
    pub fn receive(&mut self, method: &str) -> Line {
        self.mailbox.method(method)
    }

    pub fn write(&self, line: impl AsRef<[u8]>) {
        let stream = self
            .behaviour()
            .stream
            .as_ref()
            .unwrap()
            .try_clone()
            .unwrap();
        write_line(&stream, line.as_ref());
    }

    pub fn reply(&self, request: &Line, result: impl ToString) {
        self.write(response(request, "result", result.to_string().as_bytes()));
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    pub fn ask(&self, id: &str, method: &str, params: Value) {
        self.write(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
    }

    #[track_caller]
    pub fn answer_to(&mut self, id: &str) -> Line {
        self.mailbox.reply(&id.into())
    }

    pub fn crash(&self) {
        self.behaviour()
            .stream
            .take()
            .unwrap()
            .shutdown(Shutdown::Both)
            .unwrap();
    }
}

/// The entry of a process that copies its stdio to a port. `script` runs first, with the port as 3.
pub fn relay_to(port: u16, script: &str) -> Value {
    let relay = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{port}\n{script}\n(cat >&3; kill $$) <&0 2>&- & exec cat <&3"
    );
    json!({"command": "bash", "args": ["-c", relay]})
}

/// With the id last, as the TypeScript SDK writes it.
pub fn response(request: &Line, key: &str, payload: &[u8]) -> Vec<u8> {
    let (start, end) = (
        format!(r#"{{"{key}":"#),
        format!(r#","jsonrpc":"2.0","id":{}}}"#, request.json["id"]),
    );
    [start.as_bytes(), payload, end.as_bytes()].concat()
}

fn write_line(mut stream: &TcpStream, line: &[u8]) {
    let _ = stream.write_all(&[line, b"\n"].concat());
}

fn serve(stream: &TcpStream, behaviour: &Mutex<Behaviour>, sender: &mpsc::Sender<Line>) {
    stream.set_nodelay(true).unwrap();
    behaviour.lock().unwrap().starts += 1;
    until("the server wakes", || !behaviour.lock().unwrap().is_asleep);
    for line in lines(stream) {
        let mut state = behaviour.lock().unwrap();
        let method = line.json["method"].as_str().unwrap_or_default();
        let params = &line.json["params"];
        let info = json!({"name": "played", "version": "1"});
        let mut greeting =
            json!({"capabilities": state.capabilities, "instructions": state.instructions});
        let result = match (method, state.era) {
            ("initialize", Era::Old) => {
                greeting["protocolVersion"] = params["protocolVersion"].clone();
                greeting["serverInfo"] = info;
                Some(greeting.to_string())
            }
            ("server/discover", Era::New) => {
                greeting["supportedVersions"] = json!(["2026-07-28"]);
                Some(greeting.to_string())
            }
            ("server/discover", _) if state.on_discover == OnDiscover::Ignore => continue,
            ("server/discover", _) if state.on_discover == OnDiscover::Exit => return,
            ("initialize" | "server/discover", _) => None,
            ("ping" | "logging/setLevel", _) => Some("{}".to_owned()),
            ("resources/templates/list", _) => Some(state.page("resourceTemplates", params)),
            ("tools/list" | "prompts/list" | "resources/list", _) => {
                Some(state.page(method.trim_end_matches("/list"), params))
            }
            _ => {
                if state.asks_for_roots
                    && matches!(
                        method,
                        "notifications/initialized" | "notifications/roots/list_changed"
                    )
                {
                    write_line(
                        stream,
                        br#"{"jsonrpc":"2.0","id":"roots","method":"roots/list"}"#,
                    );
                }
                state.stream = stream.try_clone().ok();
                let _ = sender.send(line);
                continue;
            }
        };
        if result.is_some() && matches!(method, "initialize" | "server/discover") {
            (state.handshake, state.stream) = (params.clone(), stream.try_clone().ok());
        }
        let reply = match result {
            Some(result) => response(&line, "result", result.as_bytes()),
            None => response(
                &line,
                "error",
                br#"{"code":-32601,"message":"Method not found"}"#,
            ),
        };
        write_line(stream, &reply);
    }
}

impl Behaviour {
    fn page(&self, key: &str, params: &Value) -> String {
        let entries = self.lists.get(key).cloned().unwrap_or_default();
        let start: usize = params["cursor"]
            .as_str()
            .map_or(0, |cursor| cursor.parse().unwrap());
        let end = start.saturating_add(self.page_size).min(entries.len());
        let next = if end < entries.len() {
            format!(r#","nextCursor":"{end}""#)
        } else {
            String::new()
        };
        format!(r#"{{"{key}":[{}]{next}}}"#, entries[start..end].join(","))
    }
}

pub struct Agent {
    pub process: Child,
    input: Option<ChildStdin>,
    pub mailbox: Mailbox,
    era: Era,
    next_id: u64,
    /// gate's answer to the handshake.
    pub greeting: Value,
}

impl Agent {
    /// An agent of the old era, with these servers behind `gate mcp`.
    pub fn new(scratch: &Scratch, servers: Value) -> Self {
        Self::of(Era::Old, scratch, servers)
    }

    pub fn of(era: Era, scratch: &Scratch, servers: Value) -> Self {
        write_servers(scratch, servers);
        Self::running(era, scratch, scratch.gate(&["mcp"]))
    }

    pub fn running(era: Era, scratch: &Scratch, mut gate: Command) -> Self {
        let log = File::create(scratch.path("stderr")).unwrap();
        let mut process = gate
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let (sender, incoming) = mpsc::channel();
        let output = process.stdout.take().unwrap();
        thread::spawn(move || lines(output).try_for_each(|line| sender.send(line)));
        let mut agent = Self {
            input: process.stdin.take(),
            process,
            mailbox: Mailbox {
                incoming,
                skipped: Vec::new(),
            },
            era,
            next_id: 0,
            greeting: Value::Null,
        };
        let reply = match era {
            Era::Old => agent.request("initialize", initialize_params()),
            Era::New => agent.request("server/discover", json!({})),
        };
        if era == Era::Old {
            agent.notify("notifications/initialized", json!({}));
        }
        agent.greeting = reply.json["result"].clone();
        agent
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.input
            .as_ref()
            .unwrap()
            .write_all(&[line.as_ref(), b"\n"].concat())
            .unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request, and gives its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> Value {
        self.next_id += 1;
        if self.era == Era::New {
            add_stateless_meta(&mut params);
        }
        let id = json!(self.next_id);
        self.write(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        id
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn reply(&mut self, id: &Value) -> Line {
        self.mailbox.reply(id)
    }

    #[track_caller]
    pub fn receive(&mut self, method: &str) -> Line {
        self.mailbox.method(method)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Line {
        let id = self.send(method, params);
        self.reply(&id)
    }

    /// Makes a request that `server` answers with `result`. Gives what each of them received.
    #[track_caller]
    pub fn exchange(
        &mut self,
        method: &str,
        params: Value,
        server: &mut Server,
        result: impl ToString,
    ) -> (Line, Line) {
        let id = self.send(method, params);
        let request = server.receive(method);
        server.reply(&request, result);
        (request, self.reply(&id))
    }

    /// Calls a tool that `server` answers with `result`.
    #[track_caller]
    pub fn result_of(&mut self, tool: &str, server: &mut Server, result: impl ToString) -> Line {
        self.exchange("tools/call", json!({"name": tool}), server, result)
            .1
    }

    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        self.listed("tools", "name")
    }

    /// One field of each entry of a list.
    #[track_caller]
    pub fn listed(&mut self, list: &str, field: &str) -> Vec<String> {
        let reply = self.request(&format!("{list}/list"), json!({}));
        let key = if list == "resources/templates" {
            "resourceTemplates"
        } else {
            list
        };
        let entries = reply.json["result"][key]
            .as_array()
            .unwrap_or_else(|| panic!("{}", reply.text()));
        entries
            .iter()
            .map(|entry| entry[field].as_str().unwrap().to_owned())
            .collect()
    }

    /// Asks for list changes, which an agent of the old era gets anyway.
    pub fn follow_lists(&mut self) {
        if self.era == Era::New {
            self.send(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            );
            self.receive("notifications/subscriptions/acknowledged");
        }
    }

    /// Closes gate's input, and waits for it to end.
    pub fn leave(&mut self) -> std::process::ExitStatus {
        self.input = None;
        self.process.wait().unwrap()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if self.process.try_wait().is_ok_and(|status| status.is_none()) {
            signal(&self.process, rustix::process::Signal::TERM);
            let _ = self.process.wait();
        }
    }
}

pub fn signal(process: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(process), signal).unwrap();
}

pub fn capabilities() -> Value {
    json!({"elicitation": {"form": {}}, "sampling": {}, "roots": {"listChanged": true}, "x-novel": {}})
}

pub fn initialize_params() -> Value {
    let info = json!({"name": "played-agent", "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities(), "clientInfo": info})
}

pub fn add_stateless_meta(params: &mut Value) {
    let meta = &mut params["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    meta["io.modelcontextprotocol/clientCapabilities"] = capabilities();
    meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "played-agent", "version": "1"});
}

pub fn write_servers(scratch: &Scratch, servers: Value) {
    scratch.write(SERVERS, json!({"servers": servers}).to_string());
}

/// An entry of `servers.yaml` with one more key.
pub fn with(mut entry: Value, key: &str, value: Value) -> Value {
    entry[key] = value;
    entry
}

pub fn tool(name: &str) -> String {
    json!({"name": name, "inputSchema": {"type": "object"}}).to_string()
}

/// A tool's result with one text block.
pub fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
