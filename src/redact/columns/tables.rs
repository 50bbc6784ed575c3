//! A table's columns, by its header or by the result that the SQL promises.

use super::{Columns, LONGEST_NAME, Node, Rule, Taint};
use crate::detect::ColumnClass;
use crate::format::{Column, Heading};
use crate::redact::{PlannedColumn, PlannedResult};

/// Cells past this many share one column, which is judged by its values.
const WIDEST_TABLE: usize = 1 << 15;

impl Columns<'_> {
    pub fn open_table(&mut self, parent: Column, heading: Heading) -> Column {
        let node = Node {
            closed: false,
            ..self.transparent(parent)
        };
        let table = self.add(node);
        self[table].table = Some(table);
        let mut columns = match heading {
            Heading::Names(names) => {
                self.headed_columns(table, &names[..names.len().min(WIDEST_TABLE)])
            }
            Heading::Width(width) => (0..width.min(WIDEST_TABLE))
                .map(|position| self.headless_column(table, position, width))
                .collect(),
        };
        if let (Heading::Names(_), false, Some(headers)) =
            (heading, self[table].in_result, &mut self.headers)
        {
            let columns = columns.iter().map(Node::planned).collect();
            headers.push(PlannedResult { columns });
        }
        // A table such as `salaries` is as much about people as `staff` is.
        let people_table = |name: &String| {
            matches!(
                self.detector.column("name", &[name]),
                ColumnClass::Personal(_)
            ) || self.detector.column(name, &[]).is_sure()
        };
        let may_be_people = |name: &String| {
            self.detector.column("name", &[name]) != ColumnClass::Harmless || people_table(name)
        };
        let named = String::from_utf8_lossy(&self[parent].name).into_owned();
        let may_list_people = !self[table].in_result
            && (self.plan.tables().iter().any(may_be_people) || people_table(&named));
        // A dump names the table even where its columns were cut off.
        let is_people = || self[parent].about_people || people_table(&named);
        let follows_people = matches!(heading, Heading::Width(_)) && is_people();
        self[table].about_people = follows_people
            || columns.iter().any(|column| column.marks_person)
            || !self[table].in_result && self.plan.tables().iter().any(people_table);
        columns.iter().for_each(|it| self[table].take_note_of(it));
        self[table].may_list_people = may_list_people;
        columns.push(self.blind(table));
        for (position, column) in columns.into_iter().enumerate() {
            let column = self.add(Node {
                position: Some(position),
                in_result: true,
                ..column
            });
            self[table].positions.push(column);
        }
        table
    }

    fn headed_columns(&mut self, table: Column, names: &[Vec<u8>]) -> Vec<Node> {
        let names: Vec<_> = names
            .iter()
            .map(|name| String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]))
            .collect();
        let has_names = |result: &PlannedResult| {
            let same = |(column, name): (&PlannedColumn, &str)| is_called(column, name.as_bytes());
            result.columns.len() == names.len()
                && result
                    .columns
                    .iter()
                    .zip(names.iter().map(AsRef::as_ref))
                    .all(same)
        };
        // Two results may share a name, as `products.name` and `customers.name` do.
        let mut alike = self
            .plan
            .results()
            .iter()
            .filter(|result| has_names(result));
        let own = alike.next().filter(|_| {
            alike.next().is_none()
                && !self[table].in_result
                && (self.unseen.first().is_some_and(|next| has_names(next))
                    || self.plan.results().iter().all(|result| width(result) > 0))
        });
        if !self[table].in_result {
            let fits = |result: &&PlannedResult| [0, names.len()].contains(&width(result));
            let seen = self
                .unseen
                .iter()
                .position(|result| has_names(result))
                .or_else(|| self.unseen.iter().position(fits));
            seen.inspect(|&index| self.mark_seen(index));
        }
        let prefix = shared_prefix(&names);
        let column = |(position, name): (usize, &str)| {
            let mut node = match own.map(|result| &result.columns[position]) {
                Some(PlannedColumn::Known { class, .. }) => self.node(table, name, Some(*class)),
                _ => self.classify(table, name, position, Some(names.len())),
            };
            if node.rule == Rule::Profile
                && let Some(stem) = prefix.and_then(|prefix| strip_prefix(name, prefix))
                && let class @ ColumnClass::Personal(_) = self.detector.column(stem, &[])
            {
                node = self.node(table, name, Some(class));
            }
            if name.is_empty() && node.rule == Rule::Profile {
                node.rule = Rule::Blind;
            }
            node
        };
        names
            .iter()
            .map(AsRef::as_ref)
            .enumerate()
            .map(column)
            .collect()
    }

    /// Where one result ends and the next begins cannot be seen, so the most suspect reading wins.
    fn headless_column(&self, table: Column, position: usize, width: usize) -> Node {
        let results = if self[table].in_result {
            &[]
        } else {
            self.plan.results()
        };
        // An export's own header says what its `*` stood for.
        let exports = self
            .plan
            .exports()
            .iter()
            .filter(|it| !self[table].in_result && it.columns.len() == width);
        let is_exported = exports.clone().next().is_some() && !self.plan.has_own_star();
        let readings = results
            .iter()
            .filter(|result| !is_exported || self::width(result) > 0)
            .chain(exports)
            .filter_map(|result| planned_at(result, position, width))
            .map(|column| match column {
                PlannedColumn::Known { name, class } => self.node(table, name, Some(*class)),
                PlannedColumn::Star => self.blind(table),
            });
        readings
            .max_by_key(|node| node.rule.rank())
            .unwrap_or_else(|| self.blind(table))
    }

    fn blind(&self, table: Column) -> Node {
        let rule = match (self[table].rule, self.plan.unexplained()) {
            (rule @ Rule::Whole(finding), _)
                if self[table].taint != Taint::Perhaps && !finding.is_tentative() =>
            {
                rule
            }
            (_, Some(finding)) => Rule::Unexplained(finding),
            _ if self[table].taint == Taint::Perhaps => Rule::Suspect,
            _ => Rule::Blind,
        };
        self.below(table, b"", rule)
    }
}

