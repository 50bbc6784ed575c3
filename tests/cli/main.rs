//! The real binary in a scratch home. Needs only Rust and a Unix shell.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod config;
mod doctor;
mod escapes;
mod hash_key;
mod hook;
mod limits;
mod lines;
mod manual;
mod process;
mod reversible;
mod run;
mod scan;
mod settings;
mod setup;
mod sql;
mod team;
mod wrap;
mod written;
