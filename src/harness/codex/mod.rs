//! Codex. It has no shell wrapper, and its rules see through no pipe that carries stderr, so gate
//! runs a protected line itself and the hook upholds the user's rules.

mod rules;
mod ticket;
mod trust;

use std::path::PathBuf;

use serde_json::{Value, json};

pub use ticket::redeem_ticket;

use super::event::{Answer, Event};
use super::hook_file::{HookFile, group, hook_command};
use super::{Agent, Changes, Harness, Problem, Scope, SetupError, Site, claude};
use crate::shell::Line;

const TRUST_THE_HOOK: &str = "open `/hooks` in Codex and trust gate's hook";

pub struct Codex;

impl Harness for Codex {
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile> {
        let command = hook_command(Agent::Codex, site, scope);
        Some(HookFile {
            path: folder(site, scope).join("hooks.json"),
            entries: vec![("PreToolUse", group("^(Bash|apply_patch)$", &command))],
            is_versioned: false,
        })
    }

    fn install(
        &self,
        site: &Site,
        _: Scope,
        changes: &mut Changes,
    ) -> Result<Vec<String>, SetupError> {
        changes.write(&rules::own_file(site), rules::own_rule(site))?;
        Ok(vec![format!(
            "If you have not yet, {TRUST_THE_HOOK}. Until then Codex skips it without a word."
        )])
    }

    fn uninstall(&self, site: &Site, _: Scope, changes: &mut Changes) -> Result<(), SetupError> {
        changes.remove(&rules::own_file(site))
    }

    fn problems(&self, site: &Site) -> Result<Vec<Problem>, SetupError> {
        let files = [Scope::User, Scope::Project].map(|it| folder(site, it).join("hooks.json"));
        let mut problems = Problem::of_comments(&files)?;
        problems.extend(trust::problem(site));
        Ok(problems)
    }

    fn route(&self, text: &str, line: &Line, site: &Site) -> Option<Answer> {
        Some(rules::route(text, line, site))
    }

    fn reply(&self, event: &Event, answer: Answer) -> Value {
        let output = match answer {
            // Codex ignores a rewrite without `allow`, which there skips no prompt and no sandbox.
            Answer::Rewrite(line) => json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "updatedInput": event.input_with(&line),
            }),
            Answer::Refuse(reason) | Answer::Replace(reason) => claude::denial(&reason),
        };
        json!({"hookSpecificOutput": output})
    }
}

fn folder(site: &Site, scope: Scope) -> PathBuf {
    match scope {
        Scope::User => Agent::Codex.folder(site),
        Scope::Project => site.project.join(".codex"),
    }
}

/// The `codex` program. An editor's extension keeps it off the `PATH`, but for the links to itself
/// that it puts there for its children.
fn program(site: &Site) -> Option<PathBuf> {
    let link = || {
        site.find_program("codex-linux-sandbox")
            .or(site.find_program("apply_patch"))
    };
    site.find_program("codex")
        .or_else(|| link()?.read_link().ok())
}
