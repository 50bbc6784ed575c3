//! Checks the body of an agent's request, and makes the hollow one that rmcp gets.

use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, GetExtensions, GetMeta,
    JsonRpcMessage, ProgressToken, ProtocolVersion,
};

use super::{Endpoint, Response, plain};
use crate::gateway::front;
use crate::gateway::http::headers;
use crate::gateway::upstream::List;
use crate::gateway::wire::hollow::CARRIER;
use crate::gateway::wire::message::{Call, Message, Unreadable};
use crate::gateway::wire::pipe::Arrival;
use crate::gateway::{Fault, json, lock};

impl Endpoint {
    pub(super) async fn hollow_body(
        &self,
        parts: &mut Parts,
        body: Incoming,
    ) -> Result<Vec<u8>, Response> {
        let refuse =
            |status, message: Message| plain(status, "application/json", message.into_bytes());
        let (message, status) = match Limited::new(body, self.gateway.limit.get()).collect().await {
            Ok(body) => (
                Message::parse_aside(body.to_bytes()).await,
                StatusCode::BAD_REQUEST,
            ),
            Err(error) => {
                let is_too_large = error.is::<LengthLimitError>();
                (
                    Err(Unreadable {
                        is_too_large,
                        ..Unreadable::default()
                    }),
                    StatusCode::PAYLOAD_TOO_LARGE,
                )
            }
        };
        let version = parts
            .headers
            .get(headers::VERSION)
            .and_then(|version| version.to_str().ok());
        let has_mirrors =
            version.is_some_and(|version| version >= ProtocolVersion::STANDARD_HEADERS.as_str());
        if let Ok(Message::Request(id, call)) = &message
            && has_mirrors
            && call.method != "initialize"
            && let Some(header) =
                headers::mismatch(&parts.headers, call, self.tool(call).as_deref())
        {
            let fault = Fault::new(
                ErrorCode::HEADER_MISMATCH,
                format!("The {header} header does not match the body"),
            );
            return Err(refuse(
                status,
                Message::Response(Some(id.clone()), Err(fault.to_json())),
            ));
        }
        match front::hollow_out(message) {
            Arrival::Pass(mut hollow) => {
                move_call(&mut hollow, parts);
                Ok(json::encode(&hollow))
            }
            Arrival::Done => Err(plain(StatusCode::ACCEPTED, "text/plain", "")),
            Arrival::Reply(reply) => Err(refuse(status, reply)),
        }
    }

    /// The definition of the tool that is called, which says what its headers mirror.
    fn tool(&self, call: &Call) -> Option<Vec<u8>> {
        let name = call
            .params()
            .string("name")
            .filter(|_| call.method == "tools/call")?;
        let session = lock(&self.stateless).get(&front::agent_name(call))?.clone();
        Some(
            session
                .directory()
                .entries(List::Tools)
                .get(&*name)?
                .definition
                .clone(),
        )
    }
}

/// Extensions do not survive serialising, but rmcp hands those of the HTTP request to the handler.
fn move_call(hollow: &mut ClientJsonRpcMessage, parts: &mut Parts) {
    let (call, is_carrier) = match hollow {
        JsonRpcMessage::Request(envelope) => {
            let is_carrier = matches!(&envelope.request, ClientRequest::CustomRequest(request) if request.method == CARRIER);
            if is_carrier {
                envelope
                    .request
                    .get_meta_mut()
                    .set_progress_token(ProgressToken(envelope.id.clone()));
            }
            (
                envelope.request.extensions_mut().remove::<Call>(),
                is_carrier,
            )
        }
        JsonRpcMessage::Notification(envelope) => {
            let is_carrier = matches!(
                envelope.notification,
                ClientNotification::CustomNotification(_)
            );
            (
                envelope.notification.extensions_mut().remove::<Call>(),
                is_carrier,
            )
        }
        _ => (None, false),
    };
    if let Some(call) = call {
        parts.extensions.insert(call);
    }
    if is_carrier {
        parts
            .headers
            .insert(headers::METHOD, HeaderValue::from_static(CARRIER));
    }
}
