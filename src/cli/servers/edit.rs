//! `gate servers add` and `remove`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::cli::init::list;
use crate::cli::report::{Failure, only_for_people, print, printable};
use crate::cli::take_turn;
use crate::cli::wrap::command;
use crate::harness::{Agent, Changes, Site, servers};
use crate::sql::Dialect;

#[derive(clap::Args)]
pub struct AddArguments {
    /// What to call it
    name: String,
    /// The address of a remote server
    #[arg(long, required_unless_present = "command", conflicts_with_all = ["command", "env", "cwd"])]
    url: Option<String>,
    /// A header for a remote server, such as 'Authorization: Bearer ${TOKEN}'
    #[arg(
        long,
        short = 'H',
        value_name = "NAME: VALUE",
        conflicts_with = "command"
    )]
    header: Vec<String>,
    /// A variable for a local server
    #[arg(long, short, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// The directory that a local server runs in
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// The dialect of its SQL
    #[arg(long, value_parser = |name: &str| serde_json::from_value::<Dialect>(name.into()))]
    dialect: Option<Dialect>,
    /// Give it only to this agent
    #[arg(long)]
    agent: Vec<Agent>,
    /// Give it only to this project
    #[arg(long, value_name = "DIR")]
    project: Vec<PathBuf>,
    /// The command that starts a local server
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
}

/// `gate servers add`.
pub fn add(arguments: &AddArguments, path: PathBuf) -> Result<(), Failure> {
    let mut entry = Value::Object(command(&arguments.command));
    for (key, flag, separator, pairs) in [
        ("env", "--env", '=', &arguments.env),
        ("headers", "--header", ':', &arguments.header),
    ] {
        for pair in pairs {
            let (name, value) = pair
                .split_once(separator)
                .filter(|(name, _)| !name.is_empty())
                .ok_or_else(|| {
                    Failure::new(format!("`{flag}` takes a name, `{separator}` and a value"))
                })?;
            entry[key][name] = if separator == ':' {
                value.trim()
            } else {
                value
            }
            .into();
        }
    }
    let mut projects = Vec::new();
    for project in &arguments.project {
        let missing =
            |error| Failure::new(format!("cannot find `{}`", project.display())).because(error);
        projects.push(
            project
                .canonicalize()
                .map_err(missing)?
                .to_string_lossy()
                .into_owned(),
        );
    }
    let agents: Vec<&str> = arguments.agent.iter().map(|agent| agent.name()).collect();
    let optional = [
        ("url", json!(arguments.url)),
        ("cwd", json!(arguments.cwd)),
        ("dialect", json!(arguments.dialect)),
        ("agents", agents.into()),
        ("projects", projects.into()),
    ];
    for (key, value) in optional {
        if !value.is_null() && value != json!([]) {
            entry[key] = value;
        }
    }
    let _turn = take_turn();
    let mut changes = Changes::default();
    servers::add(
        path,
        &arguments.name,
        &entry,
        &Site::current()?,
        &mut changes,
    )?;
    changes.apply()?;
    let name = printable(&arguments.name);
    print(&format!(
        "{}Added `{name}`. `gate servers list` shows whether it starts.\n",
        list(&changes)
    ))
}

/// `gate servers remove`, for a server that exists.
pub fn remove(name: &str, path: PathBuf) -> Result<(), Failure> {
    only_for_people("servers remove")?;
    let _turn = take_turn();
    let mut changes = Changes::default();
    servers::remove(path, name, &Site::current()?, &mut changes)?;
    changes.apply()?;
    print(&format!("Removed `{}`.\n", printable(name)))
}
