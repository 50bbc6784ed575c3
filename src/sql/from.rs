//! The relations that a `FROM` clause brings into scope.

use std::rc::Rc;

use sqlparser::ast::{
    Expr, FunctionArg, FunctionArguments, JoinConstraint, JoinOperator, JsonTableColumn,
    LateralView, ObjectName, TableAlias, TableFactor, TableWithJoins, XmlTableColumnOption,
};

use super::expression::column_name;
use super::flow::{Flow, Origin, same};
use super::relation::{Column, Relation, Star};
use super::scope::{Tracer, deeper};
use super::words::listed;

/// What databases call the column that holds each element of an unnested value.
const ELEMENT_COLUMNS: [&str; 4] = ["value", "col", "atom", "unnest"];

impl Tracer {
    pub fn joined(&mut self, tables: &TableWithJoins) {
        self.factor(&tables.relation);
        for join in &tables.joins {
            use JoinOperator::*;
            match &join.join_operator {
                ArrayJoin | LeftArrayJoin | InnerArrayJoin => self.lost = true,
                Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
                | FullOuter(on) | CrossJoin(on) | StraightJoin(on) => match on {
                    JoinConstraint::On(condition) => self.note_keys(condition),
                    JoinConstraint::None => {}
                    _ => self.scope().merges_columns = true,
                },
                CrossApply | OuterApply => {}
                _ => self.scope().merges_columns = true,
            }
            self.factor(&join.relation);
        }
    }

    pub fn factor(&mut self, factor: &TableFactor) {
        if self.spend(1) {
            deeper(|| self.bind_factor(factor));
        }
    }

