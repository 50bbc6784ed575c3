//! The sink that the readers feed. Cells queue here, in order, until they can be judged.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use super::clean::CleanValues;
use super::columns::{Columns, KeyRule};
use super::echo::Echoes;
use super::edits::Edits;
use super::judge::{Record, Urgency, Verdict};
use super::placeholder::Placeholders;
use super::{Error, Limit, Part, Redactor, Role, Summary};
use crate::config::Policy;
use crate::detect::{Match, SeenNames};
use crate::format::{
    Cell, Column, Decoded, Extent, Familiarity, Heading, Input, LOOK_AHEAD, ObjectShape, Piece,
    Reader, Sink, Supply, TooDeep, decoration,
};

/// A record with more cells than this is not waited for unless a cell needs it.
const LONGEST_QUEUE: usize = 512;

/// What lasts for one response, through all its levels.
pub struct Run<'a> {
    pub policy: &'a Policy,
    pub plan: &'a super::Plan,
    pub explaining: bool,
    pub columns: Columns<'a>,
    pub edits: Edits,
    pub seen_names: SeenNames,
    pub clean: CleanValues,
    pub placeholders: Placeholders<'a>,
    pub echoes: Option<&'a Echoes>,
    pub summary: Summary,
    exceeded: Option<Limit>,
    output_root: Option<Column>,
    error_column: Option<Column>,
    // Scratch space, kept so that a cell costs no allocation.
    pub matches: Vec<Match>,
    pub spare_levels: Vec<Level>,
    pub spare_decoded: Vec<Decoded>,
}

/// One document: the response itself, or the content of a cell.
#[derive(Default)]
pub struct Level {
    pub root: Column,
    pub depth: usize,
    /// It is what a query printed, so the SQL may say what its unlabelled lines are.
    pub is_output: bool,
    pub first_object: Option<(usize, ObjectShape)>,
    pub queue: VecDeque<Queued>,
    pub records: Vec<Record>,
    /// The values that may name a field, for the open records, each followed by a newline.
    pub keys: Vec<u8>,
    parts: VecDeque<Part>,
    /// By depth of record, the column of a key that is not remembered.
    passing: Vec<Option<Column>>,
}

pub struct Queued {
    pub cell: Cell,
    pub column: Column,
    pub verdict: Verdict,
    pub pieces: Option<Box<[Piece]>>,
}

/// A level's bytes and state, for as long as a reader is at work on them.
pub struct Pass<'p, 'a> {
    pub bytes: &'p [u8],
    pub level: &'p mut Level,
    pub run: &'p mut Run<'a>,
}

impl<'a> Run<'a> {
    pub fn new(redactor: Redactor<'a>) -> Self {
        let Redactor {
            policy,
            plan,
            explaining,
            ..
        } = redactor;
        Self {
            policy,
            plan,
            explaining,
            columns: Columns::new(&policy.detector, plan),
            edits: Edits::default(),
            seen_names: SeenNames::default(),
            clean: CleanValues::default(),
            placeholders: Placeholders::new(&redactor),
            echoes: redactor.hidden,
            summary: Summary::default(),
            exceeded: None,
            output_root: None,
            error_column: None,
            matches: Vec::new(),
            spare_levels: Vec::new(),
            spare_decoded: Vec::new(),
        }
    }

    /// Must be asked before anything is written: past a limit, a reader stops in mid-input.
    pub fn check(&self) -> Result<(), Error> {
        self.exceeded
            .map_or(Ok(()), |limit| Err(Error::Limit(limit)))
    }

