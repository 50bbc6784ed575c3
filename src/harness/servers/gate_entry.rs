//! The one entry that an agent keeps: the gateway's.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::document::{members, strings};
use super::entry;
use super::journal::{Journal, Move};
use super::places::Place;
use super::variables::{self, WORKSPACE};
use super::yaml::ServersFile;
use crate::gateway::{PRIVATE_VARIABLES, exposed_name};
use crate::harness::{Agent, Changes, SetupError, Site};

pub const NAME: &str = "gate";

/// For `--agent` in `.mcp.json`, which three agents read.
const WHICHEVER_AGENT: &str = "auto";
/// The least time that the gateway is given for a call once any server has a limit of its own,
/// which the gateway then keeps.
const GENEROUS_TIMEOUT_MS: u64 = 600_000;
/// What Codex and Gemini give to every server anyway.
const COMMON_VARIABLES: &str = "HOME PATH USER LOGNAME SHELL LANG LC_ALL TERM TMPDIR TZ PWD";
/// Codex's approval modes, from the one that asks least.
const APPROVAL_MODES: [&str; 4] = ["approve", "auto", "writes", "prompt"];

/// The agent that `--agent` names. Two of the three that read `.mcp.json` mark the environment of
/// their servers.
pub fn agent_name(given: String) -> String {
    let is_set = |name| std::env::var_os(name).is_some();
    let agent = match given == WHICHEVER_AGENT {
        false => return given,
        true if is_set("COPILOT_CLI_BINARY_VERSION") => Agent::Copilot,
        true if is_set("CLAUDECODE") => Agent::ClaudeCode,
        true => Agent::CodeBuddy,
    };
    agent.name().to_owned()
}

/// Makes the entry at `place`, or brings it up to date. Keys that the user added to it stay.
pub fn write(
    place: &Place,
    site: &Site,
    servers: &ServersFile,
    journal: &mut Journal,
    changes: &mut Changes,
) -> Result<(), SetupError> {
    let spot = place.spot.child(NAME);
    let current = spot.get(changes)?;
    let concerns = |one: &&Move| {
        one.is_for(place.agent)
            && (one.project.is_none() || one.project == place.project)
            && servers.get(&one.name).is_some()
    };
    let moves: Vec<&Move> = journal.moves.iter().filter(concerns).collect();
    let mut wanted = launch(place, site, &current);
    pass_variables(place.agent, site, servers, &current, &mut wanted);
    carry_settings(place, &moves, &current, &mut wanted);
    if current.is_null() {
        return journal.set(&spot, &wanted, None, changes);
    }
    // A teammate's entry is left as it is, but for what this user's servers need of it.
    let mut pending = vec![(spot, &wanted)];
    while let Some((spot, value)) = pending.pop() {
        match value {
            Value::Object(inner) => pending.extend(inner.iter().map(|(k, v)| (spot.child(k), v))),
            _ => journal.set(&spot, value, None, changes)?,
        }
    }
    Ok(())
}

fn launch(place: &Place, site: &Site, current: &Value) -> Value {
    let program = match place.is_shared {
        true => NAME.into(),
        false => site.gate.to_string_lossy(),
    };
    let mut arguments = entry::command_of(current);
    arguments.drain(..arguments.len().min(1));
    if arguments.is_empty() {
        arguments.push("mcp".to_owned());
    }
    let readers = place.readers();
    if !arguments.iter().any(|word| word.starts_with("--agent")) {
        let agent = if readers.len() > 1 {
            WHICHEVER_AGENT
        } else {
            place.agent.name()
        };
        arguments.extend(["--agent", agent].map(str::to_owned));
    }
    let mut entry = json!({ "command": program, "args": arguments });
    match place.agent {
        Agent::OpenCode => {
            arguments.insert(0, program.into_owned());
            entry = json!({ "type": "local", "command": arguments });
        }
        Agent::Copilot if readers.len() == 1 && current.is_null() => {
            entry["type"] = "local".into();
            entry["tools"] = json!(["*"]);
        }
        _ => {}
    }
    entry
}

