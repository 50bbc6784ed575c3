//! gate among real databases, MCP servers and agents. `scripts/test` installs those and runs this.

#[path = "../support/mod.rs"]
mod support;

mod psql;
mod rig;
mod shop;
