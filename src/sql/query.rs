//! The columns of a query: common table expressions, set operations and select lists.

use std::rc::Rc;

use sqlparser::ast::{
    BinaryOperator, Cte, ExcludeSelectItem, Expr, ForClause, PipeOperator, Query, RenameSelectItem,
    Select, SelectFlavor, SelectInto, SelectItem, SelectItemQualifiedWildcardKind, SetExpr,
    SetOperator, SetQuantifier, WildcardAdditionalOptions,
};

use super::expression::column_name;
use super::flow::{Flow, Origin, same};
use super::from::{column_list, last_part};
use super::relation::{Column, Relation, Star};
use super::scope::{Tracer, deeper, is_key_column};
use super::{Dialect, Header};

impl Tracer {
    pub fn query(&mut self, query: &Query) -> Relation {
        let outer_tables = self.common_tables.len();
        if let Some(with) = &query.with {
            for table in &with.cte_tables {
                let relation = self.common_table(table, with.recursive);
                let name = (*table.alias.name.value).into();
                self.common_tables.push((name, Rc::new(relation)));
            }
        }
        let mut relation = self.body(&query.body);
        for operator in &query.pipe_operators {
            relation = self.scoped(|tracer| tracer.pipe(relation, operator));
        }
        self.common_tables.truncate(outer_tables);
        let labelled = match query.for_clause {
            Some(ForClause::Json { .. }) => true,
            Some(ForClause::Xml { .. }) => false,
            _ => return relation,
        };
        one_value(Flow::record(relation, labelled))
    }

    fn common_table(&mut self, table: &Cte, recursive: bool) -> Relation {
        let name = &*table.alias.name.value;
        let names = column_list(&table.alias);
        let read = self.read.len();
        let whole = self.query(&table.query).renamed(&names);
        let SetExpr::SetOperation { left, .. } = &*table.query.body else {
            return whole;
        };
        // Several databases need no RECURSIVE keyword.
        if !self.read[read..].iter().any(|table| same(table, name)) {
            return whole;
        }
        let is_recursive =
            recursive || matches!(self.dialect, Some(Dialect::Sqlite | Dialect::Mssql));
        let mut current = match is_recursive && table.query.with.is_none() {
            true => self.body(left).renamed(&names),
            false => whole,
        };
        // Each round can move a value one column further, so go on until nothing new arrives.
        let origins = |relation: &Relation| -> usize {
            let flows = relation.named().map(|(_, flow)| flow.flattened());
            let named: usize = flows.map(|flow| flow.origins.len()).sum();
            named + relation.flattened().origins.len()
        };
        loop {
            let before = origins(&current);
            self.common_tables
                .push((name.into(), Rc::new(current.clone())));
            let next = self.query(&table.query).renamed(&names);
            self.common_tables.pop();
            current = self.paid(current.union(&next));
            if self.lost || origins(&current) <= before {
                return current;
            }
        }
    }

    fn body(&mut self, body: &SetExpr) -> Relation {
        if !self.spend(1) {
            return Relation::default();
        }
        let relation = deeper(|| match body {
            SetExpr::Select(select) => self.scoped(|tracer| tracer.select(select)),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation {
                left,
                op: SetOperator::Except | SetOperator::Minus,
                ..
            } => self.body(left),
            SetExpr::SetOperation {
                left,
                right,
                set_quantifier,
                ..
            } => {
                let (left, right) = (self.body(left), self.body(right));
                self.spend(left.columns.len() * right.size() / 64);
                match set_quantifier {
                    _ if self.lost => left,
                    SetQuantifier::ByName
                    | SetQuantifier::AllByName
                    | SetQuantifier::DistinctByName => left.union_by_name(&right),
                    _ => left.union(&right),
                }
            }
            SetExpr::Values(values) => {
                let rows = values.rows.iter().map(|row| {
                    let cell = |cell| Column::One(Header::anonymous(), self.expression(cell));
                    row.content.iter().map(cell).collect::<Relation>()
                });
                rows.reduce(|all, row| all.union(&row)).unwrap_or_default()
            }
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => self.statement(statement),
            SetExpr::Table(table) => {
                let names = table.schema_name.iter().chain(&table.table_name);
                let names: Vec<&str> = names.map(|name| &*name.value).collect();
                Relation::clone(&self.table(&names))
            }
        });
        self.paid(relation)
    }

