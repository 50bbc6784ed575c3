//! One agent with its servers: answers the agent's requests, or sends them on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use rmcp::model::RequestId;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::agent::{Agent, Identity, Line};
use super::bridge::{self, Era, Parked};
use super::directory::Directory;
use super::screen::{Cleared, ClearedAnswer, Screen, Unscanned};
use super::upstream::{List, Upstream};
use super::wire::message::Call;
use super::{Fault, Gateway, json, lists, lock, routes, subscriptions};

/// Instructions can be given only in the handshake, so it waits this long for servers that are
/// not in the cache. The first listing would have to wait for them anyway.
const GREETING_WAIT: Duration = Duration::from_millis(400);
/// Listings and subscriptions count too.
const MOST_REQUESTS: usize = 4096;

pub struct Session {
    pub gateway: Arc<Gateway>,
    pub agent: Arc<Agent>,
    pub parked: Parked,
    /// What an agent of the old era has subscribed to, by the URI that it used.
    pub subscribed: Mutex<HashMap<String, Arc<DropGuard>>>,
    requests: Semaphore,
    upstreams: Mutex<Vec<Arc<Upstream>>>,
    directory: Mutex<Option<(u64, Arc<Directory>)>>,
}

/// One of the agent's requests.
pub struct Request {
    pub id: RequestId,
    pub call: Call,
    pub line: Line,
}

/// What gate says of itself in a handshake.
pub struct Greeting {
    pub capabilities: Value,
    pub info: Option<String>,
    pub instructions: String,
}

