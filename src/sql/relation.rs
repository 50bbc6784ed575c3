//! The columns of a table, subquery or result, as far as they can be known without a schema.

use std::collections::BTreeSet;

use super::Header;
use super::flow::{Flow, Name, Origin, same};

/// The columns of a table, subquery or result.
#[derive(Clone, Default)]
pub struct Relation {
    pub columns: Vec<Column>,
}

#[derive(Clone)]
pub enum Column {
    One(Header, Flow),
    Star(Star),
}

/// Columns whose number and order are unknown.
#[derive(Clone, Default)]
pub struct Star {
    /// The tables or documents whose members the columns are.
    pub rows: BTreeSet<Origin>,
    /// Those among the columns that are known to hold something else.
    pub named: Vec<(Name, Flow)>,
    /// What may be in any of the others, whatever its name.
    pub anywhere: BTreeSet<Origin>,
}

impl Star {
    /// The members of a value.
    pub fn over(value: &Flow) -> Self {
        let mut star = Self::default();
        star.rows.extend(value.origins.iter().cloned());
        for record in &value.records {
            star.absorb(&record.fields);
        }
        star
    }

    /// Takes in the columns of `relation`, forgetting their order.
    pub fn absorb(&mut self, relation: &Relation) {
        for column in &relation.columns {
            match column {
                Column::One(header, flow) => {
                    if header.is_made_up() {
                        self.anywhere.extend(flow.flattened().origins);
                    }
                    self.named.push((header.name.clone(), flow.clone()));
                }
                Column::Star(star) => {
                    self.rows.extend(star.rows.iter().cloned());
                    self.named.extend(star.named.iter().cloned());
                    self.anywhere.extend(star.anywhere.iter().cloned());
                }
            }
        }
    }

    /// What a column that is not in `named` holds.
    pub fn member(&self, name: &str) -> Flow {
        let members = self.rows.iter().map(|row| row.descend(name));
        let origins: BTreeSet<Origin> = members.chain(self.anywhere.iter().cloned()).collect();
        let flow = Flow {
            origins,
            records: Vec::new(),
        };
        match flow.has_source() {
            true => flow,
            false => flow.and(Flow::column(name)),
        }
    }

    /// What a column holds whose name is unknown.
    pub fn any(&self) -> Flow {
        let unnamed = self.rows.iter().chain(&self.anywhere).cloned();
        let named = self.named.iter().map(|(_, flow)| flow.flattened());
        unnamed.map(Flow::from).chain(named).collect()
    }

    pub fn tables(&self) -> impl Iterator<Item = Name> {
        self.rows.iter().filter_map(|row| match row {
            Origin::Source { table, path } if path.is_empty() => table.clone(),
            _ => None,
        })
    }

    /// What the columns may hold that their names would not tell.
    pub fn unlabelled(&self) -> impl Iterator<Item = Origin> {
        let is_table = |row: &Origin| matches!(row, Origin::Source { path, .. } if path.is_empty());
        let documents = self.rows.iter().filter(move |row| !is_table(row));
        documents.chain(&self.anywhere).cloned()
    }
}

impl From<Star> for Relation {
    fn from(star: Star) -> Self {
        Self {
            columns: vec![Column::Star(star)],
        }
    }
}

impl FromIterator<Column> for Relation {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self {
            columns: columns.into_iter().collect(),
        }
    }
}

impl Column {
    pub fn named(name: &str, flow: Flow) -> Self {
        Self::One(Header::given(name), flow)
    }

    fn any(&self) -> Flow {
        match self {
            Self::One(_, flow) => flow.clone(),
            Self::Star(star) => star.any(),
        }
    }

    fn is_star(&self) -> bool {
        matches!(self, Self::Star(_))
    }

    fn add(&mut self, flow: Flow) {
        match self {
            Self::One(_, own) => own.add(flow),
            Self::Star(star) => {
                let flow = flow.flattened();
                for (_, own) in &mut star.named {
                    own.add(flow.clone());
                }
                star.anywhere.extend(flow.origins);
            }
        }
    }
}

impl Relation {
    /// A table of the database.
    pub fn table(name: &str) -> Self {
        let (table, path) = (Some(name.into()), Vec::new());
        Star::over(&Origin::Source { table, path }.into()).into()
    }

    pub fn size(&self) -> usize {
        let stars = self.stars().map(|s| 1 + s.rows.len() + s.anywhere.len());
        stars.chain(self.named().map(|(_, flow)| flow.size())).sum()
    }

    pub fn stars(&self) -> impl Iterator<Item = &Star> {
        self.columns.iter().filter_map(|column| match column {
            Column::Star(star) => Some(star),
            Column::One(..) => None,
        })
    }

    /// The columns that are known by name.
    pub fn named(&self) -> impl Iterator<Item = (&Name, &Flow)> {
        self.columns.iter().flat_map(|column| {
            let (one, many) = match column {
                Column::One(header, flow) => (Some((&header.name, flow)), &[][..]),
                Column::Star(star) => (None, &star.named[..]),
            };
            let many = many.iter().map(|(name, flow)| (name, flow));
            one.into_iter().chain(many)
        })
    }

