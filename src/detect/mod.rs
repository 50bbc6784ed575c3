//! What is personal: column name → kind, and text → spans.
//!
//! Everything here is a rule over static tables, so the same input gives the same answer and the
//! process pays nothing at start-up. Only the user's own patterns are compiled.

mod column;
mod custom;
mod ids;
mod key;
mod kind;
mod lexicon;
mod memo;
mod profile;
mod seen;
mod shape;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod wording;

pub use custom::{Pattern, PatternError, Settings};
pub use kind::{Category, KINDS, Kind, KindInfo, Sensitivity};
pub use profile::Profile;
pub use seen::SeenNames;
pub use shape::guess;
pub use text::{UUID_LENGTH, starts_with_uuid};
pub use value::escapes::unescape;
pub use value::person::reads_as_person;
pub use wording::{is_commonplace, is_complaint, is_firm, is_note, names_an_event};

use crate::bytes::{self, Classes};
use memo::Memo;
use value::Evidence;

thread_local! {
static COLUMNS: Memo<ColumnClass> = const { Memo::new() };
}

/// A kind, and the rule that says so.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Finding {
    pub kind: Kind,
    /// Shown by `--verbose`.
    pub rule: &'static str,
}

impl Finding {
    const TENTATIVE: &str = "column name and the value's shape";
    const DENIED: &str = "column_denylist";

    pub const fn new(kind: Kind, rule: &'static str) -> Self {
        Self { kind, rule }
    }

    const fn tentative(kind: Kind) -> Self {
        Self::new(kind, Self::TENTATIVE)
    }

    /// Whether the column's name leaves doubt, as `token` and `manager` do. Such a column loses
    /// only the values that have the kind's shape.
    pub fn is_tentative(self) -> bool {
        self.rule == Self::TENTATIVE
    }

    /// Whether the user listed the column.
    pub fn is_denied(self) -> bool {
        self.rule == Self::DENIED
    }

    /// Whether a value in a column with this finding stays all the same.
    pub fn spares(self, value: &[u8]) -> bool {
        if self.rule == Self::DENIED {
            return shape::is_blank(value);
        }
        self.kind.spares(value) && !self.is_ticket_name(value)
            || (self.is_tentative() && !self.fits(value))
    }

    /// Whether a value such as `Vash/Oddle` is two names, since its column cannot be a repository's.
    pub fn is_double_name(self, column: &[u8], value: &[u8]) -> bool {
        let is_name = |part: &[u8]| {
            part.len() > 1
                && part[0].is_ascii_uppercase()
                && part.iter().all(u8::is_ascii_alphabetic)
        };
        let may_be_path = || {
            let letters = column.iter().filter(|byte| byte.is_ascii_alphabetic());
            let column: Vec<_> = letters.map(u8::to_ascii_lowercase).collect();
            column.is_empty() || column.ends_with(b"fullname") || column.ends_with(b"displayname")
        };
        self.kind == Kind::Name
            && !self.is_tentative()
            && value.contains(&b'/')
            && value.split(|&byte| byte == b'/').all(is_name)
            && !may_be_path()
    }

    /// `OKONKWO/ADAEZE`, as airlines write a name, is no repository's `owner/name`.
    fn is_ticket_name(self, value: &[u8]) -> bool {
        let is_name = |part: &[u8]| part.len() > 1 && part.iter().all(u8::is_ascii_uppercase);
        let mut parts = value.split(|&byte| byte == b'/');
        self.kind == Kind::Name && parts.clone().count() == 2 && parts.all(is_name)
    }

    fn fits(self, value: &[u8]) -> bool {
        // Spreadsheets and web pages put a no-break space between words.
        let respaced = || String::from_utf8_lossy(value).replace('\u{a0}', " ");
        shape::fits(self.kind, value)
            || value.contains(&0xa0) && shape::fits(self.kind, respaced().as_bytes())
    }
}

/// A span of personal data in a text.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Match {
    pub start: usize,
    pub end: usize,
    pub finding: Finding,
    /// False below the confidence threshold, where a match is only a warning.
    pub masked: bool,
    pub confidence: f32,
}

impl Match {
    /// Built-in rules match only when they are sure, so no threshold holds them back.
    fn certain(start: usize, end: usize, finding: Finding) -> Self {
        Self {
            start,
            end,
            finding,
            masked: true,
            confidence: 1.0,
        }
    }
}

