//! One name for each server, and one entry for a server that several agents or projects have.

use std::path::Path;

use serde_json::Value;

use super::Planner;
use crate::harness::servers::document::strings;
use crate::harness::servers::entry::Definition;

/// The keys of a definition that say who gets the server, rather than what it is.
const AUDIENCE: [&str; 4] = ["agents", "projects", "except_projects", "enabled"];
/// The gateway cuts a longer name in some of its tools' names, and no one rule would cover those.
const LONGEST_NAME: usize = 20;

impl Planner<'_> {
    /// A free name for the server, or that of its twin, and the entry to write under it.
    pub(super) fn name_for(
        &self,
        old: &str,
        project: Option<&Path>,
        entry: Value,
    ) -> (String, Value) {
        let folder = project
            .and_then(Path::file_name)
            .map(|name| name.to_string_lossy());
        let suffixes = [
            String::new(),
            format!(
                "-{}",
                short(folder.as_deref().unwrap_or(self.agent.name()), 8)
            ),
        ];
        let suffixes = suffixes
            .into_iter()
            .chain((2..).map(|number| format!("-{number}")));
        let mut names = suffixes.map(|suffix| short(old, LONGEST_NAME - suffix.len()) + &suffix);
        let found = names.find_map(|name| match self.personal.get(&name) {
            Some(known) => Some((name, merged(known, &entry)?)),
            None => Some((name, entry.clone())),
        });
        found.expect("some number is free")
    }
}

/// A name that the gateway offers as it is.
fn short(name: &str, longest: usize) -> String {
    let respelled = name
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
        .replace("__", "-");
    let cut = respelled[..respelled.len().min(longest)].trim_matches(['-', '_']);
    if cut.is_empty() { "server" } else { cut }.to_owned()
}

/// An entry without the keys that say who gets it and how it is masked.
pub fn essence(entry: &Value) -> Definition {
    let mut definition = entry.as_object().cloned().unwrap_or_default();
    definition.retain(|key, _| !AUDIENCE.contains(&key.as_str()) && key != "hash_values");
    definition
}

pub fn union(left: &Value, right: &Value) -> Value {
    let added = strings(right).filter(|item| !strings(left).any(|known| known == *item));
    strings(left).chain(added).collect()
}

/// One entry for both, if they are the same server and it would reach nobody new.
pub fn merged(known: &Value, new: &Value) -> Option<Value> {
    let differing: Vec<&str> = AUDIENCE
        .into_iter()
        .filter(|key| known[key] != new[key])
        .collect();
    let includes = |key: &&str| {
        matches!(*key, "agents" | "projects")
            && (known[key].is_null()
                || !new[key].is_null() && union(&known[key], &new[key]) == known[key])
    };
    let mut entry = known.clone();
    match differing[..] {
        _ if essence(known) != essence(new) => return None,
        _ if differing.iter().all(includes) => {}
        [key @ ("agents" | "projects")] if !new[key].is_null() => {
            entry[key] = union(&known[key], &new[key])
        }
        _ => return None,
    }
    Some(entry)
}
