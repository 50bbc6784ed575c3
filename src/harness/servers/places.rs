//! Where each agent keeps its MCP servers, and where it notes that one is switched off.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::document::{Spot, members, strings};
use crate::harness::{Agent, Changes, SetupError, Site};

/// One table of servers.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The agent whose format it has.
    pub agent: Agent,
    pub spot: Spot,
    /// The project that it applies to, if not to all.
    pub project: Option<PathBuf>,
    /// The file is a repository's, which others read too.
    pub is_shared: bool,
}

impl Place {
    pub fn entries(&self, changes: &Changes) -> Result<Vec<(String, Value)>, SetupError> {
        let table = self.spot.get(changes)?;
        // OpenCode 2 keeps its own table, and settings, where OpenCode 1 has servers.
        let is_server = |name: &str, entry: &Value| {
            let is_reserved =
                self.agent == Agent::OpenCode && ["servers", "timeout"].contains(&name);
            entry.is_object() && (!is_reserved || entry["type"].is_string())
        };
        let servers = members(&table).filter(|(name, entry)| is_server(name, entry));
        Ok(servers
            .map(|(name, entry)| (name.clone(), entry.clone()))
            .collect())
    }

    /// Of two entries with one name, the agent takes the one of higher rank.
    pub fn rank(&self) -> u8 {
        match (&self.project, self.is_shared) {
            (None, _) => 0,
            (Some(_), true) => 1,
            (Some(_), false) => 2,
        }
    }

    /// The agents that read it.
    pub fn readers(&self) -> Vec<Agent> {
        match self.is_shared && self.spot.file.ends_with(".mcp.json") {
            true => vec![Agent::ClaudeCode, Agent::Copilot, Agent::CodeBuddy],
            false => vec![self.agent],
        }
    }
}

/// Claude Code's state file.
pub fn claude_state(site: &Site) -> PathBuf {
    let folder = site.variable("CLAUDE_CONFIG_DIR");
    folder.unwrap_or(site.home.clone()).join(".claude.json")
}

/// The current project, and the others that the agent or gate keeps a list of.
pub fn projects(agent: Agent, site: &Site, changes: &Changes) -> Result<Vec<PathBuf>, SetupError> {
    let list = match agent {
        Agent::ClaudeCode => Spot::new(claude_state(site), &["projects"]).get(changes)?,
        _ => Value::Null,
    };
    let mut projects: Vec<PathBuf> = members(&list).map(|(path, _)| path.into()).collect();
    projects.extend(crate::harness::projects(site, changes)?);
    projects.push(site.project.clone());
    projects.sort();
    projects.dedup();
    Ok(projects)
}

/// The files in which the agent keeps servers, for the user or else for `project`.
pub fn files(agent: Agent, site: &Site, project: Option<&Path>) -> Vec<PathBuf> {
    let (user, shared): (&[&str], &[&str]) = match agent {
        Agent::ClaudeCode if project.is_none() => return vec![claude_state(site)],
        Agent::ClaudeCode => (&[], &[".mcp.json"]),
        Agent::Codex => (&["config.toml"], &[".codex/config.toml"]),
        Agent::Gemini => (&["settings.json"], &[".gemini/settings.json"]),
        Agent::Copilot => (&["mcp-config.json"], &[".mcp.json", ".github/mcp.json"]),
        Agent::OpenCode => (
            &["opencode.json", "opencode.jsonc", "config.json"],
            &[
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ],
        ),
        Agent::CodeBuddy => (
            &[".mcp.json", "mcp.json", "../.codebuddy.json"],
            &[".mcp.json", "mcp.json"],
        ),
        Agent::Cursor => (&["mcp.json"], &[".cursor/mcp.json"]),
    };
    let in_folder = |name: &&str| match name.strip_prefix("../") {
        Some(name) => site.home.join(name),
        None => agent.folder(site).join(name),
    };
    let user: Vec<PathBuf> = user.iter().map(in_folder).collect();
    let Some(project) = project else {
        return user;
    };
    // In the home folder, the project's file is the user's.
    let shared = shared.iter().map(|name| project.join(name));
    shared.filter(|file| !user.contains(file)).collect()
}

/// The agent's places, from the lowest rank to the highest. The first is the user's main one.
pub fn of(agent: Agent, site: &Site, changes: &Changes) -> Result<Vec<Place>, SetupError> {
    let tables: &[&[&str]] = match agent {
        Agent::Codex => &[&["mcp_servers"]],
        Agent::OpenCode => &[&["mcp"], &["mcp", "servers"]],
        _ => &[&["mcpServers"]],
    };
    let mut places = Vec::new();
    for project in [None, Some(site.project.as_path())] {
        let all = files(agent, site, project);
        let mut existing: Vec<&PathBuf> = all.iter().filter(|file| file.exists()).collect();
        if existing.is_empty() {
            existing.extend(all.first());
        }
        // These read only the first file that exists.
        if matches!(agent, Agent::Copilot | Agent::CodeBuddy) {
            existing.truncate(1);
        }
        for (file, keys) in existing
            .iter()
            .flat_map(|file| tables.iter().map(move |k| (file, k)))
        {
            places.push(Place {
                agent,
                spot: Spot::new(*file, keys),
                project: project.map(Path::to_owned),
                is_shared: project.is_some(),
            });
        }
    }
    if matches!(agent, Agent::ClaudeCode | Agent::CodeBuddy) {
        let file = places[0].spot.file.clone();
        let state = changes.read_settings(&file)?;
        let with_servers = members(&state["projects"])
            .filter(|(_, project)| members(&project["mcpServers"]).next().is_some());
        places.extend(with_servers.map(|(path, _)| Place {
            agent,
            spot: Spot::new(&file, &["projects", path, "mcpServers"]),
            project: Some(path.into()),
            is_shared: false,
        }));
    }
    Ok(places)
}

