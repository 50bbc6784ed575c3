//! Runs a command with its stdout and stderr filtered, and everything else as it would be.
//!
//! The filter is a process of its own, forked before the command starts. Threads would be simpler,
//! but a command such as `pg_ctl start` ends while what it started keeps the pipes open. gate must
//! then end too, and the later output must still be filtered, with the state built up so far.

mod descriptor;
mod filter;
mod preview;
mod system;

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, test_kill_process, waitpid};
use rustix::stdio::dup2_stdin;

use crate::redact::Source;

pub use descriptor::Descriptor;
pub use filter::Filter;
pub use preview::Preview;
pub use system::{account, keep_freed_memory, release_freed_memory};

/// Why a command did not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start `{program}`")]
    Start { program: String, source: io::Error },
    #[error("cannot set up the output filter")]
    System(#[from] io::Error),
    #[error("the output filter was killed, so the rest of the output is withheld")]
    FilterKilled,
}

/// What the filter reads.
pub enum Input {
    /// The stdout and stderr of a command that the supervisor will run.
    Command,
    Stdin,
}

/// The part that this process has after [`split`].
pub enum Role {
    Supervisor(Supervisor),
    Filter(Filter),
}

/// Forks into a supervisor, which is the caller, and a filter. Call it before any thread starts.
pub fn split(input: Input) -> Result<Role, Error> {
    let (stdout_reader, stdout) = io::pipe()?;
    let (stderr_reader, stderr) = io::pipe()?;
    let stdout_reader = match input {
        Input::Command => stdout_reader,
        Input::Stdin => io::stdin().as_fd().try_clone_to_owned()?.into(),
    };
    // Pipes and not a socket pair, since Codex's sandbox forbids most calls on sockets.
    let (command_ended, command_running) = io::pipe()?;
    let (released, release) = io::pipe()?;
    Ok(match system::fork()? {
        Some(process) => Role::Supervisor(Supervisor {
            filter: FilterProcess {
                process,
                command_running,
                released,
            },
            stdout,
            stderr,
        }),
        None => Role::Filter(Filter::new(
            stdout_reader,
            stderr_reader,
            command_ended,
            release,
        )?),
    })
}

/// Starts the command, passes signals on to it, and learns its status.
pub struct Supervisor {
    filter: FilterProcess,
    stdout: PipeWriter,
    stderr: PipeWriter,
}

impl Supervisor {
    /// Runs `command`, through `pipe` if there is one, until its output so far has been shown.
    /// Gives the status to exit with: the command's, or the filter's if that failed.
    pub fn run(self, command: Command, pipe: Option<Command>) -> Result<u8, Error> {
        let status = run_to_end(command, pipe, self.stdout, self.stderr);
        self.filter.catch_up(status)
    }

    /// As [`run`](Self::run), for a process that is not gate's child and writes to its stdin.
    pub fn follow(self, writer: Pid) -> Result<u8, Error> {
        // No portable call waits for another's child. Mostly the filter ends first, and wakes this.
        const INTERVAL: Duration = Duration::from_millis(25);
        drop((self.stdout, self.stderr));
        dup2_stdin(File::open("/dev/null")?).map_err(io::Error::from)?;
        let mut filter_end = Descriptor(&self.filter.released);
        while !filter_end.ready(INTERVAL)? && test_kill_process(writer) != Err(Errno::SRCH) {}
        self.filter.catch_up(Ok(0))
    }
}

struct FilterProcess {
    process: Pid,
    /// Closed when the command has ended.
    command_running: PipeWriter,
    /// Gets a byte if the filter must stay on, and otherwise closes as the filter ends.
    released: PipeReader,
}

impl FilterProcess {
    fn catch_up(mut self, status: Result<u8, Error>) -> Result<u8, Error> {
        drop(self.command_running);
        if self.released.read_exact(&mut [0]).is_ok() {
            return status;
        }
        let ended = waitpid(Some(self.process), WaitOptions::empty()).map_err(io::Error::from)?;
        match ended.and_then(|(_, status)| status.exit_status()) {
            Some(0) => status,
            Some(_) => Ok(1),
            None => Err(Error::FilterKilled),
        }
    }
}

fn run_to_end(
    mut command: Command,
    pipe: Option<Command>,
    stdout: PipeWriter,
    stderr: PipeWriter,
) -> Result<u8, Error> {
    let mut converter = match pipe {
        Some(mut pipe) => {
            pipe.stdin(Stdio::piped())
                .stdout(stdout)
                .stderr(stderr.try_clone()?);
            let mut converter = start(pipe)?;
            command.stdout(converter.stdin.take().expect("its stdin is piped"));
            Some(converter)
        }
        None => {
            command.stdout(stdout);
            None
        }
    };
    command.stderr(stderr);
    let forwarding = system::Forwarding::begin();
    let mut child = start(command)?;
    forwarding.to(&child);
    let status = exit_code(child.wait()?);
    drop(forwarding);
    let converted = converter.as_mut().map(Child::wait).transpose()?;
    Ok(match converted {
        Some(converted) if status == 0 => exit_code(converted),
        _ => status,
    })
}

/// Consumes the command, and with it this process's ends of its pipes.
fn start(mut command: Command) -> Result<Child, Error> {
    command
        .spawn()
        .map_err(|source| Error::starting(&command, source))
}

impl Error {
    /// The error for a command that could not be started.
    pub fn starting(command: &Command, source: io::Error) -> Self {
        let program = command.get_program().to_string_lossy().into_owned();
        Self::Start { program, source }
    }
}

/// As a shell reports it: 128 plus the signal's number if one ended the command.
pub fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
