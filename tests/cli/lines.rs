//! A shell line down each agent's route: masked, and otherwise as it would be without gate.

use std::io::Read;
use std::process::Stdio;

use crate::support::agent::{AGENTS, Agent};
use crate::support::{Run, Scratch, assert_masked};

/// Runs `check` for each agent after `gate init`, and for hook entries that it has not upgraded.
/// `psql` is a stand-in that prints two lines.
#[expect(clippy::print_stdout, reason = "a failure shows which route it was on")]
pub fn for_each_route(check: impl Fn(&Scratch, &Agent)) {
    let installed = AGENTS.map(|name| (name, true));
    let bare = ["claude-code", "copilot-cli", "opencode"].map(|name| (name, false));
    for (name, is_installed) in installed.into_iter().chain(bare) {
        println!("{name}, installed: {is_installed}");
        let scratch = Scratch::new();
        scratch.program(
            "psql",
            r"printf 'sent 1 to orla@example.com\nsent 2 to bram@example.com\n'",
        );
        let agent = match is_installed {
            true => Agent::installed(&scratch, name),
            false => Agent::bare(&scratch, name),
        };
        check(&scratch, &agent);
    }
}

#[test]
fn a_client_is_found_anywhere_and_the_line_runs_as_written() {
    for_each_route(|scratch, agent| {
        for line in [
            "psql # it's a comment",
            "true; psql >&2; exit 3",
            "echo \"$(psql)\" 'a'\\''b' \u{7f}é; false",
            "psql && exit 2; echo unreachable",
            "false | psql",
            "exec env A=1 psql",
            "psql <<'SQL'\nselect 1;\nSQL",
            "psql \\\n",
            "-missing 2>/dev/null; psql",
        ] {
            let ran = agent.run(&format!(" {line}"));
            let direct = scratch.bash(&format!(" {line}")).run();
            let expected = direct.all().replace("orla@example.com", "[PII:email]");
            let expected = expected.replace("bram@example.com", "[PII:email]");
            let shown = ran.all();
            let shown = shown.split("{\"_gate_summary\"").next().unwrap();
            assert_eq!((ran.code, shown), (direct.code, &*expected), "{line}");
        }
    });
}

#[test]
fn pipes_and_files_inside_the_line_get_real_data() {
    for_each_route(|scratch, agent| {
        let ran = agent.run("psql -c 'select * from users' | tee all.csv | grep -c example.com");
        assert_eq!(ran.all(), "2\n");
        assert!(scratch.read("project/all.csv").contains("orla@example.com"));
    });
}

#[test]
fn the_sql_explains_output_that_a_pipe_has_reshaped() {
    for_each_route(|scratch, agent| {
        scratch.program("psql", r"printf '101|Xylqor\n102|Vrenbok\n'");
        let ran = agent.run("psql -Atc 'SELECT id, last_name FROM customers' | grep 102");
        assert_masked(&ran.all(), &["Vrenbok"], &["102|"]);
    });
}

#[test]
fn other_lines_are_left_alone() {
    for_each_route(|_, agent| {
        let ran = agent.run("which psql >/dev/null; echo psql orla@example.com");
        assert_eq!(ran.all(), "psql orla@example.com\n");
    });
}

#[test]
fn a_background_job_does_not_hold_the_line_up() {
    for_each_route(|scratch, agent| {
        let line = "mkfifo go; { read < go; echo late tam@example.com; } & psql; exit 4";
        let mut command = agent.prepare(line).unwrap();
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(4));
        scratch.write("project/go", "\n");
        let mut shown = String::new();
        child.stdout.unwrap().read_to_string(&mut shown).unwrap();
        assert_masked(&shown, &["example.com"], &["sent 1", "late "]);
    });
}

#[test]
fn the_config_adds_and_removes_programs() {
    for_each_route(|scratch, agent| {
        scratch.program("report", "echo tam@example.com");
        for (config, masked) in [
            ("tools: {report: true, psql: false}", [true, false]),
            ("tools: {'*': true}", [true, true]),
            ("enabled: false\ntools: {report: true}", [false, false]),
        ] {
            scratch.config(config);
            let is_masked = |line| agent.run(line).success().all().contains("[PII:email]");
            assert_eq!(["report", "psql"].map(is_masked), masked, "{config}");
        }
    });
}

#[test]
fn under_a_broken_config_only_protected_lines_are_refused() {
    for_each_route(|scratch, agent| {
        scratch.config("tools:\n  report: true\npii:\n  colum_denylist: [x]\n");
        for line in ["psql", "true; report"] {
            assert_masked(&agent.refusal(line), &[], &["line 4", "`column_denylist`"]);
        }
        assert_eq!(agent.run("echo fine").all(), "fine\n");
    });
}

#[test]
fn gate_shell_refuses_by_itself() {
    let scratch = Scratch::new();
    Agent::installed(&scratch, "opencode");
    scratch.program("psql", "touch ran");
    let link = scratch.path("home/.local/share/gate/opencode/gate-shell");
    for (config, line) in [
        ("", "psql -c \"SET a = '[PII:email]'\""),
        ("pii: [", "psql"),
    ] {
        scratch.config(config);
        for options in [&["-c"][..], &["-l", "-c"], &["-ec", "--"], &[]] {
            let ran = scratch.command(&link).args(options).arg(line).run();
            assert!(ran.code == 1 && ran.stderr.contains("hint:"), "{ran:?}");
        }
    }
    assert!(!scratch.path("project/ran").exists());
}

#[test]
fn claudes_own_hooks_and_servers_pass_untouched() {
    let scratch = Scratch::new();
    Agent::installed(&scratch, "claude-code");
    scratch.program("curl", "cat");
    let message = r#"{"email":"orla@example.com"}"#;
    let started_by = |who: &str| {
        let link = scratch.path("home/.local/share/gate/claude-code/gate-shell");
        let mut shell = scratch.command(link);
        shell.env("CLAUDE_PROJECT_DIR", "/").env("AI_AGENT", who);
        shell.arg("curl -d @-").feed(message).stdout
    };
    assert_eq!(started_by("claude-code_2-1-358_harness"), message);
    assert!(started_by("claude-code_2-1-358_agent").contains("[PII:email]"));
}

#[test]
fn the_filter_that_agents_allow_runs_nothing_and_passes_nothing_unannounced() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.gate(&["filter", "--", "touch", "ran"]).run().code,
        2
    );
    let ran = scratch
        .gate(&["filter", "--line=touch ran"])
        .feed("to orla@example.com\n");
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert!(!scratch.path("project/ran").exists());
}
