//! The columns of one response, each with the rule for its cells. A name is classified once.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::evidence::{Evidence, is_uuid, is_wordy};
use super::pairing::{Pairing, is_wrapper, pairing};
use super::{Plan, PlannedColumn, PlannedResult};
use crate::detect::{ColumnClass, Detector, Finding, Kind, guess};
use crate::format::{Column, Familiarity, Heading};

/// Past these, a key is classified each time it is met instead of being remembered.
const MOST_COLUMNS: usize = 16_384;
const MOST_SIBLINGS: usize = 4096;
const LONGEST_NAME: usize = 256;
const CONTEXT_DEPTH: usize = 3;
/// A name in a legacy code page could say anything.
const UNREADABLE: Finding = Finding::new(Kind::Unlabelled, "column name is not UTF-8");

/// How the cells of a column are treated, from the least suspect to the most.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rule {
    /// Only matches inside a value are masked. The text says why.
    Scan(&'static str),
    /// Only evident matches are masked, so names of things and places stay.
    Harmless(&'static str),
    /// The column's first values will decide.
    Profile,
    /// Another cell of the row may name the field that this one is the value of.
    Paired,
    /// There is no header, so values are judged by their looks if the rows are about people.
    Blind,
    /// The same, where they are known to be.
    Suspect,
    /// The SQL could not be followed, and names a personal column.
    Unexplained(Finding),
    /// An error message quotes the value.
    Quoted,
    IfPerson(Finding),
    Whole(Finding),
}

impl Rule {
    pub fn rank(self) -> u8 {
        match self {
            Self::Scan(_) | Self::Harmless(_) => 0,
            Self::Profile => 1,
            Self::Paired => 2,
            Self::Blind => 3,
            Self::Suspect | Self::Unexplained(_) | Self::Quoted => 4,
            Self::IfPerson(_) => 5,
            // By how much a value may look like anything and still be one.
            Self::Whole(finding) if finding.is_tentative() => 6,
            Self::Whole(Finding {
                kind: Kind::Name | Kind::Email,
                ..
            }) => 7,
            Self::Whole(finding) if is_wordy(finding.kind) => 9,
            Self::Whole(_) => 8,
        }
    }
}

/// Whether a key is itself data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyRule {
    Label,
    Scan,
    Whole(Finding),
}

pub struct Node {
    pub name: Box<[u8]>,
    pub rule: Rule,
    pub key_rule: KeyRule,
    pub is_key: bool,
    pub marks_person: bool,
    pub evidence: Box<Evidence>,
    /// The table that this column lies in.
    pub table: Option<Column>,
    /// No more values will come: a closed table, or a column that is not remembered.
    pub closed: bool,
    /// On a table: its rows are plainly about people. On its parent: so are the next ones with no header.
    pub about_people: bool,
    pub position: Option<usize>,
    /// Keys below a result's column are inside a value, which the SQL does not describe.
    in_result: bool,
    /// The SQL says that all below is, or may be, personal.
    taint: Taint,
    pub parent: Option<Column>,
    children: FxHashMap<Box<[u8]>, Column>,
    /// On a table: its columns, and one more for cells past the last.
    pub positions: Vec<Column>,
    /// The child met last, and the sibling that followed this one last time. Rows repeat their
    /// keys in order, so one comparison usually finds a key.
    latest_child: Option<Column>,
    follower: Option<Column>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Taint {
    None,
    /// The output's one column is personal, but this may be an envelope around it.
    Perhaps,
    Certain(Finding),
}

impl Node {
    fn new(name: &[u8], rule: Rule) -> Self {
        Self {
            name: name.into(),
            rule,
            key_rule: KeyRule::Label,
            is_key: false,
            marks_person: matches!(rule, Rule::Whole(finding) if finding.kind.marks_person() && !finding.is_tentative()),
            evidence: Box::default(),
            table: None,
            closed: false,
            about_people: false,
            position: None,
            in_result: false,
            taint: Taint::None,
            parent: None,
            children: FxHashMap::default(),
            positions: Vec::new(),
            latest_child: None,
            follower: None,
        }
    }
}

pub struct Columns<'a> {
    detector: &'a Detector,
    plan: &'a Plan,
    nodes: Vec<Node>,
    free: Vec<Column>,
    words: FxHashMap<Box<[u8]>, (ColumnClass, Familiarity)>,
    /// The planned results that have not yet shown up with labels, and their widths.
    unseen: Vec<&'a PlannedResult>,
    pub expected_widths: Vec<usize>,
}