/// Codex and Gemini give a server only the secrets that its entry names. The gateway needs them
/// all, and is told to be as sparing.
fn pass_variables(
    agent: Agent,
    site: &Site,
    servers: &ServersFile,
    current: &Value,
    entry: &mut Value,
) {
    let mut names = BTreeSet::new();
    for (_, server) in servers.all() {
        let agents = &server["agents"];
        if agents.is_null() || strings(agents).any(|name| name == agent.name()) {
            variables::collect(server, &mut names);
        }
    }
    names.retain(|name| !COMMON_VARIABLES.split(' ').any(|common| common == name));
    let private = Vec::from_iter(names.iter().cloned()).join(",");
    match agent {
        Agent::Codex => {
            names.extend(
                site.variable("GATE_CONFIG")
                    .map(|_| "GATE_CONFIG".to_owned()),
            );
            let known: Vec<&str> = strings(&current["env_vars"]).collect();
            let added = names
                .iter()
                .map(String::as_str)
                .filter(|name| !known.contains(name));
            let all: Vec<&str> = known.iter().copied().chain(added).collect();
            if !all.is_empty() {
                entry["env_vars"] = all.into();
            }
        }
        Agent::Gemini => {
            for name in names.iter().filter(|name| current["env"][*name].is_null()) {
                entry["env"][name] = variables::optional(name).into();
            }
        }
        Agent::Cursor if names.contains(WORKSPACE) => {
            entry["env"][WORKSPACE] = "${workspaceFolder}".into();
            return;
        }
        _ => return,
    }
    if !private.is_empty() {
        entry["env"][PRIVATE_VARIABLES] = private.into();
    }
}

/// Settings that the agent applies to a whole entry, and Codex's approvals, which live in it.
fn carry_settings(place: &Place, moves: &[&Move], current: &Value, entry: &mut Value) {
    let originals = || {
        moves
            .iter()
            .filter_map(|one| Some((one, &one.origin.as_ref()?.entry)))
    };
    let longest = originals()
        .filter_map(|(_, original)| entry::timeout(original))
        .max();
    let longest = longest.map(|time| time.max(GENEROUS_TIMEOUT_MS));
    if let Some(time) = longest.filter(|time| Some(*time) > entry::timeout(current)) {
        match place.agent {
            Agent::Codex => entry["tool_timeout_sec"] = time.div_ceil(1000).into(),
            Agent::OpenCode if place.spot.keys.len() > 1 => {
                entry["timeout"]["execution"] = time.into()
            }
            Agent::Gemini | Agent::Copilot | Agent::OpenCode => entry["timeout"] = time.into(),
            Agent::ClaudeCode | Agent::CodeBuddy | Agent::Cursor => {}
        }
    }
    let mut keep = |key: &str, value: Value| {
        if current[key].is_null() {
            entry[key] = value;
        }
    };
    if originals().any(|(_, original)| original["required"] == true) {
        keep("required", true.into());
    }
    if originals().any(|(_, original)| original["codemode"] == false) {
        keep("codemode", false.into());
    }
    if place.agent != Agent::Codex {
        return;
    }
    // One default has to serve for all, so it is the one that asks most.
    const DEFAULT: &str = "default_tools_approval_mode";
    let strictness = |entry: &Value| {
        let mode = entry[DEFAULT].as_str().unwrap_or("auto");
        APPROVAL_MODES
            .iter()
            .position(|known| *known == mode)
            .unwrap_or(APPROVAL_MODES.len() - 1)
    };
    let strictest = originals().map(|(_, original)| strictness(original)).max();
    if let Some(level) = strictest.filter(|level| *level > strictness(current).max(1)) {
        entry[DEFAULT] = APPROVAL_MODES[level].into();
    }
    for (one, original) in originals() {
        for (tool, settings) in members(&original["tools"]) {
            let name = exposed_name(&one.name, tool);
            if current["tools"][&name].is_null() {
                entry["tools"][&name] = settings.clone();
            }
        }
    }
}
