//! Starts servers only to see whether they work, which also fills the catalog cache.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rmcp::model::ProtocolVersion;
use serde::Serialize;

use super::bridge::Era;
use super::session::Session;
use super::store::Store;
use super::upstream::{List, Upstream};
use super::{Gateway, front};
use crate::config::{Policy, Server, Servers};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// How a server fared. It holds nothing from the server's `args`, `env` or `headers`.
#[derive(Serialize)]
pub struct Status {
    pub name: String,
    /// `stdio` or `http`.
    pub transport: &'static str,
    /// `ready`, `failed` or `disabled`.
    pub state: &'static str,
    /// How many tools the agent gets.
    pub tools: Option<usize>,
    /// The time until they were listed.
    pub start_ms: Option<u128>,
    pub error: Option<String>,
    /// Those tools: what the server calls each, and its definition as JSON.
    #[serde(skip)]
    pub definitions: Vec<(String, String)>,
}

/// Starts the enabled servers side by side, caches their catalogs, and stops them again.
pub fn survey(policy: Policy, servers: &Servers) -> std::io::Result<Vec<Status>> {
    let mut enabled = servers.clone();
    enabled.retain(|_, server| server.is_enabled());
    let gateway = Arc::new(Gateway {
        store: Store::of_user(),
        ..Gateway::fixed(policy, enabled)
    });
    let surveying = async {
        let identity = front::identity(
            ProtocolVersion::LATEST_WITH_INITIALIZE,
            Era::Session,
            None,
            None,
        );
        let session = Session::start(&gateway, identity);
        let statuses = servers
            .iter()
            .map(|(name, server)| status(&session, name, server));
        futures::future::join_all(statuses).await
    };
    super::runtime()?.block_on(gateway.supervise(surveying))
}

async fn status(session: &Session, name: &str, server: &Server) -> Status {
    let mut status = Status {
        name: name.to_owned(),
        transport: if server.url.is_some() {
            "http"
        } else {
            "stdio"
        },
        state: "disabled",
        tools: None,
        start_ms: None,
        error: None,
        definitions: Vec::new(),
    };
    let Some(upstream) = session
        .upstreams()
        .into_iter()
        .find(|upstream| upstream.name == name)
    else {
        return status;
    };
    let began = Instant::now();
    match settle(
        &upstream,
        server
            .timeout
            .unwrap_or(LONGEST_WAIT)
            .clamp(LONGEST_WAIT / 6, LONGEST_WAIT),
    )
    .await
    {
        Ok(()) => {
            let directory = session.directory();
            let tools = directory.entries(List::Tools).values();
            let own = tools.filter(|tool| tool.upstream.name == name);
            let json = |bytes| String::from_utf8_lossy(bytes).into_owned();
            status.definitions = own
                .map(|tool| (tool.name.clone(), json(&tool.definition)))
                .collect();
            status.tools = Some(status.definitions.len());
            status.start_ms = Some(began.elapsed().as_millis());
            status.state = "ready";
        }
        Err(reason) => (status.state, status.error) = ("failed", Some(reason)),
    }
    upstream.stop();
    status
}

async fn settle(upstream: &Arc<Upstream>, wait: Duration) -> Result<(), String> {
    let settled = tokio::time::timeout(wait, upstream.settled()).await;
    settled.unwrap_or_else(|_| Err(format!("it gave no answer in {} s", wait.as_secs())))
}
