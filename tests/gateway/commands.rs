//! The command line of `gate mcp`, `gate servers` and `gate demo`.

use serde_json::{Value, json};

use crate::rig::{
    Agent, EMAIL, Era, MASK, SERVERS, Server, initialize_params, text, with, write_servers,
};
use crate::support::{Run, Scratch, assert_masked};

#[test]
fn one_server_keeps_its_names() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let script = server.entry_after(r#"echo "$1" >seen"#)["args"][1].clone();
    let gate = scratch.gate(&[
        "mcp",
        "--name",
        "db",
        "--",
        "bash",
        "-c",
        script.as_str().unwrap(),
        "-",
        "${LITERAL}",
    ]);
    let mut agent = Agent::running(Era::Old, &scratch, gate);
    assert_eq!(agent.tool_names(), ["echo"]);
    assert_eq!(
        agent.result_of("echo", &mut server, text(EMAIL)).output(),
        MASK
    );
    assert_eq!(scratch.read("project/seen"), "${LITERAL}\n");
}

#[test]
fn one_server_that_cannot_start_says_why() {
    let scratch = Scratch::new();
    let ran = scratch
        .gate(&["mcp", "--", "no-such-server", "--key=secret"])
        .run();
    assert_eq!(ran.code, 1);
    assert_masked(&ran.stderr, &["secret"], &["cannot start `no-such-server`"]);
    let mut agent = Agent::running(Era::Old, &scratch, scratch.gate(&["mcp", "--", "false"]));
    assert!(
        agent
            .request("tools/list", json!({}))
            .error()
            .contains("status 1")
    );
    assert_eq!(agent.leave().code(), Some(1));
}

#[test]
fn one_server_is_restarted_while_the_agent_stays_and_its_last_status_is_gates() {
    for (ending, status) in [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 137)] {
        let scratch = Scratch::new();
        let script = format!("mkdir tried && exit 3; gate demo --serve support; {ending}");
        let gate = scratch.gate(&["mcp", "--", "sh", "-c", &script]);
        let mut agent = Agent::running(Era::Old, &scratch, gate);
        let reply = agent.request("tools/call", json!({"name": "get_ticket"}));
        assert_masked(reply.output(), &["okafor"], &["A-10457"]);
        assert_eq!(agent.leave().code(), Some(status));
    }
}

#[test]
fn requests_that_are_piped_in_are_answered_before_gate_ends() {
    let scratch = Scratch::new();
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": initialize_params()}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "get_ticket"}}),
    ];
    scratch.write(
        "project/requests",
        format!("{}\r\n{}", requests[0], requests[1]),
    );
    let ran = scratch
        .bash("gate mcp -- gate demo --serve support <requests >replies")
        .run()
        .success();
    assert_eq!(ran.stderr, "");
    assert_masked(
        &scratch.read("project/replies"),
        &["okafor"],
        &[MASK, "A-10457"],
    );
}

#[test]
fn servers_can_be_kept_to_some_agents_and_projects() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let servers = json!({
        "everywhere": server.entry(),
        "for_codex": with(server.entry(), "agents", json!(["codex"])),
        "for_gemini": with(server.entry(), "agents", json!(["gemini"])),
        "here": with(server.entry(), "projects", json!([scratch.path("project")])),
        "off": with(server.entry(), "enabled", false.into()),
        "there": with(server.entry(), "projects", json!(["~"])),
    });
    scratch.write(
        "project/own.json",
        json!({"mcpServers": servers}).to_string(),
    );
    let gate = scratch.gate(&["mcp", "--servers", "own.json", "--agent", "codex"]);
    let names = Agent::running(Era::Old, &scratch, gate).tool_names();
    assert_eq!(names, ["everywhere__echo", "for_codex__echo", "here__echo"]);
}

