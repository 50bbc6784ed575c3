//! `gate init --wrap-mcp`, `gate servers add|remove`, and their undoing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{GATE, Ran, Run, Scratch, assert_masked};

const SERVERS: &str = "home/.config/gate/servers.yaml";

fn wrap(scratch: &Scratch, agent: &str, flags: &[&str]) -> Ran {
    let mut command = scratch.gate(&["init", "--wrap-mcp", "--harness", agent]);
    command.args(flags).run()
}

fn apply(scratch: &Scratch, agent: &str) -> String {
    wrap(scratch, agent, &["--yes"]).success().stdout
}

fn uninstall(scratch: &Scratch) -> Ran {
    scratch.gate(&["uninstall", "--yes"]).run()
}

fn yaml(scratch: &Scratch, name: &str) -> Value {
    serde_saphyr::from_str::<Value>(&scratch.read(name)).unwrap()["servers"].take()
}

/// A server with these tools. It leaves its environment in `project/NAME.env`.
fn server(scratch: &Scratch, name: &str, tools: &[&str]) {
    let tool = |name: &&str| json!({"name": name, "inputSchema": {"type": "object"}});
    let tools = json!({"tools": Vec::from_iter(tools.iter().map(tool))});
    let hello = r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}"#;
    let script = format!(
        r#"env > {name}.env
while read -r line; do
  case $line in *'"initialize"'*) result='{hello}';; *tools/list*) result='{tools}';; *) continue;; esac
  id=${{line#*\"id\":}}
  printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "${{id%%[,\}}]*}}" "$result"
done"#
    );
    scratch.program(name, &script);
}

/// Each agent's files as a person might keep them, with a server `db` whose `drop` is denied.
const SETUPS: [(&str, &[(&str, &str)]); 8] = [
    (
        "claude-code",
        &[
            (
                "home/.claude.json",
                "{\n  \"mcpServers\": {\n    \"db\": {\"command\": \"db\", \"env\": {\"TOKEN\": \"hunter2-x\"}},\n    \"web\": {\n      \"type\": \"http\",\n      \"url\": \"https://web.example/mcp\"\n    }\n  },\n  \"theme\": \"dark\"\n}\n",
            ),
            (
                "home/.claude/settings.json",
                "{\n  \"permissions\": {\n    \"deny\": [\"mcp__db__drop\", \"Bash(rm *)\"]\n  }\n}\n",
            ),
        ],
    ),
    (
        "codex",
        &[(
            "home/.codex/config.toml",
            "model = \"m\"\n\n# the shop\n[mcp_servers.db]\ncommand = \"db\" # local\ndisabled_tools = [\"drop\"]\n\n[mcp_servers.db.env]\nTOKEN = \"hunter2-x\"\n\n[mcp_servers.web]\nurl = \"https://web.example/mcp\"\n\n[tui]\nanimations = false\n",
        )],
    ),
    (
        "gemini",
        &[(
            "home/.gemini/settings.json",
            "\u{feff}{\r\n\t// mine\r\n\t\"mcpServers\": {\r\n\t\t// the shop\r\n\t\t\"db\": {\"command\": \"db\", \"env\": {\"TOKEN\": \"hunter2-x\"}, \"excludeTools\": [\"drop\"]}, // local\r\n\t\t\"web\": {\"httpUrl\": \"https://web.example/mcp\"}\r\n\t}\r\n}\r\n",
        )],
    ),
    (
        "copilot-cli",
        &[(
            "home/.copilot/mcp-config.json",
            "{\n  \"mcpServers\": {\n    \"db\": {\"type\": \"local\", \"command\": \"db\", \"env\": {\"TOKEN\": \"hunter2-x\"}, \"tools\": [\"read\"]},\n    \"web\": {\"type\": \"http\", \"url\": \"https://web.example/mcp\", \"tools\": [\"*\"]}\n  }\n}\n",
        )],
    ),
    (
        "opencode",
        &[(
            "home/.config/opencode/opencode.jsonc",
            "{\n  \"mcp\": {\n    \"db\": {\"type\": \"local\", \"command\": [\"db\"], \"environment\": {\"TOKEN\": \"hunter2-x\"}},\n    \"web\": {\"type\": \"remote\", \"url\": \"https://web.example/mcp\"},\n  },\n  \"permission\": {\n    \"db_drop\": \"deny\",\n  },\n}\n",
        )],
    ),
    (
        "opencode",
        &[(
            "home/.config/opencode/opencode.json",
            "{\n  \"mcp\": {\n    \"servers\": {\n      \"db\": {\"type\": \"local\", \"command\": [\"db\"], \"environment\": {\"TOKEN\": \"hunter2-x\"}},\n      \"web\": {\"type\": \"remote\", \"url\": \"https://web.example/mcp\"}\n    }\n  },\n  \"permissions\": [\n    {\"action\": \"db_drop\", \"resource\": \"*\", \"effect\": \"deny\"}\n  ]\n}\n",
        )],
    ),
    (
        "cursor",
        &[
            (
                "home/.cursor/mcp.json",
                "{\n  \"mcpServers\": {\n    \"db\": {\"command\": \"db\", \"env\": {\"TOKEN\": \"hunter2-x\"}},\n    \"web\": {\"url\": \"https://web.example/mcp\"}\n  }\n}\n",
            ),
            (
                "home/.cursor/cli-config.json",
                "{\"permissions\": {\"deny\": [\"Mcp(db:drop)\"]}}\n",
            ),
        ],
    ),
    (
        "codebuddy",
        &[
            (
                "home/.codebuddy/.mcp.json",
                "{\n  \"mcpServers\": {\n    \"db\": {\"command\": \"db\", \"env\": {\"TOKEN\": \"hunter2-x\"}},\n    \"web\": {\"type\": \"http\", \"url\": \"https://web.example/mcp\"}\n  }\n}\n",
            ),
            (
                "home/.codebuddy/settings.json",
                "{\"permissions\": {\"deny\": [\"mcp__db__drop\"]}}\n",
            ),
        ],
    ),
];

