//! `gate list`: the protected programs.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::ExitCode;

use super::report::printable;
use super::{Outcome, load_policy, print};
use crate::config::Tools;
use crate::shell::built_in_programs;

const WIDTH: usize = 80;

pub fn run() -> Outcome {
    let tools = load_policy()?.tools;
    let (built_in, own) = programs(&tools);
    let left_alone = tools
        .entries()
        .filter(|(_, tool)| tool.is_none())
        .map(|(name, _)| name)
        .collect();
    let mut text = String::new();
    for (title, names) in [
        ("Protected by default:", built_in),
        ("Protected by the config:", own),
        ("Left alone:", left_alone),
    ] {
        let mut room = 0;
        text += if names.is_empty() { continue } else { title };
        for name in names.into_iter().map(printable) {
            if name.len() >= room {
                text += "\n ";
                room = WIDTH - 1;
            }
            let _ = write!(text, " {name}");
            room = room.saturating_sub(name.len() + 1);
        }
        text += "\n";
    }
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// The protected programs that the config does not mention, and those that it does.
pub fn programs(tools: &Tools) -> (BTreeSet<&str>, BTreeSet<&str>) {
    let own = tools
        .entries()
        .filter(|(_, tool)| tool.is_some())
        .map(|(name, _)| name);
    let is_default = |name: &&str| tools.entries().all(|(listed, _)| listed != *name);
    (
        built_in_programs()
            .map(|it| -> &str { it })
            .filter(is_default)
            .collect(),
        own.collect(),
    )
}