    fn bind_factor(&mut self, factor: &TableFactor) {
        let (name, relation, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: Some(arguments),
                with_ordinality,
                ..
            } => return self.table_function(name, &arguments.args, *with_ordinality, alias),
            TableFactor::Function {
                name,
                args,
                with_ordinality,
                alias,
                ..
            } => return self.table_function(name, args, *with_ordinality, alias),
            TableFactor::Table { name, alias, .. } => {
                let parts = parts(name);
                // BigQuery and Redshift unnest with `FROM customers c, c.phones p`.
                if parts.len() > 1 && self.binding(parts[0]).is_some() && self.unnests_paths() {
                    let values = [self.resolve(&parts)];
                    return self.bind_elements(last_part(name), &values, false, alias);
                }
                let relation = self.table(&parts);
                (table_name(last_part(name)), relation, alias)
            }
            TableFactor::Derived {
                subquery, alias, ..
            } => ("", self.query(subquery).into(), alias),
            TableFactor::TableFunction { expr, alias } => {
                let values = [self.expression(expr)];
                return self.bind_elements("table", &values, false, alias);
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_ordinality,
                ..
            } => {
                let values: Vec<Flow> = array_exprs.iter().map(|e| self.expression(e)).collect();
                return self.bind_elements("unnest", &values, *with_ordinality, alias);
            }
            TableFactor::JsonTable {
                json_expr,
                json_path,
                columns,
                alias,
            } => {
                let document = self.expression(json_expr);
                let rows = self.follow_path(document, &path_text(json_path));
                let columns = self.json_columns(&rows, columns);
                ("", Relation { columns }.into(), alias)
            }
            TableFactor::OpenJsonTable {
                json_expr,
                json_path,
                columns,
                alias,
            } => {
                let document = self.expression(json_expr);
                let path = json_path.as_ref().map_or("$".to_owned(), path_text);
                let rows = self.follow_path(document, &path);
                if columns.is_empty() {
                    return self.bind_elements("openjson", &[rows], false, alias);
                }
                let columns = columns.iter().map(|column| {
                    let name = &column.name.value;
                    self.path_column(name, &rows, column.path.as_ref().unwrap_or(name))
                });
                ("", columns.collect::<Relation>().into(), alias)
            }
            TableFactor::XmlTable {
                row_expression,
                passing,
                columns,
                alias,
                ..
            } => {
                let document = self.mixed(passing.arguments.iter().map(|each| &each.expr));
                let rows = self.member(document, row_expression);
                let columns = columns.iter().map(|column| {
                    let name = &column.name.value;
                    let flow = match &column.option {
                        XmlTableColumnOption::NamedInfo {
                            path: Some(path), ..
                        } => self.member(rows.clone(), path),
                        XmlTableColumnOption::NamedInfo { .. } => rows.field(name),
                        XmlTableColumnOption::ForOrdinality => Flow::default(),
                    };
                    Column::named(name, flow.called(name))
                });
                ("", columns.collect::<Relation>().into(), alias)
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias: None,
            } => return self.joined(table_with_joins),
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                let all = self.scoped(|tracer| {
                    tracer.joined(table_with_joins);
                    tracer.all_columns()
                });
                ("", Relation::from(all.unordered()).into(), alias)
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                alias,
                ..
            } => {
                let pivoted = self.reshaped(table, |tracer, star| {
                    let values = tracer.mixed(aggregate_functions.iter().map(|each| &each.expr));
                    // The values that become headers are printed too.
                    let headers = tracer.mixed(value_column);
                    star.anywhere.extend(values.and(headers).origins);
                });
                ("", pivoted, alias)
            }
            TableFactor::Unpivot {
                table,
                value,
                name,
                columns,
                alias,
                ..
            } => {
                let unpivoted = self.reshaped(table, |tracer, star| {
                    let values = tracer.mixed(columns.iter().map(|each| &each.expr));
                    star.named.push(((*name.value).into(), Flow::default()));
                    match column_name(value) {
                        Some((_, value)) => star.named.push((value.into(), values)),
                        None => star.anywhere.extend(values.origins),
                    }
                });
                ("", unpivoted, alias)
            }
            TableFactor::MatchRecognize { .. }
            | TableFactor::UnpivotExpr { .. }
            | TableFactor::SemanticView { .. } => {
                self.lost = true;
                return;
            }
        };
        self.bind_aliased(name, relation, alias);
    }

    fn unnests_paths(&self) -> bool {
        use super::Dialect::*;
        !matches!(self.dialect, Some(Mysql | Sqlite | Mssql | Oracle))
    }

    fn bind_aliased(&mut self, name: &str, relation: Rc<Relation>, alias: &Option<TableAlias>) {
        match alias {
            None => self.bind(name, relation),
            Some(alias) if alias.columns.is_empty() => self.bind(&alias.name.value, relation),
            Some(alias) => {
                self.spend(alias.columns.len() * relation.size() / 16);
                if !self.lost {
                    let renamed = Relation::clone(&relation).renamed(&column_list(alias));
                    self.bind(&alias.name.value, renamed.into());
                }
            }
        }
    }

    /// The table with this dotted name: the query's own, the script's, or the database's.
    pub fn table(&mut self, parts: &[&str]) -> Rc<Relation> {
        let name = table_name(parts.last().unwrap_or(&""));
        self.read.push(name.into());
        self.spend(self.common_tables.len() / 16);
        let mut common = self.common_tables.iter().rev();
        let common = common.find(|(own, _)| parts.len() == 1 && same(own, name));
        let defined = || self.tables.get(&name.to_lowercase());
        let known = common.map(|(_, relation)| relation).or_else(defined);
        known.map_or_else(|| Relation::table(name).into(), Rc::clone)
    }

    /// The columns of `table` in an unknown order, and what `reshape` makes of them.
    fn reshaped(
        &mut self,
        table: &TableFactor,
        reshape: impl FnOnce(&mut Self, &mut Star),
    ) -> Rc<Relation> {
        self.scoped(|tracer| {
            tracer.factor(table);
            let mut star = tracer.all_columns().unordered();
            reshape(tracer, &mut star);
            Relation::from(star).into()
        })
    }

    fn table_function(
        &mut self,
        name: &ObjectName,
        arguments: &[FunctionArg],
        numbered: bool,
        alias: &Option<TableAlias>,
    ) {
        let name = last_part(name).to_lowercase();
        let mut value = self.call(&name, arguments);
        // Snowflake's `flatten(input => profile, path => 'phones')`.
        if name == "flatten" {
            let paths: Vec<_> = value.literals().cloned().collect();
            for path in paths {
                value.add(self.follow_path(value.clone(), &path));
            }
        }
        if value.has_source() {
            return self.bind_elements(&name, &[value], numbered, alias);
        }
        // It reads a file or makes rows of its own, so it is a table like any other.
        let file = value.literals().find(|text| table_name(text) != &***text);
        let table = Relation::table(file.map_or(&name, |path| table_name(path)));
        let own_name = alias.as_ref().map_or(&name, |alias| &alias.name.value);
        let mut relation = table.clone();
        match alias.as_ref().map(column_list) {
            Some(names) if !names.is_empty() && file.is_some() => relation = table.renamed(&names),
            Some(names) if !names.is_empty() => {
                let column = |name: &&str| Column::named(name, Flow::column(name));
                relation = names.iter().map(column).collect();
            }
            _ if file.is_none() && name.contains("series") => {
                relation.replace(own_name, own_name, Flow::default());
            }
            _ => {}
        }
        self.bind(own_name, relation.into());
    }

    /// Binds the rows that a function makes from the elements or members of `values`.
    fn bind_elements(
        &mut self,
        function: &str,
        values: &[Flow],
        numbered: bool,
        alias: &Option<TableAlias>,
    ) {
        let own_name = alias.as_ref().map_or(function, |alias| &alias.name.value);
        let names = alias.as_ref().map(column_list).unwrap_or_default();
        let relation = elements(function, own_name, &names, values, numbered);
        let relation = self.paid(relation);
        self.bind(own_name, relation.into());
    }

    pub fn lateral_view(&mut self, view: &LateralView) {
        let function = match &view.lateral_view {
            Expr::Function(function) if function.args != FunctionArguments::None => {
                last_part(&function.name)
            }
            _ => "",
        };
        let values = [self.expression(&view.lateral_view)];
        let names: Vec<&str> = view.lateral_col_alias.iter().map(|n| &*n.value).collect();
        let own_name = last_part(&view.lateral_view_name);
        let relation = self.paid(elements(function, own_name, &names, &values, false));
        self.bind(own_name, relation.into());
    }

    fn json_columns(&mut self, rows: &Flow, columns: &[JsonTableColumn]) -> Vec<Column> {
        let mut all = Vec::new();
        for column in columns {
            match column {
                JsonTableColumn::Named(column) => {
                    all.push(self.path_column(&column.name.value, rows, &path_text(&column.path)));
                }
                JsonTableColumn::ForOrdinality(name) => {
                    all.push(Column::named(&name.value, Flow::default()));
                }
                JsonTableColumn::Nested(nested) => {
                    let rows = self.follow_path(rows.clone(), &path_text(&nested.path));
                    all.extend(deeper(|| self.json_columns(&rows, &nested.columns)));
                }
            }
        }
        all
    }

    fn path_column(&mut self, name: &str, rows: &Flow, path: &str) -> Column {
        Column::named(name, self.follow_path(rows.clone(), path).called(name))
    }
}

