//! Proves an agent's gateway entry: a sample server goes behind it, and must come out masked.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::gateway::demo::SAMPLES;
use crate::gateway::exposed_name;
use crate::harness::Site;

/// Parts of the first sample's output.
const PERSONAL: &str = "ingrid.h@example.com";
const HARMLESS: &str = "1250.10";

/// Sends a call through the gateway that `program` starts. Gives what is wrong, if anything.
pub fn send(program: &str, site: &Site) -> io::Result<Option<String>> {
    let Some(program) = site.find_program(program) else {
        return Ok(Some(format!(
            "the agent's `gate` entry runs `{program}`, which is not there"
        )));
    };
    let sample = &SAMPLES[0];
    let mut servers = tempfile::NamedTempFile::new()?;
    let server =
        json!({"command": site.gate.to_string_lossy(), "args": ["demo", "--serve", sample.server]});
    write!(servers, "{}", json!({"servers": {sample.server: server}}))?;
    let mut command = Command::new(program);
    command.args(["mcp", "--servers"]).arg(servers.path());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command.env("GATE_STATS_PATH", "/dev/null");
    let mut gateway = command.spawn()?;
    let mut input = gateway.stdin.take().expect("its stdin is piped");
    let output = BufReader::new(gateway.stdout.take().expect("its stdout is piped"));
    let mut messages = output.lines().map_while(Result::ok);
    let mut ask = |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        writeln!(input, "{request}").ok()?;
        let is_reply =
            |line: &String| serde_json::from_str::<Value>(line).is_ok_and(|it| it["id"] == method);
        messages.find(is_reply)
    };
    let client = json!({"name": "gate doctor", "version": env!("CARGO_PKG_VERSION")});
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    );
    let tool = exposed_name(sample.server, sample.tool);
    let reply = ask("tools/call", json!({"name": tool, "arguments": {}})).unwrap_or_default();
    drop(input);
    gateway.wait()?;
    Ok(if reply.contains(PERSONAL) {
        Some("a canary came through the gateway unmasked".to_owned())
    } else {
        (!reply.contains(HARMLESS)).then(|| "the gateway did not answer a canary".to_owned())
    })
}
