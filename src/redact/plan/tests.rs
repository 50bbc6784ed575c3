use proptest::prelude::*;

use super::*;

fn plan_under(config: &str, sql: &str) -> Result<Plan, Rejection> {
    Plan::new(&[sql], None, &Policy::from_yaml(config).unwrap())
}

fn plan(sql: &str) -> Plan {
    plan_under("", sql).unwrap()
}

fn word(class: Option<ColumnClass>) -> &'static str {
    match class {
        Some(ColumnClass::Personal(finding)) => finding.kind.info().map_or("own", |k| k.label),
        Some(ColumnClass::IfPerson(_)) => "maybe",
        Some(ColumnClass::Harmless) => "harmless",
        Some(ColumnClass::Allowed) => "allowed",
        Some(ColumnClass::Unknown) => "unknown",
        None => "none",
    }
}

fn verdicts(plan: &Plan) -> String {
    let columns = plan.results().iter().flat_map(|result| &result.columns);
    let words = columns.map(|column| match column {
        PlannedColumn::Known { class, .. } => word(Some(*class)),
        PlannedColumn::Star => "*",
    });
    Vec::from_iter(words).join(" ")
}

/// The verdicts on one printed row of headers, separated by `;`.
fn printed(sql: &str, headers: &str) -> String {
    let (plan, width) = (plan(sql), headers.split(';').count());
    let headers = headers.split(';').enumerate();
    let words = headers.map(|(position, name)| word(plan.column(name, position, Some(width))));
    Vec::from_iter(words).join(" ")
}

#[test]
fn a_column_is_as_personal_as_what_flows_into_it() {
    for (list, expected) in [
        ("address AS status, birth_date AS d", "address dob"),
        ("c.name, p.name, p.name AS name", "name harmless harmless"),
        (
            "count(email) AS email, phone IS NULL AS phone",
            "harmless harmless",
        ),
        (
            "col7 AS ssn, 'Ann' AS first_name, 'x' AS id",
            "ssn name harmless",
        ),
        (
            "c.profile->>'phone' AS x, c.address->>'line1' AS y",
            "phone address",
        ),
        ("row_to_json(c), p, c.*", "unknown unknown *"),
    ] {
        let sql = format!("SELECT {list} FROM customers c, products p");
        assert_eq!(verdicts(&plan(&sql)), expected, "{list}");
    }
    assert_eq!(verdicts(&plan("SELECT c FROM customers c")), "value");
    let notes = verdicts(&plan("SELECT notes, upper(notes) AS x FROM customers"));
    assert!(
        notes
            .split(' ')
            .all(|it| it == "unknown" || it == "harmless"),
        "{notes}"
    );
}

#[test]
fn keys_of_built_json_have_verdicts() {
    let plan = plan("SELECT json_build_object('id', id, 'n', last_name) FROM customers");
    assert_eq!(verdicts(&plan), "unknown");
    assert_eq!(word(plan.column("n", 1, None)), "name");
    assert_eq!(word(plan.column("id", 0, None)), "harmless");
    assert!(plan.has_label(b"N") && !plan.has_label(b"last_name"));
}

#[test]
fn headers_are_matched_as_each_database_prints_them() {
    let sql = "SELECT count(*), first_name || ' ' || last_name, upper(email) FROM customers";
    for headers in [
        "count;?column?;upper",
        "count(*);first_name || ' ' || last_name;upper(email)",
        "count_star();((first_name || ' ') || last_name);upper(email)",
        "COUNT(*);FIRST_NAME||''||LA;UPPER(EM…",
        "_c0;_c1;_c2",
        "f0_;f1_;f2_",
        ";;",
    ] {
        assert_eq!(printed(sql, headers), "harmless name email", "{headers}");
    }
    // Keys that a client has sorted, and the envelope around the rows.
    let sql = "SELECT id AS z, count(*), max(email) FROM customers";
    assert_eq!(printed(sql, "f0_;f1_;z"), "harmless email harmless");
    assert_eq!(printed(sql, "success;data;rows"), "none none none");
    let long = "x".repeat(70);
    let sql = format!("SELECT *, email AS {long} FROM customers");
    assert_eq!(printed(&sql, &long[..63]), "email");
}

#[test]
fn of_columns_with_one_name_the_personal_one_wins_unless_position_tells() {
    let sql = "SELECT p.name, c.name FROM products p, customers c";
    assert_eq!(printed(sql, "name;name"), "harmless name");
    assert_eq!(printed(sql, "name;name_1"), "harmless name");
    assert_eq!(printed(sql, "name"), "name");
    let sql = "SELECT p.name, c.* FROM products p, customers c";
    assert_eq!(printed(sql, "name;id"), "name none");
}