/// The rows that `function` makes from `values`, under the column list `names` if there is one.
fn elements(
    function: &str,
    own_name: &str,
    names: &[&str],
    values: &[Flow],
    numbered: bool,
) -> Relation {
    let all: Flow = values.iter().cloned().collect();
    if names.is_empty() {
        let mut star = Star::over(&all);
        let element = |name: &str| (name.into(), all.clone());
        star.named.extend(ELEMENT_COLUMNS.map(element));
        star.named.push(element(function));
        star.named
            .push((own_name.into(), all.clone().called(own_name)));
        star.named.push(("ordinality".into(), Flow::default()));
        return star.into();
    }
    let column = |(position, name): (usize, &&str)| {
        let flow = if numbered && position > 0 && position + 1 == names.len() {
            Flow::default()
        } else if function.contains("record") {
            all.field(name)
        } else if function == "unnest" && values.len() > 1 {
            values.get(position).unwrap_or(&all).clone()
        } else if names.len() > 1 {
            all.flattened()
        } else {
            all.clone()
        };
        Column::named(name, flow.called(name))
    };
    let mut relation: Relation = names.iter().enumerate().map(column).collect();
    // A column list may leave out the last columns.
    if names.len() < values.len() {
        let mut rest = Star::default();
        let flows = values[names.len()..].iter().map(Flow::flattened);
        rest.anywhere.extend(
            flows
                .flat_map(|flow| flow.origins)
                .filter(Origin::is_source),
        );
        relation.columns.push(Column::Star(rest));
    }
    relation
}

fn path_text(path: &sqlparser::ast::ValueWithSpan) -> String {
    path.value.clone().into_string().unwrap_or_default()
}

pub fn parts(name: &ObjectName) -> Vec<&str> {
    let parts = name.0.iter().filter_map(|part| part.as_ident());
    parts.map(|part| &*part.value).collect()
}

pub fn last_part(name: &ObjectName) -> &str {
    let last = name.0.last().and_then(|part| part.as_ident());
    last.map_or("", |part| &part.value)
}

pub fn column_list(alias: &TableAlias) -> Vec<&str> {
    let columns = alias.columns.iter();
    columns.map(|column| &*column.name.value).collect()
}

/// The table's own name in `shop.customers`, `"customers"` or `data/customers.csv.gz`.
pub fn table_name(written: &str) -> &str {
    const EXTENSIONS: &str = "csv tsv parquet json jsonl ndjson xlsx txt gz zst avro orc";
    let steps = written.rsplit(['.', '/']);
    let mut steps = steps.map(|step| step.trim_matches(['\'', '"', '`', '[', ']', ';', '*']));
    let is_name = |step: &&str| !step.is_empty() && !listed(EXTENSIONS, step);
    steps.find(is_name).unwrap_or(written)
}
