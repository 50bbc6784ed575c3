//! `gate uninstall`: takes gate out of every agent, and leaves the user's own settings as they are.

use std::io;
use std::process::ExitCode;

use super::init::list;
use super::report::printable;
use super::{Failure, Outcome, print};
use crate::harness::{self, Changes, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    if let Some(marker) = harness::agent_marker() {
        return Err(
            Failure::new("`gate uninstall` does not run inside an agent")
                .because(format!("`{marker}` is set"))
                .hint("run it in your own terminal"),
        );
    }
    let site = Site::current()?;
    let mut changes = Changes::default();
    let mut left_alone = harness::uninstall(&site, &mut changes)?;
    let undone = harness::servers::undo(&site, &mut changes)?;
    left_alone.extend(undone.left_alone);
    // A file that was left alone may still lead to gate's links, and they hold what it had before.
    if left_alone.is_empty() {
        harness::remove_own_files(&site, &mut changes)?;
    }
    if !changes.is_empty() {
        print(&format!("This will:\n{}", list(&changes)))?;
        if !arguments.yes && !agrees()? {
            return Err(Failure::new("nothing was changed").hint("answer `y`, or pass `--yes`"));
        }
        changes.apply()?;
        harness::remove_own_folders(&site);
        for note in &undone.notes {
            print(&format!("{}\n", printable(note)))?;
        }
    }
    if left_alone.is_empty() {
        print(match changes.is_empty() {
            true => "gate is not set up in any agent.\n",
            false => "Done. Restart your agents. Your gate config and the program itself remain.\n",
        })?;
    }
    let reported = left_alone
        .into_iter()
        .map(|error| Failure::from(error).report());
    Ok(reported.fold(ExitCode::SUCCESS, |_, failure| failure))
}

fn agrees() -> Result<bool, Failure> {
    print("Continue? [y/N] ")?;
    let answer = io::stdin().lines().next().and_then(Result::ok);
    Ok(answer.is_some_and(|answer| matches!(&*answer.trim().to_lowercase(), "y" | "yes")))
}
