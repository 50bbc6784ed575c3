//! gate among real databases, MCP servers and agents. `scripts/test` installs those and runs this.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod client;
mod examples;
mod gateway;
mod interrupted;
mod lineage;
mod mariadb;
mod protect;
mod protocol;
mod psql;
mod reports;
mod rig;
mod scan;
mod shop;
mod styles;
mod tokens;
