//! Real Claude Code and real Codex, against the mock model.

use serde_json::json;

use crate::rig;
use crate::shop::{HARMLESS, PERSONAL};
use crate::support::agent::Agent;
use crate::support::{GATE, Run, assert_masked, repository_path};

const QUERY: &str =
    "sqlite3 -header -csv shop.db 'SELECT id, last_name AS tag, status FROM customers'";

fn matrix(agent: &str) {
    let scratch = rig::scratch();
    let mut matrix = scratch.command("python3");
    matrix
        .arg("-B")
        .arg(repository_path("tests/agents/matrix.py"));
    let ran = matrix.args(["--gate", GATE, agent]).run().success();
    assert!(ran.stdout.contains(" passed, 0 failed"));
}

#[test]
fn the_matrix_passes_on_claude_code() {
    matrix("claude");
}

#[test]
fn the_matrix_passes_on_codex() {
    matrix("codex");
}

#[test]
fn claude_code_reads_an_export_masked_and_its_own_hooks_pass_untouched() {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    rig::sqlite_shop(&scratch);
    // A hook that runs a protected program, and whose output must arrive as it is.
    let context = json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "ask oncall@example.com"}});
    let own_hook = json!({"type": "command", "command": format!("sqlite3 :memory: \"SELECT '{}'\"", context.to_string().replace('"', "\\\""))});
    let settings = json!({"hooks": {"SessionStart": [{"hooks": [own_hook]}]}});
    scratch.write("home/.claude/settings.json", settings.to_string());
    scratch.gate(&["init"]).run().success();
    scratch.write("project/AUTHORS", "tam@example.com\n");
    let read = json!({"file_path": scratch.path("project/export.csv"), "offset": 3}).to_string();
    let export = format!("--bash={QUERY} > export.csv");
    let steps = [
        &export,
        "--tool=Read",
        "--args",
        &read,
        "--bash=cat AUTHORS",
        "--bash=gate doctor",
        "--approve",
    ];
    let conversation = rig::drive(&scratch, "claude", &steps);
    rig::assert_never_sent(&conversation, PERSONAL);
    assert_masked(
        &conversation.results[1],
        &["101"],
        &["102,\"[PII:name]\",active"],
    );
    assert!(conversation.results[2].contains("tam@example.com"));
    assert_masked(
        &conversation.results[3],
        &["problem"],
        &["came back masked"],
    );
    assert!(conversation.requests.contains("ask oncall@example.com"));
}

#[test]
fn claude_code_is_safe_under_an_entry_that_init_has_not_upgraded() {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    rig::sqlite_shop(&scratch);
    let old = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "gate hook"}]});
    let settings = json!({"hooks": {"PreToolUse": [old]}, "permissions": {"deny": ["Bash(rm *)"]}});
    scratch.write("home/.claude/settings.json", settings.to_string());
    let steps = [
        &format!("--bash=true; {QUERY}"),
        &format!("--bash={QUERY}; rm shop.db"),
        "--approve",
    ];
    let conversation = rig::drive(&scratch, "claude", &steps);
    rig::assert_never_sent(&conversation, PERSONAL);
    assert!(conversation.results[0].contains("103,\"[PII:name]\",dormant"));
    assert!(scratch.path("project/shop.db").exists());
}

#[test]
fn codex_rules_decide_and_doctor_sees_whether_the_hook_is_trusted() {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    let agent = Agent::installed(&scratch, "codex");
    let rules = r#"
prefix_rule(pattern=["sqlite3"], decision="allow")
prefix_rule(pattern=["psql", "-d", "prod"], decision="prompt", justification="it is live")
prefix_rule(pattern=["dropdb"], decision="forbidden")"#;
    scratch.write("home/.codex/rules/default.rules", rules);
    assert_masked(
        &agent.refusal("/usr/bin/psql -d prod"),
        &[],
        &["approval", "it is live"],
    );
    assert!(
        agent
            .refusal("sqlite3 -version && sudo dropdb x")
            .contains("forbid `dropdb`")
    );
    let is_cleared = |line| format!("{:?}", agent.prepare(line).unwrap()).contains("run-allowed");
    assert!(
        !is_cleared("psql -d test")
            && !is_cleared("sqlite3 a; touch b")
            && !is_cleared("sqlite3 a > b")
    );
    let mut cleared = agent.prepare("sqlite3 :memory: 'SELECT 7'").unwrap();
    assert_eq!(cleared.run().stdout, "7\n");
    assert!(cleared.run().stderr.contains("did not clear"));

    let ran = scratch.gate(&["doctor"]).run();
    assert_masked(
        &ran.stdout,
        &[],
        &["came back masked", "untrusted", "`/hooks`"],
    );
    let list = r#"(echo '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"t","version":"1"}}}'
        echo '{"id":2,"method":"hooks/list","params":{}}'; until [ -s listed ]; do sleep 0.1; done) |
        codex app-server | { grep -m 1 '"id":2' || echo; } > listed"#;
    scratch.bash(list).run();
    let hook = scratch.json("project/listed")["result"]["data"][0]["hooks"][0].take();
    let trust = format!(
        "[hooks.state.{}]\ntrusted_hash = {}\n",
        hook["key"], hook["currentHash"]
    );
    scratch.write("home/.codex/config.toml", trust);
    scratch.gate(&["doctor"]).run().success();
}

#[test]
fn claude_code_sets_gate_up_itself_and_its_next_conversation_is_masked() {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    rig::sqlite_shop(&scratch);
    let setup = rig::drive(
        &scratch,
        "claude",
        &[
            "--bash=sqlite3 shop.db .schema | gate scan",
            "--bash=gate init",
            "--bash=gate doctor",
            "--approve",
        ],
    );
    assert_masked(&setup.results[0], &[], &["customers", "Risk: CRITICAL"]);
    assert_masked(&setup.results[2], &["problem"], &["came back masked"]);

    let file = scratch.path("project/export.csv");
    let write = json!({"file_path": file, "content": "101,[PII:name]"}).to_string();
    let read = json!({"file_path": file}).to_string();
    let steps = [
        "--bash=sqlite3 -json shop.db 'SELECT * FROM customers'",
        &format!("--bash={QUERY} > export.csv"),
        "--tool=Read",
        "--args",
        &read,
        "--tool=Write",
        "--args",
        &write,
        "--approve",
    ];
    let next = rig::drive(&scratch, "claude", &steps);
    rig::assert_never_sent(&next, PERSONAL);
    assert_masked(&next.results[0], &[], HARMLESS);
    assert!(
        next.results[3].contains("over real data"),
        "{}",
        next.results[3]
    );
    assert!(scratch.read("project/export.csv").contains("Quenneville"));
}
