//! The `tools:` section: programs to protect beside the built-in ones, and programs to leave alone.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::yaml::read_bytes;
use super::{TEAM_CONFIG, TeamFile, config_path, default_if_null};

/// The entry that stands for every program without one of its own.
const EVERY_PROGRAM: &str = "*";

/// The user's entries, by a program's base name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Tools(BTreeMap<String, Entry>);

impl Tools {
    /// The settings of a program that the user listed and did not switch off.
    pub fn get(&self, program: &str) -> Option<&ToolConfig> {
        self.0.get(program)?.0.as_ref()
    }

    /// Whether the user asked for `program` to be protected or left alone. `None` leaves it to the
    /// built-in list.
    pub fn protects(&self, program: &str) -> Option<bool> {
        match self.0.get(program) {
            Some(entry) => Some(entry.0.is_some()),
            None => self.protects_everything().then_some(true),
        }
    }

    /// Each entry, with `None` for a program that is left alone.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Option<&ToolConfig>)> {
        self.0
            .iter()
            .map(|(name, entry)| (name.as_str(), entry.0.as_ref()))
    }

    pub(super) fn set(&mut self, program: &str, tool: Option<ToolConfig>) {
        self.0.insert(program.to_owned(), Entry(tool));
    }

    /// Whether `"*": true` is set.
    pub fn protects_everything(&self) -> bool {
        self.get(EVERY_PROGRAM).is_some()
    }

    /// The entries that a config which does not load may have meant: every key in its files is
    /// taken for a program to protect, so that a typing mistake switches nothing off.
    pub fn salvage(directory: &Path) -> Self {
        let own = config_path().and_then(|path| read_bytes(&path).ok()?);
        let teams = TeamFile::find(TEAM_CONFIG, directory).ok().flatten();
        let files: Vec<_> = own
            .into_iter()
            .chain(teams.map(|file| file.bytes))
            .collect();
        let text = String::from_utf8_lossy(&files.join(&b'\n')).replace('\0', "");
        let code = text.lines().filter_map(|line| line.split('#').next());
        let keys = code
            .flat_map(|line| line.split([' ', '\t', '{', ',']))
            .filter_map(|word| Some(word.split_once(':')?.0.trim_matches(['"', '\''])))
            .filter(|key| !key.is_empty());
        let protected = |key: &str| (key.to_owned(), Entry(Some(ToolConfig::default())));
        Self(keys.map(protected).collect())
    }

    /// The programs that the user listed and did not switch off.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|(name, entry)| entry.0.is_some() && *name != EVERY_PROGRAM)
            .map(|(name, _)| name.as_str())
    }
}

/// How one program takes its SQL, and how `gate run` starts it.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    /// The flag that holds the SQL, as `flag value` or `flag=value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql_arg: Option<String>,
    /// A program to run instead when `sql_arg` is present; it gets the SQL as `--sql`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_tool: Option<String>,
    /// The flag's value is JSON, and this is the dotted path to the SQL in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_sql_path: Option<String>,
    /// A shell command that stdout goes through before redaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipe: Option<String>,
    /// Appended to the arguments.
    #[serde(deserialize_with = "default_if_null")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extra_args: Vec<String>,
}

/// `false`, or else `true`, nothing or a [`ToolConfig`].
#[derive(Clone, Debug)]
struct Entry(Option<ToolConfig>);

// By hand, since an untagged enum would lose the name and line of a misspelt key.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("`true`, `false`, or the tool's settings")
    }

    fn visit_bool<E>(self, protected: bool) -> Result<Entry, E> {
        Ok(Entry(protected.then(ToolConfig::default)))
    }

    fn visit_unit<E>(self) -> Result<Entry, E> {
        Ok(Entry(Some(ToolConfig::default())))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        ToolConfig::deserialize(MapAccessDeserializer::new(map)).map(|tool| Entry(Some(tool)))
    }
}
