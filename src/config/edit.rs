//! Changes one setting in the text of `config.yaml`, and leaves every other line as it is.
//!
//! An edit is checked by parsing its result, so a layout that is not understood is never damaged.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::parse_yaml;

/// What `gate config --init-only` writes.
pub const STARTER: &str = include_str!("starter.yaml");

/// The text with `value` under `keys`, or `None` if that cannot be done safely.
pub fn with_setting(text: &str, keys: &[&str], value: &Value) -> Option<String> {
    let mut expected = parse(text)?;
    *keys
        .iter()
        .fold(&mut expected, |parent, key| &mut parent[key]) = value.clone();
    let body = text.trim_start_matches('\u{feff}');
    let mut lines: Vec<_> = body.lines().map(str::to_owned).collect();
    set(&mut lines, 0..body.lines().count(), keys, &expected)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mark = &text[..text.len() - body.len()];
    let edited = format!("{mark}{}{newline}", lines.join(newline));
    // A list whose last item has gone reads as null, which is as good as empty.
    let mut result = parse(&edited)?;
    let setting = keys
        .iter()
        .fold(&mut result, |parent, key| &mut parent[key]);
    if setting.is_null() && value.is_array() {
        *setting = Value::Array(Vec::new());
    }
    (result == expected).then_some(edited)
}

fn parse(text: &str) -> Option<Value> {
    parse_yaml(text.as_bytes(), Path::new("")).ok()
}

/// Makes the mapping in `block` hold what `wanted` holds under `keys`.
fn set(lines: &mut Vec<String>, block: Range<usize>, keys: &[&str], wanted: &Value) -> Option<()> {
    let (key, deeper) = keys.split_first()?;
    let wanted = &wanted[key];
    let code: Vec<_> = block.clone().filter(|&at| is_code(&lines[at])).collect();
    let nested = block
        .start
        .checked_sub(1)
        .map(|parent| indent(&lines[parent]) + 2);
    let depth = code
        .first()
        .map(|&at| indent(&lines[at]))
        .or(nested)
        .unwrap_or(0);
    let is_sibling = |line: &str| indent(line) == depth && !line.trim_start().starts_with('-');
    let is_key = |&at: &usize| {
        let name = lines[at].split(':').next().unwrap_or_default();
        is_sibling(&lines[at]) && name.trim().trim_matches(['"', '\'']) == *key
    };
    let found = code.iter().copied().find(is_key);
    let rest = code.iter().copied().filter(|&at| Some(at) > found);
    let last = rest
        .take_while(|&at| found.is_some() && !is_sibling(&lines[at]))
        .last();
    let at = found.unwrap_or_else(|| {
        lines.insert(block.end, format!("{:depth$}{key}:", ""));
        block.end
    });
    let children = at + 1..last.unwrap_or(at) + 1;

    let line = lines[at].clone();
    let (head, tail) = line.split_at(line.find(':')? + 1);
    let is_comment = |&start: &usize| parse(&line[..head.len() + start]) == parse(&line);
    let comment = tail
        .match_indices(" #")
        .map(|(start, _)| start)
        .find(is_comment);
    let inline = tail[..comment.unwrap_or(tail.len())].trim_end();
    match wanted {
        _ if inline.is_empty() && !deeper.is_empty() => set(lines, children, deeper, wanted),
        Value::Array(items) if inline.is_empty() => set_items(lines, children, depth, items),
        // JSON is YAML's flow style.
        _ => {
            lines[at] = format!("{head} {wanted}{}", &tail[inline.len()..]);
            Some(())
        }
    }
}

/// Drops the `- item` lines that are not among `items`, and appends those that are missing.
fn set_items(
    lines: &mut Vec<String>,
    block: Range<usize>,
    depth: usize,
    items: &[Value],
) -> Option<()> {
    let old = &lines[block.clone()];
    let depth = old
        .iter()
        .find(|line| is_code(line))
        .map_or(depth + 2, |line| indent(line));
    let (mut new, mut missing) = (Vec::new(), items.to_vec());
    for line in old {
        let item = is_code(line).then(|| parse(line).map(|list| list[0].clone()));
        match item {
            Some(item) if !items.contains(item.as_ref()?) => continue,
            item => {
                missing.retain(|wanted| Some(Some(wanted)) != item.as_ref().map(Option::as_ref))
            }
        }
        new.push(line.clone());
    }
    new.extend(missing.iter().map(|item| {
        let bare = item.as_str().filter(|text| {
            text.chars()
                .all(|it| it.is_alphanumeric() || "_.".contains(it))
                && parse(text).as_ref() == Some(item)
        });
        format!(
            "{:depth$}- {}",
            "",
            bare.map_or(item.to_string(), str::to_owned)
        )
    }));
    lines.splice(block, new);
    Some(())
}

fn is_code(line: &str) -> bool {
    let line = line.trim();
    !(line.is_empty() || line.starts_with('#') || line == "---")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_is_edited_in_its_own_style() {
        let keys = ["pii", "column_allowlist"];
        for (before, after) in [
            ("", "pii:\n  column_allowlist:\n    - a\n    - \"b: #c\"\n"),
            (
                "pii:\n    # why\n    action: warn\n\n# next\nmcp:",
                "pii:\n    # why\n    action: warn\n    column_allowlist:\n      - a\n      - \"b: #c\"\n\n# next\nmcp:\n",
            ),
            (
                "\u{feff}pii:\r\n  column_allowlist:\r\n  - 'a' # kept\r\n  # note\r\n  - z\r\n  action: warn\r\n",
                "\u{feff}pii:\r\n  column_allowlist:\r\n  - 'a' # kept\r\n  # note\r\n  - \"b: #c\"\r\n  action: warn\r\n",
            ),
            (
                "pii:\n  column_allowlist: ['x #y']  # mine\n",
                "pii:\n  column_allowlist: [\"a\",\"b: #c\"]  # mine\n",
            ),
            (
                "pii: {} # mine\n",
                "pii: {\"column_allowlist\":[\"a\",\"b: #c\"]} # mine\n",
            ),
        ] {
            assert_eq!(
                with_setting(before, &keys, &json!(["a", "b: #c"])).as_deref(),
                Some(after)
            );
        }
        let emptied = with_setting("pii:\n  column_allowlist:\n    - a\n", &keys, &json!([]));
        assert_eq!(emptied.as_deref(), Some("pii:\n  column_allowlist:\n"));
        let over_lines = "pii:\n  column_allowlist: [\n    z, # why\n  ]\n";
        assert_eq!(with_setting(over_lines, &keys, &json!(["a"])), None);
    }

    #[test]
    fn only_the_top_level_switch_is_set() {
        let set = |text| with_setting(text, &["enabled"], &json!(false)).unwrap();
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