    fn select(&mut self, select: &Select) -> Relation {
        select.from.iter().for_each(|tables| self.joined(tables));
        for view in &select.lateral_views {
            self.lateral_view(view);
        }
        if let Some(condition) = &select.selection {
            self.note_keys(condition);
        }
        // With the key beside it in the output, each row says what its value is.
        let shows_key = |item: &SelectItem| {
            matches!(item, SelectItem::UnnamedExpr(expression)
                if column_name(expression).is_some_and(|(_, name)| is_key_column(name)))
        };
        let is_outermost = self.scopes.len() <= 2;
        let has_one_table = self.scope().bindings.len() == 1;
        if is_outermost && has_one_table && select.projection.iter().any(shows_key) {
            self.scope().keys.clear();
        }
        let mut relation = match select.flavor {
            SelectFlavor::FromFirstNoSelect => self.all_columns(),
            _ => self.select_list(&select.projection),
        };
        if let Some(excluded) = &select.exclude {
            exclude(&mut relation, excluded);
        }
        match &select.into {
            Some(into) => {
                self.select_into(into, relation);
                Relation::default()
            }
            None => relation,
        }
    }

    pub fn select_into(&mut self, into: &SelectInto, relation: Relation) {
        for (position, target) in into.targets.iter().enumerate() {
            let name = column_name(target).map_or_else(|| target.to_string(), |(_, n)| n.into());
            self.set_variable(&name, relation.at(position));
            if position == 0 {
                self.define(&name, relation.clone());
            }
        }
    }

