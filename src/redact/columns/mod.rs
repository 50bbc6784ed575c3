//! The columns of one response, each with the rule for its cells. A name is classified once.

mod classify;
mod tables;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::evidence::{Evidence, is_uuid, is_wordy};
use super::pairing::{Pairing, pairing};
use super::special::Special;
use super::{Plan, PlannedColumn, PlannedResult};
use crate::bytes;
use crate::detect::{ColumnClass, Detector, Finding, Kind};
use crate::format::{Column, Familiarity};
use tables::{is_called, width};

/// Past these, a key is classified each time it is met instead of being remembered.
const MOST_COLUMNS: usize = 16_384;
const MOST_SIBLINGS: usize = 4096;
const LONGEST_NAME: usize = 256;

/// How the cells of a column are treated, from the least suspect to the most.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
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
    Special(Special),
    IfPerson(Finding),
    Whole(Finding),
}

impl Rule {
    pub fn rank(self) -> u8 {
        match self {
            Self::Scan(_) | Self::Harmless(_) => 0,
            Self::Special(Special::DatePart) => 8,
            Self::Profile | Self::Special(_) => 1,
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
    /// A column below it marks a person.
    holds_people: bool,
    /// A column below it is a birth date by its name.
    holds_birth: bool,
    /// Its next value may show that the rule needs changing.
    pub on_trial: bool,
    /// It is named after a day or a month, or lies inside a birth date.
    pub may_be_date_part: bool,
    pub is_named_harmless: bool,
    pub evidence: Box<Evidence>,
    /// The table that this column lies in.
    pub table: Option<Column>,
    /// No more values will come: a closed table, or a column that is not remembered.
    pub closed: bool,
    /// On a table: its rows are plainly about people. On its parent: so are the next ones with no header.
    pub about_people: bool,
    /// On a table: it has a name, which is not that of a table of things.
    pub may_list_people: bool,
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
    /// Notes what a column below this one says of their record.
    fn take_note_of(&mut self, below: &Self) {
        self.holds_people |= below.marks_person;
        self.holds_birth |= matches!(below.rule, Rule::Whole(it) if it.kind == Kind::Dob);
    }

    fn new(name: &[u8], rule: Rule) -> Self {
        Self {
            name: name.into(),
            rule,
            key_rule: KeyRule::Label,
            is_key: false,
            marks_person: matches!(rule, Rule::Whole(finding) if finding.kind.marks_person() && !finding.is_tentative()),
            holds_people: false,
            holds_birth: false,
            on_trial: matches!(rule, Rule::Whole(_)),
            may_be_date_part: false,
            is_named_harmless: false,
            evidence: Box::default(),
            table: None,
            closed: false,
            about_people: false,
            may_list_people: false,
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

pub const ALLOWED: Rule = Rule::Scan("on the allowlist");

pub struct Columns<'a> {
    detector: &'a Detector,
    plan: &'a Plan,
    nodes: Vec<Node>,
    free: Vec<Column>,
    words: FxHashMap<Box<[u8]>, (ColumnClass, Familiarity)>,
    /// The planned results that have not yet shown up with labels, and their widths.
    unseen: Vec<&'a PlannedResult>,
    pub expected_widths: Vec<usize>,
    /// The tables that have shown a header, if anyone asks.
    pub headers: Option<Vec<PlannedResult>>,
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
            headers: None,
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
    #[inline(always)]
    pub fn child(&mut self, parent: Column, name: &[u8]) -> (Column, bool) {
        if let Some(next) = self[parent]
            .latest_child
            .and_then(|latest| self[latest].follower)
            && bytes::are_equal(&self[next].name, name)
        {
            self[parent].latest_child = Some(next);
            return (next, true);
        }
        self.find_child(parent, name)
    }

    #[inline(never)]
    fn find_child(&mut self, parent: Column, name: &[u8]) -> (Column, bool) {
        let name = if is_data(name) { &[] } else { name };
        let child = match self[parent].children.get(name) {
            Some(&child) => child,
            None => {
                let node = self.key_node(parent, name);
                self[parent].take_note_of(&node);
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

    /// What a column's values have shown it to be.
    pub fn profiled(&self, column: Column) -> Option<Finding> {
        let node = &self[column];
        match node.rule == Rule::Profile && node.parent.is_some_and(|it| self[it].holds_people) {
            true => node.evidence.profile.verdict_among_people(),
            false => node.evidence.profile.verdict(),
        }
    }

    /// Whether a column of unknown name is in people's records that have no birth date otherwise.
    pub fn may_be_birth(&self, column: Column) -> bool {
        let parent = self[column].parent.map(|parent| &self[parent]);
        self[column].rule == Rule::Profile
            && parent.is_some_and(|it| it.holds_people && !it.holds_birth)
    }

    /// Whether a table's rows are people's, and the SQL or a dump names no other kind of table.
    pub fn lists_people(&self, table: Column) -> bool {
        self[table].about_people && self[table].may_list_people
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
            || self.plan.has_label(name)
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
