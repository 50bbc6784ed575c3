//! SQL lineage: from a query to the source columns behind each output column.
//!
//! There is no schema to consult, so a name that could belong to two tables belongs to both, and
//! a construct whose meaning is unknown passes on everything it is given. A script is read one
//! statement at a time; one that cannot be followed is reported with the names in it. Nothing
//! here knows what is personal.

mod crosstab;
mod definitions;
mod dialect;
mod expression;
mod files;
mod flow;
mod from;
mod function;
mod header;
mod limits;
mod literal;
mod outline;
mod parse;
mod query;
mod relation;
mod scope;
mod split;
mod statement;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeSet;
use std::rc::Rc;

pub use definitions::defined_columns;
pub use dialect::Dialect;
pub use files::{Files, files};
pub use flow::{Name, Origin};
pub use header::Header;
pub use limits::Limit;
pub use literal::{Unquotable, fill_literals, replace_markers};
pub use outline::outlines;
pub use words::starts_like_sql;

use flow::Flow;
use limits::{MAX_PARSED_BYTES, MAX_STATEMENT_BYTES};
use relation::{Column, Relation};
use scope::Tracer;

/// What a script will print, and where it comes from.
#[derive(Default, Debug)]
pub struct Lineage {
    /// The columns of each statement that returns rows, in order.
    pub results: Vec<Vec<Output>>,
    /// Labels that are printed without a known position: the keys of JSON that the query builds,
    /// and columns renamed within a `*`.
    pub keys: Vec<(Name, Vec<Origin>)>,
    /// Tables whose columns are printed under their own names.
    pub star_tables: Vec<Name>,
    /// What a pivot prints as the names of its columns.
    pub pivoted: Vec<Origin>,
    /// Every name in the script.
    pub named: Names,
    /// The names in statements that could not be followed.
    pub unfollowed: Names,
    /// One of those statements had too many names to list them all.
    pub has_unlisted_names: bool,
    /// The first bound that kept a statement from being followed.
    pub limit: Option<Limit>,
}

/// One item of a result.
#[derive(Debug)]
pub enum Output {
    Column {
        header: Header,
        origins: Vec<Origin>,
    },
    /// Any number of columns. `origins` may reach any of them under a name that does not say so.
    Star { origins: Vec<Origin> },
}

/// Words of SQL text, found without parsing it.
#[derive(Default, Debug)]
pub struct Names {
    pub columns: BTreeSet<String>,
    pub tables: BTreeSet<String>,
}

impl Lineage {
    /// Follows `scripts`, which run one after another on one connection.
    pub fn of(scripts: &[impl AsRef<str>], dialect: Option<Dialect>) -> Self {
        let mut lineage = Self::default();
        let mut tracer = Tracer::new(dialect);
        let mut allowance = MAX_PARSED_BYTES;
        for script in scripts {
            for statement in split::statements(script.as_ref(), dialect) {
                lineage.add(statement, &mut tracer, &mut allowance);
            }
        }
        lineage.star_tables.sort();
        lineage.star_tables.dedup();
        lineage
    }

    fn add(&mut self, statement: split::Statement<'_>, tracer: &mut Tracer, allowance: &mut usize) {
        let text = statement.text;
        if let Some(arguments) = text.strip_prefix("\\crosstabview") {
            return self.add_crosstab(arguments);
        }
        if words::is_silent(text) {
            self.named.add_outside_strings(text);
            return;
        }
        self.named.add(text);
        // A chain such as `a || b || …` is as deep as it is long, and is dropped by recursion.
        let stack = (4 << 20) + 256 * text.len().min(MAX_STATEMENT_BYTES);
        let results = stacker::maybe_grow(stack, stack, || {
            let parsed = parse::statements(text, tracer.dialect, allowance);
            self.limit = self.limit.or(parsed.as_ref().err().copied());
            tracer.follow(&parsed.ok()??)
        });
        match results {
            Some(results) if !statement.reshaped => {
                results.iter().for_each(|result| self.add_result(result));
            }
            _ => self.add_unfollowed(text),
        }
    }

    fn add_unfollowed(&mut self, text: &str) {
        let mut names = Names::default();
        names.add(text);
        self.has_unlisted_names |= names.is_full();
        if text.contains('*') {
            let tables = names.tables.iter().map(|table| Name::from(&**table));
            self.star_tables.extend(tables);
        }
        self.unfollowed.columns.extend(names.columns);
        self.unfollowed.tables.extend(names.tables);
        if words::may_return_rows(text) {
            let origins = Vec::new();
            self.results.push(vec![Output::Star { origins }]);
        }
    }

    fn add_result(&mut self, result: &Relation) {
        let mut seen = BTreeSet::new();
        let outputs = result.columns.iter().map(|column| match column {
            Column::One(header, flow) => Output::Column {
                header: header.clone(),
                origins: self.printed(flow, &mut seen),
            },
            Column::Star(star) => Output::Star {
                origins: self.printed_star(star, &mut seen),
            },
        });
        let outputs = outputs.collect();
        self.results.push(outputs);
    }

    /// The origins that a printed value shows without a label. What has a label goes to `keys`.
    fn printed(&mut self, flow: &Flow, seen: &mut BTreeSet<*const Relation>) -> Vec<Origin> {
        let mut origins: Vec<Origin> = flow.origins.iter().cloned().collect();
        for record in &flow.records {
            if !record.labelled {
                origins.extend(record.origins.iter().cloned());
                continue;
            }
            origins.push(Origin::Document);
            let first_visit = seen.insert(Rc::as_ptr(&record.fields));
            for field in &record.fields.columns {
                match field {
                    Column::One(header, flow) if header.is_made_up() => {
                        origins.extend(flow.flattened().origins);
                    }
                    Column::One(header, flow) if first_visit => {
                        let key = (header.name.clone(), self.printed(flow, seen));
                        self.keys.push(key);
                    }
                    Column::One(..) => {}
                    Column::Star(star) if first_visit => {
                        origins.extend(self.printed_star(star, seen));
                    }
                    Column::Star(star) => origins.extend(star.unlabelled()),
                }
            }
        }
        origins
    }

    fn printed_star(
        &mut self,
        star: &relation::Star,
        seen: &mut BTreeSet<*const Relation>,
    ) -> Vec<Origin> {
        self.star_tables.extend(star.tables());
        for (name, flow) in &star.named {
            let key = (name.clone(), self.printed(flow, seen));
            self.keys.push(key);
        }
        star.unlabelled().collect()
    }
}

/// Whether `text` is SQL throughout and reads from a table, as prose hardly ever does.
pub fn is_query(text: &str) -> bool {
    if !starts_like_sql(text) {
        return false;
    }
    let lineage = Lineage::of(&[text], None);
    lineage.unfollowed.columns.is_empty() && !lineage.named.tables.is_empty()
}
