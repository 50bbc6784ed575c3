//! Upholds the user's Codex rules for a line that Codex will only see wrapped.
//!
//! `forbidden` and `prompt` become refusals. `allow` means "outside the sandbox, unasked", which
//! takes a rule for the wrapper. That rule must grant nothing more, so it covers only
//! `gate run-allowed`, which needs a ticket that the hook issued for that very line.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::ticket::issue_ticket;
use super::{folder, program};
use crate::harness::event::Answer;
use crate::harness::rewrite::{quote, quote_path, wrapped};
use crate::harness::{Changes, Scope, Site};
use crate::shell::Line;

/// The file of gate's own rule.
pub fn own_file(site: &Site) -> PathBuf {
    folder(site, Scope::User).join("rules/gate.rules")
}

pub fn own_rule(site: &Site) -> String {
    let pattern = json!([site.gate.to_string_lossy(), "run-allowed"]);
    format!(
        "# Written by `gate init`. This runs only a command that your other rules allow.\n\
         prefix_rule(pattern={pattern}, decision=\"allow\")\n"
    )
}

pub fn route(text: &str, line: &Line, site: &Site) -> Answer {
    match is_allowed(line, site) {
        Ok(allowed) => {
            let has_rule =
                || fs::read_to_string(own_file(site)).is_ok_and(|it| it == own_rule(site));
            // With a read-only home the line runs in the sandbox, which is the safe way to fail.
            let ticket = (allowed && has_rule()).then(|| issue_ticket(text, site).ok());
            Answer::Rewrite(match ticket.flatten() {
                Some(ticket) => format!(
                    "{} run-allowed {ticket} {}",
                    quote_path(&site.gate),
                    quote(text)
                ),
                None => wrapped(&site.gate, text),
            })
        }
        Err(reason) => Answer::Refuse(format!("Refused by gate: {reason}")),
    }
}

/// Whether the rules allow the whole line. The error is why it must not run.
fn is_allowed(line: &Line, site: &Site) -> Result<bool, String> {
    let commands: BTreeSet<_> = line.commands.iter().filter(|it| !it.is_empty()).collect();
    let (files, are_trusted) = rule_files(site);
    let rules: String = files.iter().flat_map(fs::read_to_string).collect();
    let mut allowed = line.plain && are_trusted && !commands.is_empty();
    for words in commands {
        let name = words[0].rsplit('/').next().unwrap_or_default();
        // Asking Codex takes some 50 ms, and a rule names its program.
        let verdict = match rules.contains(name) {
            true => check(words, &files, site)?,
            false => Value::Null,
        };
        let why = justification(&verdict);
        match verdict["decision"].as_str() {
            Some("allow") => {}
            Some("prompt") => {
                return Err(format!(
                    "your Codex rules want approval for `{name}`{why}, and Codex cannot ask about \
                     a filtered command. Ask the user to run it, or to change the rule."
                ));
            }
            Some(_) => return Err(format!("your Codex rules forbid `{name}`{why}.")),
            None if is_forced_removal(name, &words[1..]) => {
                return Err("Codex asks before `rm -f`, and cannot in a filtered line. \
                            Run the removal as a command of its own."
                    .to_owned());
            }
            None => allowed = false,
        }
    }
    Ok(allowed)
}

/// Codex asks about this without any rule.
fn is_forced_removal(name: &str, arguments: &[String]) -> bool {
    let forces = |word: &String| match word.strip_prefix("--") {
        Some(long) => long == "force",
        None => word.starts_with('-') && word.contains('f'),
    };
    name == "rm" && arguments.iter().any(forces)
}

fn justification(verdict: &Value) -> String {
    let matched = verdict["matchedRules"].as_array().into_iter().flatten();
    matched
        .map(|rule| &rule["prefixRuleMatch"])
        .filter(|rule| rule["decision"] == verdict["decision"])
        .find_map(|rule| Some(format!(" ({})", rule["justification"].as_str()?)))
        .unwrap_or_default()
}

fn check(words: &[String], files: &[PathBuf], site: &Site) -> Result<Value, String> {
    let codex = program(site)
        .ok_or("`codex` is not on the PATH, and gate needs it to check your rules.")?;
    let mut command = Command::new(codex);
    command.args(["execpolicy", "check", "--resolve-host-executables"]);
    for file in files {
        command.arg("--rules").arg(file);
    }
    let output = command.arg("--").args(words).stdin(Stdio::null()).output();
    let output = output.ok().filter(|output| output.status.success());
    output
        .and_then(|output| serde_json::from_slice(&output.stdout).ok())
        .ok_or_else(|| "`codex execpolicy check` cannot read your Codex rules.".to_owned())
}

/// The files of rules, and whether Codex heeds them all: it skips an untrusted project's.
fn rule_files(site: &Site) -> (Vec<PathBuf>, bool) {
    let own = own_file(site);
    let files_in = |folder: &Path| -> Vec<PathBuf> {
        let entries = fs::read_dir(folder.join("rules"))
            .into_iter()
            .flatten()
            .flatten();
        let is_rules = |path: &PathBuf| path.extension().is_some_and(|it| it == "rules");
        entries
            .map(|entry| entry.path())
            .filter(|it| is_rules(it) && *it != own)
            .collect()
    };
    let user = folder(site, Scope::User);
    let mut files = [files_in(Path::new("/etc/codex")), files_in(&user)].concat();
    let users_files = files.len();
    let folders = site
        .directory
        .ancestors()
        .take_while(|it| it.starts_with(&site.project));
    let folders = folders.map(|it| it.join(".codex")).filter(|it| *it != user);
    files.extend(folders.flat_map(|folder| files_in(&folder)));
    let is_trusted = || {
        let config = Changes::default()
            .read_toml(&user.join("config.toml"))
            .ok()?;
        let project = config
            .get("projects")?
            .get(&*site.project.to_string_lossy())?;
        Some(project.get("trust_level")?.as_str()? == "trusted")
    };
    let are_trusted = files.len() == users_files || is_trusted() == Some(true);
    (files, are_trusted)
}
