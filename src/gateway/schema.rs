//! Tool definitions that no agent will choke on.
//!
//! Agents validate a whole list at once, so one malformed tool would take every other down with it.
//! They also check `structuredContent` against `outputSchema`, which a placeholder must satisfy.

use serde_json::Value;

use super::json::{self, Object};

const DEEPEST: usize = 48;
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];
/// Keywords that a placeholder, or a string with one in it, can fail.
const NARROWING: [&str; 6] = [
    "format",
    "pattern",
    "enum",
    "const",
    "minLength",
    "maxLength",
];
/// Keywords that judge values or keys together, and cannot be widened one value at a time.
const UNWORKABLE: [&str; 8] = [
    "uniqueItems",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    "maxContains",
    "discriminator",
];
const SCHEMA_MAPS: [&str; 5] = [
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
];
const SUBSCHEMAS: [&str; 10] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
];

/// A tool's definition, mended where its meaning is plain, or else why it cannot be offered.
pub fn checked_tool(entry: &[u8]) -> Result<Vec<u8>, &'static str> {
    let tool = checked_entry(entry)?;
    let input = match tool.get("inputSchema").filter(|_| tool.has("inputSchema")) {
        Some(schema) => Object::parse(schema).ok_or("its `inputSchema` is not an object")?,
        None => Object::or_empty(b""),
    };
    if input.has("type") && !input.is("type", "object") {
        return Err("its `inputSchema` does not describe an object");
    }
    if !has_sound_members(&input) {
        return Err("its `inputSchema` has malformed `properties` or `required`");
    }
    let mut edits = malformed_extras(&tool);
    let typed = input.edited(&[&[("type", Some(&b"\"object\""[..]))], &nulls(&input)[..]].concat());
    if !input.has("type") || !nulls(&input).is_empty() {
        edits.push(("inputSchema", Some(&typed)));
    }
    if tool
        .get("outputSchema")
        .is_some_and(|schema| !is_sound(schema))
    {
        edits.push(("outputSchema", None));
    }
    Ok(if edits.is_empty() {
        entry.to_vec()
    } else {
        tool.edited(&edits)
    })
}

/// The definition of a prompt, a template or a resource.
pub fn checked_other(entry: &[u8]) -> Result<Vec<u8>, &'static str> {
    let object = checked_entry(entry)?;
    let is_named = |argument: &&[u8]| Object::or_empty(argument).string("name").is_some();
    if object.has("arguments")
        && !object
            .get("arguments")
            .and_then(json::elements)
            .is_some_and(|all| all.iter().all(is_named))
    {
        return Err("its `arguments` are malformed");
    }
    let edits = malformed_extras(&object);
    Ok(if edits.is_empty() {
        entry.to_vec()
    } else {
        object.edited(&edits)
    })
}

fn checked_entry(entry: &[u8]) -> Result<Object<'_>, &'static str> {
    let text = str::from_utf8(entry).map_err(|_| "it is not UTF-8")?;
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|_| "it is not valid JSON")?;
    let object = Object::parse(entry).ok_or("it is not an object")?;
    object
        .string("name")
        .filter(|name| !name.is_empty())
        .ok_or("it has no name")?;
    Ok(object)
}

type Edits<'a> = Vec<(&'static str, Option<&'a [u8]>)>;

/// Removals of the optional members that have the wrong type.
fn malformed_extras<'a>(entry: &Object) -> Edits<'a> {
    let openers = [
        ("description", b'"'),
        ("title", b'"'),
        ("mimeType", b'"'),
        ("annotations", b'{'),
        ("execution", b'{'),
        ("_meta", b'{'),
        ("icons", b'['),
        ("arguments", b'['),
    ];
    let is_flag = |value: &[u8]| matches!(value, b"true" | b"false");
    let annotations = entry.object("annotations");
    let has_bad_hint = annotations
        .iter()
        .any(|(key, value)| key.ends_with("Hint") && !is_flag(value));
    let is_malformed = |(key, opener): &(&str, u8)| {
        entry
            .get(key)
            .is_some_and(|value| value.first() != Some(opener))
            || (*key == "annotations" && has_bad_hint)
    };
    openers
        .into_iter()
        .filter(is_malformed)
        .map(|(key, _)| (key, None))
        .collect()
}

