//! What stands for a masked value: its label in the template, and with `hash_values` a token.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::identity::{normalise, unwrapped};
use super::{Redactor, Summary};
use crate::bytes;
use crate::config::{HashKey, Policy};
use crate::detect::Kind;

const TOKEN_LENGTH: usize = 12;

/// A masked value and its placeholder. It has no `Debug`, so it cannot be logged.
#[derive(Clone)]
pub struct Original {
    pub placeholder: String,
    pub kind: Kind,
    pub value: Vec<u8>,
}

pub struct Placeholders<'a> {
    policy: &'a Policy,
    hashing: bool,
    used: Vec<Used>,
    /// No placeholder so far has a byte that any format escapes.
    pub plain: bool,
    key: Option<&'a HashKey>,
    /// Kept only where tokens are to be turned back into values.
    originals: Option<Vec<Original>>,
    remembered: FxHashSet<(Kind, Vec<u8>)>,
    identity: Vec<u8>,
}

struct Used {
    kind: Kind,
    /// The placeholder, and then padding that makes it quick to copy.
    text: Vec<u8>,
    length: usize,
    count: u64,
}

impl<'a> Placeholders<'a> {
    pub fn new(redactor: &Redactor<'a>) -> Self {
        Self {
            policy: redactor.policy,
            hashing: redactor.hashing && redactor.policy.template.labelled,
            used: Vec::new(),
            plain: true,
            key: None,
            originals: redactor.remembering.then(Default::default),
            remembered: FxHashSet::default(),
            identity: Vec::new(),
        }
    }

    /// Replaces `range`. `value` is asked for only if it must be hashed.
    #[inline(always)]
    pub fn mask<V: AsRef<[u8]>>(
        &mut self,
        range: Range<usize>,
        kind: Kind,
        value: impl FnOnce() -> V,
        edits: &mut Edits,
    ) {
        let index = self
            .used
            .iter()
            .position(|used| used.kind == kind)
            .unwrap_or_else(|| self.add(kind));
        self.used[index].count += 1;
        if let Some(key) = self.key {
            self.hash(index, key, value().as_ref());
        }
        edits.push_start_of(range, &self.used[index].text, self.used[index].length);
    }

    #[cold]
    fn add(&mut self, kind: Kind) -> usize {
        let template = &self.policy.template;
        self.key = self.hashing.then(|| self.policy.hash_key().ok()).flatten();
        let label = if template.labelled {
            self.policy.detector.label(kind)
        } else {
            ""
        };
        let token = if self.key.is_some() {
            ":000000000000"
        } else {
            ""
        };
        let mut text = [&template.before, label, token, &template.after]
            .concat()
            .into_bytes();
        self.plain &= text
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"[]:_".contains(byte));
        let length = text.len();
        text.resize(length.max(bytes::SHORT), 0);
        self.used.push(Used {
            kind,
            text,
            length,
            count: 0,
        });
        self.used.len() - 1
    }

    #[inline(never)]
    fn hash(&mut self, index: usize, key: &HashKey, value: &[u8]) {
        let Used {
            kind, text, length, ..
        } = &mut self.used[index];
        let (text, value) = (&mut text[..*length], unwrapped(value));
        normalise(*kind, &value, &mut self.identity);
        let end = text.len() - self.policy.template.after.len();
        text[end - TOKEN_LENGTH..end].copy_from_slice(&key.token(&self.identity));
        if let Some(originals) = &mut self.originals
            && self.remembered.insert((*kind, value.to_vec()))
        {
            originals.push(Original {
                placeholder: String::from_utf8_lossy(text).into_owned(),
                kind: *kind,
                value: value.into_owned(),
            });
        }
    }

    /// Whether the value is nothing but our placeholders, as one drawn over several lines becomes.
    #[inline(always)]
    pub fn make_up(&self, value: &[u8]) -> bool {
        let opening = self.policy.template.before.as_bytes().first();
        opening.is_none_or(|opening| value.first() == Some(opening)) && self.are_all_of(value)
    }

    #[inline(never)]
    fn are_all_of(&self, mut value: &[u8]) -> bool {
        let template = &self.policy.template;
        while let Some(rest) = value.strip_prefix(template.before.as_bytes()) {
            let length = match template.after.as_bytes() {
                _ if !template.labelled => 0,
                [] => rest
                    .iter()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .count(),
                after => memchr::memmem::find(rest, after).unwrap_or(0),
            };
            if template.labelled && !self.is_label(&rest[..length]) {
                return false;
            }
            value = rest[length + template.after.len()..].trim_ascii_start();
            if value.is_empty() {
                return true;
            }
        }
        false
    }

    fn is_label(&self, inside: &[u8]) -> bool {
        let is_token = |token: &str| {
            token.len() == TOKEN_LENGTH && token.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let Ok(inside) = str::from_utf8(inside) else {
            return false;
        };
        let label = inside
            .rsplit_once(':')
            .filter(|(_, token)| is_token(token))
            .map_or(inside, |(label, _)| label);
        Kind::from_label(label).is_some() || self.policy.detector.is_custom_label(label)
    }

    pub fn total(&self, summary: &mut Summary) {
        for Used { kind, count, .. } in &self.used {
            summary.redacted += count;
            *summary
                .types
                .entry(self.policy.detector.label(*kind).to_owned())
                .or_default() += count;
        }
        if self.hashing
            && !self.used.is_empty()
            && let Err(why) = self.policy.hash_key()
        {
            summary.warn(format!(
                "placeholders carry no token, since there is no key: {why}"
            ));
        }
    }

    pub fn take_originals(&mut self) -> Vec<Original> {
        self.originals.take().unwrap_or_default()
    }
}