/// What a column's name says about its values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ColumnClass {
    /// Masked whole, but for the values that the finding spares.
    Personal(Finding),
    /// Masked whole if the record is a person's: `name`, `first`, `nom`.
    IfPerson(Finding),
    /// Ids, counts, flags, timestamps and names of things. Weak evidence never masks them.
    Harmless,
    /// On the user's allowlist: only value rules apply.
    Allowed,
    /// To be judged by its values, with a [`Profile`].
    Unknown,
}

/// The built-in rules together with the user's.
#[derive(Default, Debug)]
pub struct Detector {
    custom: custom::Rules,
}

impl Detector {
    pub fn new(settings: Settings) -> Result<Self, PatternError> {
        Ok(Self {
            custom: custom::Rules::compile(settings)?,
        })
    }

    /// The word for `kind` in placeholders and summaries.
    pub fn label(&self, kind: Kind) -> &str {
        match kind {
            Kind::Custom(index) => self.custom.label(index),
            _ => kind.info().map_or("pii", |info| info.label),
        }
    }

    pub fn is_custom_label(&self, label: &str) -> bool {
        self.custom.has_label(label)
    }

    /// Classifies a header or key. `context` holds the enclosing keys or the table, nearest first.
    pub fn column(&self, name: &str, context: &[&str]) -> ColumnClass {
        let mut built_in =
            COLUMNS.with(|memo| memo.get((name, context), |_| column::classify(name, context)));
        // A form adds a remark to its label: `Phone number (optional)`.
        if !matches!(built_in, ColumnClass::Personal(_))
            && let Some((label, _)) = name.split_once(" (")
        {
            built_in = Some(column::classify(label, context)).filter(|class| matches!(class, ColumnClass::Personal(finding) if !finding.is_tentative())).unwrap_or(built_in);
        }
        match (self.custom.column(name, context), built_in) {
            // A known kind also marks its row as a person's and is followed into text, so it must stay.
            (
                Some(ColumnClass::Personal(denied)),
                ColumnClass::Personal(known) | ColumnClass::IfPerson(known),
            ) if !known.is_tentative() => ColumnClass::Personal(Finding {
                kind: known.kind,
                ..denied
            }),
            (listed, built_in) => listed.unwrap_or(built_in),
        }
    }

    /// Whether `text` is a number, a time or an id in which nothing can be found.
    #[inline(always)]
    pub fn passes_over(&self, text: &[u8]) -> bool {
        value::is_plain(text) && !self.custom.has_patterns()
    }

    /// Appends the personal spans of `text`, sorted and disjoint.
    #[inline]
    pub fn find(&self, text: &[u8], matches: &mut Vec<Match>) {
        self.find_on(Evidence::Any, text, matches);
    }

    /// [`find`](Self::find) for a `Harmless` column, without the rules that rest on weak evidence.
    #[inline]
    pub fn find_evident(&self, text: &[u8], matches: &mut Vec<Match>) {
        // A column such as `event` or `task` may hold sentences all the same.
        let lowercase_words = || {
            bytes::positions(text, 0..text.len() - 1, |block| block.is(b' '))
                .filter(|&space| text[space + 1].is_ascii_lowercase())
        };
        let is_sentence = text.len() > 32 && lowercase_words().nth(3).is_some();
        self.find_on(
            if is_sentence {
                Evidence::Any
            } else {
                Evidence::Strong
            },
            text,
            matches,
        );
    }

    fn find_on(&self, evidence: Evidence, text: &[u8], matches: &mut Vec<Match>) {
        let first = matches.len();
        value::find(text, evidence, &self.custom, matches);
        self.custom.find(text, first, matches);
        if matches.len() > first + 1 {
            settle(first, matches);
        }
    }
}

/// Sorts `matches[first..]` and joins overlaps, so that no part of any match shows. The earliest,
/// then the longest, gives the label. A warning never displaces a masked match.
fn settle(first: usize, matches: &mut Vec<Match>) {
    matches[first..].sort_by_key(|found| (found.start, std::cmp::Reverse(found.end)));
    let mut last = first;
    for index in first + 1..matches.len() {
        let next = matches[index];
        let kept = &mut matches[last];
        if next.start >= kept.end {
            last += 1;
            matches[last] = next;
        } else if next.masked && !kept.masked {
            *kept = next;
        } else if next.masked == kept.masked {
            kept.end = kept.end.max(next.end);
        }
    }
    matches.truncate(last + 1);
}
