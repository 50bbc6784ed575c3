//! The real binary in a scratch home. Needs only Rust and a Unix shell.

#[path = "../support/mod.rs"]
mod support;

mod config;
mod process;
mod run;
