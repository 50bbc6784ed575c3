//! Streamable HTTP toward remote servers, and what the HTTP front shares with that.

pub mod headers;
pub mod oauth;
pub mod remote;

/// reqwest is built without a TLS provider, so that ring is used in place of a large C library.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which no server requires"
)]
fn choose_tls_provider() {
    // An error means that it has been chosen already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
