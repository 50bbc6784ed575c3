//! What flows through a function call. Unless it is listed here, all of its arguments do.

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, SelectItem, Value,
};

use super::flow::{Flow, Origin};
use super::from::last_part;
use super::relation::{Column, Relation};
use super::scope::Tracer;
use super::words::{has_word, starts_like_sql};
use super::{Header, Names};

/// How a function treats its arguments.
enum Effect {
    /// Gives a count, a position, a type or a truth value.
    Measures,
    /// Returns values whole, so that documents keep their keys.
    Passes,
    /// Makes JSON, in which rows show their column names.
    Labels,
    /// Makes an object from keys and values.
    Builds,
    /// Makes a row that is printed without its field names.
    Packs,
    /// Takes a document and then keys or paths.
    Extracts,
    /// Takes a path and then a document.
    ExtractsBackwards,
    /// Takes a condition and then the values to choose between.
    Chooses,
    /// Takes a value and then what to sort or step by.
    Picks,
    Mixes,
}

fn effect(name: &str) -> Effect {
    match name {
        "count"
        | "count_big"
        | "count_if"
        | "countif"
        | "count_star"
        | "approx_count_distinct"
        | "approx_distinct"
        | "uniq"
        | "uniqexact"
        | "regr_count"
        | "grouping"
        | "row_number"
        | "rank"
        | "dense_rank"
        | "percent_rank"
        | "cume_dist"
        | "ntile"
        | "length"
        | "len"
        | "char_length"
        | "character_length"
        | "octet_length"
        | "bit_length"
        | "byte_length"
        | "datalength"
        | "cardinality"
        | "array_length"
        | "array_size"
        | "size"
        | "json_length"
        | "json_array_length"
        | "jsonb_array_length"
        | "pg_column_size"
        | "num_nulls"
        | "num_nonnulls"
        | "strpos"
        | "instr"
        | "locate"
        | "charindex"
        | "patindex"
        | "position"
        | "regexp_count"
        | "regexp_instr"
        | "typeof"
        | "pg_typeof"
        | "json_type"
        | "json_typeof"
        | "jsonb_typeof"
        | "bool_and"
        | "bool_or"
        | "every"
        | "logical_and"
        | "logical_or"
        | "starts_with"
        | "startswith"
        | "ends_with"
        | "endswith"
        | "contains"
        | "regexp_like"
        | "regexp_contains"
        | "json_valid"
        | "isjson"
        | "json_contains"
        | "json_contains_path"
        | "json_exists"
        | "jsonb_exists"
        | "jsonb_path_exists"
        | "array_contains"
        | "list_contains"
        | "isnumeric"
        | "isdate"
        | "strcmp"
        | "similarity"
        | "levenshtein" => Effect::Measures,
        "coalesce"
        | "ifnull"
        | "nvl"
        | "min"
        | "max"
        | "any_value"
        | "array"
        | "array_agg"
        | "list"
        | "collect_list"
        | "collect_set"
        | "string_agg"
        | "group_concat"
        | "unnest"
        | "explode"
        | "first"
        | "last"
        | "first_value"
        | "last_value"
        | "lag"
        | "lead"
        | "jsonb_pretty"
        | "json_pretty"
        | "json_strip_nulls"
        | "jsonb_strip_nulls"
        | "json"
        | "jsonb"
        | "parse_json"
        | "json_unquote"
        | "json_array_elements"
        | "jsonb_array_elements" => Effect::Passes,
        "to_json" | "to_jsonb" | "to_json_string" | "row_to_json" | "array_to_json"
        | "json_agg" | "jsonb_agg" | "json_arrayagg" | "json_group_array" | "json_array"
        | "json_build_array" | "jsonb_build_array" => Effect::Labels,
        "json_build_object"
        | "jsonb_build_object"
        | "json_object"
        | "jsonb_object"
        | "object_construct"
        | "object_construct_keep_null"
        | "struct_pack" => Effect::Builds,
        "struct" | "named_struct" => Effect::Packs,
        "json_extract"
        | "jsonb_extract"
        | "json_value"
        | "json_query"
        | "json_extract_scalar"
        | "json_extract_string"
        | "json_extract_array"
        | "json_value_array"
        | "json_query_array"
        | "json_extract_path"
        | "json_extract_path_text"
        | "jsonb_extract_path"
        | "jsonb_extract_path_text"
        | "jsonb_path_query"
        | "jsonb_path_query_first"
        | "jsonb_path_query_array"
        | "get_json_object"
        | "get_path"
        | "get"
        | "element_at"
        | "struct_extract"
        | "map_extract"
        | "variant_get"
        | "extractvalue"
        | "xpath_string"
        | "jsonextractstring"
        | "jsonextractraw"
        | "json_each"
        | "json_tree"
        | "json_tuple" => Effect::Extracts,
        "xpath" => Effect::ExtractsBackwards,
        "if" | "iif" | "iff" | "nvl2" => Effect::Chooses,
        "max_by" | "min_by" | "arg_max" | "arg_min" | "argmax" | "argmin" | "nth_value"
        | "nullif" => Effect::Picks,
        _ => Effect::Mixes,
    }
}

