//! What a statement returns, and what it leaves behind for later ones: views, tables, prepared
//! statements and variables.

use std::rc::Rc;

use sqlparser::ast::{
    AlterTableOperation, Assignment, AssignmentTarget, CopySource, CreateTable, Declare,
    DeclareAssignment, Delete, FromTable, Insert, OutputClause, SelectItem, Set, Statement,
    TableFactor, TableObject, Update, UpdateTableFromKind,
};

use super::Header;
use super::flow::Flow;
use super::from::{last_part, parts};
use super::parse::Parsed;
use super::relation::{Column, Relation, Star};
use super::scope::Tracer;

impl Tracer {
    /// The results of the statements that return rows, or None if any cannot be followed.
    pub fn follow(&mut self, parsed: &Parsed) -> Option<Vec<Relation>> {
        self.lost = false;
        self.read.clear();
        let results = parsed.statements.iter().map(|each| self.statement(each));
        let results = results.filter(|result| !result.columns.is_empty());
        let results = results.map(|result| match parsed.summarised {
            true => result.unordered().into(),
            false => result,
        });
        let results = results.collect();
        (!self.lost).then_some(results)
    }

    /// The columns that `statement` returns; none if it returns no rows.
    pub fn statement(&mut self, statement: &Statement) -> Relation {
        let returned = self.scoped(|tracer| tracer.returned(statement));
        self.paid(returned.unwrap_or_default())
    }

    fn returned(&mut self, statement: &Statement) -> Option<Relation> {
        match statement {
            Statement::Query(query) => return Some(self.query(query)),
            Statement::Insert(insert) => return self.insert(insert),
            Statement::Update(update) => return self.update(update),
            Statement::Delete(delete) => return self.delete(delete),
            Statement::Merge(merge) => {
                self.factor(&merge.table);
                self.factor(&merge.source);
                return self.returning(&None, &merge.output);
            }
            Statement::Copy {
                source, to: true, ..
            } => return Some(self.copied(source)),
            Statement::Print(print) => {
                let message = Column::One(Header::anonymous(), self.expression(&print.message));
                return Some([message].into_iter().collect());
            }
            Statement::Execute {
                name: Some(name), ..
            } => return self.recall(last_part(name)),
            Statement::Fetch { name, .. } => return self.recall(&name.value),
            Statement::Prepare {
                name, statement, ..
            } => {
                let result = self.statement(statement);
                self.prepared.insert(name.value.to_lowercase(), result);
            }
            Statement::Declare { stmts, .. } => stmts.iter().for_each(|each| self.declare(each)),
            Statement::Set(set) => self.set(set),
            Statement::CreateTable(table) => self.create_table(table),
            Statement::CreateView(view) => {
                let names: Vec<&str> = view.columns.iter().map(|c| &*c.name.value).collect();
                let relation = self.query(&view.query).renamed(&names);
                self.define(last_part(&view.name), relation);
            }
            Statement::Cache {
                table_name,
                query: Some(query),
                ..
            } => {
                let relation = self.query(query);
                self.define(last_part(table_name), relation);
            }
            Statement::AlterTable(alter) => {
                let mut table = Relation::from(self.table(&parts(&alter.name)).unordered());
                for operation in &alter.operations {
                    if let AlterTableOperation::RenameColumn {
                        old_column_name: old,
                        new_column_name: new,
                    } = operation
                    {
                        table.assign(&new.value, table.column(&old.value).unwrap_or_default());
                    }
                }
                self.define(last_part(&alter.name), table);
            }
            // These print the database's own facts, under names that say what they are.
            Statement::Explain { .. }
            | Statement::Pragma { .. }
            | Statement::ShowColumns { .. }
            | Statement::ShowCreate { .. }
            | Statement::ShowDatabases { .. }
            | Statement::ShowSchemas { .. }
            | Statement::ShowStatus { .. }
            | Statement::ShowTables { .. }
            | Statement::ShowVariable { .. }
            | Statement::ShowVariables { .. }
            | Statement::ShowViews { .. } => return Some(Star::default().into()),
            Statement::StartTransaction { statements, .. } if statements.is_empty() => {}
            Statement::Commit { .. }
            | Statement::Rollback { .. }
            | Statement::Copy { .. }
            | Statement::CreateDatabase { .. }
            | Statement::CreateExtension(_)
            | Statement::CreateIndex(_)
            | Statement::CreatePolicy(_)
            | Statement::CreateRole(_)
            | Statement::CreateSchema { .. }
            | Statement::CreateSequence { .. }
            | Statement::CreateType { .. }
            | Statement::AlterRole { .. }
            | Statement::Drop { .. }
            | Statement::Use(_) => {}
            _ => self.lost = true,
        }
        None
    }

    pub fn define(&mut self, name: &str, relation: Relation) {
        let relation = Rc::new(self.paid(relation));
        if self.lost {
            self.tables.remove(&name.to_lowercase());
        } else {
            self.tables.insert(name.to_lowercase(), relation);
        }
    }

    fn recall(&mut self, name: &str) -> Option<Relation> {
        let result = self.prepared.get(&name.to_lowercase()).cloned();
        self.lost |= result.is_none();
        result
    }

