//! From a judged cell to edits: a placeholder for all of it, or for the matches inside it.

use std::ops::Range;

use super::columns::Rule;
use super::edits::Edit;
use super::evidence::is_wordy;
use super::judge::{NOTHING_IN_VALUES, Verdict};
use super::pass::{Pass, Placeholder, Queued, Run};
use crate::detect::{Finding, Kind};
use crate::format::{Cell, Column, Footing, Piece, may_hold_structure};

/// Documents inside cells are read to this depth; below it, values are searched as text.
const DEEPEST_LEVEL: usize = 12;

/// The value that `pieces` spell.
pub fn join(bytes: &[u8], pieces: &[Piece]) -> Vec<u8> {
    let mut value = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        value.extend_from_slice(piece.cell.of(bytes));
        if !piece.wraps && index + 1 < pieces.len() {
            value.push(b'\n');
        }
    }
    value
}

impl Pass<'_, '_> {
    #[inline]
    pub fn apply(
        &mut self,
        Queued {
            cell,
            column,
            verdict,
            pieces,
        }: Queued,
    ) {
        if self.run.explaining {
            self.run.explain(column, verdict);
        }
        if let Some(pieces) = pieces {
            return self.apply_to_pieces(column, verdict, &pieces);
        }
        let first = self.run.edits.list.len();
        match verdict {
            Verdict::Release => return self.run.columns.release(column),
            Verdict::Mask(finding) if cell.footing == Footing::Loose => {
                let end = cell.start + value_length(finding.kind, cell.of(self.bytes));
                self.run.mask(cell.start..end, finding.kind);
                if end < cell.end {
                    self.search(
                        self.level.root,
                        Verdict::Scan,
                        &Cell::raw(end + 2..cell.end),
                    );
                }
            }
            Verdict::Mask(finding) => self.run.mask(cell.start..cell.end, finding.kind),
            _ => self.search(column, verdict, &cell),
        }
        if self.run.edits.list.len() > first {
            self.fit(first, &cell, matches!(verdict, Verdict::Mask(_)));
        }
    }

    pub fn mask_key(&mut self, column: Column, key: Cell, whole: Option<Finding>) {
        let first = self.run.edits.list.len();
        match whole {
            Some(finding) => self.run.mask(key.start..key.end, finding.kind),
            None => self.search(column, Verdict::Text, &key),
        }
        self.run.edits.escape(first, key.quoting);
    }

    /// Makes a cell's edits fit its quotes and its width.
    #[inline]
    fn fit(&mut self, first: usize, cell: &Cell, whole: bool) {
        let edits = &mut self.run.edits;
        if !whole || !self.run.plain_template {
            edits.escape(first, cell.quoting);
        }
        edits.quote(first, cell, self.bytes);
        if let Some(padding) = cell.padding {
            edits.align(first, cell, padding, self.bytes);
        }
    }

    #[inline]
    fn search(&mut self, column: Column, verdict: Verdict, cell: &Cell) {
        let first = self.run.edits.list.len();
        if cell.escaped {
            let mut decoded = self.run.spare_decoded.pop().unwrap_or_default();
            decoded.fill(cell.of(self.bytes), cell.quoting);
            self.read_value(column, verdict, &decoded.bytes);
            self.run.edits.relocate(first, decoded.locator());
            self.run.spare_decoded.push(decoded);
        } else {
            self.read_value(column, verdict, cell.of(self.bytes));
        }
        self.run.edits.relocate(first, |offset| cell.start + offset);
    }

    /// Adds the edits for a value, sorted, with offsets in it.
    #[inline]
    fn read_value(&mut self, column: Column, verdict: Verdict, value: &[u8]) {
        let nests =
            verdict == Verdict::Document || verdict == Verdict::Scan && may_hold_structure(value);
        if nests && self.level.depth < DEEPEST_LEVEL {
            self.read_nested(column, verdict == Verdict::Document, value);
        } else {
            self.run.mask_matches(column, value);
        }
    }

    fn read_nested(&mut self, root: Column, is_output: bool, value: &[u8]) {
        let mut level = self.run.spare_levels.pop().unwrap_or_default();
        (level.root, level.depth, level.is_output) = (root, self.level.depth + 1, is_output);
        Pass::read_whole(value, &mut level, self.run);
        self.run.spare_levels.push(level);
    }

