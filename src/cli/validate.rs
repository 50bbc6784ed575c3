//! `gate validate`: what is in effect, and where it comes from.

use std::process::ExitCode;

use clap::ValueEnum;

use super::list::programs;
use super::report::printable;
use super::{Outcome, config, load_policy, print, team, warn};
use crate::config::{Config, Source, is_protected, read_servers, servers_path};
use crate::harness::{self, Agent, Site};

pub fn run() -> Outcome {
    let (config, policy) = (Config::load()?, load_policy()?);
    let servers = servers_path()
        .map(|path| read_servers(&path))
        .transpose()?
        .flatten();
    config.team.iter().try_for_each(|team| team.check())?;
    config.remarks()?.iter().for_each(warn);
    if let Some(file) = team::waiting_servers()? {
        warn(format!(
            "`{}` waits for `gate config --sync`",
            file.path.display()
        ));
    }

    let (path, settings) = (config::path()?, config.settings()?);
    let state = match path.exists() {
        true if is_protected(&path) => "user, protected",
        true => "user",
        false => "user; there is no such file",
    };
    let mut lines = vec![
        "Config is valid.".to_owned(),
        format!("Source: {} ({state})", path.display()),
    ];
    lines.extend(
        config
            .team
            .iter()
            .map(|it| format!("Source: {} (team)", it.file.path.display())),
    );
    let threshold = settings
        .iter()
        .find(|it| it.key == "pii.confidence_threshold");
    lines.extend(threshold.map(|it| format!("Effective confidence_threshold: {}", it.value)));
    let (built_in, own) = programs(&policy.tools);
    let tools = [format!("{} built in", built_in.len())]
        .into_iter()
        .chain(own.into_iter().map(str::to_owned));
    lines.extend([
        format!("Effective tools: {}", tools.collect::<Vec<_>>().join(", ")),
        String::new(),
    ]);
    for setting in &settings {
        let source = match setting.source {
            Source::Default => "default",
            Source::User => "user",
            Source::Team => "team",
        };
        lines.push(format!("{source:9}{}: {}", setting.key, setting.value));
    }
    let waiting = config.team.iter().flat_map(|team| &team.waiting);
    lines.extend(waiting.map(|part| format!("{:9}{}: {}", "waiting", part.key, part.value)));

    let site = Site::current()?;
    let agents = Agent::value_variants()
        .iter()
        .filter(|it| harness::is_installed(**it, &site));
    let listed = |names: Vec<&str>| {
        if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        }
    };
    lines.extend([
        String::new(),
        format!(
            "Hooks: {}",
            listed(agents.map(|agent| agent.name()).collect())
        ),
        format!(
            "Wrapped servers: {}",
            listed(
                servers
                    .iter()
                    .flat_map(|it| it.keys())
                    .map(String::as_str)
                    .collect()
            )
        ),
    ]);
    print(
        &lines
            .iter()
            .map(|line| printable(line) + "\n")
            .collect::<String>(),
    )?;
    Ok(ExitCode::SUCCESS)
}