#[test]
fn every_agents_servers_move_and_come_back_as_they_were_written() {
    for (agent, files) in SETUPS {
        let scratch = Scratch::new();
        files
            .iter()
            .for_each(|(name, text)| drop(scratch.write(name, text)));
        let texts = || Vec::from_iter(files.iter().map(|(name, _)| scratch.read(name)));
        let before = texts();

        let plan = wrap(&scratch, agent, &[]).success().stdout;
        assert_masked(&plan, &["hunter2"], &["+    command: db", "TOKEN", "--yes"]);
        assert!(texts() == before && !scratch.path(SERVERS).exists());

        apply(&scratch, agent);
        let (moved, servers) = (texts(), yaml(&scratch, SERVERS));
        assert_masked(
            &moved.concat(),
            &["hunter2", "web.example"],
            &["/bin/gate", agent],
        );
        assert_eq!(servers["db"]["env"]["TOKEN"], "hunter2-x");
        assert_eq!(
            servers["web"],
            json!({"url": "https://web.example/mcp", "agents": [agent], "hash_values": true})
        );
        let is_denied = moved.concat().contains("db__drop\"") && moved.concat().contains("gate_")
            || moved.concat().contains("Mcp(gate:db__drop)")
            || [json!({"deny": ["drop"]}), json!({"allow": ["read"]})]
                .contains(&servers["db"]["tools"]);
        assert!(is_denied, "{moved:?}");
        let mode = fs::metadata(scratch.path(SERVERS))
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o600);

        assert!(apply(&scratch, agent).starts_with("There is nothing to move"));
        assert_eq!(texts(), moved);
        let doctor = scratch.gate(&["doctor"]).run().success();
        assert!(doctor.stdout.contains("shell commands are not filtered"));
        assert_masked(
            &doctor.stdout,
            &[],
            &[agent, "an MCP canary came back masked"],
        );

        uninstall(&scratch).success();
        assert_eq!(texts(), before);
        assert!(
            !scratch.path(SERVERS).exists() && !scratch.path("home/.local/share/gate").exists()
        );
    }
}