impl Node {
    fn planned(&self) -> PlannedColumn {
        let class = match self.rule {
            Rule::Whole(finding) | Rule::Unexplained(finding) => ColumnClass::Personal(finding),
            Rule::IfPerson(finding) => ColumnClass::IfPerson(finding),
            Rule::Harmless(_) => ColumnClass::Harmless,
            super::ALLOWED => ColumnClass::Allowed,
            _ => ColumnClass::Unknown,
        };
        let name = String::from_utf8_lossy(&self.name).into_owned();
        PlannedColumn::Known { name, class }
    }
}

/// The two or three letters that a legacy table puts before its names: `CMLNAM`, `CMFNAM`, `CMDOB`.
fn shared_prefix(names: &[impl AsRef<str>]) -> Option<&str> {
    let first = names.first()?.as_ref();
    let is_shared = |prefix: &&str| {
        let sharing = names
            .iter()
            .filter(|it| strip_prefix(it.as_ref(), prefix).is_some());
        sharing.count() >= 3.max(names.len() / 3)
    };
    [3, 2]
        .into_iter()
        .filter_map(|length| first.get(..length))
        .find(is_shared)
}

fn strip_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    name.strip_prefix(prefix).filter(|stem| stem.len() > 1)
}

pub fn is_called(column: &PlannedColumn, wanted: &[u8]) -> bool {
    matches!(column, PlannedColumn::Known { name, .. } if name.as_bytes().eq_ignore_ascii_case(wanted))
}

fn is_star(column: &PlannedColumn) -> bool {
    matches!(column, PlannedColumn::Star)
}

/// The number of a result's columns, or 0 if `*` leaves it open.
pub fn width(result: &PlannedResult) -> usize {
    if result.columns.iter().any(is_star) {
        0
    } else {
        result.columns.len()
    }
}

/// The column that `result` has at `position`, if its rows can be `row_width` wide.
fn planned_at(result: &PlannedResult, position: usize, row_width: usize) -> Option<&PlannedColumn> {
    let columns = &result.columns;
    let Some(first_star) = columns.iter().position(is_star) else {
        return columns.get(position).filter(|_| columns.len() == row_width);
    };
    let after_stars = columns.iter().rev().position(is_star)?;
    let from_end = row_width - position;
    (columns.len() <= row_width).then(|| match position {
        _ if position < first_star => &columns[position],
        _ if from_end <= after_stars => &columns[columns.len() - from_end],
        _ => &columns[first_star],
    })
}
