//! `gate run` finds a client's SQL by itself, and checks it before the client starts.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use crate::support::{Run, Scratch, assert_masked};

const ALIASED: &str = "SELECT sku, last_name AS x FROM customers JOIN products USING (id);";

/// A `psql` that keeps its input and prints one row.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.program("psql", "cat > input; printf 'sku,x\\nLMP-1,Quenneville\\n'");
    scratch
}

#[test]
fn sql_is_taken_from_arguments_files_and_stdin() {
    let scratch = scratch();
    scratch.write("project/q.sql", ALIASED);
    for line in [
        "gate run -- PGUSER=me timeout 60 psql -Atc \"$(cat q.sql)\"",
        "gate run -- psql -f q.sql",
        "gate run -- sh -c 'cat q.sql | psql'",
        "cat q.sql | gate run -- psql",
        "gate run -- psql < q.sql",
    ] {
        let ran = scratch.bash(line).run().success();
        assert_eq!(ran.stdout, "sku,x\nLMP-1,[PII:name]\n", "{line}");
    }
    assert_eq!(scratch.read("project/input"), ALIASED);
}

#[test]
fn input_of_any_length_reaches_the_client_whole() {
    let scratch = scratch();
    for rows in [1, 10_000, 300_000] {
        let mut input = b"COPY t FROM stdin;\n".to_vec();
        input.extend(b"1\t\xff not UTF-8 and some more text\n".repeat(rows));
        input.extend(format!("\\.\n{ALIASED}").bytes());
        let ran = scratch.gate(&["run", "psql"]).feed(&input).success();
        assert_masked(&ran.stdout, &["Quenneville"], &["sku,x"]);
        assert!(std::fs::read(scratch.path("project/input")).unwrap() == input);
    }
}

#[test]
fn an_idle_stdin_holds_nothing_up_and_late_sql_is_not_trusted() {
    let scratch = Scratch::new();
    scratch.program(
        "psql",
        "echo 1; read -r sql; printf 'id,x\\n7,Quenneville\\n'",
    );
    let mut command = scratch.gate(&["run", "psql"]);
    let streams = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = streams.stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    stdout.read_line(&mut text).unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "{ALIASED}").unwrap();
    stdout.read_to_string(&mut text).unwrap();
    assert!(child.wait().unwrap().success());
    assert_masked(&text, &["Quenneville"], &["7,"]);
}

#[test]
fn a_rejected_query_does_not_run() {
    let scratch = scratch();
    scratch.config("pii: {action: reject, wildcard_policy: reject}");
    for (sql, reason) in [
        (ALIASED, "`last_name`"),
        ("TABLE products", "wildcard_policy"),
        ("UPDATE customers SET email = '[PII:email]'", "placeholder"),
    ] {
        let ran = scratch.gate(&["run", "psql"]).feed(sql);
        assert_eq!((ran.code, &*ran.stdout), (1, ""));
        assert_masked(&ran.stderr, &[], &[reason, "hint:"]);
        assert!(!scratch.path("project/input").exists());
    }
    let count = "SELECT count(email) FROM customers";
    scratch.gate(&["run", "psql"]).feed(count).success();
}
