//! `gate export` writes a repository's policy, and `gate config --sync` approves its files.

use std::fmt::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::report::{agrees, only_for_people, printable};
use super::settings::refuse_if_protected;
use super::{Failure, Outcome, print, take_turn};
use crate::config::{
    Config, Policy, TEAM_CONFIG, TEAM_KEYS, TEAM_SERVERS, TeamFile, approvals_path, approvals_with,
    parse_servers, value_at, without_secrets,
};
use crate::format::utf16::text_of;
use crate::harness::{Changes, SetupError, Site};

pub fn export() -> Outcome {
    let config = Config::personal()?;
    let (written, allowed) = (config.as_written()?, config.allowlist().join(", "));
    Policy::compile(config)?;
    let mut shared = json!({});
    for key in TEAM_KEYS
        .into_iter()
        .filter(|key| !value_at(&written, key).is_null())
    {
        *key.split('.')
            .fold(&mut shared, |parent, name| &mut parent[name]) = value_at(&written, key).clone();
    }
    shared["min_gate_version"] = json!(env!("CARGO_PKG_VERSION"));
    let mut tools = shared["tools"].as_object().into_iter().flatten();
    let holds_secret = |tool: &Value| without_secrets(&tool.to_string()) != format!("{tool}");
    if let Some((name, _)) = tools.find(|(_, tool)| holds_secret(tool)) {
        return Err(Failure::new(format!(
            "`tools.{name}` holds a password or token, so nothing was exported"
        ))
        .hint("move it to an environment variable"));
    }
    let yaml = serde_saphyr::to_string(&shared)
        .map_err(|error| Failure::new("cannot write YAML").because(error))?;
    let heading = "# The team's gate policy. What masks more applies at once; the rest waits until\n\
                   # each person has approved it with `gate config --sync`.\n";
    let (site, mut changes) = (Site::current()?, Changes::default());
    let path = site.project.join(TEAM_CONFIG);
    if !site.project_holds(&path) {
        return Err(SetupError::unusable(&path, "it is a link out of the project").into());
    }
    changes.write(&path, format!("{heading}{yaml}"))?;
    changes.apply()?;
    print(&format!("Wrote {}\n", printable(&path.to_string_lossy())))?;
    if !allowed.is_empty() {
        print(&format!(
            "It allows these columns, so check that the team should: {}\n",
            printable(&allowed)
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn sync(yes: bool) -> Outcome {
    let team = Config::load()?.team.filter(|team| !team.waiting.is_empty());
    let servers = waiting_servers()?;
    let mut text = String::new();
    let heading = |file: &TeamFile| printable(&file.path.to_string_lossy()).into_owned();
    if let Some(team) = &team {
        team.check()?;
        let _ = writeln!(
            text,
            "{} asks for settings that mask less, or run a program:",
            heading(&team.file)
        );
        for part in &team.waiting {
            let _ = writeln!(
                text,
                "  {}",
                printable(&format!("{}: {}", part.key, part.value))
            );
        }
    }
    if let Some(file) = &servers {
        let _ = writeln!(
            text,
            "{} asks to start or call these servers, with your rights:",
            heading(file)
        );
        // All of it, as it is: a person cannot agree to what is hidden from them.
        for line in text_of(&file.bytes).lines() {
            let _ = writeln!(text, "  {}", printable(line));
        }
    }
    if text.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    only_for_people("config --sync")?;
    refuse_if_protected()?;
    print(&text)?;
    if !yes {
        agrees()?;
    }
    let _turn = take_turn();
    let files = team.iter().map(|team| &team.file).chain(&servers);
    let mut changes = Changes::default();
    changes.write(
        &approvals_path().ok_or(SetupError::NoHome)?,
        approvals_with(files),
    )?;
    changes.apply()?;
    print("Approved, until the files change.\n")?;
    Ok(ExitCode::SUCCESS)
}

/// The repository's servers file, if it is valid and not approved.
pub fn waiting_servers() -> Result<Option<TeamFile>, Failure> {
    let directory = std::env::current_dir().unwrap_or_default();
    let Some(file) = TeamFile::find(TEAM_SERVERS, &directory)? else {
        return Ok(None);
    };
    let servers = parse_servers(&file.bytes, &file.path)?;
    Ok((!servers.is_empty() && !file.is_approved()).then_some(file))
}