impl Tracer {
    pub fn function(&mut self, function: &Function) -> Flow {
        let name = last_part(&function.name).to_lowercase();
        let keys = self.scope().keys.len();
        if let Some(filter) = &function.filter {
            self.note_keys(filter);
        }
        let mut flow = match &function.args {
            FunctionArguments::List(list) => self.call(&name, &list.args),
            FunctionArguments::Subquery(query) => self.query(query).any(),
            FunctionArguments::None => Flow::default(),
        };
        // These take their value from what they sort.
        if name == "mode" || name.contains("percentile") {
            flow.add(self.mixed(function.within_group.iter().map(|order| &order.expr)));
        }
        self.scope().keys.truncate(keys);
        // A method, as in `profile.value('(/phone)[1]', 'text')` or `email.lower()`.
        if let [receiver @ .., _] = &super::from::parts(&function.name)[..]
            && !receiver.is_empty()
            && !matches!(effect(&name), Effect::Measures)
        {
            let paths = flow.literals().flat_map(|path| super::words::words(path));
            let names = receiver.iter().copied().chain(paths);
            let names: Flow = names
                .map(|name| Origin::Called(name.into()).into())
                .collect();
            flow.add(names);
        }
        flow
    }

    /// The value of the function `name`, in lower case, on `arguments`.
    pub fn call(&mut self, name: &str, arguments: &[FunctionArg]) -> Flow {
        match (effect(name), arguments) {
            (Effect::Measures, _) => Flow::default(),
            (Effect::Passes, _) => self.arguments(arguments),
            (Effect::Labels, _) => self.arguments(arguments).labelled(),
            (Effect::Builds, _) => self.object(arguments, true),
            (Effect::Packs, _) if name == "named_struct" => self.object(arguments, false),
            (Effect::Packs, _) => {
                let fields = arguments.iter().map(|argument| match value(argument) {
                    Some(value) => self.struct_field(value),
                    None => Column::Star(super::relation::Star::over(&self.argument(argument))),
                });
                Flow::record(fields.collect(), false)
            }
            (Effect::Extracts, [document, paths @ ..]) => {
                let document = self.argument(document);
                let paths: Vec<&Expr> = paths.iter().filter_map(value).collect();
                let rooted = |path: &&Expr| text(path).is_some_and(|path| path.starts_with('$'));
                if paths.len() > 1 && (name == "json_tuple" || paths.iter().any(rooted)) {
                    let each = |path: &&Expr| self.member(document.clone(), path);
                    return paths.iter().map(each).collect();
                }
                paths
                    .iter()
                    .fold(document, |flow, key| self.member(flow, key))
            }
            (Effect::ExtractsBackwards, [path, document, ..]) => {
                let document = self.argument(document);
                match value(path) {
                    Some(path) => self.member(document, path),
                    None => document,
                }
            }
            (Effect::Chooses, [condition, choices @ ..]) => {
                if let Some(condition) = value(condition) {
                    self.note_keys(condition);
                }
                self.arguments(choices)
            }
            (Effect::Picks, [first, ..]) => self.argument(first),
            // MySQL's tests for NULL, and T-SQL's replaces it.
            (_, [_]) if name == "isnull" => Flow::default(),
            // DuckDB's stands for any number of columns, picked by a pattern.
            _ if name == "columns" => {
                self.lost = true;
                Flow::default()
            }
            _ => {
                let mut flow = self.arguments(arguments).flattened();
                let nested: Flow = flow.literals().map(|text| nested_sql(text)).collect();
                flow.add(nested);
                // A user's own function may say what it returns: `get_full_name(id)`.
                if name.contains('_') && !name.starts_with("pg_") && !flow.is_empty() {
                    flow.origins.insert(Origin::Called(name.into()));
                }
                flow
            }
        }
    }

