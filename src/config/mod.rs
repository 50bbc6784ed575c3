//! The user's files, and the checked [`Policy`] that they compile to.
//!
//! [`Config`] mirrors the YAML; [`Policy`] is ready to run. A mistake in a file is an error that
//! names its line, because a setting that is silently dropped is a leak that nobody notices.

mod approval;
pub mod credentials;
mod edit;
mod hash_key;
mod lock;
mod paths;
mod policy;
mod review;
mod schema;
pub mod secret;
mod servers;
mod team;
mod template;
mod tools;
mod variables;
mod yaml;

pub use approval::{TEAM_CONFIG, TEAM_SERVERS, TeamFile, approvals_path, approvals_with};
pub use edit::{STARTER, with_setting};
pub use hash_key::HashKey;
pub use lock::{Owner, is_protected, protect, unprotect};
pub use paths::{cache_directory, config_path, home_directory, state_directory};
pub use policy::Policy;
pub use review::{Setting, Source, printable_config, value_at, without_secrets};
pub use schema::{Action, Config, WildcardPolicy};
pub use servers::{
    Endpoint, OAuthClient, Server, ServerKind, Servers, ToolFilter, parse_servers, read_servers,
    servers_path,
};
pub use team::{Part, TEAM_KEYS, Team};
pub use template::Template;
pub use tools::{ToolConfig, Tools};
pub use variables::UnsetVariable;
pub use yaml::{ConfigError, default_if_null, parse_yaml, read_yaml};
