//! The config as a person reviews it: each setting with its source, and no secret.

use std::path::Path;

use serde_json::Value;

use super::{Config, ConfigError, TEAM_KEYS, parse_yaml, read_yaml};
use crate::detect::{Detector, Kind};

/// The JSON Schema of `config.yaml`. It is also the list of keys and defaults that is shown.
const SCHEMA: &str = include_str!("../../schemas/config.schema.json");
const HIDDEN: &str = "[hidden]";

/// One setting in effect, or one entry of a list or map.
pub struct Setting {
    pub key: String,
    pub value: String,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Default,
    User,
    Team,
}

impl Config {
    /// The user's own file as plain data; `Null` if there is none.
    pub fn as_written(&self) -> Result<Value, ConfigError> {
        Ok(read_yaml(&self.path)?.unwrap_or_default())
    }

    /// Every setting in effect.
    pub fn settings(&self) -> Result<Vec<Setting>, ConfigError> {
        let written = self.as_written()?;
        let mut settings: Vec<Setting> = Vec::new();
        let mut add = |key: String, value: &Value, source| {
            let is_list = key.ends_with("list") || key.ends_with("names");
            settings.retain(|earlier| is_list || earlier.key != key);
            let value = match key.as_str() {
                "pii.hash_salt" if source != Source::Default => HIDDEN.to_owned(),
                _ => without_secrets(&value.to_string()),
            };
            settings.push(Setting { key, value, source });
        };
        for (key, default) in defaults() {
            match value_at(&written, &key) {
                Value::Null if default.is_null() || default.is_array() || default.is_object() => {}
                Value::Null => add(key.clone(), &default, Source::Default),
                Value::Array(items) => items
                    .iter()
                    .for_each(|it| add(key.clone(), it, Source::User)),
                Value::Object(entries) => {
                    for (name, entry) in entries {
                        add(format!("{key}.{name}"), entry, Source::User);
                    }
                }
                value => add(key.clone(), value, Source::User),
            }
        }
        for part in self.team.iter().flat_map(|team| &team.applied) {
            add(part.key.clone(), &part.value, Source::Team);
        }
        settings.sort_by(|one, other| one.key.cmp(&other.key));
        Ok(settings)
    }

    /// What is allowed but probably not meant.
    pub fn remarks(&self) -> Result<Vec<String>, ConfigError> {
        let converts = |name: &&str| {
            let tool = self.tools.get(name);
            tool.is_some_and(|it| {
                it.pipe.is_some() || it.json_tool.is_some() || !it.extra_args.is_empty()
            })
        };
        let mut remarks: Vec<_> = (self.tools.names().filter(converts))
            .map(|name| format!("`tools.{name}` needs no `pipe`, `json_tool` or `extra_args`, as gate reads the output as it is"))
            .collect();
        if !self.enabled {
            remarks.push("gate is off, and masks nothing until `gate enable`".to_owned());
        }
        if let Some(team) = &self.team {
            let theirs: Value = parse_yaml(&team.file.bytes, &team.file.path)?;
            let is_ignored = |key: &String| {
                !TEAM_KEYS.contains(&key.as_str()) && !value_at(&theirs, key).is_null()
            };
            let ignored = defaults()
                .into_iter()
                .map(|(key, _)| key)
                .filter(is_ignored);
            remarks.extend(
                ignored
                    .map(|key| format!("a team file cannot set `{key}`, so it is ignored there")),
            );
        }
        Ok(remarks)
    }
}

/// The value under a dotted key; `Null` if there is none.
pub fn value_at<'a>(config: &'a Value, key: &str) -> &'a Value {
    key.split('.').fold(config, |parent, name| &parent[name])
}

