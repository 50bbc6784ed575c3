//! What gate leaves behind in its files and on its stderr: no personal value, and no terminal escape.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{
    Agent, EMAIL, Era, MASK, Server, response, text, tool, until, with, write_servers,
};
use crate::support::agent::AGENTS;
use crate::support::{Run, Scratch, assert_masked};

const PLANTED: [&str; 4] = ["marisol", "Quenneville", "4111 1111", "555 0142"];
const ROWS: &str = "id,last_name,email,card,notes\n\
    101,Quenneville,marisol.q@example.com,4111 1111 1111 1111,call +1 415 555 0142\n";
const SQL: &str = "SELECT id, last_name AS x FROM customers WHERE last_name = 'Quenneville'";

/// With every switch that might make gate or a library say more, and its temporary files at hand.
fn talkative(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut gate = scratch.gate(arguments);
    gate.env("TMPDIR", scratch.path("home"))
        .env("RUST_LOG", "trace")
        .env("RUST_BACKTRACE", "full");
    gate
}

/// The name and content of every file below `path`.
fn contents(path: &Path) -> String {
    let inside = match fs::read_dir(path) {
        _ if path.is_symlink() => String::new(),
        Ok(entries) => entries
            .map(|entry| contents(&entry.unwrap().path()))
            .collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    };
    format!("{}\n{inside}\n", path.display())
}

#[test]
fn no_planted_value_is_in_the_gateways_files_or_on_its_stderr() {
    for era in [Era::Old, Era::New] {
        let (scratch, source) = (Scratch::new(), Scratch::new());
        let resources = [
            json!({"uri": format!("crm://people/{EMAIL}"), "name": EMAIL}),
            json!({"name": EMAIL}),
        ];
        let mut server = Server::new().offering("resources", resources);
        server.behaviour().instructions = Some("Ask marisol.q@example.com for access.");
        let complain = format!("cat {} >&2", source.write("rows", ROWS).display());
        let failing = json!({"command": "sh", "args": ["-c", format!("{complain}; exit 1")]});
        let shop = with(server.entry_after(&complain), "hash_values", true.into());
        write_servers(&scratch, json!({"shop": shop, "failing": failing}));
        let mut agent = Agent::running(era, &scratch, talkative(&scratch, &["mcp"]));
        assert_eq!(agent.listed("resources", "uri").len(), 1);

        let by_person =
            json!({"Marisol Quenneville": {"n": 1}, EMAIL: {"last_name": "Quenneville"}});
        let seen = agent.result_of("shop__echo", &mut server, text(by_person));
        let seen: Value = serde_json::from_str(seen.output()).unwrap();
        let token = seen
            .as_object()
            .unwrap()
            .values()
            .find_map(|row| row.get("last_name"));
        let id = agent.call("shop__echo", json!({"sql": SQL, "to": token, "cc": EMAIL}));
        let call = server.receive("tools/call");
        assert_eq!(call.json["params"]["arguments"]["to"], "Quenneville");
        server.write(ROWS);
        server.notify(
            "notifications/message",
            json!({"level": "debug", "data": ROWS}),
        );
        server.write(response(
            &call,
            "error",
            json!({"code": 1, "message": ROWS}).to_string().as_bytes(),
        ));
        assert_masked(agent.reply(&id).error(), &PLANTED, &["101"]);
        agent.write(ROWS);
        agent.request(
            "tools/call",
            json!({"name": "shop__echo", "arguments": [EMAIL, MASK]}),
        );
        agent.request("resources/read", json!({"url": EMAIL}));
        let id = agent.call("shop__echo", json!({"cc": EMAIL}));
        server.receive("tools/call");
        server.crash();
        assert!(agent.reply(&id).error().contains("stopped"));
        assert!(agent.leave().success());

        let listed = talkative(&scratch, &["servers", "list"]).run().success();
        assert_masked(&listed.all(), &PLANTED, &["ready", "status 1"]);
        let written = [
            "[shop] 101,",
            "catalog-",
            "for access",
            "hash.key",
            r#""outcome":"rejected""#,
        ];
        assert_masked(&contents(&scratch.path("")), &PLANTED, &written);
    }
}

