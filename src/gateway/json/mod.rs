//! Finds the members and elements of JSON without decoding it.
//!
//! A parser rejects what servers do send (`NaN`, lone surrogates, invalid UTF-8, deep nesting) and
//! rewrites what it accepts. This scanner only matches quotes and brackets, so a value is a slice
//! of the input, and an object that is edited keeps the bytes of its other members.

mod scan;

use std::borrow::Cow;
use std::ops::Range;

use scan::{string_end, value_end};

/// A JSON object, one level deep.
pub struct Object<'a> {
    bytes: &'a [u8],
    members: Vec<Member>,
}

struct Member {
    /// Just after the brace or comma before it.
    start: usize,
    key: Range<usize>,
    key_has_escapes: bool,
    value: Range<usize>,
}

impl<'a> Object<'a> {
    /// `None` unless `bytes` is one whole object.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (object, is_whole) = Self::parse_prefix(bytes);
        is_whole.then_some(object)
    }

    /// The object in `bytes`, or an empty one if it holds something else.
    pub fn or_empty(bytes: &'a [u8]) -> Self {
        Self::parse(bytes).unwrap_or(Self {
            bytes: b"{}",
            members: Vec::new(),
        })
    }

    /// The members before the first fault, and whether there was none.
    pub fn parse_prefix(bytes: &'a [u8]) -> (Self, bool) {
        let mut members = Vec::new();
        let whole = each_item(bytes, b'{', b'}', |start, at| {
            let key = at..string_end(bytes, at)?;
            let colon = skip_space(bytes, key.end);
            (bytes.get(colon)? == &b':').then_some(())?;
            let at = skip_space(bytes, colon + 1);
            let end = value_end(bytes, at)?;
            members.push(Member {
                start,
                key_has_escapes: bytes[key.clone()].contains(&b'\\'),
                key,
                value: at..end,
            });
            Some(end)
        });
        (Self { bytes, members }, whole.is_some())
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Each key, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Cow<'a, str>, &'a [u8])> + '_ {
        let bytes = self.bytes;
        self.members.iter().map(move |member| {
            let key = string(&bytes[member.key.clone()]).unwrap_or_default();
            (key, &bytes[member.value.clone()])
        })
    }

    /// Of two members with one key, the last counts, as it does for most parsers.
    pub fn get(&self, key: &str) -> Option<&'a [u8]> {
        let mut members = self.members.iter();
        let found = members.rfind(|member| self.is_called(member, key))?;
        Some(&self.bytes[found.value.clone()])
    }

    fn is_called(&self, member: &Member, name: &str) -> bool {
        let key = &self.bytes[member.key.clone()];
        match member.key_has_escapes {
            true => string(key).is_some_and(|key| key == name),
            false => &key[1..key.len() - 1] == name.as_bytes(),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value != b"null")
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        string(self.get(key)?)
    }

    pub fn is(&self, key: &str, text: &str) -> bool {
        self.string(key).is_some_and(|value| value == text)
    }

    /// The object under `key`; an empty one if there is none.
    pub fn object(&self, key: &str) -> Object<'a> {
        Self::or_empty(self.get(key).unwrap_or_default())
    }

    /// The elements of the array under `key`; none if there is no array.
    pub fn array(&self, key: &str) -> Vec<&'a [u8]> {
        self.get(key).and_then(elements).unwrap_or_default()
    }

    /// A copy with members set, or removed where the value is `None`. New ones go last.
    pub fn edited(&self, edits: &[(&str, Option<&[u8]>)]) -> Vec<u8> {
        let added = edits
            .iter()
            .filter_map(|(key, new)| Some(key.len() + (*new)?.len() + 4));
        let mut out = Vec::with_capacity(self.bytes.len() + added.sum::<usize>());
        let mut separator = b'{';
        for member in &self.members {
            let edit = edits.iter().find(|(key, _)| self.is_called(member, key));
            let old = &self.bytes[member.value.clone()];
            if let Some(value) = edit.map_or(Some(old), |(_, new)| *new) {
                out.push(std::mem::replace(&mut separator, b','));
                out.extend_from_slice(&self.bytes[member.start..member.value.start]);
                out.extend_from_slice(value);
            }
        }
        for (key, value) in edits {
            if let Some(value) = value.filter(|_| self.get(key).is_none()) {
                out.push(std::mem::replace(&mut separator, b','));
                out.extend(quote(key));
                out.push(b':');
                out.extend_from_slice(value);
            }
        }
        if out.is_empty() {
            out.push(b'{');
        }
        out.push(b'}');
        out
    }

    /// A copy with one member set.
    pub fn with(&self, key: &str, value: &[u8]) -> Vec<u8> {
        self.edited(&[(key, Some(value))])
    }
}

/// The elements of an array, or `None` unless `bytes` is one whole array.
pub fn elements(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut elements = Vec::new();
    each_item(bytes, b'[', b']', |_, at| {
        let end = value_end(bytes, at)?;
        elements.push(&bytes[at..end]);
        Some(end)
    })?;
    Some(elements)
}

