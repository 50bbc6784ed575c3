//! Claude Code. `gate-shell` is its shell prefix, which runs after the permission check, so the
//! user's rules see the command as the model wrote it. The hook refuses, remembers and masks reads.

use serde_json::{Value, json};

use super::copilot::Copilot;
use super::event::{Answer, Event};
use super::hook_file::{HookFile, group, hook_command};
use super::slot::{Slot, Wrapping, is_link};
use super::{Agent, Changes, Harness, Problem, Scope, SetupError, Site, rewrite};
use crate::shell::Line;

pub const CLAUDE_CODE: Prefixed = Prefixed {
    agent: Agent::ClaudeCode,
    project_folder: ".claude",
    prefix: "CLAUDE_CODE_SHELL_PREFIX",
    // It takes what follows ` -` for options, and pastes that into a shell line as it is.
    reads_as_path: |prefix| !prefix.contains(" -"),
    fails_closed: true,
    // A replacement of any other shape is ignored, and the raw output is sent.
    replacement: Event::output_with,
};

/// Claude Code, or an agent that is set up in the same way.
pub struct Prefixed {
    pub agent: Agent,
    pub project_folder: &'static str,
    /// The variable that names the program to put before every command.
    pub prefix: &'static str,
    /// Whether the agent would take this prefix for one path.
    pub reads_as_path: fn(&str) -> bool,
    /// A hook can be marked so that its failure blocks the call.
    pub fails_closed: bool,
    /// The `updatedToolOutput` that shows a text.
    pub replacement: fn(&Event, &str) -> Value,
}

impl Harness for Prefixed {
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile> {
        let command = hook_command(self.agent, site, scope);
        let mut before = group("Bash|Monitor|Edit|MultiEdit|Write", &command);
        if self.fails_closed {
            before["hooks"][0]["onFailure"] = json!("block");
        }
        let [_, project, user] = self.settings(site).map(|slot| slot.file);
        Some(HookFile {
            path: if scope == Scope::User { user } else { project },
            entries: vec![
                ("PreToolUse", before),
                ("PostToolUse", group("Read|Grep", &command)),
            ],
            is_versioned: false,
        })
    }

    fn install(
        &self,
        site: &Site,
        scope: Scope,
        changes: &mut Changes,
    ) -> Result<Vec<String>, SetupError> {
        // Without the prefix, the hook rewrites each protected line.
        if !(self.reads_as_path)(&site.home.to_string_lossy()) {
            return Ok(Vec::new());
        }
        let [local, project, user] = self.settings(site);
        let inherited = site.variable(self.prefix);
        let inherited = inherited.map(|it| it.to_string_lossy().into_owned());
        match scope {
            Scope::User => user.install(site, inherited, changes)?,
            // The prefix is a path on this machine, so it stays out of the project's shared file.
            Scope::Project => {
                let inherited = project
                    .value(changes)?
                    .or(user.value(changes)?)
                    .or(inherited);
                local.install(site, inherited, changes)?;
            }
        }
        Ok(Vec::new())
    }

    fn uninstall(
        &self,
        site: &Site,
        scope: Scope,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let [local, _, user] = self.settings(site);
        if scope == Scope::User { user } else { local }.uninstall(changes)
    }

    fn wrapping(&self, site: &Site) -> Option<Wrapping> {
        let (_, prefix) = Slot::in_force(self.settings(site))?;
        is_link(&prefix).then(|| Wrapping::Prefix {
            variable: self.prefix,
            link: prefix.into(),
        })
    }

    fn problems(&self, site: &Site) -> Result<Vec<Problem>, SetupError> {
        let files = self.settings(site).map(|slot| slot.file);
        let mut problems = Problem::of_comments(&files)?;
        problems.extend(Problem::of_switch(&files, "/disableAllHooks", true)?);
        let [local, project, _] = self.settings(site);
        if let Some((file, prefix)) = Slot::in_force([local, project])
            && !is_link(prefix)
        {
            let (file, agent) = (file.display(), self.agent.name());
            problems.push(Problem::new(
                format!(
                    "`{file}` sets `{}`, which switches gate-shell off here",
                    self.prefix
                ),
                format!(
                    "run `gate init --harness {agent} --scope project`; that prefix keeps working"
                ),
            ));
        }
        Ok(problems)
    }

    fn route(&self, text: &str, line: &Line, site: &Site) -> Option<Answer> {
        // Copilot also runs the hooks in a project's Claude Code settings.
        if site.variable("COPILOT_CLI").is_some() && site.variable("CLAUDECODE").is_none() {
            let has_own_hook = matches!(Copilot.hook_command(site, Scope::User), Ok(Some(_)));
            return Copilot.route(text, line, site).filter(|_| !has_own_hook);
        }
        // A hook has the settings' environment. Without the prefix, as under an older entry or a
        // project's own prefix, the line is rewritten: that keeps deny rules but costs a prompt.
        let is_wrapped = site.variable(self.prefix).is_some_and(is_link);
        (!is_wrapped).then(|| Answer::Rewrite(rewrite::piped_in_any_shell(&site.gate, text)))
    }

    fn reply(&self, event: &Event, answer: Answer) -> Value {
        let output = match answer {
            // No `allow`: it would skip the prompt for the whole line.
            Answer::Rewrite(line) => {
                json!({"hookEventName": "PreToolUse", "updatedInput": event.input_with(&line)})
            }
            Answer::Refuse(reason) => {
                // The OpenCode plugin of the tool that gate replaces reads only the new input.
                let says_so = format!("echo {} >&2; false", rewrite::quote(&reason));
                let mut denial = denial(&reason);
                denial["updatedInput"] = event.input_with(&says_so);
                denial
            }
            Answer::Replace(text) => {
                json!({"hookEventName": "PostToolUse", "updatedToolOutput": (self.replacement)(event, &text)})
            }
        };
        json!({"hookSpecificOutput": output})
    }
}

/// A refusal, as Claude Code and the agents modelled on it take one.
pub fn denial(reason: &str) -> Value {
    json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    })
}

impl Prefixed {
    /// The strongest first: the user's for this project, the project's, the user's.
    fn settings(&self, site: &Site) -> [Slot; 3] {
        let project = site.project.join(self.project_folder);
        let files = [
            project.join("settings.local.json"),
            project.join("settings.json"),
            self.agent.folder(site).join("settings.json"),
        ];
        files.map(|file| Slot {
            agent: self.agent,
            file,
            section: Some("env"),
            key: self.prefix,
        })
    }
}
