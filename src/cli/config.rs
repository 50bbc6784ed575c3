//! `gate config`: finds, shows, starts or edits the config, or approves a repository's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::report::{only_for_people, printable};
use super::{Failure, Outcome, print, team, validate};
use crate::config::{Config, STARTER, config_path, parse_yaml, printable_config};
use crate::format::utf16::text_of;
use crate::harness::{Changes, SetupError};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print where the file is
    #[arg(long, group = "mode")]
    path: bool,
    /// Print the file, without its secrets
    #[arg(long, group = "mode")]
    print: bool,
    /// Write a starter file if there is none, and open no editor
    #[arg(long, group = "mode")]
    init_only: bool,
    /// Show what this repository's `.gate` files ask for, and approve it
    #[arg(long, group = "mode")]
    sync: bool,
    /// With --sync: do not ask first
    #[arg(long, short, requires = "sync")]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let path = path()?;
    let shown = printable(&path.to_string_lossy()).into_owned();
    if arguments.path {
        print(&format!("{shown}\n"))?;
    } else if arguments.print {
        let bytes = if path.exists() {
            fs::read(&path)
        } else {
            Ok(STARTER.into())
        };
        let bytes =
            bytes.map_err(|error| Failure::new(format!("cannot read `{shown}`")).because(error))?;
        // In a file that does not parse, the secrets cannot be found.
        parse_yaml::<Config>(&bytes, &path)?;
        let text = printable_config(text_of(&bytes).trim_start_matches('\u{feff}'));
        print(
            &text
                .lines()
                .map(|line| printable(line) + "\n")
                .collect::<String>(),
        )?;
    } else if arguments.init_only {
        let verb = if start(&path)? { "Wrote" } else { "Kept" };
        print(&format!("{verb} {shown}\n"))?;
    } else if arguments.sync {
        return team::sync(arguments.yes);
    } else {
        only_for_people("config")?;
        start(&path)?;
        edit(&path)?;
        return validate::run();
    }
    Ok(ExitCode::SUCCESS)
}

/// Where the user's config is, or would be.
pub fn path() -> Result<PathBuf, SetupError> {
    config_path().ok_or(SetupError::NoHome)
}

/// Writes the starter file unless there is a config. Says whether it did.
fn start(path: &Path) -> Result<bool, SetupError> {
    let mut changes = Changes::default();
    if path.symlink_metadata().is_err() {
        changes.write_private(path, STARTER)?;
    }
    changes.apply().map(|()| !changes.is_empty())
}

fn edit(path: &Path) -> Result<(), Failure> {
    let chosen = |name| {
        std::env::var(name)
            .ok()
            .filter(|editor: &String| !editor.is_empty())
    };
    let editor = chosen("VISUAL")
        .or(chosen("EDITOR"))
        .unwrap_or("vi".to_owned());
    // As in git, the variable is a shell command, such as `code --wait`.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(path)
        .status();
    match status {
        Ok(status) if status.success() => Ok(()),
        _ => {
            Err(Failure::new(format!("the editor `{editor}` failed"))
                .hint("set `VISUAL` or `EDITOR`"))
        }
    }
}
