//! Which tools the agent is offered, under which names, and how soon.

use serde_json::json;

use crate::rig::{Agent, EMAIL, Era, PAIRINGS, Server, text, tool, until, with, write_servers};
use crate::support::{Run, Scratch, assert_masked};

#[test]
fn complaint_15_every_page_of_every_server_is_listed() {
    let scratch = Scratch::new();
    let paged = Server::new().offering("tools", (0..7).map(|index| tool(&format!("t{index}"))));
    paged.behaviour().page_size = 2;
    let plain = Server::new().offering("prompts", [json!({"name": "review"})]);
    let mut agent = Agent::new(&scratch, json!({"a": paged.entry(), "b": plain.entry()}));
    let expected: Vec<_> = (0..7)
        .map(|index| format!("a__t{index}"))
        .chain(["b__echo".into()])
        .collect();
    assert_eq!(agent.tool_names(), expected);
    assert_eq!(agent.listed("prompts", "name"), ["b__review"]);
}

#[test]
fn complaint_04_names_fit_stay_apart_and_never_change() {
    let long = "list_all_the_open_pull_requests_of_a_repository_by_";
    let names = [
        format!("{long}author"),
        format!("{long}label"),
        "a.b".into(),
        "a/b".into(),
        "a_b".into(),
    ];
    let mut server = Server::new().offering("tools", names.iter().map(|name| tool(name)));
    let scratch = Scratch::new();
    let mut agent = Agent::new(&scratch, json!({"github-enterprise": server.entry()}));
    let exposed = agent.tool_names();
    assert_eq!(exposed.len(), names.len());
    for (exposed, name) in exposed.iter().zip(&names) {
        assert!(format!("mcp__gate__{exposed}").len() <= 63, "{exposed}");
        assert!(
            exposed
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || "_-".contains(next))
        );
        let (call, _) = agent.exchange(
            "tools/call",
            json!({"name": exposed}),
            &mut server,
            text(""),
        );
        assert_eq!(call.json["params"]["name"], *name);
    }
    server.offer("tools", [tool(&names[3]), tool(&names[1])]);
    let later = Agent::new(
        &Scratch::new(),
        json!({"github-enterprise": server.entry()}),
    )
    .tool_names();
    assert_eq!(later, [exposed[3].clone(), exposed[1].clone()]);
}

