//! One server, kept running for one session.
//!
//! A supervisor task starts the server, and starts it again when it stops. Calls wait for it
//! while it starts, and fail with the reason while it is down. No call is ever sent again.

mod catalog;
mod client;
mod connection;
mod inbox;
mod launch;
mod list;
mod log;
mod pages;
mod process;
mod roots;
mod secrets;
mod strays;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::sync::{Notify, Semaphore, SemaphorePermit, watch};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use connection::{Connection, Exchange, Step};
pub use inbox::{Inbox, Origin, Question};
pub use list::List;
pub use process::PRIVATE_VARIABLES;
pub use secrets::explain as explain_safely;

use super::agent::Agent;
use super::screen::Screen;
use super::subscriptions::Topic;
use super::tokens::Vault;
use super::wire::message::Call;
use super::{Fault, Gateway, NOTICES, lock};
use crate::config::{Policy, Server};
use crate::redact::Plan;
use catalog::Shelf;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After this many failures in a row, a process is started again only when a request needs it.
/// A remote server is always tried again: that is cheap, and the user may have signed in since.
const EAGER_RESTARTS: u32 = 5;
/// A server that ran this long was not failing at start.
const HEALTHY: Duration = Duration::from_secs(10);
/// A call waits for a restart that is at most this far off.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_HELD_QUESTIONS: usize = 16;
/// Each server has its own, so that one which stalls cannot use up the others'.
pub const MOST_CALLS: usize = 1024;

pub struct Upstream {
    pub name: String,
    pub gateway: Arc<Gateway>,
    pub agent: Arc<Agent>,
    /// The plan of the call behind each task, for the result that is fetched later.
    pub tasks: Mutex<IndexMap<String, Arc<Plan>>>,
    pub subscriptions: Mutex<HashMap<Topic, Weak<DropGuard>>>,
    pub vault: Mutex<Vault>,
    definition: Mutex<Arc<Server>>,
    state: watch::Sender<State>,
    shelf: Shelf,
    /// Questions asked outside any call. A stateless agent can only get them with its next one.
    held_questions: Mutex<Vec<Question>>,
    calls: Semaphore,
    demand: Notify,
    stop: CancellationToken,
}

#[derive(Clone)]
enum State {
    Starting,
    Ready(Arc<Connection>),
    Down { reason: String, retry_at: Instant },
}

impl Upstream {
    pub fn start(
        name: &str,
        definition: Server,
        gateway: &Arc<Gateway>,
        agent: &Arc<Agent>,
    ) -> Arc<Self> {
        let upstream = Arc::new(Self {
            name: name.to_owned(),
            gateway: gateway.clone(),
            agent: agent.clone(),
            tasks: Mutex::default(),
            subscriptions: Mutex::default(),
            vault: Mutex::default(),
            shelf: Shelf::open(gateway, &definition),
            definition: Mutex::new(Arc::new(definition)),
            state: watch::Sender::new(State::Starting),
            held_questions: Mutex::default(),
            calls: Semaphore::new(MOST_CALLS),
            demand: Notify::new(),
            stop: gateway.stop.child_token(),
        });
        gateway.supervisors.spawn(upstream.clone().supervise());
        upstream
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub async fn stopped(&self) {
        self.stop.cancelled().await;
    }

    pub fn definition(&self) -> Arc<Server> {
        lock(&self.definition).clone()
    }

    /// Takes on an edited definition, unless it needs a new start.
    pub fn redefine(&self, definition: &Server) -> bool {
        let mut current = lock(&self.definition);
        let is_same_server = current.endpoint() == definition.endpoint();
        if is_same_server {
            *current = Arc::new(definition.clone());
        }
        is_same_server
    }

    pub fn is_redacted(&self, policy: &Policy) -> bool {
        policy.enabled && policy.redact_tool_results && self.definition().redact != Some(false)
    }

    pub fn is_hashed(&self, policy: &Policy) -> bool {
        self.definition().hash_values.unwrap_or(policy.hash_values)
    }

    /// Counts a call as in flight, from before the server has started, until this is dropped.
    pub fn admit_call(&self) -> Result<SemaphorePermit<'_>, Fault> {
        self.calls.try_acquire().map_err(|_| {
            self.fault(format_args!(
                "has {MOST_CALLS} calls in flight already; this one was not sent"
            ))
        })
    }

