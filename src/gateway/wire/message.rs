//! The JSON-RPC envelope: the only part of a message that is parsed on arrival.

use std::borrow::Cow;

use rmcp::model::{ErrorCode, RequestId};
use tokio_util::bytes::Bytes;

use super::aside::{LONG_TO_READ, aside};
use crate::gateway::json::{self, Object};

/// A result, or else an error object.
pub type Answer = Result<Vec<u8>, Vec<u8>>;

/// A request without its id, or a notification.
#[derive(Clone)]
pub struct Call {
    pub method: String,
    /// Empty if there were none.
    pub params: Vec<u8>,
}

pub enum Message {
    Request(RequestId, Call),
    Notification(Call),
    Response(Option<RequestId>, Answer),
}

/// Bytes that are no JSON-RPC message, and what could be read of them.
#[derive(Default)]
pub struct Unreadable {
    pub id: Option<RequestId>,
    pub is_response: bool,
    pub is_too_large: bool,
}

impl Unreadable {
    pub fn of(bytes: &[u8]) -> Self {
        let (envelope, _) = Object::parse_prefix(bytes);
        Self {
            // A log line in JSON may well have an `id`.
            id: id_of(&envelope).filter(|_| envelope.has("jsonrpc")),
            is_response: !envelope.has("method"),
            is_too_large: false,
        }
    }

    /// A reply of which nothing is known but its size.
    pub fn too_large_reply() -> Self {
        Self {
            id: None,
            is_response: true,
            is_too_large: true,
        }
    }

    /// What was wrong, as the end of a sentence.
    pub fn reason(&self) -> &'static str {
        match self.is_too_large {
            true => "is larger than `mcp.max_payload_bytes`; ask for less at a time",
            false => "is not a JSON-RPC message",
        }
    }
}

impl Message {
    /// If nothing else holds `bytes`, their room becomes the payload's.
    pub fn parse(bytes: Bytes) -> Result<Self, Unreadable> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let envelope = Object::parse(text).filter(|envelope| envelope.has("jsonrpc"));
        let parts = envelope.and_then(|envelope| Self::from_envelope(&envelope));
        let (mut message, payload) = parts.ok_or_else(|| Unreadable::of(text))?;
        let payload = bytes.slice_ref(payload);
        drop(bytes);
        *message.payload() = payload.into();
        Ok(message)
    }

    pub async fn parse_aside(bytes: Bytes) -> Result<Self, Unreadable> {
        aside(bytes.len() >= LONG_TO_READ, || Self::parse(bytes)).await
    }

    /// The message without its payload, and the payload.
    fn from_envelope<'a>(envelope: &Object<'a>) -> Option<(Self, &'a [u8])> {
        let id = id_of(envelope);
        let Some(method) = envelope.string("method") else {
            return Some(match envelope.has("error") {
                true => (Self::Response(id, Err(Vec::new())), envelope.get("error")?),
                false => (Self::Response(id, Ok(Vec::new())), envelope.get("result")?),
            });
        };
        let call = Call::new(&method, Vec::new());
        let message = match envelope.has("id") {
            true => Self::Request(id?, call),
            false => Self::Notification(call),
        };
        Some((message, envelope.get("params").unwrap_or_default()))
    }

    fn payload(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Request(_, call) | Self::Notification(call) => &mut call.params,
            Self::Response(_, Ok(payload) | Err(payload)) => payload,
        }
    }

    /// The message on one line, with no line end. It is built in the payload's room.
    pub fn into_bytes(mut self) -> Vec<u8> {
        let mut out = std::mem::take(self.payload());
        let (id, method, key) = match &self {
            Self::Request(id, call) => (Some(id), Some(&call.method), "params"),
            Self::Notification(call) => (None, Some(&call.method), "params"),
            Self::Response(id, Ok(_)) => (id.as_ref(), None, "result"),
            Self::Response(id, Err(_)) => (id.as_ref(), None, "error"),
        };
        let mut head = Vec::with_capacity(128);
        head.extend_from_slice(br#"{"jsonrpc":"2.0""#);
        let mut member = |key: &str, value: &[u8]| {
            for part in [b",\"", key.as_bytes(), b"\":", value] {
                head.extend_from_slice(part);
            }
        };
        if id.is_some() || method.is_none() {
            member("id", &json::encode(&id));
        }
        if let Some(method) = method {
            member("method", &json::quote(method));
        }
        if !out.is_empty() {
            member(key, b"");
        }
        // With room for the brace and a line end.
        out.reserve_exact(head.len() + 2);
        out.splice(..0, head);
        out.push(b'}');
        // JSON that came over HTTP may be indented. In JSON, a line break is only ever space.
        if memchr::memchr2(b'\n', b'\r', &out).is_some() {
            let breaks = out.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r'));
            breaks.for_each(|byte| *byte = b' ');
        }
        out
    }
}

impl Call {
    pub fn new(method: &str, params: impl Into<Vec<u8>>) -> Self {
        Self {
            method: method.to_owned(),
            params: params.into(),
        }
    }

    pub fn params(&self) -> Object<'_> {
        Object::or_empty(&self.params)
    }

    /// The same call with one parameter set.
    pub fn with(&self, key: &str, value: &[u8]) -> Self {
        Self::new(&self.method, self.params().with(key, value))
    }

    /// The same call with members of its `_meta` set or removed.
    pub fn with_meta(&self, edits: &[(&str, Option<&[u8]>)]) -> Self {
        let params = self.params();
        let meta = params.object("_meta").edited(edits);
        let meta = Some(&meta[..]).filter(|meta| *meta != b"{}");
        Self::new(&self.method, params.edited(&[("_meta", meta)]))
    }
}

/// The code of an error object.
pub fn error_code(error: &[u8]) -> ErrorCode {
    let code = Object::or_empty(error).get("code");
    let code = code.and_then(|code| serde_json::from_slice(code).ok());
    code.unwrap_or(ErrorCode::INTERNAL_ERROR)
}

/// The words of an error object.
pub fn error_message(error: &[u8]) -> Cow<'_, str> {
    Object::or_empty(error)
        .string("message")
        .unwrap_or_default()
}

fn id_of(envelope: &Object) -> Option<RequestId> {
    serde_json::from_slice(envelope.get("id")?).ok()
}