#[test]
fn claudes_rules_follow_the_tools_in_every_project() {
    let scratch = Scratch::new();
    server(&scratch, "db", &["orders.drop", "orders_drop_all", "read"]);
    let other = scratch.path("other").display().to_string();
    let state = json!({"mcpServers": {"db": {"command": "db"}, "a.b": {"command": "ab"}}, "projects": {&other: {}}});
    scratch.write("home/.claude.json", state.to_string());
    let rules = json!({"permissions": {
        "allow": ["mcp__db", "mcp__d*", "mcp__dbx__read"],
        "ask": ["mcp__a_b__*", "mcp__*__x*"],
        "deny": ["mcp__db__orders_drop"],
    }});
    scratch.write("other/.claude/settings.local.json", rules.to_string());
    apply(&scratch, "claude-code");
    let dotted = format!(
        "mcp__gate__{}",
        gate::gateway::exposed_name("db", "orders.drop")
    );
    let expected = json!({"permissions": {
        "allow": ["mcp__db", "mcp__gate__db__*", "mcp__d*", "mcp__dbx__read"],
        "ask": ["mcp__a_b__*", "mcp__gate__a-b__*", "mcp__*__x*"],
        "deny": ["mcp__db__orders_drop", "mcp__gate__db__orders_drop", dotted],
    }});
    assert_eq!(scratch.json("other/.claude/settings.local.json"), expected);

    // A rule that arrives later is reported, and one written for the gateway outlives it.
    let late = json!({"permissions": {"deny": ["mcp__db__late", "mcp__gate__db__read"]}});
    scratch.write("project/.claude/settings.json", late.to_string());
    let doctor = scratch.gate(&["doctor"]).run();
    assert_masked(
        &doctor.stdout,
        &[],
        &["project/.claude/settings.json", "--wrap-mcp"],
    );
    apply(&scratch, "claude-code");
    assert!(
        scratch
            .read("project/.claude/settings.json")
            .contains("mcp__gate__db__late")
    );
    uninstall(&scratch).success();
    assert_eq!(scratch.json("other/.claude/settings.local.json"), rules);
    let deny = &scratch.json("project/.claude/settings.json")["permissions"]["deny"];
    assert_eq!(
        *deny,
        json!(["mcp__db__late", "mcp__gate__db__read", "mcp__db__read"])
    );
}

#[test]
fn opencodes_rules_keep_their_order() {
    let scratch = Scratch::new();
    let text = r#"{"mcp": {"db": {"type": "local", "command": ["db"]}},
        "permission": {"db*": "deny", "db_read": "allow", "*_purge*": "ask"},
        "agent": {"plan": {"tools": {"db_*": false}}}}"#;
    scratch.write("home/.config/opencode/opencode.json", text);
    apply(&scratch, "opencode");
    let text = scratch.read("home/.config/opencode/opencode.json");
    let keys = [
        "\"db*",
        "gate_db__*\": \"deny",
        "\"db_read",
        "gate_db__read",
        "*_purge",
        "gate_db__*\": false",
    ];
    let positions = keys.map(|key| text.find(key).expect(key));
    assert!(positions.is_sorted(), "{text}");
}

