//! From the origins of a value to a verdict on it.

use std::collections::BTreeSet;

use crate::config::{Action, Policy};
use crate::detect::{ColumnClass, Detector, Finding, Kind};
use crate::redact::guard;
use crate::sql::{Lineage, Name, Names, Origin};

/// Keeps the search for context linear in the length of the SQL.
const MAX_CONTEXT_TABLES: usize = 64;

/// The class that masks more.
pub fn stricter(left: ColumnClass, right: ColumnClass) -> ColumnClass {
    let rank = |class| match class {
        ColumnClass::Harmless => 0,
        ColumnClass::Allowed => 1,
        ColumnClass::Unknown => 2,
        ColumnClass::IfPerson(_) => 3,
        ColumnClass::Personal(finding) if finding.is_tentative() => 4,
        ColumnClass::Personal(_) => 5,
    };
    if rank(right) > rank(left) {
        right
    } else {
        left
    }
}

/// The finding of a column that is personal whatever its values look like.
pub fn sure(class: ColumnClass) -> Option<Finding> {
    match class {
        ColumnClass::Personal(finding) if !finding.is_tentative() => Some(finding),
        _ => None,
    }
}

/// A token in the SQL becomes a personal value on its way to the server.
pub fn token_in(sql: &str, policy: &Policy) -> Option<Finding> {
    guard::holds_placeholder(sql.as_bytes(), &policy.template).then(|| {
        let label = sql
            .split_once(&policy.template.before)
            .and_then(|(_, rest)| rest.split_once(':'));
        let kind = label.and_then(|(label, _)| Kind::from_label(label));
        Finding::new(kind.unwrap_or(Kind::Unlabelled), "a token in the SQL")
    })
}

/// Turns origins into verdicts, and keeps track of the personal columns that it meets.
pub struct Judge<'a> {
    pub policy: &'a Policy,
    pub lineage: &'a Lineage,
    pub selected: BTreeSet<String>,
    pub first: Option<Finding>,
    pub kinds: Vec<Kind>,
}

impl Judge<'_> {
    pub fn output(&mut self, header: &str, origins: &[Origin]) -> ColumnClass {
        let detector = &self.policy.detector;
        let mut class = None;
        let mut called = None;
        for origin in origins {
            let (name, own, slot) = match origin {
                Origin::Source { table, path } => {
                    let name = path.last().or(table.as_ref());
                    (name, source(detector, table.as_deref(), path), &mut class)
                }
                Origin::Called(name) => (Some(name), detector.column(name, &[]), &mut called),
                Origin::Document => (None, ColumnClass::Unknown, &mut class),
                Origin::Literal(text) => match token_in(text, self.policy) {
                    Some(finding) => return ColumnClass::Personal(finding),
                    None => continue,
                },
            };
            if let (Some(finding), Some(name)) = (sure(own), name) {
                self.first.get_or_insert(finding);
                self.selected.insert(name.to_string());
            }
            if let ColumnClass::Personal(finding) = own {
                self.kinds.push(finding.kind);
            }
            *slot = Some(slot.map_or(own, |known| stricter(known, own)));
        }
        // A new name can make a column personal, but never harmless.
        let class = match (class, called) {
            (Some(class), Some(called @ ColumnClass::Personal(_)))
            | (Some(class @ ColumnClass::Unknown), Some(called @ ColumnClass::IfPerson(_))) => {
                stricter(class, called)
            }
            (class, called) => class.or(called).unwrap_or(ColumnClass::Harmless),
        };
        match class {
            ColumnClass::Personal(_) if self.policy.action == Action::Warn => {
                detector.column(header, &[])
            }
            class => class,
        }
    }

    /// The verdict on the label `name` wherever it appears: a `*` may bring another column of
    /// that name.
    pub fn beside_stars(&self, name: &str, class: ColumnClass) -> ColumnClass {
        let tables = self.lineage.star_tables.iter().take(MAX_CONTEXT_TABLES);
        let classes = tables.map(|table| self.policy.detector.column(name, &[table]));
        let personal = classes.filter(|class| matches!(class, ColumnClass::Personal(_)));
        personal.fold(class, stricter)
    }
}

/// The verdict on a column of `table`, or on what lies under the rest of `path` inside it.
fn source(detector: &Detector, table: Option<&str>, path: &[Name]) -> ColumnClass {
    let mut context: Vec<&str> = table.into_iter().collect();
    if path.is_empty() {
        // Any column may be there, unlabelled. Only a table of things is safe to show so.
        return match detector.column("name", &context) {
            ColumnClass::Harmless => ColumnClass::Unknown,
            _ => ColumnClass::Personal(Finding::new(
                Kind::Unlabelled,
                "a row without its column names",
            )),
        };
    }
    let mut class = ColumnClass::Unknown;
    for key in path {
        class = match (class, detector.column(key, &context)) {
            (ColumnClass::Personal(_), ColumnClass::Unknown | ColumnClass::IfPerson(_)) => class,
            (_, own) => own,
        };
        context.insert(0, key);
    }
    class
}

/// The first of `names` that reads as a personal column, alone or in any of the tables.
pub fn first_personal<'a>(names: &'a Names, detector: &Detector) -> Option<(&'a str, Finding)> {
    names.columns.iter().find_map(|name| {
        let finding = match detector.column(name, &[]) {
            ColumnClass::IfPerson(_) => {
                let mut tables = names.tables.iter().take(MAX_CONTEXT_TABLES);
                tables.find_map(|table| sure(detector.column(name, &[table])))
            }
            class => sure(class),
        };
        Some((name.as_str(), finding?))
    })
}
