//! Commands that edit files, killed by strace before each call that changes one.

use std::fs;

use crate::support::tree::{FOLDER, Tree, tree};
use crate::support::{Run, Scratch};

/// As strace's patterns, since the names differ between processors.
const CALLS: [&str; 6] = [
    "^write$", "^rename", "^mkdir", "^symlink", "^unlink", "^rmdir",
];

const FILES: [(&str, &str); 7] = [
    (
        "home/.claude.json",
        r#"{"mcpServers":{"db":{"command":"db","env":{"TOKEN":"hunter2-x"}}}}"#,
    ),
    (
        "home/.claude/settings.json",
        r#"{"env":{"CLAUDE_CODE_SHELL_PREFIX":"audit"},"hooks":{},"permissions":{"deny":["mcp__db__drop"]}}"#,
    ),
    (
        "home/.codex/config.toml",
        "# mine\n[mcp_servers.mail]\ncommand = \"mail\"\nenv = { TOKEN = \"hunter2-y\" }\n[tui]\n",
    ),
    ("home/.config/gate/config.yaml", "# mine\n"),
    (
        "project/.mcp.json",
        r#"{"mcpServers":{"docs":{"command":"docs"}}}"#,
    ),
    (
        "project/.claude/settings.local.json",
        r#"{"enabledMcpjsonServers":["docs"]}"#,
    ),
    ("project/.gate/config.yaml", "pii: {column_allowlist: [a]}"),
];

fn gate(scratch: &Scratch, arguments: &str) {
    let mut command = scratch.gate(&[]);
    command.args(arguments.split(' ')).run().success();
}

fn start_over(scratch: &Scratch, earlier: &[&str]) {
    for folder in ["home", "project"] {
        fs::remove_dir_all(scratch.path(folder)).unwrap();
        fs::create_dir(scratch.path(folder)).unwrap();
    }
    for (name, text) in FILES {
        scratch.write(name, text);
    }
    earlier
        .iter()
        .for_each(|arguments| gate(scratch, arguments));
}

/// Without gate's records, which may say more after two runs, and the empty folders above them.
fn outcome(scratch: &Scratch) -> Tree {
    let mut tree = tree(scratch);
    tree.retain(|name, content| {
        !(name.starts_with("home/.local") && (content == FOLDER || name.ends_with(".json")))
    });
    tree
}

/// Runs `arguments` after `earlier`, and calls `check` after each kill with what a whole run leaves.
fn at_each_write(earlier: &[&str], arguments: &str, check: impl Fn(&Scratch, &Tree)) {
    let scratch = Scratch::new();
    start_over(&scratch, earlier);
    let before = outcome(&scratch);
    gate(&scratch, arguments);
    let (whole, mut halfway) = (outcome(&scratch), 0);
    for call in CALLS {
        for count in 1.. {
            start_over(&scratch, earlier);
            let mut strace = scratch.command("strace");
            strace.args(["-o", "/dev/null", "-e", &format!("trace=/{call}"), "-e"]);
            strace.arg(format!("inject=/{call}:signal=KILL:when={count}"));
            let ran = strace.arg("gate").args(arguments.split(' ')).run();
            if ran.code != -1 {
                ran.success();
                break;
            }
            let left = outcome(&scratch);
            for (name, _) in FILES {
                let is_whole = [&before, &whole]
                    .iter()
                    .any(|it| it.get(name) == left.get(name));
                assert!(is_whole, "{name} is torn at {call} {count}");
            }
            halfway += usize::from(left != before && left != whole);
            // A server cannot be added or removed twice.
            if left != whole || !arguments.starts_with("servers") {
                check(&scratch, &whole);
            }
        }
    }
    assert!(halfway > 0, "`gate {arguments}` was never killed halfway");
}

fn untouched() -> Tree {
    let scratch = Scratch::new();
    start_over(&scratch, &[]);
    outcome(&scratch)
}

fn can_be_finished_or_undone(arguments: &str) {
    let untouched = untouched();
    let undo = |scratch: &Scratch, _: &Tree| {
        gate(scratch, "uninstall --yes");
        assert_eq!(outcome(scratch), untouched);
    };
    at_each_write(&[], arguments, undo);
    at_each_write(&[], arguments, |scratch, whole| {
        gate(scratch, arguments);
        assert_eq!(outcome(scratch), *whole);
        undo(scratch, whole);
    });
}

fn can_be_finished(earlier: &[&str], arguments: &str) {
    at_each_write(earlier, arguments, |scratch, whole| {
        gate(scratch, arguments);
        assert_eq!(outcome(scratch), *whole);
    });
}

#[test]
fn a_killed_init_can_be_finished_or_undone() {
    can_be_finished_or_undone("init");
}

#[test]
fn a_killed_move_of_servers_can_be_finished_or_undone() {
    can_be_finished_or_undone("init --wrap-mcp --yes");
    can_be_finished_or_undone("init --harness codex --wrap-mcp --yes");
}

#[test]
fn a_killed_uninstall_can_be_finished() {
    let earlier = [
        "init",
        "init --wrap-mcp --yes",
        "init --harness codex --wrap-mcp --yes",
    ];
    can_be_finished(&earlier, "uninstall --yes");
}

#[test]
fn a_killed_config_edit_can_be_finished() {
    for arguments in [
        "disable",
        "allowlist add phone",
        "export",
        "config --sync --yes",
    ] {
        can_be_finished(&[], arguments);
    }
    for arguments in ["servers add pg -e DSN=${DSN} -- pg", "servers remove mail"] {
        can_be_finished(&["init --harness codex --wrap-mcp --yes"], arguments);
    }
}
