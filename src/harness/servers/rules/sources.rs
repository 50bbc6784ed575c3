//! Where each agent keeps rules about MCP tools, and in what form.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{new_prefix, prefix};
use crate::harness::servers::document::{Spot, members, strings};
use crate::harness::servers::places;
use crate::harness::{Agent, Changes, SetupError, Site};

/// One rule, with the tools that it is about as a pattern over the agent's names for them.
pub struct Rule {
    pub agent: Agent,
    /// The project that it holds in, if not in all.
    pub project: Option<PathBuf>,
    /// The list or object that it is in.
    pub spot: Spot,
    /// The list's item, or the key's value.
    pub source: Value,
    pub shape: Shape,
    pub pattern: String,
    /// It denies or asks, rather than allows.
    pub restricts: bool,
}

/// Where a rule has the tool's name.
pub enum Shape {
    /// It is a string, with this text before and after the name.
    Text(&'static str, String),
    /// It is this key of an object, in which order matters.
    Key(String),
    /// It is an object, with the name in this member.
    Member(&'static str),
    /// It is an object, with the server in this member and the tool in `toolName`.
    Pair(&'static str),
}

/// Collects the rules of one file.
struct Reader<'a> {
    agent: Agent,
    project: Option<&'a Path>,
    rules: &'a mut Vec<Rule>,
}

/// The files that may hold the agent's rules, for the user or else for `project`.
fn files(agent: Agent, site: &Site, project: Option<&Path>) -> Vec<PathBuf> {
    let folder = agent.folder(site);
    let mut files = match (agent, project) {
        (Agent::ClaudeCode | Agent::CodeBuddy, None) => vec![folder.join("settings.json")],
        (Agent::ClaudeCode | Agent::CodeBuddy, Some(project)) => {
            places::settings(agent, site, project)[1..].to_vec()
        }
        (Agent::Copilot, None) => vec![folder.join("permissions-config.json")],
        (Agent::Cursor, None) => vec![
            folder.join("cli-config.json"),
            folder.join("permissions.json"),
        ],
        (Agent::Cursor, Some(project)) => vec![project.join(".cursor/cli.json")],
        (Agent::Gemini | Agent::OpenCode, _) => places::files(agent, site, project),
        (Agent::Copilot | Agent::Codex, _) => Vec::new(),
    };
    if agent == Agent::Gemini {
        let folder = project.map_or(folder, |project| project.join(".gemini"));
        files.extend(files_in(&folder.join("policies"), "toml"));
    }
    files
}

fn files_in(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|own| own == ending));
    files.sort();
    files
}

/// All of the agent's rules: the user's, and those of the projects that it knows.
pub fn read(agent: Agent, site: &Site, changes: &Changes) -> Result<Vec<Rule>, SetupError> {
    let projects = places::projects(agent, site, changes)?;
    let mut rules = Vec::new();
    let mut seen = Vec::new();
    for project in [None]
        .into_iter()
        .chain(projects.iter().map(|path| Some(&**path)))
    {
        for file in files(agent, site, project) {
            if seen.contains(&file) {
                continue;
            }
            let root = match changes.read_settings(&file) {
                // The agent cannot read another project's broken file either.
                Err(_) if project.is_some_and(|project| project != site.project) => continue,
                root => root?,
            };
            let rules = &mut rules;
            Reader {
                agent,
                project,
                rules,
            }
            .file(&Spot::new(&file, &[]), &root);
            seen.push(file);
        }
    }
    Ok(rules)
}

