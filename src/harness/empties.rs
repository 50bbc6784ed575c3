//! The empty files, objects and lists that were the user's before gate put something in them.
//!
//! Uninstalling removes whatever it empties. This record is how the user's own come back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{array_in, object_in};
use super::{Changes, SetupError, Site, json_input};

/// gate writes no deeper than `hooks` and an event's list.
const DEPTH: usize = 2;

#[derive(Serialize, Deserialize)]
enum Empty {
    /// With its text, which is blank or `{}`.
    File(String),
    Object(Vec<String>),
    List(Vec<String>),
    /// A hook file's `version`, which goes with the last of its hooks.
    Version(Value),
}

type Record = BTreeMap<PathBuf, Vec<Empty>>;

/// Stages in `records` what is empty now in the JSON files that `changes` edits for the first time.
pub fn note(site: &Site, changes: &Changes, records: &mut Changes) -> Result<(), SetupError> {
    let mut record = load(site, records)?;
    for (path, before, _) in changes.writes() {
        let is_json = (path.extension()).is_some_and(|it| it == "json" || it == "jsonc");
        let Some(text) = before.filter(|_| is_json && !path.starts_with(site.data_folder())) else {
            continue;
        };
        let settings = Changes::default().read_json(path)?;
        let mut empties =
            match text.trim_matches(|it: char| it.is_whitespace() || "{}\u{feff}".contains(it)) {
                "" => vec![Empty::File(text.to_owned())],
                _ => empties_in(&settings, &[]),
            };
        // In a file that has gate's hook already, it may be gate's.
        let version = settings.get("version").filter(|_| !text.contains(" hook"));
        empties.extend(version.cloned().map(Empty::Version));
        if !empties.is_empty() {
            record.entry(path.to_owned()).or_insert(empties);
        }
    }
    if record.is_empty() {
        return Ok(());
    }
    records.write_record(&file(site), &record)
}

/// Puts back those that `changes` would remove.
pub fn restore(site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
    for (path, empties) in load(site, changes)? {
        if !changes.actions().any(|(_, edited)| edited == path) {
            continue;
        }
        let before = Changes::default().read_json(&path)?;
        for empty in &empties {
            let keys = match empty {
                Empty::File(text) if changes.read(&path)?.is_none() => {
                    changes.write(&path, text)?;
                    continue;
                }
                Empty::Version(version) if before.get("version") == Some(version) => {
                    changes.edit_json(&path, |root| {
                        if root.get("version").is_none() {
                            root.insert(0, "version", json_input(version));
                        }
                        Ok(())
                    })?;
                    continue;
                }
                Empty::File(_) | Empty::Version(_) => continue,
                Empty::Object(keys) | Empty::List(keys) => keys,
            };
            // One that the user has removed since stays removed.
            let is_still_there = keys
                .iter()
                .try_fold(&before, |value, key| value.get(key))
                .is_some();
            let Some((last, parents)) = keys.split_last().filter(|_| is_still_there) else {
                continue;
            };
            changes.edit_json(&path, |root| {
                let parent = parents
                    .iter()
                    .try_fold(root.clone(), |it, key| object_in(&it, key))?;
                match empty {
                    _ if parent.get(last).is_some() => Ok(()),
                    Empty::List(_) => array_in(&parent, last).map(drop),
                    _ => object_in(&parent, last).map(drop),
                }
            })?;
        }
    }
    Ok(())
}

fn empties_in(value: &Value, keys: &[String]) -> Vec<Empty> {
    match value {
        Value::Array(items) if items.is_empty() => vec![Empty::List(keys.to_vec())],
        Value::Object(members) if members.is_empty() => vec![Empty::Object(keys.to_vec())],
        Value::Object(members) if keys.len() < DEPTH => members
            .iter()
            .flat_map(|(key, value)| empties_in(value, &[keys, std::slice::from_ref(key)].concat()))
            .collect(),
        _ => Vec::new(),
    }
}

fn load(site: &Site, changes: &Changes) -> Result<Record, SetupError> {
    Ok(serde_json::from_value(changes.read_json(&file(site))?).unwrap_or_default())
}

fn file(site: &Site) -> PathBuf {
    site.data_folder().join("empties.json")
}
