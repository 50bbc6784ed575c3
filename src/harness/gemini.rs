//! Gemini CLI. A protected line is piped to gate, and Gemini's policy still judges each command in it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::event::{Answer, Event};
use super::hook_file::{HookFile, group, hook_command};
use super::{Agent, Changes, Harness, Problem, Scope, SetupError, Site, rewrite};
use crate::shell::Line;

/// Gemini asks about any line with a `>` in it. The bash of macOS is too old for `|&`.
const PIPE: &str = if cfg!(target_os = "macos") {
    "2>&1 |"
} else {
    "|&"
};

pub struct Gemini;

impl Harness for Gemini {
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile> {
        let command = hook_command(Agent::Gemini, site, scope);
        let readers = "^(read_file|read_many_files|grep_search|search_file_content)$";
        let [project, user] = settings_files(site);
        Some(HookFile {
            path: if scope == Scope::User { user } else { project },
            entries: vec![
                (
                    "BeforeTool",
                    group("^(run_shell_command|write_file|replace)$", &command),
                ),
                ("AfterTool", group(readers, &command)),
            ],
            is_versioned: false,
        })
    }

    fn install(
        &self,
        site: &Site,
        _: Scope,
        changes: &mut Changes,
    ) -> Result<Vec<String>, SetupError> {
        let filter = rewrite::filter(&site.gate);
        let prefixes = [&format!("{{ {filter}"), &filter, rewrite::KEEP_STATUS];
        let prefixes = toml_edit::Array::from_iter(prefixes);
        // At the lowest priority, so that any rule of the user's comes first.
        let policy = format!(
            "# Written by `gate init`. It allows only what gate puts around a protected command,\n\
             # which can run nothing. Your own rules still judge the command inside.\n\
             [[rule]]\n\
             toolName = \"run_shell_command\"\n\
             commandPrefix = {prefixes}\n\
             modes = [\"default\", \"autoEdit\"]\n\
             decision = \"allow\"\n\
             priority = 0\n"
        );
        changes.write(&policy_file(site), policy)?;
        Ok(Vec::new())
    }

    fn uninstall(&self, site: &Site, _: Scope, changes: &mut Changes) -> Result<(), SetupError> {
        changes.remove(&policy_file(site))
    }

    fn problems(&self, site: &Site) -> Result<Vec<Problem>, SetupError> {
        let files = settings_files(site);
        let mut problems =
            Vec::from_iter(Problem::of_switch(&files, "/hooksConfig/enabled", false)?);
        for file in &files {
            let disabled =
                Changes::default().read_json(file)?["hooksConfig"]["disabled"].to_string();
            if disabled.contains(" hook --format gemini") {
                problems.push(Problem::new(
                    format!("`{}` lists gate's hook as disabled", file.display()),
                    "remove it from `hooksConfig.disabled`",
                ));
            }
        }
        Ok(problems)
    }

    fn route(&self, text: &str, _: &Line, site: &Site) -> Option<Answer> {
        let filter = rewrite::filter(&site.gate);
        Some(Answer::Rewrite(rewrite::piped(&filter, PIPE, text)))
    }

    fn reply(&self, event: &Event, answer: Answer) -> Value {
        match answer {
            Answer::Rewrite(line) => {
                json!({"hookSpecificOutput": {"tool_input": event.input_with(&line)}})
            }
            Answer::Refuse(reason) => {
                json!({"decision": "deny", "reason": reason, "continue": true})
            }
            // A denial is the only way to replace a result, and the model sees it as an error.
            Answer::Replace(text) => {
                let reason =
                    format!("The read worked; gate masked the personal data in it:\n{text}");
                json!({"decision": "deny", "reason": reason})
            }
        }
    }
}

/// The stronger first.
fn settings_files(site: &Site) -> [PathBuf; 2] {
    [site.project.join(".gemini"), Agent::Gemini.folder(site)].map(|it| it.join("settings.json"))
}

fn policy_file(site: &Site) -> PathBuf {
    Agent::Gemini.folder(site).join("policies/gate-filter.toml")
}
