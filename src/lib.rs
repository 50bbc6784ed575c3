//! gate keeps personal data out of a coding agent's context.

pub mod audit;
mod bytes;
pub mod cli;
pub mod config;
pub mod detect;
pub mod format;
pub mod gateway;
pub mod harness;
pub mod process;
pub mod redact;
pub mod scan;
pub mod shell;
pub mod sql;
