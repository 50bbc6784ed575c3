//! The JSON-RPC envelope: the only part of a message that is parsed on arrival.

use rmcp::model::{ErrorCode, RequestId};
use serde_json::json;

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

    /// What was wrong, as the end of a sentence.
    pub fn reason(&self) -> &'static str {
        match self.is_too_large {
            true => "is larger than `mcp.max_payload_bytes`; ask for less at a time",
            false => "is not a JSON-RPC message",
        }
    }
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let envelope = Object::parse(bytes).filter(|envelope| envelope.has("jsonrpc"));
        let message = envelope.and_then(|envelope| Self::from_envelope(&envelope));
        message.ok_or_else(|| Unreadable::of(bytes))
    }

    fn from_envelope(envelope: &Object) -> Option<Self> {
        let payload = |key: &str| envelope.get(key).map(<[u8]>::to_vec);
        let id = id_of(envelope);
        let Some(method) = envelope.string("method") else {
            return Some(match envelope.has("error") {
                true => Self::Response(id, Err(payload("error")?)),
                false => Self::Response(id, Ok(payload("result")?)),
            });
        };
        let call = Call::new(&method, payload("params").unwrap_or_default());
        Some(match envelope.has("id") {
            true => Self::Request(id?, call),
            false => Self::Notification(call),
        })
    }

    /// The message on one line, with no line end.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (id, method, key, payload) = match self {
            Self::Request(id, call) => (Some(id), Some(&call.method), "params", &call.params),
            Self::Notification(call) => (None, Some(&call.method), "params", &call.params),
            Self::Response(id, Ok(result)) => (id.as_ref(), None, "result", result),
            Self::Response(id, Err(error)) => (id.as_ref(), None, "error", error),
        };
        let mut out = Vec::with_capacity(payload.len() + 96);
        out.extend_from_slice(br#"{"jsonrpc":"2.0""#);
        let mut member = |key: &str, value: &[u8]| {
            for part in [b",\"", key.as_bytes(), b"\":", value] {
                out.extend_from_slice(part);
            }
        };
        if id.is_some() || method.is_none() {
            member("id", &json::encode(&id));
        }
        if let Some(method) = method {
            member("method", &json::quote(method));
        }
        if !payload.is_empty() {
            member(key, payload);
        }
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

/// An error object in gate's own words.
pub fn error(code: ErrorCode, message: &str) -> Vec<u8> {
    json::encode(&json!({"code": code, "message": message}))
}

/// The code of an error object.
pub fn error_code(error: &[u8]) -> ErrorCode {
    let code = Object::or_empty(error).get("code");
    let code = code.and_then(|code| serde_json::from_slice(code).ok());
    code.unwrap_or(ErrorCode::INTERNAL_ERROR)
}

fn id_of(envelope: &Object) -> Option<RequestId> {
    serde_json::from_slice(envelope.get("id")?).ok()
}
