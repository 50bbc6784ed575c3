//! gate as a server: one rmcp handler behind both stdio and HTTP.
//!
//! rmcp answers the handshake and checks versions. Every other request reaches it hollow, under
//! one method, and goes to the agent's session as the bytes that were sent.

pub mod http;
pub mod stdio;

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, CustomNotification, CustomRequest,
    CustomResult, DiscoverResult, ErrorData, Extensions, GetExtensions, Implementation,
    InitializeRequestParams, InitializeResult, JsonRpcMessage, MetaObject, ProtocolVersion,
    RequestMetaObject, ServerCapabilities, ServerConfig, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{RoleServer, ServerHandler};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::agent::{Identity, Line};
use super::bridge::{self, Era};
use super::json::{self, Object};
use super::screen::Cleared;
use super::session::{Greeting, Request, Session};
use super::wire::aside::{LONG_TO_READ, aside};
use super::wire::hollow::{self, CARRIER};
use super::wire::message::{Call, Message, Unreadable};
use super::wire::pipe::Arrival;
use super::{Fault, Gateway, lock};

/// Each kind of stateless agent on HTTP has servers of its own, up to this many kinds.
const MOST_STATELESS_SESSIONS: usize = 16;

/// The sessions of stateless agents, by the name that they give.
type StatelessSessions = Arc<Mutex<IndexMap<String, Arc<Session>>>>;

/// The handler of one connection, or of one HTTP session.
struct Front {
    gateway: Arc<Gateway>,
    own: Mutex<Option<Arc<Session>>>,
    /// On HTTP, where a stateless request comes on no connection of its own.
    shared: Option<StatelessSessions>,
    /// No more requests will come, so streams that wait for ever have to end.
    closing: CancellationToken,
}

impl Front {
    fn session(&self, context: &RequestContext<RoleServer>, call: &Call) -> Arc<Session> {
        let version = context
            .protocol_version()
            .unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let start = || {
            let meta = call.params().object("_meta");
            let (capabilities, info) = (
                meta.get(bridge::CAPABILITIES),
                meta.get(bridge::CLIENT_INFO),
            );
            let identity = identity(version, Era::Stateless, capabilities, info);
            Session::start(
                &self.gateway,
                Identity {
                    is_shared: self.shared.is_some(),
                    ..identity
                },
            )
        };
        let mut own = lock(&self.own);
        let Some(shared) = self.shared.as_ref().filter(|_| own.is_none()) else {
            return own.get_or_insert_with(start).clone();
        };
        let name = agent_name(call);
        let mut sessions = lock(shared);
        let session = sessions.shift_remove(&name).unwrap_or_else(start);
        if sessions.len() >= MOST_STATELESS_SESSIONS {
            sessions.shift_remove_index(0);
        }
        sessions.insert(name, session.clone());
        session
    }

    fn config(greeting: Greeting) -> ServerConfig {
        let capabilities = serde_json::from_value(greeting.capabilities).unwrap_or_default();
        let info = greeting
            .info
            .and_then(|info| serde_json::from_str(&info).ok());
        let mut config =
            ServerConfig::new(capabilities).with_server_info(info.unwrap_or_else(own_info));
        config.instructions = Some(greeting.instructions).filter(|text| !text.is_empty());
        config
    }
}

impl ServerHandler for Front {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::default()).with_server_info(own_info())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let version = self.negotiate_initialize(&request)?.protocol_version;
        let call = carried(&mut context.extensions)?;
        let params = call.params();
        let identity = identity(
            version.clone(),
            Era::Session,
            params.get("capabilities"),
            params.get("clientInfo"),
        );
        let session = Session::start(&self.gateway, identity);
        *lock(&self.own) = Some(session.clone());
        let greeting = session.greeting().await;
        // rmcp's type has no place for some capabilities of the old era; `fill` puts them back.
        let mut meta = MetaObject::new();
        meta.insert(CARRIER.to_owned(), greeting.capabilities.clone());
        let mut result = Self::config(greeting).with_protocol_version(version);
        result.meta = Some(meta);
        Ok(result)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if let Some(session) = &*lock(&self.own) {
            session.agent.connect(context.peer);
        }
    }

    async fn discover(
        &self,
        mut context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let call = carried(&mut context.extensions)?;
        let config = Self::config(self.session(&context, &call).greeting().await);
        Ok(DiscoverResult::from_server_info(
            ProtocolVersion::KNOWN_VERSIONS.to_vec(),
            config,
        ))
    }

    async fn on_custom_request(
        &self,
        hollow: CustomRequest,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if hollow.method != CARRIER {
            // A handshake that rmcp could not read.
            return hollow::pack_answer(Err(Fault::unknown_method().to_json()));
        }
        let call = carried(&mut context.extensions)?;
        let session = self.session(&context, &call);
        if session.agent.identity.era == Era::Session {
            session.agent.connect(context.peer.clone());
        }
        let line = Line {
            token: context.meta.get_progress_token(),
            peer: context.peer,
        };
        let id = context.id;
        let request = Request { id, call, line };
        let answering = Box::pin(session.answer(&request, &self.closing));
        // Dropping the work is what cancels it at the server.
        let answer = context.ct.run_until_cancelled(answering).await;
        let answer = answer.unwrap_or_else(|| Err(Fault::internal("the request was cancelled")));
        let answer = answer.unwrap_or_else(|fault| Err(fault.into()));
        let mut answer = answer.map(Cleared::into_bytes).map_err(Cleared::into_bytes);
        if let Ok(result) = &mut answer
            && let Some(ticket) = http::send_past_rmcp(result, &context.extensions)
        {
            return Ok(ticket);
        }
        let is_long = answer
            .as_ref()
            .is_ok_and(|result| result.len() >= LONG_TO_READ);
        aside(is_long, || hollow::pack_answer(answer)).await
    }

    async fn on_custom_notification(
        &self,
        _: CustomNotification,
        mut context: NotificationContext<RoleServer>,
    ) {
        let session = lock(&self.own).clone();
        if let (Some(session), Ok(call)) = (session, carried(&mut context.extensions)) {
            session.notify(call).await;
        }
    }
}

