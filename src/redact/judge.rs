//! Whether a cell is masked whole or only searched.
//!
//! Most cells are decided by their column's rule on arrival. The others must wait.

use std::borrow::Cow;

use super::columns::Rule;
use super::evidence::{
    fewest_digits, is_description, is_early_date, is_inert, is_number, is_prose, is_small_number,
    is_text, is_timestamp, is_wordy,
};
use super::pass::Pass;
use super::special::Special;
use crate::bytes::{self, Classes};
use crate::detect::{Finding, Kind, guess, names_an_event, reads_as_person};
use crate::format::{Cell, Column, Extent, Familiarity, Footing, Piece, is_identifier};

pub const NOTHING_IN_VALUES: &str = "nothing personal in its first values";
const EARLY_DATE: Finding = Finding::new(Kind::Dob, "an early date in a person's record");
const LONGEST_KEY: usize = 64;

#[derive(Clone, Copy, PartialEq, Debug)]
#[repr(u8)]
pub enum Verdict {
    Mask(Finding),
    /// Read the value again, for structure and for matches.
    Scan,
    /// The same for the name of a thing, in which only evident matches count.
    Thing,
    /// Search for matches only.
    Text,
    /// Read the value as a query's output.
    Document,
    /// Waits for the open record at this depth.
    AwaitRecord(usize),
    /// Waits for its column's evidence. `true` if the value itself is a candidate.
    AwaitColumn(bool),
    /// Not a cell: the column is no longer needed.
    Release,
}

/// Why cells must be judged with what is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    None,
    /// The source is silent, so what is undecided is masked.
    Pause,
    /// No more evidence will come, or none near enough.
    End,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub extent: Extent,
    pub masked_keys: u32,
    /// It has a column that only people have, or holds a record that does.
    pub personal: bool,
    pub holds_person: bool,
    pub waiting: u32,
    pub keys_from: usize,
}

impl Record {
    pub fn new(extent: Extent, keys_from: usize) -> Self {
        Self {
            extent,
            masked_keys: 0,
            personal: false,
            holds_person: false,
            waiting: 0,
            keys_from,
        }
    }
}

/// A value with its escapes undone and its pieces joined.
pub fn value_of<'a>(bytes: &'a [u8], cell: &Cell, pieces: Option<&[Piece]>) -> Cow<'a, [u8]> {
    match pieces {
        None => cell.value(bytes),
        Some(pieces) => Cow::Owned(super::mask::join(bytes, pieces)),
    }
}

impl Pass<'_, '_> {
    /// Takes note of a cell on arrival, and gives its verdict or what it must wait for.
    #[inline(always)]
    pub fn observe(&mut self, column: Column, cell: &Cell, pieces: Option<&[Piece]>) -> Verdict {
        let node = &self.run.columns[column];
        let is_news = |record: &Record| node.is_key || node.marks_person && !record.personal;
        if self.level.records.last().is_some_and(is_news) && self.tell_record(column, cell) {
            return Verdict::Text;
        }
        let node = &self.run.columns[column];
        match node.rule {
            Rule::Scan(_) => Verdict::Scan,
            Rule::Harmless(_) => Verdict::Thing,
            Rule::Whole(finding)
                if pieces.is_none()
                    && cell.footing == Footing::Firm
                    && !cell.escaped
                    && !node.on_trial =>
            {
                self.whole_in(column, finding, cell.of(self.bytes))
            }
            _ if cell.is_empty() => Verdict::Scan,
            _ => self.weigh(column, cell.footing, &value_of(self.bytes, cell, pieces)),
        }
    }

