//! `gate uninstall`: takes gate out of every agent, and leaves the user's own settings as they are.

use std::process::ExitCode;

use super::init::list;
use super::report::printable;
use super::report::{agrees, only_for_people};
use super::{Failure, Outcome, print};
use crate::harness::{self, Changes, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    only_for_people("uninstall")?;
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
        if !arguments.yes {
            agrees()?;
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