    fn arguments(&mut self, arguments: &[FunctionArg]) -> Flow {
        arguments.iter().map(|each| self.argument(each)).collect()
    }

    pub fn argument(&mut self, argument: &FunctionArg) -> Flow {
        let (name, value) = match argument {
            FunctionArg::ExprNamed { name, arg, .. } => (Some(name), arg),
            FunctionArg::Named { arg, .. } | FunctionArg::Unnamed(arg) => (None, arg),
        };
        let flow = match value {
            FunctionArgExpr::Expr(expression) => self.expression(expression),
            FunctionArgExpr::QualifiedWildcard(name) => Flow::record(self.columns_of(name), false),
            FunctionArgExpr::Wildcard => Flow::record(self.all_columns(), false),
            FunctionArgExpr::WildcardWithOptions(options) => {
                let star = [SelectItem::Wildcard(options.clone())];
                Flow::record(self.select_list(&star), false)
            }
        };
        // In `json_objectagg(key : value)` the name is data.
        let is_data = matches!(argument, FunctionArg::ExprNamed { operator, .. }
            if !operator.to_string().contains('='));
        flow.and(self.mixed(name.filter(|_| is_data)))
    }

    /// An object whose members are given as `key, value`, `key: value` or `*`.
    fn object(&mut self, arguments: &[FunctionArg], labelled: bool) -> Flow {
        let mut fields = Relation::default();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            let key = match argument {
                FunctionArg::Named { name, .. } => Some((name.value.clone(), argument)),
                FunctionArg::ExprNamed { name, .. } => text(name).map(|key| (key, argument)),
                FunctionArg::Unnamed(FunctionArgExpr::Expr(key)) => {
                    let paired = rest.next();
                    if text(key).is_none() {
                        // With a computed key, the value has no label to go by.
                        let flow = self.arguments(paired.map_or(&[], std::slice::from_ref));
                        fields.columns.push(Column::One(Header::anonymous(), flow));
                    }
                    text(key).zip(paired)
                }
                FunctionArg::Unnamed(_) => {
                    let row = self.argument(argument);
                    fields.columns.extend(super::query::spread(&row).columns);
                    continue;
                }
            };
            fields.columns.push(match key {
                Some((key, value)) => {
                    Column::named(&key, self.argument(value).labelled().called(&key))
                }
                None => Column::One(Header::anonymous(), self.argument(argument)),
            });
        }
        Flow::record(fields, labelled)
    }
}

fn value(argument: &FunctionArg) -> Option<&Expr> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Some(expression),
        _ => None,
    }
}

fn text(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Value(value) if !matches!(value.value, Value::Number(..)) => {
            value.value.clone().into_string()
        }
        _ => None,
    }
}

/// The columns that a query inside a string may return, as for `dblink` and `OPENQUERY`.
fn nested_sql(text: &str) -> Flow {
    if !starts_like_sql(text) || !has_word(text, "from") {
        return Flow::default();
    }
    let mut names = Names::default();
    names.add(text);
    let mut flow: Flow = names.columns.iter().map(|n| Flow::column(n)).collect();
    for table in names.tables.iter().map(|table| Relation::table(table)) {
        flow.add(match text.contains('*') {
            true => table.any(),
            false if has_word(text, "name") => table.column("name").unwrap_or_default(),
            false => continue,
        });
    }
    flow
}
