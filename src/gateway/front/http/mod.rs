//! The front for several of one user's agents, on Streamable HTTP.
//!
//! rmcp's service keeps the sessions and streams, and checks Host and Origin. This wrapper checks
//! the token, gives rmcp a hollow body, and fills the messages that come out.

mod incoming;
mod outgoing;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

pub(super) use outgoing::send_past_rmcp;

use super::{Front, StatelessSessions};
use crate::config::secret::stored_secret;
use crate::gateway::{Gateway, digest};

/// An agent that leaves without a word keeps its servers for this long.
const IDLE_SESSION: Duration = Duration::from_secs(30 * 60);
/// How long after its reply a broken stream can be resumed. Agents are told to come back in 3 s.
/// rmcp goes through all that it keeps for every message.
const REPLAY_TIME: Duration = Duration::from_secs(10);
const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

type Response = http::Response<BoxBody<Bytes, Infallible>>;

#[derive(Debug, thiserror::Error)]
pub enum HttpFrontError {
    #[error("`--no-auth` is accepted only on a loopback address")]
    OpenToNetwork,
    #[error("cannot listen on {0}")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot keep a token in `{}`", .0.display())]
    Token(PathBuf, #[source] io::Error),
    #[error("there is no home directory to keep the token in")]
    NoHome,
}

/// A front that is listening.
pub struct HttpFront {
    pub address: SocketAddr,
    /// The file with the bearer token, unless none is needed.
    pub token_path: Option<PathBuf>,
    listener: TcpListener,
    endpoint: Arc<Endpoint>,
}

struct Endpoint {
    gateway: Arc<Gateway>,
    service: StreamableHttpService<Front, LocalSessionManager>,
    stateless: StatelessSessions,
    /// Digests are compared, so that the time taken says nothing about the token.
    token_digest: Option<String>,
}

impl HttpFront {
    /// `host` is the name by which agents reach `address`, if it is not the address itself.
    pub async fn bind(
        gateway: Arc<Gateway>,
        address: SocketAddr,
        host: &str,
        needs_token: bool,
    ) -> Result<Self, HttpFrontError> {
        if !needs_token && !address.ip().is_loopback() {
            return Err(HttpFrontError::OpenToNetwork);
        }
        let token = needs_token.then(|| token(&gateway)).transpose()?;
        let cannot_listen = |error| HttpFrontError::Listen(address, error);
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let hosts = || LOOPBACK_HOSTS.into_iter().chain([host]);
        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(hosts())
            .with_allowed_origins(
                hosts().flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]),
            )
            .with_cancellation_token(gateway.stop.child_token())
            .with_max_request_body_bytes(usize::MAX)
            .with_json_response(true);
        if address.ip().is_unspecified() {
            // Any of the machine's names may be used, and the token keeps a rebound page out.
            config = config.disable_allowed_hosts();
        }
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        sessions.session_config.completed_cache_ttl = REPLAY_TIME;
        let stateless = StatelessSessions::default();
        let (for_fronts, shared) = (gateway.clone(), stateless.clone());
        let front = move || {
            Ok(Front {
                gateway: for_fronts.clone(),
                own: Mutex::default(),
                shared: Some(shared.clone()),
                closing: for_fronts.stop.clone(),
            })
        };
        let service = StreamableHttpService::new(front, Arc::new(sessions), config);
        let token_digest = token.as_ref().map(|(_, token)| digest(token));
        Ok(Self {
            address,
            token_path: token.map(|(path, _)| path),
            listener,
            endpoint: Arc::new(Endpoint {
                gateway,
                service,
                stateless,
                token_digest,
            }),
        })
    }

    /// Serves until a signal comes.
    pub async fn serve(self) -> io::Result<()> {
        let accepting = async {
            loop {
                let Ok((stream, _)) = self.listener.accept().await else {
                    // Out of descriptors, most likely; some will be free again soon.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let endpoint = self.endpoint.clone();
                let answer = hyper::service::service_fn(move |request| {
                    let endpoint = endpoint.clone();
                    async move { Ok::<_, Infallible>(endpoint.answer(request).await) }
                });
                let mut server = hyper::server::conn::http1::Builder::new();
                tokio::spawn(
                    server
                        .timer(TokioTimer::new())
                        .serve_connection(TokioIo::new(stream), answer),
                );
            }
        };
        self.endpoint.gateway.supervise(accepting).await
    }
}

fn token(gateway: &Gateway) -> Result<(PathBuf, Vec<u8>), HttpFrontError> {
    let path = gateway
        .store
        .as_ref()
        .ok_or(HttpFrontError::NoHome)?
        .credential("http-token");
    match stored_secret(&path) {
        Ok(token) if token.is_empty() => {
            let empty = io::Error::other("the file is empty; remove it to get a new token");
            Err(HttpFrontError::Token(path, empty))
        }
        Ok(token) => Ok((path, token)),
        Err(error) => Err(HttpFrontError::Token(path, error)),
    }
}

impl Endpoint {
    async fn answer(&self, request: http::Request<Incoming>) -> Response {
        let (mut parts, body) = request.into_parts();
        if !matches!(parts.uri.path(), "/" | "/mcp" | "/mcp/") {
            return plain(
                StatusCode::NOT_FOUND,
                "text/plain",
                "The endpoint is /mcp\n",
            );
        }
        if !self.is_authorised(&parts) {
            let mut response = plain(
                StatusCode::UNAUTHORIZED,
                "text/plain",
                "A bearer token is required\n",
            );
            response
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return response;
        }
        let hollow = match parts.method {
            Method::POST => match self.hollow_body(&mut parts, body).await {
                Ok(hollow) => hollow,
                Err(response) => return response,
            },
            _ => Vec::new(),
        };
        parts.headers.remove(CONTENT_LENGTH);
        let large_results = outgoing::open_shortcut(&mut parts);
        let request = http::Request::from_parts(parts, Full::new(Bytes::from(hollow)));
        outgoing::filled(self.service.handle(request).await, large_results)
    }

    fn is_authorised(&self, request: &Parts) -> bool {
        let given = request
            .headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        self.token_digest.is_none()
            || given.map(|(_, token)| digest(token.trim().as_bytes())) == self.token_digest
    }
}

fn plain(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
