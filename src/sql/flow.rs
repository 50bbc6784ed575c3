//! The values that lineage computes with: the set of things that may flow into one cell.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::relation::Relation;

/// A name as written, without its quotes.
pub type Name = Rc<str>;

/// Of a longer path into a document, the keys in the middle are forgotten.
const MAX_PATH: usize = 6;
/// Beyond these, records lose their labels and flow whole.
const MAX_RECORDS: usize = 16;
const MAX_RECORD_DEPTH: usize = 12;

/// One thing that a value is made from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Origin {
    /// A column and then the keys followed inside it. An empty path is any column of the table.
    Source {
        table: Option<Name>,
        path: Vec<Name>,
    },
    /// A name that the value was given on its way, as an alias or by a function.
    Called(Name),
    /// A constant in the SQL.
    Literal(Name),
    /// A document that is printed with its keys, which speak for its values.
    Document,
}

impl Origin {
    pub(super) fn is_source(&self) -> bool {
        matches!(self, Self::Source { .. })
    }

    /// The origin of what is found under `key`.
    pub(super) fn descend(&self, key: &str) -> Self {
        let Self::Source { table, path } = self else {
            return self.clone();
        };
        let mut path = path.clone();
        if path.len() == MAX_PATH {
            path.remove(MAX_PATH / 2);
        }
        path.push(key.into());
        let table = table.clone();
        Self::Source { table, path }
    }
}

pub fn same(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right)
        || !left.is_ascii() && left.to_lowercase() == right.to_lowercase()
}

/// Everything that may be in a value. Nothing flows into a count or a comparison.
#[derive(Clone, Default)]
pub struct Flow {
    pub origins: BTreeSet<Origin>,
    pub records: Vec<Record>,
}

/// A whole row or a built object, within a value.
#[derive(Clone)]
pub struct Record {
    pub fields: Rc<Relation>,
    /// Printed with its field names, as JSON is and a row tuple is not.
    pub labelled: bool,
    /// The origins of all the fields together.
    pub origins: Rc<BTreeSet<Origin>>,
    depth: usize,
}

impl From<Origin> for Flow {
    fn from(origin: Origin) -> Self {
        Self {
            origins: BTreeSet::from([origin]),
            records: Vec::new(),
        }
    }
}

impl FromIterator<Flow> for Flow {
    fn from_iter<I: IntoIterator<Item = Flow>>(flows: I) -> Self {
        flows.into_iter().fold(Self::default(), Self::and)
    }
}

impl Flow {
    /// A column known by nothing but its name.
    pub fn column(name: &str) -> Self {
        let (table, path) = (None, vec![name.into()]);
        Origin::Source { table, path }.into()
    }

    pub fn record(fields: Relation, labelled: bool) -> Self {
        let origins = fields.flattened().origins;
        let inner = fields.named().flat_map(|(_, flow)| &flow.records);
        let depth = 1 + inner.map(|record| record.depth).max().unwrap_or(0);
        if depth > MAX_RECORD_DEPTH {
            return fields.flattened();
        }
        let record = Record {
            fields: Rc::new(fields),
            labelled,
            origins: Rc::new(origins),
            depth,
        };
        Self {
            origins: BTreeSet::new(),
            records: vec![record],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty() && self.records.is_empty()
    }

    /// A measure of the work it takes to copy or flatten.
    pub fn size(&self) -> usize {
        let records = self.records.iter();
        let inner = records.map(|record| record.origins.len() + record.fields.columns.len());
        1 + self.origins.len() + inner.sum::<usize>()
    }

    pub fn and(mut self, mut other: Self) -> Self {
        if self.origins.len() < other.origins.len() {
            std::mem::swap(&mut self.origins, &mut other.origins);
        }
        self.origins.extend(other.origins);
        for record in other.records {
            let is_same = |known: &Record| {
                Rc::ptr_eq(&known.fields, &record.fields) && known.labelled == record.labelled
            };
            if self.records.len() == MAX_RECORDS {
                self.origins.extend(record.origins.iter().cloned());
            } else if !self.records.iter().any(is_same) {
                self.records.push(record);
            }
        }
        self
    }

    pub fn add(&mut self, other: Self) {
        *self = std::mem::take(self).and(other);
    }

    /// The value after something that may strip or mangle its labels.
    pub fn flattened(&self) -> Self {
        let inner = self.records.iter().flat_map(|record| &*record.origins);
        Self {
            origins: self.origins.iter().chain(inner).cloned().collect(),
            records: Vec::new(),
        }
    }

    /// The value as JSON, in which rows show their column names.
    pub fn labelled(mut self) -> Self {
        for record in &mut self.records {
            record.labelled = true;
        }
        self
    }

    /// The value under a new name, which may itself tell what it is.
    pub fn called(mut self, name: &str) -> Self {
        let named_so = |origin: &Origin| {
            matches!(origin, Origin::Source { path, .. }
                if path.last().is_some_and(|last| same(last, name)))
        };
        if !self.is_empty() && !self.origins.iter().any(named_so) {
            self.origins.insert(Origin::Called(name.into()));
        }
        self
    }

    /// The member `key` of a document or row.
    pub fn field(&self, key: &str) -> Self {
        let mut flow = Self::default();
        for origin in &self.origins {
            flow.origins.insert(origin.descend(key));
        }
        if flow.literals().next().is_some() {
            flow.origins.insert(Origin::Called(key.into()));
        }
        for record in &self.records {
            flow.add(record.fields.column(key).unwrap_or_else(|| {
                // Perhaps the record was merged with a document, or has keys that were made up.
                let whole = record.origins.iter().cloned().map(Self::from);
                whole.collect()
            }));
        }
        flow
    }

    pub fn literals(&self) -> impl Iterator<Item = &Name> {
        self.origins.iter().filter_map(|origin| match origin {
            Origin::Literal(text) => Some(text),
            _ => None,
        })
    }

    pub fn has_source(&self) -> bool {
        !self.records.is_empty() || self.origins.iter().any(Origin::is_source)
    }
}
