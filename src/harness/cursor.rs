//! Cursor, built from its documentation and never run. A rewrite has to come with `allow`, and
//! Cursor's rules then see only gate, so the hook upholds them: it refuses what they deny, and has
//! Cursor ask about what they do not allow.

use std::path::Path;

use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::event::{Answer, Event};
use super::hook_file::{HookFile, hook_command};
use super::{Agent, Changes, Harness, Scope, SetupError, Site, rewrite};
use crate::config::Tools;
use crate::shell::{Line, Setting};

pub struct Cursor;

impl Harness for Cursor {
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile> {
        let command = hook_command(Agent::Cursor, site, scope);
        let entry = |matcher| json!({"command": command, "matcher": matcher, "failClosed": true});
        let folder = match scope {
            Scope::User => Agent::Cursor.folder(site),
            Scope::Project => site.project.join(".cursor"),
        };
        Some(HookFile {
            path: folder.join("hooks.json"),
            entries: vec![
                ("preToolUse", entry("Shell|Write|StrReplace")),
                // Only this event's `ask` is enforced.
                ("beforeShellExecution", entry(" run --shell ")),
            ],
            is_versioned: true,
        })
    }

    fn install(&self, _: &Site, _: Scope, _: &mut Changes) -> Result<Vec<String>, SetupError> {
        let task = "Have Cursor query a test table, and see that it comes back masked. \
                    gate follows Cursor's documentation, but has not been run in it.";
        Ok(vec![task.to_owned()])
    }

    fn route(&self, text: &str, line: &Line, site: &Site) -> Option<Answer> {
        let denied = Rules::load(site).map(|rules| {
            let mut denials = rules.deny.into_iter();
            denials.find(|rule| line.commands.iter().any(|words| matches(rule, words)))
        });
        Some(match denied {
            Ok(None) => Answer::Rewrite(rewrite::wrapped(&site.gate, text)),
            Ok(Some(rule)) => Answer::Refuse(format!("Your Cursor rules deny `Shell({rule})`.")),
            Err(error) => super::Refusal::from(error).into(),
        })
    }

    fn other_event(&self, event: &Event) -> Option<Value> {
        let command = event.payload["command"].as_str().and_then(shlex::split);
        if let Some([_, run, shell, text]) = command.as_deref()
            && (run == "run" && shell == "--shell")
            && !is_allowed(text, &event.directory())
        {
            let message =
                "gate filters this command's output. Your rules do not cover the command.";
            return Some(json!({"permission": "ask", "user_message": message}));
        }
        // Under `failClosed`, Cursor may take silence for a failure.
        event.payload.get("cursor_version").map(|_| json!({}))
    }

    fn reply(&self, event: &Event, answer: Answer) -> Value {
        match answer {
            Answer::Rewrite(line) => {
                json!({"permission": "allow", "updated_input": event.input_with(&line)})
            }
            Answer::Refuse(reason) | Answer::Replace(reason) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
        }
    }
}

/// What stands inside `Shell(…)` in the user's and the project's permissions.
#[derive(Default)]
struct Rules {
    allow: Vec<String>,
    deny: Vec<String>,
}

impl Rules {
    fn load(site: &Site) -> Result<Self, SetupError> {
        let mut rules = Self::default();
        let user = Agent::Cursor.folder(site).join("cli-config.json");
        for file in [user, site.project.join(".cursor/cli.json")] {
            let settings = Changes::default().read_json(&file)?;
            for (key, list) in [("allow", &mut rules.allow), ("deny", &mut rules.deny)] {
                let entries = settings["permissions"][key]
                    .as_array()
                    .into_iter()
                    .flatten();
                list.extend(entries.filter_map(|entry| {
                    Some(
                        entry
                            .as_str()?
                            .strip_prefix("Shell(")?
                            .strip_suffix(')')?
                            .to_owned(),
                    )
                }));
            }
        }
        Ok(rules)
    }
}

fn is_allowed(text: &str, directory: &Path) -> bool {
    let rules = Site::of_hook(directory).and_then(|site| Rules::load(&site));
    let line = Line::parse(text, Setting::new(&Tools::default(), directory));
    let allow = rules.unwrap_or_default().allow;
    let is_covered = |words: &Vec<String>| allow.iter().any(|rule| matches(rule, words));
    allow.iter().any(|rule| rule == "*")
        || line.is_ok_and(|line| line.plain && line.commands.iter().all(is_covered))
}

/// A rule is a command's first words, or `program:arguments`, each with `*` for any text.
fn matches(rule: &str, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else {
        return false;
    };
    let program = program.rsplit('/').next().unwrap_or_default();
    let command = format!("{program} {} ", arguments.join(" "));
    let pattern = match rule.split_once(':') {
        Some((program, arguments)) => format!("{program} {arguments} "),
        None => format!("{rule} *"),
    };
    WildMatch::new(&pattern).matches(&command)
}
