//! The write-back guard: finds placeholders in what the agent sends.
//!
//! A placeholder in an `UPDATE` overwrites the real value, and one in a `WHERE` silently matches
//! nothing, so a call that holds one is refused before it runs.

use memchr::memmem;

use crate::config::Template;
use crate::detect::unescape;
use crate::format::{Decoded, Quoting};

/// JSON in a string in JSON is common; more layers than this are not.
const ESCAPE_LAYERS: usize = 4;
const LONGEST_LABEL: usize = 96;

/// What the model is told when its call is refused.
pub const REFUSAL: &str = "gate refused this call: its arguments hold a placeholder, which stands \
    for a value that was hidden from you. Sending it would overwrite or miss the real value. \
    Select the record by its id instead, and leave masked fields out of any write.";

/// Whether `text` holds a placeholder of this template, as it is or behind JSON, URL or HTML escapes.
pub fn holds_placeholder(text: &[u8], template: &Template) -> bool {
    if memchr::memchr3(b'\\', b'%', b'&', text).is_none() {
        return holds_plainly(text, template);
    }
    // A shell or a regex puts a backslash before any punctuation.
    let holds = |text: &[u8]| {
        let bare: Vec<_> = text.iter().copied().filter(|&byte| byte != b'\\').collect();
        holds_plainly(text, template) || holds_plainly(&bare, template)
    };
    let layers = |decode: fn(&[u8]) -> Vec<u8>| {
        let plainer = move |text: &Vec<u8>| Some(decode(text)).filter(|it| it.len() < text.len());
        std::iter::successors(Some(text.to_vec()), plainer).take(ESCAPE_LAYERS + 1)
    };
    let mut readings = layers(unescape).chain(layers(without_json_escapes).skip(1));
    readings.any(|text| holds(&text))
}

fn holds_plainly(text: &[u8], template: &Template) -> bool {
    let (before, after) = (template.before.as_bytes(), template.after.as_bytes());
    let is_label =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-:.".contains(byte) || *byte > 127;
    if !template.labelled {
        return memmem::find(text, before).is_some();
    }
    if before.is_empty() {
        return memmem::find_iter(text, after).any(|end| text[..end].last().is_some_and(is_label));
    }
    memmem::find_iter(text, before).any(|start| {
        let rest = &text[start + before.len()..];
        let label = rest.iter().take(LONGEST_LABEL);
        let longest = label.take_while(|byte| is_label(byte)).count();
        (1..=longest).any(|length| rest[length..].starts_with(after))
    })
}

/// The text without one layer of JSON's escapes, which alone pair surrogates.
fn without_json_escapes(text: &[u8]) -> Vec<u8> {
    let mut decoded = Decoded::default();
    decoded.fill(text, Quoting::Backslash(b'"'));
    decoded.bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::Policy;

    fn template(text: &str) -> Template {
        let policy = Policy::from_yaml(&format!("pii: {{redaction: '{text}'}}"));
        policy.unwrap().template
    }

    #[test]
    fn placeholders_are_found_through_escapes() {
        for text in [
            "UPDATE customers SET email = '[PII:email]' WHERE id = 101",
            "[PII:email:7ef430bb]",
            r#"{"to":"\u005bPII\u003Aemail\u005d"}"#,
            r#"{"body":"{\"to\":\"\\u005bPII:email]\"}"}"#,
            "/users?email=%5BPII%3Aemail%5D",
            "&#91;PII:email&#93;",
            r"grep \[PII:name\] notes",
        ] {
            assert!(
                holds_placeholder(text.as_bytes(), &Template::default()),
                "{text}"
            );
        }
    }

    #[test]
    fn talk_of_placeholders_is_not_one() {
        for text in [
            "LIKE '[PII:%'",
            "[PII:]",
            "[PII: see the policy]",
            "PII:email",
            "100%\\",
        ] {
            assert!(
                !holds_placeholder(text.as_bytes(), &Template::default()),
                "{text}"
            );
        }
    }

    #[test]
    fn the_template_is_followed() {
        for (redaction, held, harmless) in [
            (
                "<<{type}>>",
                r"\u003c\u003cemail\u003e\u003e",
                "[PII:email] 1 << 2 >> 3",
            ),
            ("***", "a *** b", "a ** b"),
            ("{type}_HIDDEN", "email_HIDDEN", " _HIDDEN"),
            ("HIDDEN_{type}", "HIDDEN_email", "HIDDEN_ "),
            ("🔒{type}", r"\ud83d\udd12dob", r"\ud83ddob"),
        ] {
            let template = template(redaction);
            assert!(holds_placeholder(held.as_bytes(), &template), "{held}");
            assert!(
                !holds_placeholder(harmless.as_bytes(), &template),
                "{harmless}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_around_a_placeholder_hides_it(
            before in r#"[\\%u0-9a-f\[\]"PI:]{0,12}"#,
            after in r#"[\\%u0-9a-f\[\]"PI:]{0,12}"#,
            escaped in 0..11_usize,
        ) {
            let mut placeholder = "[PII:email]".to_owned();
            let escape = format!("\\u{:04x}", placeholder.as_bytes()[escaped]);
            placeholder.replace_range(escaped..=escaped, &escape);
            let (before, after) = (serde_json::json!(before), serde_json::json!(after));
            let (before, after) = (before.to_string(), after.to_string());
            let json = format!("{}{placeholder}{}", &before[..before.len() - 1], &after[1..]);
            prop_assert!(holds_placeholder(json.as_bytes(), &Template::default()));
        }
    }
}
