//! Hollow messages: rmcp's types around bytes that rmcp does not read.
//!
//! A request that never leaves the process as rmcp's JSON carries its [`Call`] in `Extensions`.
//! Everything else carries its bytes in one string, which also survives rmcp's HTTP layers, where
//! messages are serialised and may be stored for replay. No table has to be kept beside them.

use rmcp::ServiceError;
use rmcp::model::{
    CancelledNotification, ClientJsonRpcMessage, ClientRequest, ClientResult, CustomNotification,
    CustomRequest, CustomResult, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    ServerNotification, ServerRequest, ServerResult,
};
use serde_json::{Value, json};

use super::message::{Answer, Call, Message, error_code};
use crate::gateway::json::{self, Object};

/// The method of every hollow request and notification, and the message of every hollow error.
pub const CARRIER: &str = "gate/carry";

/// Bytes that are not UTF-8 travel one to a character, in an array to tell them apart.
pub fn pack(bytes: Vec<u8>) -> Value {
    match String::from_utf8(bytes) {
        Ok(text) => Value::String(text),
        Err(error) => json!([error
            .as_bytes()
            .iter()
            .map(|&byte| char::from(byte))
            .collect::<String>()]),
    }
}

fn unpack(value: &mut Value) -> Option<Vec<u8>> {
    match value {
        Value::String(text) => Some(std::mem::take(text).into_bytes()),
        Value::Array(parts) => Some(parts.first()?.as_str()?.chars().map(|c| c as u8).collect()),
        _ => None,
    }
}

/// The parameters of a hollow request or notification.
pub fn pack_call(call: Call) -> Value {
    let mut params = json!({"method": call.method});
    params["bytes"] = pack(call.params);
    params
}

pub fn unpack_call(params: &mut Value) -> Option<Call> {
    let bytes = unpack(params.get_mut("bytes")?)?;
    Some(Call::new(params.get("method")?.as_str()?, bytes))
}

pub fn pack_answer(answer: Answer) -> Result<CustomResult, ErrorData> {
    match answer {
        Ok(result) => Ok(CustomResult(pack(result))),
        Err(error) => Err(ErrorData::new(
            error_code(&error),
            CARRIER,
            Some(pack(error)),
        )),
    }
}

/// The error object behind a hollow error; one of rmcp's own is serialised.
pub fn unpack_error(mut error: ErrorData) -> Vec<u8> {
    let carried = error.data.as_mut().filter(|_| error.message == CARRIER);
    carried
        .and_then(unpack)
        .unwrap_or_else(|| json::encode(&error))
}

/// What a peer answered, or else why it did not.
pub fn unpack_answer(outcome: Result<impl Carries, ServiceError>) -> Result<Answer, ServiceError> {
    match outcome {
        Ok(mut result) => Ok(Ok(result.take().unwrap_or_else(|| json::encode(&result)))),
        Err(ServiceError::McpError(error)) => Ok(Err(unpack_error(error))),
        Err(error) => Err(error),
    }
}

/// A result type that may be hollow.
pub trait Carries: serde::Serialize + Sized {
    fn around(result: CustomResult) -> Self;
    fn take(&mut self) -> Option<Vec<u8>>;
}

macro_rules! carries {
    ($($result:ty),*) => {$(
        impl Carries for $result {
            fn around(result: CustomResult) -> Self {
                Self::CustomResult(result)
            }

            fn take(&mut self) -> Option<Vec<u8>> {
                match self {
                    Self::CustomResult(result) => unpack(&mut result.0),
                    _ => None,
                }
            }
        }
    )*};
}
carries!(ClientResult, ServerResult);

pub fn response<Request, Outcome: Carries, Notification>(
    id: Option<RequestId>,
    answer: Answer,
) -> Option<JsonRpcMessage<Request, Outcome, Notification>> {
    Some(match pack_answer(answer) {
        Ok(result) => JsonRpcMessage::response(Outcome::around(result), id?),
        Err(error) => JsonRpcMessage::error(error, id),
    })
}

/// rmcp acts on a cancellation, and needs only its id to do so.
pub fn cancellation(call: &Call) -> Option<CancelledNotification> {
    let id: RequestId = serde_json::from_slice(call.params().get("requestId")?).ok()?;
    serde_json::from_value(json!({"method": call.method, "params": {"requestId": id}})).ok()
}

/// The part of a request's `_meta` that rmcp checks.
pub fn protocol_meta(params: &Object) -> serde_json::Map<String, Value> {
    let meta = params.object("_meta");
    let checked = meta
        .iter()
        .filter(|(key, _)| key.starts_with("io.modelcontextprotocol/"));
    checked
        .filter_map(|(key, value)| Some((key.into_owned(), serde_json::from_slice(value).ok()?)))
        .collect()
}

/// The bytes of a message to an agent.
pub fn fill_for_agent(mut message: ServerJsonRpcMessage) -> Vec<u8> {
    let carried = |params: &mut Option<Value>| params.as_mut().and_then(unpack_call);
    let filled = match &mut message {
        JsonRpcMessage::Request(envelope) => match &mut envelope.request {
            ServerRequest::CustomRequest(CustomRequest { params, .. }) => {
                carried(params).map(|call| Message::Request(envelope.id.clone(), call))
            }
            _ => None,
        },
        JsonRpcMessage::Notification(envelope) => match &mut envelope.notification {
            ServerNotification::CustomNotification(CustomNotification { params, .. }) => {
                carried(params).map(Message::Notification)
            }
            ServerNotification::ProgressNotification(progress) => {
                let meta = progress
                    .extensions
                    .get_mut::<rmcp::model::NotificationMetaObject>();
                let call = meta
                    .and_then(|meta| meta.get_mut(CARRIER))
                    .and_then(unpack_call);
                call.map(Message::Notification)
            }
            _ => None,
        },
        _ => None,
    };
    fill(message, filled)
}

/// The bytes of a message to a server.
pub fn fill_for_server(mut message: ClientJsonRpcMessage) -> Vec<u8> {
    let filled = match &mut message {
        JsonRpcMessage::Request(envelope) => match &mut envelope.request {
            ClientRequest::CustomRequest(request) => {
                let call = request.extensions.remove::<Call>();
                call.map(|call| Message::Request(envelope.id.clone(), call))
            }
            _ => None,
        },
        JsonRpcMessage::Notification(envelope) => match &mut envelope.notification {
            rmcp::model::ClientNotification::CustomNotification(notification) => {
                notification.extensions.remove().map(Message::Notification)
            }
            _ => None,
        },
        _ => None,
    };
    fill(message, filled)
}

fn fill<Request: serde::Serialize, Outcome: Carries, Notification: serde::Serialize>(
    mut message: JsonRpcMessage<Request, Outcome, Notification>,
    filled: Option<Message>,
) -> Vec<u8> {
    if let JsonRpcMessage::Error(envelope) = message {
        return Message::Response(envelope.id, Err(unpack_error(envelope.error))).into_bytes();
    }
    if let JsonRpcMessage::Response(envelope) = &mut message
        && let Some(result) = envelope.result.take()
    {
        return Message::Response(Some(envelope.id.clone()), Ok(result)).into_bytes();
    }
    filled.map_or_else(|| json::encode(&message), Message::into_bytes)
}
