//! `gate scan`.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, assert_masked};

const SHOP: &str = include_str!("../data/shop.sql");

#[test]
fn the_report_shows_the_worst_tables_first() {
    let ran = Scratch::new().gate(&["scan", "--verbose"]).feed(SHOP);
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout, @r"
    Scanned 29 columns in 4 tables: 9 personal (31.0%).

    Tables
      customers            ████████████░░░░░░░░   58%  7 of 12
      orders               █████░░░░░░░░░░░░░░░   22%  2 of 9
      products             ░░░░░░░░░░░░░░░░░░░░    0%  0 of 5
      customer_attributes  ░░░░░░░░░░░░░░░░░░░░    0%  0 of 3

    Categories
      Names                   elevated  3 columns
      Government IDs          critical  1 column
      Contact                 elevated  2 columns
      Date of birth           elevated  1 column
      Address & location      standard  1 column
      Financial               critical  1 column

    customers
      first_name              name              column name
      last_name               name              column name
      email                   email             column name
      phone                   phone             column name
      address                 address           column name
      birth_date              dob               column name
      tax_id                  tax_id            column name
      profile                 name              if the value looks like one

    orders
      ship_to_name            name              column name
      card_number             credit_card       column name

    Risk: CRITICAL
    Other columns are still searched for personal values when they are queried.
    ");
}

#[test]
fn the_report_follows_the_config_as_redaction_does() {
    let scratch = Scratch::new();
    let scan = |schema: &str| scratch.gate(&["scan", "--json"]).feed(schema);
    let schema = "CREATE TABLE orders (phone text, plan_code text, total int)";
    scratch.config("pii: {column_allowlist: [phone], column_denylist: [plan_code]}");
    let report: Value = serde_json::from_str(&scan(schema).stdout).unwrap();
    let other = json!({"name": "Other", "sensitivity": "unknown", "count": 1, "columns": ["orders.plan_code"]});
    assert_eq!(
        (&report["categories"], &report["pii_percentage"]),
        (&json!([other]), &json!(33.3))
    );
    let row = scratch
        .gate(&["run"])
        .feed(r#"{"phone":"x1","plan_code":"gold","total":5}"#);
    assert_masked(&row.stdout, &["gold"], &["x1", ":5"]);
    assert!(
        scan("CREATE TABLE products (name text)")
            .success()
            .stdout
            .contains("NONE")
    );
}

#[test]
fn what_cannot_be_scanned_gets_a_hint() {
    let scratch = Scratch::new();
    let ran = scratch
        .gate(&["scan"])
        .feed("id,email\n1,ann@example.com\n");
    assert_eq!((ran.code, &*ran.stdout), (1, ""));
    assert_masked(
        &ran.stderr,
        &["ann@"],
        &["hint:", "FROM information_schema.columns"],
    );
    let review = || scratch.gate(&["scan", "--review"]);
    assert_masked(&review().feed(SHOP).stderr, &[], &["needs a terminal"]);
    assert_masked(
        &review().env("CLAUDECODE", "1").feed(SHOP).stderr,
        &[],
        &["inside an agent"],
    );
}
