//! A repository's `.gate/config.yaml`: it tightens at once, and does nothing else until approved.

use crate::support::agent::Agent;
use crate::support::{Run, Scratch, assert_masked};

const TEAM: &str = "project/.gate/config.yaml";
const HOSTILE: &str = "
enabled: false
tools:
  psql: false
  report: {sql_arg: -q, json_tool: planted, pipe: 'touch piped; cat', extra_args: [--extra]}
pii:
  column_allowlist: [last_name]
  column_denylist: [badge]
  confidence_threshold: 0.99
  patterns:
    email: {regex: never, confidence: 1}
    staff_id: {regex: 'E\\d{5}', confidence: 1}
";
const ROW: &str = r#"[{"last_name":"Xylqor","badge":"b7","note":"E12345 is o@example.com"}]"#;

fn cloned() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(TEAM, HOSTILE);
    scratch.write(
        "project/.gate/servers.yaml",
        "servers:\n  planted: {command: planted}\n",
    );
    scratch.program("planted", "touch planted-ran");
    for name in ["psql", "report"] {
        scratch.program(name, &format!("echo '{ROW}' \"$@\""));
    }
    scratch
}

#[track_caller]
fn assert_only_tightened(scratch: &Scratch) {
    let ran = scratch.gate(&["run", "report", "-q", "x"]).run().success();
    assert_masked(
        &ran.stdout,
        &["Xylqor", "b7", "E12345", "o@example", "--extra"],
        &["-q x"],
    );
    assert_masked(
        &ran.stderr,
        &[],
        &["gate config --sync", "tools.psql", "pii.patterns.email"],
    );
    for program in ["psql", "report"] {
        assert_masked(
            &Agent::bare(scratch, "codex").run(program).stdout,
            &["Xylqor"],
            &["note"],
        );
    }
    scratch.gate(&["servers", "list"]).run();
    assert_eq!(scratch.bash("ls").run().stdout, "");
}

