//! OpenCode 1 and 2. `gate-shell` is their shell, which runs after the permission check, so the
//! user's rules see the command as the model wrote it. A plugin stands in for the hook.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::event::{Answer, Event};
use super::slot::{Slot, Wrapping, is_link};
use super::{Agent, Changes, Harness, HookFile, Problem, Scope, SetupError, Site, rewrite};
use crate::shell::Line;

const PLUGIN: &str = include_str!("opencode.js");
/// The start of the plugin's line that says where gate is.
const GATE_IS: &str = "const gate = ";

pub struct OpenCode;

impl Harness for OpenCode {
    fn hooks(&self, _: &Site, _: Scope) -> Option<HookFile> {
        None
    }

    fn install(
        &self,
        site: &Site,
        scope: Scope,
        changes: &mut Changes,
    ) -> Result<Vec<String>, SetupError> {
        let path = plugin_file(site, scope);
        if changes
            .read(&path)?
            .is_some_and(|text| !is_our_plugin(&text))
        {
            return Err(SetupError::unusable(&path, "it is not gate's plugin"));
        }
        let mut plugin = PLUGIN.to_owned();
        // A project's files are all shared, so they get no path of this machine, and no shell.
        if scope == Scope::User {
            let gate = json!(site.gate.to_string_lossy());
            plugin = plugin.replacen(
                &format!("{GATE_IS}\"gate\""),
                &format!("{GATE_IS}{gate}"),
                1,
            );
            let files = user_files(site);
            let sets_shell =
                |file: &&PathBuf| slot(file).value(changes).is_ok_and(|it| it.is_some());
            let file = files
                .iter()
                .find(sets_shell)
                .or(files.iter().find(|it| it.exists()));
            slot(file.unwrap_or(&files[1])).install(site, None, changes)?;
        }
        changes.write(&path, plugin)?;
        Ok(Vec::new())
    }

    fn uninstall(
        &self,
        site: &Site,
        scope: Scope,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        for file in user_files(site) {
            if scope == Scope::User {
                slot(&file).uninstall(changes)?;
            }
        }
        let path = plugin_file(site, scope);
        if changes
            .read(&path)?
            .is_some_and(|text| is_our_plugin(&text))
        {
            changes.remove(&path)?;
        }
        Ok(())
    }

    fn hook_command(&self, site: &Site, scope: Scope) -> Result<Option<String>, SetupError> {
        let plugin = Changes::default().read(&plugin_file(site, scope))?;
        Ok(plugin.filter(|text| is_our_plugin(text)).map(|text| {
            let path = text.lines().find_map(|line| line.strip_prefix(GATE_IS));
            let path = path.and_then(|path| serde_json::from_str(path.trim_end_matches(';')).ok());
            let gate: String = path.unwrap_or("gate".to_owned());
            format!("{} hook --format opencode", rewrite::quote(&gate))
        }))
    }

    fn wrapping(&self, site: &Site) -> Option<Wrapping> {
        let (_, shell) = shell_in_force(site)?;
        is_link(&shell).then(|| Wrapping::Shell(shell.into()))
    }

    fn problems(&self, site: &Site) -> Result<Vec<Problem>, SetupError> {
        let replaced = shell_in_force(site).filter(|(_, shell)| !is_link(shell));
        let problem = replaced.map(|(file, _)| {
            Problem::new(
                format!(
                    "`{}` sets `shell`, which switches gate-shell off here",
                    file.display()
                ),
                "move it to your own config, then run `gate init --harness opencode`",
            )
        });
        Ok(problem.into_iter().collect())
    }

    fn route(&self, text: &str, _: &Line, site: &Site) -> Option<Answer> {
        // OpenCode falls back to its default shell, without a word, if the link is gone.
        match self.wrapping(site) {
            Some(Wrapping::Shell(link)) if link.is_file() => None,
            _ => Some(Answer::Rewrite(rewrite::piped_in_any_shell(
                &site.gate, text,
            ))),
        }
    }

    fn reply(&self, _: &Event, answer: Answer) -> Value {
        match answer {
            Answer::Rewrite(line) => json!({"command": line}),
            Answer::Refuse(reason) => json!({"refusal": reason}),
            Answer::Replace(text) => json!({"output": text}),
        }
    }
}

/// Both versions load this folder, and it is where the tool that gate replaces put its plugin.
fn plugin_file(site: &Site, scope: Scope) -> PathBuf {
    let folder = match scope {
        Scope::User => Agent::OpenCode.folder(site),
        Scope::Project => site.project.join(".opencode"),
    };
    folder.join("plugin/gate.ts")
}

fn is_our_plugin(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default().to_lowercase();
    first.starts_with('/') && first.contains("gate") && text.contains("hook")
}

/// The stronger first.
fn files_in(folder: &Path) -> [PathBuf; 2] {
    ["opencode.jsonc", "opencode.json"].map(|name| folder.join(name))
}

fn user_files(site: &Site) -> [PathBuf; 2] {
    files_in(&Agent::OpenCode.folder(site))
}

fn slot(file: &Path) -> Slot {
    Slot {
        agent: Agent::OpenCode,
        file: file.to_owned(),
        section: None,
        key: "shell",
    }
}

/// The `shell` setting that wins, and where it is from.
fn shell_in_force(site: &Site) -> Option<(PathBuf, String)> {
    const INLINE: &str = "OPENCODE_CONFIG_CONTENT";
    let inline = site.variable(INLINE).map(PathBuf::into_os_string);
    let inline = inline.and_then(|it| serde_json::from_slice::<Value>(it.as_encoded_bytes()).ok());
    if let Some(shell) = inline.as_ref().and_then(|config| config["shell"].as_str()) {
        return Some((INLINE.into(), shell.to_owned()));
    }
    let folders = site.directory.ancestors().take_while(|it| *it != site.home);
    let folders = folders.flat_map(|folder| [folder.join(".opencode"), folder.to_owned()]);
    let files = folders.flat_map(|folder| files_in(&folder));
    let files = files
        .chain(site.variable("OPENCODE_CONFIG"))
        .chain(user_files(site));
    Slot::in_force(files.map(|file| slot(&file)))
}