    /// Totals the summary, and adds it to `object` if there is something to say about its values.
    pub fn conclude(
        &mut self,
        object: Option<(usize, ObjectShape)>,
        answers_query: bool,
    ) -> Summary {
        let mut summary = std::mem::take(&mut self.summary);
        self.placeholders.total(&mut summary);
        // A warning about the SQL alone is no reason to change a result with nothing to hide.
        let object = object.filter(|_| self.policy.include_summary && !summary.is_empty());
        if answers_query {
            self.plan
                .warnings()
                .iter()
                .for_each(|warning| summary.warn(warning.clone()));
        }
        if let Some((at, shape)) = object {
            let comma = if shape.empty { "" } else { "," };
            let member = format!("{comma}\"_gate_summary\":{}", summary.to_json());
            self.edits.push(at..at, member.as_bytes());
            summary.embedded = true;
        }
        summary
    }
}

impl Level {
    pub fn output() -> Self {
        Self {
            is_output: true,
            ..Self::default()
        }
    }

    pub fn message(parts: &[Part]) -> Self {
        Self {
            parts: parts.iter().cloned().collect(),
            ..Self::default()
        }
    }

    /// The first byte that a queued cell may still change.
    pub fn held_from(&self) -> Option<usize> {
        let cells = self
            .queue
            .iter()
            .filter(|queued| !matches!(queued.verdict, Verdict::Release));
        cells
            .map(|Queued { cell, .. }| {
                cell.start - cell.padding.map_or(0, |padding| padding.before.into())
            })
            .min()
    }

    /// The first `count` bytes have been written and dropped.
    pub fn forget(&mut self, count: usize) {
        let shift = |cell: &mut Cell| {
            (cell.start, cell.end) = (
                cell.start.saturating_sub(count),
                cell.end.saturating_sub(count),
            )
        };
        for queued in &mut self.queue {
            shift(&mut queued.cell);
            queued
                .pieces
                .iter_mut()
                .flatten()
                .for_each(|piece| shift(&mut piece.cell));
        }
        if let Some((at, _)) = &mut self.first_object {
            *at -= count;
        }
    }
}

impl Pass<'_, '_> {
    /// Reads a document that is whole in memory. Its edits are left sorted, with offsets in `bytes`.
    pub fn read_whole(bytes: &[u8], level: &mut Level, run: &mut Run) {
        let first = run.edits.list.len();
        let mut decorations = Vec::new();
        // A message is JSON, in which a decoration can stand only escaped.
        if level.depth > 0 || level.is_output {
            decoration::Finder::default().find(bytes, true, &mut decorations);
        }
        let mut read = |bytes: &[u8], run: &mut Run| {
            Pass { bytes, level, run }.read(&mut Reader::new(), Input::whole(bytes), 0);
            run.edits.sort(first);
        };
        if decorations.is_empty() {
            read(bytes, run);
        } else {
            run.read_undecorated(bytes, &decorations, read);
        }
    }

    /// Reads on from `from`, and returns how far it got.
    pub fn read(&mut self, reader: &mut Reader, input: Input, from: usize) -> usize {
        let reached = reader
            .read(input, from, self.level.root, self)
            .unwrap_or_else(|TooDeep| {
                self.run.exceeded = Some(Limit::Nesting);
                from
            });
        match input.supply {
            Supply::Flowing => {}
            Supply::Paused => self.drain(Urgency::Pause),
            Supply::Ended => {
                for column in self.level.passing.drain(..).flatten().collect::<Vec<_>>() {
                    self.release(column);
                }
                self.drain(Urgency::End);
                self.level.records.clear();
                self.level.keys.clear();
            }
        }
        reached
    }

    #[inline(always)]
    fn role_at(&mut self, at: usize) -> Option<Role> {
        let parts = &mut self.level.parts;
        while parts.front()?.range.end <= at {
            parts.pop_front();
        }
        parts
            .front()
            .filter(|part| part.range.start <= at)
            .map(|part| part.role)
    }

    #[inline(always)]
    pub fn enqueue(
        &mut self,
        cell: Cell,
        column: Column,
        verdict: Verdict,
        pieces: Option<Box<[Piece]>>,
    ) {
        let level = &mut *self.level;
        level.queue.push_back(Queued {
            cell,
            column,
            verdict,
            pieces,
        });
        // Within a row, text waits for the names that later cells may reveal.
        let in_row = level
            .records
            .last()
            .is_some_and(|record| record.extent == Extent::Delimited);
        if !in_row
            || level.queue.len() > LONGEST_QUEUE
            || cell.end > level.queue[0].cell.end + LOOK_AHEAD
        {
            self.drain(Urgency::None);
        }
    }