    /// Each line that a masked span touches gets the placeholder, so no row seems to hold a NULL.
    fn apply_to_pieces(&mut self, column: Column, verdict: Verdict, pieces: &[Piece]) {
        let first = self.run.edits.list.len();
        let value = join(self.bytes, pieces);
        match verdict {
            Verdict::Mask(finding) => self.run.mask(0..value.len(), finding.kind),
            _ => self.read_value(column, verdict, &value),
        }
        let edits = self.run.edits.list.split_off(first);
        let (mut ahead, mut offset) = (edits.as_slice(), 0);
        for Piece { cell, wraps } in pieces {
            let (first, end) = (self.run.edits.list.len(), offset + cell.end - cell.start);
            let next = end + usize::from(!wraps);
            for edit in ahead.iter().take_while(|edit| edit.start <= end) {
                let (from, to) = (edit.start.max(offset), edit.end.clamp(offset, end));
                if from < to || edit.start == edit.end {
                    self.run
                        .edits
                        .list
                        .push(edit.moved(cell.start + from - offset..cell.start + to - offset));
                }
            }
            ahead = &ahead[ahead.iter().take_while(|edit| edit.end <= end).count()..];
            if self.run.edits.list.len() > first {
                self.fit(first, cell, false);
            }
            offset = next;
        }
    }
}

