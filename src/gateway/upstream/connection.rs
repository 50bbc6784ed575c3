//! An open connection to a server, and the calls in flight on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rmcp::model::{
    ClientNotification, ClientRequest, CustomNotification, CustomRequest, ProtocolVersion,
    RequestId,
};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::mpsc;

use super::client::Client;
use super::inbox::{Event, Inbox, OWN_TOKEN, Origin, Question, Slot};
use crate::gateway::bridge::{self, Era};
use crate::gateway::http::remote;
use crate::gateway::json::{self, Object};
use crate::gateway::wire::backlog::{Backlog, Held};
use crate::gateway::wire::message::{Answer, Call};
use crate::gateway::wire::pending::Pending;
use crate::gateway::{Fault, lock};

pub struct Connection {
    pub era: Era,
    pub version: ProtocolVersion,
    pub inbox: Arc<Inbox>,
    /// The server's answer to the handshake.
    pub greeting: Vec<u8>,
    /// Whether a server of the old era has been told how much to log.
    pub has_log_level: AtomicBool,
    peer: Peer<RoleClient>,
    /// What the server has yet to read.
    unread: Option<Backlog>,
    next_key: AtomicU64,
    has_answered: AtomicBool,
}

impl Connection {
    pub(super) fn new(
        running: &RunningService<RoleClient, Client>,
        unread: Option<Backlog>,
    ) -> Self {
        let inbox = running.service().0.clone();
        let version = running
            .peer_info()
            .map(|info| info.protocol_version.clone());
        let version = version.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let greeting = lock(&inbox.greeting).clone();
        Self {
            era: Era::of(&version),
            version,
            inbox,
            greeting,
            has_log_level: AtomicBool::new(false),
            peer: running.peer().clone(),
            unread,
            next_key: AtomicU64::new(1),
            has_answered: AtomicBool::new(false),
        }
    }

    pub fn is_open(&self) -> bool {
        if self.peer.is_transport_closed() {
            self.inbox.ended.cancel();
        }
        !self.inbox.ended.is_cancelled()
    }

    /// Whether any of the agent's calls got through.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    pub fn capabilities(&self) -> Object<'_> {
        Object::or_empty(&self.greeting).object("capabilities")
    }

    /// Sends one of the agent's requests. Every one asks for progress, which resets its timeout.
    pub async fn exchange(self: &Arc<Self>, call: &Call) -> Result<Exchange, Fault> {
        let key = self.next_key.fetch_add(1, Relaxed);
        // A stateless agent's token ends with its request, which a parked call outlives.
        let agent_token = call.params().object("_meta").get("progressToken");
        let kept = agent_token.filter(|_| self.inbox.upstream.agent.identity.era == Era::Session);
        let token = kept.and_then(|token| serde_json::from_slice(token).ok());
        let token = token.unwrap_or_else(|| RequestId::String(format!("{OWN_TOKEN}{key}").into()));
        let call = bridge::for_server(call, self, Some(&json::encode(&token)));

        // No other task runs between the end of `send` and the slot, so nothing can miss it.
        let pending = self.send(call, Some(Origin(key))).await?;
        let (sender, events) = mpsc::unbounded_channel();
        let slot = Slot {
            request: pending.id.clone(),
            token,
            events: sender,
            is_parked: false,
            result: None,
        };
        lock(&self.inbox.calls).insert(key, slot);
        Ok(Exchange {
            connection: self.clone(),
            key,
            events,
            pending,
        })
    }

    /// Sends a request of gate's own, and waits for the answer.
    pub async fn request(&self, call: &Call) -> Result<Answer, Fault> {
        let mut pending = self
            .send(bridge::for_server(call, self, None), None)
            .await?;
        pending.answer().await.map_err(|error| self.fault(&error))
    }

    pub async fn notify(&self, call: Call) {
        let mut hollow = CustomNotification::new(call.method.clone(), None);
        hollow.extensions.insert(call);
        let _ = self
            .peer
            .send_notification(ClientNotification::CustomNotification(hollow))
            .await;
    }

    async fn send(&self, call: Call, origin: Option<Origin>) -> Result<Pending<RoleClient>, Fault> {
        if self
            .unread
            .as_ref()
            .is_some_and(|unread| !unread.has_room(call.params.len()))
        {
            return Err(self
                .inbox
                .upstream
                .fault("has stopped reading its requests"));
        }
        let mut hollow = CustomRequest::new(call.method.clone(), None);
        hollow.extensions.insert(call);
        if let Some(origin) = origin {
            hollow.extensions.insert(origin);
        }
        let sending = Pending::send(&self.peer, ClientRequest::CustomRequest(hollow));
        sending.await.map_err(|error| self.fault(&error))
    }

    fn fault(&self, error: &ServiceError) -> Fault {
        let upstream = &self.inbox.upstream;
        // The next connection reads the stored sign-in afresh.
        if error.auth_challenge().is_some() {
            self.inbox.ended.cancel();
        }
        match remote::explain(upstream, error) {
            Some(reason) => upstream.fault(format_args!("failed: {reason}")),
            None => upstream.fault(
                "stopped before it answered. The request was not repeated, and may have taken effect",
            ),
        }
    }
}

/// A call in flight. Dropping it cancels the call.
pub struct Exchange {
    pub connection: Arc<Connection>,
    key: u64,
    events: mpsc::UnboundedReceiver<Event>,
    pending: Pending<RoleClient>,
}

pub enum Step {
    Notification(Call, Held),
    Question(Question),
    Done(Result<Answer, Fault>),
}

impl Exchange {
    /// What the server did next, in its order. Safe to cancel.
    pub async fn next(&mut self) -> Step {
        tokio::select! {
            biased;
            Some(event) = self.events.recv() => match event {
                Event::Notification(call, held) => Step::Notification(call, held),
                Event::Question(question) => Step::Question(question),
            },
            answer = self.pending.answer() => {
                self.connection.has_answered.fetch_or(answer.is_ok(), Relaxed);
                let kept = self.with_slot(|slot| slot.result.take()).flatten();
                let answer = answer.map(|answer| answer.map(|carried| kept.unwrap_or(carried)));
                Step::Done(answer.map_err(|error| self.connection.fault(&error)))
            }
        }
    }

    pub fn set_parked(&self, is_parked: bool) {
        self.with_slot(|slot| slot.is_parked = is_parked);
    }

    fn with_slot<T>(&self, work: impl FnOnce(&mut Slot) -> T) -> Option<T> {
        lock(&self.connection.inbox.calls)
            .get_mut(&self.key)
            .map(work)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let inbox = &self.connection.inbox;
        lock(&inbox.calls).remove(&self.key);
        inbox.call_ended.notify_waiters();
    }
}