/// The text of a valid config, with its salt and any password or token hidden, in comments too.
pub fn printable_config(text: &str) -> String {
    let written: Value = parse_yaml(text.as_bytes(), Path::new("")).unwrap_or_default();
    let salt = match &written["pii"]["hash_salt"] {
        Value::String(salt) => salt.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let line = |line: &str| match line.split_once("hash_salt") {
        Some((before, after)) if after.contains(':') => format!("{before}hash_salt: {HIDDEN}\n"),
        // A salt in a block scalar is on lines of its own.
        _ if is_part_of(line, &salt) => format!("{HIDDEN}\n"),
        _ => without_secrets(line),
    };
    text.split_inclusive('\n').map(line).collect()
}

fn is_part_of(line: &str, salt: &str) -> bool {
    let line = line.trim().trim_matches(['"', '\'']);
    !line.is_empty() && salt.contains(line)
}

/// The text with the passwords and tokens that the built-in rules find hidden.
pub fn without_secrets(text: &str) -> String {
    let mut matches = Vec::new();
    Detector::default().find(text.as_bytes(), &mut matches);
    let mut bytes = text.as_bytes().to_vec();
    for found in matches.iter().rev() {
        if matches!(
            found.finding.kind,
            Kind::AuthToken | Kind::Password | Kind::PrivateKey
        ) {
            bytes.splice(found.start..found.end, HIDDEN.bytes());
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Each dotted key, with its default.
fn defaults() -> Vec<(String, Value)> {
    fn collect(schema: &Value, prefix: &str, keys: &mut Vec<(String, Value)>) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            match property.get("properties") {
                Some(_) => collect(property, &format!("{prefix}{name}."), keys),
                None => keys.push((format!("{prefix}{name}"), property["default"].clone())),
            }
        }
    }
    let mut keys = Vec::new();
    collect(
        &serde_json::from_str(SCHEMA).expect("the schema is JSON"),
        "",
        &mut keys,
    );
    keys
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::{Policy, parse_servers};

    /// The keys that the code takes at a place, from the error that an unknown one gives there.
    fn known_keys(error: ConfigError) -> Vec<String> {
        let list = error
            .hint
            .strip_prefix("expected one of ")
            .expect(&error.hint);
        let mut keys: Vec<_> = list.split(", ").map(|key| key.replace('`', "")).collect();
        keys.sort();
        keys
    }

    #[test]
    fn the_schemas_have_the_keys_that_the_code_takes() {
        let config: Value = serde_json::from_str(SCHEMA).unwrap();
        let servers: Value =
            serde_json::from_str(include_str!("../../schemas/servers.schema.json")).unwrap();
        let keys = |schema: &Value| -> Vec<_> {
            schema["properties"]
                .as_object()
                .unwrap()
                .keys()
                .cloned()
                .collect()
        };
        for (yaml, place) in [
            ("0: 0", ""),
            ("pii: {0: 0}", "/properties/pii"),
            ("mcp: {0: 0}", "/properties/mcp"),
            ("stats: {0: 0}", "/properties/stats"),
            ("tools: {a: {0: 0}}", "/$defs/tool"),
            ("pii: {patterns: {a: {0: 0}}}", "/$defs/pattern"),
        ] {
            let error = Policy::from_yaml(&yaml.replace("0:", "zzz:"))
                .err()
                .unwrap();
            assert_eq!(keys(config.pointer(place).unwrap()), known_keys(error));
        }
        for (yaml, place) in [
            ("zzz: 0", ""),
            ("servers: {a: {zzz: 0}}", "/$defs/server"),
            (
                "servers: {a: {tools: {zzz: 0}}}",
                "/$defs/server/properties/tools",
            ),
            (
                "servers: {a: {oauth: {zzz: 0}}}",
                "/$defs/server/properties/oauth",
            ),
        ] {
            let error = parse_servers(yaml.as_bytes(), Path::new("")).err().unwrap();
            assert_eq!(keys(servers.pointer(place).unwrap()), known_keys(error));
        }
    }

    #[test]
    fn the_schemas_defaults_are_the_codes() {
        let (policy, settings) = (Policy::default(), crate::detect::Settings::default());
        let defaults = defaults();
        for (key, value) in [
            ("mcp.max_payload_bytes", json!(policy.max_payload_bytes)),
            ("mcp.redact_tool_results", json!(policy.redact_tool_results)),
            ("pii.include_summary", json!(policy.include_summary)),
            (
                "pii.confidence_threshold",
                json!(settings.confidence_threshold),
            ),
            ("pii.column_name_boost", json!(settings.column_name_boost)),
        ] {
            assert!(defaults.contains(&(key.to_owned(), value)), "{key}");
        }
    }
}
