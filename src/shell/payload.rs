//! Picks the SQL out of JSON: the arguments of an MCP call, or the body of a request.
//!
//! Servers name the argument as they please, and mail and search tools take prose that may begin
//! with "Select" or "Update". So the less a key says, the more the text must prove.

use serde_json::Value;

use crate::sql::{is_query, starts_like_sql};

/// The SQL in `json`, which is any JSON value.
pub fn sql_in_arguments(json: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    match serde_json::from_slice(json) {
        Ok(value) => collect("", &value, &mut found),
        // The server may be more tolerant, of a lone surrogate say. The names in the text still count.
        Err(_) => {
            let text = String::from_utf8_lossy(json).replace("\\n", " ");
            if text.to_lowercase().contains("select") && text.trim_start().starts_with(['{', '[']) {
                found.push(text);
            }
        }
    }
    found
}

fn collect(key: &str, value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                collect(&key.to_lowercase(), member, found);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect(key, item, found)),
        Value::String(text) if is_sql(key, text) => found.push(text.clone()),
        _ => {}
    }
}

fn is_sql(key: &str, text: &str) -> bool {
    let suggests_sql = key == "q"
        || ["quer", "statement", "stmt", "script", "command", "soql"]
            .iter()
            .any(|stem| key.contains(stem));
    if key.ends_with("sql") || key.starts_with("sql") && starts_like_sql(text) {
        true
    } else if suggests_sql && starts_like_sql(text) {
        // A search for "update email address" has none of these.
        let lower = text.to_lowercase();
        let mut words = lower.split(|character: char| !character.is_alphanumeric());
        let marks = [
            "select",
            "from",
            "set",
            "into",
            "table",
            "summarize",
            "pivot",
        ];
        words.any(|word| marks.contains(&word)) || text.contains(['(', ';'])
    } else {
        is_query(text)
    }
}

/// The SQL in a request's body: at the dotted `path`, or else wherever it is.
pub fn sql_in_body(body: &str, path: Option<&str>) -> Vec<String> {
    let Some(path) = path else {
        return match is_query(body) {
            true => vec![body.to_owned()],
            false => sql_in_arguments(body.as_bytes()),
        };
    };
    let pointer = format!("/{}", path.replace('.', "/"));
    let json = serde_json::from_str::<Value>(body).ok();
    match json
        .as_ref()
        .and_then(|json| json.pointer(&pointer)?.as_str())
    {
        Some(sql) => vec![sql.to_owned()],
        None => sql_in_body(body, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sql_is_found_under_any_key() {
        let sql = "SELECT last_name AS x FROM customers";
        for json in [
            r#"{"sql":"@"}"#,
            r#"{"Query":"@","limit":5}"#,
            r#"{"request":{"statements":["@"]}}"#,
            r#"{"input":"@"}"#,
        ] {
            assert_eq!(sql_in_arguments(json.replace('@', sql).as_bytes()), [sql]);
        }
        let odd = "-- why\nselect email from customers oops oops";
        let json = serde_json::json!({ "query": odd }).to_string();
        assert_eq!(sql_in_arguments(json.as_bytes()), [odd]);
        assert_eq!(
            sql_in_arguments(br#"{"sql":"select email from t -- \ud83d"}"#).len(),
            1
        );
    }

    #[test]
    fn prose_is_not_sql() {
        let json = br#"{"query":"update email address","title":"Drop phone support",
            "body":"Select a phone from the list, and we will send it to you.","sql_mode":"ansi"}"#;
        assert_eq!(sql_in_arguments(json), [""; 0]);
    }
}
