//! One MCP endpoint in front of many servers.
//!
//! ```text
//! agent ── front ── session ── forward ── upstream ── server
//!                                 │
//!                    bridge (eras), screen (redaction)
//! ```
//!
//! A [`Gateway`] holds the settings. Each agent gets a session with its own connection to every
//! server, so no agent can receive another's messages. Payloads travel as bytes (`wire`), and
//! whatever goes to an agent passes `screen` first.

mod agent;
mod bridge;
pub mod demo;
mod directory;
mod fault;
mod forward;
mod front;
mod http;
mod json;
mod lists;
#[doc(hidden)]
pub mod offline;
mod routes;
mod schema;
mod screen;
mod session;
mod settings;
mod shapes;
mod status;
mod store;
mod subscriptions;
mod tokens;
mod upstream;
mod uris;
mod wire;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use directory::exposed_name;
pub use front::http::{HttpFront, HttpFrontError};
pub use http::oauth::{Login, LoginError, logout};
pub use settings::{Setup, Source};
pub use status::{Status, survey};
pub use upstream::PRIVATE_VARIABLES;

use crate::audit::{Event, Recorder};
use crate::config::secret::hex;
use crate::config::{ConfigError, Policy, Servers};
use fault::Fault;
use session::Session;
use settings::Watch;
use store::Store;
use wire::backlog::Backlog;
use wire::lines::Limit;

/// The `tracing` target of what gate has to say to the user. No other target is safe to show:
/// rmcp logs whole payloads.
pub const NOTICES: &str = "gate";

/// How often the files are looked at while no request comes.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

pub struct Gateway {
    policy: Mutex<Arc<Policy>>,
    servers: Mutex<Servers>,
    /// False for one server given on the command line, whose names and URIs stay as they are.
    prefixes: bool,
    watch: Option<Mutex<Watch>>,
    store: Option<Store>,
    /// The demo's gateway, and one that only checks servers, leave no events.
    recorder: Option<Recorder>,
    limit: Limit,
    backlog: Backlog,
    /// How the process that ended last did so; 0 if gate had to end it.
    last_status: AtomicU8,
    sessions: Mutex<Vec<Weak<Session>>>,
    supervisors: TaskTracker,
    stop: CancellationToken,
}

impl Gateway {
    /// A gateway that follows the user's files.
    pub fn open(setup: Setup) -> Result<Arc<Self>, ConfigError> {
        let prefixes = !matches!(setup.source, Source::Command { .. });
        let mut watch = Watch::new(setup);
        let (policy, servers) = watch.load()?;
        Ok(Arc::new(Self {
            prefixes,
            watch: Some(Mutex::new(watch)),
            store: Store::of_user(),
            recorder: Some(Recorder::start()),
            ..Self::fixed(policy, servers)
        }))
    }

    /// A gateway that reads and writes no file.
    fn fixed(policy: Policy, servers: Servers) -> Self {
        let limit = Limit::default();
        limit.set(policy.max_payload_bytes);
        Self {
            policy: Mutex::new(Arc::new(policy)),
            servers: Mutex::new(servers),
            prefixes: true,
            watch: None,
            store: None,
            recorder: None,
            limit,
            backlog: Backlog::default(),
            last_status: AtomicU8::default(),
            sessions: Mutex::default(),
            supervisors: TaskTracker::new(),
            stop: CancellationToken::new(),
        }
    }

    fn record(&self, event: Option<Event>) {
        if let (Some(recorder), Some(event)) = (&self.recorder, event) {
            recorder.record(event);
        }
    }

    /// Serves one agent on this process's stdin and stdout, until it leaves or a signal comes.
    /// Gives the exit status: that of the server, if gate stands in for a single command.
    pub async fn serve_stdio(self: Arc<Self>) -> std::io::Result<u8> {
        let (input, output) = front::stdio::standard_streams()?;
        let serving = front::stdio::serve(self.clone(), input, output);
        self.supervise(serving).await?;
        Ok(if self.prefixes {
            0
        } else {
            self.last_status.load(Relaxed)
        })
    }

    /// Runs `work` until it ends or a signal comes, and then stops every server.
    async fn supervise<T: Default>(&self, work: impl Future<Output = T>) -> std::io::Result<T> {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        let reloading = async {
            loop {
                tokio::time::sleep(RELOAD_INTERVAL).await;
                self.reload();
                if self.backlog.has_drained() {
                    crate::process::release_freed_memory();
                }
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            outcome = reloading => outcome,
            _ = terminate.recv() => T::default(),
            _ = interrupt.recv() => T::default(),
            _ = hang_up.recv() => T::default(),
        };
        self.stop.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
        self.recorder.iter().for_each(Recorder::flush);
        Ok(outcome)
    }

    /// Applies edits to the files. It runs before each request, so that no result is screened by
    /// a policy that the user has already replaced.
    fn reload(&self) {
        let Some(edit) = self.watch.as_ref().and_then(|watch| lock(watch).poll()) else {
            return;
        };
        let sessions: Vec<_> = lock(&self.sessions)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        if let Some(policy) = edit.policy {
            self.limit.set(policy.max_payload_bytes);
            *lock(&self.policy) = Arc::new(policy);
        }
        if let Some(servers) = edit.servers {
            *lock(&self.servers) = servers;
        }
        for error in edit.errors {
            let cause = error.cause.as_ref().map(|cause| format!(" ({cause})"));
            let cause = cause.unwrap_or_default();
            let text = format!("{error}{cause}; the last good settings stay in use");
            tracing::warn!(target: NOTICES, "{text}");
            sessions
                .iter()
                .for_each(|session| session.agent.warn(&text));
        }
        sessions
            .iter()
            .for_each(|session| session.follow_settings());
    }

    fn policy(&self) -> Arc<Policy> {
        lock(&self.policy).clone()
    }
}

/// The runtime for a gateway. One thread is the quickest for small messages; large ones are
/// redacted off it.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(threads + 4)
        .enable_all()
        .build()
}

/// Every value behind a lock here is valid between statements, so a panic leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}