fn nulls<'a>(schema: &Object) -> Edits<'a> {
    let is_null = |key: &&str| schema.get(key) == Some(b"null");
    ["properties", "required"]
        .into_iter()
        .filter(is_null)
        .map(|key| (key, None))
        .collect()
}

fn has_sound_members(schema: &Object) -> bool {
    let is_schema = |value: &[u8]| matches!(value, [b'{', ..] | b"true" | b"false");
    let are_schemas = |all: Object| all.iter().all(|(_, value)| is_schema(value));
    let are_strings = |all: Vec<&[u8]>| all.iter().all(|name| name.starts_with(b"\""));
    (!schema.has("properties")
        || schema
            .get("properties")
            .and_then(Object::parse)
            .is_some_and(are_schemas))
        && (!schema.has("required")
            || schema
                .get("required")
                .and_then(json::elements)
                .is_some_and(are_strings))
}

/// Whether a validator can compile the schema: its types exist and its references lead somewhere.
fn is_sound(schema: &[u8]) -> bool {
    fn check(schema: &Value, root: &Value) -> bool {
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let member = |(key, value): (&String, &Value)| match (key.as_str(), value) {
            ("type", Value::Array(names)) => names.iter().all(is_type),
            ("type", name) => is_type(name),
            ("required", names) => names.is_array(),
            ("$ref", Value::String(target)) => match target.strip_prefix("#/") {
                Some(_) => {
                    let pointer = percent_encoding::percent_decode_str(&target[1..]);
                    root.pointer(&pointer.decode_utf8_lossy()).is_some()
                }
                None => target.starts_with('#'),
            },
            (key, Value::Object(all)) if SCHEMA_MAPS.contains(&key) => {
                all.values().all(|one| check(one, root))
            }
            (key, Value::Array(all)) if SUBSCHEMAS.contains(&key) => {
                all.iter().all(|one| check(one, root))
            }
            (key, one) if SUBSCHEMAS.contains(&key) => check(one, root),
            (key, _) => !SCHEMA_MAPS.contains(&key),
        };
        schema.is_boolean()
            || schema
                .as_object()
                .is_some_and(|members| members.iter().all(member))
    }
    serde_json::from_slice(schema).is_ok_and(|root: Value| root.is_object() && check(&root, &root))
}

/// An `outputSchema` that also accepts a placeholder wherever there can be one. That is any string
/// or number, since a query can put a personal value under any name.
pub fn widened(schema: &[u8]) -> Vec<u8> {
    let wide = widen(schema, 0);
    // A reference into a part that had to go would no longer compile.
    match is_sound(&wide) {
        true => wide,
        false => json::object(&Vec::from_iter(
            Object::or_empty(schema)
                .get("type")
                .map(|kind| ("type", kind)),
        )),
    }
}

