//! A second, awkward table through the output styles of real clients.

use super::mariadb::Mariadb;
use super::rig::{self, Postgres};
use super::support::{Run, Scratch, assert_masked, repository_path};

const NAMES: &[&str] = &[
    "Vashtenko",
    "鈴ヶ森",
    "Quintavalle",
    "Ambrozzi",
    "1971-05-21",
    "1993-07-30",
];
const REST: &[&str] = &[
    "Ilyarra",
    "千代香",
    "gerður",
    "81234",
    "64321",
    "Zennorby",
    "Pendlequay",
    "Sturmh",
    "andubay",
    "Kestrelgate",
    "Wexcombe",
    "Thrupmoor",
    "ilyarra.v",
    "zeph.da",
    "Brannoch",
    "Oddlebury",
    "1960-02-14",
];
const KEPT: &[&str] = &["7001", "7002", "7003", "7004", "band-b", "band-c"];
const ALIASES: &str = "SELECT staff_no AS a, grade AS g, surname AS s, dob AS d FROM staff";

fn load(scratch: &Scratch, variables: &[(&str, String)], client: &str) {
    let sql = std::fs::read(repository_path("tests/data/staff.sql")).unwrap();
    scratch
        .bash(client)
        .envs(variables.to_vec())
        .feed(sql)
        .success();
}

/// `client` takes a query as its last argument. Without a header only named columns can be told.
fn check(scratch: &Scratch, variables: &[(&str, String)], client: &str, has_header: bool) {
    let everything = [NAMES, REST].concat();
    let queries = [(ALIASES, NAMES), ("SELECT * FROM staff", &everything)];
    for (sql, hidden) in &queries[..1 + usize::from(has_header)] {
        let line = format!("gate run -- {client} '{sql}'");
        let ran = scratch.bash(&line).envs(variables.to_vec()).run().success();
        assert_masked(&format!("{line}\n{}", ran.all()), hidden, KEPT);
    }
}

#[test]
fn psql() {
    let scratch = rig::scratch();
    let server = Postgres::start(&scratch);
    let variables = server.variables();
    load(&scratch, &variables, "psql");
    for style in ["ascii", "old-ascii", "unicode"] {
        for border in 0..=2 {
            for flags in ["", "-x"] {
                check(
                    &scratch,
                    &variables,
                    &format!("psql -P linestyle={style} -P border={border} {flags} -c"),
                    true,
                );
            }
        }
    }
    for flags in [
        "-P format=wrapped -P columns=200",
        "-xt",
        "-A",
        "-Ax",
        "-A -F ,",
        "--csv",
        "--csv -x",
        "-H",
        "-Hx",
        "-e",
        "-P format=latex",
        "-P format=latex -P border=2 -x",
        "-P format=latex-longtable",
        "-P format=asciidoc",
        "-P format=asciidoc -x",
        "-P format=troff-ms",
        "-P format=troff-ms -P border=0 -x",
    ] {
        check(&scratch, &variables, &format!("psql {flags} -c"), true);
    }
    for flags in [
        "-t",
        "-t -P border=2",
        "-At",
        "-At -F '~'",
        "--csv -t",
        "-Ht",
        "-t -P border=0",
        "-t -P format=latex",
        "-t -P format=latex-longtable",
        "-t -P format=asciidoc",
        "-t -P format=troff-ms",
    ] {
        check(&scratch, &variables, &format!("psql {flags} -c"), false);
    }
}

#[test]
fn psql_in_a_shell_line() {
    let scratch = rig::scratch();
    let server = Postgres::start(&scratch);
    let variables = server.variables();
    load(&scratch, &variables, "psql");
    let hidden = [NAMES, &["81234", "64321", "70987"]].concat();
    let named = "SELECT staff_no, grade, salary, surname FROM staff";
    for (line, kept) in [
        ("psql -Atc 'SELECT * FROM staff'", &KEPT[4..]),
        (
            "echo $(psql -c 'SELECT * FROM staff WHERE staff_no IN (7002, 7003)')",
            &KEPT[4..],
        ),
        ("echo $(psql -c \"$Q\")", KEPT),
        ("psql -At0c \"$Q\"", KEPT),
        ("echo $(psql --csv -c \"$Q\")", KEPT),
        ("psql -Atc \"$Q\" | xargs -0 echo | tr '\\n' ' '", &[]),
        ("echo $(psql -Axc \"$Q\")", KEPT),
        (
            "psql -Atc \"$Q\" | awk -F'|' '{print $3, $4; print $3}'",
            &[],
        ),
        (
            "echo Staff; psql -Atc \"$Q\"; seq 8100 8101; id -un",
            &["Staff", "8101"],
        ),
        (
            "echo \"$Q \\crosstabview grade surname salary\" | psql",
            &KEPT[4..],
        ),
        ("echo \"$Q \\crosstabview 4 2 1\" | psql", KEPT),
        ("echo \"$Q \\crosstabview 1 2 3\" | psql", KEPT),
    ] {
        let line = format!("Q='{named}'; {line}");
        let mut gate = scratch.gate(&["run", "--shell", &line]);
        let ran = gate.envs(variables.to_vec()).run().success();
        assert_masked(&format!("{}\n{line}", ran.all()), &hidden, &[]);
        assert_masked(&ran.stdout, &[], kept);
    }
}

#[test]
fn sqlite3() {
    let scratch = rig::scratch();
    load(&scratch, &[], "sqlite3 staff.db");
    let modes = ["list", "csv", "tabs", "column", "html", "quote", "ascii"];
    let always_headed = [
        "box",
        "box --wrap 25",
        "table --wrap 30 --wordwrap on",
        "qbox",
        "markdown",
        "line",
        "json",
        "insert staff",
    ];
    for mode in modes.iter().chain(&always_headed) {
        check(
            &scratch,
            &[],
            &format!("sqlite3 -header -cmd '.mode {mode}' staff.db"),
            true,
        );
    }
    for mode in modes {
        check(
            &scratch,
            &[],
            &format!("sqlite3 -noheader -cmd '.mode {mode}' staff.db"),
            false,
        );
    }
}

#[test]
fn mariadb() {
    let scratch = rig::scratch();
    let _server = Mariadb::start(&scratch);
    load(&scratch, &[], "mariadb");
    for flags in [
        "",
        "--raw",
        "--table",
        "--vertical",
        "--xml",
        "--html",
        "-vvv",
    ] {
        check(&scratch, &[], &format!("mariadb {flags} -e"), true);
    }
    for flags in ["-N", "-N --table", "-N --html"] {
        check(&scratch, &[], &format!("mariadb {flags} -e"), false);
    }
}
