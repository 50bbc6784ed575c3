//! `gate uninstall`: takes gate out of every agent, and leaves the user's own settings as they are.

use std::process::ExitCode;

use super::init::list;
use super::report::{agrees, only_for_people, printable};
use super::{Failure, Outcome, print, take_turn};
use crate::harness::{Removal, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    only_for_people("uninstall")?;
    let _turn = take_turn();
    let site = Site::current()?;
    let removal = Removal::plan(&site)?;
    if !removal.is_empty() {
        print(&format!(
            "This will:\n{}",
            removal.steps().map(list).concat()
        ))?;
        if !arguments.yes {
            agrees()?;
        }
    }
    removal.apply(&site)?;
    for note in removal.notes.iter().filter(|_| !removal.is_empty()) {
        print(&format!("{}\n", printable(note)))?;
    }
    if removal.left_alone.is_empty() {
        print(match removal.is_empty() {
            true => "gate is not set up in any agent.\n",
            false => "Done. Restart your agents. Your gate config and the program itself remain.\n",
        })?;
    }
    let reported = removal
        .left_alone
        .into_iter()
        .map(|error| Failure::from(error).report());
    Ok(reported.fold(ExitCode::SUCCESS, |_, failure| failure))
}
