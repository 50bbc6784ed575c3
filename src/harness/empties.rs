//! The empty files, objects and lists that were the user's before gate put something in them.
//!
//! Uninstalling removes whatever it empties. This record is how the user's own come back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::changes::{array_in, object_in};
use super::{Changes, SetupError, Site};

/// gate writes no deeper than `hooks` and an event's list.
const DEPTH: usize = 2;

#[derive(Serialize, Deserialize)]
enum Empty {
    /// With its text, which is blank or `{}`.
    File(String),
    Object(Vec<String>),
    List(Vec<String>),
}

type Record = BTreeMap<PathBuf, Vec<Empty>>;

/// Records what is empty now in the JSON files that `changes` is about to edit for the first time.
pub fn note(site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
    let mut record = load(site, changes)?;
    let is_json = |path: &&std::path::Path| {
        path.extension()
            .is_some_and(|it| it == "json" || it == "jsonc")
    };
    let edited = changes.actions().filter(|(verb, _)| *verb == "update");
    let on_disk = Changes::default();
    for path in edited.map(|(_, path)| path).filter(is_json) {
        let text = on_disk.read(path)?.unwrap_or_default();
        let empties =
            match text.trim_matches(|it: char| it.is_whitespace() || "{}\u{feff}".contains(it)) {
                "" => vec![Empty::File(text)],
                _ => empties_in(&on_disk.read_json(path)?, &[]),
            };
        if !empties.is_empty() {
            record.entry(path.to_owned()).or_insert(empties);
        }
    }
    if record.is_empty() {
        return Ok(());
    }
    let text = serde_json::to_string_pretty(&record);
    changes.write(
        &file(site),
        text.map_err(|error| SetupError::unusable(&file(site), error))?,
    )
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
                Empty::File(_) => continue,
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
