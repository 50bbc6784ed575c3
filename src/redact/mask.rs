//! From a judged cell to edits: a placeholder for all of it, or for the matches inside it.

use std::ops::Range;

use super::columns::ALLOWED;
use super::columns::Rule;
use super::edits::Edit;
use super::evidence::is_wordy;
use super::judge::Verdict;
use super::pass::{Pass, Queued, Run};
use super::summary::LOW_CONFIDENCE;
use crate::bytes::{self, Classes};
use crate::detect::{Finding, Kind, SeenNames, guess};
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
        match pieces {
            Some(pieces) => self.apply_to_pieces(column, verdict, &pieces),
            None => self.apply_to_cell(column, verdict, &cell),
        }
    }

    #[inline(always)]
    pub fn apply_to_cell(&mut self, column: Column, verdict: Verdict, cell: &Cell) {
        if self.run.explaining {
            self.run.explain(column, verdict);
        }
        let first = self.run.edits.list.len();
        match verdict {
            Verdict::Release => return self.run.columns.release(column),
            Verdict::Mask(finding) if cell.footing == Footing::Loose => {
                let end = cell.start + value_length(finding.kind, cell.of(self.bytes));
                self.mask_whole(&Cell { end, ..*cell }, finding.kind);
                if end < cell.end {
                    self.search(
                        self.level.root,
                        Verdict::Scan,
                        &Cell::raw(end + 2..cell.end),
                    );
                }
            }
            Verdict::Mask(finding) => self.mask_whole(cell, finding.kind),
            _ => self.search(column, verdict, cell),
        }
        if self.run.edits.list.len() > first {
            self.fit(first, cell, matches!(verdict, Verdict::Mask(_)));
        }
    }

    #[inline(always)]
    fn mask_whole(&mut self, cell: &Cell, kind: Kind) {
        let Run {
            placeholders,
            edits,
            ..
        } = self.run;
        placeholders.mask(cell.start..cell.end, kind, || cell.value(self.bytes), edits);
    }

    pub fn mask_key(&mut self, column: Column, key: Cell, whole: Option<Finding>) {
        let first = self.run.edits.list.len();
        match whole {
            Some(finding) => self.mask_whole(&key, finding.kind),
            None => self.search(column, Verdict::Text, &key),
        }
        self.run.edits.escape(first, key.quoting);
    }

    /// Makes a cell's edits fit its quotes and its width.
    #[inline(always)]
    fn fit(&mut self, first: usize, cell: &Cell, whole: bool) {
        let edits = &mut self.run.edits;
        if !whole || !self.run.placeholders.plain {
            edits.escape(first, cell.quoting);
        }
        if cell.quoting.is_unquoted_literal() {
            edits.quote(first, cell, self.bytes);
        }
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
        if self.run.edits.list.len() > first {
            self.run.edits.relocate(first, |offset| cell.start + offset);
        }
    }

    /// Adds the edits for a value, sorted, with offsets in it.
    #[inline]
    fn read_value(&mut self, column: Column, verdict: Verdict, value: &[u8]) {
        let first = self.run.edits.list.len();
        let is_harmless = self.run.is_harmless(column, verdict);
        let is_cell = matches!(verdict, Verdict::Scan | Verdict::Thing);
        let fingerprint = is_cell
            .then(|| self.run.clean.fingerprint(value, is_harmless))
            .flatten();
        let is_clean = fingerprint.is_some_and(|known| self.run.clean.holds(known));
        let nests =
            verdict == Verdict::Document || is_cell && !is_clean && may_hold_structure(value);
        if nests && self.level.depth < DEEPEST_LEVEL {
            self.read_nested(column, verdict == Verdict::Document, value);
        } else {
            let run = &mut *self.run;
            run.matches.clear();
            match (is_clean, is_harmless) {
                (true, _) => {}
                (false, true) => run.policy.detector.find_evident(value, &mut run.matches),
                (false, false) => run.policy.detector.find(value, &mut run.matches),
            }
            if let Some(fingerprint) = fingerprint.filter(|_| run.matches.is_empty() && !nests) {
                run.clean.add(fingerprint);
            }
            if !is_harmless {
                run.seen_names.find(value, &mut run.matches);
            }
            if !run.matches.is_empty() {
                run.mask_found(column, value);
            }
        }
        if self.run.echoes.is_some() {
            self.run
                .mask_echoes(first, value, matches!(verdict, Verdict::Text));
        }
    }

    #[inline(never)]
    fn read_nested(&mut self, root: Column, is_output: bool, value: &[u8]) {
        let mut level = self.run.spare_levels.pop().unwrap_or_default();
        (level.root, level.depth, level.is_output) = (root, self.level.depth + 1, is_output);
        Pass::read_whole(value, &mut level, self.run);
        self.run.spare_levels.push(level);
    }

    /// Each line that a masked span touches gets the placeholder, so no row seems to hold a NULL.
    fn apply_to_pieces(&mut self, column: Column, verdict: Verdict, pieces: &[Piece]) {
        if self.run.explaining {
            self.run.explain(column, verdict);
        }
        let first = self.run.edits.list.len();
        let value = join(self.bytes, pieces);
        match verdict {
            Verdict::Mask(finding) => self.run.placeholders.mask(
                0..value.len(),
                finding.kind,
                || &value,
                &mut self.run.edits,
            ),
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
    /// Whether only evident matches count. Text inside a thing's name comes as that column's too.
    #[inline(always)]
    fn is_harmless(&self, column: Column, verdict: Verdict) -> bool {
        verdict == Verdict::Thing
            || match self.columns[column].rule {
                Rule::Harmless(_) => true,
                Rule::IfPerson(_) => {
                    verdict == Verdict::Text && self.columns[column].evidence.names_things()
                }
                _ => false,
            }
    }

    #[inline(never)]
    fn mask_found(&mut self, column: Column, text: &[u8]) {
        let mut matches = std::mem::take(&mut self.matches);
        // The user has looked at an allowlisted column, and needs no warning of it.
        let is_doubt =
            |found: &&crate::detect::Match| !found.masked && self.columns[column].rule != ALLOWED;
        for found in matches.iter().filter(is_doubt) {
            let (key, pattern) = (
                self.columns.describe(column),
                self.policy.detector.label(found.finding.kind),
            );
            self.summary.warn(format!(
                "{LOW_CONFIDENCE}{key} pattern={pattern} score={:.2}",
                found.confidence
            ));
        }
        matches.retain(|found| found.masked);
        matches.sort_by_key(|found| found.start);
        matches.dedup_by(|found, before| {
            let overlaps = found.start < before.end;
            before.end = if overlaps {
                before.end.max(found.end)
            } else {
                before.end
            };
            overlaps
        });
        // The rest of a name whose other part was seen earlier is no safer to show.
        if let [found] = &mut matches[..]
            && found.finding == SeenNames::FINDING
            && guess(text).is_some_and(|whole| whole.kind == Kind::Name)
        {
            found.end = text.trim_ascii_end().len();
            found.start = text.len() - text.trim_ascii_start().len();
        }
        for found in &matches {
            let range = found.start..found.end;
            self.placeholders.mask(
                range.clone(),
                found.finding.kind,
                || &text[range],
                &mut self.edits,
            );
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
        word > 1
            && (!is_wordy(kind)
                || kind == Kind::Dob && rest[0].is_ascii_lowercase()
                || matches!(rest.get(word), Some(b':' | b'=')))
    };
    bytes::positions(text, 1..text.len(), |block| block.one_of(b",;."))
        .find(ends_value)
        .unwrap_or(text.len())
}
