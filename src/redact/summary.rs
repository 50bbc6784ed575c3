//! What was done to a response, in labels and counts.

use std::collections::BTreeMap;

use serde::Serialize;

/// Warnings and decisions past this many are dropped, so that memory stays bounded.
const MOST_NOTES: usize = 1000;

pub(super) const LOW_CONFIDENCE: &str = "low-confidence match: key=";

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Summary {
    pub redacted: u64,
    pub types: BTreeMap<String, u64>,
    pub warnings: Vec<String>,
    /// What was decided for each column, and by which rule.
    pub decisions: Vec<String>,
    /// The summary is already in the output.
    pub embedded: bool,
}

impl Summary {
    /// There is nothing to say.
    pub fn is_empty(&self) -> bool {
        self.redacted == 0 && self.warnings.is_empty()
    }

    pub fn merge(&mut self, other: Summary) {
        self.redacted += other.redacted;
        for (label, count) in other.types {
            *self.types.entry(label).or_default() += count;
        }
        other
            .warnings
            .into_iter()
            .for_each(|warning| self.warn(warning));
        other
            .decisions
            .into_iter()
            .for_each(|decision| self.decide(decision));
        self.embedded &= other.embedded;
    }

    /// The columns in which a match below the threshold was let through.
    pub fn doubtful_columns(&self) -> impl Iterator<Item = &str> {
        let rests = self
            .warnings
            .iter()
            .filter_map(|it| it.strip_prefix(LOW_CONFIDENCE));
        rests.filter_map(|rest| Some(rest.rsplit_once(" pattern=")?.0))
    }

    /// The value of `_gate_summary`.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Shown<'a> {
            redacted: u64,
            types: Vec<&'a String>,
            warnings: &'a [String],
        }
        let shown = Shown {
            redacted: self.redacted,
            types: self.types.keys().collect(),
            warnings: &self.warnings,
        };
        serde_json::to_string(&shown).expect("numbers and strings always serialise")
    }

    pub(super) fn warn(&mut self, warning: String) {
        note(&mut self.warnings, warning);
    }

    pub(super) fn decide(&mut self, decision: String) {
        note(&mut self.decisions, decision);
    }
}

fn note(notes: &mut Vec<String>, new: String) {
    if notes.len() < MOST_NOTES && !notes.contains(&new) {
        notes.push(new);
    }
}