#[test]
fn complaint_05_allow_and_deny_apply_to_listing_and_calling() {
    let scratch = Scratch::new();
    let mut server = Server::new().offering(
        "tools",
        ["read_rows", "read_secrets", "drop_table"].map(tool),
    );
    let entry = with(
        server.entry(),
        "tools",
        json!({"allow": ["read_*"], "deny": ["*secret*"]}),
    );
    let mut agent = Agent::new(&scratch, json!({"db": entry}));
    for name in [
        "db__read_secrets",
        "db__drop_table",
        "db__read_SECRETS",
        "db__read_unlisted",
        "drop_table",
    ] {
        assert!(
            agent
                .request("tools/call", json!({"name": name}))
                .error()
                .starts_with("Unknown tool")
        );
    }
    assert_eq!(agent.tool_names(), ["db__read_rows"]);
    agent.write(r#"{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"drop_table","name":"db__read_rows"}}"#);
    assert_masked(
        &server.receive("tools/call").text(),
        &["drop_table"],
        &["read_rows"],
    );
}

#[test]
fn complaint_17_a_malformed_tool_costs_only_itself() {
    let scratch = Scratch::new();
    let broken = [
        r#"{"name":"odd","inputSchema":"?"}"#,
        r#"{"name":7}"#,
        "null",
        r#"{"name":"nan","x":NaN}"#,
    ];
    let server = Server::new().offering(
        "tools",
        [&broken[..], &[&tool("sound"), &tool("sound")]].concat(),
    );
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    assert_eq!(agent.tool_names(), ["a__sound"]);
    agent.leave();
    assert!(scratch.read("stderr").contains("`odd` is left out"));
}

#[test]
fn complaint_06_definitions_keep_their_bytes_but_take_placeholders() {
    let scratch = Scratch::new();
    let rest = format!(
        r#" "description": "Mail {EMAIL}", "x-new": 1.10, "_meta": {{"a": 1}}, "inputSchema": {{"type": "object"}}"#
    );
    let output =
        r#"{"type":"object","properties":{"zip":{"type":"integer"},"note":{"type":"string"}}}"#;
    let server = Server::new().offering(
        "tools",
        [format!(r#"{{"name": "t",{rest},"outputSchema":{output}}}"#)],
    );
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let widened = output.replace(
        r#"{"type":"integer"}"#,
        r#"{"anyOf":[{"type":"integer"},{"type":"string"}]}"#,
    );
    let expected = format!(r#"{{"name": "a__t",{rest},"outputSchema":{widened}}}"#);
    assert_masked(
        &agent.request("tools/list", json!({})).text(),
        &[],
        &[&expected],
    );
}

#[test]
fn complaint_08_a_changed_list_is_announced_in_every_pairing() {
    for (agent_era, server_era) in PAIRINGS {
        let (scratch, mut server) = (Scratch::new(), Server::of(server_era));
        let mut agent = Agent::of(agent_era, &scratch, json!({"a": server.entry()}));
        agent.follow_lists();
        assert_eq!(agent.tool_names(), ["a__echo"]);
        if server_era == Era::New {
            let listen = server.receive("subscriptions/listen").json;
            assert_eq!(listen["params"]["notifications"]["toolsListChanged"], true);
        }
        server.offer("tools", [tool("fresh")]);
        server.notify("notifications/tools/list_changed", json!({}));
        agent.receive("notifications/tools/list_changed");
        until("the new tool is listed", || {
            agent.tool_names() == ["a__fresh"]
        });
    }
}

#[test]
fn a_server_that_announces_nothing_is_asked_again() {
    let (scratch, server) = (Scratch::new(), Server::new());
    server.behaviour().capabilities = json!({"tools": {}});
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    assert_eq!(agent.tool_names(), ["a__echo"]);
    server.offer("tools", [tool("fresh")]);
    until("the new tool is listed", || {
        agent.tool_names() == ["a__fresh"]
    });
}

#[test]
fn complaint_13_18_a_server_that_is_still_starting_is_served_from_the_cache() {
    let scratch = Scratch::new();
    let mut server = Server::new().offering(
        "resources",
        [json!({"uri": "db://schema", "name": "schema"})],
    );
    server.behaviour().instructions = Some("Prefer the views. Signed in as marisol.q@example.com.");
    let servers = json!({"slow": server.entry()});
    write_servers(&scratch, servers.clone());
    scratch.gate(&["servers", "list"]).run().success();

    server.behaviour().is_asleep = true;
    server.offer("tools", ["echo", "fresh"].map(tool));
    let mut agent = Agent::new(&scratch, servers);
    let instructions = agent.greeting["instructions"].as_str().unwrap();
    assert_masked(
        instructions,
        &["marisol"],
        &["## slow", "Prefer the views.", "by id"],
    );
    assert_eq!(agent.tool_names(), ["slow__echo"]);
    assert_eq!(agent.listed("resources", "uri"), ["db://schema"]);

    let id = agent.call("slow__echo", json!({}));
    server.behaviour().is_asleep = false;
    let call = server.receive("tools/call");
    server.reply(&call, text("awake"));
    assert_eq!(agent.reply(&id).output(), "awake");
    agent.receive("notifications/tools/list_changed");
    assert_eq!(agent.tool_names(), ["slow__echo", "slow__fresh"]);
}

#[test]
fn the_cache_follows_the_definition_and_holds_no_secret_or_personal_value() {
    let scratch = Scratch::new();
    let server = Server::new().offering(
        "resources",
        [json!({"uri": format!("crm://{EMAIL}"), "name": "card"})],
    );
    server.behaviour().instructions = Some(EMAIL);
    let entry = |token: &str| {
        let entry = with(server.entry(), "env", json!({"TOKEN": token}));
        json!({"a": with(entry, "redact", token.starts_with("first").into())})
    };
    assert_eq!(
        Agent::new(&scratch, entry("first-secret")).tool_names(),
        ["a__echo"]
    );
    server.offer("tools", [tool("other")]);
    assert_eq!(
        Agent::new(&scratch, entry("second-secret")).tool_names(),
        ["a__other"]
    );

    let files: Vec<_> = std::fs::read_dir(scratch.path("home/.cache/gate"))
        .unwrap()
        .collect();
    assert_eq!(files.len(), 2);
    for file in files {
        let cached = std::fs::read_to_string(file.unwrap().path()).unwrap();
        assert_masked(&cached, &["-secret", "marisol"], &["inputSchema"]);
    }
}

#[test]
fn a_server_that_never_starts_holds_up_only_the_first_listing() {
    let (scratch, stuck, mut sound) = (Scratch::new(), Server::new(), Server::new());
    stuck.behaviour().is_asleep = true;
    let mut agent = Agent::new(&scratch, json!({"a": stuck.entry(), "b": sound.entry()}));
    assert_eq!(
        agent
            .result_of("b__echo", &mut sound, text("fine"))
            .output(),
        "fine"
    );
    assert_eq!(agent.tool_names(), ["b__echo"]);
    stuck.behaviour().is_asleep = false;
    agent.receive("notifications/tools/list_changed");
    assert_eq!(agent.tool_names(), ["a__echo", "b__echo"]);
}
