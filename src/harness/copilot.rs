//! Copilot CLI. A protected line is piped to gate, and Copilot's rules still judge each command in it.
//!
//! Copilot approves a program by name, whatever its arguments, and for one project at a time.
//! Approving `gate` would approve `gate run` and so everything, so the filter has a name of its own.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::event::{Answer, Event};
use super::hook_file::{HookFile, hook_command};
use super::json::{array_in, object_in, remove_if_empty};
use super::setup::mentions_gate;
use super::{Agent, Changes, Harness, Problem, Scope, SetupError, Site, json_input, rewrite};
use crate::shell::Line;

pub struct Copilot;

impl Harness for Copilot {
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile> {
        let command = hook_command(Agent::Copilot, site, scope);
        let entry = |matcher| json!({"type": "command", "matcher": matcher, "bash": command});
        Some(HookFile {
            path: match scope {
                Scope::User => Agent::Copilot.folder(site).join("hooks/gate.json"),
                Scope::Project => site.project.join(".github/hooks/PreToolUse.json"),
            },
            entries: vec![
                ("preToolUse", entry("bash|create|edit|apply_patch")),
                ("postToolUse", entry("view|grep|rg")),
            ],
            is_versioned: true,
        })
    }

    fn install(
        &self,
        site: &Site,
        scope: Scope,
        changes: &mut Changes,
    ) -> Result<Vec<String>, SetupError> {
        // A script, since Copilot follows a link and then asks about the folder that it leads to.
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", rewrite::filter(&site.gate));
        changes.write_program(&filter_program(site), script)?;
        changes.edit_json(&approvals_file(site), |root| {
            let here = object_in(
                &object_in(root, "locations")?,
                &site.project.to_string_lossy(),
            )?;
            for (key, approval) in approvals(site) {
                let list = array_in(&here, key)?;
                let is_there = |item: &_| is_same(item, &approval);
                if !list.elements().iter().any(is_there) {
                    list.append(json_input(&approval));
                }
            }
            Ok(())
        })?;
        let mut tasks = vec![
            "Run this command in your other projects too. They are protected already, but Copilot \
             asks about gate's filter there."
                .to_owned(),
        ];
        if scope == Scope::Project && !is_trusted(site)? {
            tasks.push(
                "Trust this folder in Copilot, which skips a project's hooks until then.".into(),
            );
        }
        Ok(tasks)
    }

    fn uninstall(&self, site: &Site, _: Scope, changes: &mut Changes) -> Result<(), SetupError> {
        let file = approvals_file(site);
        if !mentions_gate(&file, changes)? {
            return Ok(());
        }
        changes.edit_json(&file, |root| {
            let locations = object_in(root, "locations")?;
            for project in locations
                .properties()
                .iter()
                .filter_map(|it| it.decoded_name())
            {
                let here = object_in(&locations, &project)?;
                for (key, approval) in approvals(site) {
                    let items = here.array_value(key).map(|list| list.elements());
                    if let Some(ours) = items
                        .into_iter()
                        .flatten()
                        .find(|it| is_same(it, &approval))
                    {
                        ours.remove();
                        remove_if_empty(&here, key);
                        remove_if_empty(&locations, &project);
                    }
                }
            }
            remove_if_empty(root, "locations");
            Ok(())
        })
    }

    fn problems(&self, site: &Site) -> Result<Vec<Problem>, SetupError> {
        let (project, user) = (
            site.project.join(".github/copilot"),
            Agent::Copilot.folder(site),
        );
        let settings = [
            project.join("settings.local.json"),
            project.join("settings.json"),
            user.join("settings.json"),
            user.join("config.json"),
        ];
        let hooks = [Scope::User, Scope::Project].map(|scope| self.hooks(site, scope));
        let hooks: Vec<_> = hooks.into_iter().flatten().map(|file| file.path).collect();
        let mut problems = Problem::of_comments(&hooks)?;
        problems.extend(Problem::of_switch(&settings, "/disableAllHooks", true)?);
        if self.hook_command(site, Scope::User)?.is_none() && !is_trusted(site)? {
            problems.push(Problem::new(
                "Copilot does not trust this folder, so it skips the project's hook",
                "trust the folder in Copilot, or run `gate init --harness copilot-cli`",
            ));
        }
        Ok(problems)
    }

    fn route(&self, text: &str, _: &Line, site: &Site) -> Option<Answer> {
        let filter = match filter_program(site) {
            program if program.is_file() && is_approved_here(site) => rewrite::quote_path(&program),
            // Copilot asks about a path outside the project even when all tools are allowed.
            _ if site
                .find_program("gate")
                .is_some_and(|it| site.is_gate(&it)) =>
            {
                rewrite::filter(Path::new("gate"))
            }
            _ => rewrite::filter(&site.gate),
        };
        Some(Answer::Rewrite(rewrite::piped(&filter, "2>&1 |", text)))
    }

    fn reply(&self, event: &Event, answer: Answer) -> Value {
        match answer {
            // No `allow`: it would skip the prompt for the whole line.
            Answer::Rewrite(line) => json!({"modifiedArgs": event.input_with(&line)}),
            Answer::Refuse(reason) => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
            }
            Answer::Replace(text) => json!({"modifiedResult": event.output_with(&text)}),
        }
    }
}

fn filter_program(site: &Site) -> PathBuf {
    site.data_folder().join("copilot-cli/gate-filter")
}

fn approvals_file(site: &Site) -> PathBuf {
    Agent::Copilot.folder(site).join("permissions-config.json")
}

/// What a project needs for gate's part of a line to cause no prompt, by the list that it goes into.
fn approvals(site: &Site) -> [(&'static str, Value); 2] {
    let program = filter_program(site);
    let commands = [&*program.to_string_lossy(), "exit"].map(str::to_owned);
    let folder = program.parent().map(Path::to_string_lossy);
    [
        (
            "tool_approvals",
            json!({"kind": "commands", "commandIdentifiers": commands}),
        ),
        ("allowed_directories", json!(folder)),
    ]
}

fn is_approved_here(site: &Site) -> bool {
    let file = Changes::default()
        .read_json(&approvals_file(site))
        .unwrap_or_default();
    let here = &file["locations"][&*site.project.to_string_lossy()];
    let has = |(key, approval): &(&str, Value)| {
        here[key]
            .as_array()
            .is_some_and(|list| list.contains(approval))
    };
    approvals(site).iter().all(has)
}

fn is_same(item: &jsonc_parser::cst::CstNode, value: &Value) -> bool {
    item.to_serde_value().as_ref() == Some(value)
}

fn is_trusted(site: &Site) -> Result<bool, SetupError> {
    for name in ["config.json", "settings.json"] {
        let settings = Changes::default().read_json(&Agent::Copilot.folder(site).join(name))?;
        let lists = ["trustedFolders", "trusted_folders"].map(|key| settings[key].as_array());
        let mut folders = lists
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(Value::as_str);
        if folders.any(|folder| site.project.starts_with(folder)) {
            return Ok(true);
        }
    }
    Ok(false)
}