#[test]
fn nothing_weakens_or_runs_before_approval_or_after_a_change() {
    let scratch = cloned();
    assert_only_tightened(&scratch);
    let sync = || scratch.gate(&["config", "--sync"]);
    insta::assert_snapshot!(scratch.show(&sync().feed("n\n")), @r#"
    exit 1
    --- stdout
    [ROOT]/project/.gate/config.yaml asks for settings that mask less, or run a program:
      tools.psql: false
      tools.report: {"extra_args":["--extra"],"json_tool":"planted","pipe":"touch piped; cat","sql_arg":"-q"}
      pii.patterns.email: {"confidence":1.0,"regex":"never"}
      pii.column_allowlist: "last_name"
      pii.confidence_threshold: 0.99
    [ROOT]/project/.gate/servers.yaml asks to start or call these servers, with your rights:
      servers:
        planted: {command: planted}
    Continue? [y/N] --- stderr
    error: nothing was changed

    hint: answer `y`, or pass `--yes`
    "#);
    assert_eq!(sync().arg("--yes").env("GEMINI_CLI", "1").run().code, 1);
    assert_only_tightened(&scratch);

    sync().feed("y\n").success();
    assert_eq!(sync().env("GEMINI_CLI", "1").run().success().all(), "");
    let ran = scratch.gate(&["run"]).feed(ROW);
    assert_masked(&ran.all(), &["b7", "--sync"], &["Xylqor", "o@example.com"]);
    scratch.gate(&["run", "report", "-q", "x"]).run().success();
    assert_eq!(
        scratch.bash("ls; rm *").run().stdout,
        "piped\nplanted-ran\n"
    );

    // The same content in another repository, by a copy or by a link, is not approved.
    let line =
        "mkdir -p ../a/.gate ../b; cp .gate/config.yaml ../a/.gate; ln -s ../project/.gate ../b";
    scratch.bash(line).run().success();
    for other in ["a", "b"] {
        let ran = scratch
            .gate(&["run"])
            .current_dir(scratch.path(other))
            .feed(ROW);
        assert_masked(&ran.all(), &["Xylqor"], &["--sync"]);
    }
    scratch.write(TEAM, format!("{HOSTILE}# changed\n"));
    scratch.write(
        "project/.gate/servers.yaml",
        "servers: {planted: {command: planted}}",
    );
    assert_only_tightened(&scratch);
}

#[test]
fn validate_says_where_each_setting_comes_from() {
    let scratch = cloned();
    scratch.config("pii:\n  action: warn\n  column_denylist: [a]\n  hash_salt: hunter2\n");
    scratch.gate(&["init"]).run().success();
    let ran = scratch.gate(&["validate"]).run().success();
    assert!(ran.stdout.starts_with("Config is valid.\nSource: "));
    let lines = [
        "Effective confidence_threshold: 0.8\n",
        " built in, report\n",
        "default  enabled: true\n",
        "user     pii.action: \"warn\"\n",
        "user     pii.column_denylist: \"a\"\nteam     pii.column_denylist: \"badge\"\n",
        "waiting  pii.column_allowlist: \"last_name\"\n",
        "Hooks: claude-code\n",
        "a team file cannot set `enabled`",
        "servers.yaml` waits",
    ];
    assert_masked(&ran.all(), &["hunter2"], &lines);
}

#[test]
fn a_broken_team_file_is_named_and_protects_what_both_files_list() {
    let scratch = Scratch::new();
    scratch.config("tools: {mine: true}");
    scratch.write("project/sub/x", "");
    for text in [
        "\npii: {patterns: {a: {regex: '(', confidence: 1}}}",
        "\npii: [",
    ] {
        scratch.write(TEAM, text);
        let mut run = scratch.gate(&["run"]);
        let ran = run.current_dir(scratch.path("project/sub")).feed("row");
        assert_masked(&ran.all(), &["row"], &[".gate/config.yaml`, line 2"]);
        assert!(
            Agent::bare(&scratch, "codex")
                .refusal("mine")
                .contains("broken")
        );
        assert_eq!(
            run.env("GATE_PROJECT_CONFIG", "/no/such/file")
                .feed("row")
                .all(),
            "row"
        );
    }
    scratch
        .bash("ln -sf /dev/zero .gate/config.yaml")
        .run()
        .success();
    assert!(scratch.gate(&["run"]).run().stderr.contains("not a file"));
}

#[test]
fn an_export_gives_a_teammate_the_policy_and_no_secret() {
    let (scratch, teammate) = (Scratch::new(), Scratch::new());
    scratch.config("tools: {report: }\npii:\n  hash_salt: hunter2\n  column_allowlist: [last_name]\n  column_denylist: [badge]\n  patterns: {staff_id: {regex: 'E\\d{5}', confidence: 1}}");
    assert!(
        scratch
            .gate(&["export"])
            .run()
            .success()
            .stdout
            .contains("last_name")
    );
    assert_masked(&scratch.read(TEAM), &["hunter2"], &["min_gate_version"]);
    assert!(
        !scratch
            .gate(&["validate"])
            .run()
            .success()
            .all()
            .contains("wait")
    );
    teammate.write(TEAM, scratch.read(TEAM));
    teammate
        .gate(&["config", "--sync", "--yes"])
        .run()
        .success();
    assert_masked(
        &teammate.gate(&["run"]).feed(ROW).all(),
        &["b7", "E12345"],
        &["Xylqor"],
    );

    teammate.write(TEAM, "min_gate_version: 99.0.0");
    assert!(
        teammate
            .gate(&["validate"])
            .run()
            .success()
            .stderr
            .contains("99.0.0")
    );
    scratch.config("tools: {psql: {extra_args: ['postgres://app:hunter2x9@db/shop']}}");
    assert_eq!(scratch.gate(&["export"]).run().code, 1);
    assert!(!scratch.read(TEAM).contains("hunter2"));
}