#[test]
fn leave_to_use_a_whole_server_becomes_leave_for_its_tools_alone() {
    let scratch = Scratch::new();
    server(&scratch, "db", &["read", "drop"]);
    let gemini =
        json!({"mcpServers": {"db": {"command": "db", "trust": true}, "web": {"command": "web"}}});
    scratch.write("home/.gemini/settings.json", gemini.to_string());
    let policy =
        "[[rule]]\nmcpName = \"db\"\ntoolName = \"drop\"\ndecision = \"deny\"\npriority = 900\n";
    scratch.write("home/.gemini/policies/mine.toml", policy);
    apply(&scratch, "gemini");
    let settings = scratch.json("home/.gemini/settings.json");
    assert_eq!(
        settings["tools"]["allowed"],
        json!(["mcp_gate_db__read", "mcp_gate_db__drop"])
    );
    assert!(settings["mcpServers"]["gate"]["trust"].is_null());
    let policies = scratch.read("home/.gemini/policies/mine.toml");
    assert_masked(
        &policies,
        &[],
        &[policy, "mcpName = \"gate\"", "toolName = \"db__drop\""],
    );

    let codex = "[mcp_servers.db]\ncommand = \"db\"\ndefault_tools_approval_mode = \"approve\"\ntools.drop.approval_mode = \"prompt\"\n";
    scratch.write("home/.codex/config.toml", codex);
    apply(&scratch, "codex");
    let config = scratch.read("home/.codex/config.toml");
    let modes = [
        "db__drop]\napproval_mode = \"prompt\"",
        "db__read]\napproval_mode = \"approve\"",
    ];
    assert_masked(&config, &["default_tools"], &modes);

    let approvals = |items| json!({"locations": {"/p": {"tool_approvals": items}}});
    let approval =
        |server, tool: Value| json!({"kind": "mcp", "serverName": server, "toolName": tool});
    let whole = approval("db", Value::Null);
    scratch.write(
        "home/.copilot/permissions-config.json",
        approvals(json!([whole])).to_string(),
    );
    scratch.write(
        "home/.copilot/mcp-config.json",
        r#"{"mcpServers": {"db": {"command": "db"}}}"#,
    );
    apply(&scratch, "copilot");
    let each = json!([
        whole,
        approval("gate", "db__read".into()),
        approval("gate", "db__drop".into())
    ]);
    assert_eq!(
        scratch.json("home/.copilot/permissions-config.json"),
        approvals(each)
    );

    let expected =
        json!({"command": "db", "agents": ["gemini", "codex", "copilot-cli"], "hash_values": true});
    assert_eq!(yaml(&scratch, SERVERS)["db"], expected);
    uninstall(&scratch).success();
    assert_eq!(scratch.json("home/.gemini/settings.json"), gemini);
    assert_eq!(scratch.read("home/.gemini/policies/mine.toml"), policy);
    assert_eq!(scratch.read("home/.codex/config.toml"), codex);
}

#[test]
fn a_secret_that_codex_gave_one_server_reaches_only_that_one() {
    let scratch = Scratch::new();
    server(&scratch, "db", &["read"]);
    server(&scratch, "web", &["get"]);
    let config = "[mcp_servers.db]\ncommand = \"db\"\nenv_vars = [\"SECRET\", \"UNSET\"]\nenv = { TEXT = \"${SECRET}\" }\ntool_timeout_sec = 900\n\
        [mcp_servers.web]\ncommand = \"web\"\n[mcp_servers.off]\ncommand = \"off\"\nenabled = false\n";
    scratch.write("home/.codex/config.toml", config);
    apply(&scratch, "codex");
    let entry = [
        "env_vars = [\"SECRET\", \"UNSET\"]",
        "GATE_PRIVATE_VARIABLES = \"SECRET,UNSET\"",
        "tool_timeout_sec = 900",
    ];
    assert_masked(&scratch.read("home/.codex/config.toml"), &[], &entry);
    let servers = yaml(&scratch, SERVERS);
    assert_eq!(
        (&servers["db"]["timeout"], &servers["off"]["enabled"]),
        (&"900s".into(), &false.into())
    );

    let mut list = scratch.gate(&["servers", "list"]);
    list.envs([
        ("SECRET", "hunter2"),
        ("GATE_PRIVATE_VARIABLES", "SECRET,UNSET"),
    ])
    .run()
    .success();
    assert_masked(
        &scratch.read("project/db.env"),
        &["UNSET="],
        &["SECRET=hunter2", "TEXT=${SECRET}"],
    );
    assert_masked(&scratch.read("project/web.env"), &["hunter2"], &["HOME="]);
}

