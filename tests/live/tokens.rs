//! Following a person by token through real databases and their real MCP servers.

use serde_json::{Value, json};

use crate::client::Client;
use crate::gateway::two_servers;
use crate::rig;
use crate::support::{Run, assert_masked};

#[test]
fn the_agent_looks_up_and_joins_by_token_and_cannot_overwrite() {
    let scratch = rig::scratch();
    let postgres = two_servers(&scratch);
    scratch.config("pii: {hash_values: true}");
    let psql = |sql: &str| {
        scratch
            .command("psql")
            .args([&postgres.url(), "-Atc", sql])
            .run()
            .success()
            .stdout
    };
    // A name that would end its string and comment out the rest.
    psql("UPDATE customers SET last_name = 'Balcazar'' OR ''1''=''1'' --' WHERE id = 106");
    let table = psql("SELECT * FROM customers ORDER BY id");

    let mut client = Client::start(&scratch);
    let mut rows = |sql: &str| {
        let text = client.query("pg__query", sql);
        serde_json::from_str::<Value>(&text).unwrap_or_else(|_| panic!("{sql}: {text}"))
    };
    let people = rows("SELECT id, last_name, email, birth_date::text FROM customers ORDER BY id");
    for (row, column) in [
        (0, "email"),
        (0, "birth_date"),
        (1, "last_name"),
        (2, "last_name"),
        (5, "last_name"),
    ] {
        let token = people[row][column].as_str().unwrap();
        let found = rows(&format!(
            "SELECT id FROM customers WHERE {column} = '{token}'"
        ));
        assert_eq!(found, json!([{"id": people[row]["id"]}]), "{column}");
    }
    let orders = rows(
        "SELECT c.id, c.email AS buyer FROM orders o JOIN customers c ON c.id = o.customer_id",
    );
    let orders = orders.as_array().unwrap();
    assert!(orders.len() > 2);
    for order in orders.iter().filter(|order| !order["buyer"].is_null()) {
        let buyer = people
            .as_array()
            .unwrap()
            .iter()
            .find(|person| person["email"] == order["buyer"]);
        assert_eq!(buyer.unwrap()["id"], order["id"]);
    }

    let name = people[0]["last_name"].as_str().unwrap();
    let computed = rows(&format!(
        "SELECT 7 AS id, reverse('{name}') AS status, left('{name}', 6)"
    ))
    .to_string();
    assert_masked(&computed, &["ellivenneuQ", "Quenne"], &["7"]);
    for cast in [format!("'{name}'"), format!("left('{name}', 6)")] {
        let error = client.query(
            "pg__query",
            &format!("SELECT id FROM customers WHERE id = {cast}::int"),
        );
        assert_masked(&error, &["Quenne"], &["invalid input syntax"]);
    }
    let elsewhere = client.query(
        "lite__read_query",
        &format!("SELECT id FROM customers WHERE last_name = '{name}'"),
    );
    assert!(
        elsewhere.contains("came from the server `pg`"),
        "{elsewhere}"
    );

    let overwrite = "UPDATE customers SET email = '[PII:email]' WHERE id = 101";
    assert!(
        client
            .query("pg__query", overwrite)
            .starts_with("gate refused")
    );
    let in_a_shell = scratch
        .gate(&["run", "--", "psql", &postgres.url(), "-c", overwrite])
        .run();
    assert!(
        in_a_shell.code == 1 && in_a_shell.stderr.contains("placeholder"),
        "{}",
        in_a_shell.all()
    );
    assert_eq!(psql("SELECT * FROM customers ORDER BY id"), table);
}
