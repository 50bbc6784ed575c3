//! Answers an agent's hook: refuses a line, sends it through the filter, or masks what was read.

use std::path::Path;

use serde_json::Value;

use super::event::{Answer, Event};
use super::{Agent, Protection, Refusal, Site, reads, writes};
use crate::config::Tools;
use crate::shell::{Line, Setting};

/// Subcommands that weaken protection. They are for a person, at their own terminal.
const FOR_PEOPLE: [&[&str]; 7] = [
    &["uninstall"],
    &["disable"],
    &["enable"],
    &["unprotect"],
    &["protect"],
    &["allowlist", "add"],
    &["servers", "remove"],
];

/// The reply to a hook's payload. `None` lets the call go on as it is.
pub fn answer(agent: Agent, payload: &[u8]) -> Option<Value> {
    let harness = agent.harness();
    let Some(event) = Event::parse(payload) else {
        // Agents run the command if a hook fails, so a failure has to be a refusal.
        return Protection::may_apply(&String::from_utf8_lossy(payload))
            .then(|| harness.reply(&Event::default(), Refusal::Unreadable.into()));
    };
    let answer = match (event.output(), event.command()) {
        (Some(output), _) => reads::replacement(&event, output).map(Answer::Replace),
        (None, Some(text)) => before_command(agent, text, &event.directory())
            .unwrap_or_else(|refusal| Some(refusal.into())),
        (None, None) => writes::check(&event).err().map(Answer::from),
    };
    match answer {
        Some(answer) => Some(harness.reply(&event, answer)),
        None => harness.other_event(&event),
    }
}

fn before_command(agent: Agent, text: &str, directory: &Path) -> Result<Option<Answer>, Refusal> {
    if let Some(subcommand) = subcommand_for_people(text, directory) {
        return Err(Refusal::ForPeople(subcommand));
    }
    let Some(protection) = Protection::if_needed(text, directory)? else {
        return Ok(None);
    };
    // Here and not in the filter, since a hook runs outside the sandbox that makes home read-only.
    protection.remember_files();
    let site = Site::of_hook(directory)?;
    Ok(agent.harness().route(text, &protection.line, &site))
}

fn subcommand_for_people(text: &str, directory: &Path) -> Option<String> {
    if !text.contains("gate") {
        return None;
    }
    let line = Line::parse(text, Setting::new(&Tools::default(), directory)).ok()?;
    line.commands.iter().find_map(|words| {
        let (program, arguments) = words.split_first()?;
        let is_approval = arguments.first().is_some_and(|it| it == "config")
            && arguments.iter().any(|it| it == "--sync");
        if is_approval && Path::new(program).ends_with("gate") {
            return Some("config --sync".to_owned());
        }
        let subcommand = FOR_PEOPLE.iter().find(|subcommand| {
            let given = arguments.get(..subcommand.len());
            Path::new(program).ends_with("gate") && given.is_some_and(|given| given == **subcommand)
        })?;
        Some(subcommand.join(" "))
    })
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self::Refuse(refusal.explain())
    }
}
