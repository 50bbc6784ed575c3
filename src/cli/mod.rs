//! The command line: arguments, one thin file a command, and the one exit point.
//!
//! Only this module prints. A command returns its exit status, or a [`Failure`] that is rendered here.

mod demo;
mod doctor;
mod filtered;
mod hook;
mod init;
mod line;
mod mcp;
mod notices;
mod planning;
mod report;
mod run;
mod servers;
mod uninstall;
mod version;
mod wrap;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::Policy;
use crate::harness::Wrapper;
use report::{Failure, print, warn};

/// What every command returns.
type Outcome = Result<ExitCode, Failure>;

/// Keeps personal data out of a coding agent's context.
#[derive(Parser)]
#[command(name = "gate", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Filter a command's output, or stdin
    Run(run::Arguments),
    /// Show the main job on built-in sample data
    Demo(demo::Arguments),
    /// Serve MCP servers behind one endpoint, with their results redacted
    Mcp(mcp::Arguments),
    /// Check the wrapped MCP servers, or sign in to one
    Servers(servers::Arguments),
    /// Protect an agent's shell commands
    Init(init::Arguments),
    /// Prove that each agent is protected, or say what is in the way
    Doctor,
    /// Take gate out of every agent
    Uninstall(uninstall::Arguments),
    /// Answer an agent's hook; the agent calls this
    Hook(hook::Arguments),
    #[command(hide = true)]
    Filter(line::FilterArguments),
    #[command(hide = true)]
    RunAllowed(line::AllowedArguments),
    /// Print the version number
    Version,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    std::panic::set_hook(Box::new(report::panicked));
    if let Some(wrapper) = Wrapper::from_process() {
        return line::run_wrapped(&wrapper).unwrap_or_else(|failure| failure.report());
    }
    let outcome = match Arguments::parse().command {
        Command::Run(arguments) => run::run(arguments),
        Command::Demo(arguments) => demo::run(arguments),
        Command::Mcp(arguments) => mcp::run(arguments),
        Command::Servers(arguments) => servers::run(arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Doctor => doctor::run(),
        Command::Uninstall(arguments) => uninstall::run(&arguments),
        Command::Hook(arguments) => hook::run(&arguments),
        Command::Filter(arguments) => line::filter(&arguments),
        Command::RunAllowed(arguments) => line::run_allowed(&arguments),
        Command::Version => version::run(),
    };
    outcome.unwrap_or_else(|failure| failure.report())
}

/// The user's policy, with its warnings shown.
fn load_policy() -> Result<Policy, Failure> {
    let policy = Policy::load()?;
    policy.warnings.iter().for_each(warn);
    Ok(policy)
}