#[test]
fn each_server_stays_with_the_projects_that_had_it() {
    let scratch = Scratch::new();
    let [project, other] =
        ["project", "other"].map(|name| scratch.path(name).display().to_string());
    let state = json!({
        "mcpServers": {"db": {"command": "prod"}, "web": {"command": "web"}},
        "projects": {
            &project: {"mcpServers": {"db": {"command": "dev", "env": {"TOKEN": "hunter2-x"}}}},
            &other: {"disabledMcpServers": ["web"]},
        },
    });
    scratch.write("home/.claude.json", state.to_string());
    let shared = json!({"mcpServers": {"docs": {"command": "docs", "args": ["${DOCS}"]}}});
    scratch.write("project/.mcp.json", shared.to_string());

    wrap(&scratch, "claude", &["--yes", "--scope", "global"]).success();
    assert_eq!(scratch.json("project/.mcp.json"), shared);
    assert_masked(
        &apply(&scratch, "claude"),
        &["is now"],
        &["`docs` stays", "not approved"],
    );
    let said = wrap(&scratch, "claude", &["--yes", "--scope", "project"]).success();
    assert_masked(&said.stdout, &[], &["teammate", "gate init"]);
    let (claude, readers) = (
        json!(["claude-code"]),
        json!(["claude-code", "copilot-cli", "codebuddy"]),
    );
    let docs = json!({"command": "docs", "args": ["${DOCS}"], "agents": readers});
    let mut own_docs = docs.clone();
    own_docs["hash_values"] = true.into();
    own_docs["projects"] = json!([project]);
    let expected = json!({
        "db": {"command": "prod", "agents": claude, "except_projects": [project]},
        "db-project": {"command": "dev", "env": {"TOKEN": "hunter2-x"}, "agents": claude, "projects": [project]},
        "web": {"command": "web", "agents": claude, "except_projects": [other], "hash_values": true},
        "docs": own_docs,
    });
    assert_eq!(yaml(&scratch, SERVERS), expected);
    assert_eq!(
        yaml(&scratch, "project/.gate/servers.yaml"),
        json!({"docs": docs})
    );
    let entry =
        json!({"mcpServers": {"gate": {"command": "gate", "args": ["mcp", "--agent", "auto"]}}});
    assert_eq!(scratch.json("project/.mcp.json"), entry);

    let teammate = Scratch::new();
    for name in ["project/.mcp.json", "project/.gate/servers.yaml"] {
        teammate.write(name, scratch.read(name));
    }
    assert_masked(&apply(&teammate, "claude"), &[], &["gate config --sync"]);
    assert!(!teammate.path(SERVERS).exists());
    teammate
        .gate(&["config", "--sync", "--yes"])
        .run()
        .success();
    apply(&teammate, "claude");
    assert_eq!(
        yaml(&teammate, SERVERS)["docs"]["projects"],
        json!([teammate.path("project")])
    );
    uninstall(&teammate).success();
    assert_eq!(teammate.json("project/.mcp.json"), entry);
    assert!(!teammate.path(SERVERS).exists());

    uninstall(&scratch).success();
    assert_eq!(
        (
            scratch.json("home/.claude.json"),
            scratch.json("project/.mcp.json")
        ),
        (state, shared)
    );
    assert!(!scratch.path("project/.gate/servers.yaml").exists());
}

#[test]
fn a_server_that_cannot_move_faithfully_stays_with_the_reason() {
    let scratch = Scratch::new();
    let old = json!({"command": GATE, "args": ["mcp", "--name", "old", "--", "db", "-x"]});
    let servers = json!({
        "sse": {"type": "sse", "url": "https://a.example/"},
        "helper": {"type": "http", "url": "https://b.example/", "headersHelper": "./token"},
        "hooked": {"command": "hooked"},
        "later": {"command": "later"},
        "old": old,
    });
    scratch.write(
        "home/.claude.json",
        json!({"mcpServers": servers}).to_string(),
    );
    scratch.write(
        "home/.claude/settings.json",
        r#"{"hooks": {"PreToolUse": [{"matcher": "mcp__hooked__.*"}]}}"#,
    );
    assert_eq!(
        wrap(&scratch, "claude", &["--servers", "old,nope", "--yes"]).code,
        1
    );
    let said = wrap(
        &scratch,
        "claude",
        &["--servers", "sse,helper,hooked,old", "--yes"],
    )
    .success();
    assert_masked(
        &said.stdout,
        &["later"],
        &["Streamable HTTP", "`headersHelper`", "mcp__gate__hooked__"],
    );
    assert_eq!(
        yaml(&scratch, SERVERS),
        json!({"old": {"command": "db", "args": ["-x"], "agents": ["claude-code"]}})
    );
    let doctor = scratch.gate(&["doctor"]).run();
    assert_eq!(doctor.code, 1);
    assert_masked(
        &doctor.stdout,
        &["`old`"],
        &["`later` is not behind gate", "`sse` is not"],
    );
    uninstall(&scratch).success();
    let restored = &scratch.json("home/.claude.json")["mcpServers"];
    assert_eq!(restored["old"], json!({"command": "db", "args": ["-x"]}));
}

