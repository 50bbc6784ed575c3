//! Puts the real messages in the place of the hollow ones in rmcp's responses.

use futures::StreamExt;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use rmcp::model::{CustomResult, Extensions, JsonRpcMessage, JsonRpcResponse, ServerResult};
use serde_json::Value;
use tokio::sync::mpsc;

use super::Response;
use crate::gateway::Fault;
use crate::gateway::front;
use crate::gateway::wire::message::Message;

const LARGEST_REPLAYED: usize = 64 << 10;

/// The way from a request's handler to the body of its response.
#[derive(Clone)]
struct Shortcut(mpsc::Sender<Vec<u8>>);

/// Gives the request a shortcut, and returns its other end.
pub fn open_shortcut(request: &mut Parts) -> mpsc::Receiver<Vec<u8>> {
    let (shortcut, large_results) = mpsc::channel(1);
    request.extensions.insert(Shortcut(shortcut));
    large_results
}

/// Takes a large result straight to its HTTP response, and gives what rmcp is to carry instead.
/// rmcp would escape it and keep it for replay. If the agent's connection is gone, that is needed.
pub fn send_past_rmcp(result: &mut Vec<u8>, request: &Extensions) -> Option<CustomResult> {
    let Shortcut(response) = request.get::<Parts>()?.extensions.get()?;
    let place = response.try_reserve().ok();
    place
        .filter(|_| result.len() > LARGEST_REPLAYED)?
        .send(std::mem::take(result));
    Some(CustomResult(Value::Bool(true)))
}

/// The bytes of a message that rmcp has written, or other text as it is.
fn fill(text: &[u8], large_results: &mut mpsc::Receiver<Vec<u8>>) -> Vec<u8> {
    // As rmcp's union, a hollow result would be tried, and quoted in an error, for each variant.
    let Some(JsonRpcResponse { id, result, .. }) = serde_json::from_slice(text)
        .ok()
        .filter(|response: &JsonRpcResponse<Value>| !response.result.is_object())
    else {
        return serde_json::from_slice(text).map_or_else(|_| text.to_vec(), front::fill);
    };
    if !result.is_boolean() {
        let result = ServerResult::CustomResult(CustomResult(result));
        return front::fill(JsonRpcMessage::response(result, id));
    }
    let lost = "the call was answered, but the connection broke while its result was being sent";
    let answer = large_results.try_recv();
    let answer = answer.map_err(|_| Fault::internal(lost).to_json());
    Message::Response(Some(id), answer).into_bytes()
}

/// rmcp writes one JSON message, or one event, to a frame.
pub fn filled(response: Response, mut large_results: mpsc::Receiver<Vec<u8>>) -> Response {
    let (mut parts, body) = response.into_parts();
    parts.headers.remove(CONTENT_LENGTH);
    let frames = body.into_data_stream().map(move |frame| {
        let Ok(frame) = frame;
        let mut out = Vec::with_capacity(frame.len());
        for line in frame.split_inclusive(|byte| *byte == b'\n') {
            let start = if line.starts_with(b"data: ") {
                "data: ".len()
            } else {
                0
            };
            let end = line.trim_ascii_end().len().max(start);
            let message = fill(&line[start..end], &mut large_results);
            out.reserve(message.len() + frame.len());
            out.extend_from_slice(&line[..start]);
            out.extend_from_slice(&message);
            out.extend_from_slice(&line[end..]);
        }
        Ok(Frame::data(Bytes::from(out)))
    });
    Response::from_parts(parts, BodyExt::boxed(StreamBody::new(frames)))
}
