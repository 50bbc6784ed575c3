//! The HTTP client for one remote server, set up so that its credentials go nowhere else.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::{Response, Url};

const MOST_REDIRECTS: usize = 5;

pub fn parse_url(url: &str) -> Result<Url, String> {
    let address = Url::parse(url)
        .ok()
        .filter(|address| matches!(address.scheme(), "http" | "https"));
    address.ok_or_else(|| "its `url` is not an HTTP or HTTPS address".to_owned())
}

pub fn client(
    address: &Url,
    configured: &BTreeMap<String, String>,
) -> Result<reqwest::Client, String> {
    choose_tls_provider();
    let mut headers = HeaderMap::new();
    for (name, value) in configured {
        let invalid = || {
            format!(
                "its header `{}` has a character that HTTP does not allow",
                name.escape_debug()
            )
        };
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    // The headers hold secrets, and must not follow a redirect to another site.
    let origin = address.origin();
    let redirects = reqwest::redirect::Policy::custom(move |attempt| {
        // Any other status would turn a POST into a GET, and the call would never be sent.
        let keeps_method = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let is_near =
            attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
        match keeps_method && is_near {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    });
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("gate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(std::time::Duration::from_secs(15))
        .default_headers(headers)
        .redirect(redirects);
    if matches!(
        address.host_str(),
        Some("localhost" | "127.0.0.1" | "[::1]")
    ) {
        builder = builder.no_proxy();
    }
    if address.scheme() == "http" {
        // A machine without root certificates can still reach it.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| causes(&error))
}

/// An error with its chain of causes, since reqwest's own message says little.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

pub fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// reqwest is built without a TLS provider, so that ring is used in place of a large C library.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which no server requires"
)]
fn choose_tls_provider() {
    // An error means that it has been chosen already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
