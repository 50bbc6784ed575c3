//! A Streamable HTTP client that loses no byte.
//!
//! rmcp's worker keeps the session, resumes streams and signs in. Its stock client would parse
//! every message into the typed model, so this one does the HTTP, and hands over hollow messages.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{RequestBuilder, Response};
use rmcp::ServiceError;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, RequestId};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, SseError, StreamableHttpClient, StreamableHttpClientTransport,
    StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::Sse;
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::client::{causes, client, header, parse_url};
use super::events::next_event;
use super::{headers, oauth};
use crate::gateway::Fault;
use crate::gateway::json::{self, Object};
use crate::gateway::upstream::{Inbox, MOST_CALLS, Origin, Upstream, explain_safely};
use crate::gateway::wire::lines::Lines;
use crate::gateway::wire::message::{Call, Message, Unreadable, error_message};

const SESSION: &str = "mcp-session-id";

type Error = StreamableHttpError<io::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub async fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
    inbox: &Arc<Inbox>,
) -> Result<StreamableHttpClientTransport<AuthClient<Remote>>, String> {
    let address = parse_url(url)?;
    let remote = Remote {
        client: client(&address, headers)?,
        inbox: inbox.clone(),
    };
    // A configured Authorization header wins over a sign-in.
    let has_own_credentials = headers
        .keys()
        .any(|name| name.eq_ignore_ascii_case(AUTHORIZATION.as_str()));
    let store = inbox
        .upstream
        .gateway
        .store
        .as_ref()
        .filter(|_| !has_own_credentials);
    let manager = oauth::resume(url, store)
        .await
        .map_err(|error| format!("cannot resume its sign-in: {error}"))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    // A server that answers in plain JSON keeps a request open for the whole call, and
    // gate's own requests must still get through.
    config.max_concurrent_requests = 2 * MOST_CALLS;
    Ok(StreamableHttpClientTransport::with_client(
        AuthClient::new(remote, manager),
        config,
    ))
}

/// Why a request to a remote server failed, if that is what `error` is about.
pub fn explain(upstream: &Arc<Upstream>, error: &ServiceError) -> Option<String> {
    let ServiceError::TransportSend(error) = error else {
        return None;
    };
    Some(match error.error.downcast_ref::<Error>()? {
        Error::AuthRequired(_) if upstream.definition().headers.is_empty() => {
            format!(
                "it needs a sign-in; run `gate servers login {}`",
                upstream.name
            )
        }
        Error::AuthRequired(_) => format!(
            "it did not accept the credentials (HTTP 401); check its `headers`, or run `gate servers login {}`",
            upstream.name
        ),
        Error::UnexpectedServerResponse(what) => what.to_string(),
        Error::Client(error) => explain_safely(upstream, &error.to_string()),
        Error::TransportChannelClosed => return None,
        other => explain_safely(upstream, &other.to_string()),
    })
}

#[derive(Clone)]
pub struct Remote {
    client: reqwest::Client,
    inbox: Arc<Inbox>,
}

/// The request that a response belongs to.
#[derive(Clone, Default)]
struct Asked {
    id: Option<RequestId>,
    origin: Option<Origin>,
    is_handshake: bool,
}

impl Remote {
    fn request(
        &self,
        method: Method,
        url: &str,
        session: Option<&str>,
        token: Option<String>,
        headers: Headers,
    ) -> RequestBuilder {
        let mut request = self
            .client
            .request(method, url)
            .headers(headers.into_iter().collect());
        if let Some(session) = session {
            request = request.header(SESSION, session);
        }
        match token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    async fn send(request: RequestBuilder, has_session: bool) -> Result<Response, Error> {
        let response = request.send().await;
        let response = response
            .map_err(|error| Error::Client(io::Error::other(causes(&error.without_url()))))?;
        match response.status() {
            StatusCode::UNAUTHORIZED => {
                let challenge = header(&response, WWW_AUTHENTICATE.as_str()).unwrap_or_default();
                Err(Error::AuthRequired(AuthRequiredError::new(challenge)))
            }
            StatusCode::NOT_FOUND if has_session => Err(Error::SessionExpired),
            _ => Ok(response),
        }
    }

    fn tool(&self, call: &Call) -> Option<String> {
        let name = call
            .params()
            .string("name")
            .filter(|_| call.method == "tools/call")?;
        let catalog = self.inbox.upstream.catalog()?;
        let annotated = catalog
            .tools
            .iter()
            .filter(|tool| tool.contains("x-mcp-header"));
        annotated
            .into_iter()
            .find(|tool| Object::or_empty(tool.as_bytes()).is("name", &name))
            .cloned()
    }

    async fn read_whole(&self, response: Response) -> Result<Result<Message, Unreadable>, Error> {
        let gateway = &self.inbox.upstream.gateway;
        let limit = gateway.limit.get();
        gateway
            .backlog
            .room(
                response
                    .content_length()
                    .map_or(0, |length| length as usize),
            )
            .await;
        let mut body = Vec::new();
        reader(response)
            .take(limit as u64 + 1)
            .read_to_end(&mut body)
            .await
            .map_err(Error::Client)?;
        Ok(if body.len() > limit {
            Err(Unreadable::too_large_reply())
        } else {
            Message::parse_aside(body.into()).await
        })
    }

    fn events(
        &self,
        response: Response,
        asked: Asked,
    ) -> BoxStream<'static, Result<Sse, SseError>> {
        let gateway = &self.inbox.upstream.gateway;
        let lines = Lines::new(
            reader(response),
            gateway.limit.clone(),
            gateway.backlog.clone(),
        );
        let events = futures::stream::unfold(
            (lines, self.inbox.clone(), asked),
            |(mut lines, inbox, asked)| async move {
                let (mut event, message) =
                    next_event(&mut lines, inbox.upstream.gateway.limit.get()).await?;
                let hollow = message.and_then(|message| {
                    inbox.sort(asked.claim(message), asked.origin, asked.is_handshake)
                });
                event.data =
                    hollow.and_then(|hollow| String::from_utf8(json::encode(&hollow)).ok());
                Some((Ok(event), (lines, inbox, asked)))
            },
        );
        events.boxed()
    }
}

