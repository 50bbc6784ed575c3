//! Each agent's way of naming an environment variable, respelled as `servers.yaml`'s.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::harness::Agent;

/// Cursor alone knows its workspace, and tells gate through this variable.
pub const WORKSPACE: &str = "GATE_WORKSPACE";
/// Never set, so that its default gives a `$` that starts no reference.
const DOLLAR: &str = "GATE_DOLLAR";

/// Anything that some agent takes for a reference.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\$\{(?<braced>[^}]*)\}|\$(?<bare>[A-Za-z_][0-9A-Za-z_]*)|\{(?<kind>env|file):(?<name>[^}]*)\}";
    Regex::new(pattern).expect("the pattern is valid")
});

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|next| next.is_ascii_alphanumeric() || next == '_')
}

fn name_in(braced: &str) -> &str {
    braced.split(":-").next().unwrap_or(braced)
}

/// A reference that is empty when the variable is not set.
pub fn optional(name: &str) -> String {
    format!("${{{name}:-}}")
}

/// `text` from an entry of `agent`, as it must read in `servers.yaml` to mean the same.
pub fn respell(agent: Agent, text: &str) -> Result<String, String> {
    let mut problem = None;
    let respelled = REFERENCE.replace_all(text, |found: &Captures<'_>| {
        reference(agent, found).unwrap_or_else(|| {
            problem = Some(format!(
                "it uses a kind of variable that only {} can fill in",
                agent.name()
            ));
            String::new()
        })
    });
    let respelled = respelled.into_owned();
    problem.map_or(Ok(respelled), Err)
}

fn reference(agent: Agent, found: &Captures<'_>) -> Option<String> {
    let part = |name| found.name(name).map(|part| part.as_str());
    let unchanged = found[0].to_owned();
    Some(match (agent, part("braced"), part("bare"), part("kind")) {
        (Agent::Gemini, _, Some(name), _) => optional(name),
        (Agent::Gemini, Some(name), ..) if is_name(name) => optional(name),
        (Agent::Copilot, _, Some(name), _) => format!("${{{name}}}"),
        (Agent::OpenCode, .., Some("env")) => optional(part("name").filter(|n| is_name(n))?),
        (Agent::OpenCode, .., Some(_)) => return None,
        (Agent::Cursor, Some("userHome"), ..) => "${HOME}".to_owned(),
        (Agent::Cursor, Some("workspaceFolder"), ..) => format!("${{{WORKSPACE}}}"),
        (Agent::Cursor, Some("pathSeparator" | "/"), ..) => "/".to_owned(),
        (Agent::Cursor, Some(other), ..) => {
            optional(other.strip_prefix("env:").filter(|n| is_name(n))?)
        }
        (Agent::Copilot | Agent::OpenCode, Some(other), ..) if name_in(other).contains(':') => {
            return None;
        }
        // These two leave `${NAME}` to the server, which may be a shell.
        (Agent::Codex | Agent::OpenCode, Some(braced), ..) if is_name(name_in(braced)) => {
            format!("${{{DOLLAR}:-$}}{{{braced}}}")
        }
        _ => unchanged,
    })
}

/// Adds the variables that `value`, a part of `servers.yaml`, refers to.
pub fn collect(value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let found = REFERENCE
                .captures_iter(text)
                .filter_map(|found| found.name("braced"));
            let found = found.map(|braced| name_in(braced.as_str()));
            names.extend(
                found
                    .filter(|name| is_name(name) && *name != DOLLAR)
                    .map(str::to_owned),
            );
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, names)),
        Value::Object(members) => members.values().for_each(|member| collect(member, names)),
        _ => {}
    }
}

/// Whether `text` takes any of its content from a variable.
pub fn has_reference(text: &str) -> bool {
    REFERENCE.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_references_keep_their_meaning() {
        for (agent, text, expected) in [
            (Agent::ClaudeCode, "${A} ${B:-x} $C", "${A} ${B:-x} $C"),
            (
                Agent::Gemini,
                "$A ${B} ${C:-x} $1",
                "${A:-} ${B:-} ${C:-x} $1",
            ),
            (Agent::Copilot, "$A/${B}", "${A}/${B}"),
            (Agent::OpenCode, "{env:A} $B", "${A:-} $B"),
            (Agent::Cursor, "${env:A}${/}${userHome}", "${A:-}/${HOME}"),
            (Agent::Codex, "$A ${B}", "$A ${GATE_DOLLAR:-$}{B}"),
        ] {
            assert_eq!(respell(agent, text).as_deref(), Ok(expected));
        }
        assert!(respell(Agent::OpenCode, "{file:~/token}").is_err());
        assert!(respell(Agent::Cursor, "${input:token}").is_err());
    }
}
