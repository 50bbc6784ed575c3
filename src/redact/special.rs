//! Columns whose cells need a test of their own. A column gets one by its name or its first
//! values, so no other column pays for it.

use super::columns::Rule;
use super::evidence::is_number;
use super::judge::Verdict;
use super::pass::Pass;
use crate::detect::{Category, ColumnClass, Finding, Kind, is_complaint, is_firm, reads_as_person};
use crate::format::Column;

pub const POSITION: Finding = Finding::new(Kind::Gps, "coordinates in a person's record");
const DATE_PART: Finding = Finding::new(Kind::Dob, "part of a birth date");
/// So many values of a personal column may be complaints about it instead.
const TRIAL: usize = 8;
/// A column that may hold firms is watched for between these many values.
const FIRM_WINDOW: std::ops::Range<usize> = 8..64;

const PLACE_WORDS: &[&str] = &[
    "location",
    "position",
    "geom",
    "geog",
    "geometry",
    "geography",
    "point",
    "wkt",
    "standort",
    "ubicacion",
    "localisation",
    "локация",
    "位置",
];
const ARGUMENT_LISTS: &[&str] = &[
    "args",
    "argv",
    "arguments",
    "cmd",
    "cmdline",
    "command",
    "entrypoint",
    "flags",
];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Special {
    /// A place, whose coordinates are masked in a person's record. `true` if it is known to be one.
    Place(bool),
    /// A command's arguments. The last was an option whose value has this finding.
    Arguments(Option<Finding>),
    /// The day or month of a birth date, in which a small number is no count.
    DatePart,
    /// Names that have mostly been firms', so only a sure one is a person's.
    Firms(Finding),
}

impl Special {
    /// For a column that is not personal by its name. `of_person` says whether its parent is one.
    pub fn of_name(name: &str, of_person: impl FnOnce() -> bool) -> Option<Self> {
        let name = name.to_lowercase();
        if PLACE_WORDS.iter().any(|word| name.ends_with(word)) {
            Some(Self::Place(of_person()))
        } else {
            ARGUMENT_LISTS
                .contains(&name.as_str())
                .then_some(Self::Arguments(None))
        }
    }
}

impl Pass<'_, '_> {
    pub fn special(&mut self, column: Column, special: Special, value: &[u8]) -> Verdict {
        match special {
            Special::Place(_) if !is_position(value) => self.as_usual(column, value),
            Special::Place(true) => Verdict::Mask(POSITION),
            Special::Place(false) => self.await_record(column, value),
            Special::DatePart => match is_number(value) {
                true => Verdict::Mask(DATE_PART),
                false => self.whole(DATE_PART, value),
            },
            Special::Firms(finding) if reads_as_person(value) => self.whole(finding, value),
            Special::Firms(_) => Verdict::Thing,
            Special::Arguments(awaited) => {
                let option = value.strip_prefix(b"--").filter(|it| !it.contains(&b'='));
                let next = match option.map(|name| self.run.columns.class_of(name)) {
                    Some(ColumnClass::Personal(finding)) => Some(finding),
                    _ => None,
                };
                self.run.columns[column].rule = Rule::Special(Special::Arguments(next));
                match awaited.filter(|_| !value.starts_with(b"-")) {
                    Some(finding) => self.whole(finding, value),
                    None => self.as_usual(column, value),
                }
            }
        }
    }

    /// A value that its column's test did not take.
    fn as_usual(&mut self, column: Column, value: &[u8]) -> Verdict {
        match self.run.columns[column].is_named_harmless {
            true => Verdict::Thing,
            false => self.profile(column, value),
        }
    }

    /// Judges one of the first values of a personal column, which may show what it really holds.
    #[cold]
    pub fn on_trial(&mut self, column: Column, finding: Finding, value: &[u8]) -> Option<Verdict> {
        let is_free_text = matches!(finding.kind, Kind::Custom(_) | Kind::Unlabelled)
            || finding.kind.category() == Category::Health;
        if !is_free_text && !finding.is_denied() && is_complaint(value) {
            return Some(Verdict::Thing);
        }
        let node = &mut self.run.columns[column];
        node.evidence.values += 1;
        node.on_trial = node.evidence.values < TRIAL;
        if finding.kind == Kind::Dob && is_number(value) && value.len() <= 4 {
            // A small number alone is a count, unless the column's name or parent says otherwise.
            if value.len() == 4 || node.may_be_date_part {
                node.rule = Rule::Special(Special::DatePart);
                return Some(Verdict::Mask(DATE_PART));
            }
        } else if finding.kind == Kind::Name && finding.is_tentative() {
            let evidence = &mut *node.evidence;
            evidence.hits += usize::from(reads_as_person(value));
            evidence.firms += usize::from(is_firm(value));
            node.on_trial = evidence.values < FIRM_WINDOW.end;
            if evidence.values >= FIRM_WINDOW.start && evidence.names_firms() {
                node.rule = Rule::Special(Special::Firms(finding));
            }
        }
        None
    }
}

/// One or two precise degrees, bare or as `POINT(lon lat)`, or a point in PostGIS's hex.
fn is_position(value: &[u8]) -> bool {
    if value.len() >= 42 && value.starts_with(b"01010000") {
        return value.iter().all(u8::is_ascii_hexdigit);
    }
    let opening = memchr::memchr(b'(', value).map_or(0, |at| at + 1);
    let is_point = opening < 2 || value[..opening].to_ascii_uppercase().contains(&b'P');
    let numbers = value[opening..].split(|byte| b" ,;()[]{}".contains(byte));
    let mut numbers = numbers
        .filter(|number| !number.is_empty())
        .take(2)
        .peekable();
    let is_degrees = |number: &[u8]| {
        let point = memchr::memchr(b'.', number);
        is_number(number) && point.is_some_and(|at| at <= 4 && number.len() - at > 3)
    };
    is_point && numbers.peek().is_some() && numbers.all(is_degrees)
}
