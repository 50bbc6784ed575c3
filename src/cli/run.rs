//! `gate run`: filters a command's output, or stdin.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::filtered::{self, Filtering};
use super::{Failure, Outcome, load_policy, planning};
use crate::audit::{self, Route};
use crate::config::ToolConfig;
use crate::process::Descriptor;
use crate::redact::Plan;
use crate::shell::{Line, Rows, Setting};

#[derive(clap::Args)]
pub struct Arguments {
    /// The query behind the output, which shows what aliases and headerless columns hold
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    sql: Vec<String>,
    /// Run a whole shell line, and filter what it finally shows
    #[arg(long, value_name = "LINE", allow_hyphen_values = true, conflicts_with_all = ["command", "sql"])]
    shell: Option<String>,
    /// Say on stderr which rule masked what
    #[arg(long, short)]
    verbose: bool,
    /// The command, after any NAME=VALUE settings for it. Without one, stdin is filtered
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Outcome {
    if let Some(text) = &arguments.shell {
        return super::line::run(text, arguments.verbose);
    }
    let policy = load_policy()?;
    let invocation = Invocation::parse(&arguments.command)?;
    if !policy.enabled {
        return match invocation {
            Some(invocation) => Err(filtered::replace_process(invocation.command())),
            None => copy_stdin(),
        };
    }
    let Some(mut invocation) = invocation else {
        let plan = Plan::new(&arguments.sql, None, &policy)?;
        return Filtering::new(&policy, &plan)
            .verbose(arguments.verbose)
            .stdin();
    };
    let directory = env::current_dir().unwrap_or_default();
    let words: Vec<_> = arguments
        .command
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    // `env` reads the leading `NAME=VALUE` words as gate does.
    let words = [&["env".into()], &words[..]].concat();
    let line = Line::of_arguments(&words, Setting::new(&policy.tools, &directory));
    let mut sql = line.sql();
    // A program that gate does not know as a client prints the rows of `--sql` all the same.
    if !line.has_database_client() || !arguments.sql.is_empty() {
        sql.rows = sql.rows.max(Rows::Printed);
    }
    for given in arguments.sql {
        if !sql.scripts.contains(&given) {
            sql.scripts.push(given);
        }
    }
    let name = line
        .calls
        .first()
        .map_or(invocation.name(), |call| &call.program)
        .to_owned();
    let (plan, stdin) = planning::plan(sql, &directory, &policy)
        .inspect_err(|_| audit::refused(&policy, Route::Bash, &name))?;
    let filtering = Filtering::new(&policy, &plan)
        .of_tool(&name)
        .verbose(arguments.verbose);
    let tool = policy.tools.get(invocation.name());
    if let Some(tool) = tool {
        invocation.adapt(tool);
    }
    invocation.silence_curl();
    let pipe = tool.and_then(|tool| tool.pipe.as_ref()).map(|pipe| {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(pipe);
        shell
    });
    filtering.command(invocation.command(), pipe, stdin)
}

fn copy_stdin() -> Outcome {
    match io::copy(&mut Descriptor(io::stdin()), &mut Descriptor(io::stdout())) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new("cannot copy stdin to stdout").because(error))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// `NAME=VALUE… PROGRAM ARGUMENT…`
struct Invocation<'a> {
    variables: Vec<(&'a OsStr, &'a OsStr)>,
    program: OsString,
    arguments: Vec<OsString>,
}

impl<'a> Invocation<'a> {
    fn parse(words: &'a [OsString]) -> Result<Option<Self>, Failure> {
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

    fn name(&self) -> &str {
        let name = Path::new(&self.program).file_name();
        name.and_then(OsStr::to_str).unwrap_or_default()
    }

    /// Applies `json_tool` and `extra_args`.
    fn adapt(&mut self, tool: &ToolConfig) {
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
    fn silence_curl(&mut self) {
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

    fn command(self) -> Command {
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
