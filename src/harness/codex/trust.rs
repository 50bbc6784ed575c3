//! Asks Codex whether it will run gate's hook. Trust is tied to a hash that only Codex computes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{TRUST_THE_HOOK, program};
use crate::harness::{Problem, Site};

const PATIENCE: Duration = Duration::from_secs(20);

pub fn problem(site: &Site) -> Option<Problem> {
    let Some(hooks) = list_hooks(site) else {
        return Some(Problem::new(
            "cannot ask Codex whether it trusts the hook",
            format!("put `codex` on the PATH, or {TRUST_THE_HOOK}"),
        ));
    };
    let is_ours = |hook: &&Value| hook["command"].to_string().contains(" hook --format codex");
    let ours: Vec<_> = hooks.iter().filter(is_ours).collect();
    let will_run = |hook: &&Value| {
        hook["enabled"] == true
            && matches!(hook["trustStatus"].as_str(), Some("trusted" | "managed"))
    };
    if ours.is_empty() {
        Some(Problem::new(
            "Codex does not load the hook here",
            "trust this project in Codex, and check that no `config.toml` turns `features.hooks` off",
        ))
    } else if !ours.iter().any(will_run) {
        Some(Problem::new(
            "the hook is untrusted or disabled, so Codex skips it",
            TRUST_THE_HOOK,
        ))
    } else {
        None
    }
}

fn list_hooks(site: &Site) -> Option<Vec<Value>> {
    let mut server = Command::new(program(site)?)
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (mut requests, replies) = server.stdin.take().zip(server.stdout.take())?;
    let client = json!({"name": "gate", "version": env!("CARGO_PKG_VERSION")});
    let here = site.directory.to_string_lossy();
    for request in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [here]}}),
    ] {
        // A server that has gone gives no reply, which is handled below.
        let _ = writeln!(requests, "{request}");
    }
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(replies).lines().map_while(Result::ok);
        let mut replies = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        sender.send(replies.find(|reply| reply["id"] == 2))
    });
    let reply = receiver.recv_timeout(PATIENCE);
    drop(requests);
    let _ = server.kill();
    let _ = server.wait();
    reply
        .ok()??
        .pointer("/result/data/0/hooks")?
        .as_array()
        .cloned()
}
