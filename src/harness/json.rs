//! An agent's JSON settings, as a tree that keeps their comments and layout.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::SetupError;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// JSON with comments and trailing commas, which is the most that any agent accepts.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse_json(text: &str, path: &Path) -> Result<CstRootNode, SetupError> {
    CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &JSONC)
        .map_err(|error| SetupError::unusable(path, format!("it is not valid JSON ({error})")))
}

/// The object under `key`, made if it is missing.
pub fn object_in(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    let object = parent.object_value_or_create(key);
    object.ok_or_else(|| format!("`{key}` is not an object"))
}

/// The array under `key`, made if it is missing.
pub fn array_in(parent: &CstObject, key: &str) -> Result<CstArray, String> {
    let array = parent.array_value_or_create(key);
    array.ok_or_else(|| format!("`{key}` is not a list"))
}

/// Removes the object or array under `key` if it holds nothing, and has no comment in or beside it.
pub fn remove_if_empty(parent: &CstObject, key: &str) {
    if let Some(member) = parent.get(key)
        && member
            .value()
            .is_some_and(|value| is_bare(&value.to_string()))
        && !has_comment(member.previous_siblings())
        && !has_comment(member.next_siblings())
    {
        member.remove();
    }
}

/// Whether a comment comes before the line's end or the next member.
fn has_comment(siblings: impl Iterator<Item = CstNode>) -> bool {
    let is_filler = |node: &CstNode| (node.is_trivia() || node.is_comma()) && !node.is_newline();
    siblings.take_while(is_filler).any(|node| node.is_comment())
}

/// Whether this is the text of an object or array with nothing in it.
pub fn is_bare(json: &str) -> bool {
    matches!(&*json.split_whitespace().collect::<String>(), "{}" | "[]")
}

/// A value in the form that the tree takes.
pub fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members
                .iter()
                .map(|(key, value)| (key.clone(), json_input(value)))
                .collect(),
        ),
    }
}
