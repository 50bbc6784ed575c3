//! Verdicts on the cells that wait for the rest of their record, or for more of their column. None
//! waits further than [`LOOK_AHEAD`].

use super::columns::Rule;
use super::evidence::{is_prose, is_small_number, is_text};
use super::judge::{Urgency, Verdict, value_of};
use super::pass::{Pass, Queued};
use super::special::POSITION;
use crate::detect::{ColumnClass, Finding, Kind, guess, reads_as_person};
use crate::format::{Column, Extent, LOOK_AHEAD};

impl Pass<'_, '_> {
    pub fn await_record(&mut self, column: Column, value: &[u8]) -> Verdict {
        let depth = self.level.records.len();
        match self.level.records.last_mut() {
            Some(record) => {
                record.waiting += 1;
                Verdict::AwaitRecord(depth - 1)
            }
            None => self.by_record(column, value, None),
        }
    }

    /// Closes the innermost record, and judges the cells that waited for it.
    #[inline]
    pub fn settle_record(&mut self) {
        let Some(&record) = self.level.records.last() else {
            return;
        };
        let depth = self.level.records.len() - 1;
        let (mut waiting, mut index) = (record.waiting, self.level.queue.len());
        while waiting > 0 && index > 0 {
            index -= 1;
            if self.level.queue[index].verdict == Verdict::AwaitRecord(depth) {
                self.judge_by_record(index, depth);
                waiting -= 1;
            }
        }
        self.level.records.pop();
        self.level.keys.truncate(record.keys_from);
        if let Some(outer) = self.level.records.last_mut() {
            outer.holds_person |= record.personal;
        }
    }

    fn judge_by_record(&mut self, index: usize, depth: usize) {
        let Queued {
            cell,
            column,
            ref pieces,
            ..
        } = self.level.queue[index];
        let value = value_of(self.bytes, &cell, pieces.as_deref());
        self.level.records[depth].waiting -= 1;
        self.level.queue[index].verdict = self.by_record(column, &value, Some(depth));
    }

    fn by_record(&mut self, column: Column, value: &[u8], depth: Option<usize>) -> Verdict {
        let record = depth.map(|depth| self.level.records[depth]);
        let (personal, holds_person) = record.map_or((false, false), |record| {
            (record.personal, record.holds_person)
        });
        if let Rule::Special(_) = self.run.columns[column].rule {
            let outer = depth.and_then(|depth| self.level.records[..depth].last());
            let is_own = personal || outer.is_some_and(|record| record.personal);
            return if is_own {
                Verdict::Mask(POSITION)
            } else {
                Verdict::Thing
            };
        }
        if let Rule::IfPerson(finding) = self.run.columns[column].rule {
            if !personal && !holds_person && self.run.columns[column].evidence.names_things() {
                return Verdict::Thing;
            }
            if personal || reads_as_person(value) {
                return self.whole(finding, value);
            }
            return match guess(value) {
                Some(_) if holds_person => self.whole(finding, value),
                Some(_) => Verdict::AwaitColumn(true),
                None => Verdict::Scan,
            };
        }
        match self.subject_of(depth) {
            // `{"type": "email", "text": …}` holds a message, not an address.
            ColumnClass::Personal(Finding {
                kind: Kind::Email | Kind::Phone,
                ..
            }) if value.iter().filter(|&&byte| byte == b' ').count() > 5 || is_prose(value) => {
                Verdict::Scan
            }
            ColumnClass::Personal(finding)
                if finding.kind == Kind::Cvv || !is_small_number(value) =>
            {
                self.whole(named_by_row(finding), value)
            }
            ColumnClass::IfPerson(finding) => self.whole_if(guess(value).map(|_| finding), value),
            ColumnClass::Personal(_) | ColumnClass::Allowed => Verdict::Scan,
            ColumnClass::Unknown | ColumnClass::Harmless => self.profile(column, value),
        }
    }

    /// The personal field that the innermost record has named so far.
    pub fn subject(&mut self) -> Option<Finding> {
        match self.subject_of(self.level.records.len().checked_sub(1)) {
            ColumnClass::Personal(finding) => Some(named_by_row(finding)),
            _ => None,
        }
    }

