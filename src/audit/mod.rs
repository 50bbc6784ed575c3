//! Evidence of what gate did: one event for each response, in labels and counts, and reports on them.
//!
//! The log is JSON Lines. Keeping it must never fail a query or hold one up for long, so every error
//! in writing is dropped.

mod calendar;
mod log;
mod recorder;
mod tally;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub use calendar::{DAY, date, parse_since, time};
pub use log::{Follower, log_path, read};
pub use recorder::Recorder;
pub use tally::{Report, Totals};

use crate::config::Policy;
use crate::detect::reads_as_person;
use crate::redact::Summary;

const FORMAT_VERSION: u32 = 1;
const LONGEST_NAME: usize = 64;
const MOST_DOUBTFUL_COLUMNS: usize = 16;

/// One line of the log. Lines without a version are those of GaaraZhu/gate, which has the same keys.
#[derive(Serialize, Deserialize)]
pub struct Event {
    #[serde(default)]
    pub v: u32,
    /// Milliseconds since the epoch.
    pub ts: u64,
    pub path: Route,
    /// A program, a server, or `stdin`.
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    pub fields_redacted: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overhead_us: Option<u64>,
    #[serde(default)]
    pub types: BTreeMap<String, u64>,
    /// Columns with a match below the threshold, and in how many responses.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub low_confidence: BTreeMap<String, u64>,
    /// Set on a line that stands for many older events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollup: Option<Rollup>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    #[serde(alias = "stdin")]
    Bash,
    Mcp,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Redacted,
    Passthrough,
    /// The call was refused before it ran.
    #[serde(alias = "blocked")]
    Rejected,
}

/// What an event's other fields cannot say of several.
#[derive(Clone, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Rollup {
    pub responses: u64,
    /// The responses in which something was masked.
    pub hits: u64,
    pub refusals: u64,
    /// How many responses took each time, in microseconds rounded to two digits.
    pub overhead: BTreeMap<u64, u64>,
}

pub fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis() as u64
}

/// Logs a response that went through the pipeline.
pub fn responded(policy: &Policy, route: Route, tool: &str, summary: &Summary, overhead: Duration) {
    log::append(Event::response(policy, route, tool, summary, overhead).as_slice());
}

/// Logs a call that was not allowed to run.
pub fn refused(policy: &Policy, route: Route, tool: &str) {
    log::append(Event::refusal(policy, route, tool).as_slice());
}

/// A pivot or a map has values for column names. Only what reads as an identifier is kept, and
/// not if it is anyone's name.
fn is_fit_to_log(name: &str, policy: &Policy) -> bool {
    let mut matches = Vec::new();
    policy.detector.find(name.as_bytes(), &mut matches);
    let is_identifier = name.len() <= LONGEST_NAME
        && name.starts_with(char::is_alphabetic)
        && name
            .chars()
            .all(|next| next.is_alphanumeric() || next == '_')
        && name.chars().filter(char::is_ascii_digit).count() < 4;
    let is_capitalised = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let is_name = is_capitalised && reads_as_person(name.replace('_', " ").as_bytes());
    is_identifier && matches.is_empty() && !is_name
}

impl Event {
    /// The event for a response that went through the pipeline, if the policy keeps a log.
    pub fn response(
        policy: &Policy,
        route: Route,
        tool: &str,
        summary: &Summary,
        overhead: Duration,
    ) -> Option<Self> {
        let doubtful = summary
            .doubtful_columns()
            .filter(|name| is_fit_to_log(name, policy));
        let doubtful = doubtful.take(MOST_DOUBTFUL_COLUMNS);
        let outcome = if summary.redacted > 0 {
            Outcome::Redacted
        } else {
            Outcome::Passthrough
        };
        policy.keeps_stats.then(|| Self {
            fields_redacted: summary.redacted,
            overhead_us: Some(overhead.as_micros() as u64),
            types: summary.types.clone(),
            low_confidence: doubtful.map(|name| (name.to_owned(), 1)).collect(),
            ..Self::new(route, tool, outcome)
        })
    }

    /// The same for a call that was not allowed to run.
    pub fn refusal(policy: &Policy, route: Route, tool: &str) -> Option<Self> {
        let event = || Self::new(route, tool, Outcome::Rejected);
        policy.keeps_stats.then(event)
    }

    fn new(path: Route, tool: &str, outcome: Outcome) -> Self {
        Self {
            v: FORMAT_VERSION,
            ts: now(),
            path,
            tool: tool.chars().take(LONGEST_NAME).collect(),
            outcome: Some(outcome),
            fields_redacted: 0,
            overhead_us: None,
            types: BTreeMap::new(),
            low_confidence: BTreeMap::new(),
            rollup: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_named_by_a_value_is_not_logged() {
        let fit = |name| is_fit_to_log(name, &Policy::default());
        assert!(fit("ticket_ref") && fit("Notes") && fit("address2"));
        for name in [
            "ann@example.com",
            "Marisol Quenneville",
            "Maria_Garcia",
            "u4155550142",
            "#2",
        ] {
            assert!(!fit(name), "{name}");
        }
    }
}
