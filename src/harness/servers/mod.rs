//! Moves an agent's MCP servers behind the gateway, and back.
//!
//! A server is moved only if it will run as it did, for the same agents and projects and under the
//! same permission rules. Otherwise it stays, and the plan says why. Every edit to an agent's files
//! is noted in a journal, from which it is undone one value at a time, so that later edits survive.

mod canary;
mod document;
mod entry;
mod gate_entry;
mod glob;
mod journal;
mod places;
mod rules;
mod secrets;
mod undo;
mod variables;
mod wrap;
mod yaml;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

pub use entry::Definition;
pub use gate_entry::agent_name;
pub(super) use undo::undo;
pub use wrap::{Plan, Request, ToolLister};

use super::{Agent, Changes, Problem, SetupError, Site, originals};
use journal::{Journal, Move};
use yaml::{Privacy, ServersFile};

/// The user's `servers.yaml`.
fn personal_path() -> Result<PathBuf, SetupError> {
    crate::config::servers_path().ok_or(SetupError::NoHome)
}

/// How an agent's MCP servers stand.
#[derive(Default)]
pub struct Checkup {
    /// The agent has an entry for the gateway.
    pub has_gateway: bool,
    /// A canary came back masked through each such entry.
    pub is_proven: bool,
    pub problems: Vec<Problem>,
}

/// Finds the servers and rules that `gate init --wrap-mcp` would still move or cannot move, and
/// tries the gateway.
pub fn check(agent: Agent, site: &Site) -> Result<Checkup, SetupError> {
    let fix = format!(
        "run `gate init --harness {} --wrap-mcp --yes`",
        agent.name()
    );
    let (changes, mut checkup) = (Changes::default(), Checkup::default());
    let mut programs = BTreeSet::new();
    for place in places::of(agent, site, &changes)? {
        // Three agents read `.mcp.json`, and the user may have only one of them.
        if place.is_shared
            && !agent.folder(site).exists()
            && !places::files(agent, site, None)[0].exists()
        {
            continue;
        }
        let entries = place.entries(&changes)?.into_iter();
        let gateways = entries.filter(|(_, entry)| entry::is_gateway(entry));
        programs.extend(gateways.map(|(_, entry)| entry::command_of(&entry).swap_remove(0)));
    }
    for program in &programs {
        let fault = canary::send(program, site);
        let fault = fault.unwrap_or_else(|error| Some(format!("cannot send a canary: {error}")));
        let fix = format!("check `enabled` and `mcp.redact_tool_results` in the config, and {fix}");
        checkup
            .problems
            .extend(fault.map(|fault| Problem::new(fault, fix)));
    }
    checkup.has_gateway = !programs.is_empty();
    checkup.is_proven = checkup.has_gateway && checkup.problems.is_empty();

    let plan = Plan::wrap(site, &Request::everything(agent), None)?;
    let unwrapped = |name: &str| format!("the MCP server `{name}` is not behind gate");
    for (name, _) in &plan.moved {
        checkup.problems.push(Problem::new(unwrapped(name), &fix));
    }
    for (name, reason) in &plan.staying {
        let fix = "to protect a local server where it is, put `gate mcp --` before its command";
        checkup
            .problems
            .push(Problem::new(format!("{}: {reason}", unwrapped(name)), fix));
    }
    for (_, path) in plan.changes.actions().filter(|_| plan.moved.is_empty()) {
        let what = format!(
            "`{}` has an entry or rule that is out of date for gate",
            path.display()
        );
        checkup.problems.push(Problem::new(what, &fix));
    }
    Ok(checkup)
}

/// Stages a new entry of the servers file at `path`.
pub fn add(
    path: PathBuf,
    name: &str,
    entry: &Value,
    site: &Site,
    changes: &mut Changes,
) -> Result<(), SetupError> {
    let mut file = ServersFile::open(path, changes)?;
    if file.get(name).is_some() {
        let problem = format!("it already has a server `{name}`");
        return Err(SetupError::unusable(&file.path, problem));
    }
    file.set(name, Some(entry))?;
    if file.path == personal_path()? {
        pass_variables(&file, site, changes)?;
    }
    // Last, here and in `remove`, so that an interrupted command can be run again.
    file.save(changes, Privacy::Private)
}

/// Agents that withhold variables must be told of a new server's.
fn pass_variables(
    file: &ServersFile,
    site: &Site,
    changes: &mut Changes,
) -> Result<(), SetupError> {
    let mut journal = Journal::load(site, changes)?;
    for agent in [Agent::Codex, Agent::Gemini] {
        for place in places::of(agent, site, changes)?
            .iter()
            .filter(|place| !place.is_shared)
        {
            let entry = place
                .spot
                .child(gate_entry::NAME)
                .get(changes)
                .unwrap_or_default();
            if entry::is_gateway(&entry) {
                gate_entry::write(place, site, file, &mut journal, changes)?;
            }
        }
    }
    journal.save(site, changes)
}

/// Stages an entry's removal from the servers file at `path`. Uninstalling will not bring it back.
pub fn remove(
    path: PathBuf,
    name: &str,
    site: &Site,
    changes: &mut Changes,
) -> Result<(), SetupError> {
    let mut file = ServersFile::open(path, changes)?;
    file.set(name, None)?;
    let mut journal = Journal::load(site, changes)?;
    if file.path == personal_path()? {
        // A copy of the team's server is remembered, or the next run would make it again.
        let is_removed = |one: &mut Move| one.name == name && !one.is_teams();
        let removed = journal.moves.extract_if(.., is_removed);
        for origin in removed.filter_map(|one| one.origin) {
            originals::forget(site, &origin.spot.file, changes)?;
        }
    }
    journal.save(site, changes)?;
    file.save(changes, Privacy::Private)
}
