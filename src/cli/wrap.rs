//! `gate init --wrap-mcp` and `--mcp`: an agent's servers go behind the gateway.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::init::list;
use super::report::printable;
use super::{Failure, Outcome, load_policy, print};
use crate::config::{Policy, Tools, parse_servers};
use crate::harness::servers::{Definition, Plan, Request};
use crate::harness::{Agent, Scope, Site};
use crate::redact::{self, Redactor};
use crate::shell::{Line, Setting};

#[derive(clap::Args)]
#[group(id = "wrapping")]
pub struct Arguments {
    /// Move the agent's MCP servers behind the gateway. This shows the plan; --yes applies it
    #[arg(long, conflicts_with = "mcp")]
    wrap_mcp: bool,
    /// Move only these servers
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        requires = "wrap_mcp"
    )]
    servers: Option<Vec<String>>,
    /// Apply the plan
    #[arg(long, short)]
    yes: bool,
    /// Give the agent a new server of this name, behind the gateway
    #[arg(long, value_name = "NAME", requires = "mcp_cmd")]
    mcp: Option<String>,
    /// The command line that starts it
    #[arg(long, value_name = "CMD", requires = "mcp")]
    mcp_cmd: Option<String>,
}

/// Does what `arguments` ask for. None if they ask for nothing about MCP.
pub fn run(
    arguments: &Arguments,
    agent: Agent,
    scope: Option<Scope>,
    site: &Site,
) -> Option<Outcome> {
    if let (Some(name), Some(line)) = (&arguments.mcp, &arguments.mcp_cmd) {
        let plan = command_in(line).and_then(|definition| {
            Ok(Plan::add(
                site,
                agent,
                scope.unwrap_or_default(),
                name,
                definition,
            )?)
        });
        return Some(plan.and_then(|plan| conclude(&plan, agent, site, true)));
    }
    let names = arguments.servers.as_ref();
    let request = Request {
        agent,
        scope,
        names: names.map(|names| names.iter().map(|name| name.trim().to_owned()).collect()),
    };
    arguments
        .wrap_mcp
        .then(|| wrap(&request, site, arguments.yes))
}

fn wrap(request: &Request, site: &Site, applies: bool) -> Outcome {
    let plan = Plan::wrap(site, request, applies.then_some(&list_tools))?;
    if let Some(name) = plan.unknown.first() {
        let what = format!("{} has no MCP server `{name}`", request.agent.name());
        return Err(Failure::new(what).hint("`gate init --wrap-mcp` shows the ones it has"));
    }
    conclude(&plan, request.agent, site, applies)
}

fn list_tools(name: &str, entry: &Value) -> Option<Vec<(String, String)>> {
    let file = json!({"servers": {name: entry}}).to_string();
    let servers = parse_servers(file.as_bytes(), Path::new("")).ok()?;
    let status = crate::gateway::survey(load_policy().ok()?, &servers)
        .ok()?
        .pop()?;
    status.tools.map(|_| status.definitions)
}

fn conclude(plan: &Plan, agent: Agent, site: &Site, applies: bool) -> Outcome {
    let mut text = String::new();
    if plan.changes.is_empty() {
        let _ = writeln!(text, "There is nothing to move in {}.", agent.name());
    } else if applies {
        plan.apply(site)?;
        text += &list(&plan.changes);
    } else {
        // The lines around an edit are the agent's own state, which may name the user.
        let (policy, no_sql) = (Policy::default(), redact::Plan::default());
        for line in plan.diff().lines() {
            let mut found = Vec::new();
            policy.detector.find(line.as_bytes(), &mut found);
            let masked = Redactor::new(&policy, &no_sql).document(line.as_bytes());
            let masked = masked.map_err(|error| Failure::of(&error))?;
            let shown = if found.is_empty() {
                line.as_bytes()
            } else {
                masked.bytes()
            };
            let shown = String::from_utf8_lossy(shown).replace('\t', "    ");
            let _ = writeln!(text, "{}", printable(&shown));
        }
    }
    let mut lines = Vec::new();
    for (old, new) in plan.moved.iter().filter(|_| !plan.changes.is_empty()) {
        let verb = if applies { "is now" } else { "will be" };
        lines.push(format!(
            "`{old}` {verb} behind gate, with tools named `{new}__TOOL`."
        ));
    }
    for (name, reason) in &plan.staying {
        lines.push(format!("`{name}` stays, and is NOT protected: {reason}."));
    }
    lines.extend(plan.notes.iter().cloned());
    if !plan.changes.is_empty() {
        lines.push(match applies {
            true => "Restart the agent, and run `gate doctor` to see that it works.".to_owned(),
            false => "Nothing was changed. Add `--yes` to apply this.".to_owned(),
        });
        text += "\n";
    }
    for line in lines {
        let _ = writeln!(text, "{}", printable(&line));
    }
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// The definition that runs a command line: its words, or else a shell.
fn command_in(line: &str) -> Result<Definition, Failure> {
    let parsed = Line::parse(line, Setting::new(&Tools::default(), Path::new("/")));
    let parsed = parsed.map_err(|limit| Failure::new("cannot read `--mcp-cmd`").because(limit))?;
    match parsed.commands.first().filter(|_| parsed.understood) {
        Some(words) if parsed.plain && !line.contains([';', '|', '&', '\n']) => Ok(command(words)),
        Some(_) => Ok(command(&["sh", "-c", line].map(str::to_owned))),
        None => Err(Failure::new("`--mcp-cmd` is not a command line").hint("check its quotes")),
    }
}

/// The definition that runs these words.
pub fn command(words: &[String]) -> Definition {
    let mut definition = Definition::new();
    if let [program, arguments @ ..] = words {
        definition.insert("command".into(), program.as_str().into());
        definition.extend((!arguments.is_empty()).then(|| ("args".into(), arguments.into())));
    }
    definition
}