/// The text of a string, or `None` for any other value. What is not Unicode becomes U+FFFD.
pub fn string(value: &[u8]) -> Option<Cow<'_, str>> {
    let inside = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if let Some(plain) = str::from_utf8(inside)
        .ok()
        .filter(|_| !inside.contains(&b'\\'))
    {
        return Some(plain.into());
    }
    // Read as bytes, a string may hold lone surrogates and invalid UTF-8.
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;
        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a string")
        }
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    let mut reader = serde_json::Deserializer::from_slice(value);
    let text = serde::Deserializer::deserialize_bytes(&mut reader, Lossy);
    text.ok().map(Cow::Owned)
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> Vec<u8> {
    encode(&text)
}

/// One of gate's own values as JSON.
pub fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("gate's own types have string keys")
}

/// An array of these values.
pub fn array<T: AsRef<[u8]>>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut out = vec![b'['];
    for (index, value) in values.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend_from_slice(value.as_ref());
    }
    out.push(b']');
    out
}

/// An object of these members.
pub fn object(members: &[(&str, &[u8])]) -> Vec<u8> {
    let members = members.iter().map(|(key, value)| (*key, Some(*value)));
    Object::or_empty(b"").edited(&members.collect::<Vec<_>>())
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn range_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The string values of every member called `key`, at any depth. Quick where the key is rare.
pub fn strings_under<'a>(bytes: &'a [u8], key: &str) -> Vec<&'a [u8]> {
    let key = quote(key);
    let value = |found: usize| {
        let colon = skip_space(bytes, found + key.len());
        (bytes.get(colon)? == &b':').then_some(())?;
        let start = skip_space(bytes, colon + 1);
        Some(&bytes[start..string_end(bytes, start)?])
    };
    memchr::memmem::find_iter(bytes, &key)
        .filter_map(value)
        .collect()
}

/// Calls `item` with where each item's leading space and its text start; it returns the end.
fn each_item(
    bytes: &[u8],
    open: u8,
    close: u8,
    mut item: impl FnMut(usize, usize) -> Option<usize>,
) -> Option<()> {
    let mut at = skip_space(bytes, 0);
    (bytes.get(at)? == &open).then_some(())?;
    if bytes.get(skip_space(bytes, at + 1))? == &close {
        at = skip_space(bytes, at + 1);
    } else {
        loop {
            at = skip_space(bytes, item(at + 1, skip_space(bytes, at + 1))?);
            if bytes.get(at)? != &b',' {
                break;
            }
        }
    }
    (bytes[at] == close && skip_space(bytes, at + 1) == bytes.len()).then_some(())
}

fn skip_space(bytes: &[u8], at: usize) -> usize {
    bytes.len() - bytes[at..].trim_ascii_start().len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn awkward_values_are_slices() {
        let bytes = b"{ \"a\" : NaN, \"\\u0062\":\"\\ud83d\xff\\\"\" ,\"c\":[[1e400, \"]\"]] }";
        let object = Object::parse(bytes).unwrap();
        assert_eq!(object.get("a").unwrap(), b"NaN");
        assert!(object.string("b").unwrap().ends_with("\u{fffd}\""));
        assert_eq!(object.array("c"), [b"[1e400, \"]\"]"]);
    }

    #[test]
    fn broken_objects_do_not_parse() {
        for text in [
            "",
            "{",
            "[]",
            "{\"a\"}",
            "{\"a\":}",
            "{\"a\":1,}",
            "{\"a\":1} x",
            "{a:1}",
        ] {
            assert!(Object::parse(text.as_bytes()).is_none(), "{text}");
        }
    }

    #[test]
    fn edits_keep_the_other_members() {
        let object = Object::parse(br#"{"a": 1.10, "b": 2, "c": 3}"#).unwrap();
        let edited = object.edited(&[("b", None), ("c", Some(b"[]")), ("d", Some(b"4"))]);
        assert_eq!(edited, br#"{"a": 1.10, "c": [],"d":4}"#);
        assert_eq!(
            object.edited(&[("a", None), ("b", None), ("c", None)]),
            b"{}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::default()
        })]

        #[test]
        fn strings_end_where_a_parser_ends_them(
            texts in prop::collection::vec(r#"([a\\",\]é\n]{0,9}x{0,70}){0,6}"#, 0..4),
        ) {
            let bytes = encode(&texts);
            let found = elements(&bytes).unwrap().into_iter().map(|text| string(text).unwrap());
            prop_assert_eq!(found.collect::<Vec<_>>(), texts);
        }

        #[test]
        fn no_input_panics(text in r#"[{}\[\]",:\\ 1a]{0,80}"#) {
            let (object, is_whole) = Object::parse_prefix(text.as_bytes());
            prop_assert!(!is_whole || Object::parse(&object.with("k", b"1")).is_some());
            prop_assert!(strings_under(text.as_bytes(), "a").len() <= text.len() / 2);
        }
    }
}
