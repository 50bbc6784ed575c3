//! `config.yaml`, key for key. Checks that need more than one value's type are in `policy`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{
    ConfigError, TEAM_CONFIG, Team, TeamFile, Tools, config_path, default_if_null, lock, read_yaml,
    team,
};

/// The policy file as written. Reading it compiles nothing, which keeps the hook quick.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub enabled: bool,
    #[serde(deserialize_with = "default_if_null")]
    pub tools: Tools,
    #[serde(deserialize_with = "default_if_null")]
    pub(super) pii: Pii,
    #[serde(deserialize_with = "default_if_null")]
    pub(super) mcp: Mcp,
    #[serde(deserialize_with = "default_if_null")]
    pub(super) stats: Stats,
    pub(super) min_gate_version: Option<Spanned<String>>,
    #[serde(skip)]
    pub(super) path: PathBuf,
    #[serde(skip)]
    pub team: Option<Team>,
}

impl Config {
    /// The user's file, with the team's for the working directory merged in.
    pub fn load() -> Result<Self, ConfigError> {
        Self::load_in(&std::env::current_dir().unwrap_or_default())
    }

    /// As [`load`](Self::load), for another directory.
    pub fn load_in(directory: &Path) -> Result<Self, ConfigError> {
        let mut config = Self::personal()?;
        if let Some(file) = TeamFile::find(TEAM_CONFIG, directory)? {
            team::merge(&mut config, file)?;
        }
        Ok(config)
    }

    /// The user's file alone, or the defaults if there is none.
    pub fn personal() -> Result<Self, ConfigError> {
        let Some(path) = config_path() else {
            return Ok(Self::default());
        };
        lock::check(&path)?;
        let config = read_yaml(&path)?.unwrap_or_default();
        Ok(Self { path, ..config })
    }

    pub fn allowlist(&self) -> &[String] {
        &self.pii.column_allowlist
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            tools: Tools::default(),
            pii: Pii::default(),
            mcp: Mcp::default(),
            stats: Stats::default(),
            min_gate_version: None,
            path: PathBuf::new(),
            team: None,
        }
    }
}

/// What to do about a query that selects a personal column.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Redact,
    Warn,
    Reject,
}

/// What to do about `SELECT *`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum WildcardPolicy {
    #[default]
    Warn,
    Reject,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Pii {
    #[serde(deserialize_with = "default_if_null")]
    pub column_denylist: Vec<String>,
    /// The denylist's older name. A file may hold both.
    #[serde(deserialize_with = "default_if_null")]
    pub column_names: Vec<String>,
    #[serde(deserialize_with = "default_if_null")]
    pub column_allowlist: Vec<String>,
    pub action: Action,
    pub wildcard_policy: WildcardPolicy,
    #[serde(deserialize_with = "default_if_null")]
    pub patterns: BTreeMap<String, Pattern>,
    pub confidence_threshold: Option<Spanned<f64>>,
    pub column_name_boost: Option<Spanned<f64>>,
    pub redaction: Option<Spanned<String>>,
    pub include_summary: Option<bool>,
    pub hash_values: bool,
    pub hash_salt: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pattern {
    pub regex: Spanned<String>,
    pub confidence: Spanned<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Mcp {
    pub redact_tool_results: Option<bool>,
    pub max_payload_bytes: Option<Spanned<usize>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Stats {
    pub enabled: Option<bool>,
}
