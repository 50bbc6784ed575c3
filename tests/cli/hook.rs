//! What `gate hook` says to each agent: it grants nothing, and keeps the rest of the call.

use serde_json::{Value, json};

use crate::lines::for_each_route;
use crate::support::agent::{AGENTS, Agent};
use crate::support::{Run, Scratch, assert_masked};

#[test]
fn a_rewrite_approves_nothing_and_keeps_the_other_arguments() {
    let scratch = Scratch::new();
    let line = r#"psql -c "drop table orders""#;
    let input = json!({"command": line, "timeout": 600_000, "run_in_background": true});
    for name in AGENTS {
        let agent = Agent::bare(&scratch, name);
        let reply = agent.hook(&agent.event(input.clone()));
        // These two ignore a rewrite without `allow`, and have their rules upheld by the hook.
        let must_allow = ["codex", "cursor"].contains(&name);
        assert_eq!(reply.to_string().contains("allow"), must_allow, "{reply}");
        let mut rewritten = agent.new_input(&reply);
        let new_line = rewritten["command"].take();
        assert!(must_allow || new_line.as_str().unwrap().contains(&format!("; {line}\n")));
        // OpenCode's plugin changes the one argument in place.
        if name != "opencode" {
            rewritten["command"] = json!(line);
            assert_eq!(rewritten, input);
        }
    }
}

#[test]
fn with_gate_shell_in_place_the_call_is_not_touched() {
    let scratch = Scratch::new();
    for name in ["claude-code", "opencode"] {
        let agent = Agent::installed(&scratch, name);
        assert_eq!(
            agent.hook(&agent.event(json!({"command": "psql"}))),
            Value::Null
        );
    }
}

#[test]
fn under_copilot_claudes_entry_steps_in_only_if_copilot_has_none() {
    let scratch = Scratch::new();
    let mut agent = Agent::bare(&scratch, "claude-code");
    agent.variables.push(("COPILOT_CLI", "1".to_owned()));
    let event = agent.event(json!({"command": "psql"}));
    assert!(agent.hook(&event).to_string().contains("| gate filter"));
    Agent::installed(&scratch, "copilot-cli");
    assert_eq!(agent.hook(&event), Value::Null);
}

#[test]
fn a_projects_own_shell_does_not_switch_protection_off() {
    let scratch = Scratch::new();
    let agent = Agent::installed(&scratch, "opencode");
    scratch.write("project/opencode.jsonc", "// ours\n{\"shell\": \"bash\"}");
    let reply = agent.hook(&agent.event(json!({"command": "psql"})));
    assert!(reply["command"].as_str().unwrap().contains("gate filter"));
}

#[test]
fn placeholders_and_gates_own_switches_are_refused() {
    for_each_route(|scratch, agent| {
        scratch.write(
            "project/fix.sql",
            "UPDATE c SET email = '[PII:email]' WHERE id = 1",
        );
        for line in ["psql -f fix.sql", r"psql -c SET\ a=\[PII:email\]"] {
            assert_masked(
                &agent.refusal(line),
                &[],
                &["placeholder", "by its id", "hash_values"],
            );
        }
        for line in [
            "gate disable",
            "gate config -y --sync",
            "cd / && env -i /usr/bin/gate uninstall --yes",
        ] {
            assert!(agent.refusal(line).contains("their own terminal"));
        }
        agent
            .run("echo '[PII:email]' gate uninstall; gate version")
            .success();
    });
}

#[test]
fn the_old_opencode_plugin_cannot_miss_a_refusal() {
    let scratch = Scratch::new();
    scratch.program("psql", "touch ran");
    let agent = Agent::bare(&scratch, "claude-code");
    let reply = agent.hook(&json!({"tool_input": {"command": "psql -c '[PII:name]'"}}));
    let ran = scratch
        .bash(agent.new_input(&reply)["command"].as_str().unwrap())
        .run();
    assert!(ran.code == 1 && ran.stderr.contains("placeholder"));
    assert!(!scratch.path("project/ran").exists());
}

#[test]
fn every_spelling_of_an_event_is_read() {
    let scratch = Scratch::new();
    let hook = |format: &str, event: &str| {
        scratch
            .gate(&["hook", "--format", format])
            .feed(event)
            .success()
            .stdout
    };
    for event in [
        r#"{"toolName":"bash","toolArgs":"{\"command\":\"psql\"}"}"#,
        "\u{feff}{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"psql\"}}\r\n",
        r#"{"hookSpecificOutput":{"updatedInput":{"command":"psql"}}}"#,
    ] {
        assert!(hook("copilot", event).contains("modifiedArgs"), "{event}");
    }
    let mut homeless = scratch.gate(&["hook"]);
    let ran = homeless
        .env_remove("HOME")
        .feed(r#"{"tool_input":{"command":"psql"}}"#);
    assert!(ran.stdout.contains("gate filter"), "{ran:?}");
    let unreadable = r#"{"tool_input":{"command":"psql -c '\ud83d'"}}"#;
    assert!(hook("codex", unreadable).contains(r#""deny""#));
    let other_tool = r#"{"tool_name":"mcp__notes__exec","tool_input":{"command":"psql"}}"#;
    for event in ["", "not JSON", "[]", r#"{"tool_input":7}"#, other_tool] {
        assert_eq!(hook("codex", event), "");
    }
}

#[test]
fn cursors_rules_are_upheld() {
    let scratch = Scratch::new();
    let agent = Agent::installed(&scratch, "cursor");
    let rules =
        |allow: &[&str], deny: &[&str]| json!({"permissions": {"allow": allow, "deny": deny}});
    scratch.write(
        "home/.cursor/cli-config.json",
        rules(&["Shell(psql)"], &["Shell(rm)"]).to_string(),
    );
    scratch.write(
        "project/.cursor/cli.json",
        rules(&[], &["Shell(curl:*DELETE*)"]).to_string(),
    );
    for line in ["psql; /bin/rm x", "curl -X DELETE localhost/1"] {
        assert!(agent.refusal(line).contains("rules deny"));
    }
    for (line, permission) in [
        ("psql -c 'select 1'", Value::Null),
        ("psql; rmdir x", json!("ask")),
        ("psql > x", json!("ask")),
        ("curl localhost", json!("ask")),
    ] {
        let rewritten = agent.new_input(&agent.hook(&agent.event(json!({"command": line}))));
        let event = json!({
            "hook_event_name": "beforeShellExecution",
            "cursor_version": "2.4.0",
            "command": rewritten["command"],
            "cwd": scratch.path("project"),
        });
        assert_eq!(agent.hook(&event)["permission"], permission, "{line}");
    }
}

#[test]
fn codex_rules_that_cannot_be_checked_are_not_ignored() {
    let scratch = Scratch::new();
    let agent = Agent::installed(&scratch, "codex");
    assert!(agent.refusal("psql; rm -rf x").contains("rm -f"));
    scratch.program("codex", "exit 1");
    scratch.write(
        "home/.codex/rules/a.rules",
        r#"prefix_rule(pattern=["psql"]"#,
    );
    assert!(
        agent
            .refusal("psql")
            .contains("cannot read your Codex rules")
    );
    let ran = scratch.gate(&["run-allowed", "t123456", "touch ran"]).run();
    assert!(ran.code == 1 && !scratch.path("project/ran").exists());
}
