//! `gate init`: puts gate into an agent. It only adds protection, so an agent may run it.

use std::fmt::Write;
use std::process::ExitCode;

use super::report::printable;
use super::{Outcome, load_policy, print, take_turn, wrap};
use crate::harness::servers::{Plan, Request};
use crate::harness::{self, Agent, Changes, Scope, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent to protect
    #[arg(long, value_name = "AGENT", default_value = "claude-code")]
    harness: Agent,
    /// Whose settings to change [default: global; with --wrap-mcp, both]
    #[arg(long)]
    scope: Option<Scope>,
    #[command(flatten)]
    mcp: wrap::Arguments,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let _turn = take_turn();
    let (agent, site) = (arguments.harness, Site::current()?);
    let policy = load_policy()?;
    // Made now, since an agent's sandbox may keep a command from writing it later.
    if let Some(Err(reason)) = policy.hash_values.then(|| policy.hash_key()) {
        super::warn(reason);
    }
    if let Some(outcome) = wrap::run(&arguments.mcp, agent, arguments.scope, &site) {
        return outcome;
    }
    let scope = arguments.scope.unwrap_or_default();
    let mut changes = Changes::default();
    let mut tasks = harness::install(agent, &site, scope, &mut changes)?;
    harness::apply_reversibly(&site, &[&changes])?;
    let unwrapped = Plan::wrap(&site, &Request::everything(agent), None);
    if unwrapped.is_ok_and(|plan| !plan.moved.is_empty()) {
        let command = format!("gate init --harness {} --wrap-mcp", agent.name());
        tasks.push(format!("Run `{command}` to protect its MCP servers too."));
    }

    let mut text = match changes.is_empty() {
        true => format!("gate is already set up in {}.\n", agent.name()),
        false => format!("Set up gate in {}:\n{}", agent.name(), list(&changes)),
    };
    text += "\nWhat is left for you to do:\n";
    let restart = "Restart the agent. A conversation that is under way is not protected.";
    let check = "Run `gate doctor` to see that it works.";
    for task in [restart]
        .into_iter()
        .chain(tasks.iter().map(String::as_str))
        .chain([check])
    {
        let _ = writeln!(text, "  - {}", printable(task));
    }
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// One line for each file that changes.
pub fn list(changes: &Changes) -> String {
    let line = |(verb, path): (_, &std::path::Path)| {
        format!("  {verb} {}\n", printable(&path.to_string_lossy()))
    };
    changes.actions().map(line).collect()
}