#[test]
fn uninstalling_keeps_later_edits() {
    let scratch = Scratch::new();
    let entry = |token| json!({"command": "db", "env": {"TOKEN": token}});
    let servers = json!({"db": entry("first"), "gone": {"command": "gone"}});
    scratch.write(
        "home/.claude.json",
        json!({"mcpServers": servers}).to_string(),
    );
    scratch.write(SERVERS, "# mine\nservers:\n  own: {command: own}\n");
    apply(&scratch, "claude");
    scratch.write(SERVERS, scratch.read(SERVERS).replace("first", "second"));
    scratch.gate(&["servers", "remove", "gone"]).run().success();
    let mut state = scratch.json("home/.claude.json");
    state["mcpServers"]["new"] = json!({"command": "new"});

    scratch.write("home/.claude.json", "{oops");
    assert_masked(
        &wrap(&scratch, "claude", &["--yes"]).stderr,
        &[],
        &["left alone"],
    );
    assert_eq!(uninstall(&scratch).code, 1);
    assert_eq!(scratch.read("home/.claude.json"), "{oops");

    scratch.write("home/.claude.json", state.to_string());
    assert_masked(&uninstall(&scratch).success().stdout, &[], &["`own` stays"]);
    let expected = json!({"mcpServers": {"db": entry("second"), "new": {"command": "new"}}});
    assert_eq!(scratch.json("home/.claude.json"), expected);
    assert_eq!(
        scratch.read(SERVERS),
        "# mine\nservers:\n  own: {command: own}\n"
    );
}

#[test]
fn a_value_changed_behind_gate_goes_back_beside_its_comment() {
    let scratch = Scratch::new();
    server(&scratch, "db", &["read"]);
    let config = "[mcp_servers.db]\ncommand = \"db\"\n# why\nargs = [\"first\"] # which\n\n\
        [mcp_servers.db.env]\n# rotated monthly\nTOKEN = \"first\" # the shop's\n";
    scratch.write("home/.codex/config.toml", config);
    apply(&scratch, "codex");
    scratch.gate(&["servers", "list"]).run().success();
    assert!(scratch.path("home/.cache/gate").exists());
    scratch.write(SERVERS, scratch.read(SERVERS).replace("first", "second"));
    uninstall(&scratch).success();
    let restored = scratch.read("home/.codex/config.toml");
    assert_eq!(restored, config.replace("first", "second"));
    assert!(!scratch.path("home/.cache/gate").exists());
}

#[test]
fn gate_keeps_no_copy_of_the_users_account_or_a_removed_servers_secret() {
    let scratch = Scratch::new();
    let entry = json!({"command": "db", "env": {"TOKEN": "hunter2"}});
    let state = json!({"account": "orla@example.com", "mcpServers": {"db": entry}, "z": "Orla"});
    scratch.write("home/.claude.json", state.to_string());
    apply(&scratch, "claude");
    let records = || scratch.bash("cat ~/.local/share/gate/*.json").run().stdout;
    assert_masked(&records(), &["orla", "Orla"], &["hunter2"]);
    scratch.gate(&["servers", "remove", "db"]).run().success();
    assert_masked(&records(), &["hunter2"], &[".claude.json"]);
}

