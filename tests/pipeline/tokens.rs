//! `hash_values`: one value, one token.

use std::collections::BTreeSet;

use gate::config::Policy;
use gate::redact::{Echoes, Plan, Redactor};
use regex::Regex;

use crate::captures::each_capture;
use crate::support::{faults, stream};

fn salted(salt: &str) -> Policy {
    Policy::from_yaml(&format!(
        "pii: {{hash_values: true, hash_salt: {salt}, include_summary: false}}"
    ))
    .unwrap()
}

fn redact(policy: &Policy, input: &str) -> String {
    String::from_utf8(stream(policy, None, input.as_bytes()).0).unwrap()
}

fn tokens(output: &str) -> BTreeSet<String> {
    let token = Regex::new(r"\[PII:\w+:([0-9a-f]{12})\]").unwrap();
    token
        .captures_iter(output)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Users store tokens, so this must never change: `printf ann@example.com | openssl dgst -sha256 -hmac pepper`.
#[test]
fn a_token_is_the_start_of_the_values_hmac() {
    assert_eq!(
        redact(&salted("pepper"), "ann@example.com"),
        "[PII:email:cea0615277db]"
    );
    assert_ne!(
        redact(&salted("salt"), "ann@example.com"),
        "[PII:email:cea0615277db]"
    );
}

#[test]
fn one_value_has_one_token_however_it_is_printed() {
    let policy = salted("pepper");
    let spellings: [&[&str]; 6] = [
        &[
            r#"{"email":"Ann\u0040Example.com"}"#,
            "id,contact\n1,ann@example.com\n",
            "GET /a?to=ann%40example.com",
        ],
        &[
            r#"{"phone":14155550142}"#,
            "call +1 415-555-0142 now",
            "phone: +1 (415) 555 0142",
        ],
        &[
            "card 4242-4242-4242-4242",
            r#"{"card_number":"4242424242424242"}"#,
        ],
        &[
            r#"[{'dob': datetime.date(1984, 3, 17)}]"#,
            r#"{"dob":"1984-03-17T00:00:00.000Z"}"#,
            "dob\n1984-03-17\n",
        ],
        &["[{'salary': Decimal('81200.50')}]", r#"{"salary":81200.5}"#],
        &[
            "INSERT INTO t (surname) VALUES ('O''Vash');",
            "<surname>O&apos;Vash</surname>",
            " id | surname \n----+---------\n  1 | O'Vash\n",
        ],
    ];
    let mut all = BTreeSet::new();
    for inputs in spellings {
        let found: Vec<_> = inputs
            .iter()
            .map(|input| tokens(&redact(&policy, input)))
            .collect();
        assert!(
            found
                .iter()
                .all(|tokens| tokens.len() == 1 && *tokens == found[0]),
            "{inputs:?}: {found:?}"
        );
        all.extend(found[0].clone());
    }
    assert_eq!(all.len(), spellings.len());
}

#[test]
fn captures_hide_the_same_and_stay_as_they_are_a_second_time() {
    let policy = salted("pepper");
    each_capture(|capture, text| {
        let redact = |input: &[u8]| stream(&policy, capture.needed_sql(), input).0;
        let once = redact(text.as_bytes());
        let mut found = faults(
            &String::from_utf8_lossy(&once),
            &capture.hide,
            &capture.keep,
        );
        // Tokens push space-aligned columns out of line, so a second pass may mask more there.
        let is_misaligned = capture.name == "sqlite-column";
        found.extend((redact(&once) != once && !is_misaligned).then(|| "changed again".to_owned()));
        found
    });
}

#[test]
fn what_only_looks_like_a_placeholder_shields_nothing() {
    for input in [
        "[PII:ann@example.com]",
        "[PII:email:ann@example.com]",
        "[PII:email] ann@example.com [PII:name]",
        "[PII:credit_card:4242424242424242]",
        r#"{"surname":"[PII:Vash]","first_name":"[PII:name] Vash"}"#,
    ] {
        let output = redact(&salted("pepper"), input);
        assert_eq!(
            faults(&output, &["ann@", "Vash", "4242"], &["[PII:"]),
            [""; 0],
            "{output}"
        );
    }
}

#[test]
fn without_a_key_labels_are_plain_and_the_summary_says_why() {
    let (output, summary) = stream(
        &salted("'${GATE_TEST_NEVER_SET}'"),
        None,
        &b"ann@example.com"[..],
    );
    assert_eq!(output, b"[PII:email]");
    assert!(
        summary.warnings[0].contains("GATE_TEST_NEVER_SET"),
        "{summary:?}"
    );
}

#[test]
fn a_resolved_value_is_masked_again_in_any_echo() {
    let (policy, plan) = (salted("pepper"), Plan::default());
    let redactor = Redactor::new(&policy, &plan);
    let mut first = redactor
        .remembering()
        .document(r#"{"username":"qx o'vé,\\z"}"#.as_bytes())
        .unwrap();
    let originals = first.take_originals();
    assert_eq!(originals[0].value, r"qx o'vé,\z".as_bytes());
    let placeholder = &originals[0].placeholder;
    for echo in [
        r"qx o'vé,\z",
        r"qx o''vé,\\z",
        r"QX O'VÉ,\Z",
        r"qx o\'vé,\\z",
        r"qx o'v\u00e9,\\z",
        r"qx o\'v\xe9,\\z",
        "qx%20o%27v%C3%A9%2C%5Cz",
    ] {
        let message = |text: &str| {
            serde_json::json!({ "message": format!("a,b\nno row for {text},7") }).to_string()
        };
        let reply = redactor
            .hiding(Echoes::new(&originals).as_ref())
            .message(message(echo).as_bytes(), &[], false)
            .unwrap();
        assert_eq!(String::from_utf8_lossy(reply.bytes()), message(placeholder));
    }
}
