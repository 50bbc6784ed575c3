//! Gives agents their servers back.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::Value;

use super::document::{Spot, members};
use super::entry::{self, Definition};
use super::gate_entry::NAME;
use super::journal::{Change, Edit, Journal, Move, Origin};
use super::wrap::essence;
use super::yaml::{Privacy, ServersFile};
use super::{places, rules};
use crate::harness::{Agent, Changes, SetupError, Site, toml};

/// What is left to do after the agents' files have been written, and what the user should know.
#[derive(Default)]
pub struct Undone {
    /// The edits to the servers files and the journal, which must come last.
    pub lists: Changes,
    pub notes: Vec<String>,
    /// Files that do not parse. A later run can still undo what was done to them.
    pub left_alone: Vec<SetupError>,
}

/// Stages the return of every moved server and the removal of gate's entries and rules.
pub fn undo(site: &Site, changes: &mut Changes) -> Result<Undone, SetupError> {
    let mut journal = Journal::load(site, changes)?;
    let mut personal = ServersFile::open(super::personal_path()?, changes)?;
    let mut undone = Undone::default();

    let origins = journal.moves.iter().filter_map(|one| one.origin.as_ref());
    let spots = origins
        .map(|origin| &origin.spot)
        .chain(journal.edits.iter().map(|edit| &edit.spot));
    let mut unreadable: Vec<PathBuf> = Vec::new();
    for spot in spots {
        if !unreadable.contains(&spot.file)
            && let Err(error) = changes.read_settings(&spot.file)
        {
            undone.left_alone.push(error);
            unreadable.push(spot.file.clone());
        }
    }
    let is_stuck = |one: &Move| {
        one.origin
            .as_ref()
            .is_some_and(|o| unreadable.contains(&o.spot.file))
    };
    let (stuck, moves): (Vec<Move>, Vec<Move>) = journal.moves.drain(..).partition(is_stuck);
    let (stuck_edits, edits): (Vec<Edit>, Vec<Edit>) = journal
        .edits
        .drain(..)
        .partition(|edit| unreadable.contains(&edit.spot.file));

    // Names that must stay in `servers.yaml`, since it has something that no agent gets back.
    let mut kept: BTreeSet<&str> = stuck.iter().map(|one| &*one.name).collect();
    // A JSON entry goes back to the index that it was cut from, and a TOML one to the end.
    let is_toml = |one: &&Move| {
        one.origin
            .as_ref()
            .is_some_and(|o| toml::is_toml(&o.spot.file))
    };
    let (in_toml, in_json): (Vec<&Move>, Vec<&Move>) = moves.iter().partition(is_toml);
    for one in in_json.into_iter().rev().chain(in_toml) {
        let current = personal.get(&one.name);
        let was_removed = current.is_none() && !personal.is_blank();
        let current = current.map_or_else(|| one.definition.clone(), essence);
        let is_whole = match &one.origin {
            Some(origin) if !was_removed => restore(one, origin, &current, changes)?,
            _ => current == one.definition,
        };
        if !is_whole {
            kept.insert(&one.name);
        }
    }
    edits
        .iter()
        .rev()
        .try_for_each(|edit| revert(edit, changes))?;
    for &agent in Agent::value_variants() {
        // What does not parse has been reported, or was never touched.
        for rule in rules::read(agent, site, changes).unwrap_or_default() {
            moves
                .iter()
                .try_for_each(|one| rules::translate_back(&rule, one, changes))?;
        }
        for place in places::of(agent, site, changes).unwrap_or_default() {
            for (name, entry) in place.entries(changes).unwrap_or_default() {
                unwrap(&place.spot.child(&name), &entry, changes)?;
                if name == NAME && entry::is_gateway(&entry) && !place.is_shared {
                    place.spot.child(NAME).remove(changes)?;
                }
            }
        }
    }

    for one in &moves {
        if let Some((path, name)) = one.origin.as_ref().and_then(|o| o.shared_as.as_ref()) {
            let mut team = ServersFile::open(path.clone(), &undone.lists)?;
            if team
                .get(name)
                .is_some_and(|entry| essence(entry) == one.definition)
            {
                team.set(name, None)?;
                team.save(&mut undone.lists, Privacy::Undone)?;
            }
        }
        if !kept.contains(&*one.name) {
            personal.set(&one.name, None)?;
        }
    }
    personal.save(&mut undone.lists, Privacy::Undone)?;
    for (name, _) in personal.all() {
        let path = personal.path.display();
        undone.notes.push(format!(
            "`{name}` stays in `{path}`, as no agent got all of it back."
        ));
    }
    journal
        .translated
        .retain(|rule| unreadable.contains(&rule.spot.file));
    (journal.moves, journal.edits) = (stuck, stuck_edits);
    journal.save(site, &mut undone.lists)?;
    Ok(undone)
}

