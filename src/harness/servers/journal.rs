//! The record of what wrapping did to agents' files. It holds their entries, secrets included, so
//! only its owner can read it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Cutting, Spot};
use super::entry::Definition;
use crate::harness::{Changes, SetupError, Site};

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    pub moves: Vec<Move>,
    /// In the order in which they were made.
    pub edits: Vec<Edit>,
    /// The rules that have been given a counterpart, which the user is then free to delete.
    pub translated: Vec<Translated>,
}

/// One server that is now in `servers.yaml`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Move {
    pub agents: Vec<String>,
    /// The project that had it, if it was not the user's everywhere.
    pub project: Option<PathBuf>,
    /// What the agent called it.
    pub old_name: String,
    pub name: String,
    /// As first written, without `agents` and the like.
    pub definition: Definition,
    /// None for a copy of a server that a teammate moved.
    pub origin: Option<Origin>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub spot: Spot,
    pub entry: Value,
    pub cutting: Cutting,
    /// The team's servers file, and the name there, if the entry came from a shared file.
    pub shared_as: Option<(PathBuf, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Edit {
    pub spot: Spot,
    /// How many of the spot's keys existed before.
    pub depth: usize,
    pub change: Change,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// A key was set, which had this value or `Null`.
    Replaced(Value),
    /// This item was added to a list.
    Inserted(Value),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Translated {
    pub server: String,
    pub spot: Spot,
    pub rule: Value,
}

impl Move {
    /// Whether a rule that holds in `project`, or everywhere, can concern this server.
    pub fn is_ruled_from(&self, project: Option<&Path>) -> bool {
        project.is_none() || self.project.is_none() || self.project.as_deref() == project
    }

    pub fn is_teams(&self) -> bool {
        self.origin
            .as_ref()
            .is_none_or(|origin| origin.shared_as.is_some())
    }

    pub fn is_for(&self, agent: crate::harness::Agent) -> bool {
        self.agents.iter().any(|name| name == agent.name())
    }
}

impl Journal {
    fn path(site: &Site) -> PathBuf {
        site.data_folder().join("wrapped-servers.json")
    }

    pub fn load(site: &Site, changes: &Changes) -> Result<Self, SetupError> {
        let path = Self::path(site);
        let Some(text) = changes.read(&path)? else {
            return Ok(Self::default());
        };
        serde_json::from_str(&text).map_err(|error| {
            SetupError::unusable(&path, format!("it is damaged on line {}", error.line()))
        })
    }

    pub fn save(&self, site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
        let path = Self::path(site);
        if self.moves.is_empty() && self.edits.is_empty() {
            return changes.remove(&path);
        }
        changes.write_record(&path, self)
    }

    /// Notes that the value at `spot` is about to change, unless its first value is known already.
    pub fn remember(&mut self, spot: &Spot, changes: &Changes) -> Result<(), SetupError> {
        let covers = |edit: &Edit| {
            matches!(edit.change, Change::Replaced(_))
                && edit.spot == spot.ancestor(edit.spot.keys.len())
        };
        if !self.edits.iter().any(covers) {
            self.edits.push(Edit {
                spot: spot.clone(),
                depth: spot.existing_depth(changes)?,
                change: Change::Replaced(spot.get(changes)?),
            });
        }
        Ok(())
    }

    /// As [`Spot::set`], to be undone.
    pub fn set(
        &mut self,
        spot: &Spot,
        value: &Value,
        after: Option<&str>,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        if spot.get(changes)? == *value {
            return Ok(());
        }
        self.remember(spot, changes)?;
        spot.set(value, after, changes)
    }

    /// As [`Spot::insert`], to be undone. An item that is there already stays the user's.
    pub fn insert(
        &mut self,
        spot: &Spot,
        value: &Value,
        after: Option<&Value>,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        if spot.items(changes)?.contains(value) {
            return Ok(());
        }
        let change = Change::Inserted(value.clone());
        self.edits
            .retain(|edit| edit.spot != *spot || edit.change != change);
        self.edits.push(Edit {
            spot: spot.clone(),
            depth: spot.existing_depth(changes)?,
            change,
        });
        spot.insert(value, after, changes)
    }
}
