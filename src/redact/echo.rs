//! Values that gate put into a call in place of their tokens, and that the reply may repeat.
//!
//! The model has never seen them, and no rule need recognise them where they come back.

use std::fmt::Write;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::Original;
use super::pass::Run;
use crate::detect::Kind;

/// A shorter value is looked for only as a word of its own.
const SHORTEST_INSIDE_WORDS: usize = 4;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A shorter part of a value, in lower case, is more likely an ordinary word: `will`, `info`.
const SHORTEST_IN_LOWER_CASE: usize = 6;

/// Values to mask wherever they stand. It is slow to make, so one serves many responses.
pub struct Echoes {
    finder: AhoCorasick,
    originals: Vec<Original>,
    /// By pattern.
    sources: Vec<Source>,
}

#[derive(Clone, Copy)]
struct Source {
    original: usize,
    is_part: bool,
}

impl Echoes {
    /// `None` if there is nothing to look for.
    pub fn new(originals: &[Original]) -> Option<Self> {
        let (mut patterns, mut sources) = (Vec::new(), Vec::new());
        // Of two equal patterns the first is reported, and a whole value counts in more places.
        for is_part in [false, true] {
            for (original, Original { kind, value, .. }) in originals.iter().enumerate() {
                let texts = match is_part {
                    false => vec![value.clone()],
                    true => parts(*kind, &String::from_utf8_lossy(value)),
                };
                let texts = texts.iter().filter(|text| !text.is_empty());
                patterns.extend(texts.flat_map(|text| spellings(text)));
                sources.resize(patterns.len(), Source { original, is_part });
            }
        }
        let mut builder = AhoCorasick::builder();
        builder
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true);
        let finder = (!patterns.is_empty()).then(|| {
            builder
                .build(patterns)
                .expect("a call's arguments are far below the automaton's limits")
        })?;
        Some(Self {
            finder,
            originals: originals.to_vec(),
            sources,
        })
    }

    /// The echoes in `text`, in order.
    fn find<'a>(
        &'a self,
        text: &'a [u8],
        may_be_key: bool,
    ) -> impl Iterator<Item = (Range<usize>, &'a Original)> {
        self.finder.find_iter(text).filter_map(move |found| {
            let Source { original, is_part } = self.sources[found.pattern()];
            let original = &self.originals[original];
            let is_word = |at: Option<usize>| {
                at.and_then(|at| text.get(at))
                    .is_some_and(u8::is_ascii_alphanumeric)
            };
            let is_inside_word =
                is_word(found.start().checked_sub(1)) || is_word(Some(found.end()));
            let is_ordinary = text[found.range()].iter().all(u8::is_ascii_lowercase)
                && (found.len() < SHORTEST_IN_LOWER_CASE
                    || matches!(original.kind, Kind::Address | Kind::BirthPlace)
                    || may_be_key && found.len() == text.len());
            let counts = match is_part {
                true => !is_inside_word && !is_ordinary,
                false => !is_inside_word || found.len() >= SHORTEST_INSIDE_WORDS,
            };
            counts.then_some((found.range(), original))
        })
    }
}

/// What a server may make of a value and repeat alone: a first name, a mailbox, a number's digits.
fn parts(kind: Kind, value: &str) -> Vec<Vec<u8>> {
    fn words(text: &str, shortest: usize) -> impl Iterator<Item = String> {
        let words = text.split(|next: char| !next.is_alphanumeric() && next != '\'');
        // By bytes, since two letters are a whole name in Chinese.
        words
            .filter(move |word| word.len() >= shortest)
            .map(String::from)
    }
    let bare = |text: &str| text.replace(|next: char| !next.is_alphanumeric(), "");
    let is_number = |text: &String| text.bytes().filter(u8::is_ascii_digit).count() >= 7;
    let parts: Vec<String> = match kind {
        Kind::Name | Kind::NextOfKin | Kind::EmergencyContact => words(value, 3).collect(),
        Kind::Email => {
            let mailbox = value.rsplit_once('@').map_or("", |(mailbox, _)| mailbox);
            let whole = Some(mailbox.to_owned()).filter(|mailbox| mailbox.len() >= 3);
            let names = words(mailbox, 3).filter(|word| word.contains(char::is_alphabetic));
            names.chain(whole).collect()
        }
        Kind::Address | Kind::BirthPlace => {
            let lines = value.split([',', '\n']).map(|line| line.trim().to_owned());
            let lines = lines.filter(|line| line.len() >= 4);
            lines.chain(words(value, 5)).collect()
        }
        Kind::Phone => {
            let groups = value.match_indices([' ', '-', '.']);
            let ends = groups.map(|(at, _)| &value[at + 1..]).chain([value]);
            let forms = ends.flat_map(|end| [end.to_owned(), bare(end)]);
            forms.filter(is_number).collect()
        }
        _ => Vec::from_iter(Some(bare(value)).filter(is_number)),
    };
    let parts = parts.into_iter().filter(|part| part != value);
    parts.map(String::into_bytes).collect()
}

impl Run<'_> {
    /// Masks the echoes in `text` that its edits, sorted from `first` on, leave showing.
    pub(super) fn mask_echoes(&mut self, first: usize, text: &[u8], may_be_key: bool) {
        let Some(echoes) = self.echoes else {
            return;
        };
        let mut earlier = self.edits.list.split_off(first).into_iter().peekable();
        for (found, original) in echoes.find(text, may_be_key) {
            while let Some(before) = earlier.next_if(|edit| edit.end <= found.start) {
                self.edits.list.push(before);
            }
            if earlier
                .peek()
                .is_some_and(|edit| edit.start <= found.start && edit.end >= found.end)
            {
                continue;
            }
            let mut range = found.clone();
            while let Some(overlapped) = earlier.next_if(|edit| edit.start < found.end) {
                range = range.start.min(overlapped.start)..range.end.max(overlapped.end);
            }
            match self.edits.list[first..].last_mut() {
                Some(last) if last.end > range.start => last.end = last.end.max(range.end),
                _ => {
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