/// Puts an entry back, with what the user has changed in `servers.yaml` since. False if the agent
/// does not get all of `current`.
fn restore(
    one: &Move,
    origin: &Origin,
    current: &Definition,
    changes: &mut Changes,
) -> Result<bool, SetupError> {
    let spot = &origin.spot;
    let present = spot.get(changes)?;
    if !present.is_null() {
        return Ok(present == origin.entry && *current == one.definition);
    }
    // The project is gone.
    if !one
        .project
        .as_ref()
        .is_none_or(|project| project.exists() || !spot.file.starts_with(project))
    {
        return Ok(true);
    }
    spot.paste(&origin.cutting, changes)?;
    unwrap(spot, &origin.entry, changes)?;
    let agent = one
        .agents
        .first()
        .and_then(|name| Agent::from_str(name, false).ok());
    // A later change may be a secret, which must not reach a shared file.
    let Some(agent) = agent.filter(|_| origin.shared_as.is_none() && *current != one.definition)
    else {
        return Ok(*current == one.definition);
    };
    let restored = spot.get(changes)?;
    let mut edited = restored.clone();
    for (key, value) in current
        .iter()
        .filter(|(key, value)| one.definition.get(*key) != Some(value))
    {
        match (agent, key.as_str()) {
            (Agent::OpenCode, "command" | "args") => {
                edited["command"] = entry::command_of(&current.clone().into()).into()
            }
            (Agent::OpenCode, "env") => edited["environment"] = value.clone(),
            (Agent::Codex, "headers") => edited["http_headers"] = value.clone(),
            (Agent::Gemini, "url") if !restored["httpUrl"].is_null() => {
                edited["httpUrl"] = value.clone()
            }
            (_, "command" | "args" | "env" | "cwd" | "url" | "headers") => {
                edited[key] = value.clone()
            }
            _ => {}
        }
    }
    // The changes are taken only if they mean to the agent what they meant to gate.
    let meaning = entry::translate(agent, &edited).unwrap_or_default();
    let is_faithful = |key: &&str| meaning.get(*key) == current.get(*key);
    if ["command", "args", "env", "cwd", "url", "headers"]
        .iter()
        .all(is_faithful)
    {
        for (key, value) in members(&edited).filter(|(key, value)| restored[key] != **value) {
            spot.child(key).set(value, None, changes)?;
        }
    }
    Ok(meaning == *current)
}

/// Takes `gate mcp --` from the front of an entry's command.
fn unwrap(spot: &Spot, entry: &Value, changes: &mut Changes) -> Result<(), SetupError> {
    let words = entry::command_of(entry);
    match entry::wrapped_command(&words) {
        Some(inner) if entry["command"].is_array() => {
            spot.child("command").set(&inner.into(), None, changes)
        }
        Some([program, arguments @ ..]) => {
            spot.child("command")
                .set(&program.as_str().into(), None, changes)?;
            spot.child("args").set(&arguments.into(), None, changes)
        }
        _ => Ok(()),
    }
}

fn revert(edit: &Edit, changes: &mut Changes) -> Result<(), SetupError> {
    let spot = &edit.spot;
    match &edit.change {
        Change::Inserted(item) => spot.withdraw(item, changes)?,
        Change::Replaced(_) if spot.get(changes)?.is_null() => {}
        Change::Replaced(Value::Null) => spot.remove(changes)?,
        Change::Replaced(before) => spot.set(before, None, changes)?,
    }
    spot.prune(edit.depth, changes)
}
