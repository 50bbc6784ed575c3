//! Columns whose meaning comes from another cell of their row: key/value rows, audit trails, and
//! statistics that quote the values of the column they describe.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pairing {
    None,
    /// Its value may be the name of a field.
    Key,
    /// Its value may be that field's.
    Value,
}

const KEY_ENDINGS: &[&str] = &[
    "key",
    "name",
    "attribute",
    "attr",
    "field",
    "property",
    "prop",
    "column",
    "label",
    "type",
    "kind",
    "param",
    "parameter",
    "setting",
    "variable",
    "code",
    "system",
    "path",
    "question",
    "slug",
    "ключ",
    "поле",
    "атрибут",
    "feld",
    "clave",
    "campo",
    "champ",
    "chave",
];
const VALUE_ENDINGS: &[&str] = &[
    "value",
    "values",
    "val",
    "vals",
    "bounds",
    "elems",
    "answer",
    "значение",
    "wert",
    "valor",
    "valeur",
    "valore",
    "waarde",
];
const VALUE_NAMES: &[&str] = &[
    "v",
    "min",
    "max",
    "minimum",
    "maximum",
    "avg",
    "mean",
    "median",
    "mode",
    "top",
    "q25",
    "q50",
    "q75",
    "sample",
    "samples",
    "example",
    "examples",
    "old",
    "new",
    "before",
    "after",
    "from",
    "to",
    "histogram",
    "range_hi_key",
    "content",
    "text",
    "data",
    "number",
    "response",
    "entry",
];
/// Keys that only wrap a value: extended JSON, DynamoDB, BigQuery, the RDS Data API.
const WRAPPERS: &[&str] = &[
    "v",
    "s",
    "n",
    "ss",
    "l",
    "m",
    "_value",
    "text",
    "#text",
    "plain_text",
    "rich_text",
    "buckets",
    "key",
];

pub fn pairing(name: &str) -> Pairing {
    let name = name.to_lowercase();
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    if ends_with(VALUE_ENDINGS) && !stem.ends_with("interval")
        || name.starts_with("value_")
        || VALUE_NAMES.contains(&name.as_str())
    {
        Pairing::Value
    } else if ends_with(KEY_ENDINGS) || name == "k" {
        Pairing::Key
    } else {
        Pairing::None
    }
}

pub fn is_wrapper(name: &str) -> bool {
    let typed = name.ends_with("Value") || name.eq_ignore_ascii_case("value");
    typed
        || name.starts_with('$') && !matches!(name, "$ref" | "$oid" | "$id" | "$schema")
        || WRAPPERS
            .iter()
            .any(|wrapper| name.eq_ignore_ascii_case(wrapper))
}
