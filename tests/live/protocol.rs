//! The gateway against the protocol's own makers: their conformance suite, servers and clients.

use std::io::{BufRead, BufReader, Lines, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::rig;
use crate::support::{Run, Scratch, assert_masked, repository_path};

const SERVERS: &str = "home/.config/gate/servers.yaml";
const EVERYTHING: &str = "@modelcontextprotocol/server-everything/dist/index.js";
const PERSONAL: [&str; 5] = ["marisol", "84250", "555 01", "Larkspur", "94117"];

fn installed(path: &str) -> PathBuf {
    rig::tools().with_file_name(path)
}

fn node_package(path: &str) -> PathBuf {
    installed("mcp-node").join("node_modules").join(path)
}

fn node() -> PathBuf {
    node_package("node/bin/node")
}

fn python() -> PathBuf {
    installed("mcp-python").join("bin/python")
}

fn reference_server_path() -> PathBuf {
    installed("mcp-reference").join("examples/servers/everything-server")
}

fn script(name: &str) -> PathBuf {
    repository_path("tests/live/mcp").join(name)
}

/// A process that is ended with the test.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

fn lines<R: Read>(stream: Option<R>) -> Lines<BufReader<R>> {
    BufReader::new(stream.unwrap()).lines()
}

fn conforms(revision: &str, required: usize) {
    let scratch = rig::scratch();
    let mut gate = scratch.gate(&["mcp", "--http", "127.0.0.1:0", "--no-auth", "--"]);
    gate.arg(python()).args([
        "-c",
        "from mcp_everything_server.server import mcp; mcp.run()",
    ]);
    let mut gate = Daemon(
        gate.env("PYTHONPATH", reference_server_path())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut log = lines(gate.0.stderr.take());
    let url = log
        .next()
        .unwrap()
        .unwrap()
        .rsplit(' ')
        .next()
        .unwrap()
        .to_owned();
    thread::spawn(|| log.for_each(drop));

    let mut suite = scratch.command(node());
    suite.arg(node_package(
        "@modelcontextprotocol/conformance/dist/index.js",
    ));
    let ran = suite
        .args(["server", "--url", &url, "--requirements", revision])
        .run()
        .success();
    // The suite also runs scenarios that it does not score, and lists those again, indented.
    let (_, summary) = ran.stdout.split_once("=== SUMMARY ===").unwrap();
    let passed = summary.lines().filter(|line| line.starts_with('✓')).count();
    let unscored = summary
        .lines()
        .filter(|line| line.starts_with("  ✓"))
        .count();
    assert_eq!(passed - unscored, required, "{summary}");
}

#[test]
fn the_conformance_suite_passes_for_2025_11_25() {
    conforms("2025-11-25", 30);
}

#[test]
fn the_conformance_suite_passes_for_2026_07_28() {
    conforms("2026-07-28", 37);
}

/// Takes `steps` through `gate mcp` with an SDK's client, and gives its report.
fn converse(mut client: Command, era: &str, steps: &[Value]) -> Value {
    let ran = client
        .arg(era)
        .feed(Value::from(steps).to_string())
        .success();
    assert_masked(&ran.all(), &PERSONAL, &[]);
    serde_json::from_str(&ran.stdout).unwrap()
}

fn typescript_client(scratch: &Scratch) -> Command {
    let mut client = scratch.command(node());
    client.arg(script("client.mjs")).arg(installed("mcp-node"));
    client
}

fn python_client(scratch: &Scratch) -> Command {
    let mut client = scratch.command(python());
    client.arg(script("client.py"));
    client
}

/// One server of each era at once, so that a client of each era makes all four pairings.
fn four_pairings(client: fn(&Scratch) -> Command) {
    let scratch = rig::scratch();
    let everything = node_package(EVERYTHING);
    let servers = json!({
        "old": {"command": node(), "args": [everything]},
        "new": {"command": python(), "args": [script("stateless_server.py")], "env": {"PYTHONPATH": reference_server_path()}},
    });
    scratch.write(SERVERS, json!({"servers": servers}).to_string());
    let listed = scratch.gate(&["servers", "list"]).run().success();
    assert_eq!(
        listed.stdout.matches("ready").count(),
        2,
        "{}",
        listed.stdout
    );

    let email = "marisol.q@example.com";
    let steps = [
        (
            json!(["tool", "old__echo", {"message": format!("hello {email}")}]),
            "hello [PII:email]",
        ),
        (json!(["tool", "old__get-roots-list", {}]), "shop-root"),
        (
            json!(["tool", "old__trigger-elicitation-request", {}]),
            "widget",
        ),
        (
            json!(["tool", "old__trigger-sampling-request", {"prompt": format!("greet {email}")}]),
            "sampled",
        ),
        (
            json!(["tool", "old__trigger-long-running-operation", {"duration": 0.4, "steps": 4}]),
            "completed",
        ),
        (
            json!(["tool", "old__get-structured-content", {"location": "Chicago"}]),
            "humidity",
        ),
        (json!(["tool", "old__get-tiny-image", {}]), "iVBORw0KGgo"),
        (
            json!(["tool", "old__get-resource-links", {"count": 1}]),
            "resource_link",
        ),
        (json!(["link"]), "demo://resource/dynamic"),
        (
            json!(["prompt", "old__args-prompt", {"city": "Oslo"}]),
            "weather",
        ),
        (
            json!(["complete", "old__completable-prompt", {"name": "department", "value": "E"}]),
            "Engineering",
        ),
        (json!(["tool", "new__customer", {}]), "101"),
        (json!(["tool", "new__card_link", {}]), "resource_link"),
        (json!(["link"]), "gold tier, held by [PII:email]"),
        (
            json!(
                ["tool", "new__test_input_required_result_multiple_inputs", {
                }]
            ),
            "All inputs received",
        ),
        (
            json!(["tool", "new__test_input_required_result_request_state", {}]),
            "state-ok",
        ),
        (
            json!(["tool", "new__test_input_required_result_sampling", {}]),
            "sampled",
        ),
        (
            json!(["tool", "new__test_tool_with_progress", {}]),
            "content",
        ),
        (
            json!(["prompt", "new__test_input_required_result_prompt", {}]),
            "following context",
        ),
        (
            json!(["resource", "test://template/7/data"]),
            "Data for ID: 7",
        ),
    ];
    for (era, version) in [("old", "2025-11-25"), ("new", "2026-07-28")] {
        let seen = converse(client(&scratch), era, &steps.clone().map(|(step, _)| step));
        assert_eq!(seen["version"], version);
        assert_masked(
            &seen["tools"].to_string(),
            &[],
            &["old__echo", "new__customer"],
        );
        assert_masked(
            &seen["resources"].to_string(),
            &[],
            &["demo://resource/static", "test://static-text"],
        );
        assert_masked(
            &seen["questions"].to_string(),
            &[],
            &["greet [PII:email]", "requestedSchema"],
        );
        for (index, (step, expected)) in steps.iter().enumerate() {
            let result = &seen["results"][index];
            assert!(
                result["isError"] != true && result.to_string().contains(expected),
                "{era} {step}: {result}"
            );
        }
        // An SDK may drop the last step when the result is read along with it.
        let progress: Vec<_> = seen["progress"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_f64)
            .collect();
        for run in [&[1.0, 2.0, 3.0][..], &[0.0, 50.0]] {
            assert!(
                progress.windows(run.len()).any(|steps| steps == run),
                "{progress:?}"
            );
        }
    }
}

#[test]
fn the_typescript_client_works_in_all_four_pairings() {
    four_pairings(typescript_client);
}

#[test]
fn the_python_client_works_in_all_four_pairings() {
    four_pairings(python_client);
}

#[test]
fn the_real_everything_server_works_over_http() {
    // It listens on every interface.
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    let mut server = scratch.command(node());
    server
        .arg(node_package(EVERYTHING))
        .arg("streamableHttp")
        .env("PORT", "3001");
    let mut server = Daemon(
        server
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut log = lines(server.0.stderr.take());
    assert!(log.any(|line| line.unwrap().contains("listening")));
    scratch.write(
        SERVERS,
        "servers: {far: {url: 'http://127.0.0.1:3001/mcp'}}",
    );
    let steps = [
        json!(["tool", "far__echo", {"message": "marisol.q@example.com"}]),
        json!(["tool", "far__trigger-sampling-request", {"prompt": "greet"}]),
        json!(["tool", "far__get-roots-list", {}]),
    ];
    for era in ["old", "new"] {
        let seen = converse(typescript_client(&scratch), era, &steps);
        assert_masked(
            &seen["results"].to_string(),
            &[],
            &["Echo: [PII:email]", "sampled", "shop-root"],
        );
    }
}

#[test]
fn complaint_11_a_sign_in_is_stored_refreshed_and_forgotten() {
    let scratch = rig::scratch();
    let mut server = scratch.command(python());
    let mut server = Daemon(
        server
            .arg(script("oauth_server.py"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut grants = lines(server.0.stdout.take()).map(Result::unwrap);
    scratch.write(
        SERVERS,
        json!({"servers": {"crm": {"url": grants.next()}}}).to_string(),
    );
    let state = || scratch.gate(&["servers", "list"]).run().success().stdout;
    assert_masked(&state(), &["ready"], &["gate servers login crm"]);

    // It first restores the tab of an earlier sign-in.
    let visits = r#"port=${1#*redirect_uri=http%3A%2F%2F127.0.0.1%3A}
        curl --silent "http://127.0.0.1:${port%%\%*}/callback?code=old&state=old" >stale
        exec curl --silent --location "$1""#;
    let browser = scratch.program("browser", visits);
    scratch
        .gate(&["servers", "login", "crm"])
        .env("BROWSER", browser)
        .run()
        .success();
    assert_eq!(grants.next().unwrap(), "code");
    assert!(scratch.read("project/stale").contains("not the sign-in"));
    for file in std::fs::read_dir(scratch.path("home/.config/gate/credentials")).unwrap() {
        assert_eq!(
            file.unwrap().metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    // The second gateway has only the refresh token that the first one stored.
    for era in ["old", "new"] {
        let steps = [
            json!(["tool", "crm__expire_tokens", {}]),
            json!(["tool", "crm__contact", {}]),
        ];
        let seen = converse(typescript_client(&scratch), era, &steps);
        assert_eq!(
            seen["results"][1]["content"][0]["text"],
            "gold tier: [PII:email]"
        );
        assert_eq!(grants.next().unwrap(), "refresh");
    }
    scratch.gate(&["servers", "logout", "crm"]).run().success();
    assert_masked(&state(), &["ready"], &["gate servers login crm"]);
}

/// The agent does not wait for a server that takes 3 s, but has its tools from the cache.
fn offers_a_slow_servers_tools(agent: &str, settings: (&str, &str), options: &[&str]) {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    let slow = json!({"command": "sh", "args": ["-c", "sleep 3; exec gate demo --serve support"]});
    scratch.write(SERVERS, json!({"servers": {"slow": slow}}).to_string());
    scratch.gate(&["servers", "list"]).run().success();
    scratch.write(settings.0, settings.1);
    let steps = ["--tool=slow__get_ticket", "--args={}", "--approve"];
    let conversation = rig::drive(&scratch, agent, &[&steps, options].concat());
    let log = scratch.read("log/requests.jsonl");
    let first_turn = log
        .lines()
        .find(|request| request.contains("Follow the script") && request.contains("\"tools\""));
    assert!(first_turn.unwrap().contains("slow__get_ticket"));
    assert_masked(
        &conversation.results[0],
        &["okafor"],
        &["[PII:email]", "A-10457"],
    );
}

#[test]
fn claude_code_offers_a_slow_servers_tools_on_the_first_turn() {
    let entry = r#"{"mcpServers": {"gate": {"command": "gate", "args": ["mcp"]}}}"#;
    offers_a_slow_servers_tools("claude", ("home/.claude.json", entry), &[]);
}

#[test]
fn codex_offers_a_slow_servers_tools_on_the_first_turn() {
    let entry = "[mcp_servers.gate]\ncommand = \"gate\"\nargs = [\"mcp\"]\n";
    offers_a_slow_servers_tools(
        "codex",
        ("home/.codex/config.toml", entry),
        &["--", "-m", "mock"],
    );
}