fn agent_name(call: &Call) -> String {
    let info = call.params().object("_meta").object(bridge::CLIENT_INFO);
    info.string("name").unwrap_or_default().into_owned()
}

fn own_info() -> Implementation {
    Implementation::new("gate", env!("CARGO_PKG_VERSION"))
}

/// An agent that leaves something out is taken to have no capabilities, and gate's name.
pub(super) fn identity(
    version: ProtocolVersion,
    era: Era,
    capabilities: Option<&[u8]>,
    info: Option<&[u8]>,
) -> Identity {
    Identity {
        version,
        era,
        capabilities: Object::or_empty(capabilities.unwrap_or_default())
            .bytes()
            .to_vec(),
        info: info.map_or_else(|| json::encode(&own_info()), <[u8]>::to_vec),
        is_shared: false,
    }
}

/// The bytes of the message. On HTTP they come in the extensions of the HTTP request.
fn carried(extensions: &mut Extensions) -> Result<Call, ErrorData> {
    let direct = extensions.remove::<Call>();
    direct
        .or_else(|| {
            extensions
                .get_mut::<::http::request::Parts>()?
                .extensions
                .remove()
        })
        .ok_or_else(|| ErrorData::internal_error("the request lost its parameters", None))
}

/// The hollow form of an agent's message, with its [`Call`] in the extensions.
fn hollow_out(message: Result<Message, Unreadable>) -> Arrival<ClientJsonRpcMessage> {
    let refuse = |id, code, text: &str| {
        Arrival::Reply(Message::Response(id, Err(Fault::new(code, text).to_json())))
    };
    match message {
        Ok(Message::Request(id, call)) => {
            let mut request = match call.method.as_str() {
                "initialize" | "server/discover" | "ping" => {
                    let typed = Message::Notification(call.clone()).into_bytes();
                    match serde_json::from_slice(&typed) {
                        Ok(request) => request,
                        Err(_) => {
                            return refuse(
                                Some(id),
                                rmcp::model::ErrorCode::INVALID_PARAMS,
                                "Invalid params",
                            );
                        }
                    }
                }
                _ => {
                    let mut request = CustomRequest::new(CARRIER, None);
                    let mut meta = RequestMetaObject::new();
                    for (key, value) in hollow::protocol_meta(&call.params()) {
                        meta.insert(key, value);
                    }
                    request.extensions.insert(meta);
                    ClientRequest::CustomRequest(request)
                }
            };
            request.extensions_mut().insert(call);
            Arrival::Pass(JsonRpcMessage::request(request, id))
        }
        Ok(Message::Notification(call)) => {
            let notification = match call.method.as_str() {
                "notifications/cancelled" => hollow::cancellation(&call).map(Into::into),
                "notifications/initialized" => {
                    serde_json::from_value(json!({"method": call.method})).ok()
                }
                _ => {
                    let mut notification = CustomNotification::new(CARRIER, None);
                    notification.extensions.insert(call);
                    Some(ClientNotification::CustomNotification(notification))
                }
            };
            notification.map(JsonRpcMessage::notification).into()
        }
        Ok(Message::Response(id, answer)) => hollow::response(id, answer).into(),
        Err(unreadable) => {
            let text = format!(
                "gate: the agent sent a message that {}",
                unreadable.reason()
            );
            match (unreadable.id, unreadable.is_response) {
                (None, _) => refuse(None, rmcp::model::ErrorCode::PARSE_ERROR, &text),
                (id, false) => refuse(id, rmcp::model::ErrorCode::INVALID_REQUEST, &text),
                (id, true) => hollow::response(id, Err(Fault::internal(text).to_json())).into(),
            }
        }
    }
}

/// The bytes of a message to the agent.
fn fill(mut message: ServerJsonRpcMessage) -> Vec<u8> {
    if let JsonRpcMessage::Response(response) = &mut message
        && let ServerResult::InitializeResult(result) = &mut response.result
        && let Some(capabilities) = result.meta.take().and_then(|mut meta| meta.remove(CARRIER))
    {
        let result = Object::or_empty(&json::encode(result))
            .with("capabilities", &json::encode(&capabilities));
        return Message::Response(Some(response.id.clone()), Ok(result)).into_bytes();
    }
    hollow::fill_for_agent(message)
}
