//! The real `gate mcp` between an agent and servers that the tests play, line by line.
//!
//! A test whose name begins with `complaint_` shows that a failure which users of other gateways
//! report is not gate's. docs/gateway.md lists them.

#[path = "../support/mod.rs"]
mod support;

mod catalog;
mod commands;
mod eras;
mod http;
mod redaction;
mod remote;
mod resources;
mod results;
mod rig;
#[cfg(target_os = "linux")]
mod soak;
mod supervision;
mod tokens;
mod traces;
