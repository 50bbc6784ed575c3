//! The command that `gate run` starts, as its words and the config shape it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::Failure;
use crate::config::ToolConfig;

/// `NAME=VALUE… PROGRAM ARGUMENT…`
pub struct Invocation<'a> {
    variables: Vec<(&'a OsStr, &'a OsStr)>,
    program: OsString,
    arguments: Vec<OsString>,
}

impl<'a> Invocation<'a> {
    pub fn parse(words: &'a [OsString]) -> Result<Option<Self>, Failure> {
        let variables: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        match &words[variables.len()..] {
            [program, arguments @ ..] => Ok(Some(Self {
                variables,
                program: program.clone(),
                arguments: arguments.to_vec(),
            })),
            [] if variables.is_empty() => Ok(None),
            [] => Err(Failure::new("there are variables but no command to run")
                .hint("write `gate run -- NAME=VALUE COMMAND`")),
        }
    }

    pub fn name(&self) -> &str {
        let name = Path::new(&self.program).file_name();
        name.and_then(OsStr::to_str).unwrap_or_default()
    }

    /// Applies `json_tool` and `extra_args`.
    pub fn adapt(&mut self, tool: &ToolConfig) {
        if let (Some(json_tool), Some(flag)) = (&tool.json_tool, &tool.sql_arg) {
            let found = self.arguments.iter_mut().find_map(|argument| {
                let rest = argument.as_bytes().strip_prefix(flag.as_bytes())?;
                let renamed = matches!(rest, [] | [b'=', ..]).then(|| [b"--sql", rest].concat())?;
                Some((argument, renamed))
            });
            if let Some((argument, renamed)) = found {
                *argument = OsStr::from_bytes(&renamed).into();
                self.program = json_tool.into();
            }
        }
        self.arguments
            .extend(tool.extra_args.iter().map(OsString::from));
    }

    /// curl draws a progress meter when its output is a pipe, which it would not be without gate.
    pub fn silence_curl(&mut self) {
        let is_silent = |argument: &OsString| match argument.as_bytes() {
            [b'-', b'-', name @ ..] => name == b"silent",
            [b'-', letters @ ..] => letters.contains(&b's'),
            _ => false,
        };
        if self.name() == "curl" && !self.arguments.iter().any(is_silent) {
            // `-q` works only in first place; `-S` keeps the error messages.
            let first = self.arguments.first();
            let at = usize::from(first.is_some_and(|first| first == "-q" || first == "--disable"));
            self.arguments.splice(at..at, ["-s".into(), "-S".into()]);
        }
    }

    pub fn command(self) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.arguments).envs(self.variables);
        command
    }
}

fn assignment(word: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let bytes = word.as_bytes();
    let (name, value) = bytes.split_at(memchr::memchr(b'=', bytes)?);
    let is_name = !name.first()?.is_ascii_digit()
        && name
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    is_name.then(|| (OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
}
