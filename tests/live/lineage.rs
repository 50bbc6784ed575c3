//! Real clients in each of their output styles, with no `--sql`: gate has to find the query.
//!
//! Each query is run without gate too, to show that it prints both what must go and what must stay.

use std::fmt::Write as _;

use crate::mariadb::Mariadb;
use crate::rig::{self, Postgres};
use crate::shop::PERSONAL;
use crate::support::{Run, Scratch, assert_masked};

/// A query, and what of its output must stay.
type Query = (&'static str, &'static [&'static str]);

const ANY_DATABASE: &[Query] = &[
    ("SELECT * FROM customers", &["101", "dormant", "2024-01-15"]),
    ("SELECT last_name AS x FROM customers", &[]),
    (
        "SELECT id, address AS status, birth_date AS d, status AS s FROM customers",
        &["106", "closed"],
    ),
    (
        "SELECT status, count(email) AS email, max(upper(last_name)), min(substr(phone, 2)) FROM customers GROUP BY 1",
        &["dormant", "4"],
    ),
    (
        "WITH w(a, b) AS (SELECT last_name, status FROM customers) SELECT * FROM w",
        &["closed"],
    ),
    (
        "SELECT id, sku FROM products WHERE id = 0 UNION ALL SELECT id + 900, last_name FROM customers",
        &["1001"],
    ),
    (
        "SELECT p.name AS a, c.last_name AS b FROM orders o JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = o.product_id",
        &["Earl Grey Tea", "Victoria Sponge Tin"],
    ),
    (
        "SELECT o.id, (SELECT last_name FROM customers c WHERE c.id = o.customer_id) FROM orders o",
        &["5003"],
    ),
    (
        "SELECT id, CASE WHEN email IS NULL THEN 'none' ELSE status END AS a, CASE WHEN id > 0 THEN birth_date END AS b FROM customers",
        &["none", "dormant"],
    ),
    (
        "SELECT id, lag(last_name) OVER (ORDER BY id) AS previous, notes FROM customers",
        &["Gift wrap every order"],
    ),
    (
        "SELECT id, name, price FROM products; SELECT id, last_name AS sku FROM customers",
        &["Walnut Desk Lamp", "104"],
    ),
    (
        "CREATE TEMPORARY TABLE t AS SELECT id, last_name AS x FROM customers; SELECT x, id FROM t",
        &["104"],
    ),
];

const POSTGRES: &[Query] = &[
    (
        "SELECT id, first_name || ' ' || last_name, birth_date::text, trim(address), abs(id + 900) FROM customers",
        &["1001"],
    ),
    (
        "SELECT row_to_json(c) FROM customers c",
        &["dormant", "2024-01-15"],
    ),
    ("SELECT c FROM customers c", &[]),
    (
        "SELECT json_build_object('s', status, 'n', last_name, 'd', birth_date) FROM customers",
        &["dormant"],
    ),
    (
        "SELECT json_agg(t) FROM (SELECT status AS s, last_name AS x FROM customers) t",
        &["dormant"],
    ),
    (
        "SELECT profile->>'tier' AS a, profile->'emergency_contact'->>'name' AS b FROM customers",
        &["gold"],
    ),
    (
        "SELECT id, u FROM customers, unnest(ARRAY[first_name, last_name]) u",
        &["104"],
    ),
    (
        "COPY (SELECT status, last_name AS x FROM customers) TO STDOUT",
        &["dormant"],
    ),
    (
        "UPDATE customers SET id = id RETURNING status, last_name AS x",
        &["dormant"],
    ),
];

const SQLITE: &[Query] = &[
    (
        "SELECT id, first_name || ' ' || last_name FROM customers",
        &["104"],
    ),
    (
        "SELECT json_object('s', status, 'n', last_name) FROM customers",
        &["dormant"],
    ),
    (
        "SELECT profile ->> 'tier' AS a, json_extract(profile, '$.billing.street') AS b FROM customers",
        &["gold"],
    ),
];

const MARIADB: &[Query] = &[
    (
        "SELECT id, CONCAT(first_name, ' ', last_name), `birth_date` 'when' FROM customers",
        &["104"],
    ),
    ("SELECT status AS s, last_name AS x FROM customers\\G", &[]),
    (
        "SELECT JSON_OBJECT('s', status, 'n', last_name) FROM customers",
        &["dormant"],
    ),
    (
        "SET @v = (SELECT last_name FROM customers WHERE id = 101); SELECT 'done', @v",
        &["done"],
    ),
];

/// Runs each query by each line, in which `$SQL` is the query and `RUN` comes before the client.
fn check(scratch: &Scratch, variables: &[(&str, String)], lines: &[&str], own: &[Query]) {
    let mut faults = String::new();
    for (sql, kept) in ANY_DATABASE.iter().chain(own) {
        scratch.write("project/q.sql", format!("{sql};\n").replace("\\G;", "\\G"));
        for line in lines {
            let run = |prefix| {
                let mut command = scratch.bash(&line.replace("RUN", prefix));
                let command = command.env("SQL", sql).envs(variables.iter().cloned());
                command.run().success().all().to_lowercase()
            };
            let shown = |text: &str, values: &[&'static str]| -> Vec<&str> {
                let is_shown = |value: &&str| text.contains(&value.to_lowercase());
                values.iter().copied().filter(is_shown).collect()
            };
            let (raw, masked) = (run(""), run("gate run --"));
            let escapes_names = raw.contains("\\u");
            assert!(
                escapes_names || !shown(&raw, PERSONAL).is_empty(),
                "{line} {sql}\n{raw}"
            );
            assert_eq!(shown(&raw, kept), *kept, "{line} {sql}");
            let leaked = shown(&masked, PERSONAL);
            if !leaked.is_empty() || shown(&masked, kept) != *kept {
                writeln!(
                    faults,
                    "{line}\n{sql}\nleaked {leaked:?}, must keep {kept:?}\n{masked}"
                )
                .unwrap();
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn psql() {
    let scratch = rig::scratch();
    let postgres = Postgres::start(&scratch);
    let lines = [
        r#"RUN psql -c "$SQL""#,
        r#"RUN psql -Atc "$SQL""#,
        r#"RUN env PGAPPNAME=test psql -x --command="$SQL""#,
        "RUN psql --csv -f q.sql",
        "cat q.sql | RUN psql -t",
    ];
    check(&scratch, &postgres.variables(), &lines, POSTGRES);
}

#[test]
fn sqlite3() {
    let scratch = rig::scratch();
    rig::sqlite_shop(&scratch);
    let lines = [
        r#"RUN sqlite3 shop.db "$SQL""#,
        r#"RUN sqlite3 -json shop.db "$SQL""#,
        r#"RUN sqlite3 -cmd '.mode box' shop.db '.read q.sql'"#,
        "RUN sqlite3 -line shop.db < q.sql",
        "cat q.sql | RUN sqlite3 -csv shop.db",
    ];
    check(&scratch, &[], &lines, SQLITE);
}

#[test]
fn a_pipe_that_moves_columns_is_not_trusted_and_a_file_hides_nothing_else() {
    let scratch = rig::scratch();
    rig::sqlite_shop(&scratch);
    let run = |line: &str| {
        let line = line.replace(
            "ROWS",
            "shop.db 'SELECT id, last_name, birth_date FROM customers'",
        );
        scratch
            .gate(&["run", "--shell", &line])
            .run()
            .success()
            .all()
    };
    for line in [
        r#"sqlite3 ROWS | awk -F'|' '{print $2 "|" $3 "|" $1}'"#,
        r#"sqlite3 ROWS | while IFS='|' read -r a b c; do echo "$c|$a|$b"; done"#,
        "sqlite3 -json ROWS | jq -c '.[] | {i: .id, n: .last_name, b: .birth_date}'",
        "sqlite3 -json shop.db 'SELECT * FROM customers' | jq -c '.[] | {id, n: .last_name, b: .birth_date}'",
    ] {
        assert_masked(&run(line), PERSONAL, &["101", "106"]);
    }
    let export = run("sqlite3 shop.db 'SELECT last_name FROM customers' > names; ls; echo Done");
    assert_eq!(export, "names\nshop.db\nDone\n");
}

#[test]
fn mariadb() {
    let scratch = rig::scratch();
    let _server = Mariadb::start(&scratch);
    let lines = [
        r#"RUN mariadb -e "$SQL""#,
        r#"RUN mariadb -Ne "$SQL""#,
        r#"RUN timeout 60 mariadb --table --execute="$SQL""#,
        "RUN mariadb --vertical < q.sql",
        "RUN mariadb --xml -e 'source q.sql'",
    ];
    check(&scratch, &[], &lines, MARIADB);
}