impl Index<Column> for Columns<'_> {
    type Output = Node;

    #[inline]
    fn index(&self, column: Column) -> &Node {
        &self.nodes[column.0 as usize]
    }
}

impl IndexMut<Column> for Columns<'_> {
    #[inline]
    fn index_mut(&mut self, column: Column) -> &mut Node {
        &mut self.nodes[column.0 as usize]
    }
}

impl<'a> Columns<'a> {
    pub fn new(detector: &'a Detector, plan: &'a Plan) -> Self {
        let unseen: Vec<_> = plan.results().iter().collect();
        let mut expected_widths: Vec<_> = unseen.iter().map(|result| width(result)).collect();
        expected_widths.extend(plan.unexplained().map(|_| 0));
        Self {
            detector,
            plan,
            nodes: Vec::new(),
            free: Vec::new(),
            words: FxHashMap::default(),
            unseen,
            expected_widths,
        }
    }

    /// The column of values with no label. In a query's output they may be those of its one column.
    pub fn root(&mut self, is_output: bool) -> Column {
        let sole = self
            .plan
            .results()
            .iter()
            .find_map(|result| match result.columns[..] {
                [
                    PlannedColumn::Known {
                        class: ColumnClass::Personal(finding),
                        ..
                    },
                ] if is_output => Some(finding),
                _ => None,
            });
        let taint = if sole.is_some() {
            Taint::Perhaps
        } else {
            Taint::None
        };
        self.add(Node {
            taint,
            ..Node::new(b"", sole.map_or(Rule::Profile, Rule::Whole))
        })
    }

    pub fn quoted_by_error(&mut self) -> Column {
        self.add(Node {
            in_result: true,
            ..Node::new(b"", Rule::Quoted)
        })
    }

    /// The column of a key, and whether it is remembered. If it is not, the caller must release it.
    #[inline]
    pub fn child(&mut self, parent: Column, name: &[u8]) -> (Column, bool) {
        if let Some(next) = self[parent]
            .latest_child
            .and_then(|latest| self[latest].follower)
            && *self[next].name == *name
        {
            self[parent].latest_child = Some(next);
            return (next, true);
        }
        self.find_child(parent, name)
    }

    fn find_child(&mut self, parent: Column, name: &[u8]) -> (Column, bool) {
        let name = if is_data(name) { &[] } else { name };
        let child = match self[parent].children.get(name) {
            Some(&child) => child,
            None => {
                let node = self.key_node(parent, name);
                let full = self[parent].children.len() >= MOST_SIBLINGS
                    || self.nodes.len() - self.free.len() >= MOST_COLUMNS;
                if full {
                    return (
                        self.add(Node {
                            closed: true,
                            ..node
                        }),
                        false,
                    );
                }
                let child = self.add(node);
                self[parent].children.insert(name.into(), child);
                child
            }
        };
        if let Some(latest) = self[parent].latest_child.replace(child) {
            self[latest].follower = Some(child);
        }
        (child, true)
    }

