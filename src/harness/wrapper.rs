//! `gate-shell`: a link to gate that an agent starts in place of its shell, after its permission check.
//!
//! Each link has a folder of its own, in which `previous` names the prefix or shell that the agent
//! used before. That one still runs every command, and `gate uninstall` puts it back.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Agent;

pub const LINK: &str = "gate-shell";
pub const PREVIOUS: &str = "previous";

/// One call of `gate-shell`.
pub struct Wrapper {
    previous: Option<String>,
    arguments: Vec<OsString>,
    /// The agent is starting one of its own hooks or servers.
    is_helper: bool,
}

impl Wrapper {
    /// The call, if this process was started as `gate-shell`.
    pub fn from_process() -> Option<Self> {
        let mut arguments = env::args_os();
        let link = PathBuf::from(arguments.next()?);
        link.ends_with(LINK).then(|| Self {
            previous: fs::read_to_string(link.with_file_name(PREVIOUS)).ok(),
            arguments: arguments.collect(),
            is_helper: is_claudes_own_helper(&link),
        })
    }

    /// The script that the model asked for. There is none in the agent's own hooks and servers,
    /// which must pass untouched, or in a terminal that it opens for the user.
    pub fn script(&self) -> Option<&OsStr> {
        if let Some(script) = self.as_prefix() {
            return (!self.is_helper).then_some(script);
        }
        let is_option = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
        let is_script_option = |word: &&OsString| {
            matches!(word.as_encoded_bytes(), [b'-', letters @ ..]
                if letters.contains(&b'c') && !letters.starts_with(b"-"))
        };
        let mut rest = self
            .arguments
            .iter()
            .skip_while(|word| !is_script_option(word));
        rest.next()?;
        let mut rest = rest.peekable();
        let first = rest.peek().copied();
        rest.find(|word| !is_option(word))
            .or(first)
            .map(OsString::as_os_str)
    }

    /// What the agent would have run without gate.
    pub fn command(&self) -> Command {
        let mut command = match (&self.previous, self.as_prefix()) {
            (Some(prefix), Some(_)) => {
                let (program, options) = split_prefix(prefix);
                let mut command = Command::new(program);
                command.args(shlex::split(options).unwrap_or_default());
                command
            }
            (Some(shell), None) => Command::new(shell),
            (None, Some(_)) if self.is_helper => with_script("/bin/sh".into()),
            (None, Some(_)) => with_script(Self::users_shell()),
            (None, None) => Command::new(Self::users_shell()),
        };
        command.args(&self.arguments);
        command
    }

    /// The shell that agents write their commands for: the user's if that is bash or zsh.
    pub fn users_shell() -> PathBuf {
        let chosen = env::var_os("SHELL").map(PathBuf::from);
        let chosen = chosen.filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
        let usual = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].map(PathBuf::from);
        let mut shells = chosen.into_iter().chain(usual);
        shells
            .find(|shell| shell.is_file())
            .unwrap_or("/bin/sh".into())
    }

    /// A prefix gets the script alone; a shell gets options.
    fn as_prefix(&self) -> Option<&OsStr> {
        match &self.arguments[..] {
            [script] if !script.as_encoded_bytes().starts_with(b"-") => Some(script),
            _ => None,
        }
    }
}

/// A prefix's program and its arguments. The program's path may hold spaces, unquoted.
fn split_prefix(prefix: &str) -> (&str, &str) {
    let ends = || {
        prefix
            .match_indices(' ')
            .map(|(at, _)| at)
            .chain([prefix.len()])
    };
    let end = ends().find(|&end| Path::new(&prefix[..end]).is_file());
    prefix.split_at(end.or(ends().next()).unwrap_or_default())
}

fn with_script(shell: PathBuf) -> Command {
    let mut command = Command::new(shell);
    command.arg("-c");
    command
}

/// Claude Code gives its hooks and servers, but not the model's commands, the project's folder.
/// Since that variable can also be inherited, newer versions' word on who is asking must agree.
fn is_claudes_own_helper(link: &Path) -> bool {
    let folder = link.parent().and_then(Path::file_name).unwrap_or_default();
    !folder
        .to_string_lossy()
        .starts_with(Agent::CodeBuddy.name())
        && env::var_os("CLAUDE_PROJECT_DIR").is_some()
        && env::var_os("AI_AGENT").is_none_or(|who| who.as_encoded_bytes().ends_with(b"_harness"))
}
