//! `gate doctor` proves protection, and names each way in which it is lost.

use std::fs;

use serde_json::json;

use crate::support::{GATE, Run, Scratch, assert_masked};

fn installed(agent: &str, scope: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .gate(&["init", "--harness", agent, "--scope", scope])
        .run()
        .success();
    scratch
}

#[track_caller]
fn assert_problem(scratch: &Scratch, said: &[&str]) {
    let ran = scratch.gate(&["doctor"]).run();
    assert_masked(&ran.stdout, &[], said);
    assert_eq!(ran.code, 1);
}

#[test]
fn a_fresh_setup_is_proven() {
    assert_problem(&Scratch::new(), &["not set up", "`gate init`"]);
    for agent in ["claude-code", "gemini", "opencode", "cursor", "codebuddy"] {
        for scope in ["user", "project"] {
            let ran = installed(agent, scope)
                .command(GATE)
                .arg("doctor")
                .run()
                .success();
            assert_masked(&ran.stdout, &["problem"], &[agent, "came back masked"]);
        }
    }
}

#[test]
fn a_canary_that_leaks_is_caught() {
    let scratch = installed("gemini", "user");
    scratch.config("enabled: false");
    assert_problem(&scratch, &["`enabled: false`", "came back unmasked"]);
}

#[test]
fn a_moved_binary_is_found_and_init_mends_it() {
    let scratch = installed("claude-code", "user");
    fs::create_dir(scratch.path("new")).unwrap();
    fs::rename(scratch.path("bin/gate"), scratch.path("new/gate")).unwrap();
    let gate = |subcommand| {
        scratch
            .command(scratch.path("new/gate"))
            .arg(subcommand)
            .run()
    };
    insta::assert_snapshot!(scratch.show(&gate("doctor")), @r"
    exit 1
    --- stdout
    claude-code
      problem  gate is no longer at `[ROOT]/bin/gate`
               fix: run `gate init --harness claude-code`
    --- stderr
    ");
    gate("init").success();
    gate("doctor").success();
}

#[test]
fn settings_that_switch_gate_off_are_named() {
    for (agent, file, settings) in [
        (
            "claude-code",
            ".claude/settings.json",
            json!({"disableAllHooks": true}),
        ),
        (
            "claude-code",
            ".claude/settings.local.json",
            json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}),
        ),
        (
            "gemini",
            ".gemini/settings.json",
            json!({"hooksConfig": {"enabled": false}}),
        ),
        (
            "copilot-cli",
            ".github/copilot/settings.json",
            json!({"disableAllHooks": true}),
        ),
        ("opencode", "opencode.json", json!({"shell": "bash"})),
    ] {
        let scratch = installed(agent, "user");
        scratch.write(&format!("project/{file}"), settings.to_string());
        assert_problem(&scratch, &[&format!("project/{file}` sets"), "fix: "]);
    }
}

#[test]
fn a_file_that_the_agent_would_drop_and_an_old_entry_are_named() {
    let (scratch, file) = (
        installed("claude-code", "user"),
        "home/.claude/settings.json",
    );
    scratch.write(file, format!("// mine\n{}", scratch.read(file)));
    assert_problem(&scratch, &["not strict JSON"]);
    let old = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "gate hook"}]});
    scratch.write(file, json!({"hooks": {"PreToolUse": [old]}}).to_string());
    assert_problem(&scratch, &["came back masked", "from another version"]);
}

#[test]
fn an_untrusted_copilot_folder_is_named() {
    let scratch = installed("copilot-cli", "project");
    assert_problem(&scratch, &["does not trust this folder"]);
    let config = json!({"trustedFolders": [scratch.path("project")]});
    scratch.write(
        "home/.copilot/config.json",
        format!("// Copilot's\n{config}"),
    );
    scratch.gate(&["doctor"]).run().success();
}
