//! Two sample servers, and a run of the real gateway over them. Everyone in the data is invented.

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::wire::message::Message;
use super::{Fault, Gateway, exposed_name, front};
use crate::config::{Policy, Server};

/// A server with one tool, and the call that the demo makes to it.
pub struct Sample {
    pub server: &'static str,
    pub tool: &'static str,
    pub argument: (&'static str, &'static str),
    pub output: &'static str,
}

pub const SAMPLES: [Sample; 2] = [
    Sample {
        server: "shop",
        tool: "query",
        argument: (
            "sql",
            "SELECT id, last_name, email, birth_date AS d, balance FROM customers",
        ),
        output: r#"[
  {
    "id": 101,
    "last_name": "Halvorsen",
    "email": "ingrid.h@example.com",
    "d": "1984-03-09",
    "balance": 1250.10
  }
]"#,
    },
    Sample {
        server: "support",
        tool: "get_ticket",
        argument: ("id", "4821"),
        output: "Ticket 4821 (open), order A-10457\n\
                 Reply to: t.okafor@example.org\n\
                 Charged 49.90 twice on 2026-11-02.\n\
                 Card 4111 1111 1111 1111.\n\
                 Please call +1 415 555 0142.",
    },
];

/// Runs a sample server until its input ends.
pub fn serve(sample: &Sample, input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    for line in input.split(b'\n') {
        let Ok(Message::Request(id, call)) = Message::parse(line?.into()) else {
            continue;
        };
        let result = match call.method.as_str() {
            "initialize" => Some(json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": sample.server, "version": env!("CARGO_PKG_VERSION")},
            })),
            "tools/list" => Some(json!({"tools": [{
                "name": sample.tool,
                "inputSchema": {"type": "object", "properties": {sample.argument.0: {"type": "string"}}},
            }]})),
            "tools/call" => Some(json!({"content": [{"type": "text", "text": sample.output}]})),
            _ => None,
        };
        let answer = result.map(|result| super::json::encode(&result));
        let answer = answer.ok_or_else(|| Fault::unknown_method().to_json());
        output.write_all(&Message::Response(Some(id), answer).into_bytes())?;
        output.write_all(b"\n")?;
        output.flush()?;
    }
    Ok(())
}

/// Calls each sample through a gateway with the default policy, as an agent would, and gives the
/// text that comes back. `gate` is the program that serves the samples.
pub fn run(gate: &Path) -> io::Result<Vec<String>> {
    let server = |sample: &Sample| {
        let arguments = ["demo", "--serve", sample.server]
            .map(String::from)
            .to_vec();
        (
            sample.server.to_owned(),
            Server::from_command(gate.to_string_lossy().into_owned(), arguments),
        )
    };
    let gateway = Arc::new(Gateway::fixed(
        Policy::default(),
        SAMPLES.iter().map(server).collect(),
    ));
    let playing = async {
        let (agent_end, gateway_end) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(gateway_end);
        tokio::spawn(front::stdio::serve(
            gateway.clone(),
            Box::new(input),
            Box::new(output),
        ));
        Some(play_agent(BufReader::new(agent_end)).await)
    };
    let texts = super::runtime()?.block_on(gateway.supervise(playing))?;
    texts.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
}

async fn play_agent(mut stream: BufReader<tokio::io::DuplexStream>) -> io::Result<Vec<String>> {
    let mut ask = async |method: &str, params: Value| -> io::Result<Value> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        stream.write_all(format!("{request}\n").as_bytes()).await?;
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    };
    let agent = json!({"name": "demo", "version": "1"});
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": agent}),
    )
    .await?;
    let mut texts = Vec::new();
    for Sample {
        server,
        tool,
        argument: (key, value),
        ..
    } in SAMPLES
    {
        let reply = ask(
            "tools/call",
            json!({"name": exposed_name(server, tool), "arguments": {key: value}}),
        )
        .await?;
        let text = reply["result"]["content"][0]["text"].as_str();
        texts.push(
            text.ok_or_else(|| io::Error::other(reply["error"]["message"].to_string()))?
                .to_owned(),
        );
    }
    Ok(texts)
}
