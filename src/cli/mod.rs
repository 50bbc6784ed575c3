//! The command line: arguments, one thin file a command, and the one exit point.
//!
//! Only this module prints. A command returns its exit status, or a [`Failure`] that is rendered here.

mod chart;
mod config;
mod demo;
mod doctor;
mod filtered;
mod hook;
mod init;
mod invocation;
mod line;
mod list;
mod log;
mod mcp;
mod notices;
mod planning;
mod protect;
mod report;
mod retro;
mod run;
mod scan;
mod servers;
mod settings;
mod team;
mod turn;
mod uninstall;
mod validate;
mod version;
mod wrap;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::config::Policy;
use crate::harness::Wrapper;
use report::{Failure, print, warn};
use turn::take_turn;

/// What every command returns.
type Outcome = Result<ExitCode, Failure>;

/// Keeps personal data out of a coding agent's context.
#[derive(Parser)]
#[command(name = "gate", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a start builds the flags of its own command only.
#[derive(Subcommand)]
#[command(defer = true)]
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
    /// Report which columns of the schema on stdin will be masked
    Scan(scan::Arguments),
    /// Show what gate has masked, by tool, server, kind and day
    Retro(retro::Arguments),
    /// Show the latest events
    Log(log::Arguments),
    /// Take gate out of every agent
    Uninstall(uninstall::Arguments),
    /// Edit or show the config, or approve a repository's
    Config(config::Arguments),
    /// Check the config, and show where each setting comes from
    Validate,
    /// Show which programs are protected
    List,
    /// Manage the columns that are not judged by their name
    #[command(subcommand)]
    Allowlist(settings::Allowlist),
    /// Write your policy to `.gate/config.yaml`, for the team
    Export,
    /// Switch gate on
    Enable,
    /// Switch gate off
    Disable,
    /// Give the config to root, so that an agent cannot change it
    Protect,
    /// Take the config back from root
    Unprotect,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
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
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Retro(arguments) => retro::run(&arguments),
        Command::Log(arguments) => log::run(&arguments),
        Command::Uninstall(arguments) => uninstall::run(&arguments),
        Command::Hook(arguments) => hook::run(&arguments),
        Command::Filter(arguments) => line::filter(&arguments),
        Command::RunAllowed(arguments) => line::run_allowed(&arguments),
        Command::Config(arguments) => config::run(&arguments),
        Command::Validate => validate::run(),
        Command::List => list::run(),
        Command::Allowlist(action) => settings::allowlist(&action),
        Command::Export => team::export(),
        Command::Enable => settings::switch(true),
        Command::Disable => settings::switch(false),
        Command::Protect => protect::run(true),
        Command::Unprotect => protect::run(false),
        Command::Completions { shell } => completions(shell),
        Command::Version => version::run(),
    };
    outcome.unwrap_or_else(|failure| failure.report())
}

/// The commands and their flags, for the man pages and for checking the manual.
pub fn command() -> clap::Command {
    Arguments::command()
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "gate", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

/// The user's policy, with its warnings shown.
fn load_policy() -> Result<Policy, Failure> {
    let policy = Policy::load()?;
    policy.warnings.iter().for_each(warn);
    Ok(policy)
}
