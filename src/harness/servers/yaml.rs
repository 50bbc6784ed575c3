//! Adds, changes and removes entries of a servers file, and leaves the other lines as they are.
//!
//! Each edit is checked by parsing its result, so a layout that is not understood is never damaged.

use std::ops::Range;
use std::path::PathBuf;

use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::document::members;
use crate::config::{parse_servers, parse_yaml};
use crate::harness::{Changes, SetupError, json_input};

const TOP_KEYS: [&str; 2] = ["servers", "mcpServers"];
/// The order in which an entry reads best.
const KEY_ORDER: [&str; 6] = ["command", "args", "url", "headers", "env", "cwd"];

pub enum Privacy {
    Private,
    Shared,
    /// Entries have gone back to their agents. The file goes too if nothing is left in it.
    Undone,
}

pub struct ServersFile {
    pub path: PathBuf,
    text: String,
    servers: Value,
    is_edited: bool,
}

impl ServersFile {
    pub fn open(path: PathBuf, changes: &Changes) -> Result<Self, SetupError> {
        let text = changes.read(&path)?.unwrap_or_default();
        let mut file = Self {
            path,
            text,
            servers: Value::Null,
            is_edited: false,
        };
        file.servers = file.parse(&file.text)?;
        Ok(file)
    }

    fn parse(&self, text: &str) -> Result<Value, SetupError> {
        let unusable = |error: crate::config::ConfigError| {
            let cause = error.cause.as_ref().map(|cause| format!(": {cause}"));
            SetupError::unusable(&self.path, format!("{error}{}", cause.unwrap_or_default()))
        };
        parse_servers(text.as_bytes(), &self.path).map_err(unusable)?;
        let root: Value = parse_yaml(text.as_bytes(), &self.path).map_err(unusable)?;
        let servers = TOP_KEYS.iter().flat_map(|key| members(&root[key]));
        Ok(servers
            .map(|(name, entry)| (name.clone(), entry.clone()))
            .collect())
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.servers.get(name)
    }

    pub fn all(&self) -> impl Iterator<Item = (&String, &Value)> {
        members(&self.servers)
    }

    /// Adds, changes or removes the entry `name`.
    pub fn set(&mut self, name: &str, entry: Option<&Value>) -> Result<(), SetupError> {
        if self.get(name) == entry {
            return Ok(());
        }
        let mut expected = self.servers.as_object().cloned().unwrap_or_default();
        expected.remove(name);
        expected.extend(entry.map(|entry| (name.to_owned(), entry.clone())));
        let (mark, body) = self
            .text
            .split_at(self.text.len() - self.text.trim_start_matches('\u{feff}').len());
        let edited = match body.trim_start().starts_with('{') {
            true => edit_json(body, name, entry),
            false => edit_lines(body, name, self.get(name), entry),
        };
        let unclear = || SetupError::unusable(&self.path, "gate cannot edit this layout of YAML");
        let edited = format!("{mark}{}", edited.ok_or_else(unclear)?);
        let servers = self.parse(&edited)?;
        if servers != Value::Object(expected) {
            return Err(unclear());
        }
        (self.text, self.servers, self.is_edited) = (edited, servers, true);
        Ok(())
    }

    /// Stages the file.
    pub fn save(&self, changes: &mut Changes, privacy: Privacy) -> Result<(), SetupError> {
        match privacy {
            _ if !self.is_edited => Ok(()),
            Privacy::Undone if self.text.trim() == "servers:" && !self.path.is_symlink() => {
                changes.remove(&self.path)
            }
            Privacy::Private => changes.write_private(&self.path, &self.text),
            Privacy::Shared | Privacy::Undone => changes.write(&self.path, &self.text),
        }
    }
}

/// For an agent's JSON that was pasted in whole.
fn edit_json(text: &str, name: &str, entry: Option<&Value>) -> Option<String> {
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    let top = root.object_value()?;
    let key = TOP_KEYS.iter().find(|key| top.get(key).is_some());
    let servers = top.object_value_or_set(key.unwrap_or(&TOP_KEYS[0]));
    match (servers.get(name), entry) {
        (Some(property), Some(entry)) => property.set_value(json_input(entry)),
        (Some(property), None) => property.remove(),
        (None, entry) => drop(servers.append(name, json_input(entry?))),
    }
    Some(root.to_string())
}

