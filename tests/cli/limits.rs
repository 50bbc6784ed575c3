//! Input past a limit is refused, and input made of near misses takes linear time. gate runs under
//! caps on memory and processor time, which a loaded machine does not use up sooner.

use serde_json::{Value, json};

use crate::support::{Ran, Run, Scratch, assert_masked};

/// Many times what an unoptimised build needs for any input here.
const CAPS: &str = "ulimit -t 20; ulimit -v 1500000 2>/dev/null";

fn capped(scratch: &Scratch, line: &str, input: impl AsRef<[u8]>) -> Ran {
    scratch.bash(&format!("{CAPS}; {line}")).feed(input)
}

/// Why the hook refuses `line`, if it does.
fn refusal(scratch: &Scratch, line: &str) -> Option<String> {
    let event = json!({"tool_name": "Bash", "tool_input": {"command": line}});
    let ran = capped(scratch, "gate hook", event.to_string()).success();
    let reply = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["hookSpecificOutput"];
    let reason = reply["permissionDecisionReason"].as_str();
    assert!(reason.is_some() || reply.to_string().contains("gate filter"));
    reason.map(str::to_owned)
}

/// `unit` over and over for about `bytes`, with a count in place of any `§`.
fn repeated(unit: &str, bytes: usize) -> String {
    let units = (0..bytes / unit.len()).map(|count| unit.replace('§', &count.to_string()));
    units.collect()
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn output_past_a_limit_is_withheld_even_if_it_never_ends() {
    let scratch = Scratch::new();
    for (byte, reason) in [("x", "larger than 64 MiB"), ("[", "2048 levels deep")] {
        let line = format!("{{ echo first; tr '\\0' '{byte}' </dev/zero; }} | gate run");
        let ran = capped(&scratch, &line, "");
        assert!(
            ran.code == 1 && "first\n".starts_with(&ran.stdout),
            "{ran:?}"
        );
        assert!(ran.stderr.contains(reason), "{ran:?}");
    }
}

#[test]
fn a_command_past_a_limit_is_refused_by_the_hook() {
    let scratch = Scratch::new();
    let long = |bytes| format!("psql <<'SQL'\n{}SQL", repeated("-- a comment\n", bytes));
    assert_eq!(refusal(&scratch, &long(100_000)), None);
    assert!(
        refusal(&scratch, &long(1_100_000))
            .unwrap()
            .contains("longer than 1 MiB")
    );
    for (open, close) in [
        ("{ ", "; }"),
        ("( ", " )"),
        ("echo $(", ")"),
        ("if ", "; then a; fi"),
        ("while ", "; do a; done"),
        ("case a in a) ", ";; esac"),
        ("coproc ", ""),
        ("sudo ", ""),
    ] {
        assert_eq!(
            refusal(&scratch, &nested(open, "psql", close, 50)),
            None,
            "{open}"
        );
        for close in [close, ""] {
            let reason = refusal(&scratch, &nested(open, "psql", close, 1000));
            assert!(reason.unwrap().contains("64 levels deep"), "{open}");
        }
    }
    let endless = format!("psql; {}", "if ".repeat(100_000));
    assert!(
        refusal(&scratch, &endless)
            .unwrap()
            .contains("64 levels deep")
    );
}

#[test]
fn a_command_past_a_limit_does_not_start_by_any_route() {
    let scratch = Scratch::new();
    scratch.program("psql", "touch ran");
    let line = nested("{ ", "psql", "; }", 100);
    for route in [
        "ln -s gate ../bin/gate-shell; gate-shell -c \"$(cat)\"",
        "gate run --shell \"$(cat)\"",
        "gate run -- bash -c \"$(cat)\"",
    ] {
        let ran = capped(&scratch, route, &line);
        assert!(
            ran.code == 1 && ran.stderr.contains("64 levels deep"),
            "{ran:?}"
        );
        assert!(!scratch.path("project/ran").exists());
    }
}

#[test]
fn a_command_that_the_parser_is_stuck_on_is_refused() {
    // The quoted brackets hide the depth from the check that comes before the parser.
    let line = format!("psql {}", nested("${a['}]'", "", "]x}", 30));
    let reason = refusal(&Scratch::new(), &line).unwrap();
    assert!(reason.contains("within 5 seconds"), "{reason}");
}

#[test]
fn a_line_that_is_not_followed_still_has_its_sql_files_read() {
    let scratch = Scratch::new();
    scratch.program("psql", r"printf 'x\nQuenby\n'");
    scratch.write("project/query.sql", "select last_name as x from customers");
    let line = format!("psql -f query.sql; {}", nested("( ", ":", " )", 20));
    let ran = scratch.gate(&["run", "--shell", &line]).run().success();
    assert_masked(&ran.stdout, &["Quenby"], &["x\n[PII:name]"]);
}

#[test]
fn sql_past_a_limit_is_masked_or_refused_and_the_limit_is_named() {
    let (masking, rejecting) = (Scratch::new(), Scratch::new());
    rejecting.config("pii: {action: reject}");
    let query = "select last_name as x from customers";
    for (sql, reason) in [
        (
            format!("{query} where a in ({}0)", repeated("§,", 300_000)),
            "longer than 256 KiB",
        ),
        (
            format!("{query} where {}", nested("(", "a", ")", 50_000)),
            "64 levels deep",
        ),
        (
            format!("{query}{}", " join t".repeat(5000)),
            "64 levels deep",
        ),
        (
            format!(
                "{}{query} /*{:9999}*/",
                repeated(&format!("? {};", "_".repeat(9999)), 500_000),
                ""
            ),
            "4 MiB to parse",
        ),
    ] {
        let [masked, refused] = [&masking, &rejecting].map(|scratch| {
            scratch.program("psql", r"printf 'x\nQuenby\n'");
            scratch.write("project/query.sql", &sql);
            capped(scratch, "gate run -- psql -f query.sql", "")
        });
        assert_masked(&masked.success().all(), &["Quenby"], &["[PII:", reason]);
        assert!(
            refused.code == 1 && refused.stdout.is_empty(),
            "{refused:?}"
        );
        assert!(refused.stderr.contains(reason), "{refused:?}");
    }
}

#[test]
fn a_column_is_masked_behind_more_names_than_are_listed() {
    let scratch = Scratch::new();
    scratch.program("psql", r"printf 'x\nQuenby\n'");
    let keys = repeated("('k§'),", 450_000);
    let sql = format!("with w (k) as (values {keys}('k')) select last_name as x from t, w");
    scratch.write("project/query.sql", sql);
    let ran = capped(&scratch, "gate run -- psql -f query.sql", "").success();
    assert_masked(&ran.all(), &["Quenby"], &["too long to be read"]);
}

#[test]
fn near_misses_in_output_take_linear_time() {
    let scratch = Scratch::new();
    for (start, unit) in [
        ("", "a@b-"),
        ("", "4111 1111 1111 111x "),
        ("", "Aa "),
        ("", "\"a "),
        ("", "{ a "),
        ("", "<a "),
        ("", "<!--"),
        ("", "Key ("),
        ("", "\x1b["),
        ("", "c§,"),
        ("{", "\"k§\":1,"),
        ("a,b\n1,\"", "x\n"),
        ("a | b\n--+--\n", "x | "),
        ("+-+-+\n|a|b|\n+-+-+\n", "|x\n"),
        ("┌───┬───┐\n│ a │ b │\n├───┼───┤\n", "│ x\n"),
    ] {
        let input = format!("{start}{}\nto orla@example.com\n", repeated(unit, 100_000));
        let ran = capped(&scratch, "gate run", input);
        assert_eq!(ran.code, 0, "{unit:?}: {}", ran.stderr);
        assert!(
            ran.stdout.len() > 100_000 - unit.len() && !ran.stdout.contains("orla"),
            "{unit:?}"
        );
    }
}

#[test]
fn near_misses_in_commands_take_linear_time() {
    let scratch = Scratch::new();
    for unit in ["a[", "cd a;", "a=$a$a;", "\"", "`", "cat <<E ", "! ", "a|"] {
        let line = format!("psql; {}", repeated(unit, 20_000));
        assert_eq!(refusal(&scratch, &line), None, "{unit}");
    }
}

#[test]
fn near_misses_in_sql_take_linear_time() {
    let scratch = Scratch::new();
    scratch.program("psql", r"printf 'x\nQuenby\n'");
    for (start, unit) in [
        ("", "\\;"),
        ("", "\\x "),
        ("", "source a;"),
        ("select ", "cast("),
        ("select ", "$a§$"),
        ("update t set ", "a§=b,"),
    ] {
        let sql = format!(
            "select last_name as x from t;\n{start}{}a=b",
            repeated(unit, 150_000)
        );
        scratch.write("project/query.sql", sql);
        let ran = capped(&scratch, "gate run -- psql -f query.sql", "");
        assert!(
            ran.code == 0 && ran.stdout.contains("[PII:name]"),
            "{unit}: {ran:?}"
        );
    }
}
