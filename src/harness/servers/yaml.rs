//! A servers file, whose entries are added, changed and removed with the other lines left as they are.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::document::members;
use crate::config::{parse_servers, parse_yaml, with_setting};
use crate::harness::json::{BYTE_ORDER_MARK, parse_json};
use crate::harness::{Changes, SetupError, json_input};

const TOP_KEYS: [&str; 2] = ["servers", "mcpServers"];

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
        let root: Value = parse_yaml(self.text.as_bytes(), &self.path).unwrap_or_default();
        let top = TOP_KEYS.into_iter().find(|key| root.get(key).is_some());
        let keys = [top.unwrap_or(TOP_KEYS[0]), name];
        let edited = with_setting(&self.text, &keys, entry)
            .or_else(|| edit_json(&self.text, keys, entry))
            .ok_or_else(|| {
                SetupError::unusable(&self.path, "gate cannot edit this layout of YAML")
            })?;
        let servers = self.parse(&edited)?;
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
fn edit_json(text: &str, [top, name]: [&str; 2], entry: Option<&Value>) -> Option<String> {
    let root = parse_json(text, Path::new("")).ok()?;
    let servers = root.object_value()?.object_value_or_set(top);
    match (servers.get(name), entry) {
        (Some(property), Some(entry)) => property.set_value(json_input(entry)),
        (Some(property), None) => property.remove(),
        (None, entry) => drop(servers.append(name, json_input(entry?))),
    }
    let mark = text.starts_with(BYTE_ORDER_MARK).then_some(BYTE_ORDER_MARK);
    Some(format!("{}{root}", mark.unwrap_or_default()))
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
            "\u{feff}{\n  \"mcpServers\": {\n    \"a\": {\"command\": \"x\"}\n  }\n}\n",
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
            "servers:\n  a:\n    agents:\n    - codex\n    - gemini\n    command: x # why\n"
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