    fn key_node(&mut self, parent: Column, name: &[u8]) -> Node {
        let position = self[parent].children.len();
        let mut node = if name.is_empty() {
            // SQL Server gives an expression no name, and an id used as a key says nothing.
            match self.plan.column("", position, None) {
                Some(ColumnClass::Personal(_)) if !self[parent].in_result => {
                    self.classify(parent, "", position, None)
                }
                _ => self.transparent(parent),
            }
        } else {
            self.classify(parent, &String::from_utf8_lossy(name), position, None)
        };
        node.name = name.into();
        let mut matches = Vec::new();
        self.detector.find(name, &mut matches);
        if name.is_empty() || !matches.is_empty() {
            node.key_rule = KeyRule::Scan;
        } else if (self[parent].taint != Taint::None
            || self[parent].marks_person && name[0].is_ascii_uppercase())
            && self.familiarity(name) == Familiarity::Strange
            && !self.expects_name(name)
        {
            node.key_rule = guess(name).map_or(KeyRule::Label, KeyRule::Whole);
        }
        if self.unseen.len() == 1 && node.in_result && !self[parent].in_result {
            self.mark_seen(0);
        }
        node
    }

    /// A column that only stands between its parent and the parent's values.
    fn transparent(&self, parent: Column) -> Node {
        let above = &self[parent];
        let rule = if above.rule == Rule::Blind {
            Rule::Profile
        } else {
            above.rule
        };
        Node {
            in_result: above.in_result,
            taint: above.taint,
            ..self.below(parent, b"", rule)
        }
    }

    fn below(&self, parent: Column, name: &[u8], rule: Rule) -> Node {
        let above = &self[parent];
        Node {
            parent: Some(parent),
            table: above.table,
            closed: above.closed,
            ..Node::new(name, rule)
        }
    }

    fn classify(&self, parent: Column, name: &str, position: usize, width: Option<usize>) -> Node {
        let planned = self.plan.column(name, position, width).filter(|class| {
            !self[parent].in_result
                || matches!(class, ColumnClass::Personal(_)) && self.expects_name(name.as_bytes())
        });
        self.node(parent, name, planned)
    }

    /// The column called `name`, of which the SQL says `planned`.
    fn node(&self, parent: Column, name: &str, planned: Option<ColumnClass>) -> Node {
        let above = &self[parent];
        let unreadable = name
            .contains(char::REPLACEMENT_CHARACTER)
            .then_some(ColumnClass::Personal(UNREADABLE));
        let class = planned
            .or(unreadable)
            .unwrap_or_else(|| self.class_in_context(parent, name));
        let pairing = pairing(name);
        let is_key_of_value =
            above.parent.is_some() && above.table != Some(parent) && planned.is_none();
        let only_wraps = is_key_of_value && class != ColumnClass::Allowed && is_wrapper(name);
        let rule = match (class, above.taint, above.rule) {
            (_, _, rule @ (Rule::Whole(_) | Rule::IfPerson(_))) if only_wraps => rule,
            (ColumnClass::Personal(finding), ..)
                if finding.is_tentative() && pairing == Pairing::Value =>
            {
                Rule::Paired
            }
            (ColumnClass::Personal(finding), ..) => Rule::Whole(finding),
            (_, _, Rule::Paired) if only_wraps => Rule::Paired,
            (ColumnClass::Allowed, ..) => Rule::Scan("on the allowlist"),
            (ColumnClass::Harmless, ..) if planned.is_some() && pairing != Pairing::Value => {
                Rule::Harmless("harmless by its SQL")
            }
            (ColumnClass::Unknown | ColumnClass::IfPerson(_), Taint::Certain(finding), _) => {
                Rule::Whole(finding)
            }

            (ColumnClass::Unknown | ColumnClass::IfPerson(_), Taint::Perhaps, _)
                if planned.is_none() =>
            {
                Rule::Suspect
            }
            (ColumnClass::Unknown | ColumnClass::IfPerson(_), ..)
                if let Some(finding) = self.plan.unexplained() =>
            {
                Rule::Unexplained(finding)
            }
            (ColumnClass::IfPerson(finding), ..) => Rule::IfPerson(finding),
            _ if pairing == Pairing::Value => Rule::Paired,
            (ColumnClass::Harmless, ..) => Rule::Harmless("harmless by its name"),
            (ColumnClass::Unknown, ..) => Rule::Profile,
        };
        let taint = match planned {
            Some(ColumnClass::Personal(finding)) => Taint::Certain(finding),
            Some(_) => Taint::None,
            None => above.taint,
        };
        Node {
            is_key: pairing == Pairing::Key
                && (!matches!(rule, Rule::Whole(_)) || name.eq_ignore_ascii_case("name")),
            in_result: above.in_result || planned.is_some(),
            taint,
            ..self.below(parent, name.as_bytes(), rule)
        }
    }

