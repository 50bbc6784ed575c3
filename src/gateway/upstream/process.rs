//! A server's process, and everything that it starts in turn.

use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::strays::{Stray, descendants};
use super::{Inbox, Upstream, log, secrets};
use crate::config::Endpoint;
use crate::gateway::wire::backlog::Backlog;
use crate::gateway::wire::lines::Lines;
use crate::gateway::wire::pipe::{self, Outbox, Pipe};
use crate::process::exit_code;

/// Lists, with commas, variables that a server gets only if its `env` names them.
pub const PRIVATE_VARIABLES: &str = "GATE_PRIVATE_VARIABLES";
/// How long a server gets to leave once its input has ended, and again after SIGTERM. Agents give
/// gate itself about two seconds.
const GRACE: Duration = Duration::from_millis(600);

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
        let log = tokio::spawn(log::relay(upstream.clone(), stderr));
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
