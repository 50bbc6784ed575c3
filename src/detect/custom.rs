//! The user's patterns, denylist and allowlist.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexSet};

use super::key::{Key, fold};
use super::text::{Text, placeholder_end};
use super::{ColumnClass, Finding, Kind, Match};

/// The `pii` keys of the config that bear on detection.
#[derive(Clone, Debug)]
pub struct Settings {
    pub patterns: Vec<Pattern>,
    pub column_denylist: Vec<String>,
    pub column_allowlist: Vec<String>,
    pub confidence_threshold: f64,
    /// Accepted so that older configs load. As in the tool they were written for, it has no effect.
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

/// From this many patterns on, one pass first tells which of them match at all.
const MANY_PATTERNS: usize = 4;

#[derive(Default, Debug)]
pub(super) struct Rules {
    patterns: Vec<CompiledPattern>,
    /// `None` if the patterns are few, or too large to compile together.
    all_patterns: Option<RegexSet>,
    /// Kinds whose built-in value rule a pattern of the same name replaces.
    replaced: Vec<Kind>,
    denied: Vec<(Key, Kind)>,
    allowed: Vec<Key>,
    /// The label of each `Kind::Custom`.
    labels: Vec<String>,
}

#[derive(Debug)]
struct CompiledPattern {
    source: String,
    /// Compiled when the set first says that it matches.
    regex: OnceLock<Regex>,
    kind: Kind,
    confidence: f32,
    masked: bool,
}

impl Rules {
    pub fn compile(settings: Settings) -> Result<Self, PatternError> {
        let sources = settings.patterns.iter().map(|pattern| &pattern.regex);
        let mut rules = Self {
            all_patterns: (settings.patterns.len() >= MANY_PATTERNS)
                .then(|| RegexSet::new(sources).ok())
                .flatten(),
            ..Self::default()
        };
        for Pattern {
            name,
            regex,
            confidence,
        } in settings.patterns
        {
            let compiled = match rules.all_patterns.is_none().then(|| Regex::new(&regex)) {
                None => OnceLock::new(),
                Some(Ok(compiled)) => compiled.into(),
                Some(Err(source)) => return Err(PatternError { name, source }),
            };
            let kind = rules.kind_labelled(name);
            if matches!(
                kind,
                Kind::Email | Kind::Ssn | Kind::Phone | Kind::CreditCard
            ) {
                rules.replaced.push(kind);
            }
            let masked = confidence >= settings.confidence_threshold;
            rules.patterns.push(CompiledPattern {
                source: regex,
                regex: compiled,
                kind,
                confidence: confidence as f32,
                masked,
            });
        }
        for name in &settings.column_denylist {
            let column = name.rsplit('.').next().unwrap_or(name);
            let kind = rules.kind_labelled(column.to_lowercase());
            rules.denied.push((key_of([name.as_str()]), kind));
        }
        rules.allowed = settings
            .column_allowlist
            .iter()
            .map(|name| key_of([name.as_str()]))
            .collect();
        Ok(rules)
    }

    fn kind_labelled(&mut self, label: String) -> Kind {
        // A denylisted `id` or `value` has a built-in label, but not that kind's meaning.
        Kind::from_label(&label)
            .filter(|&kind| !matches!(kind, Kind::DeviceId | Kind::Unlabelled))
            .unwrap_or_else(|| {
                let index = self
                    .labels
                    .iter()
                    .position(|known| *known == label)
                    .unwrap_or_else(|| {
                        self.labels.push(label);
                        self.labels.len() - 1
                    });
                Kind::Custom(u16::try_from(index).unwrap_or(u16::MAX))
            })
    }

    pub fn label(&self, index: u16) -> &str {
        self.labels
            .get(usize::from(index))
            .map_or("pii", String::as_str)
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|known| known == label)
    }

    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub fn has_lists(&self) -> bool {
        !self.denied.is_empty() || !self.allowed.is_empty()
    }

    /// What the lists say of a column. An entry names it alone or as `table.column`; the denylist
    /// also covers everything nested under it, and wins.
    pub fn column(&self, name: &str, context: &[&str]) -> Option<ColumnClass> {
        if !self.has_lists() {
            return None;
        }
        let parent = context.first().copied().unwrap_or_default();
        let unqualified = name.rsplit('.').next().unwrap_or(name);
        let spellings = [
            key_of([name]),
            key_of([unqualified]),
            key_of([parent, unqualified]),
        ];
        let enclosing = context.iter().map(|&parent| key_of([parent]));
        let denied = spellings
            .into_iter()
            .chain(enclosing)
            .find_map(|key| self.denied.iter().find(|entry| entry.0 == key));
        match denied {
            Some(&(_, kind)) => Some(ColumnClass::Personal(Finding::new(kind, Finding::DENIED))),
            None => spellings
                .iter()
                .any(|key| self.allowed.contains(key))
                .then_some(ColumnClass::Allowed),
        }
    }

    /// Adds the patterns' matches to the built-in ones in `matches[first..]`.
    #[inline]
    pub fn find(&self, text: &[u8], first: usize, matches: &mut Vec<Match>) {
        if self.has_patterns() {
            self.find_patterns(text, first, matches);
        }
    }

    fn find_patterns(&self, text: &[u8], first: usize, matches: &mut Vec<Match>) {
        matches
            .extract_if(first.., |found| self.replaced.contains(&found.finding.kind))
            .for_each(drop);
        let matching = match &self.all_patterns {
            Some(set) if !set.is_match(text) => return,
            set => set.as_ref().map(|set| set.matches(text)),
        };
        for (index, pattern) in self.patterns.iter().enumerate() {
            if matching
                .as_ref()
                .is_some_and(|matching| !matching.matched(index))
            {
                continue;
            }
            let compile =
                || Regex::new(&pattern.source).expect("it has compiled as part of the set");
            let found = pattern.regex.get_or_init(compile).find_iter(text);
            let found =
                found.filter(|found| !found.is_empty() && !is_in_placeholder(text, found.range()));
            matches.extend(found.map(|found| Match {
                start: found.start(),
                end: found.end(),
                finding: Finding::new(pattern.kind, "user pattern"),
                masked: pattern.masked,
                confidence: pattern.confidence,
            }));
        }
    }
}

/// Case and punctuation make no difference: `ship_to` also names `ShipTo`.
fn key_of<const N: usize>(parts: [&str; N]) -> Key {
    let letters = parts
        .into_iter()
        .flat_map(str::chars)
        .filter(|letter| letter.is_alphanumeric());
    letters.map(fold).fold(Key::EMPTY, Key::then)
}

fn is_in_placeholder(text: &[u8], span: std::ops::Range<usize>) -> bool {
    let opening = text
        .skip_back(span.start + 1, 96, |byte| byte != b'[')
        .saturating_sub(1);
    placeholder_end(text, opening).is_some_and(|end| span.end <= end)
}
