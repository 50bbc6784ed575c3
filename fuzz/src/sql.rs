//! The reading of SQL. An input is two bytes of choices, and then the script.

use gate::redact::{Plan, Redactor};
use gate::sql::{self, Dialect};

use crate::documents::PLANTED;
use crate::support::without_summary;

const MARKER: &str = "[PII:name:0a1b2c3d]";

pub fn check(input: &[u8]) {
    let [dialect, choice, text @ ..] = input else {
        return;
    };
    let dialect = Dialect::ALL.get(usize::from(dialect & 15)).copied();
    let text = String::from_utf8_lossy(text);
    match choice & 3 {
        0 => {
            sql::files(&text, dialect);
            sql::defined_columns(&text);
            sql::outlines(&text, dialect).for_each(drop);
            let _ = sql::fill_literals(&text, &[(MARKER, "O'Vash")], dialect);
        }
        // The text as a value, which must stay one.
        1 => {
            let query = format!("SELECT '{MARKER}' AS y, last_name AS x FROM customers");
            if let Ok(filled) = sql::fill_literals(&query, &[(MARKER, &text)], dialect) {
                assert_alias_is_masked(&filled, dialect);
            }
        }
        _ => assert_alias_is_masked(
            &format!("SELECT 1 AS y, last_name AS x FROM customers;\n{text}"),
            dialect,
        ),
    }
}

fn assert_alias_is_masked(script: &str, dialect: Option<Dialect>) {
    let policy = without_summary();
    let plan = Plan::new(&[script], dialect, &policy).expect("the default policy refuses nothing");
    let rows = format!("y,x\n1,{PLANTED}\n");
    let output = Redactor::new(&policy, &plan)
        .document(rows.as_bytes())
        .unwrap();
    let is_leak = String::from_utf8_lossy(output.bytes()).contains(PLANTED);
    assert!(!is_leak, "leak with {dialect:?}: {script:?}");
}
