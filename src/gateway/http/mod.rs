//! Streamable HTTP toward remote servers, and what the HTTP front shares with that.

mod client;
mod events;
pub mod headers;
pub mod oauth;
pub mod remote;
mod token_file;
