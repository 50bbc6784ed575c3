//! The state of a walk through a script, and the lookup of names in it.

use std::collections::HashMap;
use std::rc::Rc;

use super::Dialect;
use super::flow::{Flow, Name, same};
use super::relation::Relation;
use super::words::listed;

/// Steps allowed for one script. Queries that people write take a few for each word.
const MAX_STEPS: usize = 2_000_000;

/// Follows the statements of one script.
pub struct Tracer {
    pub dialect: Option<Dialect>,
    /// The `FROM` clauses around the current expression, innermost last.
    pub scopes: Vec<Scope>,
    /// The common table expressions in reach, innermost last.
    pub common_tables: Vec<(Name, Rc<Relation>)>,
    /// Views and tables that the script made or wrote, by lower-case name.
    pub tables: HashMap<String, Rc<Relation>>,
    /// Prepared statements and cursors.
    pub prepared: HashMap<String, Relation>,
    pub variables: HashMap<String, Flow>,
    /// The tables that the current statement has read so far.
    pub read: Vec<Name>,
    /// The current statement does something that cannot be followed.
    pub lost: bool,
    steps_left: usize,
}

/// The names that one `SELECT` can use.
#[derive(Default)]
pub struct Scope {
    pub bindings: Vec<Binding>,
    /// Earlier items of the select list, which some databases let later ones use.
    pub aliases: Vec<(Name, Flow)>,
    /// What a filter says the rows of a key/value table are about: the qualifier and the key.
    pub keys: Vec<(Option<Name>, Name)>,
    /// A join has `USING` or `NATURAL`.
    pub merges_columns: bool,
}

/// One item of a `FROM` clause.
#[derive(Clone)]
pub struct Binding {
    pub name: Name,
    pub relation: Rc<Relation>,
}

/// Runs one level of a recursion on a stack that has room for it.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}

impl Tracer {
    pub fn new(dialect: Option<Dialect>) -> Self {
        Self {
            dialect,
            scopes: Vec::new(),
            common_tables: Vec::new(),
            tables: HashMap::new(),
            prepared: HashMap::new(),
            variables: HashMap::new(),
            read: Vec::new(),
            lost: false,
            steps_left: MAX_STEPS,
        }
    }

