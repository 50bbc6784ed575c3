//! A server's process, and everything that it starts in turn.

use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::{Inbox, Upstream, secrets};
use crate::config::Endpoint;
use crate::gateway::NOTICES;
use crate::gateway::screen::Screen;
use crate::gateway::wire::backlog::Backlog;
use crate::gateway::wire::lines::Lines;
use crate::gateway::wire::pipe::{self, Outbox, Pipe};
use crate::process::exit_code;

/// Lists, with commas, variables that a server gets only if its `env` names them.
pub const PRIVATE_VARIABLES: &str = "GATE_PRIVATE_VARIABLES";
/// How long a server gets to leave once its input has ended, and again after SIGTERM. Agents give
/// gate itself about two seconds.
const GRACE: Duration = Duration::from_millis(600);
const LONGEST_LOG_LINE: usize = 1 << 20;
const BURST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_BURST: Duration = Duration::from_secs(2);

pub struct Process {
    pub outbox: Outbox,
    upstream: Arc<Upstream>,
    child: Child,
    group: Pid,
    /// Gives the last telling line of stderr.
    log: JoinHandle<String>,
}

impl Process {
    pub fn start(
        endpoint: &Endpoint,
        inbox: &Arc<Inbox>,
    ) -> Result<(Self, Pipe<Arc<Inbox>>), String> {
        let Endpoint::Stdio {
            command: program,
            args,
            env,
            cwd,
        } = endpoint
        else {
            return Err("it has no command".to_owned());
        };
        let mut command = Command::new(program);
        command
            .args(args)
            .envs(env)
            .process_group(0)
            .kill_on_drop(true);
        let private = std::env::var(PRIVATE_VARIABLES).unwrap_or_default();
        for name in private.split(',').filter(|name| !name.is_empty()) {
            // `NAME: ${NAME:-}` passes a variable on, and one that is not set stays so.
            let is_unset = std::env::var_os(name).is_none();
            if env
                .get(name)
                .is_none_or(|value| value.is_empty() && is_unset)
            {
                command.env_remove(name);
            }
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(cwd) = cwd {
            fs::read_dir(cwd)
                .map_err(|error| format!("cannot enter its `cwd`, `{cwd}`: {error}"))?;
            command.current_dir(cwd);
        }
        let mut child = command
            .spawn()
            .map_err(|error| cannot_start(program, &error))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let group = group.expect("a child that was not waited for has an id");
        let stdin = child.stdin.take().expect("stdin is piped");
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        pipe::widen(&stdout);

        let upstream = inbox.upstream.clone();
        let gateway = &upstream.gateway;
        let (outbox, _) = Outbox::start(stdin, Backlog::default());
        let lines = Lines::new(stdout, gateway.limit.clone(), gateway.backlog.clone());
        let pipe = Pipe::new(inbox.clone(), lines, outbox.clone());
        let log = tokio::spawn(relay_log(upstream.clone(), stderr));
        Ok((
            Self {
                outbox,
                upstream,
                child,
                group,
                log,
            },
            pipe,
        ))
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends the process and all that it started, and says how it ended.
    pub async fn stop(mut self) -> String {
        // A descendant that has left the group can only be found while its parent lives.
        let strays = self.child.id().map(descendants).unwrap_or_default();
        let signal = |signal: Signal| {
            let _ = kill_process_group(self.group, signal);
            for stray in strays.iter().filter(|stray| stray.is_running()) {
                let _ = kill_process(stray.id, signal);
            }
        };
        self.outbox.close();
        let status = timeout(GRACE, self.child.wait()).await;
        signal(Signal::TERM);
        let all_gone = async {
            let _ = self.child.wait().await;
            while test_kill_process_group(self.group).is_ok()
                || strays.iter().any(Stray::is_running)
            {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(GRACE, all_gone).await.is_err() {
            signal(Signal::KILL);
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        let status = status.ok().and_then(Result::ok);
        let last_status = &self.upstream.gateway.last_status;
        last_status.store(status.map_or(0, exit_code), Relaxed);
        let how = status.map_or("it closed its output".to_owned(), describe);
        let log = timeout(GRACE, &mut self.log)
            .await
            .ok()
            .and_then(Result::ok);
        self.log.abort();
        match log.filter(|line| !line.is_empty()) {
            Some(line) => format!("{how}: {}", secrets::explain(&self.upstream, &line)),
            None => how,
        }
    }
}

fn cannot_start(program: &str, error: &io::Error) -> String {
    // What follows a space may be a secret argument that was written into `command`.
    let (name, rest) = program.split_once(' ').unwrap_or((program, ""));
    match error.kind() {
        io::ErrorKind::NotFound if !rest.is_empty() => {
            format!("`{name} …` was not found; `command` is the program alone, and `args` the rest")
        }
        io::ErrorKind::NotFound if !program.contains('/') => format!(
            "`{name}` was not found on gate's PATH; give its full path, or set PATH in its `env`"
        ),
        _ => format!("cannot run `{name}`: {error}"),
    }
}

fn describe(status: ExitStatus) -> String {
    use std::os::unix::process::ExitStatusExt;
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("it exited with status {code}"),
        (_, signal) => format!("it was ended by signal {}", signal.unwrap_or_default()),
    }
}

/// Passes stderr on, redacted: agents show it to the model when a server fails. Lines that arrive
/// together are redacted together, so that a table keeps its header.
async fn relay_log(upstream: Arc<Upstream>, mut stderr: ChildStderr) -> String {
    let (mut pending, mut telling) = (Vec::new(), String::new());
    let mut is_skipping = false;
    loop {
        let has_ended = read_burst(&mut stderr, &mut pending).await.is_none();
        if is_skipping {
            let end = memchr::memchr(b'\n', &pending);
            pending.drain(..end.map_or(pending.len(), |end| end + 1));
            is_skipping = end.is_none();
        }
        let whole = memchr::memrchr(b'\n', &pending).map_or(0, |end| end + 1);
        let whole = if has_ended { pending.len() } else { whole };
        if whole > 0 {
            let text = secrets::scrub_log(&upstream, &String::from_utf8_lossy(&pending[..whole]));
            let text = Screen::new(&upstream).text(text.as_bytes());
            for line in text.unwrap_or_else(|fault| fault.message).lines() {
                tracing::info!(target: NOTICES, "[{}] {line}", upstream.name);
                if is_more_telling(line, &telling) {
                    line.clone_into(&mut telling);
                }
            }
            pending.drain(..whole);
        }
        if pending.len() > LONGEST_LOG_LINE {
            tracing::info!(target: NOTICES, "[{}] (a line of over 1 MiB is withheld)", upstream.name);
            (pending, is_skipping) = (Vec::new(), true);
        }
        if has_ended {
            return telling;
        }
    }
}

/// Waits for output, and reads on until it pauses. `None` means that it has ended.
async fn read_burst(stderr: &mut ChildStderr, pending: &mut Vec<u8>) -> Option<()> {
    let mut read = async || {
        pending.reserve(4096);
        let count = stderr
            .read_buf(pending)
            .await
            .ok()
            .filter(|count| *count > 0);
        count.map(|_| pending.len())
    };
    let (mut length, began) = (read().await?, Instant::now());
    while length < LONGEST_LOG_LINE && began.elapsed() < LONGEST_BURST {
        match timeout(BURST_PAUSE, read()).await {
            Ok(more) => length = more?,
            Err(_) => break,
        }
    }
    Some(())
}

/// Python ends a failure with its cause, but Node follows it with a stack and its version.
fn is_more_telling(line: &str, so_far: &str) -> bool {
    let names_error = |line: &str| {
        !line.starts_with(char::is_whitespace) && line.to_lowercase().contains("error")
    };
    !line.trim().is_empty() && (names_error(line) || !names_error(so_far))
}

struct Stray {
    id: Pid,
    /// When it started, which tells it from a later process with its id.
    birth: String,
}

impl Stray {
    fn of(id: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let mut fields = status.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        let birth = fields.nth(18)?.to_owned();
        Some(Self {
            id: Pid::from_raw(id.try_into().ok()?)?,
            birth,
        })
    }

    fn is_running(&self) -> bool {
        let now = Self::of(self.id.as_raw_nonzero().get().unsigned_abs());
        now.is_some_and(|now| now.birth == self.birth)
    }
}

/// Empty where there is no `/proc`; the process group is all that can be reached there.
fn descendants(root: u32) -> Vec<Stray> {
    let mut ids = vec![root];
    let mut next = 0;
    while let Some(id) = ids.get(next) {
        let threads = fs::read_dir(format!("/proc/{id}/task"))
            .into_iter()
            .flatten()
            .flatten();
        for children in
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        {
            ids.extend(
                children
                    .split_whitespace()
                    .filter_map(|id| id.parse::<u32>().ok()),
            );
        }
        next += 1;
    }
    ids.into_iter().skip(1).filter_map(Stray::of).collect()
}