    fn copied(&mut self, source: &CopySource) -> Relation {
        match source {
            CopySource::Query(query) => self.query(query),
            CopySource::Table {
                table_name,
                columns,
            } => {
                let table = self.table(&parts(table_name));
                if columns.is_empty() {
                    return Relation::clone(&table);
                }
                self.bind("", table);
                let names = columns.iter().map(|name| &*name.value);
                let column = |name| Column::named(name, self.resolve(&[name]));
                names.map(column).collect()
            }
        }
    }

    fn create_table(&mut self, create: &CreateTable) {
        let name = last_part(&create.name);
        let names: Vec<&str> = create.columns.iter().map(|c| &*c.name.value).collect();
        let mut relation = match &create.query {
            Some(query) => self.query(query).renamed(&names),
            None if names.is_empty() || create.like.is_some() => return,
            None => {
                let table = Relation::table(name);
                let column =
                    |name: &&str| Column::named(name, table.column(name).unwrap_or_default());
                names.iter().map(column).collect()
            }
        };
        // The table that was there may stay, with other columns.
        if create.if_not_exists {
            let mut star = self.table(&[name]).unordered();
            star.absorb(&relation);
            relation = star.into();
        }
        self.define(name, relation);
    }

    fn insert(&mut self, insert: &Insert) -> Option<Relation> {
        let TableObject::TableName(name) = &insert.table else {
            self.lost = true;
            return None;
        };
        let mut table = Relation::clone(&self.table(&parts(name)));
        let rows = insert.source.as_ref().map(|source| self.query(source));
        if let Some(rows) = rows.filter(|rows| rows.any().has_source()) {
            self.spend(insert.columns.len() * rows.size() / 16);
            if insert.by_name {
                table = table.union_by_name(&rows);
            } else if insert.columns.is_empty() {
                table = table.union(&rows);
            }
            for (position, column) in insert.columns.iter().enumerate() {
                if !self.lost {
                    table.assign(last_part(column), rows.at(position));
                }
            }
            self.define(last_part(name), table.clone());
        }
        let alias = insert.table_alias.as_ref().map(|alias| &*alias.alias.value);
        self.bind(alias.unwrap_or(last_part(name)), table.into());
        self.returning(&insert.returning, &insert.output)
    }

    fn update(&mut self, update: &Update) -> Option<Relation> {
        self.joined(&update.table);
        if let Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) =
            &update.from
        {
            from.iter().for_each(|tables| self.joined(tables));
        }
        let mut table = Relation::clone(&self.scope().bindings.first()?.relation);
        for Assignment { target, value } in &update.assignments {
            let flow = self.expression(value);
            let columns = match target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            for column in columns.iter().filter(|_| flow.has_source()) {
                self.spend(table.size() / 4).then_some(())?;
                table.assign(last_part(column), flow.clone());
            }
        }
        if let TableFactor::Table { name, .. } = &update.table.relation {
            self.define(last_part(name), table.clone());
        }
        self.scope().bindings[0].relation = table.into();
        self.returning(&update.returning, &update.output)
    }

    fn delete(&mut self, delete: &Delete) -> Option<Relation> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        for tables in from.iter().chain(delete.using.iter().flatten()) {
            self.joined(tables);
        }
        self.returning(&delete.returning, &delete.output)
    }

    fn returning(
        &mut self,
        returning: &Option<Vec<SelectItem>>,
        output: &Option<OutputClause>,
    ) -> Option<Relation> {
        match (returning, output) {
            (
                _,
                Some(OutputClause::Output {
                    select_items,
                    into_table: Some(into),
                    ..
                }),
            ) => {
                let star = Star {
                    anywhere: self.select_list(select_items).flattened().origins,
                    ..Star::default()
                };
                self.select_into(into, star.into());
                None
            }
            (
                _,
                Some(
                    OutputClause::Output { select_items, .. }
                    | OutputClause::Returning { select_items, .. },
                ),
            )
            | (Some(select_items), _) => Some(self.select_list(select_items)),
            (None, None) => None,
        }
    }

    fn declare(&mut self, declare: &Declare) {
        use DeclareAssignment::*;
        let rows = declare.for_query.as_ref().map(|query| self.query(query));
        let value = match &declare.assignment {
            Some(Expr(e) | Default(e) | DuckAssignment(e) | For(e) | MsSqlAssignment(e)) => {
                self.expression(e)
            }
            None => Flow::default(),
        };
        for name in &declare.names {
            self.set_variable(&name.value, value.clone());
            if let Some(rows) = &rows {
                let rows = self.paid(rows.clone());
                self.prepared.insert(name.value.to_lowercase(), rows);
            }
        }
    }

    fn set(&mut self, set: &Set) {
        match set {
            Set::SingleAssignment {
                variable, values, ..
            } => {
                let value = self.mixed(values);
                self.set_variable(last_part(variable), value);
            }
            Set::ParenthesizedAssignments { variables, values } => {
                let value = self.mixed(values);
                for variable in variables {
                    self.set_variable(last_part(variable), value.clone());
                }
            }
            Set::MultipleAssignments { assignments } => {
                for assignment in assignments {
                    let value = self.expression(&assignment.value);
                    self.set_variable(last_part(&assignment.name), value);
                }
            }
            _ => {}
        }
    }
}
