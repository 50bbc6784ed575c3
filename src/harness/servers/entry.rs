//! One agent's entry for a server, read as an entry of `servers.yaml`.
//!
//! Every key must be accounted for. One that gate does not know may matter, so the server stays.

use serde_json::{Map, Value, json};

use super::document::{members, strings};
use super::variables;
use crate::harness::Agent;
use crate::harness::site::is_named_gate;

/// An entry of `servers.yaml`.
pub type Definition = Map<String, Value>;

/// The program and arguments of an entry, in any agent's format.
pub fn command_of(entry: &Value) -> Vec<String> {
    let words = entry["command"].as_str().into_iter();
    let words = words
        .chain(strings(&entry["command"]))
        .chain(strings(&entry["args"]));
    words.map(str::to_owned).collect()
}

fn runs_gate(words: &[String]) -> bool {
    matches!(words, [program, verb, ..] if verb == "mcp" && is_named_gate(program))
}

/// The server behind `gate mcp [--name NAME] [--] COMMAND…`.
pub fn wrapped_command(words: &[String]) -> Option<&[String]> {
    let mut rest = words.get(2..).filter(|_| runs_gate(words))?;
    loop {
        rest = match rest {
            [flag, _, rest @ ..] if flag == "--name" => rest,
            [flag, rest @ ..] if flag.starts_with("--name=") => rest,
            [dashes, rest @ ..] if dashes == "--" => return Some(rest),
            [program, ..] if !program.starts_with('-') => return Some(rest),
            _ => return None,
        };
    }
}

/// Whether the entry is the gateway itself.
pub fn is_gateway(entry: &Value) -> bool {
    let words = command_of(entry);
    runs_gate(&words) && wrapped_command(&words).is_none()
}

/// Whether the entry only changes a setting of a server that is defined elsewhere.
pub fn is_partial(entry: &Value) -> bool {
    ["command", "url", "httpUrl"]
        .iter()
        .all(|key| entry[key].is_null())
}

/// Whether the entry switches its server off, by a key that `agent` heeds.
pub fn is_disabled(agent: Agent, entry: &Value) -> bool {
    match agent {
        Agent::Codex => entry["enabled"] == false,
        Agent::OpenCode | Agent::Cursor => entry["enabled"] == false || entry["disabled"] == true,
        Agent::CodeBuddy => entry["disabled"] == true,
        Agent::ClaudeCode | Agent::Gemini | Agent::Copilot => false,
    }
}

/// The time that the entry allows a call, in milliseconds.
pub fn timeout(entry: &Value) -> Option<u64> {
    let seconds = entry["tool_timeout_sec"]
        .as_f64()
        .map(|s| (s * 1000.0) as u64);
    let timeout = &entry["timeout"];
    let milliseconds = timeout.as_u64().or(timeout["execution"].as_u64());
    milliseconds.or(seconds).filter(|time| *time > 0)
}

