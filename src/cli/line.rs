//! The ways in which an agent's shell line reaches the filter: `gate-shell`, `gate run --shell`,
//! and two commands that only a rewritten line holds.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use rustix::process::{Pid, getppid};

use super::filtered::{Filtering, replace_process};
use super::{Failure, Outcome, print};
use crate::config::Policy;
use crate::harness::{Protection, Site, Wrapper, redeem_ticket};
use crate::process::{Descriptor, Preview};

/// The first line of a piped line's output is its shell's process id, in this many digits.
const ID_DIGITS: usize = 10;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct FilterArguments {
    /// Announce the calling shell to the filter
    #[arg(long)]
    begin: bool,
    /// The line whose output is on stdin
    #[arg(long)]
    line: Option<String>,
}

#[derive(clap::Args)]
pub struct AllowedArguments {
    ticket: String,
    #[arg(allow_hyphen_values = true)]
    line: String,
}

/// `gate-shell`: becomes the shell, unless the script is protected.
pub fn run_wrapped(wrapper: &Wrapper) -> Outcome {
    let protection = match wrapper.script() {
        Some(script) => Protection::if_needed(&script.to_string_lossy(), &directory())?,
        None => None,
    };
    match protection {
        Some(it) => Filtering::of_line(&it).command(wrapper.command(), None, Preview::default()),
        None => Err(replace_process(wrapper.command())),
    }
}

/// `gate run --shell`.
pub fn run(text: &str, verbose: bool) -> Outcome {
    let mut shell = Command::new(Wrapper::users_shell());
    shell.args(["-c", "--", text]);
    let policy = Policy::load()?;
    if !policy.enabled {
        return Err(replace_process(shell));
    }
    let protection = Protection::of(text, &directory(), policy)?;
    Filtering::of_line(&protection)
        .verbose(verbose)
        .command(shell, None, Preview::default())
}

/// `gate run-allowed`, which Codex runs outside its sandbox.
pub fn run_allowed(arguments: &AllowedArguments) -> Outcome {
    if !redeem_ticket(&arguments.ticket, &arguments.line, &Site::current()?) {
        return Err(Failure::new("gate's hook did not clear this command")
            .hint("run the command itself, without `gate run-allowed`"));
    }
    run(&arguments.line, false)
}

/// `gate filter`. It must never start a program, since agents are told that it is safe to allow.
pub fn filter(arguments: &FilterArguments) -> Outcome {
    let Some(text) = &arguments.line else {
        print(&format!("{:0ID_DIGITS$}\n", Pid::as_raw(getppid())))?;
        return Ok(ExitCode::SUCCESS);
    };
    let mut announcement = [0; ID_DIGITS + 1];
    let announced = Descriptor(io::stdin()).read_exact(&mut announcement).ok();
    let shell =
        announced.and_then(|()| str::from_utf8(&announcement).ok()?.trim_end().parse().ok());
    let shell = shell
        .filter(|id: &i32| *id > 0)
        .and_then(Pid::from_raw)
        .ok_or_else(|| {
            Failure::new("the output is withheld, as it did not come through gate's hook")
                .hint("to filter a pipe, use `gate run`")
        })?;
    let protection = Protection::of(text, &directory(), Policy::load()?)?;
    Filtering::of_line(&protection).follow(shell)
}

/// The working directory, which a command can outlive.
fn directory() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}