fn edit_lines(text: &str, name: &str, old: Option<&Value>, new: Option<&Value>) -> Option<String> {
    let mut lines = Lines(text.lines().map(str::to_owned).collect());
    let top = TOP_KEYS
        .iter()
        .find_map(|key| lines.find(0..lines.0.len(), key));
    let top = top.unwrap_or_else(|| {
        lines.0.push("servers:".to_owned());
        lines.0.len() - 1..lines.0.len()
    });
    lines.0[top.start] = lines.0[top.start].replacen(" {}", "", 1);
    let step = lines.indent_within(&top).unwrap_or(2);
    let entry = lines.find(top.start + 1..top.end, name);
    let inner = entry.as_ref().and_then(|entry| lines.indent_within(entry));
    let is_block = |entry: &Range<usize>| !lines.0[entry.start].contains('{');
    match (entry.clone().filter(is_block).zip(inner), old, new) {
        // Only the keys that differ are touched, so that comments on the others stay.
        (Some((mut entry, indent)), Some(old), Some(new)) => {
            let dropped = members(old).filter(|(key, _)| new.get(key).is_none());
            for (key, _) in dropped.chain(members(new).filter(|(key, value)| old[key] != **value)) {
                let place = lines
                    .find(entry.start + 1..entry.end, key)
                    .unwrap_or(entry.end..entry.end);
                let text = new.get(key).map(|value| render(key, value, indent, step));
                let text = text.unwrap_or_default();
                entry.end = entry.end + text.len() - place.len();
                lines.0.splice(place, text);
            }
        }
        _ => {
            let text = new.map(|new| render(name, new, step, step));
            lines
                .0
                .splice(entry.unwrap_or(top.end..top.end), text.unwrap_or_default());
        }
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(lines.0.join(line_end) + line_end)
}

struct Lines(Vec<String>);

/// A line's indentation, unless it is blank or a comment.
fn indent(line: &str) -> Option<usize> {
    let content = line.trim_start();
    (!content.is_empty() && !content.starts_with('#')).then(|| line.len() - content.len())
}

impl Lines {
    fn indent_within(&self, block: &Range<usize>) -> Option<usize> {
        self.0[block.start + 1..block.end]
            .iter()
            .find_map(|line| indent(line))
    }

    /// The lines of `key` and its value, in the mapping that fills `range`.
    fn find(&self, range: Range<usize>, key: &str) -> Option<Range<usize>> {
        let level = self.0[range.clone()].iter().find_map(|line| indent(line))?;
        let spellings = [
            key.to_owned(),
            format!("'{key}'"),
            Value::from(key).to_string(),
        ];
        let opens = |line: &str| {
            let mut rests = spellings
                .iter()
                .filter_map(|key| line.trim_start().strip_prefix(key));
            indent(line) == Some(level) && rests.any(|rest| rest.trim_start().starts_with(':'))
        };
        let start = range.clone().find(|index| opens(&self.0[*index]))?;
        let content = (start + 1..range.end).filter(|index| indent(&self.0[*index]).is_some());
        // A list may stand at the level of its key.
        let inside = content.take_while(|index| {
            let line = &self.0[*index];
            indent(line) > Some(level) || line.trim_start().starts_with("- ")
        });
        Some(start..inside.last().unwrap_or(start) + 1)
    }
}

fn render(key: &str, value: &Value, indent: usize, step: usize) -> Vec<String> {
    let opening = format!("{}{}:", " ".repeat(indent), scalar(&key.into()));
    let mut inner: Vec<_> = members(value).collect();
    if inner.is_empty() {
        return vec![format!("{opening} {}", scalar(value))];
    }
    inner.sort_by_key(|(key, _)| {
        KEY_ORDER
            .iter()
            .position(|own| own == key)
            .unwrap_or(usize::MAX)
    });
    let inner = inner
        .into_iter()
        .flat_map(|(key, value)| render(key, value, indent + step, step));
    [opening].into_iter().chain(inner).collect()
}

/// A value on one line. Text is quoted unless no reader could take it for anything else.
fn scalar(value: &Value) -> String {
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
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(scalar)).join(", ")),
        _ => value.to_string().chars().map(escaped).collect(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn file(text: &str) -> ServersFile {
        let (mut changes, path) = (Changes::default(), PathBuf::from("/nowhere/servers.yaml"));
        changes.write(&path, text).unwrap();
        ServersFile::open(path, &changes).unwrap()
    }

    #[test]
    fn adding_and_removing_an_entry_leaves_the_text_as_it_was() {
        for text in [
            "# mine\nservers:   # all\n    a: {command: x}\n\n    # off\n",
            "\u{feff}mcpServers:\r\n  'a':\r\n    command: x # why\r\n    args:\r\n    - b\r\n",
            "{\n  \"mcpServers\": {\n    \"a\": {\"command\": \"x\"}\n  }\n}\n",
        ] {
            let mut file = file(text);
            file.set(
                "b",
                Some(&json!({"url": "http://b", "headers": {"K": "v"}})),
            )
            .unwrap();
            assert_eq!(file.all().count(), 2);
            file.set("b", None).unwrap();
            assert_eq!(file.text, text);
        }
    }

    #[test]
    fn changing_one_key_keeps_comments_on_the_others() {
        let mut file = file("servers:\n  a:\n    agents:\n    - codex\n    command: x # why\n");
        file.set(
            "a",
            Some(&json!({"command": "x", "agents": ["codex", "gemini"]})),
        )
        .unwrap();
        assert_eq!(
            file.text,
            "servers:\n  a:\n    agents: [codex, gemini]\n    command: x # why\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_stays_text(key in "[a-z:#' -]{0,4}[a-z]", text in r"(?s:.{0,8})|true|No|null|1e3|0x1|~|a: b|[\x00-\xa0]{0,6}") {
            let mut file = file("");
            let entry = json!({"command": text, "args": [text], "env": {&key: text}});
            file.set(&key, Some(&entry)).unwrap();
            let servers = parse_servers(file.text.as_bytes(), &file.path).unwrap();
            prop_assert_eq!(&servers[&key].env[&key], &text);
        }
    }
}
