//! The user's patterns, denylist and allowlist.

use regex::bytes::Regex;

use super::{ColumnClass, Finding, Kind, Match};

/// The `pii` keys of the config that bear on detection.
#[derive(Clone, Debug)]
pub struct Settings {
    pub patterns: Vec<Pattern>,
    pub column_denylist: Vec<String>,
    pub column_allowlist: Vec<String>,
    pub confidence_threshold: f64,
    pub column_name_boost: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            patterns: Vec::new(),
            column_denylist: Vec::new(),
            column_allowlist: Vec::new(),
            confidence_threshold: 0.8,
            column_name_boost: 0.15,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub name: String,
    pub regex: String,
    pub confidence: f64,
}

#[derive(Debug, thiserror::Error)]
#[error("pattern `{name}` is not a valid regex")]
pub struct PatternError {
    pub name: String,
    #[source]
    pub source: regex::Error,
}

#[derive(Default, Debug)]
pub(super) struct Rules {
    patterns: Vec<(Regex, f64)>,
    labels: Vec<String>,
    allowed: Vec<String>,
    threshold: f64,
}

impl Rules {
    pub fn compile(settings: Settings) -> Result<Self, PatternError> {
        let mut rules = Self {
            threshold: settings.confidence_threshold,
            ..Self::default()
        };
        for Pattern {
            name,
            regex,
            confidence,
        } in settings.patterns
        {
            match Regex::new(&regex) {
                Ok(regex) => rules.patterns.push((regex, confidence)),
                Err(source) => return Err(PatternError { name, source }),
            }
            rules.labels.push(name);
        }
        rules.labels.extend(
            settings
                .column_denylist
                .iter()
                .map(|name| name.to_lowercase()),
        );
        rules.allowed.extend(
            settings
                .column_allowlist
                .iter()
                .map(|name| name.to_lowercase()),
        );
        Ok(rules)
    }

    pub fn label(&self, index: u16) -> &str {
        self.labels
            .get(usize::from(index))
            .map_or("pii", String::as_str)
    }

    pub fn column(&self, name: &str, _context: &[&str]) -> Option<ColumnClass> {
        let name = name.to_lowercase();
        let denied =
            (self.patterns.len()..self.labels.len()).find(|&index| self.labels[index] == name);
        match denied {
            Some(index) => Some(ColumnClass::Personal(Finding::new(
                Kind::Custom(index as u16),
                "column_denylist",
            ))),
            None => self.allowed.contains(&name).then_some(ColumnClass::Allowed),
        }
    }

    pub fn find(&self, text: &[u8], _first: usize, matches: &mut Vec<Match>) {
        for (index, (regex, confidence)) in self.patterns.iter().enumerate() {
            matches.extend(
                regex
                    .find_iter(text)
                    .filter(|found| !found.is_empty())
                    .map(|found| Match {
                        start: found.start(),
                        end: found.end(),
                        finding: Finding::new(Kind::Custom(index as u16), "user pattern"),
                        masked: *confidence >= self.threshold,
                        confidence: *confidence as f32,
                    }),
            );
        }
    }
}
