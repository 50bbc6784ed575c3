//! `gate scan` on what real clients print for the queries in its manual, and on a real terminal.

use serde_json::Value;

use crate::mariadb::Mariadb;
use crate::rig::{self, Postgres};
use crate::support::{Run, assert_masked, repository_path};

fn documented_query(database: &str) -> &'static str {
    let mut rows = include_str!("../../docs/scan.md").lines();
    let row = rows.find(|row| row.starts_with(&format!("| {database}")));
    row.unwrap().split('`').nth(1).unwrap()
}

#[test]
fn every_client_and_style_gives_the_same_report() {
    let scratch = rig::scratch();
    let (postgres, _mariadb) = (Postgres::start(&scratch), Mariadb::start(&scratch));
    rig::sqlite_shop(&scratch);
    let sources: [(&str, &[&str]); 3] = [
        (
            "PostgreSQL",
            &[
                "psql -c",
                "psql -xc",
                "psql --csv -c",
                "psql -Ac",
                "psql -Hc",
                "pg_dump --schema-only #",
            ],
        ),
        (
            "MySQL",
            &[
                "mariadb -e",
                "mariadb -Ne",
                "mariadb -te",
                "mariadb -Ee",
                "mariadb -Xe",
            ],
        ),
        (
            "SQLite",
            &[
                "sqlite3 shop.db",
                "sqlite3 -json shop.db",
                "sqlite3 -box shop.db",
                "sqlite3 -line shop.db",
                "sqlite3 -header -column shop.db",
                "sqlite3 shop.db .schema #",
            ],
        ),
    ];
    for (database, clients) in sources {
        for client in clients {
            let mut line = scratch.bash(&format!("{{ {client} \"$SQL\"\n}} | gate scan --json"));
            let ran = line
                .env("SQL", documented_query(database))
                .envs(postgres.variables())
                .run();
            let report: Value =
                serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{client}: {ran:?}"));
            let counts = ["tables_scanned", "columns_scanned", "pii_columns"]
                .map(|key| report[key].as_u64());
            assert_eq!(counts, [4, 29, 9].map(Some), "{client}");
            let found = report["categories"].to_string();
            assert_masked(
                &found,
                &["products.name"],
                &["customers.last_name", "orders.card_number"],
            );
        }
    }
}

#[test]
fn review_writes_the_allowlist() {
    let scratch = rig::scratch();
    scratch.config("# mine\n");
    let on_terminal =
        "import pty, sys; pty.spawn(['sh', '-c', 'gate scan --review < \"$0\"', sys.argv[1]])";
    let mut command = scratch.command("python3");
    command
        .args(["-c", on_terminal])
        .arg(repository_path("tests/data/shop.sql"));
    let ran = command.feed("n\n\ny\nq\n").success();
    assert_masked(
        &ran.stdout,
        &["(5/9)"],
        &["(4/9)", "Added to the allowlist: email"],
    );
    let config = scratch.read("home/.config/gate/config.yaml");
    assert_masked(&config, &["_name"], &["# mine", "email"]);
}