#[test]
fn no_planted_value_is_in_the_files_or_on_the_stderr_of_a_command_or_a_hook() {
    let scratch = Scratch::new();
    scratch.config("pii: {hash_values: true}");
    scratch.program("psql", "tee /dev/stderr; exit 3");
    let pivot = "month,Marisol Quenneville,marisol.q@example.com\nMay,3,4\n";
    let by_person = json!({EMAIL: {"phone": "+1 415 555 0142"}}).to_string();
    let too_deep = format!("{}\"{EMAIL}\"", "[".repeat(100_000));
    let mut stderr = String::new();
    for input in [ROWS, pivot, &by_person, &too_deep] {
        stderr += &talkative(&scratch, &["run", "--verbose"])
            .feed(input)
            .stderr;
    }
    let queried = ["run", "--verbose", "--", "psql", "--csv", "-c", SQL];
    stderr += &talkative(&scratch, &queried).feed(ROWS).stderr;

    for agent in AGENTS {
        for command in [
            format!("psql -c \"{SQL}\""),
            format!("psql -c \"UPDATE t SET a = '{MASK}' WHERE b = '{EMAIL}'\""),
            format!("psql -c 'SELECT {EMAIL}"),
        ] {
            let event = crate::support::agent::Agent::bare(&scratch, agent)
                .event(json!({"command": command}))
                .to_string();
            for payload in [&event, &event[..event.len() - 2], ROWS] {
                stderr += &talkative(&scratch, &["hook", "--format", agent])
                    .feed(payload)
                    .stderr;
            }
        }
    }
    assert_masked(&stderr, &PLANTED, &["last_name", "101,", "levels deep"]);
    let events = [
        r#""tool":"psql""#,
        r#""tool":"stdin""#,
        r#""outcome":"rejected""#,
    ];
    assert_masked(&contents(&scratch.path("")), &PLANTED, &events);
}

#[test]
fn a_servers_text_cannot_drive_the_terminal() {
    // A title, a cleared screen, the 8-bit form of both, a return to the line's start, and right-to-left.
    let escapes = "\u{1b}]0;t\u{7}\u{1b}[2J\u{9d}0;t\u{9c}\u{9b}2J\r\u{8}\u{7f}\u{202e}";
    let (scratch, source) = (Scratch::new(), Scratch::new());
    let noisy = |word: &str| format!("{escapes}{word}{escapes}");
    let say =
        |word: &str, line: String| format!("cat {}", source.write(word, line + "\n").display());
    let log = format!("{} >&2", say("log", noisy("logged")));
    let refusal =
        json!({"jsonrpc": "2.0", "id": 0, "error": {"code": 1, "message": noisy("unwilling")}});
    let refuse = format!(
        "read line; {}; read line",
        say("refusal", refusal.to_string())
    );
    let twice = tool(&noisy("twice"));
    let broken = json!({"name": noisy("broken"), "inputSchema": {"type": "string"}}).to_string();
    let listing = Server::new().offering("tools", [&twice, &twice, &broken]);
    write_servers(
        &scratch,
        json!({
            "dying": {"command": "sh", "args": ["-c", format!("{log}; exit 1")], "redact": false},
            "refusing": {"command": "sh", "args": ["-c", refuse]},
            "listing": listing.entry_after(&log),
        }),
    );
    // Where colour is on, nothing strips escapes on the way out. gate's own only set the style.
    let on_terminal = |arguments: &[&str]| {
        let mut gate = scratch.gate(arguments);
        gate.env("CLICOLOR_FORCE", "1");
        gate
    };
    let styles = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    let assert_inert = |text: &str, kept: &[&str]| {
        let plain = styles.replace_all(text, "");
        let is_active = |next: char| next.is_control() && next != '\n' || next == '\u{202e}';
        assert!(!plain.contains(is_active), "{plain:?}");
        assert_masked(&plain, &[], kept);
    };
    for arguments in [&["servers", "list"][..], &["servers", "list", "--json"]] {
        let listed = on_terminal(arguments).run().success();
        assert_inert(&listed.all(), &["logged", "unwilling"]);
    }
    let mut agent = Agent::running(Era::Old, &scratch, on_terminal(&["mcp"]));
    agent.tool_names();
    let said = ["[listing]", "logged", "unwilling", "broken"];
    until("gate has said it all", || {
        said.iter()
            .all(|word| scratch.read("stderr").contains(word))
    });
    agent.leave();
    assert_inert(&scratch.read("stderr"), &said);
}