impl Session {
    /// Starts the servers, which are told who the agent is and what it can do.
    pub fn start(gateway: &Arc<Gateway>, identity: Identity) -> Arc<Self> {
        gateway.reload();
        let session = Arc::new(Self {
            gateway: gateway.clone(),
            agent: Arc::new(Agent::new(identity, gateway.backlog.clone())),
            parked: Parked::default(),
            subscribed: Mutex::default(),
            requests: Semaphore::new(MOST_REQUESTS),
            upstreams: Mutex::default(),
            directory: Mutex::default(),
        });
        session.follow_settings();
        let mut sessions = lock(&gateway.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        session
    }

    /// Starts and stops servers to match the settings. One that was not edited keeps running.
    pub fn follow_settings(&self) {
        let before = self.offers();
        let mut running = self.upstreams();
        let servers = lock(&self.gateway.servers).clone();
        let follow = |(name, definition): (String, _)| {
            let is_same =
                |upstream: &Arc<Upstream>| upstream.name == name && upstream.redefine(&definition);
            match running.iter().position(is_same) {
                Some(index) => running.remove(index),
                None => Upstream::start(&name, definition, &self.gateway, &self.agent),
            }
        };
        let wanted: Vec<_> = servers.into_iter().map(follow).collect();
        let has_new_servers = !running.is_empty() || wanted.len() != self.upstreams().len();
        *lock(&self.upstreams) = wanted;
        for removed in running {
            removed.stop();
            self.agent.uris.release(&removed.name);
        }
        self.agent.next_generation();
        if has_new_servers {
            List::ALL
                .into_iter()
                .for_each(|list| self.agent.announce_if_listed(list));
        } else if before != self.offers() {
            self.agent.announce_if_listed(List::Tools);
        }
    }

    fn offers(&self) -> Vec<Vec<u8>> {
        let directory = self.directory();
        directory
            .entries(List::Tools)
            .values()
            .map(|entry| entry.definition.clone())
            .collect()
    }

    pub fn upstreams(&self) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams).clone()
    }

    /// The names of what is known now.
    pub fn directory(&self) -> Arc<Directory> {
        let generation = self.agent.generation();
        let mut cached = lock(&self.directory);
        match &*cached {
            Some((built, directory)) if *built == generation => directory.clone(),
            _ => cached
                .insert((generation, Arc::new(Directory::of(&self.upstreams()))))
                .1
                .clone(),
        }
    }

    pub async fn greeting(&self) -> Greeting {
        let upstreams = self.upstreams();
        let unknown = upstreams
            .iter()
            .filter(|upstream| upstream.catalog().is_none());
        let _ = tokio::time::timeout(GREETING_WAIT, join_all(unknown.map(Upstream::settled))).await;

        let policy = self.gateway.policy();
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
        });
        let mut sections = Vec::new();
        if upstreams
            .iter()
            .any(|upstream| upstream.is_redacted(&policy))
        {
            let has_tokens = upstreams.iter().any(|upstream| upstream.is_hashed(&policy));
            sections.push(guidance(&policy.template, has_tokens));
        }
        let mut info = None;
        for upstream in &upstreams {
            let Some(catalog) = upstream.catalog() else {
                add_missing(
                    &mut capabilities,
                    &bridge::task_capabilities(self.agent.identity.era),
                );
                continue;
            };
            add_missing(
                &mut capabilities,
                &serde_json::from_str(&catalog.capabilities).unwrap_or_default(),
            );
            let screened = Screen::new(upstream).text(catalog.instructions.trim().as_bytes());
            let instructions = screened.unwrap_or_default();
            if !self.gateway.prefixes {
                info = Some(catalog.info.clone());
                sections.extend(Some(instructions).filter(|text| !text.is_empty()));
            } else if !instructions.is_empty() {
                let (name, stem) = (&upstream.name, super::directory::stem(&upstream.name));
                sections.push(format!(
                    "## {name} (its tools begin with `{stem}`)\n\n{instructions}"
                ));
            }
        }
        let instructions = sections.join("\n\n");
        Greeting {
            capabilities,
            info,
            instructions,
        }
    }

    /// A request that would otherwise wait for ever ends at `closing`.
    pub async fn answer(
        &self,
        request: &Request,
        closing: &CancellationToken,
    ) -> Result<ClearedAnswer, Fault> {
        let _in_flight = self.requests.try_acquire().map_err(|_| {
            Fault::internal(format_args!(
                "this agent has {MOST_REQUESTS} requests in flight already; this one was not sent"
            ))
        })?;
        self.gateway.reload();
        let method = request.call.method.as_str();
        if let Some(list) = List::ALL.into_iter().find(|list| list.method() == method) {
            return Box::pin(lists::list(self, list, request)).await.map(Ok);
        }
        match (method, self.agent.identity.era) {
            ("logging/setLevel", Era::Session) => {
                Box::pin(bridge::set_log_level(self, &request.call)).await?;
                Ok(Ok(own_result(&json!({}))))
            }
            ("resources/subscribe", Era::Session) => {
                Box::pin(subscriptions::subscribe(self, request)).await
            }
            ("resources/unsubscribe", Era::Session) => {
                Ok(Ok(subscriptions::unsubscribe(self, request)))
            }
            ("tasks/list", Era::Session) => Box::pin(lists::tasks(self)).await.map(Ok),
            ("subscriptions/listen", Era::Stateless) => {
                Box::pin(subscriptions::listen(self, request, closing))
                    .await
                    .map(Ok)
            }
            ("subscriptions/listen", Era::Session)
            | (
                "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe",
                Era::Stateless,
            ) => Err(Fault::unknown_method()),
            _ => routes::route(self, request).await,
        }
    }

    /// Passes a notification of the agent's to the servers that can take one.
    pub async fn notify(&self, notification: Call) {
        let upstreams = self.upstreams();
        // Progress is meant for one server, and nothing in it says which.
        if notification.method == "notifications/progress" && upstreams.len() > 1 {
            return;
        }
        for connection in upstreams
            .iter()
            .filter_map(|upstream| upstream.open_connection())
        {
            if connection.era == Era::Session {
                connection.notify(notification.clone()).await;
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.upstreams().iter().for_each(|upstream| upstream.stop());
    }
}

/// A result that gate itself wrote.
pub fn own_result(result: &Value) -> Cleared {
    Cleared::unscanned(Unscanned::OwnWords, json::encode(result))
}

fn guidance(template: &crate::config::Template, has_tokens: bool) -> String {
    let label = if template.labelled { "email" } else { "" };
    let passing = match has_tokens {
        true => {
            "A placeholder that ends in 12 hex digits is a token: equal values have equal tokens, \
             and the server that sent one gets the real value if you pass it back whole, as an \
             argument or in a single-quoted SQL string. Any other placeholder in a call is refused."
        }
        false => "Never put a placeholder in a call: it would be refused.",
    };
    format!(
        "Personal data in results is replaced with placeholders such as {}{label}{}. The real \
         values are intact at the source; you cannot see them and need not try. Identify people \
         and rows by id. {passing}",
        template.before, template.after
    )
}

fn add_missing(known: &mut Value, other: &Value) {
    if let (Value::Object(known), Value::Object(other)) = (known, other) {
        for (key, value) in other.iter().filter(|(_, value)| !value.is_null()) {
            add_missing(known.entry(key).or_insert_with(|| value.clone()), value);
        }
    }
}