    /// The open connection, once there is one.
    pub async fn connection(&self) -> Result<Arc<Connection>, Fault> {
        let mut states = self.state.subscribe();
        let mut has_waited = false;
        loop {
            match &*states.borrow_and_update() {
                State::Ready(connection) if connection.is_open() => return Ok(connection.clone()),
                State::Ready(_) => {}
                State::Down { reason, retry_at }
                    if has_waited || *retry_at > Instant::now() + PATIENCE =>
                {
                    self.demand.notify_one();
                    return Err(self.unavailable(reason));
                }
                State::Down { .. } => {
                    self.demand.notify_one();
                    has_waited = true;
                }
                State::Starting => has_waited = true,
            }
            // The sender is in `self`, so this cannot fail.
            let _ = states.changed().await;
        }
    }

    /// The connection, if it is open now.
    pub fn open_connection(&self) -> Option<Arc<Connection>> {
        match &*self.state.borrow() {
            State::Ready(connection) if connection.is_open() => Some(connection.clone()),
            _ => None,
        }
    }

    /// Waits for a connection without asking for one.
    pub async fn next_connection(&self) -> Arc<Connection> {
        let mut states = self.state.subscribe();
        loop {
            if let Some(connection) = self.open_connection() {
                return connection;
            }
            let _ = states.changed().await;
        }
    }

    /// Waits for the start that is under way, if any. Gives the reason if the server is down.
    pub async fn started(&self) -> Result<(), String> {
        let mut states = self.state.subscribe();
        match states
            .wait_for(|state| !matches!(state, State::Starting))
            .await
            .as_deref()
        {
            Ok(State::Down { reason, .. }) => Err(reason.clone()),
            _ => Ok(()),
        }
    }

    /// Has a server that was given up on started once more.
    pub fn wake(&self) {
        if matches!(*self.state.borrow(), State::Down { .. }) {
            self.demand.notify_one();
        }
    }

    pub fn unavailable(&self, reason: &str) -> Fault {
        self.fault(format_args!("is not available: {reason}"))
    }

    /// An error about this server; `what` ends the sentence.
    pub fn fault(&self, what: impl std::fmt::Display) -> Fault {
        Fault::internal(format_args!("server `{}` {what}", self.name))
    }

    /// A notification that belongs to no call.
    fn on_notification(self: &Arc<Self>, notification: &Call) {
        if let Some(list) = List::changed_by(&notification.method) {
            self.refresh_soon();
            return self.agent.announce(list);
        }
        match Screen::new(self).call(notification) {
            Ok(cleared) => self.agent.broadcast(&cleared),
            Err(fault) => tracing::warn!(target: NOTICES, "{}", fault.message),
        }
    }

    /// A question that belongs to no call.
    async fn on_question(self: &Arc<Self>, question: Question) {
        if let Some(line) = self.agent.line().await {
            let request = Screen::new(self).call(&question.call);
            tokio::spawn(line.relay(question, request).await);
        } else if !self.agent.identity.is_shared {
            let mut held = lock(&self.held_questions);
            let is_replaced =
                |old: &Question| old.reply.is_closed() && old.call.method == question.call.method;
            held.retain(|old| !is_replaced(old));
            if held.len() < MOST_HELD_QUESTIONS {
                held.push(question);
            }
        }
    }

    async fn supervise(self: Arc<Self>) {
        let mut failures = 0;
        let mut last_reason = String::new();
        loop {
            let started = Instant::now();
            let ending = launch::run(&self).await;
            if self.stop.is_cancelled() {
                break;
            }
            if ending.had_answered || (ending.was_ready && started.elapsed() > HEALTHY) {
                (failures, last_reason) = (0, String::new());
            }
            let pause = FIRST_PAUSE
                .saturating_mul(1 << failures.min(16))
                .min(LONGEST_PAUSE);
            let (reason, retry_at) = (ending.reason, Instant::now() + pause);
            failures += 1;
            if reason != last_reason {
                let what = if ending.was_ready {
                    "stopped"
                } else {
                    "did not start"
                };
                tracing::warn!(target: NOTICES, "server `{}` {what}: {reason}", self.name);
                last_reason.clone_from(&reason);
            }
            self.state.send_replace(State::Down { reason, retry_at });
            let waiting = async {
                if failures > EAGER_RESTARTS && self.definition().url.is_none() {
                    self.demand.notified().await;
                }
                tokio::time::sleep_until(retry_at).await;
            };
            if self.stop.run_until_cancelled(waiting).await.is_none() {
                break;
            }
            self.state.send_replace(State::Starting);
        }
        self.state.send_replace(State::Down {
            reason: "it was shut down".to_owned(),
            retry_at: Instant::now() + LONGEST_PAUSE * 1000,
        });
    }
}
