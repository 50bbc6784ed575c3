//! The agent's side of a session: what it is, and how to reach it outside a reply.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use futures::TryFutureExt;
use rmcp::model::{
    CustomNotification, CustomRequest, NotificationMetaObject, ProgressNotification,
    ProgressNotificationParam, ProgressToken, ProtocolVersion, ServerNotification, ServerRequest,
};
use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bridge::Era;
use super::screen::{Cleared, ClearedCall, Unscanned};
use super::upstream::{List, Question};
use super::uris::Uris;
use super::wire::backlog::{Backlog, Held};
use super::wire::hollow::{self, CARRIER};
use super::wire::message::{Answer, Call};
use super::wire::pending::Pending;
use super::{Fault, json, lock};

/// What an agent said of itself when it connected.
pub struct Identity {
    pub version: ProtocolVersion,
    pub era: Era,
    pub capabilities: Vec<u8>,
    pub info: Vec<u8>,
    /// Stateless HTTP has no sessions, so several agents may stand behind this one identity.
    pub is_shared: bool,
}

pub struct Agent {
    pub identity: Identity,
    pub uris: Uris,
    /// Only the old era has a line to the agent outside its requests.
    line: OnceLock<Line>,
    connected: CancellationToken,
    /// From `logging/setLevel`, as JSON.
    pub log_level: Mutex<Option<Vec<u8>>>,
    listeners: Mutex<Vec<Listener>>,
    /// The `list_changed` notifications that would be news to the agent.
    listed: Mutex<HashSet<&'static str>>,
    /// Goes up whenever a catalog or a definition changes.
    generation: AtomicU64,
    backlog: Backlog,
}

type Filter = Box<dyn Fn(&ClearedCall) -> bool + Send>;

struct Listener {
    wants: Filter,
    queue: mpsc::UnboundedSender<(ClearedCall, Held)>,
}

impl Agent {
    pub fn new(identity: Identity, backlog: Backlog) -> Self {
        Self {
            identity,
            uris: Uris::default(),
            line: OnceLock::new(),
            connected: CancellationToken::new(),
            log_level: Mutex::default(),
            listeners: Mutex::default(),
            listed: Mutex::default(),
            generation: AtomicU64::default(),
            backlog,
        }
    }

    /// Sends every later notification to an agent of the old era.
    pub fn connect(&self, peer: Peer<RoleServer>) {
        let line = Line { peer, token: None };
        if self.line.set(line.clone()).is_err() {
            return;
        }
        self.connected.cancel();
        let mut notifications = self.listen(Box::new(|_| true));
        tokio::spawn(async move {
            while let Some((notification, _held)) = notifications.recv().await {
                line.notify(notification).await;
            }
        });
    }

    /// The line to an agent of the old era, once it has finished its handshake.
    pub async fn line(&self) -> Option<&Line> {
        if self.identity.era == Era::Session {
            self.connected.cancelled().await;
        }
        self.line.get()
    }

    pub fn listen(&self, wants: Filter) -> mpsc::UnboundedReceiver<(ClearedCall, Held)> {
        let (queue, notifications) = mpsc::unbounded_channel();
        let mut listeners = lock(&self.listeners);
        listeners.retain(|listener| !listener.queue.is_closed());
        listeners.push(Listener { wants, queue });
        notifications
    }

    /// Sends a notification that belongs to no request.
    pub fn broadcast(&self, notification: &ClearedCall) {
        for listener in lock(&self.listeners).iter() {
            if (listener.wants)(notification) {
                let held = self.backlog.hold(notification.params.bytes().len());
                let _ = listener.queue.send((notification.clone(), held));
            }
        }
    }

    /// Tells the agent of a problem with gate itself.
    pub fn warn(&self, text: &str) {
        let params = json!({"level": "warning", "logger": "gate", "data": text});
        self.broadcast(&own_notification(
            "notifications/message",
            json::encode(&params),
        ));
    }

    pub fn note_listed(&self, list: List) {
        lock(&self.listed).insert(list.changed());
    }

    /// Announces a change, if the agent has seen the list since the last one.
    pub fn announce_if_listed(&self, list: List) {
        if lock(&self.listed).contains(list.changed()) {
            self.announce(list);
        }
    }

    pub fn announce(&self, list: List) {
        lock(&self.listed).remove(list.changed());
        self.broadcast(&own_notification(list.changed(), Vec::new()));
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn next_generation(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}

pub fn own_notification(method: &str, params: Vec<u8>) -> ClearedCall {
    ClearedCall {
        method: method.to_owned(),
        params: Cleared::unscanned(Unscanned::OwnWords, params),
    }
}

/// The way to an agent. It takes only what the screen has cleared.
#[derive(Clone)]
pub struct Line {
    pub peer: Peer<RoleServer>,
    /// rmcp puts a notification on a request's own HTTP stream only if it is progress with the
    /// request's token, so that is the hollow form of all of them there.
    pub token: Option<ProgressToken>,
}

impl Line {
    /// An agent that has gone is noticed by its front, not here.
    pub async fn notify(&self, notification: ClearedCall) {
        let params = hollow::pack_call(into_call(notification));
        let hollow = match self.token.clone() {
            Some(token) => {
                let mut progress =
                    ProgressNotification::new(ProgressNotificationParam::new(token, 0.0));
                let mut meta = NotificationMetaObject::new();
                meta.insert(CARRIER.to_owned(), params);
                progress.extensions.insert(meta);
                ServerNotification::ProgressNotification(progress)
            }
            None => ServerNotification::CustomNotification(CustomNotification::new(
                CARRIER,
                Some(params),
            )),
        };
        let _ = self.peer.send_notification(hollow).await;
    }

    /// Sends a request to an agent of the old era, and returns the wait for its answer. Dropping
    /// that withdraws the request.
    pub async fn ask(
        &self,
        request: ClearedCall,
    ) -> impl Future<Output = Result<Answer, Fault>> + use<> {
        let params = hollow::pack_call(into_call(request));
        let hollow = ServerRequest::CustomRequest(CustomRequest::new(CARRIER, Some(params)));
        let pending = Pending::send(&self.peer, hollow).await;
        let answer = async { pending?.answer().await };
        answer.map_err(|_| Fault::internal("the agent has gone"))
    }

    /// Puts a server's question to the agent, and returns the wait that carries the answer back.
    pub async fn relay(
        &self,
        question: Question,
        request: Result<ClearedCall, Fault>,
    ) -> impl Future<Output = ()> + use<> {
        let asked = match request {
            Ok(request) => Ok(self.ask(request).await),
            Err(fault) => Err(fault),
        };
        let mut reply = question.reply;
        async move {
            let answer = tokio::select! {
                answer = async { asked?.await } => answer,
                () = reply.closed() => return,
            };
            let _ = reply.send(answer.unwrap_or_else(|fault| Err(fault.to_json())));
        }
    }
}

fn into_call(cleared: ClearedCall) -> Call {
    Call {
        method: cleared.method,
        params: cleared.params.into_bytes(),
    }
}