#[test]
fn a_repositorys_servers_run_only_while_they_are_approved() {
    let (scratch, own, team) = (Scratch::new(), Server::new(), Server::new());
    let offer = |script: &str| {
        let servers = json!({"own": team.entry(), "team": team.entry_after(script)});
        scratch.write(
            "project/.gate/servers.yaml",
            json!({"servers": servers}).to_string(),
        );
    };
    offer("touch started");
    write_servers(&scratch, json!({"own": own.entry()}));
    let mut gate = scratch.gate(&["mcp"]);
    gate.current_dir(scratch.write("project/src/file", "").parent().unwrap());
    let mut agent = Agent::running(Era::Old, &scratch, gate);
    assert_eq!(agent.tool_names(), ["own__echo"]);
    let listed = scratch.gate(&["servers", "list"]).run().success();
    assert!(listed.stderr.contains("gate config --sync") && team.behaviour().starts == 0);

    scratch.gate(&["config", "--sync", "--yes"]).run().success();
    assert_eq!(agent.tool_names(), ["own__echo", "team__echo"]);
    assert!(scratch.path("project/started").exists());
    offer("touch changed");
    assert_eq!(agent.tool_names(), ["own__echo"]);
    assert_eq!(team.behaviour().starts, 1);
}

#[test]
fn nothing_starts_under_broken_settings() {
    for (file, content, expected) in [
        (SERVERS, "servers:\n  a:\n    comand: touch\n", "line 3"),
        (
            "home/.config/gate/config.yaml",
            "pii:\n  colum_denylist: [a]\n",
            "line 2",
        ),
    ] {
        let scratch = Scratch::new();
        write_servers(
            &scratch,
            json!({"a": {"command": "touch", "args": ["started"]}}),
        );
        scratch.write(file, content);
        let ran = scratch.gate(&["mcp"]).run();
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
        assert_masked(&ran.stderr, &[], &[expected, "did you mean"]);
        assert!(!scratch.path("project/started").exists());
    }
    let ran = Scratch::new()
        .gate(&["mcp", "--servers", "absent.yaml"])
        .run();
    assert!(ran.code == 1 && ran.stderr.contains("absent.yaml"));
}

#[test]
fn servers_list_says_how_each_fared_and_shows_no_secret() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let failing = scratch.program(
        "failing",
        r#"echo "Error: cannot reach $1 as hunter2 with $KEY" >&2; echo more >&2; exit 4"#,
    );
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let servers = json!({
        "failing": {"command": failing, "args": ["pg://app:hunter2@db/shop"], "env": {"KEY": "open-sesame"}},
        "off": {"command": "true", "enabled": false},
        "remote": {"url": format!("http://{closed}/mcp?key=in-the-query"), "headers": {"X-Key": "in-a-header"}},
        "sound": server.entry(),
    });
    write_servers(&scratch, servers);
    let secrets = ["hunter2", "open-sesame", "in-the-query", "in-a-header"];
    let table = scratch.gate(&["servers", "list"]).run().success();
    assert_masked(
        &table.all(),
        &secrets,
        &[
            "status 4: Error: cannot reach",
            "disabled",
            "refused",
            " ms",
        ],
    );

    let listed = scratch.gate(&["servers", "list", "--json"]).run().success();
    assert_masked(&listed.all(), &secrets, &[]);
    let statuses: Vec<Value> = serde_json::from_str(&listed.stdout).unwrap();
    let column = |key: &str| Value::from_iter(statuses.iter().map(|status| status[key].clone()));
    assert_eq!(
        column("state"),
        json!(["failed", "disabled", "failed", "ready"])
    );
    assert_eq!(
        column("transport"),
        json!(["stdio", "stdio", "http", "stdio"])
    );
    assert_eq!(column("tools"), json!([null, null, null, 1]));
}

#[test]
fn the_demo_shows_both_sides_and_touches_no_file() {
    let scratch = Scratch::new();
    scratch.config("enabled: [broken");
    let ran = scratch.gate(&["demo"]).run().success();
    let times = |value: &str| ran.stdout.matches(value).count();
    for hidden in [
        "Halvorsen",
        "ingrid.h",
        "1984-03-09",
        "okafor",
        "4111 1111 1111",
        "555 0142",
        "Tunde",
    ] {
        assert_eq!(times(hidden), 1, "{hidden} in\n{}", ran.stdout);
    }
    for kept in ["1250.10", "A-10457", "2026-11-02", "(2 rows)"] {
        assert_eq!(times(kept), 2, "{kept} in\n{}", ran.stdout);
    }
    assert_eq!(std::fs::read_dir(scratch.path("home")).unwrap().count(), 1);
}
