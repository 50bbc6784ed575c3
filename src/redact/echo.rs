//! Values that gate put into a call in place of their tokens, and that the reply may repeat.
//!
//! The model has never seen them, and no rule need recognise them where they come back.

use std::fmt::Write;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::Original;
use super::pass::Run;

/// A shorter value is looked for only as a word of its own.
const SHORTEST_INSIDE_WORDS: usize = 4;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub struct Echoes<'a> {
    finder: AhoCorasick,
    /// By pattern.
    originals: Vec<&'a Original>,
}

impl<'a> Echoes<'a> {
    /// `None` if there is nothing to look for.
    pub fn new(originals: &'a [Original]) -> Option<Self> {
        let with_spellings = |original: &'a Original| {
            spellings(&original.value)
                .into_iter()
                .map(move |spelling| (spelling, original))
        };
        let (patterns, originals): (Vec<_>, Vec<_>) = originals
            .iter()
            .filter(|original| !original.value.is_empty())
            .flat_map(with_spellings)
            .unzip();
        let mut builder = AhoCorasick::builder();
        builder
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true);
        let finder = (!patterns.is_empty()).then(|| {
            builder
                .build(patterns)
                .expect("a call's arguments are far below the automaton's limits")
        })?;
        Some(Self { finder, originals })
    }
}

impl Run<'_> {
    /// Masks the echoes in `text` that its edits, sorted from `first` on, leave showing.
    pub(super) fn mask_echoes(&mut self, first: usize, text: &[u8]) {
        let Some(echoes) = self.echoes.take() else {
            return;
        };
        let mut earlier = self.edits.list.split_off(first).into_iter().peekable();
        for found in echoes.finder.find_iter(text) {
            let touches_word = |at: Option<usize>| {
                at.and_then(|at| text.get(at))
                    .is_some_and(u8::is_ascii_alphanumeric)
            };
            if found.len() < SHORTEST_INSIDE_WORDS
                && (touches_word(found.start().checked_sub(1)) || touches_word(Some(found.end())))
            {
                continue;
            }
            while let Some(before) = earlier.next_if(|edit| edit.end <= found.start()) {
                self.edits.list.push(before);
            }
            if earlier
                .peek()
                .is_some_and(|edit| edit.start <= found.start() && edit.end >= found.end())
            {
                continue;
            }
            let mut range = found.range();
            while let Some(overlapped) = earlier.next_if(|edit| edit.start < found.end()) {
                range = range.start.min(overlapped.start)..range.end.max(overlapped.end);
            }
            match self.edits.list[first..].last_mut() {
                Some(last) if last.end > range.start => last.end = last.end.max(range.end),
                _ => {
                    let original = echoes.originals[found.pattern()];
                    self.placeholders.mask(
                        range,
                        original.kind,
                        || &original.value,
                        &mut self.edits,
                    );
                }
            }
        }
        self.edits.list.extend(earlier);
        self.echoes = Some(echoes);
    }
}

/// The value as it was, as SQL quotes it, and each of those as JSON, Python, URLs and HTML escape them.
fn spellings(value: &[u8]) -> Vec<Vec<u8>> {
    let plain = String::from_utf8_lossy(value).into_owned();
    let doubled = plain.replace('\'', "''");
    let literals = [
        plain.to_uppercase(),
        plain.to_lowercase(),
        doubled.replace('\\', r"\\"),
        doubled,
        plain,
    ];
    let escaped = |text: &String| {
        let json = serde_json::to_string(text)
            .map(|json| json[1..json.len() - 1].to_owned())
            .unwrap_or_default();
        let ascii = json.encode_utf16().fold(String::new(), |mut ascii, unit| {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
                _ => _ = write!(ascii, "\\u{unit:04x}"),
            }
            ascii
        });
        let python = text
            .replace('\\', r"\\")
            .replace('\'', r"\'")
            .replace('\n', r"\n");
        let python_ascii: String = python
            .chars()
            .map(|letter| match u32::from(letter) {
                0..0x80 => letter.to_string(),
                code @ 0x80..0x100 => format!("\\x{code:02x}"),
                code @ 0x100..0x1_0000 => format!("\\u{code:04x}"),
                code => format!("\\U{code:08x}"),
            })
            .collect();
        let url = percent_encode(text.as_bytes(), RESERVED).to_string();
        let html = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('"', "&quot;");
        [
            url.replace("%20", "+"),
            html.replace('\'', "&#39;"),
            html.replace('\'', "&#x27;"),
            text.clone(),
            json,
            ascii,
            python,
            python_ascii,
            url,
            html,
        ]
    };
    let mut all: Vec<_> = literals
        .iter()
        .flat_map(escaped)
        .map(String::into_bytes)
        .chain([value.to_vec()])
        .collect();
    all.sort_unstable();
    all.dedup();
    all
}
