//! `gate run -- psql` on a real PostgreSQL.

use serde_json::Value;

use crate::rig::{self, Postgres};
use crate::shop::{HARMLESS, PERSONAL};
use crate::support::{Run, assert_masked};

#[test]
fn psql_is_masked_and_otherwise_unchanged() {
    let scratch = rig::scratch();
    let postgres = Postgres::start(&scratch);
    let psql = |arguments: &[&str]| {
        let mut command = scratch.gate(&["run", "--", "psql"]);
        command.args(arguments).envs(postgres.variables()).run()
    };

    for format in ["--pset=format=aligned", "--csv"] {
        let ran = psql(&[format, "-c", "SELECT * FROM customers"]).success();
        assert_masked(&ran.all(), PERSONAL, HARMLESS);
        assert!(ran.stderr.starts_with("{\"_gate_summary\":"), "{ran:?}");

        let products = [format, "-c", "SELECT * FROM products"];
        let mut direct = scratch.command("psql");
        let direct = direct.args(products).envs(postgres.variables()).run();
        assert_masked(&direct.stdout, &[], &["Walnut Desk Lamp", "89.90"]);
        assert_eq!(psql(&products).stdout, direct.stdout);
    }

    let as_json = "SELECT json_agg(c ORDER BY id) FROM customers c";
    let ran = psql(&["-At", "-c", as_json]).success();
    assert_masked(&ran.all(), PERSONAL, HARMLESS);
    let rows: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(rows[0]["email"], "[PII:email]");
    assert_eq!(rows[4]["id"], 105);
    assert_eq!(rows[4]["email"], Value::Null);

    let duplicate =
        "UPDATE customers SET email = (SELECT max(email) FROM customers) WHERE id = 101";
    let ran = psql(&["-c", duplicate]);
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert_masked(&ran.stderr, PERSONAL, &["customers_email_key"]);
}