    /// Pays for work. False, with the statement lost, once the script has had its share.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.lost |= self.steps_left == 0;
        !self.lost
    }

    /// Pays for having built `relation`, and drops it if that is too much.
    pub fn paid(&mut self, relation: Relation) -> Relation {
        match self.spend(relation.size()) {
            true => relation,
            false => Relation::default(),
        }
    }

    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope::default());
        let value = inside(self);
        self.scopes.pop();
        value
    }

    pub fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a statement opens a scope")
    }

    pub fn bind(&mut self, name: &str, relation: Rc<Relation>) {
        let name = name.into();
        self.scope().bindings.push(Binding { name, relation });
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        let scopes = self.scopes.iter().rev();
        let mut bindings = scopes.flat_map(|scope| &scope.bindings);
        bindings.find(|binding| same(&binding.name, name))
    }

    /// The columns of everything in the current `FROM` clause.
    pub fn all_columns(&mut self) -> Relation {
        let bindings = self.scope().bindings.iter();
        let columns = bindings.flat_map(|binding| binding.relation.columns.iter().cloned());
        let relation = columns.collect();
        self.paid(relation)
    }

    /// The value of a dotted name: any schema and table, then a column, then keys inside it.
    pub fn resolve(&mut self, parts: &[&str]) -> Flow {
        let bindings = self.scopes.iter().flat_map(|scope| &scope.bindings);
        let searched: usize = bindings.map(|b| 1 + b.relation.columns.len()).sum();
        let aliases: usize = self.scopes.iter().map(|scope| scope.aliases.len()).sum();
        if !self.spend(parts.len() + (searched + aliases) / 16) {
            return Flow::default();
        }
        let qualified = parts.windows(2).enumerate().find_map(|(index, pair)| {
            let column = self.binding(pair[0])?.relation.column(pair[1]);
            let flow = column.unwrap_or_else(|| Flow::column(pair[1]));
            Some((Some(pair[0]), flow, &parts[index + 1..]))
        });
        let (qualifier, flow, path) = match (qualified, parts) {
            (Some(found), _) => found,
            (None, [version, path @ ..])
                if !path.is_empty() && listed("inserted deleted new old excluded", version) =>
            {
                (None, self.unqualified(path[0]), path)
            }
            (None, [column, ..]) => (None, self.unqualified(column), parts),
            (None, []) => return Flow::default(),
        };
        let flow = self.keyed(qualifier, path[0], flow);
        path[1..].iter().fold(flow, |flow, key| flow.field(key))
    }

    fn unqualified(&self, name: &str) -> Flow {
        let mut flow = self.variable(name);
        if name.starts_with('@') {
            return flow;
        }
        let mut found = false;
        for scope in self.scopes.iter().rev() {
            let aliases = scope.aliases.iter().filter(|(alias, _)| same(alias, name));
            let relations = || scope.bindings.iter().map(|binding| &binding.relation);
            let known = relations().filter_map(|relation| relation.known(name));
            flow.add(aliases.map(|(_, flow)| flow.clone()).collect());
            if let Some(known) = known.reduce(Flow::and) {
                return flow.and(known);
            }
            // A subquery's own table is likelier to have the column than the tables around it.
            if !found {
                for possible in relations().filter_map(|relation| relation.possible(name)) {
                    flow.add(possible);
                    found = true;
                }
            }
        }
        let has_row_values = !matches!(
            self.dialect,
            Some(Dialect::Mysql | Dialect::Sqlite | Dialect::Mssql)
        );
        match self.binding(name).filter(|_| has_row_values) {
            Some(row) => {
                // The name is the row's, unless it is also that of a column, as in `email.email`.
                let row = Flow::record(Relation::clone(&row.relation), false);
                row.called(name)
            }
            None if found => flow,
            None => flow.and(Flow::column(name)),
        }
    }

    pub fn variable(&self, name: &str) -> Flow {
        if self.variables.is_empty() {
            return Flow::default();
        }
        let value = self.variables.get(&variable_key(name));
        value.cloned().unwrap_or_default()
    }

    pub fn set_variable(&mut self, name: &str, flow: Flow) {
        let variable = self.variables.entry(variable_key(name)).or_default();
        variable.add(flow);
    }

    /// In a key/value table that is filtered by key, the key is what names the value.
    fn keyed(&self, qualifier: Option<&str>, column: &str, flow: Flow) -> Flow {
        let keys = self.scopes.last().map_or(&[][..], |scope| &scope.keys);
        if keys.is_empty() || !is_value_column(column) {
            return flow;
        }
        let applying = keys.iter().filter(|(own, _)| match (own, qualifier) {
            (Some(own), Some(qualifier)) => same(own, qualifier),
            _ => true,
        });
        let named: Flow = applying.map(|(_, key)| flow.field(key)).collect();
        named.and(flow)
    }
}

fn variable_key(name: &str) -> String {
    name.trim_start_matches(['@', ':', '$']).to_lowercase()
}

fn is_value_column(name: &str) -> bool {
    let words = "value val values v answer data content text bounds vals";
    name.split('_').any(|word| listed(words, word)) || name.to_lowercase().ends_with("value")
}

/// Whether a column of this name may hold the keys of a key/value table.
pub fn is_key_column(name: &str) -> bool {
    let words = "key k attribute attr attname field property prop name type kind label question \
        setting code column";
    let last = name.rsplit('_').next().unwrap_or(name);
    listed(words, last) || ["Key", "Name", "Type"].iter().any(|s| name.ends_with(s))
}
