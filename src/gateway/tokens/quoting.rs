//! How a value goes into an argument that is not SQL.
//!
//! gate cannot know what a server does with a string. A whole argument is data, and so is prose. Any
//! other text may be a command or a filter, and takes only values that mean nothing in one.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::sql::replace_markers;

const PROSE_KEYS: [&str; 12] = [
    "body",
    "text",
    "message",
    "subject",
    "title",
    "comment",
    "description",
    "note",
    "notes",
    "summary",
    "greeting",
    "caption",
];
const CODE_KEYS: [&str; 8] = [
    "command",
    "cmd",
    "script",
    "code",
    "where",
    "filter",
    "expression",
    "jql",
];
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// `text`, the value of `key`, with its tokens replaced; or `None` if that may not be safe.
pub fn fill(key: &str, text: &str, values: &[(&str, &str)]) -> Option<String> {
    let key = key.to_ascii_lowercase();
    let is_code = CODE_KEYS
        .iter()
        .any(|code| key.ends_with(code) && !key.ends_with("postcode"));
    if !is_code && let Some((_, value)) = values.iter().find(|(token, _)| *token == text) {
        return Some((*value).to_owned());
    }
    if text.contains("://") && !text.contains(char::is_whitespace) {
        return Some(replace_markers(text, values, |value| {
            utf8_percent_encode(value, UNRESERVED).to_string()
        }));
    }
    let is_prose = PROSE_KEYS.iter().any(|prose| key.ends_with(prose));
    let is_words = !is_code && !text.contains(['=', ';', '|', '&', '$', '`', '{', '(']);
    let is_safe = |(token, value): &(&str, &str)| {
        let is_quoted = |(start, _): (usize, &str)| {
            ['\'', '"']
                .iter()
                .any(|quote| text[..start].matches(*quote).count() % 2 == 1)
        };
        let allows_space = is_words || text.match_indices(token).all(is_quoted);
        let is_inert = |next: char| {
            next.is_alphanumeric() || "@._+-".contains(next) || (next == ' ' && allows_space)
        };
        match is_prose {
            // A line break could start a header, and a bracket a tag.
            true => !value.contains(|next: char| next.is_control() || matches!(next, '<' | '>')),
            false => {
                value.chars().all(is_inert) && !value.starts_with('-') && !value.contains("--")
            }
        }
    };
    values
        .iter()
        .all(is_safe)
        .then(|| replace_markers(text, values, str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_in_only_where_it_stays_data() {
        for (key, text, value, expected) in [
            ("to", "#", "a\"b\n", Some("a\"b\n")),
            (
                "body",
                "Dear #,",
                "O'Dwyer; Ann",
                Some("Dear O'Dwyer; Ann,"),
            ),
            ("subject", "Hi #", "x\r\nBcc: y", None),
            ("html_body", "<p>#</p>", "<img>", None),
            (
                "query",
                "from:# invoice",
                "a+b@example.com",
                Some("from:a+b@example.com invoice"),
            ),
            (
                "url",
                "https://h/?q=#",
                "a+b&c",
                Some("https://h/?q=a%2Bb%26c"),
            ),
            ("where", "name = '#'", "Ann Lee", Some("name = 'Ann Lee'")),
            ("where", "name = '#'", "O'Dwyer", None),
            ("where", "id = #", "1 OR TRUE", None),
            ("command", "#", "rm x", None),
            ("command", "grep # f", "-r", None),
            ("command", "echo \"#\"", "$(id)", None),
        ] {
            assert_eq!(
                fill(key, text, &[("#", value)]).as_deref(),
                expected,
                "{key}: {text}"
            );
        }
    }
}