    pub fn select_list(&mut self, items: &[SelectItem]) -> Relation {
        let mut columns = Vec::with_capacity(items.len());
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expression) => columns.extend(self.unnamed(expression)),
                // T-SQL's `SELECT @variable = value` prints nothing.
                SelectItem::ExprWithAlias { expr, alias }
                    if alias.value.starts_with('@') && alias.quote_style.is_none() =>
                {
                    let value = self.expression(expr);
                    self.set_variable(&alias.value, value);
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    columns.push(self.aliased(expr, &alias.value));
                }
                SelectItem::ExprWithAliases { expr, aliases } => {
                    columns.extend(aliases.iter().map(|alias| self.aliased(expr, &alias.value)));
                }
                SelectItem::Wildcard(options) => {
                    let mut all = self.all_columns();
                    // `USING` and `NATURAL` move and drop columns, so positions are unknown.
                    if self.scope().merges_columns {
                        all = all.unordered().into();
                    }
                    columns.extend(self.adjusted(all, options).columns);
                }
                SelectItem::QualifiedWildcard(kind, options) => {
                    let all = match kind {
                        SelectItemQualifiedWildcardKind::ObjectName(name) => self.columns_of(name),
                        SelectItemQualifiedWildcardKind::Expr(row) => spread(&self.expression(row)),
                    };
                    columns.extend(self.adjusted(all, options).columns);
                }
            }
        }
        Relation { columns }
    }

    fn unnamed(&mut self, expression: &Expr) -> Option<Column> {
        // T-SQL's `alias = value` and `@variable = value` are comparisons everywhere else.
        if let Expr::BinaryOp { left, op, right } = expression
            && let (BinaryOperator::Eq, Expr::Identifier(name)) = (op, &**left)
            && matches!(self.dialect, None | Some(Dialect::Mssql))
        {
            let value = self.expression(right);
            if name.value.starts_with('@') {
                self.set_variable(&name.value, value);
                return None;
            }
            if value.has_source() {
                let mut header = Header::of(expression);
                header.name = (*name.value).into();
                return Some(Column::One(header, value));
            }
        }
        let flow = self.item(expression);
        (!self.lost).then(|| Column::One(Header::of(expression), flow))
    }

    /// In `address AS status, status AS s`, the bare name is the table's column. Only where aliases
    /// can be used further on is it worth fearing that one is merely repeated.
    fn item(&mut self, expression: &Expr) -> Flow {
        use Dialect::{Clickhouse, Databricks, Duckdb, Snowflake};
        let reuses_aliases = matches!(
            self.dialect,
            Some(Clickhouse | Databricks | Duckdb | Snowflake)
        );
        if reuses_aliases || !matches!(expression, Expr::Identifier(_)) {
            return self.expression(expression);
        }
        let aliases = std::mem::take(&mut self.scope().aliases);
        let flow = self.expression(expression);
        self.scope().aliases = aliases;
        flow
    }

    fn aliased(&mut self, expression: &Expr, alias: &str) -> Column {
        let flow = self.item(expression).called(alias);
        self.scope().aliases.push((alias.into(), flow.clone()));
        Column::named(alias, flow)
    }

    /// Applies `EXCEPT`, `REPLACE` and `RENAME` to the columns of a `*`.
    fn adjusted(&mut self, mut all: Relation, options: &WildcardAdditionalOptions) -> Relation {
        if let Some(excluded) = &options.opt_exclude {
            exclude(&mut all, excluded);
        }
        if let Some(except) = &options.opt_except {
            all.remove(&except.first_element.value);
            for name in &except.additional_elements {
                all.remove(&name.value);
            }
        }
        for item in options.opt_replace.iter().flat_map(|list| &list.items) {
            let name = &item.column_name.value;
            let flow = self.expression(&item.expr).called(name);
            all.replace(name, name, flow);
        }
        let renames = match &options.opt_rename {
            Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for rename in renames {
            let (old, new) = (&rename.ident.value, &rename.alias.value);
            let flow = all.column(old).unwrap_or_else(|| Flow::column(old));
            all.replace(old, new, flow.called(new));
        }
        if options.opt_ilike.is_some() {
            return all.unordered().into();
        }
        all
    }

    /// One step of BigQuery's and Databricks' `|>` syntax.
    fn pipe(&mut self, input: Relation, operator: &PipeOperator) -> Relation {
        self.bind("", Rc::new(input.clone()));
        match operator {
            PipeOperator::Where { .. }
            | PipeOperator::Limit { .. }
            | PipeOperator::OrderBy { .. }
            | PipeOperator::TableSample { .. } => input,
            PipeOperator::Select { exprs } => self.select_list(exprs),
            PipeOperator::Extend { exprs } => {
                let added = self.select_list(exprs).columns;
                input.columns.into_iter().chain(added).collect()
            }
            PipeOperator::Aggregate {
                full_table_exprs,
                group_by_expr,
            } => {
                let items = group_by_expr.iter().chain(full_table_exprs);
                let column = |item: &sqlparser::ast::ExprWithAlias| match &item.alias {
                    Some(alias) => Some(self.aliased(&item.expr, &alias.value)),
                    None => self.unnamed(&item.expr),
                };
                items.map(|item| &item.expr).filter_map(column).collect()
            }
            _ => {
                self.lost = true;
                input
            }
        }
    }
}

fn one_value(flow: Flow) -> Relation {
    Relation {
        columns: vec![Column::One(Header::anonymous(), flow)],
    }
}

/// The columns of `(value).*`.
pub fn spread(value: &Flow) -> Relation {
    match &value.records[..] {
        [record] if !value.origins.iter().any(Origin::is_source) => Relation::clone(&record.fields),
        _ => Star::over(value).into(),
    }
}

fn exclude(relation: &mut Relation, excluded: &ExcludeSelectItem) {
    let names = match excluded {
        ExcludeSelectItem::Single(name) => std::slice::from_ref(name),
        ExcludeSelectItem::Multiple(names) => names,
    };
    for name in names {
        // With a qualifier, a column of the same name from another table stays.
        if name.0.len() == 1 {
            relation.remove(last_part(name));
        } else {
            *relation = relation.unordered().into();
        }
    }
}
