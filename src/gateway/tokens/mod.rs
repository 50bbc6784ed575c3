//! Turns the tokens in a call's arguments back into their values.
//!
//! A token resolves only toward the server that sent it, or one that this server names in
//! `share_tokens_with`: a database's values must not ride out through a web or chat tool. Where a
//! token is unknown or ambiguous, or its value might not stay data, the call is refused.

mod quoting;
mod vault;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use vault::Vault;

use super::json::{self, Object};
use super::lock;
use super::session::Session;
use super::upstream::Upstream;
use super::wire::message::Call;
use crate::config::Template;
use crate::redact::{Original, guard};
use crate::sql::fill_literals;
use vault::Lookup;

const HASH_DIGITS: usize = 12;
const DEEPEST: usize = 32;

/// The call as its server is to get it, or `None` if it needs no change; or else what to tell the
/// model. `sql` is the statements among its arguments.
pub fn resolve(
    session: &Session,
    target: &Arc<Upstream>,
    call: &Call,
    sql: &[String],
) -> Result<Option<Call>, String> {
    let policy = session.gateway.policy();
    if !target.is_redacted(&policy) || !holds_placeholder(call, &policy.template) {
        return Ok(None);
    }
    let mut resolver = Resolver {
        target,
        upstreams: session.upstreams(),
        template: &policy.template,
        sql,
        used: BTreeMap::new(),
    };
    let arguments = call.params().get("arguments").unwrap_or_default();
    let resolved = resolver
        .value("", arguments, 0)?
        .map(|arguments| call.with("arguments", &arguments));
    if !target.definition().allow_placeholders
        && holds_placeholder(resolved.as_ref().unwrap_or(call), &policy.template)
    {
        return Err(guard::REFUSAL.to_owned());
    }
    lock(&target.vault).note_sent(resolver.used.into_values().collect());
    Ok(resolved)
}

/// Answers to a server's questions are let through: a model may well quote the prompt it was given.
fn holds_placeholder(call: &Call, template: &Template) -> bool {
    let is_guarded = |key: &str| !matches!(key, "_meta" | "inputResponses" | "requestState");
    call.params()
        .iter()
        .any(|(key, value)| is_guarded(&key) && guard::holds_placeholder(value, template))
}

struct Resolver<'a> {
    target: &'a Arc<Upstream>,
    upstreams: Vec<Arc<Upstream>>,
    template: &'a Template,
    sql: &'a [String],
    used: BTreeMap<String, Original>,
}

impl Resolver<'_> {
    /// The JSON value under `key` with its tokens resolved, or `None` if it has none.
    fn value(&mut self, key: &str, value: &[u8], depth: usize) -> Result<Option<Vec<u8>>, String> {
        if depth > DEEPEST {
            return Ok(None);
        }
        if let Some(text) = json::string(value) {
            return Ok(self.text(key, &text, depth)?.map(|text| json::quote(&text)));
        }
        let members = Object::parse(value).map(|object| object.iter().collect::<Vec<_>>());
        let elements = || {
            json::elements(value)
                .into_iter()
                .flatten()
                .map(|element| (key.into(), element))
        };
        let (mut rewritten, mut copied) = (Vec::new(), 0);
        for (key, part) in members.unwrap_or_else(|| elements().collect()) {
            if let Some(resolved) = self.value(&key, part, depth + 1)? {
                let range = json::range_in(value, part);
                rewritten.extend_from_slice(&value[copied..range.start]);
                rewritten.extend(resolved);
                copied = range.end;
            }
        }
        Ok((copied > 0).then(|| [&rewritten, &value[copied..]].concat()))
    }

    fn text(&mut self, key: &str, text: &str, depth: usize) -> Result<Option<String>, String> {
        let tokens = tokens_in(text, self.template);
        if tokens.is_empty() {
            return Ok(None);
        }
        if text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        {
            let resolved = self.value(key, text.as_bytes(), depth + 1)?;
            return Ok(resolved.map(|json| String::from_utf8_lossy(&json).into_owned()));
        }
        let mut known = Vec::new();
        for token in tokens {
            known.extend(self.look_up(token)?.map(|value| (token, value)));
        }
        let values: Vec<_> = known
            .iter()
            .map(|(token, value)| (*token, value.as_str()))
            .collect();
        let Some((first, _)) = values.first() else {
            return Ok(None);
        };
        let filled = match self.sql.iter().any(|statement| statement == text) {
            true => fill_literals(text, &values, self.target.definition().dialect)
                .map_err(|why| why.to_string()),
            false => quoting::fill(key, text, &values).ok_or_else(|| {
                "its value might not stay data there; pass it as an argument of its own".to_owned()
            }),
        };
        filled.map(Some).map_err(|why| refusal(first, &why))
    }

    /// `None` for a token that is to be passed on as it is.
    fn look_up(&mut self, token: &str) -> Result<Option<String>, String> {
        let find = |upstream: &Arc<Upstream>| lock(&upstream.vault).look_up(token);
        let shares = |upstream: &&Arc<Upstream>| {
            upstream
                .definition()
                .share_tokens_with
                .contains(&self.target.name)
        };
        // The server's own spelling is the one that it will recognise.
        let found: Vec<_> = match find(self.target) {
            Some(own) => vec![own],
            None => self
                .upstreams
                .iter()
                .filter(shares)
                .filter_map(find)
                .collect(),
        };
        let is_same = |other: &Lookup, first: &Original| matches!(other, Lookup::Known(other) if other.value == first.value);
        let why = match &found[..] {
            [] if self.target.definition().allow_placeholders => return Ok(None),
            [Lookup::Known(first), rest @ ..] if rest.iter().all(|other| is_same(other, first)) => {
                let value = String::from_utf8(first.value.clone())
                    .map_err(|_| refusal(token, "its value is not text"))?;
                self.used.insert(token.to_owned(), first.clone());
                return Ok(Some(value));
            }
            [] => match self
                .upstreams
                .iter()
                .find(|upstream| find(upstream).is_some())
            {
                Some(source) => format!(
                    "it came from the server `{}`, and only the user can let its values go to `{}`",
                    source.name, self.target.name
                ),
                None => {
                    "it is not from a result of this session; read the record again, or use its id"
                        .to_owned()
                }
            },
            _ => {
                "it stands for several spellings of a value; select the record by its id".to_owned()
            }
        };
        Err(refusal(token, &why))
    }
}

fn refusal(token: &str, why: &str) -> String {
    format!(
        "gate refused this call: the placeholder {token} cannot be turned back into its value, because {why}."
    )
}

/// The placeholders in `text` that carry a hash.
fn tokens_in<'a>(text: &'a str, template: &Template) -> BTreeSet<&'a str> {
    let token = |(colon, _): (usize, &str)| {
        let (head, rest) = (&text[..colon], &text[colon + 1..]);
        let hash = rest
            .get(..HASH_DIGITS)
            .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        rest[hash.len()..]
            .starts_with(&template.after)
            .then_some(())?;
        let start = match template.before.is_empty() {
            true => head
                .trim_end_matches(|next: char| next.is_alphanumeric() || next == '_')
                .len(),
            false => head.rfind(&template.before)?,
        };
        let token = &text[start..colon + 1 + HASH_DIGITS + template.after.len()];
        let label = head.get(start + template.before.len()..)?;
        (!label.contains(|next: char| next.is_whitespace() || next == ':')).then_some(token)
    };
    text.match_indices(':').filter_map(token).collect()
}
