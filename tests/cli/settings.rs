//! The commands that show and edit the user's config.

use crate::support::{Run, Scratch, assert_masked};

const CONFIG: &str = "home/.config/gate/config.yaml";

#[test]
fn edits_take_effect_and_keep_comments() {
    let scratch = Scratch::new();
    let original =
        "# mine\r\nenabled: true # why\r\npii:\r\n  column_allowlist:\r\n    - city # ours\r\n";
    scratch.config(original);
    let gate = |arguments: &[&str]| scratch.gate(arguments).run().success().stdout;
    let passes = || {
        scratch
            .gate(&["run"])
            .feed(r#"[{"last_name":"Xylqor"}]"#)
            .stdout
            .contains("Xylqor")
    };
    for (change, undo) in [
        (&["disable"][..], &["enable"][..]),
        (
            &["allowlist", "add", "last_name", "City", "no: #1"],
            &["allowlist", "remove", "LAST_NAME", "no: #1"],
        ),
    ] {
        gate(change);
        assert!(passes());
        gate(undo);
        assert!(!passes());
        assert_eq!(scratch.read(CONFIG), original);
    }
    assert_eq!(gate(&["allowlist", "list"]), "city\n");
    assert_eq!(scratch.gate(&["allowlist", "remove", "nope"]).run().code, 1);
}

#[test]
fn edits_that_run_at_once_are_all_kept() {
    let scratch = Scratch::new();
    let script = "for n in 1 2 3 4 5 6; do gate allowlist add c$n & done
        for agent in codex gemini cursor; do gate init --harness $agent & done; wait";
    let said = scratch.bash(script).run();
    assert!(!said.stderr.contains("error"), "{said:?}");
    let allowed = scratch.gate(&["allowlist", "list"]).run().stdout;
    assert_eq!(allowed.lines().count(), 6);
}

#[test]
fn an_agent_can_look_but_not_weaken() {
    let scratch = Scratch::new();
    let code = |line: &str| scratch.bash(line).env("CLAUDECODE", "1").run().code;
    for subcommand in ["disable", "allowlist add email", "unprotect", "config"] {
        assert_eq!(code(&format!("EDITOR=true gate {subcommand}")), 1);
    }
    assert!(!scratch.path(CONFIG).exists());
    for subcommand in [
        "validate",
        "list",
        "config --print",
        "config --init-only",
        "validate",
        "allowlist list",
    ] {
        assert_eq!(code(&format!("gate {subcommand}")), 0);
    }
    scratch.gate(&["allowlist", "add", "a"]).run().success();
    assert_eq!(scratch.gate(&["allowlist", "list"]).run().stdout, "a\n");
}

#[test]
fn the_editor_is_followed_by_a_check() {
    let scratch = Scratch::new();
    scratch.program("append", r#"echo "$1" >> "$2""#);
    let edit = |editor| scratch.gate(&["config"]).env("EDITOR", editor).run();
    assert!(
        edit("append 'enabled: true'")
            .success()
            .stdout
            .starts_with("Config is valid.")
    );
    assert!(
        edit("append 'enabeld: true'")
            .stderr
            .contains("did you mean `enabled`?")
    );
    let path = scratch.gate(&["config", "--path"]).run().stdout;
    assert_eq!(path.trim_end(), scratch.path(CONFIG).to_str().unwrap());
}

#[test]
fn print_shows_no_secret() {
    let scratch = Scratch::new();
    for salt in [
        "  hash_salt: hunter2",
        "  hash_salt: >-\n    hunter2",
        "  # hash_salt: 'hunter2'",
    ] {
        let tools = "tools: {psql: {extra_args: ['postgres://app:hunter2x9@db/shop']}}";
        scratch.config(format!(
            "# mine\n{tools}\npii:\n{salt}\n  column_denylist: [password]\n"
        ));
        let ran = scratch.gate(&["config", "--print"]).run().success();
        assert_masked(
            &ran.all(),
            &["hunter2"],
            &["# mine", "@db/shop", "[password]"],
        );
    }
}

#[test]
fn list_names_the_programs_within_eighty_columns() {
    let scratch = Scratch::new();
    scratch.config("tools: {report: true, curl: false}");
    let listed = scratch.gate(&["list"]).run().success().stdout;
    assert!(listed.ends_with("\nProtected by the config:\n  report\nLeft alone:\n  curl\n"));
    assert!(listed.contains(" psql") && listed.lines().all(|line| line.len() <= 80));
}

#[test]
fn completions_are_a_script_that_bash_takes() {
    let line = "eval \"$(gate completions bash)\"; complete -p gate";
    let scratch = Scratch::new();
    assert!(
        scratch
            .gate(&["completions", "zsh"])
            .run()
            .stdout
            .contains("allowlist")
    );
    assert!(scratch.bash(line).run().success().stdout.contains("_gate"));
}
