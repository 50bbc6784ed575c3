//! Two real MCP servers behind one `gate mcp`, queried by a plain client and by real Claude Code.

use serde_json::{Value, json};

use crate::client::Client;
use crate::rig::{self, Postgres};
use crate::shop::{HARMLESS, PERSONAL};
use crate::support::{Scratch, assert_masked};

const CUSTOMERS: &str = "SELECT * FROM customers ORDER BY id";

/// Writes `servers.yaml`, with the same shop in PostgreSQL and in SQLite.
pub fn two_servers(scratch: &Scratch) -> Postgres {
    let postgres = Postgres::start(scratch);
    let servers = json!({"servers": {
        "pg": {"command": "mcp-server-postgres", "args": [postgres.url()]},
        "lite": {"command": "mcp-server-sqlite", "args": ["--db-path", rig::sqlite_shop(scratch)]},
    }});
    scratch.write("home/.config/gate/servers.yaml", servers.to_string());
    postgres
}

#[test]
fn both_servers_answer_masked_and_otherwise_intact() {
    let scratch = rig::scratch();
    let _postgres = two_servers(&scratch);
    let mut client = Client::start(&scratch);
    let tools = client.ask("tools/list", json!({})).to_string();
    assert_masked(&tools, &[], &["\"pg__query\"", "\"lite__read_query\""]);

    let mut query = |tool: &str, sql: &str| client.query(tool, sql);
    let text = query("pg__query", CUSTOMERS);
    assert_masked(&text, &[], HARMLESS);
    let rows: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&rows[4]["id"], &rows[4]["phone"]),
        (&json!(105), &Value::Null)
    );
    assert_eq!(rows[0]["birth_date"], "[PII:dob]");
    let text = query("lite__read_query", CUSTOMERS);
    assert_masked(&text, &[], HARMLESS);
    assert_masked(&text, &[], &["'phone': None", "'address': '[PII:address]'"]);

    let orders = "SELECT o.*, p.name, p.price FROM orders o JOIN products p ON p.id = product_id";
    for (tool, price) in [("pg__query", "89.90"), ("lite__read_query", "89.9")] {
        let kept = [
            price,
            "refunded",
            "Walnut Desk Lamp",
            "9007199254740993",
            "1725358500008",
        ];
        assert_masked(
            &query(tool, orders),
            &["Brannagh", "41111111", "822463"],
            &kept,
        );
    }
    let failed = query("pg__query", "SELECT email::int FROM customers");
    assert!(failed.contains("invalid input syntax"), "{failed}");
}

#[test]
fn claude_code_calls_both_servers_and_sees_no_personal_value() {
    if !rig::isolated() {
        return;
    }
    let scratch = rig::scratch();
    let _postgres = two_servers(&scratch);
    // Given on the command line, Claude Code waits for the server before its first turn.
    let entry = json!({"mcpServers": {"gate": {"command": "gate", "args": ["mcp"]}}}).to_string();
    let [for_pg, for_lite] = ["sql", "query"].map(|key| json!({key: CUSTOMERS}).to_string());
    let steps = [
        "--tool=pg__query",
        "--args",
        &for_pg,
        "--tool=lite__read_query",
        "--args",
        &for_lite,
    ];
    let options = [
        "--approve",
        "--",
        "--strict-mcp-config",
        "--mcp-config",
        &entry,
    ];
    let conversation = rig::drive(&scratch, "claude", &[&steps[..], &options].concat());
    assert!(
        conversation
            .tools
            .contains(&"mcp__gate__pg__query".to_owned())
    );
    assert_eq!(conversation.results.len(), 2);
    for result in &conversation.results {
        assert_masked(result, PERSONAL, HARMLESS);
    }
    rig::assert_never_sent(&conversation, PERSONAL);
}
