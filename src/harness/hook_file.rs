//! gate's entries in an agent's JSON file of hooks: added, upgraded, found and removed.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::event::first_text;
use super::json::{array_in, object_in, remove_if_empty};
use super::rewrite::quote_path;
use super::site::is_named_gate;
use super::{Agent, Changes, Scope, SetupError, Site, json_input};

/// What a file should hold.
pub struct HookFile {
    pub path: PathBuf,
    /// Each event, with gate's entry in its list.
    pub entries: Vec<(&'static str, Value)>,
    /// The file states `"version": 1`.
    pub is_versioned: bool,
}

/// The command for an agent's entries. A project's file is shared, so it gets no path of this machine.
pub fn hook_command(agent: Agent, site: &Site, scope: Scope) -> String {
    let gate = match scope {
        // Gemini expands `$NAME` in its settings, also inside quotes, unless the two are apart.
        Scope::User => quote_path(&site.gate).replace('$', "$''"),
        Scope::Project => "gate".to_owned(),
    };
    match agent {
        Agent::ClaudeCode => format!("{gate} hook"),
        _ => format!("{gate} hook --format {}", agent.name()),
    }
}

/// An entry in the layout that Claude Code began: a matcher over a list of handlers.
pub fn group(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

impl HookFile {
    /// Stages the entries. One that gate, or the tool it replaces, wrote before is upgraded where
    /// it stands, since Codex trusts a hook by its position.
    pub fn install(&self, changes: &mut Changes) -> Result<(), SetupError> {
        changes.edit_json(&self.path, |root| {
            if self.is_versioned && root.get("version").is_none() {
                root.insert(0, "version", 1_usize.into());
            }
            let hooks = object_in(root, "hooks")?;
            for (event, entry) in &self.entries {
                let list = array_in(&hooks, event)?;
                let ours = list.elements().into_iter().find(is_wholly_ours);
                match ours.and_then(|ours| ours.as_object()) {
                    Some(ours) if ours.to_serde_value().as_ref() == Some(entry) => {}
                    Some(ours) => drop(ours.replace_with(json_input(entry))),
                    None => drop(list.append(json_input(entry))),
                }
            }
            remove_entries(&hooks, &self.entries);
            Ok(())
        })
    }

    pub fn uninstall(&self, changes: &mut Changes) -> Result<(), SetupError> {
        // Another agent's broken file is no reason to stop, unless gate is in it.
        if !changes
            .read(&self.path)?
            .is_some_and(|text| text.contains(" hook"))
        {
            return Ok(());
        }
        changes.edit_json(&self.path, |root| {
            if let Some(hooks) = root.object_value("hooks")
                && remove_entries(&hooks, &[])
            {
                remove_if_empty(root, "hooks");
                if let [version] = &root.properties()[..]
                    && version.decoded_name().is_some_and(|name| name == "version")
                {
                    version.clone().remove();
                }
            }
            Ok(())
        })
    }

    /// The command of the first of gate's entries in the file, whichever version wrote it.
    pub fn installed_command(&self) -> Result<Option<String>, SetupError> {
        let settings = Changes::default().read_json(&self.path)?;
        let lists = settings["hooks"].as_object().into_iter().flatten();
        let entries = lists.filter_map(|(_, list)| list.as_array()).flatten();
        let mut handlers = entries.flat_map(|entry| match entry["hooks"].as_array() {
            Some(handlers) => handlers.iter(),
            None => std::slice::from_ref(entry).iter(),
        });
        Ok(handlers.find_map(our_command).map(str::to_owned))
    }
}

/// Removes gate's handlers, but for one of each entry in `kept`. Says whether it removed any.
fn remove_entries(hooks: &CstObject, kept: &[(&str, Value)]) -> bool {
    let mut has_removed = false;
    for event in hooks.properties() {
        let (Some(name), Some(list)) = (event.decoded_name(), event.array_value()) else {
            continue;
        };
        let mut wanted = kept
            .iter()
            .find(|(it, _)| *it == name)
            .map(|(_, entry)| entry);
        let mut ours = Vec::new();
        for entry in list.elements() {
            if wanted.is_some() && entry.to_serde_value().as_ref() == wanted {
                wanted = None;
            } else if is_wholly_ours(&entry) {
                ours.push(entry);
            } else {
                ours.extend(handlers(&entry).into_iter().filter(is_our_handler));
            }
        }
        if !ours.is_empty() {
            ours.into_iter().for_each(CstNode::remove);
            remove_if_empty(hooks, &name);
            has_removed = true;
        }
    }
    has_removed
}

fn handlers(entry: &CstNode) -> Vec<CstNode> {
    let group = entry.as_object().and_then(|it| it.array_value("hooks"));
    group.map_or_else(|| vec![entry.clone()], |group| group.elements())
}

fn is_wholly_ours(entry: &CstNode) -> bool {
    let handlers = handlers(entry);
    !handlers.is_empty() && handlers.iter().all(is_our_handler)
}

fn is_our_handler(handler: &CstNode) -> bool {
    let handler = handler.to_serde_value();
    handler.is_some_and(|handler| our_command(&handler).is_some())
}

fn our_command(handler: &Value) -> Option<&str> {
    let command = first_text(handler, &["command", "bash"])?;
    let words = shlex::split(command)?;
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let ([program, "hook"] | [program, "hook", "--format", _]) = words[..] else {
        return None;
    };
    // A downloaded binary may keep a name such as `gate-linux-amd64`.
    let name = Path::new(program).file_name()?.to_str()?;
    (name.split(['-', '.', '_']).next() == Some("gate") || is_named_gate(program))
        .then_some(command)
}
