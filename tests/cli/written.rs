//! A file that a database client wrote stays protected when it is read later.

use serde_json::{Value, json};

use crate::lines::for_each_route;
use crate::support::agent::Agent;
use crate::support::{STATE, Scratch, assert_masked};

const ROWS: &str = r"printf 'id,tag\n101,Xylqor\n102,Vrenbok\n103,Zandrift\n'";
const NAMES: &[&str] = &["Xylqor", "Vrenbok", "Zandrift"];
const QUERY: &str = "psql --csv -c \"SELECT id, last_name AS tag FROM c WHERE a <> 'Quenby'\"";

#[test]
fn later_commands_that_reach_the_file_are_filtered() {
    for_each_route(|scratch, agent| {
        scratch.program("psql", ROWS);
        scratch.write("project/src/my rows.csv", "by tam@example.com\n");
        agent
            .run(&format!("mkdir out && cd out && {QUERY} > 'my rows.csv'"))
            .success();
        for line in [
            r"cat out/my\ rows.csv",
            "cd out; tail -n 2 < 'my rows.csv'",
            "cat out/*",
            "for f in out/*.csv; do cat \"$f\"; done",
            "grep -rh '^102' .",
            "cp out/my*.csv copy.txt; cat copy.txt",
            "cat copy.txt",
        ] {
            assert_masked(&agent.run(line).all(), NAMES, &["102,"]);
        }
        for line in [
            "cat src/my*.csv",
            "grep -rh by src",
            "echo $PWD tam@example.com",
        ] {
            assert_masked(&agent.run(line).all(), &[], &["tam@example.com"]);
        }
        let stored = scratch.read(&format!("{STATE}/written.jsonl"));
        assert_masked(&stored, &[NAMES, &["Quenby"]].concat(), &["my rows.csv"]);
    });
}

#[test]
fn the_header_on_disk_labels_rows_that_are_shown_without_it() {
    let scratch = Scratch::new();
    let rows =
        r"id,username,ward,salary,diagnosis\n7,tam,Oak Wing,950,cold\n8,bo,Elm Wing,871,burn\n";
    scratch.program("psql", &format!("printf '{rows}'"));
    scratch.program(
        "pg_dump",
        r"printf 'COPY t (id, salary) FROM stdin;\n8\t871\n\\.\n'",
    );
    let agent = Agent::installed(&scratch, "codex");
    agent.run("psql --csv -c 'SELECT * FROM t' > rows.csv");
    agent.run("pg_dump > dump.sql");
    let row = "8,[PII:username],Elm Wing,[PII:salary],[PII:medical]\n";
    for (line, shown) in [
        ("tail -n 1 rows.csv", row),
        ("grep Elm rows.csv", row),
        ("sed -n 3p rows.csv", row),
        ("wc -l rows.csv", "3 rows.csv\n"),
        (
            "wc -l rows.csv; tail -n 1 rows.csv",
            &format!("3 rows.csv\n{row}"),
        ),
        ("tail -n 1 rows.csv | cut -d, -f5", "[PII:medical]\n"),
        ("tail -n 1 rows.csv | cut -d, -f1,3", "8,Elm Wing\n"),
        ("grep ^8 dump.sql", "8\t[PII:salary]\n"),
    ] {
        let all = agent.run(line).all();
        assert!(all.starts_with(shown), "{line}: {all}");
    }
}

#[test]
fn a_name_that_only_the_run_shows_is_followed() {
    let scratch = Scratch::new();
    scratch.program("psql", ROWS);
    let agent = Agent::installed(&scratch, "codex");
    agent.run(&format!(
        "{QUERY} > rows-$(date +%Y).csv; {QUERY} > \"$(echo chosen)\""
    ));
    let year = agent.run("date +%Y").stdout;
    for name in [&format!("rows-{}.csv", year.trim()), "chosen"] {
        assert_masked(&agent.run(&format!("cat {name}")).all(), NAMES, &["102,"]);
    }
}

#[test]
fn files_are_remembered_where_home_cannot_be_written() {
    let scratch = Scratch::new();
    scratch.program("psql", ROWS);
    // Root can write anywhere but below a file.
    scratch.write("home/.local", "");
    let mut agent = Agent::bare(&scratch, "codex");
    agent
        .variables
        .push(("TMPDIR", scratch.path("bin").display().to_string()));
    agent.run(&format!("{QUERY} > rows.csv")).success();
    assert_masked(&agent.run("cat rows.csv").all(), NAMES, &["102,"]);
}

#[test]
fn an_agents_own_reads_are_masked() {
    let scratch = Scratch::new();
    scratch.program("psql", ROWS);
    Agent::bare(&scratch, "codex").run(&format!("{QUERY} > rows.csv"));
    let hook = |name, event: Value| Agent::bare(&scratch, name).hook(&event);
    let read = |path: &str| {
        let file = json!({"filePath": path, "content": "102,Vrenbok\n", "startLine": 3});
        json!({
            "tool_name": "Read",
            "tool_input": {"file_path": scratch.path(path), "offset": 3, "limit": 1},
            "tool_response": {"type": "text", "file": file},
        })
    };
    let mut expected = read("project/rows.csv")["tool_response"].take();
    expected["file"]["content"] = json!("102,[PII:name]\n(the file goes on)");
    let reply = hook("claude-code", read("project/rows.csv"));
    assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"], expected);
    assert_eq!(hook("claude-code", read("project/other.csv")), Value::Null);

    let found = "notes.txt:1:ticket 102\nrows.csv:3:102,Vrenbok\n";
    let search = json!({
        "toolName": "grep",
        "toolArgs": {"pattern": "102"},
        "toolResult": {"resultType": "success", "textResultForLlm": found},
    });
    let reply = hook("copilot", search).to_string();
    assert_masked(
        &reply,
        NAMES,
        &["ticket 102", "rows.csv:3:102,[PII:name]", "success"],
    );

    scratch.config("pii: [");
    let reply = hook("claude-code", read("project/rows.csv")).to_string();
    assert_masked(&reply, NAMES, &["withheld"]);
}

#[test]
fn an_edit_tool_cannot_save_a_placeholder_into_an_export() {
    let scratch = Scratch::new();
    scratch.program("psql", ROWS);
    scratch.write("project/AUTHORS", "by tam@example.com\n");
    let agent = Agent::bare(&scratch, "codex");
    agent.run(&format!("{QUERY} > rows.csv"));
    let is_refused = |tool: &str, input: Value| {
        let event = json!({"cwd": scratch.path("project"), "tool_name": tool, "tool_input": input});
        agent.hook(&event).to_string().contains("over real data")
    };
    let write =
        |path: &str, text: &str| is_refused("Write", json!({"file_path": path, "content": text}));
    assert!(write("rows.csv", "101,[PII:name]") && !write("rows.csv", "101,x"));
    let patch = "*** Begin Patch\n*** Update File: ./rows.csv\n+1,[PII:name]\n*** End Patch";
    assert!(is_refused("apply_patch", json!({"command": patch})));
    assert!(!write("AUTHORS", "[PII:email]"));
    scratch.config("tools: {'*': true}\npii: {redaction: '<<{type}>>'}");
    assert!(write("AUTHORS", "by <<email>>") && !write("notes.md", "gate shows <<email>>"));
}
