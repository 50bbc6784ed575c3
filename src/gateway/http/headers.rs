//! The headers that mirror parts of a stateless request, for proxies to route by.
//!
//! rmcp makes and checks them from its typed messages, which here are hollow.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::gateway::json::{self, Object};
use crate::gateway::wire::message::Call;

pub const METHOD: &str = "mcp-method";
pub const VERSION: &str = "mcp-protocol-version";
const DEEPEST: usize = 16;

/// Each header of a request, with its value, or with none if it must be absent.
fn mirrored(call: &Call, tool: Option<&[u8]>) -> Vec<(String, Option<String>)> {
    let params = call.params();
    let mut headers = vec![(METHOD.to_owned(), Some(call.method.clone()))];
    let name = match call.method.as_str() {
        "tools/call" | "prompts/get" => params.string("name"),
        "resources/read" => params.string("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.string("taskId"),
        _ => None,
    };
    headers.extend(name.map(|name| ("mcp-name".to_owned(), Some(name.into_owned()))));
    if let Some(tool) = tool.filter(|tool| memchr::memmem::find(tool, b"x-mcp-header").is_some()) {
        let schema = Object::or_empty(tool).object("inputSchema");
        mirror_arguments(&schema, &params.object("arguments"), DEEPEST, &mut headers);
    }
    headers
}

fn mirror_arguments(
    schema: &Object,
    arguments: &Object,
    depth: usize,
    headers: &mut Vec<(String, Option<String>)>,
) {
    for (name, property) in schema.object("properties").iter() {
        let property = Object::or_empty(property);
        if let Some(header) = property.string("x-mcp-header") {
            let value = arguments
                .get(&name)
                .filter(|value| !matches!(*value, b"null" | [b'{' | b'[', ..]));
            let text = value
                .map(|value| json::string(value).unwrap_or_else(|| String::from_utf8_lossy(value)));
            headers.push((format!("mcp-param-{header}"), text.map(String::from)));
        }
        if depth > 0 {
            mirror_arguments(&property, &arguments.object(&name), depth - 1, headers);
        }
    }
}

/// Adds the headers to a request for a remote server. A value that is not plain goes in Base64.
pub fn add(headers: &mut HeaderMap, call: &Call, tool: Option<&[u8]>) {
    for (name, value) in mirrored(call, tool) {
        let Some(value) = value else { continue };
        let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
            && value.trim() == value
            && !value.starts_with("=?base64?");
        let value = if is_plain {
            value
        } else {
            format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
        };
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.insert(name, value);
        }
    }
}

/// The first header of an agent's request that does not say what the body says.
pub fn mismatch(headers: &HeaderMap, call: &Call, tool: Option<&[u8]>) -> Option<String> {
    let differs = |(name, expected): &(String, Option<String>)| {
        let given: Vec<_> = headers.get_all(name).iter().map(decode).collect();
        match (&given[..], expected) {
            ([], None) => false,
            ([Some(given)], Some(expected)) => {
                given != expected && !is_same_integer(given, expected)
            }
            _ => true,
        }
    };
    mirrored(call, tool)
        .into_iter()
        .find(differs)
        .map(|(name, _)| name)
}

fn decode(value: &HeaderValue) -> Option<String> {
    let value = value.to_str().ok()?;
    match value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

/// JSON may write the integer 42 as `42.0`.
fn is_same_integer(left: &str, right: &str) -> bool {
    let integer = |text: &str| text.strip_suffix(".0").unwrap_or(text).parse::<i128>().ok();
    integer(left).is_some()
        && integer(left) == integer(right)
        && left.contains('.') != right.contains('.')
}
