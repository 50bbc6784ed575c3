//! Proves an agent's shell path: a made-up row goes through the installed hook and whatever that
//! leads to, as the agent would send it, and must come out masked.

use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use super::Site;
use super::claude::CLAUDE_CODE;
use super::codebuddy::CODEBUDDY;
use super::rewrite::{quote, quote_path};
use super::slot::Wrapping;
use crate::config::Config;
use crate::shell;

const PERSONAL: &str = "canary.quillfeather@example.com";
const HARMLESS: &str = "canary-arrived";

/// Where the agents' replies hold a rewritten line.
const REWRITTEN: [&str; 5] = [
    "/hookSpecificOutput/updatedInput/command",
    "/hookSpecificOutput/tool_input/command",
    "/modifiedArgs/command",
    "/updated_input/command",
    "/command",
];

/// What went wrong with the canary, if anything.
pub fn send_canary(
    hook: &str,
    wrapping: Option<&Wrapping>,
    site: &Site,
) -> io::Result<Option<String>> {
    // A stand-in under a protected name, since no real client need be installed.
    let tools = Config::load()
        .map(|config| config.tools)
        .unwrap_or_default();
    let clients = ["tkpsql", "sqlite3", "psql", "curl"].into_iter();
    let Some(name) = clients
        .chain(tools.names())
        .find(|name| shell::may_be_protected(name, &tools))
    else {
        return Ok(Some(
            "the config protects none of the usual programs".to_owned(),
        ));
    };
    let folder = tempfile::tempdir()?;
    let client = folder.path().join(name);
    symlink("/bin/sh", &client)?;
    let row = json!({"email": PERSONAL, "status": HARMLESS}).to_string();
    let script = folder.path().join("row");
    std::fs::write(
        &script,
        format!("echo {}; echo {PERSONAL} >&2", quote(&row)),
    )?;
    let line = format!("{} {}", quote_path(&client), quote_path(&script));

    let prepare = |program: &Path| {
        let mut command = Command::new(program);
        // A canary is no evidence of anything masked.
        command.env("GATE_STATS_PATH", "/dev/null");
        command
            .env_remove("CLAUDE_PROJECT_DIR")
            .env_remove(CLAUDE_CODE.prefix)
            .env_remove(CODEBUDDY.prefix);
        if let Some(Wrapping::Prefix { variable, link }) = wrapping {
            command.env(variable, link);
        }
        command
    };
    let directory = site.directory.to_string_lossy();
    let event = json!({"cwd": directory, "tool_name": "Bash", "tool_input": {"command": line}});
    let replied = exchange(
        prepare("/bin/sh".as_ref()).args(["-c", hook]),
        &event.to_string(),
    )?;
    let reply: Value = serde_json::from_slice(&replied.stdout).unwrap_or_default();
    let rewritten = REWRITTEN
        .iter()
        .find_map(|place| reply.pointer(place)?.as_str());
    let mut shell = match wrapping {
        Some(Wrapping::Prefix { link, .. } | Wrapping::Shell(link)) => prepare(link),
        None => prepare("bash".as_ref()),
    };
    if !matches!(wrapping, Some(Wrapping::Prefix { .. })) {
        shell.arg("-c");
    }
    if !replied.status.success() || (!reply.is_null() && rewritten.is_none()) {
        return Ok(Some("the hook failed or refused a canary".to_owned()));
    }
    let shown = exchange(shell.arg(rewritten.unwrap_or(&line)), "")?;
    let shown = String::from_utf8_lossy(&[shown.stdout, shown.stderr].concat()).into_owned();
    Ok(if shown.contains(PERSONAL) {
        Some("a canary came back unmasked".to_owned())
    } else {
        (!shown.contains(HARMLESS)).then(|| "a canary did not come back".to_owned())
    })
}

fn exchange(command: &mut Command, input: &str) -> io::Result<Output> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn()?;
    // A program that has failed reads nothing; its status says so.
    let _ = child
        .stdin
        .take()
        .map(|mut stdin| stdin.write_all(input.as_bytes()));
    child.wait_with_output()
}
