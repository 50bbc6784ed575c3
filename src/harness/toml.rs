//! An agent's TOML settings, to and from the plain data that JSON settings are read as.

use std::path::Path;

use serde_json::{Map, Value};
use toml_edit::{Item, Table, TableLike};

pub fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "toml")
}

pub fn from_toml(item: &Item) -> Value {
    let from_table = |table: &dyn TableLike| {
        let members = table
            .iter()
            .map(|(key, item)| (key.into(), from_toml(item)));
        Value::Object(Map::from_iter(members))
    };
    match (item, item.as_table_like()) {
        (_, Some(table)) => from_table(table),
        (Item::ArrayOfTables(tables), _) => tables.iter().map(|table| from_table(table)).collect(),
        (Item::Value(value), _) => match value {
            toml_edit::Value::String(text) => text.value().as_str().into(),
            toml_edit::Value::Integer(number) => (*number.value()).into(),
            toml_edit::Value::Float(number) => (*number.value()).into(),
            toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
            toml_edit::Value::Array(items) => {
                let items = items.iter().cloned().map(Item::Value);
                items.map(|item| from_toml(&item)).collect()
            }
            other => other.to_string().trim().into(),
        },
        _ => Value::Null,
    }
}

pub fn to_toml(value: &Value) -> Item {
    match value {
        Value::Null => Item::None,
        Value::Bool(flag) => toml_edit::value(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => toml_edit::value(whole),
            None => toml_edit::value(number.as_f64().unwrap_or_default()),
        },
        Value::String(text) => toml_edit::value(text),
        Value::Array(items) => {
            let items = items
                .iter()
                .filter_map(|item| to_toml(item).into_value().ok());
            toml_edit::value(toml_edit::Array::from_iter(items))
        }
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| (key, to_toml(value)));
            Item::Table(Table::from_iter(members))
        }
    }
}