fn widen(schema: &[u8], depth: usize) -> Vec<u8> {
    if let Some(all) = json::elements(schema) {
        let wide: Vec<_> = all.iter().map(|one| widen(one, depth + 1)).collect();
        return if wide == all {
            schema.to_vec()
        } else {
            json::array(wide)
        };
    }
    let Some(object) = Object::parse(schema) else {
        return schema.to_vec();
    };
    if depth > DEEPEST {
        return b"{}".to_vec();
    }
    let mut changes: Vec<(&str, Option<Vec<u8>>)> = Vec::new();
    for key in SUBSCHEMAS {
        changes.extend(
            object
                .get(key)
                .map(|value| (key, Some(widen(value, depth + 1)))),
        );
    }
    for key in SCHEMA_MAPS {
        changes.extend(
            object
                .get(key)
                .map(|value| (key, Some(widen_each(value, depth + 1)))),
        );
    }
    // With placeholders in them, two alternatives may both match.
    if let Some((key, alternatives)) = changes.iter_mut().find(|(key, _)| *key == "oneOf") {
        match object.has("anyOf") {
            true => *alternatives = None,
            false => *key = "anyOf",
        }
        changes.push(("oneOf", None));
    }
    // A masked key no longer matches its pattern.
    if object.has("patternProperties") {
        changes.insert(0, ("additionalProperties", None));
    }
    changes.extend(UNWORKABLE.map(|key| (key, None)));
    changes.retain(|(key, value)| object.get(key) != value.as_deref());
    let edits: Vec<_> = changes
        .iter()
        .map(|(key, value)| (*key, value.as_deref()))
        .collect();
    let edited = if edits.is_empty() {
        schema.to_vec()
    } else {
        object.edited(&edits)
    };
    match rejects_placeholder(&object) {
        true => json::object(&[(
            "anyOf",
            &json::array([&edited[..], br#"{"type":"string"}"#]),
        )]),
        false => edited,
    }
}

fn widen_each(map: &[u8], depth: usize) -> Vec<u8> {
    let members = Object::or_empty(map);
    let wide: Vec<_> = members
        .iter()
        .map(|(key, one)| (key, one, widen(one, depth)))
        .collect();
    let changed = wide.iter().filter(|(_, old, new)| old != new);
    let edits: Vec<_> = changed
        .map(|(key, _, new)| (&**key, Some(&new[..])))
        .collect();
    if edits.is_empty() {
        map.to_vec()
    } else {
        members.edited(&edits)
    }
}

fn rejects_placeholder(schema: &Object) -> bool {
    let mut types = schema.array("type");
    types.extend(schema.get("type"));
    let allows = |name: &str| types.contains(&&json::quote(name)[..]);
    let is_only_numeric = (allows("number") || allows("integer")) && !allows("string");
    let can_be_string = types.is_empty() || allows("string");
    is_only_numeric || (can_be_string && NARROWING.iter().any(|key| schema.has(key)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: Vec<u8>) -> String {
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_schema_that_takes_placeholders_stays_as_it_is() {
        let schema = r#"{"type": "object", "properties": {"if": {"type": "string"}, "b": {"type": ["boolean", "null"]}}}"#;
        assert_eq!(text(widened(schema.as_bytes())), schema);
    }

    #[test]
    fn numbers_and_narrow_strings_are_widened() {
        let schema = r##"{"type":"object","properties":{"zip":{"type":"integer"},"to":{"uniqueItems":true,"items":{"$ref":"#/$defs/e"}}},"$defs":{"e":{"oneOf":[{"format":"email"}]}}}"##;
        let expected = r##"{"type":"object","properties":{"zip":{"anyOf":[{"type":"integer"},{"type":"string"}]},"to":{"items":{"$ref":"#/$defs/e"}}},"$defs":{"e":{"anyOf":[{"anyOf":[{"format":"email"},{"type":"string"}]}]}}}"##;
        assert_eq!(text(widened(schema.as_bytes())), expected);
    }

    #[test]
    fn a_tool_is_mended_where_its_meaning_is_plain() {
        for entry in [
            r#"{"name":"a"}"#,
            r#"{"name":"a","description":null,"inputSchema":{"required":null}}"#,
            r##"{"name":"a","inputSchema":{},"outputSchema":{"$ref":"#/$defs/gone"}}"##,
            r#"{"name":"a","inputSchema":{},"outputSchema":{"properties":{"n":{"type":"int"}}}}"#,
        ] {
            let mended = text(checked_tool(entry.as_bytes()).unwrap());
            assert_eq!(mended, r#"{"name":"a","inputSchema":{"type":"object"}}"#);
        }
    }

    #[test]
    fn otherwise_it_is_left_out() {
        for entry in [
            "7",
            r#"{"inputSchema":{}}"#,
            r#"{"name":"a","inputSchema":"x"}"#,
            r#"{"name":"a","inputSchema":{"type":"array"}}"#,
            r#"{"name":"a","inputSchema":{"properties":[]}}"#,
            r#"{"name":"a","inputSchema":{"default":NaN}}"#,
        ] {
            assert!(checked_tool(entry.as_bytes()).is_err(), "{entry}");
        }
    }
}
