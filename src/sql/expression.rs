//! What flows into the value of an expression.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, InTarget, JsonPathElem, Subscript, UnaryOperator, Value,
};

use super::flow::{Flow, Origin};
use super::from::last_part;
use super::relation::{Column, Relation};
use super::scope::{Tracer, deeper, is_key_column};
use super::words::words;

impl Tracer {
    pub fn expression(&mut self, expression: &Expr) -> Flow {
        if self.lost {
            return Flow::default();
        }
        let flow = deeper(|| self.evaluate(expression));
        self.spend(flow.size());
        flow
    }

    /// Everything in `expressions`, without any labels it had.
    pub fn mixed<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> Flow {
        let flows = expressions.into_iter().map(|each| self.expression(each));
        flows.collect::<Flow>().flattened()
    }

    // No catch-all arm: a construct that the parser learns must be given a meaning here.
    fn evaluate(&mut self, expression: &Expr) -> Flow {
        match expression {
            Expr::Identifier(name) => self.resolve(&[&name.value]),
            Expr::CompoundIdentifier(parts) => {
                let parts: Vec<&str> = parts.iter().map(|part| &*part.value).collect();
                self.resolve(&parts)
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.chain(root, access_chain),
            Expr::JsonAccess { value, path } => {
                let document = self.expression(value);
                path.path.iter().fold(document, |flow, step| match step {
                    JsonPathElem::Dot { key, .. } => flow.field(key),
                    JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => {
                        self.member(flow, key)
                    }
                })
            }
            Expr::Value(value) => self.constant(&value.value),
            Expr::TypedString(typed) => self.constant(&typed.value.value),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::Function(function) => self.function(function),
            Expr::Subquery(query) => self.query(query).any(),
            Expr::Case {
                operand,
                conditions,
                else_result,
                ..
            } => {
                let otherwise = else_result.as_ref().map(|result| self.expression(result));
                let branches = conditions.iter().map(|branch| {
                    let keys = self.scope().keys.len();
                    match operand {
                        Some(operand) => self.note_key(operand, &branch.condition),
                        None => self.note_keys(&branch.condition),
                    }
                    let flow = self.expression(&branch.result);
                    self.scope().keys.truncate(keys);
                    flow
                });
                branches.chain(otherwise).collect()
            }
            Expr::Wildcard(_) => Flow::record(self.all_columns(), false),
            Expr::QualifiedWildcard(name, _) => Flow::record(self.columns_of(name), false),
            Expr::Struct { values, fields } => {
                let names = fields.iter().filter_map(|field| field.field_name.as_ref());
                let names: Vec<&str> = names.map(|name| &*name.value).collect();
                let columns = values.iter().map(|value| self.struct_field(value));
                Flow::record(columns.collect::<Relation>().renamed(&names), false)
            }
            Expr::Dictionary(fields) => {
                let columns = fields
                    .iter()
                    .map(|field| self.entry(&field.key.value, &field.value));
                Flow::record(columns.collect(), true)
            }
            Expr::Map(map) => {
                let entries = map.entries.iter();
                self.mixed(entries.flat_map(|entry| [&*entry.key, &*entry.value]))
            }
            Expr::Array(array) => array.elem.iter().map(|e| self.expression(e)).collect(),
            Expr::Tuple(items) => self.mixed(items),
            Expr::GroupingSets(sets) | Expr::Cube(sets) | Expr::Rollup(sets) => {
                self.mixed(sets.iter().flatten())
            }
            Expr::UnaryOp {
                op: UnaryOperator::Not | UnaryOperator::BangNot,
                ..
            } => Flow::default(),
            Expr::Nested(inner)
            | Expr::OuterJoin(inner)
            | Expr::Prior(inner)
            | Expr::UnaryOp { expr: inner, .. }
            | Expr::Cast { expr: inner, .. }
            | Expr::Convert { expr: inner, .. }
            | Expr::Collate { expr: inner, .. }
            | Expr::Named { expr: inner, .. }
            | Expr::Prefixed { value: inner, .. }
            | Expr::Extract { expr: inner, .. }
            | Expr::Ceil { expr: inner, .. }
            | Expr::Floor { expr: inner, .. }
            | Expr::AtTimeZone {
                timestamp: inner, ..
            } => self.expression(inner),
            Expr::Substring { expr, .. } | Expr::Trim { expr, .. } => self.mixed([&**expr]),
            Expr::Overlay {
                expr, overlay_what, ..
            } => self.mixed([&**expr, overlay_what]),
            Expr::Interval(interval) => self.expression(&interval.value),
            Expr::Lambda(lambda) => {
                // The parameter may be a column after all, in `document -> key`.
                let parameters = lambda.params.iter();
                let columns = parameters.map(|each| Origin::Called((*each.name.value).into()));
                let columns: Flow = columns.map(Flow::from).collect();
                columns.and(self.expression(&lambda.body))
            }
            Expr::IsFalse(_)
            | Expr::IsNotFalse(_)
            | Expr::IsTrue(_)
            | Expr::IsNotTrue(_)
            | Expr::IsNull(_)
            | Expr::IsNotNull(_)
            | Expr::IsUnknown(_)
            | Expr::IsNotUnknown(_)
            | Expr::IsDistinctFrom(..)
            | Expr::IsNotDistinctFrom(..)
            | Expr::IsJson { .. }
            | Expr::IsNormalized { .. }
            | Expr::In { .. }
            | Expr::Between { .. }
            | Expr::Like { .. }
            | Expr::ILike { .. }
            | Expr::SimilarTo { .. }
            | Expr::RLike { .. }
            | Expr::AnyOp { .. }
            | Expr::AllOp { .. }
            | Expr::Exists { .. }
            | Expr::MemberOf(_)
            | Expr::MatchAgainst { .. }
            | Expr::Position { .. } => Flow::default(),
        }
    }

    fn constant(&mut self, value: &Value) -> Flow {
        let literal = |text: &str| Flow::from(Origin::Literal(text.into()));
        match value {
            // A lone digit is what counts and flags are made of.
            Value::Number(digits, _) if digits.len() > 1 => literal(digits),
            Value::Placeholder(name) => self.variable(name),
            // MySQL reads these as column names under ANSI_QUOTES.
            Value::DoubleQuotedString(text) => literal(text).called(text),
            other => (other.clone().into_string()).map_or_else(Flow::default, |s| literal(&s)),
        }
    }

    fn binary(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Flow {
        use BinaryOperator::*;
        match operator {
            Arrow | LongArrow | HashArrow | HashLongArrow => {
                let document = self.expression(left);
                // Dialects differ on what binds first in `a || b ->> 'key'`.
                let loose = matches!(left, Expr::BinaryOp { op, .. } if *op == StringConcat);
                let whole = loose.then(|| document.flattened());
                self.member(document, right).and(whole.unwrap_or_default())
            }
            Gt | Lt | GtEq | LtEq | Spaceship | Eq | NotEq | And | Or | Xor | Is | IsNot
            | Match | Regexp | Glob | Overlaps | PGOverlap | PGRegexMatch | PGRegexIMatch
            | PGRegexNotMatch | PGRegexNotIMatch | PGLikeMatch | PGILikeMatch | PGNotLikeMatch
            | PGNotILikeMatch | PGStartsWith | AtAt | AtArrow | ArrowAt | AtQuestion | Question
            | QuestionAnd | QuestionPipe => Flow::default(),
            Assignment => {
                let value = self.expression(right);
                self.set_variable(&left.to_string(), value.clone());
                value
            }
            _ => self.expression(left).and(self.expression(right)),
        }
    }

    fn chain(&mut self, root: &Expr, accesses: &[AccessExpr]) -> Flow {
        fn dotted(access: &AccessExpr) -> Option<&str> {
            match access {
                AccessExpr::Dot(Expr::Identifier(name)) => Some(&name.value),
                _ => None,
            }
        }
        let (mut flow, rest) = match root {
            Expr::Identifier(first) => {
                let mut parts = vec![&*first.value];
                parts.extend(accesses.iter().map_while(dotted));
                (self.resolve(&parts), &accesses[parts.len() - 1..])
            }
            _ => (self.expression(root), accesses),
        };
        for access in rest {
            flow = match access {
                AccessExpr::Dot(Expr::Identifier(name)) => flow.field(&name.value),
                AccessExpr::Dot(other) => flow.flattened().and(self.expression(other)),
                AccessExpr::Subscript(Subscript::Index { index }) => self.member(flow, index),
                AccessExpr::Subscript(Subscript::Slice { .. }) => flow,
            };
            if !self.spend(flow.size()) {
                break;
            }
        }
        flow
    }

    /// The part of `document` that `key` picks: by a name, a path in any notation, or an index.
    pub fn member(&mut self, document: Flow, key: &Expr) -> Flow {
        match key {
            Expr::Array(keys) => {
                let keys = keys.elem.iter();
                keys.fold(document, |flow, key| self.member(flow, key))
            }
            Expr::Value(value) if matches!(value.value, Value::Number(..)) => document,
            Expr::Value(value) => match value.value.clone().into_string() {
                Some(path) => self.follow_path(document, &path),
                None => document.flattened(),
            },
            // The key is computed, or the parser took what follows the key for a part of it.
            computed => {
                let key = self.expression(computed);
                let paths = key.literals();
                let guessed: Flow = paths
                    .map(|path| self.follow_path(document.clone(), path))
                    .collect();
                document.flattened().and(guessed).and(key)
            }
        }
    }

    pub fn follow_path(&mut self, document: Flow, path: &str) -> Flow {
        if !self.spend(document.size() * (1 + path.len() / 8)) {
            return Flow::default();
        }
        let bare = path
            .trim_start_matches("lax ")
            .trim_start_matches("strict ");
        if !bare.starts_with(['$', '{', '/', '(']) && !bare.contains(['.', '[']) {
            return document.field(bare);
        }
        // Wildcards and filters can reach more than the keys that they name.
        let whole = (bare.replace("[*]", "").contains(['*', '?'])).then(|| document.flattened());
        let steps = bare.split([
            '$', '.', '[', ']', '{', '}', ',', '/', '"', '\'', '(', ')', '@',
        ]);
        let keys = steps.filter(|step| {
            words(step).any(|word| !word.starts_with(|first: char| first.is_ascii_digit()))
        });
        let found = keys.fold(document, |flow, key| flow.field(key.trim()));
        found.and(whole.unwrap_or_default())
    }

    /// One member of a JSON object that the query builds.
    pub fn entry(&mut self, key: &str, value: &Expr) -> Column {
        Column::named(key, self.expression(value).labelled().called(key))
    }

    pub fn struct_field(&mut self, value: &Expr) -> Column {
        match value {
            Expr::Named { expr, name } => self.entry(&name.value, expr),
            _ => Column::One(super::Header::of(value), self.expression(value)),
        }
    }

    /// Notes the keys that `condition` picks from a key/value table.
    pub fn note_keys(&mut self, condition: &Expr) {
        use BinaryOperator::{And, Eq, Or};
        let mut pending = vec![condition];
        while let Some(condition) = pending.pop() {
            match condition {
                Expr::Nested(inner) => pending.push(inner),
                Expr::BinaryOp { left, op, right } => match op {
                    And | Or => pending.extend([&**left, right]),
                    Eq => {
                        self.note_key(left, right);
                        self.note_key(right, left);
                    }
                    _ => {}
                },
                Expr::Like { expr, pattern, .. } | Expr::ILike { expr, pattern, .. } => {
                    self.note_key(expr, pattern);
                }
                Expr::In {
                    expr,
                    target: InTarget::List(keys),
                    negated: false,
                    ..
                } => keys.iter().for_each(|key| self.note_key(expr, key)),
                _ => {}
            }
        }
    }

    fn note_key(&mut self, column: &Expr, key: &Expr) {
        let (Some((qualifier, name)), Expr::Value(key)) = (column_name(column), key) else {
            return;
        };
        if let Some(key) = key.value.clone().into_string()
            && is_key_column(name)
        {
            let key = (qualifier.map(Into::into), key.trim_matches('%').into());
            self.scope().keys.push(key);
        }
    }

    /// The columns of `name.*`, where the name is a table's or a composite column's.
    pub fn columns_of(&mut self, name: &sqlparser::ast::ObjectName) -> Relation {
        let last = last_part(name);
        if let Some(binding) = self.binding(last) {
            let relation = Relation::clone(&binding.relation);
            return self.paid(relation);
        }
        if super::words::listed("inserted deleted new old", last) {
            return self.all_columns();
        }
        let value = self.resolve(&super::from::parts(name));
        super::query::spread(&value)
    }
}

/// The qualifier and name of a plain column reference.
pub fn column_name(expression: &Expr) -> Option<(Option<&str>, &str)> {
    match expression {
        Expr::Identifier(name) => Some((None, &name.value)),
        Expr::CompoundIdentifier(parts) => match &parts[..] {
            [.., qualifier, name] => Some((Some(&qualifier.value), &name.value)),
            _ => None,
        },
        _ => None,
    }
}
