//! The write-back guard: finds placeholders in what the agent sends.
//!
//! A placeholder in an `UPDATE` overwrites the real value, and one in a `WHERE` silently matches
//! nothing, so a call that holds one is refused before it runs.

use memchr::memmem;

use crate::config::Template;

/// JSON in a string in JSON is common; more layers than this are not.
const ESCAPE_LAYERS: usize = 4;
const LONGEST_LABEL: usize = 96;

/// What the model is told when its call is refused.
pub const REFUSAL: &str = "gate refused this call: its arguments hold a placeholder, which stands \
    for a value that was hidden from you. Sending it would overwrite or miss the real value. \
    Select the record by its id instead, and leave masked fields out of any write.";

/// Whether `text` holds a placeholder of this template, as it is or behind JSON or URL escapes.
pub fn holds_placeholder(text: &[u8], template: &Template) -> bool {
    let mut text = std::borrow::Cow::Borrowed(text);
    for _ in 0..ESCAPE_LAYERS {
        if holds_plainly(&text, template) {
            return true;
        }
        match unescape(&text) {
            Some(plainer) => text = plainer.into(),
            None => return false,
        }
    }
    holds_plainly(&text, template)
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

/// Takes off one layer of escapes, or gives `None` if there is none.
fn unescape(text: &[u8]) -> Option<Vec<u8>> {
    let mut next = memchr::memchr2(b'\\', b'%', text)?;
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text;
    loop {
        plain.extend_from_slice(&rest[..next]);
        rest = &rest[next..];
        rest = &rest[unescape_one(rest, &mut plain)..];
        match memchr::memchr2(b'\\', b'%', rest) {
            Some(found) => next = found,
            None => break,
        }
    }
    plain.extend_from_slice(rest);
    (plain.len() < text.len()).then_some(plain)
}

/// Appends what the start of `text` stands for, and returns how many bytes that took.
fn unescape_one(text: &[u8], plain: &mut Vec<u8>) -> usize {
    let hex = |range: std::ops::Range<usize>| {
        u16::from_str_radix(str::from_utf8(text.get(range)?).ok()?, 16).ok()
    };
    let unit = |at: usize| hex(at + 2..at + 6).filter(|_| text[at..].starts_with(b"\\u"));
    if let Some(first) = unit(0) {
        let units = [first, unit(6).unwrap_or(0)];
        let character = char::decode_utf16(units).next().and_then(Result::ok);
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        return 6 * character.len_utf16();
    }
    let (byte, length) = match (text, hex(1..3)) {
        ([b'%', ..], Some(byte)) => (byte as u8, 3),
        ([b'\\', escaped, ..], _) if escaped.is_ascii_punctuation() => (*escaped, 2),
        _ => (text[0], 1),
    };
    plain.push(byte);
    length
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
