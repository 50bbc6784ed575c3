//! Columns that neither a header nor the SQL names, which are judged by how their values look.

use super::columns::Rule;
use super::evidence::{
    is_early_date, is_inert, is_number, is_postcode, is_prose, is_sum, is_text, is_timestamp,
};
use super::judge::{NOTHING_IN_VALUES, Verdict};
use super::pass::Pass;
use crate::detect::{Finding, Kind, guess, is_commonplace, is_note};
use crate::format::{Column, Familiarity, Footing, is_identifier};

const POSTCODE: Finding = Finding::new(Kind::Address, "a short code after a column of streets");
const UNTOLD: Finding = Finding::new(Kind::Unlabelled, "no header, in a table of people");
/// A second line, a city and a region may come between.
const POSTCODE_REACH: usize = 4;
/// A table's key is among its first columns.
const KEY_REACH: usize = 3;
/// In a wider row without a header, a word such as `email` is a value and labels nothing.
const WIDEST_KEY_VALUE_ROW: usize = 6;

impl Pass<'_, '_> {
    /// What a value with no label looks like. A document is read rather than guessed at.
    pub fn looks(&mut self, value: &[u8]) -> Option<Finding> {
        let is_document = matches!(value, [b'{' | b'[', b'"' | b'\'' | b'{', ..]);
        (!is_document)
            .then(|| {
                self.run
                    .whole_match(value)
                    .or_else(|| guess(value).filter(|_| !is_note(value)))
            })
            .flatten()
    }

    /// The same for a value in a column that has no header.
    pub fn looks_in(&mut self, column: Column, value: &[u8]) -> Option<Finding> {
        let looks = self.postcode(column, value).or_else(|| self.looks(value));
        looks.or_else(|| self.is_untold(column, value).then_some(UNTOLD))
    }

    /// Pay, a diagnosis and a user name have no shape of their own. So in a table that the SQL
    /// shows to be of people, only what is plainly something else stays.
    fn is_untold(&mut self, column: Column, value: &[u8]) -> bool {
        let columns = &mut self.run.columns;
        let Some(table) = columns[column].table.filter(|&it| columns.lists_people(it)) else {
            return false;
        };
        if !is_number(value) {
            if is_identifier(value)
                && value.contains(&b'_')
                && columns.familiarity(value) > Familiarity::Strange
            {
                return false;
            }
            // PostgreSQL's false is a small `f`.
            return (is_text(value) || value == b"F")
                && !matches!(value[0], b'{' | b'[')
                && !is_commonplace(value);
        }
        let position = columns[column].position.unwrap_or_default();
        // Lines that are in no row share one column, so none of them is known to be a key.
        let reach = if columns[table].positions.len() > 2 {
            KEY_REACH
        } else {
            0
        };
        if (position > 0 || reach == 0) && is_sum(value) {
            return true;
        }
        let evidence = &mut columns[table].evidence;
        let (key, id) = evidence.key.get_or_insert_with(|| (column, value.into()));
        // A reference to another row of the table is much like this one's id.
        let is_id = *key == column && position < reach
            || *key != column && id.len() == value.len() && id.get(..2) == value.get(..2);
        !is_id && (5..=8).contains(&value.len()) && !value.contains(&b'.')
    }

    /// A postcode has no shape of its own, but it stands soon after a street.
    fn postcode(&self, column: Column, value: &[u8]) -> Option<Finding> {
        let columns = &self.run.columns;
        let before = columns[columns[column].table?]
            .positions
            .get(..columns[column].position?)?;
        let is_street = |&earlier: &Column| {
            columns[earlier].evidence.majority().is_some_and(|finding| {
                finding.kind == Kind::Address && finding.rule != POSTCODE.rule
            })
        };
        (is_postcode(value) && before.iter().rev().take(POSTCODE_REACH).any(is_street))
            .then_some(POSTCODE)
    }

