//! `gate enable`, `disable` and `allowlist`: one setting changed in place, with the comments kept.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::report::{only_for_people, printable};
use super::{Failure, Outcome, config, print, take_turn};
use crate::config::{Config, STARTER, is_protected, with_setting};
use crate::harness::{Changes, SetupError};

#[derive(clap::Subcommand)]
pub enum Allowlist {
    /// Stop judging these columns by their name
    Add {
        #[arg(required = true, value_name = "COLUMN")]
        columns: Vec<String>,
    },
    /// Judge these columns by their name again
    Remove {
        #[arg(required = true, value_name = "COLUMN")]
        columns: Vec<String>,
    },
    /// Print the columns, one a line
    List,
}

pub fn switch(enabled: bool) -> Outcome {
    only_for_people(if enabled { "enable" } else { "disable" })?;
    let _turn = take_turn();
    Config::personal()?;
    set(&["enabled"], &json!(enabled))?;
    print(match enabled {
        true => "gate is on.\n",
        false => "gate is off, and masks nothing until `gate enable`.\n",
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn allowlist(action: &Allowlist) -> Outcome {
    let lines = |verb: &str, columns: &[String]| -> String {
        columns
            .iter()
            .map(|it| format!("{verb}{}\n", printable(it)))
            .collect()
    };
    print(&match action {
        Allowlist::List => lines("", Config::load()?.allowlist()),
        Allowlist::Add { columns } => {
            allow(columns)?;
            lines("Allowed ", columns)
        }
        Allowlist::Remove { columns } => {
            let _turn = take_turn();
            let mut kept = Config::personal()?.allowlist().to_vec();
            if let Some(unknown) = columns.iter().find(|it| !holds(&kept, it)) {
                return Err(
                    Failure::new(format!("`{unknown}` is not in your allowlist"))
                        .hint("`gate validate` shows where each entry comes from"),
                );
            }
            kept.retain(|column| !holds(columns, column));
            set(&["pii", "column_allowlist"], &json!(kept))?;
            lines("Removed ", columns)
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Adds columns to the user's allowlist.
pub fn allow(columns: &[String]) -> Result<(), Failure> {
    only_for_people("allowlist add")?;
    let _turn = take_turn();
    let mut allowed = Config::personal()?.allowlist().to_vec();
    for column in columns {
        if column.trim().is_empty() {
            return Err(Failure::new("a column's name cannot be empty"));
        }
        if !holds(&allowed, column) {
            allowed.push(column.clone());
        }
    }
    set(&["pii", "column_allowlist"], &json!(allowed))
}

fn holds(columns: &[String], wanted: &str) -> bool {
    columns
        .iter()
        .any(|column| column.to_lowercase() == wanted.to_lowercase())
}

fn set(keys: &[&str], value: &Value) -> Result<(), Failure> {
    let (path, mut changes) = (config::path()?, Changes::default());
    refuse_if_protected()?;
    let existing = changes.read(&path)?;
    let edited = with_setting(existing.as_deref().unwrap_or(STARTER), keys, Some(value))
        .ok_or_else(|| {
            Failure::of(&SetupError::unusable(
                &path,
                "gate cannot edit this layout of YAML",
            ))
            .hint(format!(
                "set `{}` by hand, with `gate config`",
                keys.join(".")
            ))
        })?;
    match existing {
        Some(_) => changes.write(&path, edited)?,
        None => changes.write_private(&path, edited)?,
    }
    Ok(changes.apply()?)
}

/// Fails if the config is root's and this process is not.
pub fn refuse_if_protected() -> Result<(), Failure> {
    if is_protected(&config::path()?) && !rustix::process::geteuid().is_root() {
        return Err(Failure::new("the config is protected").hint("run `sudo gate unprotect` first"));
    }
    Ok(())
}