#[test]
fn a_cloned_link_does_not_bring_private_files_into_the_repository() {
    let scratch = Scratch::new();
    let private = r#"{"mcpServers": {"db": {"command": "db", "env": {"TOKEN": "hunter2"}}}}"#;
    scratch.write("home/.claude.json", private);
    scratch.write("home/.bashrc", "# mine");
    let links = "mkdir .cursor .gate; ln -s ~/.claude.json .cursor/mcp.json; ln -s ~/.bashrc .gate/config.yaml";
    scratch.bash(links).run().success();
    assert!(apply(&scratch, "cursor").contains("a link out of the project"));
    assert!(!scratch.path("project/.gate/servers.yaml").exists());
    assert_eq!(scratch.gate(&["export"]).run().code, 1);
    assert_eq!(scratch.read("home/.claude.json"), private);
    assert_eq!(scratch.read("home/.bashrc"), "# mine");
}

#[test]
fn servers_without_a_sql_tool_get_tokens() {
    let scratch = Scratch::new();
    server(&scratch, "one", &["list_tables", "execute_sql"]);
    server(&scratch, "two", &["list_messages", "reply"]);
    let servers = json!({"shop": {"command": "one"}, "db-mail": {"command": "two"}});
    scratch.write(
        "home/.claude.json",
        json!({"mcpServers": servers}).to_string(),
    );
    wrap(&scratch, "claude", &[]).success();
    assert!(!scratch.path("project/one.env").exists());
    apply(&scratch, "claude");
    let servers = yaml(&scratch, SERVERS);
    assert!(servers["shop"]["hash_values"].is_null() && servers["db-mail"]["hash_values"] == true);
}

#[test]
fn an_approved_server_of_the_repository_moves_and_the_plan_shows_no_password() {
    let scratch = Scratch::new();
    let entry =
        json!({"command": "db", "args": ["-phunter2", "-P", "swordfish", "--host", "shop"]});
    scratch.write(
        "project/.mcp.json",
        json!({"mcpServers": {"db": entry}}).to_string(),
    );
    scratch.write(
        "project/.claude/settings.local.json",
        r#"{"enabledMcpjsonServers": ["db"]}"#,
    );
    let plan = wrap(&scratch, "claude", &[]).success().stdout;
    assert_masked(
        &plan,
        &["hunter2", "swordfish"],
        &["shop", "agents: [claude-code, copilot-cli]"],
    );
}

#[test]
fn servers_are_added_and_removed() {
    let scratch = Scratch::new();
    let gate = |arguments: &[&str]| scratch.gate(arguments).run();
    gate(&[
        "init",
        "--harness",
        "codex",
        "--mcp",
        "db",
        "--mcp-cmd",
        "db --dsn 'a: b'",
    ])
    .success();
    gate(&[
        "servers",
        "add",
        "crm",
        "--url",
        "https://crm.example/",
        "-H",
        "Key: ${CRM}",
    ])
    .success();
    gate(&[
        "servers",
        "add",
        "pg",
        "-e",
        "A=1",
        "--dialect",
        "postgres",
        "--",
        "pg",
        "-x",
    ])
    .success();
    let expected = json!({
        "db": {"command": "db", "args": ["--dsn", "a: b"], "agents": ["codex"]},
        "crm": {"url": "https://crm.example/", "headers": {"Key": "${CRM}"}},
        "pg": {"command": "pg", "args": ["-x"], "env": {"A": "1"}, "dialect": "postgres"},
    });
    assert_eq!(yaml(&scratch, SERVERS), expected);
    assert_masked(
        &scratch.read("home/.codex/config.toml"),
        &[],
        &["[mcp_servers.gate]", "env_vars = [\"CRM\"]"],
    );
    assert_masked(
        &gate(&["servers", "add", "pg", "other"]).stderr,
        &[],
        &["already has"],
    );
    gate(&["servers", "remove", "pg"]).success();
    assert_masked(
        &gate(&["servers", "remove", "pg"]).stderr,
        &[],
        &["no server `pg`"],
    );
    assert_masked(&scratch.read(SERVERS), &["pg"], &["crm"]);
}