    /// Text among rows about people that is in no column may be any part of a name or an address.
    pub fn unplaced(&self, column: Column, footing: Footing, value: &[u8]) -> Option<Finding> {
        let table = self.run.columns[column]
            .table
            .filter(|_| footing != Footing::Firm)?;
        let has_capital = || {
            value
                .iter()
                .any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())
        };
        let is_suspect = self.run.columns[table].about_people
            && is_text(value)
            && has_capital()
            && !is_prose(value)
            && !value.contains(&b'"');
        is_suspect.then(|| {
            guess(value).unwrap_or(Finding::new(
                Kind::Unlabelled,
                "in no column, among rows about people",
            ))
        })
    }

    pub fn blind(&mut self, column: Column, value: &[u8]) -> Verdict {
        let table = self.run.columns[column].table.unwrap_or(column);
        let in_window = !self.run.columns[column].evidence.has_seen_enough_values();
        if !self.run.columns[table].about_people && (in_window || value.contains(&b'@')) {
            let whole_match = self
                .run
                .whole_match(value)
                .is_some_and(|finding| finding.kind.marks_person())
                // A whole row that could not be split may still show an id or an email.
                || self.run.columns[table].positions.len() == 2
                    && !self.run.plan.tables().is_empty()
                    && self.run.matches.iter().any(|it| it.finding.kind.marks_person() && it.finding.kind != Kind::Name);
            for column in [Some(table), self.run.columns[table].parent]
                .into_iter()
                .flatten()
            {
                self.run.columns[column].about_people |= whole_match;
            }
        }
        if let Some(finding) = self.labelled_by_neighbour(table, column, value) {
            return self.whole(finding, value);
        }
        if !in_window {
            let (node, about_people) = (
                &self.run.columns[column],
                self.run.columns[table].about_people,
            );
            let finding = node
                .evidence
                .profile
                .verdict()
                .or(node.evidence.majority().filter(|_| about_people));
            let is_mixed = about_people && node.evidence.has_hits()
                || self.run.columns[table].positions.len() <= WIDEST_KEY_VALUE_ROW + 1;
            if finding.is_some() || about_people && !is_mixed {
                self.run.columns[column].rule =
                    finding.map_or(Rule::Scan(NOTHING_IN_VALUES), Rule::Whole);
            }
            return Verdict::AwaitColumn(false);
        }
        let looks = self.looks_in(column, value);
        if let Some(finding) = looks.filter(|_| self.run.columns[table].may_list_people) {
            self.take_sign(table, finding.kind, value);
        }
        let evidence = &mut *self.run.columns[column].evidence;
        if !is_inert(value) || is_timestamp(value) {
            evidence.count(looks);
        }
        Verdict::AwaitColumn(!evidence.profile.is_settled() && evidence.profile.observe(value))
    }

    /// Things have names, dates and numbers too, but seldom all three of these.
    fn take_sign(&mut self, table: Column, kind: Kind, value: &[u8]) {
        let table = &mut self.run.columns[table];
        let [name, date, number] = &mut table.evidence.signs;
        *name |= kind == Kind::Name;
        *date |= kind == Kind::Dob && is_early_date(value);
        *number |= matches!(kind, Kind::NationalId | Kind::Address);
        table.about_people |= *name && *date && *number;
    }

    /// In a narrow row with no header, a field's name labels the next cell. A first cell that names
    /// a column of the query labels the whole row, as it does in statistics.
    fn labelled_by_neighbour(
        &mut self,
        table: Column,
        column: Column,
        value: &[u8],
    ) -> Option<Finding> {
        let (width, is_first) = (
            self.run.columns[table].positions.len() - 1,
            self.run.columns[column].position == Some(0),
        );
        let keys_from = self.level.records.last()?.keys_from;
        let is_narrow = width <= WIDEST_KEY_VALUE_ROW;
        let labelled = (self.level.keys.len() > keys_from)
            .then(|| self.subject())
            .flatten();
        if is_narrow {
            self.level.keys.truncate(keys_from);
        }
        let may_label = if is_narrow {
            is_identifier(value) || is_first && width == 2
        } else {
            is_first && is_identifier(value) && self.run.plan.contains(value)
        };
        if may_label && self.run.columns.familiarity(value) == Familiarity::Telling {
            self.level.keys.extend_from_slice(value);
            return None;
        }
        labelled.filter(|finding| !self.cannot_be(finding.kind, Footing::Doubtful, value))
    }
}