    #[inline(always)]
    fn take(&mut self, column: Column, cell: &Cell) {
        let (column, verdict) = match self.role_at(cell.start) {
            None => (column, self.observe(column, cell, None)),
            Some(Role::Exempt) => return,
            Some(Role::Document) => {
                let root = self
                    .run
                    .output_root
                    .get_or_insert_with(|| self.run.columns.root(true));
                (*root, Verdict::Document)
            }
        };
        match verdict {
            _ if cell.is_empty() => {
                if self.run.explaining {
                    self.run.explain_empty(column);
                }
            }
            Verdict::Scan | Verdict::Thing if self.needs_no_search(cell) => {}
            // Only a search for names gains by waiting for the rest of its row.
            Verdict::Mask(_) | Verdict::Thing if self.level.queue.is_empty() => {
                self.apply_to_cell(column, verdict, cell)
            }
            _ => self.enqueue(*cell, column, verdict, None),
        }
    }

    /// Whether a cell can be let through as it arrives. One that is far past the first in the
    /// queue must join it all the same, since that is what ends the wait.
    #[inline(always)]
    fn needs_no_search(&self, cell: &Cell) -> bool {
        let is_near = |first: &Queued| cell.end <= first.cell.end + LOOK_AHEAD;
        self.run.policy.detector.passes_over(cell.of(self.bytes))
            && !self.run.explaining
            && self.run.echoes.is_none()
            && self.level.queue.front().is_none_or(is_near)
    }

    /// Forgets a column once the cells now queued have been judged.
    fn release(&mut self, column: Column) {
        self.run.columns[column].closed = true;
        let after = self.level.queue.back().map_or(0, |queued| queued.cell.end);
        let (cell, verdict) = (Cell::raw(after..after), Verdict::Release);
        self.level.queue.push_back(Queued {
            cell,
            column,
            verdict,
            pieces: None,
        });
    }

    #[inline(never)]
    fn named_with_escapes(&mut self, parent: Column, key: Cell) -> Column {
        self.named(parent, &key.value(self.bytes))
    }

    /// Keeps a column that is not remembered until the next one at its depth.
    #[cold]
    fn pass_by(&mut self, column: Column) {
        let (depth, passing) = (self.level.records.len(), &mut self.level.passing);
        passing.resize(passing.len().max(depth + 1), None);
        if let Some(earlier) = passing[depth].replace(column) {
            self.release(earlier);
        }
    }

    #[inline(never)]
    fn key(&mut self, column: Column, key: Cell) {
        if key.is_empty() || self.role_at(key.start) == Some(Role::Exempt) {
            return;
        }
        let whole = match self.run.columns[column].key_rule {
            KeyRule::Whole(finding) => Some(finding),
            _ => None,
        };
        // Keys are judged at once, because only the open record can keep them distinct.
        let first = self.run.edits.list.len();
        self.mask_key(column, key, whole);
        if self.run.edits.list.len() > first
            && let Some(record) = self.level.records.last_mut()
        {
            record.masked_keys += 1;
            if record.masked_keys > 1 {
                self.run.edits.push(
                    key.end..key.end,
                    format!("#{}", record.masked_keys).as_bytes(),
                );
            }
        }
        if self.run.edits.list.len() > first {
            self.run.edits.quote(first, &key, self.bytes);
        }
    }
}

impl Sink for Pass<'_, '_> {
    fn text(&mut self, range: Range<usize>) {
        if let Some(finding) = self.run.plan.pivots().filter(|_| self.level.is_output) {
            self.pivot_header(range, finding);
        } else if !range.is_empty() {
            self.enqueue(Cell::raw(range), self.level.root, Verdict::Text, None);
        }
    }

