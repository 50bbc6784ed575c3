//! `gate run`: filters a command's output, or stdin.

use std::env;
use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};

use super::filtered::{self, Filtering};
use super::invocation::Invocation;
use super::{Failure, Outcome, load_policy, planning};
use crate::audit::{self, Route};
use crate::harness::Refusal;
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
    let line = Line::of_arguments(&words, Setting::new(&policy.tools, &directory))
        .map_err(Refusal::from)?;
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
