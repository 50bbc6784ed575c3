//! Permission rules name a tool by its server, so behind the gateway they would silently stop
//! matching. Each gets a counterpart beside it, under the tool's new name.
//!
//! The old rule stays: it costs nothing, and teammates and other projects may still need it.

mod sources;

use std::collections::BTreeSet;

use serde_json::Value;

pub use sources::{Rule, Shape, blocker, read};

use super::document::{Spot, strings};
use super::gate_entry::NAME;
use super::glob;
use super::journal::{Journal, Move, Translated};
use crate::gateway::exposed_name;
use crate::harness::{Agent, Changes, SetupError};

/// A name as most agents respell it.
fn plain(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-',
        "_",
    )
}

/// What the agent puts before the names of a server's tools.
pub fn prefix(agent: Agent, server: &str) -> String {
    match agent {
        Agent::ClaudeCode | Agent::CodeBuddy => format!("mcp__{}__", plain(server)),
        Agent::Codex => format!("mcp__{}__", plain(server).replace('-', "_")),
        Agent::Gemini => format!("mcp_{server}_"),
        Agent::OpenCode => format!("{}_", plain(server)),
        Agent::Copilot | Agent::Cursor => format!("{server}:"),
    }
}

/// What the agent puts before the names of a moved server's tools.
pub fn new_prefix(agent: Agent, server: &str) -> String {
    format!("{}{server}__", prefix(agent, NAME))
}

/// Whether a rule of this agent can pick out some of an entry's tools by a wildcard.
fn has_wildcards(agent: Agent) -> bool {
    matches!(
        agent,
        Agent::ClaudeCode | Agent::CodeBuddy | Agent::OpenCode | Agent::Cursor
    )
}

impl Rule {
    /// The patterns for the tools of `server` that this rule is about.
    pub fn tools_of(&self, server: &str) -> BTreeSet<&str> {
        let old = prefix(self.agent, server);
        let is_exact = self.pattern.starts_with(&old);
        let is_for_another = self.server().is_some_and(|own| own != server);
        // Claude Code ignores an allow rule with a wildcard before the tool's name.
        let takes_no_wildcard = !has_wildcards(self.agent)
            || matches!(self.agent, Agent::ClaudeCode | Agent::CodeBuddy) && !self.restricts;
        if is_for_another || takes_no_wildcard && !is_exact {
            return BTreeSet::new();
        }
        glob::remainders(&self.pattern, &old)
    }

    fn server(&self) -> Option<&str> {
        let keys = ["mcpName", "serverName"];
        keys.iter().find_map(|key| self.source[key].as_str())
    }

    /// Adds the same rule for the tool `tool` of `server`. The tool may be a pattern.
    fn add(
        &self,
        server: &str,
        tool: &str,
        journal: &mut Journal,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let name = format!("{}{tool}", prefix(self.agent, server));
        let mut item = self.source.clone();
        match &self.shape {
            Shape::Key(key) => {
                let spot = self.spot.child(&name);
                return match spot.get(changes)?.is_null() {
                    true => journal.set(&spot, &item, Some(key), changes),
                    false => Ok(()),
                };
            }
            Shape::Text(before, after) => item = format!("{before}{name}{after}").into(),
            Shape::Member(key) => item[key] = name.into(),
            Shape::Pair(server_key) => {
                item[server_key] = server.into();
                item["toolName"] = tool.into();
            }
        }
        journal.insert(&self.spot, &item, Some(&self.source), changes)
    }
}

/// Gives rules their counterparts for one server.
pub struct Translator<'a> {
    pub server: &'a Move,
    /// The server's tools, which costs starting it. None if it was not asked or did not answer.
    pub tools: &'a mut dyn FnMut() -> Option<Vec<String>>,
    /// Whether `tools` asks at all.
    pub asks: bool,
    pub notes: &'a mut BTreeSet<String>,
}