impl Run<'_> {
    /// Replaces `range` by the placeholder of `kind`.
    #[inline]
    fn mask(&mut self, range: Range<usize>, kind: Kind) {
        let index = match self
            .placeholders
            .iter()
            .position(|placeholder| placeholder.kind == kind)
        {
            Some(index) => index,
            None => self.add_placeholder(kind),
        };
        let placeholder = &mut self.placeholders[index];
        placeholder.uses += 1;
        self.edits.push(range, &placeholder.text);
    }

    fn add_placeholder(&mut self, kind: Kind) -> usize {
        let template = &self.policy.template;
        let label = if template.labelled {
            self.policy.detector.label(kind)
        } else {
            ""
        };
        let text = [&template.before, label, &template.after]
            .concat()
            .into_bytes();
        self.plain_template &= text
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"[]:_".contains(byte));
        self.placeholders.push(Placeholder {
            kind,
            text,
            uses: 0,
        });
        self.placeholders.len() - 1
    }

    /// Whether the value is one of our placeholders and nothing more.
    #[inline]
    pub fn is_placeholder(&self, value: &[u8]) -> bool {
        let template = &self.policy.template;
        let label = value
            .strip_prefix(template.before.as_bytes())
            .and_then(|rest| rest.strip_suffix(template.after.as_bytes()));
        label.is_some_and(|label| match str::from_utf8(label) {
            Ok(label) if template.labelled => Kind::from_label(label).is_some(),
            label => label == Ok(""),
        })
    }

    #[inline]
    fn mask_matches(&mut self, column: Column, text: &[u8]) {
        self.matches.clear();
        let is_harmless = matches!(self.columns[column].rule, Rule::Harmless(_));
        if is_harmless {
            self.policy.detector.find_evident(text, &mut self.matches);
        } else {
            self.policy.detector.find(text, &mut self.matches);
        }
        let by_rule = self.matches.len();
        if !is_harmless {
            self.seen_names.find(text, &mut self.matches);
        }
        if !self.matches.is_empty() {
            self.mask_found(column, by_rule);
        }
    }

    fn mask_found(&mut self, column: Column, by_rule: usize) {
        let mut matches = std::mem::take(&mut self.matches);
        if matches.len() > by_rule {
            matches.sort_by_key(|found| found.start);
        }
        let mut masked_to = 0;
        for found in &matches {
            if !found.masked {
                let (key, pattern) = (
                    self.columns.describe(column),
                    self.policy.detector.label(found.finding.kind),
                );
                let score = found.confidence;
                self.summary.warn(format!(
                    "low-confidence match: key={key} pattern={pattern} score={score:.2}"
                ));
                continue;
            }
            match self.edits.list.last_mut() {
                Some(overlapped) if found.start < masked_to => {
                    overlapped.end = masked_to.max(found.end)
                }
                _ => self.mask(found.start..found.end, found.finding.kind),
            }
            masked_to = masked_to.max(found.end);
            if self.explaining {
                self.explain_finding(column, "a match masked", found.finding);
            }
        }
        self.matches = matches;
    }

    /// What a value rule makes of the value as a whole.
    pub fn whole_match(&mut self, value: &[u8]) -> Option<Finding> {
        self.matches.clear();
        self.policy.detector.find(value, &mut self.matches);
        let whole = self
            .matches
            .first()
            .filter(|found| found.masked && found.end - found.start == value.len());
        whole.map(|found| found.finding)
    }

    /// Reads `bytes` without its decorations, and leaves edits that spare them.
    pub fn read_undecorated(
        &mut self,
        bytes: &[u8],
        decorations: &[Range<usize>],
        mut read: impl FnMut(&[u8], &mut Run),
    ) {
        let starts = [0]
            .into_iter()
            .chain(decorations.iter().map(|decoration| decoration.end));
        let ends = decorations
            .iter()
            .map(|decoration| decoration.start)
            .chain([bytes.len()]);
        let kept: Vec<_> = starts
            .zip(ends)
            .map(|(start, end)| start..end)
            .filter(|run| !run.is_empty())
            .collect();
        let plain: Vec<u8> = kept
            .iter()
            .flat_map(|run| &bytes[run.clone()])
            .copied()
            .collect();

        let first = self.edits.list.len();
        read(&plain, self);
        // The run being passed, and where it starts in `plain`.
        let (mut index, mut offset) = (0, 0);
        for edit in self.edits.list.split_off(first) {
            let (mut from, mut part) = (edit.start, edit);
            loop {
                while index + 1 < kept.len() && from >= offset + kept[index].len() {
                    offset += kept[index].len();
                    index += 1;
                }
                let (run, to) = (&kept[index], edit.end.min(offset + kept[index].len()));
                self.edits
                    .list
                    .push(part.moved(run.start + from - offset..run.start + to - offset));
                if to == edit.end {
                    break;
                }
                (from, part) = (to, Edit::deletion(0..0));
            }
        }
    }

    #[cold]
    fn explain(&mut self, column: Column, verdict: Verdict) {
        let why = match (verdict, self.columns[column].rule) {
            (Verdict::Mask(finding), _) => return self.explain_finding(column, "masked", finding),
            (Verdict::Text | Verdict::Document | Verdict::Release, _) => return,
            // A NULL among personal values says nothing about the column.
            (_, Rule::Whole(finding)) if !finding.is_tentative() => {
                return self.explain_finding(column, "masked", finding);
            }
            (_, Rule::Scan(why) | Rule::Harmless(why)) => why,
            (_, Rule::IfPerson(_)) => "not a person's",
            (_, Rule::Paired) => "its row names no personal field",
            (_, Rule::Profile | Rule::Blind) => NOTHING_IN_VALUES,
            _ => "not a value that could be personal",
        };
        let name = self.columns.describe(column);
        self.summary
            .decide(format!("{name}: kept but for matches ({why})"));
    }

    /// A column with no values so far has only its rule to show.
    #[cold]
    pub fn explain_empty(&mut self, column: Column) {
        match self.columns[column].rule {
            Rule::Whole(finding) => self.explain(column, Verdict::Mask(finding)),
            Rule::Scan(_) | Rule::Harmless(_) | Rule::Profile => {
                self.explain(column, Verdict::Scan)
            }
            _ => {}
        }
    }

    fn explain_finding(&mut self, column: Column, done: &str, Finding { kind, rule }: Finding) {
        let (name, label) = (
            self.columns.describe(column),
            self.policy.detector.label(kind),
        );
        self.summary
            .decide(format!("{name}: {done} as {label} ({rule})"));
    }
}

/// How much of what follows `label:` in a sentence is the value. It ends at the next label, and a
/// kind whose values hold no words ends at the next clause.
fn value_length(kind: Kind, text: &[u8]) -> usize {
    let ends_value = |&at: &usize| {
        let [b',' | b';' | b'.', b' ', rest @ ..] = &text[at..] else {
            return false;
        };
        let word = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_' || !byte.is_ascii())
            .count();
        word > 1 && (!is_wordy(kind) || matches!(rest.get(word), Some(b':' | b'=')))
    };
    (1..text.len()).find(ends_value).unwrap_or(text.len())
}