    /// Notes what a cell says of its record. True if it only names a field.
    #[inline(never)]
    fn tell_record(&mut self, column: Column, cell: &Cell) -> bool {
        let (node, value) = (&self.run.columns[column], cell.of(self.bytes));
        let rule = node.rule;
        if let Some(record) = self.level.records.last_mut() {
            // A repository's `full_name` is `owner/name`, and makes it no person.
            let is_path = || matches!(rule, Rule::Whole(finding) if finding.kind == Kind::Name && bytes::has(value, b'/') && finding.spares(value));
            record.personal = record.personal
                || node.marks_person && cell.footing != Footing::Stray && !is_path();
        }
        if !node.is_key || !may_name_field(value) {
            return false;
        }
        self.level.keys.extend_from_slice(&cell.value(self.bytes));
        self.level.keys.push(b'\n');
        // `{"Name": "family_name"}` under `Users` names a field.
        matches!(rule, Rule::Whole(_))
            && is_identifier(value)
            && self.run.columns.familiarity(value) == Familiarity::Telling
    }

    #[inline(always)]
    pub fn whole(&mut self, finding: Finding, value: &[u8]) -> Verdict {
        if value.is_empty() || finding.spares(value) || self.run.placeholders.make_up(value) {
            return Verdict::Scan;
        }
        if finding.kind == Kind::Name {
            self.run.seen_names.remember(value);
        }
        Verdict::Mask(finding)
    }

    /// [`whole`](Self::whole), where the column's name is known.
    #[inline(always)]
    fn whole_in(&mut self, column: Column, finding: Finding, value: &[u8]) -> Verdict {
        match self.whole(finding, value) {
            Verdict::Scan if finding.is_double_name(&self.run.columns[column].name, value) => {
                Verdict::Mask(finding)
            }
            verdict => verdict,
        }
    }

    pub fn whole_if(&mut self, finding: Option<Finding>, value: &[u8]) -> Verdict {
        finding.map_or(Verdict::Scan, |finding| self.whole(finding, value))
    }

    #[inline(never)]
    fn weigh(&mut self, column: Column, footing: Footing, value: &[u8]) -> Verdict {
        let rule = self.run.columns[column].rule;
        if let Rule::Whole(finding) = rule
            && self.run.columns[column].on_trial
            && let Some(verdict) = self.on_trial(column, finding, value)
        {
            return verdict;
        }
        match rule {
            Rule::Special(special) => self.special(column, special, value),
            Rule::Profile
                if value.starts_with(b"--") && self.run.columns[column].table.is_none() =>
            {
                self.special(column, Special::Arguments(None), value)
            }
            Rule::Scan(_) => Verdict::Scan,
            Rule::Harmless(_) => Verdict::Thing,
            Rule::Whole(finding) if self.cannot_be(finding.kind, footing, value) => Verdict::Scan,
            // A line of several values has the shape of none.
            Rule::Whole(finding)
                if footing == Footing::Stray && finding.is_tentative() && value.contains(&b' ') =>
            {
                self.whole(
                    Finding::new(finding.kind, "a line that may hold its column"),
                    value,
                )
            }
            Rule::Whole(finding) => self.whole_in(column, finding, value),
            Rule::Profile => self.profile(column, value),
            Rule::IfPerson(finding) => {
                if !self.run.columns[column].evidence.has_seen_enough_names()
                    && !finding.spares(value)
                {
                    self.run.columns[column]
                        .evidence
                        .count(reads_as_person(value).then_some(finding));
                }
                self.await_record(column, value)
            }
            Rule::Paired => self.await_record(column, value),
            Rule::Blind => match self.unplaced(column, footing, value) {
                Some(finding) => self.whole(finding, value),
                None => self.blind(column, value),
            },
            Rule::Suspect => {
                let looks = self.looks(value);
                self.whole_if(looks, value)
            }
            Rule::Unexplained(finding) => {
                let is_structured = matches!(value[0], b'{' | b'[') && value.contains(&b':');
                let amount = self.run.plan.amount(value);
                let masked = (is_text(value) || amount.is_some())
                    && !is_structured
                    && !self.run.plan.contains(value);
                let finding = Finding::new(
                    amount.unwrap_or(finding.kind),
                    "SQL that could not be followed",
                );
                self.whole_if(
                    masked
                        .then_some(finding)
                        .or_else(|| guess(value).filter(|_| is_number(value))),
                    value,
                )
            }
            Rule::Quoted => {
                let finding = self.quoted(footing, value);
                self.whole_if(finding, value)
            }
        }
    }