impl Translator<'_> {
    pub fn translate(
        &mut self,
        rule: &Rule,
        journal: &mut Journal,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let server = self.server;
        let patterns = rule.tools_of(&server.old_name);
        let still_matching = glob::remainders(&rule.pattern, &new_prefix(rule.agent, &server.name));
        let record = Translated {
            server: server.name.clone(),
            spot: rule.spot.clone(),
            rule: [Value::from(&*rule.pattern), rule.source.clone()].into(),
        };
        let applies = server.is_for(rule.agent) && server.is_ruled_from(rule.project.as_deref());
        if !applies || journal.translated.contains(&record) {
            return Ok(());
        }
        let mut is_complete = !patterns.is_empty();
        for pattern in patterns {
            if has_wildcards(rule.agent) && still_matching.contains(pattern) {
                continue;
            }
            match self.new_names(rule, pattern) {
                Some(names) => {
                    // Each goes right behind the old rule.
                    for name in names.iter().rev() {
                        rule.add(NAME, name, journal, changes)?;
                    }
                }
                None => is_complete = false,
            }
        }
        journal.translated.extend(is_complete.then_some(record));
        Ok(())
    }

    /// The gateway's names for the tools that fit `pattern`. None if they cannot be known now.
    fn new_names(&mut self, rule: &Rule, pattern: &str) -> Option<Vec<String>> {
        let server = &self.server.name;
        let is_pattern = pattern.contains(['*', '?']);
        if is_pattern && !has_wildcards(rule.agent) {
            return self.each_tool(rule.agent);
        }
        let main = match is_pattern {
            true => format!("{server}__{pattern}"),
            false => exposed_name(server, pattern),
        };
        let mut names = vec![main];
        // The agent writes `orders.list` as `orders_list`, and the gateway adds a hash to such a
        // name. Only the server can tell which one a rule is about.
        let is_respelled = matches!(
            rule.agent,
            Agent::ClaudeCode | Agent::CodeBuddy | Agent::OpenCode
        );
        let is_doubtful = is_pattern || is_respelled && pattern.contains('_');
        if !rule.restricts || !is_doubtful || pattern.ends_with('*') {
            return Some(names);
        }
        match (self.tools)() {
            Some(tools) => {
                let fitting = tools
                    .iter()
                    .filter(|tool| glob::matches(pattern, &plain(tool)));
                let exposed = fitting.map(|tool| exposed_name(server, tool));
                let missed: Vec<_> = exposed
                    .filter(|name| !glob::matches(&names[0], name))
                    .collect();
                names.extend(missed);
            }
            None if self.asks => names.push(format!("{server}__{pattern}_*")),
            None => {}
        }
        Some(names)
    }

    /// For an agent that can allow a whole entry or one tool, but nothing between.
    pub fn each_tool(&mut self, agent: Agent) -> Option<Vec<String>> {
        let server = &self.server.name;
        let listed = self
            .server
            .definition
            .get("tools")
            .map(|tools| &tools["allow"]);
        let listed = listed.filter(|list| list.is_array());
        let listed = listed.map(|list| strings(list).map(str::to_owned).collect());
        let tools: Option<Vec<String>> = listed.or_else(&mut *self.tools);
        let agent = agent.name();
        self.notes.insert(match (&tools, self.asks) {
            (None, true) => format!(
                "`{server}` did not start, so {agent} will ask before using its tools. \
                 Run this again once `gate servers list` shows it ready."
            ),
            _ => format!(
                "{agent} allows all of `{server}`. That becomes a rule for each tool that the \
                 server lists when this is applied; {agent} will ask about tools added later."
            ),
        });
        Some(
            tools?
                .iter()
                .map(|tool| exposed_name(server, tool))
                .collect(),
        )
    }

    /// Carries over an entry's own leave to run all its tools unasked.
    pub fn carry_trust(
        &mut self,
        agent: Agent,
        gate_entry: &Spot,
        journal: &mut Journal,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let Some(origin) = &self.server.origin else {
            return Ok(());
        };
        let is_trusted = match agent {
            Agent::Gemini => origin.entry["trust"] == true,
            Agent::Codex => origin.entry["default_tools_approval_mode"] == "approve",
            _ => false,
        };
        let record = Translated {
            server: self.server.name.clone(),
            spot: origin.spot.clone(),
            rule: "trust".into(),
        };
        let is_here = origin.spot.file == gate_entry.file;
        if !is_trusted || !is_here || journal.translated.contains(&record) {
            return Ok(());
        }
        let Some(tools) = self.each_tool(agent) else {
            return Ok(());
        };
        for tool in tools {
            if agent == Agent::Gemini {
                let name = format!("{}{tool}", prefix(agent, NAME)).into();
                let allowed = Spot::new(&gate_entry.file, &["tools", "allowed"]);
                journal.insert(&allowed, &name, None, changes)?;
                continue;
            }
            let mode = gate_entry
                .child("tools")
                .child(&tool)
                .child("approval_mode");
            if mode.get(changes)?.is_null() {
                journal.set(&mode, &"approve".into(), None, changes)?;
            }
        }
        journal.translated.push(record);
        Ok(())
    }
}

/// Gives a rule that the user wrote for a server behind the gateway its counterpart for the server
/// on its own, which is about to come back.
pub fn translate_back(rule: &Rule, server: &Move, changes: &mut Changes) -> Result<(), SetupError> {
    let behind_gate = new_prefix(rule.agent, &server.name);
    let whole_gateway = prefix(rule.agent, NAME) + "*";
    let tool = match rule.pattern.strip_prefix(&behind_gate) {
        Some(tool) => tool,
        None if rule.restricts && rule.pattern == whole_gateway => "*",
        None => return Ok(()),
    };
    if !server.is_for(rule.agent) || !server.is_ruled_from(rule.project.as_deref()) {
        return Ok(());
    }
    rule.add(&server.old_name, tool, &mut Journal::default(), changes)
}
