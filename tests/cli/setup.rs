//! `gate init` and `gate uninstall`: repeatable, reversible, and careful with what is the user's.

use serde_json::json;

use crate::support::agent::{AGENTS, Agent};
use crate::support::tree::tree;
use crate::support::{GATE, Run, Scratch, assert_masked};

const CLAUDE: &str = "home/.claude/settings.json";

fn init_all(scratch: &Scratch) {
    for name in AGENTS {
        for scope in ["user", "project"] {
            scratch
                .gate(&["init", "--harness", name, "--scope", scope])
                .run()
                .success();
        }
    }
}

#[test]
fn init_says_what_it_did_and_what_is_left() {
    let scratch = Scratch::new();
    let mut init = scratch.gate(&["init", "--harness", "codex"]);
    let ran = init.env("CODEX_THREAD_ID", "1").run();
    insta::assert_snapshot!(scratch.show(&ran), @r"
    exit 0
    --- stdout
    Set up gate in codex:
      create [ROOT]/home/.codex/rules/gate.rules
      create [ROOT]/home/.codex/hooks.json

    What is left for you to do:
      - Restart the agent. A conversation that is under way is not protected.
      - If you have not yet, open `/hooks` in Codex and trust gate's hook. Until then Codex skips it without a word.
      - Run `gate doctor` to see that it works.
    --- stderr
    ");
}

#[test]
fn init_twice_changes_nothing_and_uninstall_restores_every_byte() {
    let scratch = Scratch::new();
    let hooks = "\"hooks\": {\n    \"PreToolUse\": [\n      {\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"gatekeeper hook\"}]}\n    ]\n  }";
    let prefix = "\"env\": {\n    \"CLAUDE_CODE_SHELL_PREFIX\": \"audit\"\n  }";
    scratch.write(CLAUDE, format!("{{\n  {hooks},\n  {prefix}\n}}\n"));
    scratch.write(
        "home/.gemini/settings.json",
        "\u{feff}{\r\n\t// mine\r\n\t\"a\": 1.10\r\n}",
    );
    scratch.write(
        "home/.config/opencode/opencode.jsonc",
        "{\n  \"shell\": \"zsh\", // mine\n}\n",
    );
    scratch.write("home/.cursor/hooks.json", "{}\n");
    scratch.config("# mine\n");
    let before = tree(&scratch);
    init_all(&scratch);
    let installed = tree(&scratch);
    init_all(&scratch);
    assert_eq!(tree(&scratch), installed);

    // From elsewhere, so that the project has to be remembered.
    let mut uninstall = scratch.gate(&["uninstall"]);
    uninstall.current_dir(scratch.path("bin"));
    assert_eq!(uninstall.feed("\n").code, 1);
    assert_eq!(tree(&scratch), installed);
    uninstall.feed("y\n").success();
    assert_eq!(tree(&scratch), before);
}

#[test]
fn a_projects_shared_files_get_no_path_of_this_machine() {
    let scratch = Scratch::new();
    init_all(&scratch);
    let holders = scratch.bash("grep -rlF \"${HOME%/home}\" . | sort").run();
    assert_eq!(
        holders.stdout,
        "./.claude/settings.local.json\n./.codebuddy/settings.local.json\n"
    );
}

#[test]
fn uninstall_keeps_later_edits() {
    let scratch = Scratch::new();
    scratch.gate(&["init"]).run().success();
    let mut settings = scratch.json(CLAUDE);
    let mine = json!({"type": "command", "command": "lint"});
    let handlers = settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut();
    handlers.unwrap().push(mine.clone());
    settings["env"]["CLAUDE_CODE_SHELL_PREFIX"] = json!("mine");
    scratch.write(CLAUDE, settings.to_string());
    scratch.gate(&["uninstall", "--yes"]).run().success();
    let expected = json!({
        "env": {"CLAUDE_CODE_SHELL_PREFIX": "mine"},
        "hooks": {"PreToolUse": [{"matcher": "Bash|Monitor|Edit|MultiEdit|Write", "hooks": [mine]}]},
    });
    assert_eq!(scratch.json(CLAUDE), expected);
}

#[test]
fn a_prefix_that_the_user_had_keeps_running_every_command() {
    let scratch = Scratch::new();
    scratch.program("psql", "echo to orla@example.com");
    let audit = scratch.program("my audit", r#"echo "audited $1"; exec bash -c "$2""#);
    let prefix = format!("{} --loud", audit.display());
    scratch.write(
        CLAUDE,
        json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": prefix}}).to_string(),
    );
    let agent = Agent::installed(&scratch, "claude-code");
    assert_eq!(agent.run("echo hi").stdout, "audited --loud\nhi\n");
    assert_eq!(agent.run("psql").stdout, "audited --loud\nto [PII:email]\n");
}

#[test]
fn a_projects_own_prefix_comes_back_after_the_project_has_moved() {
    let scratch = Scratch::new();
    let settings = json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": "audit"}});
    scratch.write(
        "project/old/.claude/settings.local.json",
        settings.to_string(),
    );
    let init = "gate init --scope project";
    let script =
        format!("(cd old && {init}) && mv old new && cd new && {init} && gate uninstall -y");
    scratch.bash(&script).run().success();
    assert_eq!(
        scratch.json("project/new/.claude/settings.local.json"),
        settings
    );
}

#[test]
fn entries_of_the_tool_that_gate_replaces_are_upgraded() {
    let scratch = Scratch::new();
    let old = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "gate hook"}]});
    let other = json!({"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]});
    scratch.write(
        CLAUDE,
        json!({"hooks": {"PreToolUse": [old, other, old]}}).to_string(),
    );
    let copilot = "project/.github/hooks/PreToolUse.json";
    let old = json!({"type": "command", "bash": "gate hook --format copilot"});
    scratch.write(
        copilot,
        json!({"version": 1, "hooks": {"PreToolUse": [old]}}).to_string(),
    );
    init_all(&scratch);
    let entries = scratch.json(CLAUDE)["hooks"]["PreToolUse"].take();
    assert_eq!(entries[0]["hooks"][0]["onFailure"], "block");
    assert_eq!(entries.as_array().unwrap()[1..], [other]);
    assert_masked(&scratch.read(copilot), &["PreToolUse"], &["preToolUse"]);
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    let scratch = Scratch::new();
    for text in ["{\"env\": {", "{\"hooks\": []}", "{\"env\": 1}"] {
        scratch.write(CLAUDE, text);
        let before = tree(&scratch);
        let ran = scratch.gate(&["init"]).run();
        assert!(
            ran.code == 1 && ran.stderr.contains("left alone"),
            "{ran:?}"
        );
        assert_eq!(tree(&scratch), before);
    }
    scratch.write(CLAUDE, "");
    let link = Agent::installed(&scratch, "claude-code")
        .variables
        .remove(0)
        .1;
    Agent::installed(&scratch, "cursor");
    scratch.write(CLAUDE, scratch.read(CLAUDE) + "}");
    let ran = scratch.gate(&["uninstall", "--yes"]).run();
    assert_eq!((ran.code, ran.stderr.matches("left alone").count()), (1, 1));
    assert!(scratch.path(&link).exists() && !scratch.path("home/.cursor/hooks.json").exists());
}

#[test]
fn an_agent_cannot_uninstall() {
    let scratch = Scratch::new();
    scratch.gate(&["init"]).run().success();
    let ran = scratch
        .gate(&["uninstall", "--yes"])
        .env("CLAUDECODE", "")
        .run();
    assert!(ran.code == 1 && scratch.path(CLAUDE).exists());
}

#[test]
fn odd_characters_in_paths_stay_text() {
    let scratch = Scratch::new();
    let home = scratch.path("o'dd -x $HOME \"$(touch ran)\" `touch ran`;touch ran\ntouch ran é\\");
    std::fs::create_dir(&home).unwrap();
    std::os::unix::fs::symlink(GATE, home.join("gate")).unwrap();
    let gate = |arguments: &[&str]| {
        let mut command = scratch.command(home.join("gate"));
        command.env("HOME", &home).args(arguments).run()
    };
    for name in AGENTS {
        gate(&["init", "--harness", name]).success();
        gate(&["init", "--harness", name, "--mcp", name, "--mcp-cmd", "db"]).success();
    }
    let report = gate(&["doctor"]).stdout;
    for proof in [
        "shell canary came back masked",
        "MCP canary came back masked",
    ] {
        assert_eq!(report.matches(proof).count(), AGENTS.len(), "{report}");
    }
    // Gemini would expand the variable, and Claude Code would split a prefix at the dash.
    let settings =
        |agent: &str| std::fs::read_to_string(home.join(agent).join("settings.json")).unwrap();
    let gemini: serde_json::Value = serde_json::from_str(&settings(".gemini")).unwrap();
    assert_masked(&gemini["hooks"].to_string(), &["$HOME"], &["HOME"]);
    assert_masked(&settings(".claude"), &["SHELL_PREFIX"], &["PreToolUse"]);
    gate(&["uninstall", "--yes"]).success();
    assert_eq!(gate(&["doctor"]).stdout.matches("canary").count(), 0);
    assert!(!scratch.path("project/ran").exists());
}

#[test]
fn a_renamed_gate_knows_its_own_entries() {
    let scratch = Scratch::new();
    let renamed = scratch.path("bin/pii-filter");
    scratch
        .command("cp")
        .arg(GATE)
        .arg(&renamed)
        .run()
        .success();
    let gate = |arguments: &[&str]| scratch.command(&renamed).args(arguments).run().success();
    scratch.write(
        "home/.claude.json",
        r#"{"mcpServers": {"db": {"command": "db"}}}"#,
    );
    let before = tree(&scratch);
    gate(&["init"]);
    gate(&["init", "--wrap-mcp", "--yes"]);
    assert!(gate(&["init"]).stdout.contains("already set up"));
    assert_eq!(
        gate(&["doctor"]).stdout.matches("came back masked").count(),
        2
    );
    gate(&["uninstall", "--yes"]);
    assert_eq!(tree(&scratch), before);
}
