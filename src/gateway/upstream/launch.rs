//! One life of a server: start it, shake hands, serve until it ends, and clean up.
//!
//! gate speaks to a server in the agent's era where it can, so that a server of both eras behaves
//! as it would without gate. Where it cannot, `bridge` translates.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::Transport;
use rmcp::{RoleClient, ServiceError};

use super::client::Client;
use super::inbox::{Inbox, PROBE_ID};
use super::process::Process;
use super::{Connection, State, Upstream, secrets};
use crate::config::Endpoint;
use crate::gateway::bridge::Era;
use crate::gateway::http::remote;
use crate::gateway::subscriptions;
use crate::gateway::wire::hollow;
use crate::gateway::wire::message::{Call, Message, error_message};
use crate::gateway::wire::pipe::Outbox;

/// Long enough for `npx` or `docker` to download a server.
const LONGEST_START: Duration = Duration::from_secs(120);
/// When to check whether a server that has not answered `server/discover` is awake.
const PROBE_AFTER: Duration = Duration::from_secs(1);
/// How long the messages that a process wrote before it ended may take to be read.
const LAST_WORDS: Duration = Duration::from_millis(250);

type Running = RunningService<RoleClient, Client>;

pub struct Ending {
    pub reason: String,
    pub was_ready: bool,
    pub had_answered: bool,
}

struct Link {
    running: Running,
    process: Option<Process>,
}

/// Why a start failed.
struct Refusal {
    reason: String,
    /// Whether the other era's handshake might work.
    may_be_era: bool,
}

pub async fn run(upstream: &Arc<Upstream>) -> Ending {
    let Link {
        mut running,
        mut process,
    } = match connect(upstream).await {
        Ok(link) => link,
        Err(reason) => {
            return Ending {
                reason,
                was_ready: false,
                had_answered: false,
            };
        }
    };
    let outbox = process
        .as_ref()
        .map(|process| process.outbox.backlog.clone());
    let connection = Arc::new(Connection::new(&running, outbox));
    upstream
        .state
        .send_replace(State::Ready(connection.clone()));
    upstream.refresh_soon();
    let exited = async {
        match &mut process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        () = subscriptions::follow_lists(upstream, &connection) => {}
        () = connection.inbox.ended.cancelled() => {}
        () = exited => {}
        () = upstream.stop.cancelled() => {}
    }
    connection.inbox.ended.cancel();
    let closing = running.close_with_timeout(Duration::from_secs(1));
    let (reason, _) = tokio::join!(finish(process), closing);
    Ending {
        reason: reason.unwrap_or_else(|| "it closed the connection".to_owned()),
        was_ready: true,
        had_answered: connection.has_answered(),
    }
}

async fn connect(upstream: &Arc<Upstream>) -> Result<Link, String> {
    let endpoint = upstream
        .definition()
        .endpoint()
        .map_err(|unset| unset.to_string())?;
    let (first, second) = match upstream.agent.identity.era {
        Era::Stateless if !upstream.shelf.shuns_discovery() => (Era::Stateless, Era::Session),
        _ => (Era::Session, Era::Stateless),
    };
    let inbox = Arc::new(Inbox::new(upstream));
    let refusal = match attempt(&inbox, &endpoint, first).await {
        Err(refusal) if refusal.may_be_era => refusal,
        outcome => return outcome.map_err(|refusal| refusal.reason),
    };
    match attempt(&Arc::new(Inbox::new(upstream)), &endpoint, second).await {
        Ok(link) => {
            upstream
                .shelf
                .set_shuns_discovery(second == Era::Session && !inbox.has_heard());
            Ok(link)
        }
        // `initialize` is what most servers expect, so its failure says the most.
        Err(later) if second == Era::Session => Err(later.reason),
        Err(_) => Err(refusal.reason),
    }
}

