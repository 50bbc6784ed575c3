//! Changes one setting in the text of a YAML file, and leaves every other line as it is.
//!
//! An edit is checked by parsing its result, so a layout that is not understood is never damaged.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::parse_yaml;

/// What `gate config --init-only` writes.
pub const STARTER: &str = include_str!("starter.yaml");

/// The order in which a server's entry reads best.
const KEY_ORDER: [&str; 6] = ["command", "args", "url", "headers", "env", "cwd"];

/// The text with `value` under `keys`, or without that key. `None` if that cannot be done safely.
pub fn with_setting(text: &str, keys: &[&str], value: Option<&Value>) -> Option<String> {
    let (old, (last, outer)) = (parse(text)?, keys.split_last()?);
    let mut new = old.clone();
    let parent = outer.iter().fold(&mut new, |parent, key| &mut parent[key]);
    match value {
        Some(value) => parent[last] = value.clone(),
        None => drop(parent.as_object_mut()?.remove(*last)),
    }
    let body = text.trim_start_matches('\u{feff}');
    let mut lines: Vec<_> = body.lines().map(str::to_owned).collect();
    if lines
        .iter()
        .find(|line| is_code(line))
        .is_some_and(|line| line.trim_start().starts_with('{'))
    {
        return None;
    }
    edit_mapping(&mut lines, 0, &old, &new)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mark = &text[..text.len() - body.len()];
    let edited = format!("{mark}{}{newline}", lines.join(newline));
    reads_as(&parse(&edited)?, &new).then_some(edited)
}

fn parse(text: &str) -> Option<Value> {
    parse_yaml(text.as_bytes(), Path::new("")).ok()
}

/// A mapping whose last key has gone reads as null, which is as good as empty.
fn reads_as(parsed: &Value, wanted: &Value) -> bool {
    match (parsed, wanted) {
        (Value::Null, Value::Object(wanted)) => wanted.is_empty(),
        (Value::Object(parsed), Value::Object(wanted)) => {
            let is_there = |(key, value)| parsed.get(key).is_some_and(|it| reads_as(it, value));
            parsed.len() == wanted.len() && wanted.iter().all(is_there)
        }
        _ => parsed == wanted,
    }
}

/// Touches only the keys that differ. `depth` is for a mapping that has no lines yet.
fn edit_mapping(lines: &mut Vec<String>, depth: usize, old: &Value, new: &Value) -> Option<()> {
    let depth = first_indent(lines).unwrap_or(depth);
    let old_keys = old.as_object().into_iter().flat_map(|old| old.keys());
    for key in old_keys.filter(|key| new.get(key).is_none()) {
        lines.drain(find(lines, depth, key)?);
    }
    let members = new.as_object()?.iter();
    for (key, value) in members.filter(|(key, value)| old.get(key) != Some(value)) {
        match find(lines, depth, key) {
            Some(place) => {
                let edited = edit_member(&lines[place.clone()], &old[key], value)?;
                lines.splice(place, edited);
            }
            None => lines.extend(render(key, value, depth)),
        }
    }
    Some(())
}

/// The lines of one key, with its new value.
fn edit_member(lines: &[String], old: &Value, new: &Value) -> Option<Vec<String>> {
    let (line, mut inner) = (&lines[0], lines[1..].to_vec());
    // A `:` or `#` may also stand inside quotes, so the parser is asked.
    let mut colons = line.match_indices(':').map(|(at, _)| at + 1);
    let key_end = colons.find(|&end| parse(&line[..end]).is_some_and(|it| it.is_object()))?;
    let mut hashes = line.match_indices(" #").map(|(at, _)| at);
    let comment = hashes.find(|&at| at >= key_end && parse(&line[..at]) == parse(line));
    let value_end = line[..comment.unwrap_or(line.len())].trim_end().len();
    let (head, comment) = (&line[..key_end], &line[value_end..]);

    let (is_block, depth) = (value_end == key_end, indent(line) + 2);
    let mut inline = String::new();
    match new {
        Value::Object(_) if is_block => edit_mapping(&mut inner, depth, old, new)?,
        Value::Array(items) if is_block && !items.is_empty() => edit_list(&mut inner, depth, items),
        _ if !is_block && inner.iter().any(|line| line.contains(" #")) => return None,
        Value::Object(members) if !members.is_empty() => inner = render_members(new, depth),
        _ => {
            inline = format!(" {}", flow(new));
            inner.retain(|line| !is_code(line));
        }
    }
    inner.insert(0, format!("{head}{inline}{comment}"));
    Some(inner)
}

/// Keeps the `- item` lines that still stand in this order, and appends the other items.
fn edit_list(lines: &mut Vec<String>, depth: usize, items: &[Value]) {
    let depth = first_indent(lines).unwrap_or(depth);
    let (mut items, mut kept) = (items.iter().peekable(), Vec::new());
    for line in lines.drain(..) {
        let is_next = |item: &&Value| parse(&line).is_some_and(|list| list[0] == **item);
        if !is_code(&line) || items.next_if(is_next).is_some() {
            kept.push(line);
        }
    }
    kept.extend(items.map(|item| format!("{:depth$}- {}", "", flow(item))));
    *lines = kept;
}

