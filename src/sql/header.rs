//! The names under which databases print columns, given or made up.

use sqlparser::ast::{AccessExpr, Expr, JsonPathElem, SelectItem, SetExpr, TrimWhereField};

use super::flow::Name;
use super::from::last_part;

/// How a column is headed.
#[derive(Clone, Debug)]
pub struct Header {
    /// The alias or column name, or else what PostgreSQL would call the expression.
    pub name: Name,
    /// For an expression with no alias, its text, which most other databases print.
    pub expression: Option<Name>,
}

const ANONYMOUS: &str = "?column?";

impl Header {
    pub(super) fn given(name: &str) -> Self {
        Self {
            name: name.into(),
            expression: None,
        }
    }

    pub(super) fn anonymous() -> Self {
        Self {
            name: ANONYMOUS.into(),
            expression: Some("".into()),
        }
    }

    pub(super) fn of(expression: &Expr) -> Self {
        let name = likely_name(expression).unwrap_or_else(|| ANONYMOUS.to_owned());
        let is_column = matches!(
            expression,
            Expr::Identifier(_) | Expr::CompoundIdentifier(_)
        );
        Self {
            name: name.into(),
            expression: (!is_column).then(|| expression.to_string().into()),
        }
    }

    pub(super) fn is_made_up(&self) -> bool {
        self.expression.is_some()
    }

    pub(super) fn may_be_called(&self, name: &str) -> bool {
        self.is_made_up() && Self::looks_made_up(name)
    }

    /// Whether a database may have thought of `name` for a column that had none.
    pub fn looks_made_up(name: &str) -> bool {
        const STEMS: [&str; 8] = ["", "c", "col", "column", "f", "expr", "exp", "field"];
        let is_filler = |character: char| character.is_ascii_digit() || "_$ ".contains(character);
        let stem = name.trim_matches(is_filler);
        let numbered = name.is_empty() || stem.len() < name.len();
        numbered && STEMS.iter().any(|own| own.eq_ignore_ascii_case(stem))
            || name.contains(['(', '?', '|', '+', '>', '\'', '[', '*'])
            || name.contains("::")
            || name.contains(" - ")
            || name.contains(" / ")
            || super::words::first_word(name).eq_ignore_ascii_case("case")
    }
}

/// PostgreSQL's rule: the innermost column or function, or else the type or keyword.
fn likely_name(expression: &Expr) -> Option<String> {
    let mut fallback = None;
    let mut current = expression;
    let name = loop {
        current = match current {
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => inner,
            Expr::Cast {
                expr, data_type, ..
            } => {
                fallback.get_or_insert_with(|| type_name(&data_type.to_string()));
                expr
            }
            Expr::Case { else_result, .. } => {
                fallback.get_or_insert_with(|| "case".to_owned());
                match else_result {
                    Some(result) => result,
                    None => return fallback,
                }
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                let mut fields = access_chain.iter().filter_map(|access| match access {
                    AccessExpr::Dot(field) => Some(field),
                    AccessExpr::Subscript(_) => None,
                });
                fields.next_back().unwrap_or(root)
            }
            Expr::Subquery(query) => match &*query.body {
                SetExpr::Select(select) => match select.projection.first()? {
                    SelectItem::UnnamedExpr(expression) => expression,
                    SelectItem::ExprWithAlias { alias, .. } => break &*alias.value,
                    _ => return None,
                },
                _ => return None,
            },
            Expr::JsonAccess { path, .. } => match path.path.last()? {
                JsonPathElem::Dot { key, .. } => break key,
                _ => return None,
            },
            Expr::Identifier(name) => break &name.value,
            Expr::CompoundIdentifier(parts) => break &parts.last()?.value,
            Expr::Function(function) => break last_part(&function.name),
            Expr::Trim { trim_where, .. } => match trim_where {
                Some(TrimWhereField::Leading) => break "ltrim",
                Some(TrimWhereField::Trailing) => break "rtrim",
                _ => break "btrim",
            },
            Expr::Substring { shorthand, .. } if *shorthand => break "substr",
            Expr::Substring { .. } => break "substring",
            Expr::AtTimeZone { .. } => break "timezone",
            Expr::Extract { .. } => break "extract",
            Expr::Overlay { .. } => break "overlay",
            Expr::Position { .. } => break "position",
            Expr::Ceil { .. } => break "ceil",
            Expr::Floor { .. } => break "floor",
            Expr::Array(_) => break "array",
            Expr::Tuple(_) => break "row",
            Expr::Exists { .. } => break "exists",
            _ => return fallback,
        };
    };
    Some(name.to_owned())
}

fn type_name(written: &str) -> String {
    let written = written.to_lowercase();
    let name = written.split(['(', '[']).next().unwrap_or_default();
    let internal = match name {
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "smallint" => "int2",
        "real" => "float4",
        "float" | "double precision" => "float8",
        "decimal" => "numeric",
        "char" | "character" => "bpchar",
        "character varying" => "varchar",
        "boolean" => "bool",
        "timestamp with time zone" => "timestamptz",
        "timestamp without time zone" => "timestamp",
        other => other,
    };
    internal.to_owned()
}