    /// The class of a name under the keys around it, or in the tables that `*` selected.
    fn class_in_context(&self, parent: Column, name: &str) -> ColumnClass {
        let ancestors = std::iter::successors(Some(parent), |&column| self[column].parent);
        let named = ancestors
            .take(4 * CONTEXT_DEPTH)
            .map(|column| &self[column].name)
            .filter(|name| !name.is_empty() && !name.contains(&b'('));
        let keys: Vec<_> = named
            .take(CONTEXT_DEPTH)
            .map(|name| String::from_utf8_lossy(name))
            .collect();
        let keys: Vec<&str> = keys.iter().map(AsRef::as_ref).collect();
        let by_keys = self.detector.column(name, &keys);
        if self[parent].in_result || matches!(by_keys, ColumnClass::Personal(_)) {
            return by_keys;
        }
        let by_tables = self
            .plan
            .tables()
            .iter()
            .map(|table| self.detector.column(name, &[table]));
        by_tables
            .max_by_key(|&class| suspicion(class))
            .unwrap_or(by_keys)
    }

    pub fn open_table(&mut self, parent: Column, heading: Heading) -> Column {
        let node = Node {
            closed: false,
            ..self.transparent(parent)
        };
        let table = self.add(node);
        self[table].table = Some(table);
        let mut columns = match heading {
            Heading::Names(names) => self.headed_columns(table, names),
            Heading::Width(width) => (0..width)
                .map(|position| self.headless_column(table, position, width))
                .collect(),
        };
        let people_table = |name: &String| {
            matches!(
                self.detector.column("name", &[name]),
                ColumnClass::Personal(_)
            )
        };
        let follows_people = matches!(heading, Heading::Width(_)) && self[parent].about_people;
        self[table].about_people = follows_people
            || columns.iter().any(|column| column.marks_person)
            || !self[table].in_result && self.plan.tables().iter().any(people_table);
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
        let column = |(position, name): (usize, &str)| {
            let mut node = match own.map(|result| &result.columns[position]) {
                Some(PlannedColumn::Known { class, .. }) => self.node(table, name, Some(*class)),
                _ => self.classify(table, name, position, Some(names.len())),
            };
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
        let readings = results
            .iter()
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
            (rule @ Rule::Whole(_), _) if self[table].taint != Taint::Perhaps => rule,
            (_, Some(finding)) => Rule::Unexplained(finding),
            _ if self[table].taint == Taint::Perhaps => Rule::Suspect,
            _ => Rule::Blind,
        };
        self.below(table, b"", rule)
    }

    pub fn more_suspect(&self, likelier: Column, other: Column) -> Column {
        if self[other].rule.rank() > self[likelier].rule.rank() {
            other
        } else {
            likelier
        }
    }

    fn mark_seen(&mut self, index: usize) {
        self.unseen.remove(index);
        self.expected_widths.remove(index);
    }

    pub fn expects_name(&self, name: &[u8]) -> bool {
        self.plan
            .results()
            .iter()
            .flat_map(|result| &result.columns)
            .any(|column| is_called(column, name))
            || self.plan.has_key(name)
    }

    /// The class of a word that may be a label, with no context.
    pub fn class_of(&mut self, name: &[u8]) -> ColumnClass {
        self.word(name).0
    }