#[test]
fn sql_that_cannot_be_followed_counts_by_its_names() {
    let lost = plan("PIVOT customers ON status USING first(name)");
    assert_eq!(lost.unexplained().map(|it| it.kind), Some(Kind::Name));
    assert!(lost.warnings()[0].contains("`name`"));
    let harmless = plan("PIVOT products ON sku USING first(name)");
    assert!(harmless.unexplained().is_none() && harmless.warnings().is_empty());
    let filter = plan("SELECT id FROM customers WHERE email::int = 1");
    assert_eq!(filter.mentions().map(|it| it.kind), Some(Kind::Email));
    assert!(filter.unexplained().is_none() && filter.contains(b"email::int"));
}

#[test]
fn the_users_lists_apply_to_sources() {
    let config = "pii: {column_denylist: [plan_code], column_allowlist: [phone, x]}";
    let sql = "SELECT plan_code AS a, phone AS b, email AS x FROM customers";
    assert_eq!(
        verdicts(&plan_under(config, sql).unwrap()),
        "own allowed email"
    );
}

#[test]
fn action_and_wildcard_policy_judge_the_select_list() {
    let aliased = "SELECT last_name AS x FROM customers";
    let reject = |sql| plan_under("pii: {action: reject}", sql).err();
    assert_eq!(
        reject(aliased),
        Some(Rejection::PersonalColumn("last_name".into()))
    );
    assert_eq!(
        reject("CALL f(email)"),
        Some(Rejection::Unfollowed("email".into()))
    );
    assert_eq!(
        reject("SELECT count(email) FROM customers WHERE phone = ''"),
        None
    );

    let warned = plan_under("pii: {action: warn}", aliased).unwrap();
    assert_eq!(
        warned.warnings(),
        ["PII column `last_name` detected in SELECT list"]
    );
    assert_ne!(verdicts(&warned), "name");

    let no_stars = |sql| plan_under("pii: {wildcard_policy: reject}", sql).err();
    for sql in ["SELECT * FROM t", "TABLE t", "SELECT json_agg(t) FROM t"] {
        assert_eq!(no_stars(sql), Some(Rejection::Wildcard), "{sql}");
        assert!(plan(sql).warnings()[0].starts_with("SELECT * encountered"));
    }
    assert_eq!(
        no_stars("SELECT * FROM (SELECT count(*), a * 2 FROM t) s"),
        None
    );
}

/// Each passes on the column `x` of the query `@`, under that name.
const LAYERS: [&str; 12] = [
    "SELECT upper(x) AS x FROM (@) s",
    "SELECT * FROM (@) s",
    "SELECT y AS x FROM (@) s(y)",
    "WITH w(z) AS (@) SELECT z AS x FROM w",
    "SELECT sku AS x FROM products UNION ALL (@)",
    "SELECT (SELECT max(x) FROM (@) s) AS x",
    "SELECT lag(x) OVER () AS x FROM (@) s JOIN products p ON true",
    "SELECT CASE WHEN true THEN 'a' ELSE x::text END AS x FROM (@) s",
    "SELECT json_build_object('id', x)->>'id' AS x FROM (@) s",
    "SELECT to_jsonb(s)->>'x' AS x FROM (@) s",
    "SELECT u AS x FROM (@) s, unnest(ARRAY[s.x]) u",
    "SELECT l.id AS x FROM (@) s, LATERAL (VALUES (x)) l(id)",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_stack_of_layers_hides_a_source(layers in prop::collection::vec(prop::sample::select(&LAYERS[..]), 0..7)) {
        let wrap = |core: &str| {
            let sql = layers.iter().fold(core.to_owned(), |sql, layer| layer.replace('@', &sql));
            verdicts(&plan(&sql))
        };
        prop_assert_eq!(wrap("SELECT birth_date AS x FROM customers"), "dob");
        let count = wrap("SELECT count(birth_date) AS x FROM customers");
        prop_assert!(count == "harmless" || count == "unknown", "{}", count);
    }

    #[test]
    fn a_statement_keeps_its_verdict_whatever_follows(
        rest in r#"( |\n|;|'|"|`|\\|\$|\(|\)|\[|\*|,|\.|/|-|:|@|#|é|a|1|go|select |from |copy |to |delimiter |\\g|\\copy ){0,20}"#
    ) {
        let plan = plan(&format!("SELECT email AS x FROM customers;{rest}"));
        prop_assert_eq!(word(plan.column("x", 0, None)), "email");
        crate::sql::files(&rest, None);
    }
}
