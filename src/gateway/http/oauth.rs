//! Signing in to a remote server. rmcp runs OAuth; gate stores the tokens and takes the redirect.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, WWW_AUTHENTICATE};
use http::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::client::{causes, client, header, parse_url};
use super::token_file::TokenFile;
use crate::config::{Endpoint, Server, UnsetVariable};
use crate::gateway::store::Store;

const LONGEST_SIGN_IN: Duration = Duration::from_secs(600);
const CALLBACK: &str = "/callback";

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("only a server with a `url` has a sign-in")]
    NotRemote,
    #[error("there is no home directory to keep the tokens in")]
    NoHome,
    #[error("the browser did not come back within {} minutes", LONGEST_SIGN_IN.as_secs() / 60)]
    TimedOut,
    #[error("{0}")]
    Server(String),
    #[error(transparent)]
    Unset(#[from] UnsetVariable),
    #[error(transparent)]
    OAuth(#[from] AuthError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A sign-in that waits for the user to visit [`Login::address`].
pub struct Login {
    session: AuthorizationSession,
    listener: TcpListener,
}

impl Login {
    pub async fn begin(server: &Server) -> Result<Self, LoginError> {
        let (url, mut file) = file_of(server)?;
        let client = server.oauth.clone().unwrap_or_default();
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, client.callback_port.unwrap_or(0))).await?;
        let redirect = format!("http://{}{CALLBACK}", listener.local_addr()?);

        let challenge = challenge(&url).await?;
        let mut manager = AuthorizationManager::new(&url).await?;
        let found = manager
            .resolve_metadata_from_challenge(challenge.as_deref())
            .await?;
        manager.set_metadata(found.metadata);
        let scopes = match client.scopes.is_empty() {
            true => manager.select_scopes(None, &[]),
            false => client.scopes,
        };
        // Registered here and not by rmcp, which would forget a secret that comes with the id.
        let client_id = match client.client_id {
            Some(client_id) => client_id,
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let registered = manager.register_client("gate", &redirect, &scopes).await?;
                file.client_secret = registered.client_secret;
                registered.client_id
            }
        };
        let mut request = AuthorizationRequest::new(redirect)
            .with_scopes(scopes)
            .with_preregistered_client(client_id);
        request.client_secret.clone_from(&file.client_secret);
        manager.set_credential_store(file);
        let session = AuthorizationSession::new(manager, request)
            .await
            .map_err(|(_, error)| error)?;
        Ok(Self { session, listener })
    }

    pub fn address(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Waits for the redirect, and stores the tokens that it leads to.
    pub async fn finish(self) -> Result<(), LoginError> {
        let address = parse_url(self.address()).map_err(LoginError::Server)?;
        let state = parameter(address.query().unwrap_or_default(), "state");
        let query = tokio::time::timeout(LONGEST_SIGN_IN, redirected(&self.listener, state)).await;
        let query = query.map_err(|_| LoginError::TimedOut)??;
        if let Some(refusal) = parameter(&query, "error") {
            return Err(LoginError::Server(format!(
                "the sign-in was refused: {refusal}"
            )));
        }
        let callback = format!("{}?{query}", self.session.redirect_uri);
        self.session.handle_callback_url(&callback).await?;
        Ok(())
    }
}

/// Forgets a server's tokens. Says whether there were any.
pub fn logout(server: &Server) -> Result<bool, LoginError> {
    Ok(file_of(server)?.1.remove()?)
}

/// A manager that supplies and refreshes the stored tokens, if there are any.
pub async fn resume(url: &str, store: Option<&Store>) -> Result<AuthorizationManager, AuthError> {
    let file = store.map(|store| TokenFile::of(store, url));
    let saved = file.as_ref().map(TokenFile::read).transpose()?.flatten();
    let Some((mut file, saved)) = file.zip(saved) else {
        return AuthorizationManager::new_with_oauth_http_client(url, Arc::new(NoSignIn)).await;
    };
    let mut manager = AuthorizationManager::new(url).await?;
    file.client_secret.clone_from(&saved.client_secret);
    manager.set_credential_store(file);
    if let (true, Some(secret)) = (manager.initialize_from_store().await?, saved.client_secret) {
        let client = OAuthClientConfig::new(saved.credentials.client_id, url);
        manager.configure_client(client.with_client_secret(secret))?;
    }
    Ok(manager)
}

/// Without tokens there is nothing to ask, and a real client would load every root certificate.
struct NoSignIn;

impl OAuthHttpClient for NoSignIn {
    fn execute(&self, _: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Err("there is no sign-in".into()) })
    }
}

/// The server's answer to a request without a token, which says where to sign in.
async fn challenge(url: &str) -> Result<Option<String>, LoginError> {
    let address = parse_url(url).map_err(LoginError::Server)?;
    let client = client(&address, &Default::default()).map_err(LoginError::Server)?;
    let request = client
        .post(address)
        .header(ACCEPT, "application/json, text/event-stream");
    let ping = serde_json::json!({"jsonrpc": "2.0", "id": 0, "method": "ping"});
    let response = request
        .json(&ping)
        .timeout(Duration::from_secs(30))
        .send()
        .await;
    let response = response.map_err(|error| LoginError::Server(causes(&error.without_url())))?;
    Ok(header(&response, WWW_AUTHENTICATE.as_str()))
}

/// The query of the first request to the callback that is about this sign-in. Browsers also open
/// idle connections, ask for an icon, and restore the tab of an earlier sign-in.
async fn redirected(listener: &TcpListener, state: Option<String>) -> io::Result<String> {
    let (found, mut queries) = mpsc::channel(1);
    loop {
        let (stream, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            Some(query) = queries.recv() => return Ok(query),
        };
        let (found, state) = (found.clone(), state.clone());
        let answer = move |request: http::Request<_>| {
            let query = request
                .uri()
                .query()
                .filter(|_| request.uri().path() == CALLBACK)
                .filter(|query| match parameter(query, "state") {
                    // Some servers leave the state out of a refusal.
                    None => parameter(query, "error").is_some(),
                    given => given == state,
                });
            let (status, text) = match query.map(|query| found.try_send(query.to_owned())) {
                Some(_) => (
                    StatusCode::OK,
                    "You can close this page and go back to gate.\n",
                ),
                None => (
                    StatusCode::NOT_FOUND,
                    "This is not the sign-in that gate waits for.\n",
                ),
            };
            std::future::ready(Response::builder().status(status).body(text.to_owned()))
        };
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(
            server.serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer)),
        );
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| *key == name)?;
    Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
}

fn file_of(server: &Server) -> Result<(String, TokenFile), LoginError> {
    let Endpoint::Http { url, .. } = server.endpoint()? else {
        return Err(LoginError::NotRemote);
    };
    let file = TokenFile::of(&Store::of_user().ok_or(LoginError::NoHome)?, &url);
    Ok((url, file))
}
