//! The promises of the pipeline. An input is two bytes of choices, and then the text.

use std::sync::LazyLock;

use gate::config::Policy;
use gate::format::utf16::Utf16;
use gate::redact::{Error, Plan, Redactor, Stream};
use serde_json::Value;

use crate::documents::{FORMATS, PLANTED};
use crate::support::{Parts, plan, without_summary};

const QUERIES: [Option<&str>; 4] = [
    None,
    None,
    Some("SELECT id, notes, last_name AS surname, status FROM t"),
    Some("SELECT * FROM customers"),
];
static POLICY: LazyLock<Policy> = LazyLock::new(without_summary);
static PLANS: LazyLock<[Plan; 4]> = LazyLock::new(|| QUERIES.map(|sql| plan(sql, &POLICY)));
/// Parts the text into the `notes` of several rows.
const ROW_END: char = '\x1e';

pub fn check(family: &str, input: &[u8]) {
    let [choice, chunk, text @ ..] = input else {
        return;
    };
    let (choice, chunk) = (usize::from(*choice), usize::from(*chunk) + 1);
    let sql = QUERIES[choice >> 1 & 3];
    match (choice & 1, choice >> 7) {
        (0, 0) => drop(redact(text, sql, chunk)),
        (0, _) => check_email(text, sql, chunk),
        // No query prints the formats of `text`.
        _ => check_planted(
            family,
            text,
            choice >> 3,
            sql.filter(|_| family != "text"),
            chunk,
        ),
    }
}

/// Puts an email anywhere in the text.
fn check_email(text: &[u8], sql: Option<&str>, chunk: usize) {
    let (before, after) = text.split_at(chunk * text.len() / 256);
    let input = [before, b" qx.vash@example.com ", after].concat();
    let output = redact(&input, sql, chunk);
    let holds = |bytes| String::from_utf8_lossy(bytes).contains("qx.vash");
    assert!(
        !holds(&output) || holds(text) || Utf16::detect(&input).is_some(),
        "an email leaks with {sql:?}: \"{}\"",
        input.escape_ascii()
    );
}

/// Writes the text beside a labelled value, in one of the family's formats.
fn check_planted(family: &str, text: &[u8], choice: usize, sql: Option<&str>, chunk: usize) {
    let notes = String::from_utf8_lossy(text).replace(&PLANTED[..2], "");
    let formats = Vec::from_iter(FORMATS.iter().filter(|format| format.family == family));
    let format = formats[choice % formats.len()];
    let document = format.document(&Vec::from_iter(notes.splitn(8, ROW_END)));
    let output = match family == "text" && choice >> 4 == 1 {
        true => redact_as_utf16(&document, sql, chunk),
        false => String::from_utf8_lossy(&redact(document.as_bytes(), sql, chunk)).into_owned(),
    };
    assert!(
        !output.contains(PLANTED),
        "{format:?} leaks with {sql:?}: {document:?} gave {output:?}"
    );
}

fn redact_as_utf16(text: &str, sql: Option<&str>, chunk: usize) -> String {
    let input = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let output = redact(&input, sql, chunk);
    let units = output.as_chunks().0.iter().copied().map(u16::from_le_bytes);
    String::from_utf16(&Vec::from_iter(units)).expect("UTF-16 stays valid")
}

/// The output, once all that holds for any input has been checked.
fn redact(input: &[u8], sql: Option<&str>, chunk: usize) -> Vec<u8> {
    let plan = &PLANS[QUERIES.iter().position(|query| *query == sql).unwrap()];
    let run = |size: usize| {
        let (parts, mut output) = (Parts(input.chunks(size).collect()), Vec::new());
        match Redactor::new(&POLICY, plan).stream(parts, Stream::Stdout, &mut output) {
            Err(Error::Limit(_)) => None,
            outcome => Some((outcome.unwrap().redacted, output)),
        }
    };
    let Some((masked, output)) = run(usize::MAX) else {
        return Vec::new();
    };
    let (before, after) = (input.escape_ascii(), output.escape_ascii());
    // Small chunks of a long record would take most of the time.
    let chunk = chunk.max(input.len() / 64);
    let (_, chunked) = run(chunk).expect("chunks meet no limit that the whole does not");
    assert!(
        chunked == output,
        "chunks of {chunk} differ with {sql:?}: \"{before}\" gave \"{after}\" and \"{}\"",
        chunked.escape_ascii()
    );
    assert!(
        masked > 0 || output == input,
        "nothing masked with {sql:?}, yet \"{before}\" gave \"{after}\""
    );
    let is_json = |bytes| {
        matches!(
            serde_json::from_slice(bytes),
            Ok(Value::Array(_) | Value::Object(_))
        )
    };
    assert!(
        !is_json(input) || is_json(&output),
        "no longer JSON with {sql:?}: \"{before}\" gave \"{after}\""
    );
    output
}