    /// Where a cell may not belong to its column, values that the column cannot hold are let be.
    pub fn cannot_be(&mut self, kind: Kind, footing: Footing, value: &[u8]) -> bool {
        if matches!(footing, Footing::Firm | Footing::Loose) {
            return footing == Footing::Loose
                && !matches!(
                    kind,
                    Kind::Medical | Kind::Health | Kind::Password | Kind::Custom(_)
                )
                && is_description(value);
        }
        let is_count = is_number(value) && value.len() < fewest_digits(kind);
        let is_label = is_identifier(value)
            && value.contains(&b'_')
            && self.run.columns.familiarity(value) != Familiarity::Strange;
        let has_only_words = !is_wordy(kind)
            && !value
                .iter()
                .any(|byte| byte.is_ascii_digit() || *byte == b'@');
        let is_sentence = (has_only_words || footing == Footing::Stray)
            && kind != Kind::Medical
            && is_prose(value);
        is_count || is_label || is_sentence || is_timestamp(value) && kind != Kind::Dob
    }

    pub fn profile(&mut self, column: Column, value: &[u8]) -> Verdict {
        if self.run.columns.may_be_birth(column)
            && is_early_date(value)
            && !names_an_event(&self.run.columns[column].name)
        {
            self.run.columns[column].rule = Rule::Whole(EARLY_DATE);
            return Verdict::Mask(EARLY_DATE);
        }
        let node = &mut self.run.columns[column];
        let evidence = &mut *node.evidence;
        if !evidence.profile.is_settled() {
            evidence.holding |= evidence.profile.observe(value);
        }
        let holding = evidence.holding;
        if evidence.profile.is_settled() && node.rule == Rule::Profile {
            let verdict = self.run.columns.profiled(column);
            self.run.columns[column].rule =
                verdict.map_or(Rule::Scan(NOTHING_IN_VALUES), Rule::Whole);
        }
        if holding {
            Verdict::AwaitColumn(true)
        } else {
            Verdict::Scan
        }
    }

    /// A failed cast, a duplicate key or a failing row.
    fn quoted(&mut self, footing: Footing, value: &[u8]) -> Option<Finding> {
        let plan = self.run.plan;
        if footing == Footing::Stray {
            let is_raised =
                (plan.contains(b"raise ") || plan.contains(b"RAISE ")) && !plan.contains(value);
            return plan.mentions().filter(|_| is_raised).map(|_| {
                Finding::new(
                    Kind::Unlabelled,
                    "raised by SQL that names a personal column",
                )
            });
        }
        let found = self.run.whole_match(value);
        // A reader doubts the first field of a row, which is usually its id.
        let is_id = is_small_number(value)
            || footing == Footing::Doubtful && is_number(value) && value.len() < 9;
        if found.is_none() && (is_id || is_inert(value) || plan.contains(value)) {
            return None;
        }
        let is_cast = footing == Footing::Loose;
        let kind = match plan.mentions().filter(|_| is_cast) {
            Some(mentioned) => found.unwrap_or(mentioned).kind,
            None if is_cast && plan.is_known() && plan.tables().is_empty() => {
                found.or_else(|| guess(value))?.kind
            }
            None => found
                .or_else(|| guess(value))
                .map_or(Kind::Unlabelled, |finding| finding.kind),
        };
        Some(Finding::new(kind, "quoted by an error"))
    }
}

fn may_name_field(value: &[u8]) -> bool {
    value.len() <= LONGEST_KEY && !bytes::any(value, |block| block.one_of(b"=@&"))
}