    fn subject_of(&mut self, depth: Option<usize>) -> ColumnClass {
        let Some(depth) = depth else {
            return ColumnClass::Unknown;
        };
        let level = &*self.level;
        let end = level
            .records
            .get(depth + 1)
            .map_or(level.keys.len(), |inner| inner.keys_from);
        let mut subject = ColumnClass::Unknown;
        for key in level.keys[level.records[depth].keys_from..end]
            .split(|&byte| byte == b'\n')
            .filter(|key| !key.is_empty())
        {
            match self.run.columns.class_of(key) {
                class @ ColumnClass::Personal(_) => return class,
                class @ ColumnClass::IfPerson(_) => subject = class,
                class if subject == ColumnClass::Unknown => subject = class,
                _ => {}
            }
        }
        subject
    }

    /// The verdict on a cell that waited for its column, or `None` if it must wait on.
    fn by_column(
        &mut self,
        column: Column,
        value: &[u8],
        candidate: bool,
        urgency: Urgency,
    ) -> Option<Verdict> {
        let node = &self.run.columns[column];
        let is_weighed = node.rule == Rule::Blind
            && (!node.evidence.has_seen_enough_values()
                || node.evidence.has_hits()
                    && self.run.columns[node.table.unwrap_or(column)].about_people);
        let looks = is_weighed.then(|| self.looks_in(column, value)).flatten();
        let columns = &self.run.columns;
        let (node, table) = (
            &columns[column],
            &columns[columns[column].table.unwrap_or(column)],
        );
        let evidence = &*node.evidence;
        let complete = urgency == Urgency::End || node.closed || table.closed;
        // What is masked if the evidence is complete, and what might be if more came.
        let profiled = || {
            let undecided = candidate && !evidence.profile.is_settled();
            (
                columns.profiled(column),
                evidence.profile.suspicion().filter(|_| undecided),
            )
        };
        let (known, possible) = match node.rule {
            Rule::Whole(finding) => (Some(finding), None),
            Rule::Profile | Rule::Paired | Rule::Special(_) => profiled(),
            Rule::IfPerson(finding) => (
                evidence.names_people().then_some(finding),
                (!evidence.has_seen_enough_names()).then_some(finding),
            ),
            Rule::Blind => {
                let (verdict, suspicion) = profiled();
                let in_window = !evidence.has_seen_enough_values();

                if !table.about_people {
                    (verdict, suspicion.or(looks))
                } else if looks.is_some() || !is_text(value) || matches!(value[0], b'{' | b'[') {
                    (verdict.or(looks), suspicion.filter(|_| looks.is_none()))
                } else if in_window && !complete && urgency == Urgency::None {
                    return None;
                } else {
                    (verdict.or(evidence.majority()), suspicion)
                }
            }
            _ => (None, None),
        };
        let finding = match possible {
            Some(_) if !complete && urgency == Urgency::None => return None,
            Some(_) if !complete => known.or(possible),
            _ => known,
        };
        Some(self.whole_if(finding, value))
    }

    /// Masks the queued cells, from the first, for as long as they can be judged.
    #[inline]
    pub fn drain(&mut self, urgency: Urgency) {
        while let Some(first) = self.level.queue.front() {
            if matches!(
                first.verdict,
                Verdict::AwaitRecord(_) | Verdict::AwaitColumn(_)
            ) && !self.judge_first(urgency)
            {
                return;
            }
            if let Some(queued) = self.level.queue.pop_front() {
                self.apply(queued);
            }
        }
    }

    fn judge_first(&mut self, mut urgency: Urgency) -> bool {
        let queue = &self.level.queue;
        if queue
            .back()
            .is_some_and(|last| last.cell.end > queue[0].cell.end + LOOK_AHEAD)
        {
            urgency = Urgency::End;
        }
        if let Verdict::AwaitRecord(depth) = queue[0].verdict {
            let will_close = self.level.records[depth].extent == Extent::Delimited;
            if urgency == Urgency::None || urgency == Urgency::Pause && will_close {
                return false;
            }
            self.judge_by_record(0, depth);
        }
        let Queued {
            cell,
            column,
            verdict,
            ref pieces,
        } = self.level.queue[0];
        if let Verdict::AwaitColumn(candidate) = verdict {
            let value = value_of(self.bytes, &cell, pieces.as_deref());
            let Some(verdict) = self.by_column(column, &value, candidate, urgency) else {
                return false;
            };
            self.level.queue[0].verdict = verdict;
        }
        true
    }
}

/// A tentative finding is known by its rule, so it keeps it.
fn named_by_row(finding: Finding) -> Finding {
    if finding.is_tentative() {
        finding
    } else {
        Finding::new(finding.kind, "the field that its row names")
    }
}
