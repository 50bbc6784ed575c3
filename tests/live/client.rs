//! A plain MCP client of `gate mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;

pub struct Client {
    gate: Child,
    replies: Lines<BufReader<ChildStdout>>,
    last_id: u64,
}

impl Client {
    pub fn start(scratch: &Scratch) -> Self {
        let mut gate = scratch.gate(&["mcp"]);
        let mut gate = gate
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(gate.stdout.take().unwrap()).lines();
        let mut client = Self {
            gate,
            replies,
            last_id: 0,
        };
        let info = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}),
        );
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        let mut replies = self
            .replies
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == self.last_id).unwrap()
    }

    /// Runs `sql` through a tool, and gives its text or error. No personal value may be in the reply.
    pub fn query(&mut self, tool: &str, sql: &str) -> String {
        let argument = if tool == "pg__query" { "sql" } else { "query" };
        let reply = self.ask(
            "tools/call",
            json!({"name": tool, "arguments": {argument: sql}}),
        );
        crate::support::assert_masked(&reply.to_string(), crate::shop::PERSONAL, &[]);
        let text = reply
            .pointer("/result/content/0/text")
            .unwrap_or(&reply["error"]["message"]);
        text.as_str().unwrap().to_owned()
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.gate.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Client {
    /// Waiting closes gate's input, at which it must end well.
    fn drop(&mut self) {
        assert!(self.gate.wait().unwrap().success() || std::thread::panicking());
    }
}
