//! Ways to run an input through the pipeline, and what to assert of the result.

use std::io::{self, Read};
use std::time::Duration;

use gate::config::Policy;
use gate::redact::{Plan, Redactor, Source, Stream, Summary};

/// A source that delivers these parts one read at a time. An empty part is a pause.
pub struct Parts<'a>(pub std::collections::VecDeque<&'a [u8]>);

impl Read for Parts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.0.pop_front_if(|part| part.is_empty()).is_some() {}
        let Some(part) = self.0.front_mut() else {
            return Ok(0);
        };
        let count = part.read(buffer)?;
        self.0.pop_front_if(|part| part.is_empty());
        Ok(count)
    }
}

impl Source for Parts<'_> {
    fn ready(&mut self, _wait: Duration) -> io::Result<bool> {
        Ok(self.0.front().is_none_or(|part| !part.is_empty()))
    }
}

pub fn plan(sql: Option<&str>, policy: &Policy) -> Plan {
    sql.map_or_else(Plan::default, |sql| {
        Plan::new(&[sql], None, policy).unwrap()
    })
}

pub fn stream(policy: &Policy, sql: Option<&str>, source: impl Source) -> (Vec<u8>, Summary) {
    let mut output = Vec::new();
    let summary = Redactor::new(policy, &plan(sql, policy))
        .stream(source, Stream::Stdout, &mut output)
        .unwrap();
    (output, summary)
}

pub fn without_summary() -> Policy {
    Policy {
        include_summary: false,
        ..Policy::default()
    }
}

pub fn redact_bytes(input: &[u8], sql: Option<&str>) -> Vec<u8> {
    stream(&without_summary(), sql, input).0
}

pub fn in_chunks(input: &[u8], sql: Option<&str>, size: usize) -> Vec<u8> {
    stream(&without_summary(), sql, Parts(input.chunks(size).collect())).0
}

/// Runs `input` whole, byte by byte and as an MCP text block, which must all agree.
#[track_caller]
pub fn redact_with(input: &str, sql: Option<&str>) -> String {
    let whole = String::from_utf8(redact_bytes(input.as_bytes(), sql)).unwrap();
    for size in [1, 7] {
        assert_eq!(
            String::from_utf8_lossy(&in_chunks(input.as_bytes(), sql, size)),
            whole,
            "in chunks of {size}"
        );
    }
    assert_eq!(as_text_block(input, sql), whole, "as a text block");
    whole
}

pub fn as_text_block(input: &str, sql: Option<&str>) -> String {
    use gate::redact::{Part, Role};
    let policy = Policy::default();
    let message = serde_json::json!({ "text": input }).to_string();
    let parts = [Part {
        range: r#"{"text":"#.len()..message.len() - 1,
        role: Role::Document,
    }];
    let redacted = Redactor::new(&policy, &plan(sql, &policy))
        .message(message.as_bytes(), &parts, false)
        .unwrap();
    let result: serde_json::Value = serde_json::from_slice(redacted.bytes()).unwrap();
    result["text"].as_str().unwrap().to_owned()
}

/// What is wrong with `output`: values that leaked, and harmless ones that were lost.
pub fn faults(output: &str, hide: &[impl AsRef<str>], keep: &[impl AsRef<str>]) -> Vec<String> {
    let escape = regex::Regex::new(r"\\+u([0-9a-fA-F]{4})").unwrap();
    let readable = escape.replace_all(output, |code: &regex::Captures| {
        char::from_u32(u32::from_str_radix(&code[1], 16).unwrap())
            .unwrap_or('?')
            .to_string()
    });
    let leaked = hide
        .iter()
        .map(AsRef::as_ref)
        .filter(|value| readable.contains(value));
    let lost = keep
        .iter()
        .map(AsRef::as_ref)
        .filter(|value| !readable.contains(value));
    leaked
        .map(|value| format!("leaked {value:?}"))
        .chain(lost.map(|value| format!("lost {value:?}")))
        .collect()
}