    /// The column `name`, if the relation is known to have it.
    pub fn known(&self, name: &str) -> Option<Flow> {
        let matching = self.named().filter(|(own, _)| same(own, name));
        matching.map(|(_, flow)| flow.clone()).reduce(Flow::and)
    }

    /// The column `name`, if the relation may have it: within a star, or under a made-up name.
    pub fn possible(&self, name: &str) -> Option<Flow> {
        let columns = self.columns.iter().filter_map(|column| match column {
            Column::Star(star) => Some(star.member(name)),
            Column::One(header, flow) if header.may_be_called(name) => Some(flow.clone()),
            Column::One(..) => None,
        });
        columns.reduce(Flow::and)
    }

    pub fn column(&self, name: &str) -> Option<Flow> {
        self.known(name).or_else(|| self.possible(name))
    }

    /// All the columns in one value, as when a subquery stands for its only column.
    pub fn any(&self) -> Flow {
        self.columns.iter().map(Column::any).collect()
    }

    pub fn flattened(&self) -> Flow {
        self.any().flattened()
    }

    /// The same columns in an unknown order.
    pub fn unordered(&self) -> Star {
        let mut star = Star::default();
        star.absorb(self);
        star
    }

    /// What may be in the column at `position`.
    pub fn at(&self, position: usize) -> Flow {
        let first_star = self.columns.iter().position(Column::is_star);
        match first_star {
            Some(star) if star <= position => {
                self.columns[star..].iter().map(Column::any).collect()
            }
            _ => (self.columns.get(position).map(Column::any)).unwrap_or_default(),
        }
    }

    /// The relation under a column list, which may name only its first columns.
    pub fn renamed(self, names: &[&str]) -> Self {
        let first_star = self.columns.iter().position(Column::is_star);
        let replaced = names.len().min(first_star.unwrap_or(usize::MAX));
        let rename =
            |(position, name): (usize, &&str)| Column::named(name, self.at(position).called(name));
        let renamed: Vec<Column> = names.iter().enumerate().map(rename).collect();
        let rest = self.columns.into_iter().skip(replaced);
        renamed.into_iter().chain(rest).collect()
    }

    /// Adds `flow` to the column `name`, as an `UPDATE` does.
    pub fn assign(&mut self, name: &str, flow: Flow) {
        let flow = self.column(name).unwrap_or_default().and(flow);
        self.replace(name, name, flow);
    }

    /// Puts a new column in the place of `old`.
    pub fn replace(&mut self, old: &str, new: &str, flow: Flow) {
        let is_old = |column: &Column| matches!(column, Column::One(h, _) if same(&h.name, old));
        let position = self.columns.iter().position(is_old);
        match position.or_else(|| self.columns.iter().position(Column::is_star)) {
            Some(position) => match &mut self.columns[position] {
                Column::Star(star) => {
                    star.named.retain(|(name, _)| !same(name, old));
                    star.named.push((new.into(), flow));
                }
                column => *column = Column::named(new, flow),
            },
            None => self.columns.push(Column::named(new, flow)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.columns.retain_mut(|column| match column {
            Column::One(header, _) => !same(&header.name, name),
            Column::Star(star) => {
                star.named.retain(|(own, _)| !same(own, name));
                true
            }
        });
    }

    /// Rows of both relations, matched by position under the names of the first.
    pub fn union(mut self, other: &Self) -> Self {
        let pairs = || self.columns.iter().zip(&other.columns);
        let alike = self.columns.len() == other.columns.len()
            && pairs().all(|(left, right)| left.is_star() == right.is_star());
        if alike {
            for (left, right) in self.columns.iter_mut().zip(&other.columns) {
                match (left, right) {
                    // Tables that are joined whole are taken to have the same columns.
                    (Column::Star(left), Column::Star(right)) => {
                        for (name, flow) in &mut left.named {
                            flow.add(right.member(name));
                        }
                        left.absorb(&right.clone().into());
                    }
                    (left, right) => left.add(right.any()),
                }
            }
            return self;
        }
        // Columns line up from each end as far as the first star, and anyhow between.
        let fixed = |(left, right): &(&Column, &Column)| !left.is_star() && !right.is_star();
        let leading = pairs().take_while(fixed).count();
        let (left, right) = (&mut self.columns[..], &other.columns[..]);
        let from_end = left[leading..]
            .iter()
            .rev()
            .zip(right[leading..].iter().rev());
        let trailing = from_end.take_while(fixed).count();
        let between = &right[leading..right.len() - trailing];
        let between: Flow = between.iter().map(Column::any).collect();
        let width = left.len();
        for (position, column) in left.iter_mut().enumerate() {
            column.add(if position < leading {
                right[position].any()
            } else if width - position <= trailing {
                right[right.len() - (width - position)].any()
            } else {
                between.clone()
            });
        }
        self
    }

    /// Rows of both relations, matched by column name.
    pub fn union_by_name(mut self, other: &Self) -> Self {
        for column in &mut self.columns {
            if let Column::One(header, flow) = column {
                flow.add(other.column(&header.name).unwrap_or_default());
            }
        }
        for column in &other.columns {
            match column {
                Column::One(header, flow) => self.assign(&header.name, flow.clone()),
                Column::Star(_) => self.columns.push(column.clone()),
            }
        }
        self
    }
}