/// The entry as a definition, or why it cannot be one.
pub fn translate(agent: Agent, entry: &Value) -> Result<Definition, String> {
    let text = |value: &Value| match value {
        Value::String(text) => variables::respell(agent, text).map(Value::from),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string().into()),
        _ => Err("one of its values is not text".to_owned()),
    };
    let list = |value: &Value| -> Result<Vec<Value>, String> {
        let items = value.as_array().ok_or("one of its lists is not a list")?;
        items.iter().map(text).collect()
    };
    let mut out = json!({});
    let mut command = Vec::new();
    for (key, value) in members(entry).filter(|(_, value)| !value.is_null()) {
        use Agent::*;
        match (agent, key.as_str()) {
            (OpenCode, "command") => command = list(value)?,
            (_, "command") => command.insert(0, text(value)?),
            (_, "args") => command.extend(list(value)?),
            (OpenCode, "environment") | (_, "env") => {
                for (name, value) in members(value) {
                    out["env"][name] = text(value)?;
                }
            }
            (Codex, "env_vars") => {
                for name in list(value)?.iter().filter_map(Value::as_str) {
                    if entry["env"][name].is_null() {
                        out["env"][name] = variables::optional(name).into();
                    }
                }
            }
            (ClaudeCode, "cwd") => {}
            (_, "cwd") => out["cwd"] = text(value)?,
            (_, "url") | (Gemini, "httpUrl") => out["url"] = text(value)?,
            (_, "headers") | (Codex, "http_headers") => {
                for (name, value) in members(value) {
                    out["headers"][name] = text(value)?;
                }
            }
            (Codex, "env_http_headers") => {
                for (name, variable) in members(value) {
                    let variable = variable.as_str().unwrap_or_default();
                    out["headers"][name] = variables::optional(variable).into();
                }
            }
            (Codex, "bearer_token_env_var") => {
                let variable = value.as_str().unwrap_or_default();
                out["headers"]["Authorization"] = format!("Bearer ${{{variable}}}").into();
            }
            (Codex, "scopes") => out["oauth"]["scopes"] = value.clone(),
            (_, "oauth") => oauth(value, &mut out)?,
            (Codex, "enabled_tools") | (Gemini, "includeTools") => {
                // Gemini lets a name be followed by its parameters.
                let names = strings(value).filter_map(|name| name.split('(').next());
                out["tools"]["allow"] = names.collect();
            }
            (Codex, "disabled_tools") | (Gemini, "excludeTools") => {
                out["tools"]["deny"] = strings(value).collect();
            }
            (Copilot | ClaudeCode, "tools") if value.is_array() => {
                if !strings(value).any(|name| name == "*") {
                    out["tools"]["allow"] = value.clone();
                }
            }
            (_, "type" | "transport") => match value.as_str() {
                Some("stdio" | "local" | "http" | "remote" | "streamable-http") => {}
                _ => return Err("gate speaks only stdio and Streamable HTTP to servers".into()),
            },
            // Read elsewhere, or carried over to gate's own entry.
            (_, "timeout" | "enabled" | "disabled")
            | (Gemini, "trust")
            | (OpenCode, "codemode")
            | (Codex, "tool_timeout_sec" | "required" | "tools" | "default_tools_approval_mode") => {
            }
            // gate waits for a slow start and settles the protocol by itself.
            (
                Codex,
                "startup_timeout_sec" | "startup_timeout_ms" | "supports_parallel_tool_calls",
            )
            | (OpenCode, "protocol") => {}
            // Notes, and other editors' keys that none of these agents reads.
            (_, "description" | "name" | "source" | "$comment" | "autoApprove" | "alwaysAllow") => {
            }
            _ => return Err(format!("gate has nothing like its `{key}`")),
        }
    }
    let words: Vec<String> = command
        .iter()
        .filter_map(Value::as_str)
        .map(Into::into)
        .collect();
    if let [program, arguments @ ..] = wrapped_command(&words).unwrap_or(&words) {
        out["command"] = program.as_str().into();
        if !arguments.is_empty() {
            out["args"] = arguments.into();
        }
    }
    if let Some(time) = timeout(entry) {
        out["timeout"] = match time % 1000 {
            0 => format!("{}s", time / 1000).into(),
            _ => format!("{time}ms").into(),
        };
    }
    let mut definition = Definition::from_iter(members(&out).map(|(k, v)| (k.clone(), v.clone())));
    if let Some(url) = out["url"].as_str() {
        let path = url.split('?').next().unwrap_or(url).trim_end_matches('/');
        if path.ends_with("/sse") && entry["type"] != "http" && entry["httpUrl"].is_null() {
            return Err("its address looks like one for SSE, which gate does not speak".into());
        }
        definition.retain(|key, _| key != "env" && key != "cwd");
    }
    match (out["url"].is_null(), out["command"].is_null()) {
        (true, false) => definition.retain(|key, _| key != "headers" && key != "oauth"),
        (false, true) => {}
        _ => return Err("it needs either a command or an address".into()),
    }
    Ok(definition)
}

fn oauth(settings: &Value, out: &mut Value) -> Result<(), String> {
    for (key, value) in members(settings) {
        match (key.as_str(), value.as_str()) {
            ("clientId" | "client_id", Some(id)) if !variables::has_reference(id) => {
                out["oauth"]["client_id"] = id.into();
            }
            ("callbackPort" | "callback_port", _) => out["oauth"]["callback_port"] = value.clone(),
            ("scope" | "scopes", Some(text)) => out["oauth"]["scopes"] = text.split(' ').collect(),
            ("scopes", _) => out["oauth"]["scopes"] = value.clone(),
            ("enabled", _) => {}
            _ => return Err(format!("gate has nothing like its `oauth.{key}`")),
        }
    }
    Ok(())
}
