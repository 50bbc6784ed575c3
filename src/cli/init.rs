//! `gate init`: puts gate into an agent. It only adds protection, so an agent may run it.

use std::fmt::Write;
use std::process::ExitCode;

use super::report::printable;
use super::{Outcome, load_policy, print};
use crate::harness::{self, Agent, Changes, Scope, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent to protect
    #[arg(long, value_name = "AGENT", default_value = "claude-code")]
    harness: Agent,
    /// Whose settings to change
    #[arg(long, default_value = "global")]
    scope: Scope,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (agent, site) = (arguments.harness, Site::current()?);
    load_policy()?;
    let mut changes = Changes::default();
    let tasks = harness::install(agent, &site, arguments.scope, &mut changes)?;
    changes.apply()?;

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