    fn word(&mut self, name: &[u8]) -> (ColumnClass, Familiarity) {
        if name.len() > LONGEST_NAME {
            return (ColumnClass::Unknown, Familiarity::Strange);
        }
        if let Some(&known) = self.words.get(name) {
            return known;
        }
        if self.words.len() >= MOST_SIBLINGS {
            self.words.clear();
        }
        let class = self.detector.column(&String::from_utf8_lossy(name), &[]);
        let known = (class, self.weigh_word(name, class));
        self.words.insert(name.into(), known);
        known
    }

    pub fn familiarity(&mut self, name: &[u8]) -> Familiarity {
        self.word(name).1
    }

    fn weigh_word(&self, name: &[u8], class: ColumnClass) -> Familiarity {
        match class {
            ColumnClass::Personal(_) | ColumnClass::IfPerson(_) => Familiarity::Telling,
            _ if self.expects_name(name) => Familiarity::Telling,
            ColumnClass::Harmless | ColumnClass::Allowed => Familiarity::Known,
            _ if str::from_utf8(name).is_err() => Familiarity::Known,
            ColumnClass::Unknown if pairing(&String::from_utf8_lossy(name)) != Pairing::None => {
                Familiarity::Known
            }
            ColumnClass::Unknown => Familiarity::Strange,
        }
    }

    /// A column as messages name it. A name that is itself data is not shown.
    pub fn describe(&self, column: Column) -> String {
        let node = &self[column];
        let mut matches = Vec::new();
        self.detector.find(&node.name, &mut matches);
        match (node.position, node.parent) {
            _ if !node.name.is_empty() && node.key_rule == KeyRule::Label && matches.is_empty() => {
                String::from_utf8_lossy(&node.name).into_owned()
            }
            (Some(position), _) => format!("#{}", position + 1),
            (None, Some(parent)) if !self[parent].name.is_empty() => {
                format!("{}.*", self.describe(parent))
            }
            _ if node.rule == Rule::Quoted => "(error)".to_owned(),
            _ => "(text)".to_owned(),
        }
    }

    fn add(&mut self, node: Node) -> Column {
        if let Some(column) = self.free.pop() {
            self[column] = node;
            return column;
        }
        self.nodes.push(node);
        Column(self.nodes.len() as u32 - 1)
    }

    /// Forgets a column that no cell refers to any more, and all below it.
    pub fn release(&mut self, column: Column) {
        let mut next = self.free.len();
        self.free.push(column);
        while let Some(&column) = self.free.get(next) {
            let node = &mut self.nodes[column.0 as usize];
            self.free.extend(
                node.children
                    .drain()
                    .map(|(_, child)| child)
                    .chain(node.positions.drain(..)),
            );
            next += 1;
        }
    }
}

fn suspicion(class: ColumnClass) -> u8 {
    match class {
        ColumnClass::Harmless | ColumnClass::Allowed => 0,
        ColumnClass::Unknown => 1,
        ColumnClass::IfPerson(_) => 2,
        ColumnClass::Personal(Finding {
            kind: Kind::Custom(_),
            ..
        }) => 4,
        ColumnClass::Personal(_) => 3,
    }
}

/// A key that is an id, a date or an address rather than a label.
fn is_data(key: &[u8]) -> bool {
    let digits = key.iter().filter(|byte| byte.is_ascii_digit()).count();
    let address = key
        .iter()
        .skip(1)
        .skip_while(|&&byte| byte != b'@')
        .any(|&byte| byte == b'.');
    key.len() > LONGEST_NAME
        || digits == key.len()
        || digits > 4 && digits * 2 >= key.len()
        || address
        || is_uuid(key)
}

fn is_called(column: &PlannedColumn, wanted: &[u8]) -> bool {
    matches!(column, PlannedColumn::Known { name, .. } if name.as_bytes().eq_ignore_ascii_case(wanted))
}

fn is_star(column: &PlannedColumn) -> bool {
    matches!(column, PlannedColumn::Star)
}

/// The number of a result's columns, or 0 if `*` leaves it open.
fn width(result: &PlannedResult) -> usize {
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