/// The lines of `key` and its value, in a mapping at `depth`.
fn find(lines: &[String], depth: usize, key: &str) -> Option<Range<usize>> {
    let spellings = [
        key.to_owned(),
        format!("'{key}'"),
        Value::from(key).to_string(),
        flow(&key.into()),
    ];
    let opens = |line: &String| {
        let mut rests = spellings
            .iter()
            .filter_map(|key| line.trim_start().strip_prefix(key));
        indent(line) == depth && rests.any(|rest| rest.trim_start().starts_with(':'))
    };
    let start = lines.iter().position(opens)?;
    let code = (start + 1..lines.len()).filter(|&at| is_code(&lines[at]));
    // A list may stand at the depth of its key.
    let is_inside =
        |&at: &usize| indent(&lines[at]) > depth || lines[at].trim_start().starts_with("- ");
    Some(start..code.take_while(is_inside).last().unwrap_or(start) + 1)
}

fn is_code(line: &str) -> bool {
    let line = line.trim();
    !(line.is_empty() || line.starts_with('#') || line == "---")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn first_indent(lines: &[String]) -> Option<usize> {
    lines
        .iter()
        .find(|line| is_code(line))
        .map(|line| indent(line))
}

fn render(key: &str, value: &Value, depth: usize) -> Vec<String> {
    let mut lines = render_members(value, depth + 2);
    let inline = if lines.is_empty() {
        format!(" {}", flow(value))
    } else {
        String::new()
    };
    lines.insert(0, format!("{:depth$}{}:{inline}", "", flow(&key.into())));
    lines
}

fn render_members(value: &Value, depth: usize) -> Vec<String> {
    let mut members = Vec::from_iter(value.as_object().into_iter().flatten());
    let rank = |key: &str| KEY_ORDER.iter().position(|own| *own == key);
    members.sort_by_key(|(key, _)| rank(key).unwrap_or(usize::MAX));
    let lines = members
        .into_iter()
        .flat_map(|(key, value)| render(key, value, depth));
    lines.collect()
}

/// A value on one line. Text is quoted unless no reader could take it for anything else.
fn flow(value: &Value) -> String {
    const SPECIAL: [&str; 11] = [
        "true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf",
    ];
    let is_plain = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
            && text
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || "_-./".contains(next))
            && !SPECIAL.contains(&&*text.to_lowercase())
    };
    // YAML, unlike JSON, allows none of these in a string unescaped.
    let escaped = |character: char| match character {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.into(),
    };
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        _ => value.to_string().chars().map(escaped).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_is_edited_in_its_own_style() {
        let keys = ["pii", "column_allowlist"];
        for (before, after) in [
            ("", "pii:\n  column_allowlist: [a, \"b: #c\"]\n"),
            (
                "pii:\n    # why\n    action: warn\n\n# next\nmcp:",
                "pii:\n    # why\n    action: warn\n    column_allowlist: [a, \"b: #c\"]\n\n# next\nmcp:\n",
            ),
            (
                "\u{feff}pii:\r\n  column_allowlist:\r\n  - 'a' # kept\r\n  # note\r\n  - z\r\n  action: warn\r\n",
                "\u{feff}pii:\r\n  column_allowlist:\r\n  - 'a' # kept\r\n  # note\r\n  - \"b: #c\"\r\n  action: warn\r\n",
            ),
            (
                "pii:\n  column_allowlist: ['x #y']  # mine\n",
                "pii:\n  column_allowlist: [a, \"b: #c\"]  # mine\n",
            ),
            (
                "pii: {} # mine\n",
                "pii: # mine\n  column_allowlist: [a, \"b: #c\"]\n",
            ),
        ] {
            assert_eq!(
                with_setting(before, &keys, Some(&json!(["a", "b: #c"]))).as_deref(),
                Some(after)
            );
        }
        let emptied = with_setting(
            "pii:\n  column_allowlist:\n    - a\n",
            &keys,
            Some(&json!([])),
        );
        assert_eq!(emptied.as_deref(), Some("pii:\n  column_allowlist: []\n"));
        let over_lines = "pii:\n  column_allowlist: [\n    z, # why\n  ]\n";
        assert_eq!(with_setting(over_lines, &keys, Some(&json!(["a"]))), None);
    }

    #[test]
    fn only_the_top_level_switch_is_set() {
        let set = |text| with_setting(text, &["enabled"], Some(&json!(false))).unwrap();
        assert_eq!(
            set("stats:\n  enabled: true\n"),
            "stats:\n  enabled: true\nenabled: false\n"
        );
        assert_eq!(
            set("---\nenabled: yes # on\n"),
            "---\nenabled: false # on\n"
        );
        assert!(set(STARTER).starts_with(STARTER));
    }
}