impl Asked {
    fn of(message: &ClientJsonRpcMessage) -> Self {
        let JsonRpcMessage::Request(envelope) = message else {
            return Self::default();
        };
        Self {
            id: Some(envelope.id.clone()),
            origin: envelope.request.extensions().get().copied(),
            is_handshake: matches!(
                envelope.request,
                ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_)
            ),
        }
    }

    /// On HTTP, a reply that does not say what it answers can only answer this request.
    fn claim(&self, message: Result<Message, Unreadable>) -> Result<Message, Unreadable> {
        match message {
            Ok(Message::Response(id, Err(error))) => {
                Ok(Message::Response(self.id.clone().or(id), Err(error)))
            }
            Err(mut unreadable) if unreadable.is_too_large && unreadable.is_response => {
                unreadable.id = unreadable.id.or(self.id.clone());
                Err(unreadable)
            }
            other => other,
        }
    }
}

impl StreamableHttpClient for Remote {
    type Error = io::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let asked = Asked::of(&message);
        let is_probe = matches!(&message, JsonRpcMessage::Request(envelope) if matches!(envelope.request, ClientRequest::DiscoverRequest(_)));
        let mut mirrored = HeaderMap::new();
        if let JsonRpcMessage::Request(envelope) = &message
            && let Some(call) = envelope.request.extensions().get::<Call>()
            && headers.contains_key(&HeaderName::from_static(headers::METHOD))
        {
            headers::add(
                &mut mirrored,
                call,
                self.tool(call).as_deref().map(str::as_bytes),
            );
        }
        let request = self.request(Method::POST, &url, session.as_deref(), token, headers);
        let request = request
            .headers(mirrored)
            .header(ACCEPT, "application/json, text/event-stream");
        let request = request
            .header(CONTENT_TYPE, "application/json")
            .body(self.inbox.fill(message));
        let response = Self::send(request, session.is_some()).await?;

        let (status, new_session) = (response.status(), header(&response, SESSION));
        if status.is_success() && (asked.id.is_none() || status == StatusCode::ACCEPTED) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if status.is_success() && is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(
                self.events(response, asked),
                new_session,
            ));
        }
        let message = match asked.claim(self.read_whole(response).await?) {
            // The specification says 404 for a lost session, but the SDKs' examples answer 400.
            Ok(Message::Response(_, Err(error)))
                if status == StatusCode::BAD_REQUEST
                    && session.is_some()
                    && names_session(&error) =>
            {
                return Err(Error::SessionExpired);
            }
            // Nothing else will come, so under any other id the call would wait for ever.
            Ok(Message::Response(id, answer)) => Ok(Message::Response(asked.id.or(id), answer)),
            Err(unreadable) if unreadable.is_too_large => Err(unreadable),
            // An old server may turn `server/discover` away before it reads it.
            _ if is_probe && status.is_client_error() => Ok(Message::Response(
                asked.id,
                Err(Fault::unknown_method().to_json()),
            )),
            _ => return Err(unexpected(status)),
        };
        let hollow = self.inbox.sort(message, asked.origin, asked.is_handshake);
        Ok(StreamableHttpPostResponse::Json(
            hollow.ok_or_else(|| unexpected(status))?,
            new_session,
        ))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        Self::send(
            self.request(Method::DELETE, &url, Some(&session), token, headers),
            false,
        )
        .await
        .map(drop)
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Error> {
        let mut request = self.request(Method::GET, &url, session.as_deref(), token, headers);
        if let Some(last_event) = last_event {
            request = request.header("last-event-id", last_event);
        }
        let response = Self::send(
            request.header(ACCEPT, "text/event-stream"),
            session.is_some(),
        )
        .await?;
        match response.status() {
            status if status.is_success() && is_event_stream(&response) => {
                Ok(self.events(response, Asked::default()))
            }
            status if status.is_server_error() || status == StatusCode::CONFLICT => {
                Err(unexpected(status))
            }
            _ => Err(Error::ServerDoesNotSupportSse),
        }
    }
}

fn reader(response: Response) -> impl tokio::io::AsyncRead + Send + Unpin + 'static {
    StreamReader::new(
        response
            .bytes_stream()
            .map_err(|error| io::Error::other(error.without_url()))
            .boxed(),
    )
}

fn names_session(error: &[u8]) -> bool {
    let message = error_message(error).to_lowercase();
    message.contains("session id") || message.contains("not initialized")
}

/// The body is not quoted: it is someone's data.
fn unexpected(status: StatusCode) -> Error {
    let hint = match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
            "; is its `url` a Streamable HTTP endpoint?"
        }
        _ if status.is_redirection() => {
            "; gate follows only a 307 or 308 within the site, so give the final `url`"
        }
        _ => "",
    };
    Error::UnexpectedServerResponse(
        format!("it answered HTTP {status} and no MCP message{hint}").into(),
    )
}

fn is_event_stream(response: &Response) -> bool {
    let kind = header(response, CONTENT_TYPE.as_str());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}