    #[inline(never)]
    fn cell(&mut self, column: Column, cell: Cell) {
        self.take(column, &cell);
    }

    #[inline(never)]
    fn row(&mut self, table: Column, cells: &[Cell]) {
        self.open_record(Extent::Delimited);
        for (position, cell) in cells.iter().enumerate() {
            let columns = &self.run.columns[table].positions;
            self.take(columns[position.min(columns.len() - 1)], cell);
        }
        self.close_record();
    }

    fn pieces(&mut self, column: Column, pieces: &[Piece]) {
        let [first, .., last] = pieces else {
            return pieces
                .iter()
                .for_each(|piece| self.cell(column, piece.cell));
        };
        let cell = Cell {
            end: last.cell.end,
            ..first.cell
        };
        let verdict = self.observe(column, &cell, Some(pieces));
        self.enqueue(cell, column, verdict, Some(pieces.into()));
    }

    #[inline(always)]
    fn field(&mut self, parent: Column, key: Cell) -> Column {
        let column = match key.escaped {
            false => self.named(parent, key.of(self.bytes)),
            true => self.named_with_escapes(parent, key),
        };
        if self.run.columns[column].key_rule != KeyRule::Label {
            self.key(column, key);
        }
        column
    }

    #[inline(always)]
    fn named(&mut self, parent: Column, name: &[u8]) -> Column {
        let (column, remembered) = self.run.columns.child(parent, name);
        if !remembered {
            self.pass_by(column);
        }
        column
    }

    fn quoted_by_error(&mut self) -> Column {
        *self
            .run
            .error_column
            .get_or_insert_with(|| self.run.columns.quoted_by_error())
    }

    fn open_table(&mut self, parent: Column, heading: Heading) -> Column {
        if matches!(heading, Heading::Names(names) if names.iter().any(|name| str::from_utf8(name).is_err()))
        {
            self.run.summary.warn(
                "columns whose names are not UTF-8 were masked whole; convert the file with iconv"
                    .to_owned(),
            );
        }
        self.run.columns.open_table(parent, heading)
    }

    #[inline(always)]
    fn column_at(&mut self, table: Column, positions: RangeInclusive<usize>) -> Column {
        let columns = &self.run.columns;
        let all = &columns[table].positions;
        let last = (*positions.end()).min(all.len() - 1);
        match &all[(*positions.start()).min(last)..=last] {
            [only] => *only,
            several => several
                .iter()
                .copied()
                .reduce(|first, next| columns.more_suspect(first, next))
                .unwrap_or(table),
        }
    }

    fn either(&mut self, likelier: Column, other: Column) -> Column {
        self.run.columns.more_suspect(likelier, other)
    }

    fn close_table(&mut self, table: Column) {
        self.release(table);
        self.drain(Urgency::None);
    }

    #[inline]
    fn open_record(&mut self, extent: Extent) {
        self.level
            .records
            .push(Record::new(extent, self.level.keys.len()));
    }

    #[inline]
    fn close_record(&mut self) {
        self.settle_record();
        self.drain(Urgency::None);
    }

    fn familiarity(&mut self, name: &[u8]) -> Familiarity {
        self.run.columns.familiarity(name)
    }

    fn expected_widths(&self) -> &[usize] {
        if self.level.is_output {
            &self.run.columns.expected_widths
        } else {
            &[]
        }
    }

    fn expects_name(&self, name: &[u8]) -> bool {
        self.run.columns.expects_name(name)
    }

    fn is_value(&self, word: &[u8]) -> bool {
        crate::detect::reads_as_person(word)
    }

    fn is_foreign(&self, line: &[u8], after_rows: bool) -> bool {
        self.run.plan.is_foreign(line, after_rows)
    }

    fn first_object_ends(&mut self, at: usize, shape: ObjectShape) {
        self.level.first_object = Some((at, shape));
    }
}
