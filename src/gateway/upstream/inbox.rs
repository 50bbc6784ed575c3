//! Sorts what a server sends.
//!
//! Notifications are queued on their call as they are read. Through rmcp each would get a task of
//! its own, and most progress would arrive after the result. Responses and the server's requests
//! go through rmcp, hollow.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomRequest, DiscoverResult, InitializeResult,
    JsonRpcMessage, RequestId, ServerCapabilities, ServerJsonRpcMessage, ServerRequest,
    ServerResult,
};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Upstream;
use super::roots::Roots;
use crate::gateway::json::Object;
use crate::gateway::wire::backlog::Held;
use crate::gateway::wire::hollow::{self, CARRIER};
use crate::gateway::wire::message::{Answer, Call, Message, Unreadable};
use crate::gateway::wire::pipe::{Arrival, Side};
use crate::gateway::{Fault, NOTICES, lock};

pub const PROBE_ID: &str = "gate-probe";
/// What the progress tokens of gate's own making begin with.
pub const OWN_TOKEN: &str = "gate-";
/// How long a question waits for it to become clear whose it is.
const DOUBT: Duration = Duration::from_secs(10);

/// A server's request to the agent.
pub struct Question {
    pub call: Call,
    /// Closed once the server has withdrawn the question.
    pub reply: oneshot::Sender<Answer>,
}

pub enum Event {
    Notification(Call, Held),
    Question(Question),
}

/// The call on whose HTTP stream a message came.
#[derive(Clone, Copy)]
pub struct Origin(pub u64);

pub struct Slot {
    pub request: RequestId,
    pub token: RequestId,
    pub events: mpsc::UnboundedSender<Event>,
    /// Nobody reads the events of a parked call.
    pub is_parked: bool,
    /// The result waits here while rmcp handles an empty one. On an HTTP stream rmcp would parse
    /// it once for each of its result types, at 60 ms a megabyte.
    pub result: Option<Vec<u8>>,
}

pub struct Inbox {
    pub upstream: Arc<Upstream>,
    pub ended: CancellationToken,
    pub acknowledged: Notify,
    /// A remote server has lost its session, and with it the subscriptions.
    pub renewed: Notify,
    pub(super) probed: Notify,
    pub(super) roots: Roots,
    pub(super) calls: Mutex<BTreeMap<u64, Slot>>,
    pub(super) call_ended: Notify,
    /// The server's answer to the handshake.
    pub(super) greeting: Mutex<Vec<u8>>,
    has_heard: AtomicBool,
    has_warned: AtomicBool,
}

impl Inbox {
    pub fn new(upstream: &Arc<Upstream>) -> Self {
        Self {
            upstream: upstream.clone(),
            ended: CancellationToken::new(),
            acknowledged: Notify::new(),
            renewed: Notify::new(),
            probed: Notify::new(),
            roots: Roots::default(),
            calls: Mutex::default(),
            call_ended: Notify::new(),
            greeting: Mutex::default(),
            has_heard: AtomicBool::new(false),
            has_warned: AtomicBool::new(false),
        }
    }

    /// Whether the server has answered a handshake in any way.
    pub fn has_heard(&self) -> bool {
        self.has_heard.load(Relaxed)
    }

    /// The hollow form of a message, if rmcp is to see it.
    pub fn sort(
        &self,
        message: Result<Message, Unreadable>,
        origin: Option<Origin>,
        is_handshake: bool,
    ) -> Option<ServerJsonRpcMessage> {
        match message {
            Ok(Message::Response(Some(RequestId::String(id)), _)) if &*id == PROBE_ID => {
                self.probed.notify_one();
                None
            }
            Ok(Message::Response(id, answer)) if is_handshake => self.greet(id, answer),
            Ok(Message::Response(id, mut answer)) => {
                let mut calls = lock(&self.calls);
                let slot = calls
                    .values_mut()
                    .find(|slot| Some(&slot.request) == id.as_ref());
                if let (Some(slot), Ok(result)) = (slot, &mut answer) {
                    slot.result.get_or_insert(std::mem::take(result));
                }
                hollow::response(id, answer)
            }
            Ok(Message::Request(id, call)) => {
                let request = if call.method == "ping" {
                    ServerRequest::PingRequest(Default::default())
                } else {
                    let mut params = hollow::pack_call(call);
                    params["origin"] = origin.map(|origin| origin.0).into();
                    ServerRequest::CustomRequest(CustomRequest::new(CARRIER, Some(params)))
                };
                Some(JsonRpcMessage::request(request, id))
            }
            Ok(Message::Notification(call)) if call.method == "notifications/cancelled" => Some(
                JsonRpcMessage::notification(hollow::cancellation(&call)?.into()),
            ),
            Ok(Message::Notification(call)) => {
                self.deliver(call, origin);
                None
            }
            Err(unreadable) if unreadable.is_response && unreadable.id.is_some() => {
                let what = format_args!("sent a reply that {}", unreadable.reason());
                hollow::response(
                    unreadable.id.clone(),
                    Err(self.upstream.fault(what).to_json()),
                )
            }
            Err(unreadable) => {
                if !self.has_warned.swap(true, Relaxed) {
                    let (name, reason) = (&self.upstream.name, unreadable.reason());
                    tracing::warn!(target: NOTICES, "server `{name}`: dropped a line that {reason}");
                }
                None
            }
        }
    }

