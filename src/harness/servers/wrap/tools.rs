//! What a server offers, which only starting it can tell.

use std::collections::HashMap;

use serde_json::Value;

use super::Planner;
use crate::harness::servers::entry::command_of;

/// Starts a server of `servers.yaml`, and gives the name and the definition of each of its tools.
pub type ToolLister<'a> = &'a dyn Fn(&str, &Value) -> Option<Vec<(String, String)>>;

/// Parts of the names of database servers and their packages.
const DATABASES: [&str; 12] = [
    "sql",
    "postgres",
    "maria",
    "duck",
    "dbhub",
    "snowflake",
    "bigquery",
    "databricks",
    "clickhouse",
    "supabase",
    "oracle",
    "database",
];

/// Asks each server once at most.
pub struct Tools<'a> {
    lister: Option<ToolLister<'a>>,
    known: HashMap<String, Option<Vec<(String, String)>>>,
}

impl<'a> Tools<'a> {
    /// Without a `lister`, no server is started.
    pub fn new(lister: Option<ToolLister<'a>>) -> Self {
        let known = HashMap::new();
        Self { lister, known }
    }

    pub fn asks(&self) -> bool {
        self.lister.is_some()
    }

    fn of(&mut self, server: &str, entry: &Value) -> Option<&[(String, String)]> {
        let list = || self.lister?(server, entry);
        self.known
            .entry(server.to_owned())
            .or_insert_with(list)
            .as_deref()
    }

    pub fn names(&mut self, server: &str, entry: &Value) -> Option<Vec<String>> {
        let tools = self.of(server, entry)?.iter();
        Some(tools.map(|(name, _)| name.clone()).collect())
    }
}

impl Planner<'_> {
    /// With no SQL, an agent cannot go by a row's id, and has to pass masked values back to act on
    /// them. A repository's server is not started to find out, as the user may never have run it.
    pub(super) fn choose_hashing(&mut self, name: &str, entry: &mut Value, is_shared: bool) {
        let may_start = !is_shared && entry["url"].is_null();
        let has_sql = match may_start.then(|| self.tools.of(name, entry)).flatten() {
            Some(tools) => tools.iter().any(|(name, definition)| {
                name == "query" || definition.to_lowercase().contains("sql")
            }),
            None => {
                let words = format!("{name} {} {}", command_of(entry).join(" "), entry["url"]);
                let words = words.to_lowercase();
                let mut parts = words.split(|character: char| !character.is_alphanumeric());
                DATABASES.iter().any(|part| words.contains(part))
                    || parts.any(|part| matches!(part, "db" | "pg"))
            }
        };
        if !has_sql {
            entry["hash_values"] = true.into();
        }
        if may_start && !self.tools.asks() {
            self.plan.notes.insert(
                "Applying starts each local server once, and sets `hash_values` for those with no \
                 SQL tool. This plan guesses by their names."
                    .to_owned(),
            );
        }
    }
}