/// Where an agent does not run a server that it has an entry for.
#[derive(Default)]
pub struct SwitchedOff {
    pub everywhere: bool,
    pub in_projects: Vec<PathBuf>,
}

/// What `agent` has noted, outside the entry itself, of the server `name` at `place`.
pub fn switched_off(
    agent: Agent,
    place: &Place,
    name: &str,
    site: &Site,
    changes: &Changes,
) -> Result<SwitchedOff, SetupError> {
    let read = |file: PathBuf| changes.read_settings(&file);
    let lists = |list: &Value| strings(list).any(|listed| listed == name);
    let folder = agent.folder(site);
    let mut off = SwitchedOff::default();
    match agent {
        Agent::ClaudeCode => {
            let state = read(claude_state(site))?;
            for project in projects(agent, site, changes)? {
                let own = &state["projects"][&*project.to_string_lossy()];
                let mut is_off = lists(&own["disabledMcpServers"]);
                if place.is_shared && project == site.project {
                    is_off |= lists(&own["disabledMcpjsonServers"]);
                    for file in settings(agent, site, &project) {
                        is_off |= lists(&read(file)?["disabledMcpjsonServers"]);
                    }
                }
                // Other projects' files are not moved now, but may override the server all the same.
                let shared = read(project.join(".mcp.json")).unwrap_or_default();
                is_off |= place.project.is_none() && shared["mcpServers"][name].is_object();
                off.in_projects.extend(is_off.then_some(project));
            }
        }
        Agent::Gemini => {
            let bars = |settings: Value| {
                let allowed = &settings["mcp"]["allowed"];
                let is_limited = strings(allowed).next().is_some();
                let admits = lists(allowed) || strings(allowed).any(|listed| listed == "*");
                lists(&settings["mcp"]["excluded"]) || is_limited && !admits
            };
            let switches = read(folder.join("mcp-server-enablement.json"))?;
            off.everywhere = switches[name.to_lowercase()]["enabled"] == false
                || bars(read(folder.join("settings.json"))?);
            for file in files(agent, site, Some(&site.project)) {
                off.in_projects
                    .extend(bars(read(file)?).then(|| site.project.clone()));
            }
        }
        Agent::Copilot => {
            off.everywhere = lists(&read(folder.join("settings.json"))?["disabledMcpServers"]);
        }
        Agent::CodeBuddy => {
            let table = place.spot.ancestor(place.spot.keys.len() - 1);
            off.everywhere = lists(&table.get(changes)?["disabledMcpServers"]);
            for file in settings(agent, site, &site.project)
                .into_iter()
                .filter(|_| place.is_shared)
            {
                off.everywhere |= lists(&read(file)?["disabledMcpjsonServers"]);
            }
        }
        Agent::Codex | Agent::OpenCode | Agent::Cursor => {}
    }
    if let Some(project) = &place.project {
        off.everywhere |= std::mem::take(&mut off.in_projects).contains(project);
    }
    Ok(off)
}

/// Whether `agent` has been told to run the repository's server `name`, or is one that does not ask.
pub fn is_approved(
    agent: Agent,
    name: &str,
    site: &Site,
    changes: &Changes,
) -> Result<bool, SetupError> {
    let approves = |settings: &Value| {
        settings["enableAllProjectMcpServers"] == true
            || strings(&settings["enabledMcpjsonServers"]).any(|listed| listed == name)
    };
    if !matches!(agent, Agent::ClaudeCode | Agent::CodeBuddy) {
        return Ok(true);
    }
    let state = changes.read_settings(&files(agent, site, None)[0])?;
    // The repository's own settings do not speak for the user.
    let [user, _, local] = settings(agent, site, &site.project);
    Ok(
        approves(&state["projects"][&*site.project.to_string_lossy()])
            || approves(&changes.read_settings(&user)?)
            || approves(&changes.read_settings(&local)?),
    )
}

/// The settings files that Claude Code or CodeBuddy reads in `project`, the user's first.
pub fn settings(agent: Agent, site: &Site, project: &Path) -> [PathBuf; 3] {
    let folder = project.join(if agent == Agent::CodeBuddy {
        ".codebuddy"
    } else {
        ".claude"
    });
    [
        agent.folder(site).join("settings.json"),
        folder.join("settings.json"),
        folder.join("settings.local.json"),
    ]
}
