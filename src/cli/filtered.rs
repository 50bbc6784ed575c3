//! What the commands that filter output share: running the pipeline, and saying how it went.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use super::report::{printable, to_stderr};
use super::{Failure, Outcome};
use crate::config::Policy;
use crate::process::{self, Descriptor, Role};
use crate::redact::{self, Plan, Redactor, Stream, Summary};

/// One output's way through the pipeline.
pub struct Filtering<'a> {
    policy: &'a Policy,
    redactor: Redactor<'a>,
}

impl<'a> Filtering<'a> {
    pub fn new(policy: &'a Policy, plan: &'a Plan) -> Self {
        let redactor = Redactor::new(policy, plan);
        Self { policy, redactor }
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
        self.conclude([self.redactor.stream(source, Stream::Stdout, out)])
    }

    /// Runs a command, and gives its exit status.
    pub fn command(&self, command: Command, pipe: Option<Command>) -> Outcome {
        match process::split()? {
            Role::Supervisor(supervisor) => Ok(supervisor.run(command, pipe)?.into()),
            Role::Filter(filter) => self.conclude(filter.run(&self.redactor)),
        }
    }

    fn conclude<const STREAMS: usize>(
        &self,
        results: [Result<Summary, redact::Error>; STREAMS],
    ) -> Outcome {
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
        if self.policy.include_summary && !unsaid.is_empty() {
            let line = format!("{{\"_gate_summary\":{}}}\n", unsaid.to_json());
            let _ = Descriptor(io::stderr()).write_all(line.as_bytes());
        }
        Ok(ExitCode::SUCCESS)
    }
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