async fn attempt(inbox: &Arc<Inbox>, endpoint: &Endpoint, era: Era) -> Result<Link, Refusal> {
    let upstream = &inbox.upstream;
    let fatal = |reason: String| Refusal {
        reason: secrets::explain(upstream, &reason),
        may_be_era: false,
    };
    let (outcome, process) = match endpoint {
        Endpoint::Stdio { .. } => {
            let (mut process, pipe) =
                Process::start(endpoint, inbox).map_err(|reason| Refusal {
                    reason,
                    may_be_era: false,
                })?;
            let outbox = process.outbox.clone();
            let outcome = tokio::select! {
                biased;
                outcome = shake_hands(inbox, pipe, era) => outcome,
                () = ignores_discovery(inbox, &outbox), if era == Era::Stateless => {
                    Err(Refusal { reason: "it ignores `server/discover`".to_owned(), may_be_era: true })
                }
                () = async { process.exited().await; tokio::time::sleep(LAST_WORDS).await } => {
                    Err(Refusal { reason: String::new(), may_be_era: true })
                }
            };
            (outcome, Some(process))
        }
        Endpoint::Http { url, headers } => {
            let transport = remote::transport(url, headers, inbox);
            let transport = upstream.stop.run_until_cancelled(transport).await;
            let transport = transport.unwrap_or(Err(String::new())).map_err(fatal)?;
            (shake_hands(inbox, transport, era).await, None)
        }
    };
    match outcome {
        Ok(running) => Ok(Link { running, process }),
        Err(refusal) => Err(match finish(process).await {
            Some(exit) if refusal.reason.is_empty() => Refusal {
                reason: exit,
                ..refusal
            },
            None if refusal.reason.is_empty() => Refusal {
                reason: "it closed the connection".to_owned(),
                ..refusal
            },
            _ => refusal,
        }),
    }
}

/// A refusal with no reason means that the connection closed, which the process's end explains.
async fn shake_hands(
    inbox: &Arc<Inbox>,
    transport: impl Transport<RoleClient> + 'static,
    era: Era,
) -> Result<Running, Refusal> {
    let upstream = &inbox.upstream;
    let lifecycle = match era {
        Era::Session => ClientLifecycleMode::Initialize,
        Era::Stateless => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        },
    };
    let serving = Client(inbox.clone()).serve_with_lifecycle(transport, lifecycle);
    let outcome = upstream
        .stop
        .run_until_cancelled(tokio::time::timeout(LONGEST_START, serving));
    let (reason, may_be_era) = match outcome.await {
        Some(Ok(Ok(running))) => return Ok(running),
        Some(Ok(Err(error))) => explain(upstream, error),
        Some(Err(_)) => (
            format!("it gave no answer in {} s", LONGEST_START.as_secs()),
            false,
        ),
        None => (String::new(), false),
    };
    Err(Refusal { reason, may_be_era })
}

fn explain(upstream: &Arc<Upstream>, error: ClientInitializeError) -> (String, bool) {
    let reason = match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            return explain(upstream, *fallback);
        }
        ClientInitializeError::ConnectionClosed(_) => String::new(),
        ClientInitializeError::TransportError { error, .. } => {
            match remote::explain(upstream, &ServiceError::TransportSend(error)) {
                Some(reason) => return (reason, false),
                None => String::new(),
            }
        }
        ClientInitializeError::JsonRpcError(error) => {
            let error = hollow::unpack_error(error);
            format!(
                "it refused the handshake: {}",
                secrets::explain(upstream, &error_message(&error))
            )
        }
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => {
            "it speaks no version of MCP that gate knows".to_owned()
        }
        _ => "its handshake is not MCP's".to_owned(),
    };
    (reason, true)
}

/// Ends when a server answers a later request but not `server/discover`. Silence alone could be a
/// slow start, which is why rmcp waits 10 s.
async fn ignores_discovery(inbox: &Inbox, outbox: &Outbox) {
    tokio::time::sleep(PROBE_AFTER).await;
    if !inbox.has_heard() {
        let id = rmcp::model::RequestId::String(PROBE_ID.into());
        let _ = outbox.send(Message::Request(id, Call::new("ping", "")).into_bytes());
        inbox.probed.notified().await;
        tokio::time::sleep(LAST_WORDS).await;
    }
    if inbox.has_heard() {
        std::future::pending::<()>().await;
    }
}

async fn finish(process: Option<Process>) -> Option<String> {
    Some(process?.stop().await)
}
