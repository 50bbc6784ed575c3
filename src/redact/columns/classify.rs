//! From a name, the keys around it and the SQL, to the rule for a column's cells.

use super::{Columns, KeyRule, Node, Rule, Taint};
use crate::detect::{ColumnClass, Finding, Kind, guess};
use crate::format::{Column, Familiarity};
use crate::redact::pairing::{Pairing, is_wrapper, pairing};
use crate::redact::special::Special;

const CONTEXT_DEPTH: usize = 3;
/// A name in a legacy code page could say anything.
const UNREADABLE: Finding = Finding::new(Kind::Unlabelled, "column name is not UTF-8");

impl Columns<'_> {
    pub(super) fn key_node(&mut self, parent: Column, name: &[u8]) -> Node {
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
    pub(super) fn transparent(&self, parent: Column) -> Node {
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

    pub(super) fn below(&self, parent: Column, name: &[u8], rule: Rule) -> Node {
        let above = &self[parent];
        Node {
            parent: Some(parent),
            table: above.table,
            closed: above.closed,
            ..Node::new(name, rule)
        }
    }

    pub(super) fn classify(
        &self,
        parent: Column,
        name: &str,
        position: usize,
        width: Option<usize>,
    ) -> Node {
        let planned = self.plan.column(name, position, width).filter(|class| {
            !self[parent].in_result
                || matches!(class, ColumnClass::Personal(_)) && self.expects_name(name.as_bytes())
        });
        // A pivot's names are values, and say nothing of what lies under them.
        let is_value =
            self.plan.has_pivot() && width.is_some() && !self.plan.contains(name.as_bytes());
        self.node(
            parent,
            name,
            planned.or(is_value.then_some(ColumnClass::Unknown)),
        )
    }

    /// The column called `name`, of which the SQL says `planned`.
    pub(super) fn node(&self, parent: Column, name: &str, planned: Option<ColumnClass>) -> Node {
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
        // Under `Users`, a `Value` is that of the attribute beside it.
        let is_attribute = name.eq_ignore_ascii_case("value")
            && matches!(above.rule, Rule::Whole(finding) if finding.is_tentative());
        let only_wraps =
            is_key_of_value && class != ColumnClass::Allowed && is_wrapper(name) && !is_attribute;
        let rule = match (class, above.taint, above.rule) {
            (_, _, rule @ (Rule::Whole(_) | Rule::IfPerson(_))) if only_wraps => rule,
            (ColumnClass::Personal(finding), ..)
                if finding.is_tentative() && pairing == Pairing::Value =>
            {
                Rule::Paired
            }
            (ColumnClass::Personal(finding), ..) => Rule::Whole(finding),
            (_, _, Rule::Paired) if only_wraps => Rule::Paired,
            (ColumnClass::Allowed, ..) => super::ALLOWED,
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
        let of_person = || self.class_in_context(parent, "name").is_sure();
        let rule = match (rule, above.rule) {
            (Rule::Harmless(_) | Rule::Profile, Rule::Special(Special::Place(_)))
                if name.len() == 1 =>
            {
                above.rule
            }
            (Rule::Harmless(_) | Rule::Profile, _) => {
                Special::of_name(name, of_person).map_or(rule, Rule::Special)
            }
            _ => rule,
        };
        let is_birth = |rule| matches!(rule, Rule::Whole(finding) if finding.kind == Kind::Dob);
        let may_be_date_part = is_birth(rule) && (is_birth(above.rule) || names_day_or_month(name));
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
            may_be_date_part,
            is_named_harmless: class == ColumnClass::Harmless,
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
}

fn names_day_or_month(name: &str) -> bool {
    let name = name.to_lowercase().replace("birthday", "");
    ["day", "month", "_dd", "_mm"]
        .iter()
        .any(|part| name.contains(part))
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
