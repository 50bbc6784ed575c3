//! What the commands that filter output share: running the pipeline, and saying how it went.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};

use super::report::{printable, to_stderr};
use super::{Failure, Outcome};
use crate::audit::{self, Route};
use crate::config::Policy;
use crate::harness::Protection;
use crate::process::{self, Descriptor, Input, Preview, Role};
use crate::redact::{self, Plan, Redactor, Stream, Summary};

/// One output's way through the pipeline.
pub struct Filtering<'a> {
    policy: &'a Policy,
    redactor: Redactor<'a>,
    /// Warnings that are no reason for a summary by themselves.
    asides: &'a [String],
    /// What the log calls the source of the output.
    tool: &'a str,
}

impl<'a> Filtering<'a> {
    pub fn new(policy: &'a Policy, plan: &'a Plan) -> Self {
        let redactor = Redactor::new(policy, plan);
        Self {
            policy,
            redactor,
            asides: &[],
            tool: "stdin",
        }
    }

    /// For an agent's line. The agent shows both streams as one, so a remark on the query would
    /// change an answer that has nothing to hide, such as that of `| wc -l`.
    pub fn of_line(protection: &'a Protection) -> Self {
        Self {
            asides: protection.plan.warnings(),
            tool: protection.tool(),
            ..Self::new(&protection.policy, &protection.plan)
        }
    }

    /// Names the program whose output this is.
    pub fn of_tool(self, tool: &'a str) -> Self {
        Self { tool, ..self }
    }

    /// Also says which rule masked what.
    pub fn verbose(mut self, verbose: bool) -> Self {
        if verbose {
            self.redactor = self.redactor.explaining();
        }
        self
    }

    /// Filters stdin to stdout.
    pub fn stdin(&self) -> Outcome {
        let (source, out) = (Descriptor(io::stdin()), Descriptor(io::stdout()));
        self.conclude(
            [self.redactor.stream(source, Stream::Stdout, out)],
            Duration::ZERO,
        )
    }

    /// Runs a command, and gives its exit status.
    pub fn command(&self, mut command: Command, pipe: Option<Command>, stdin: Preview) -> Outcome {
        let before = processor_time();
        match process::split(Input::Command)? {
            Role::Supervisor(supervisor) => {
                stdin.pass_to(&mut command).map_err(process::Error::from)?;
                Ok(supervisor.run(command, pipe)?.into())
            }
            Role::Filter(filter) => self.conclude(filter.run(&self.redactor), before),
        }
    }

    /// Filters stdin to stdout, and returns when `writer` has ended, even if stdin is still open.
    pub fn follow(&self, writer: Pid) -> Outcome {
        let before = processor_time();
        match process::split(Input::Stdin)? {
            Role::Supervisor(supervisor) => Ok(supervisor.follow(writer)?.into()),
            Role::Filter(filter) => self.conclude(filter.run(&self.redactor), before),
        }
    }

    /// `before_fork` is the time that gate took until this process began.
    fn conclude<const STREAMS: usize>(
        &self,
        results: [Result<Summary, redact::Error>; STREAMS],
        before_fork: Duration,
    ) -> Outcome {
        let mut whole = Summary::default();
        results
            .iter()
            .flatten()
            .for_each(|summary| whole.merge(summary.clone()));
        let overhead = before_fork + processor_time();
        audit::responded(self.policy, Route::Bash, self.tool, &whole, overhead);

        let mut unsaid = Summary::default();
        for result in results {
            let summary = match result {
                Ok(summary) => summary,
                Err(redact::Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                    return Ok(ExitCode::SUCCESS);
                }
                Err(error) => {
                    return Err(Failure::new("the rest of the output is withheld").because(error));
                }
            };
            for decision in &summary.decisions {
                to_stderr(&format!("gate: {}\n", printable(decision)));
            }
            if !summary.embedded {
                unsaid.merge(summary);
            }
        }
        let is_news = |warning: &String| !self.asides.contains(warning);
        if self.policy.include_summary
            && (unsaid.redacted > 0 || unsaid.warnings.iter().any(is_news))
        {
            let line = format!("{{\"_gate_summary\":{}}}\n", unsaid.to_json());
            let _ = Descriptor(io::stderr()).write_all(line.as_bytes());
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What this process has spent working, which leaves out its waiting for the command.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Becomes `command`, whose output is then **not filtered**. Returns only if it cannot start.
pub fn replace_process(mut command: Command) -> Failure {
    let source = command.exec();
    process::Error::starting(&command, source).into()
}

impl From<process::Error> for Failure {
    fn from(error: process::Error) -> Self {
        let failure = Self::of(&error);
        match error {
            process::Error::Start { .. } => {
                failure.hint("check that the program is installed, executable and on the PATH")
            }
            _ => failure,
        }
    }
}