impl Reader<'_> {
    fn push(
        &mut self,
        spot: &Spot,
        source: &Value,
        shape: Shape,
        pattern: String,
        restricts: bool,
    ) {
        self.rules.push(Rule {
            agent: self.agent,
            project: self.project.map(Path::to_owned),
            spot: spot.clone(),
            source: source.clone(),
            shape,
            pattern,
            restricts,
        });
    }

    fn file(&mut self, top: &Spot, root: &Value) {
        let lists: &[(&[&str], bool)] = match self.agent {
            Agent::ClaudeCode | Agent::CodeBuddy | Agent::Cursor => &[
                (&["permissions", "deny"], true),
                (&["permissions", "ask"], true),
                (&["permissions", "allow"], false),
                (&["mcpAllowlist"], false),
            ],
            Agent::Gemini => &[
                (&["tools", "exclude"], true),
                (&["tools", "confirmationRequired"], true),
                (&["tools", "allowed"], false),
            ],
            _ => &[],
        };
        for (keys, restricts) in lists {
            let list = keys.iter().fold(root, |value, key| &value[key]);
            for text in strings(list) {
                self.text(&Spot::new(&top.file, keys), text, *restricts);
            }
        }
        match self.agent {
            Agent::Gemini => self.gemini_policies(&top.child("rule"), &root["rule"]),
            Agent::OpenCode => {
                self.opencode(top, root);
                for group in ["agent", "agents", "mode"] {
                    for (name, settings) in members(&root[group]) {
                        self.opencode(&top.child(group).child(name), settings);
                    }
                }
            }
            Agent::Copilot => {
                for (path, location) in members(&root["locations"]) {
                    let spot = top.child("locations").child(path).child("tool_approvals");
                    self.copilot_approvals(&spot, &location["tool_approvals"], path);
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, spot: &Spot, text: &str, restricts: bool) {
        let (before, rest) = match text.strip_prefix("Mcp(") {
            Some(rest) => ("Mcp(", rest),
            None => ("", text),
        };
        let (name, after) = rest.split_at(rest.find(['(', ')']).unwrap_or(rest.len()));
        let is_whole_server = name
            .strip_prefix("mcp__")
            .is_some_and(|rest| !rest.contains("__"));
        let pattern = match is_whole_server && !name.ends_with('*') {
            true => format!("{name}__*"),
            false => name.to_owned(),
        };
        // Cursor's `Shell(…)` and the like are about other tools.
        if self.agent != Agent::Cursor || name.contains(':') {
            self.push(
                spot,
                &text.into(),
                Shape::Text(before, after.into()),
                pattern,
                restricts,
            );
        }
    }

    fn gemini_policies(&mut self, spot: &Spot, rules: &Value) {
        for rule in rules.as_array().into_iter().flatten() {
            let names = rule["toolName"]
                .as_str()
                .into_iter()
                .chain(strings(&rule["toolName"]));
            let names = names.chain(rule["toolName"].is_null().then_some("*"));
            for name in names {
                let pattern = match rule["mcpName"].as_str() {
                    Some(server) if !name.starts_with("mcp_") => prefix(self.agent, server) + name,
                    _ => name.to_owned(),
                };
                self.push(
                    spot,
                    rule,
                    Shape::Pair("mcpName"),
                    pattern,
                    rule["decision"] != "allow",
                );
            }
        }
    }

    fn opencode(&mut self, spot: &Spot, settings: &Value) {
        for table in ["permission", "tools"] {
            for (key, value) in members(&settings[table]) {
                let restricts = *value != "allow" && *value != true;
                self.push(
                    &spot.child(table),
                    value,
                    Shape::Key(key.clone()),
                    key.clone(),
                    restricts,
                );
            }
        }
        for rule in settings["permissions"].as_array().into_iter().flatten() {
            if let Some(action) = rule["action"].as_str() {
                let (spot, restricts) = (spot.child("permissions"), rule["effect"] != "allow");
                self.push(
                    &spot,
                    rule,
                    Shape::Member("action"),
                    action.into(),
                    restricts,
                );
            }
        }
    }

    fn copilot_approvals(&mut self, spot: &Spot, approvals: &Value, project: &str) {
        let mut reader = Reader {
            agent: self.agent,
            project: Some(Path::new(project)),
            rules: self.rules,
        };
        for approval in approvals.as_array().into_iter().flatten() {
            if let Some(server) = approval["serverName"]
                .as_str()
                .filter(|_| approval["kind"] == "mcp")
            {
                let pattern =
                    prefix(self.agent, server) + approval["toolName"].as_str().unwrap_or("*");
                reader.push(spot, approval, Shape::Pair("serverName"), pattern, false);
            }
        }
    }
}

/// Why the server `old` cannot become `new` without loosening something that gate does not edit:
/// an administrator's policy, a hook, or a subagent's list of tools.
pub fn blocker(
    agent: Agent,
    old: &str,
    new: &str,
    site: &Site,
    changes: &Changes,
) -> Option<String> {
    let (folder, project) = (agent.folder(site), &site.project);
    let (hooked, folders, managed): (Vec<PathBuf>, Vec<PathBuf>, Vec<PathBuf>) = match agent {
        Agent::ClaudeCode => (
            places::settings(agent, site, project).into(),
            vec![folder.join("agents"), project.join(".claude/agents")],
            [
                "/etc/claude-code",
                "/Library/Application Support/ClaudeCode",
            ]
            .map(|folder| Path::new(folder).join("managed-settings.json"))
            .into(),
        ),
        Agent::CodeBuddy => (
            places::settings(agent, site, project).into(),
            vec![folder.join("agents"), project.join(".codebuddy/agents")],
            Vec::new(),
        ),
        Agent::Codex => (
            ["hooks.json", "config.toml"]
                .iter()
                .flat_map(|name| [folder.join(name), project.join(".codex").join(name)])
                .collect(),
            Vec::new(),
            Vec::new(),
        ),
        Agent::Gemini => (
            vec![
                folder.join("settings.json"),
                project.join(".gemini/settings.json"),
            ],
            Vec::new(),
            [
                "/etc/gemini-cli/policies",
                "/Library/Application Support/GeminiCli/policies",
            ]
            .iter()
            .flat_map(|folder| files_in(Path::new(folder), "toml"))
            .collect(),
        ),
        Agent::OpenCode => (
            Vec::new(),
            ["agent", "agents"]
                .iter()
                .flat_map(|name| [folder.join(name), project.join(".opencode").join(name)])
                .collect(),
            Vec::new(),
        ),
        Agent::Copilot | Agent::Cursor => return None,
    };
    let (old_prefix, new_prefix) = (prefix(agent, old), new_prefix(agent, new));
    let is_stale = |text: &str| text.contains(&old_prefix) && !text.contains(&new_prefix);
    let stale = |file: &Path| {
        let file = file.display();
        format!("`{file}` names its tools as `{old_prefix}…`; add `{new_prefix}…` there first")
    };
    for file in hooked.iter().chain(&managed) {
        let settings = changes.read_settings(file).unwrap_or_default();
        let text = settings.to_string();
        let limits_servers = ["allowedMcpServers", "deniedMcpServers"].iter().any(|key| {
            settings[key]
                .as_array()
                .is_some_and(|list| !list.is_empty())
        });
        let is_managed = managed.contains(file);
        if limits_servers || is_managed && text.contains(&format!("\"mcpName\":\"{old}\"")) {
            return Some(format!(
                "`{}` has a policy on servers that gate would hide it from",
                file.display()
            ));
        }
        if is_stale(&settings["hooks"].to_string()) || is_managed && is_stale(&text) {
            return Some(stale(file));
        }
    }
    // A list of the tools that a subagent may use fails safe. A list of those it may not does not.
    let restricts = |header: &str| {
        agent == Agent::OpenCode || header.contains("disallowedTools") || header.contains("hooks:")
    };
    let mut subagents = folders.iter().flat_map(|folder| files_in(folder, "md"));
    subagents.find_map(|file| {
        let text = fs::read_to_string(&file).ok()?;
        let header = text.split("---").nth(1)?;
        (restricts(header) && is_stale(header)).then(|| stale(&file))
    })
}
