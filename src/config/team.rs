//! Merges a repository's `.gate/config.yaml` into the user's config.
//!
//! A repository is not trusted for being cloned. What only masks more applies at once; anything
//! that could mask less, or run a program, waits for a person's approval.

use std::cell::LazyCell;

use serde_json::{Value, json};

use super::schema::Pattern;
use super::{Config, ConfigError, Policy, TeamFile, ToolConfig, parse_yaml};
use crate::detect::{Kind, Settings};

/// The keys that a team file can set, and so those that `gate export` writes.
pub const TEAM_KEYS: [&str; 8] = [
    "min_gate_version",
    "tools",
    "pii.patterns",
    "pii.column_denylist",
    "pii.column_names",
    "pii.column_allowlist",
    "pii.confidence_threshold",
    "pii.column_name_boost",
];

/// What a team file does to the user's config.
pub struct Team {
    pub file: TeamFile,
    pub applied: Vec<Part>,
    pub waiting: Vec<Part>,
}

/// One setting, or one entry of a list or map.
pub struct Part {
    pub key: String,
    pub value: Value,
}

impl Team {
    /// Checks the whole file, also the parts that do not apply yet.
    pub fn check(&self) -> Result<(), ConfigError> {
        Policy::compile(parse(&self.file)?).map(drop)
    }
}

pub(super) fn merge(config: &mut Config, file: TeamFile) -> Result<(), ConfigError> {
    let theirs = parse(&file)?;
    let (mut applied, mut waiting) = (Vec::new(), Vec::new());
    let is_approved = LazyCell::new(|| file.is_approved());
    let mut admits = |key: String, value: Value, only_tightens: bool| {
        let applies = only_tightens || *is_approved;
        if applies { &mut applied } else { &mut waiting }.push(Part { key, value });
        applies
    };

    for (name, tool) in theirs.tools.entries() {
        let key = format!("tools.{name}");
        if tool.is_some() && config.tools.get(name).is_none() {
            admits(key.clone(), json!(true), true);
            config.tools.set(name, Some(ToolConfig::default()));
        }
        let is_news = match tool {
            Some(tool) => *tool != ToolConfig::default() && config.tools.get(name) != Some(tool),
            None => config.tools.protects(name) != Some(false),
        };
        if is_news && admits(key, tool.map_or(json!(false), |tool| json!(tool)), false) {
            config.tools.set(name, tool.cloned());
        }
    }

    let (pii, ours) = (theirs.pii, &mut config.pii);
    let shown = |it: &Pattern| json!({"regex": it.regex.value, "confidence": it.confidence.value});
    for (name, pattern) in pii.patterns {
        let own = ours.patterns.get(&name).map(shown);
        let is_new = own.is_none() && Kind::from_label(&name.to_lowercase()).is_none();
        if own != Some(shown(&pattern))
            && admits(format!("pii.patterns.{name}"), shown(&pattern), is_new)
        {
            ours.patterns.insert(name, pattern);
        }
    }
    for (key, list, columns, only_tightens) in [
        (
            "denylist",
            &mut ours.column_denylist,
            [pii.column_denylist, pii.column_names].concat(),
            true,
        ),
        (
            "allowlist",
            &mut ours.column_allowlist,
            pii.column_allowlist,
            false,
        ),
    ] {
        for column in columns {
            if !list.contains(&column)
                && admits(format!("pii.column_{key}"), json!(column), only_tightens)
            {
                list.push(column);
            }
        }
    }
    let defaults = Settings::default();
    for (key, own, default, number) in [
        (
            "confidence_threshold",
            &mut ours.confidence_threshold,
            defaults.confidence_threshold,
            pii.confidence_threshold,
        ),
        (
            "column_name_boost",
            &mut ours.column_name_boost,
            defaults.column_name_boost,
            pii.column_name_boost,
        ),
    ] {
        let current = own.as_ref().map_or(default, |own| own.value);
        if let Some(number) = number.filter(|number| number.value != current) {
            let only_tightens = key == "confidence_threshold" && number.value < current;
            if admits(format!("pii.{key}"), json!(number.value), only_tightens) {
                *own = Some(number);
            }
        }
    }
    config.min_gate_version = theirs.min_gate_version.or(config.min_gate_version.take());
    config.team = Some(Team {
        file,
        applied,
        waiting,
    });
    Ok(())
}

fn parse(file: &TeamFile) -> Result<Config, ConfigError> {
    Ok(Config {
        path: file.path.clone(),
        ..parse_yaml(&file.bytes, &file.path)?
    })
}
