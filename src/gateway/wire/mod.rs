//! Messages as bytes, and how they pass through rmcp.
//!
//! rmcp runs the protocol: handshakes, versions, ids, cancellation, HTTP. Its typed model would
//! drop unknown fields and rewrite numbers, so it is handed hollow messages that carry the real
//! bytes unread ([`hollow`]), and the bytes are put back on the way out.

pub mod aside;
pub mod backlog;
pub mod hollow;
pub mod lines;
pub mod message;
pub mod pending;
pub mod pipe;