    /// The bytes of a message to the server. The handshake carries the agent's own capabilities.
    pub fn fill(&self, message: ClientJsonRpcMessage) -> Vec<u8> {
        let JsonRpcMessage::Request(envelope) = &message else {
            return hollow::fill_for_server(message);
        };
        let ClientRequest::InitializeRequest(request) = &envelope.request else {
            return hollow::fill_for_server(message);
        };
        let agent = &self.upstream.agent.identity;
        let params = crate::gateway::json::encode(&request.params);
        let call = Call::new("initialize", params).with("capabilities", &agent.capabilities);
        Message::Request(envelope.id.clone(), call).into_bytes()
    }

    /// rmcp needs only the versions. The rest is kept as it came, whatever rmcp would make of it.
    fn greet(&self, id: Option<RequestId>, answer: Answer) -> Option<ServerJsonRpcMessage> {
        self.has_heard.store(true, Relaxed);
        let Ok(bytes) = answer else {
            return hollow::response(id, answer);
        };
        let greeting = Object::or_empty(&bytes);
        let version = greeting.get("protocolVersion").map(serde_json::from_slice);
        let versions = greeting
            .get("supportedVersions")
            .map(serde_json::from_slice);
        let none = ServerCapabilities::default();
        let result = match (version, versions) {
            (Some(Ok(version)), _) => ServerResult::InitializeResult(
                InitializeResult::new(none).with_protocol_version(version),
            ),
            (_, Some(Ok(versions))) => {
                ServerResult::DiscoverResult(DiscoverResult::new(versions, none))
            }
            // Some servers answer a method that they do not know with an empty result.
            _ => return hollow::response(id, Err(Fault::unknown_method().to_json())),
        };
        if !std::mem::replace(&mut *lock(&self.greeting), bytes).is_empty() {
            self.renewed.notify_waiters();
            self.upstream.refresh_soon();
        }
        Some(JsonRpcMessage::response(result, id?))
    }

    fn deliver(&self, notification: Call, origin: Option<Origin>) {
        let calls = lock(&self.calls);
        let method = notification.method.as_str();
        let slot = match method {
            "notifications/subscriptions/acknowledged" => {
                return self.acknowledged.notify_waiters();
            }
            "notifications/progress" => {
                let token = notification
                    .params()
                    .get("progressToken")
                    .unwrap_or_default();
                let Ok(token) = serde_json::from_slice::<RequestId>(token) else {
                    return;
                };
                let slot = calls.values().find(|slot| slot.token == token);
                // The agent's own token stays in use while a task runs.
                if slot.is_none() && token.to_string().starts_with(OWN_TOKEN) {
                    return;
                }
                slot
            }
            "notifications/resources/updated" => None,
            _ if method.ends_with("/list_changed") || method.starts_with("notifications/tasks") => {
                None
            }
            _ => self.owner(&calls, origin, u64::MAX).unwrap_or_default(),
        };
        match slot {
            Some(slot) if slot.is_parked => {}
            Some(slot) => {
                let held = self
                    .upstream
                    .gateway
                    .backlog
                    .hold(notification.params.len());
                let _ = slot.events.send(Event::Notification(notification, held));
            }
            None => self.upstream.on_notification(&notification),
        }
    }

    /// The call that is to carry a message which names none, among those up to `newest`. Any will
    /// do if all are one agent's; otherwise there must be no doubt.
    fn owner<'a>(
        &self,
        calls: &'a BTreeMap<u64, Slot>,
        origin: Option<Origin>,
        newest: u64,
    ) -> Result<Option<&'a Slot>, Doubt> {
        if let Some(Origin(key)) = origin {
            return Ok(calls.get(&key));
        }
        let mut candidates = calls.range(..=newest).rev().map(|(_, slot)| slot);
        if self.upstream.agent.identity.is_shared && candidates.clone().count() > 1 {
            return Err(Doubt);
        }
        Ok(candidates
            .clone()
            .find(|slot| !slot.is_parked)
            .or(candidates.next()))
    }

    /// The call that asked cannot end before it has its answer, so waiting rules the others out.
    pub(super) async fn place(&self, question: Question, origin: Option<Origin>) {
        let newest = lock(&self.calls)
            .last_key_value()
            .map_or(0, |(key, _)| *key);
        let finding = async {
            loop {
                let call_ended = self.call_ended.notified();
                if let Ok(slot) = self.owner(&lock(&self.calls), origin, newest) {
                    return slot.map(|slot| slot.events.clone());
                }
                call_ended.await;
            }
        };
        match tokio::time::timeout(DOUBT, finding).await {
            Ok(Some(events)) => drop(events.send(Event::Question(question))),
            Ok(None) => self.upstream.on_question(question).await,
            Err(_) => {}
        }
    }
}

struct Doubt;

impl Side for Arc<Inbox> {
    type Role = RoleClient;

    fn receive(&self, message: Result<Message, Unreadable>) -> Arrival<ServerJsonRpcMessage> {
        let is_handshake = lock(&self.greeting).is_empty();
        self.sort(message, None, is_handshake).into()
    }

    fn fill(&self, message: ClientJsonRpcMessage) -> Vec<u8> {
        Inbox::fill(self, message)
    }

    fn ended(&self) {
        self.ended.cancel();
    }
}
