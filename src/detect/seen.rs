//! Names that a labelled column has shown, so that they are masked in the same output's prose too.

use super::key::Key;
use super::lexicon::{self, Traits, key_of, key_of_ascii};
use super::text::{Text, is_capital, is_letter, is_spaced_letter, is_unspaced, placeholder_end};
use super::{Finding, Kind, Match};
use crate::bytes::{self, Block, Classes};

/// Each bucket keeps its two latest words, so memory stays at 64 KiB.
const BUCKETS: usize = 1 << 12;
/// The lengths of a name in a script without spaces, in letters.
const UNSPACED_LENGTHS: std::ops::RangeInclusive<usize> = 2..=6;

/// Bounded memory of the names masked so far in one output. It holds hashes, not names.
#[derive(Default)]
pub struct SeenNames {
    buckets: Vec<[u64; 2]>,
    has_unspaced: bool,
}

impl SeenNames {
    pub const FINDING: Finding = Finding::new(Kind::Name, "name seen earlier");

    pub fn remember(&mut self, name: &[u8]) {
        if bytes::any(name, Block::digits) {
            return;
        }
        if self.buckets.is_empty() {
            self.buckets = vec![[0; 2]; BUCKETS];
        }
        let name = &name[..name.len().min(120)];
        let mut start = 0;
        while start < name.len() {
            let letters = bytes::run_end(name, start, Block::letters);
            let end = if name.at(letters).is_ascii() {
                letters
            } else {
                name.skip_chars(letters, is_letter)
            };
            // Two letters of an alphabet are a particle, but two Chinese characters are a name.
            if end - start > 2 {
                self.has_unspaced |= end > letters && is_unspaced(name.char_at(letters).0);
                let key = if end == letters {
                    key_of_ascii(&name[start..end])
                } else {
                    key_of(&name[start..end])
                };
                let bucket = &mut self.buckets[key.slot(BUCKETS)];
                if bucket[0] != key.fingerprint() {
                    *bucket = [key.fingerprint(), bucket[0]];
                }
            }
            start = name.char_at(end).1;
        }
    }

    fn holds(&self, key: Key) -> bool {
        self.buckets[key.slot(BUCKETS)].contains(&key.fingerprint())
    }

    /// Appends the remembered names in `text`, in order.
    #[inline]
    pub fn find(&self, text: &[u8], matches: &mut Vec<Match>) {
        if self.buckets.is_empty() {
            return;
        }
        let mut index = 0;
        loop {
            let may_start = |block: Block| block.within(b'A'..=b'[') | block.within(0xc0..=0xff);
            let Some(start) = bytes::find(text, index, may_start) else {
                return;
            };
            let (letter, next) = text.char_at(start);
            index = placeholder_end(text, start).unwrap_or(next);
            let end = if is_capital(letter) {
                index = text.word_end(next);
                self.spaced_end(text, start, index)
            } else if self.has_unspaced && is_unspaced(letter) {
                self.unspaced_end(text, start)
            } else {
                None
            };
            if let Some(end) = end {
                matches.push(Match::certain(start, end, Self::FINDING));
                index = end;
            }
        }
    }

    /// The end of a run of remembered words. One ordinary word alone is no name: "Will pay by card".
    fn spaced_end(&self, text: &[u8], start: usize, mut end: usize) -> Option<usize> {
        let is_glued = |letter: char| is_spaced_letter(letter) || matches!(letter, '0'..='9' | '_');
        if end - start < 3
            || is_glued(text.char_before(start).0)
            || is_glued(text.char_at(end).0)
            || !self.holds(key_of(&text[start..end]))
        {
            return None;
        }
        let ordinary =
            lexicon::ORDINARY | lexicon::ORGANISATION | lexicon::TITLE | lexicon::PARTICLE;
        let mut is_name = !Traits::of(&text[start..end]).has(ordinary);
        while let Some(word) = text.word_after(end, b" -")
            && is_capital(text.char_at(word.start).0)
            && self.holds(key_of(&text[word.clone()]))
        {
            (end, is_name) = (word.end, true);
        }
        is_name.then_some(end)
    }

    fn unspaced_end(&self, text: &[u8], start: usize) -> Option<usize> {
        let (mut key, mut end, mut longest) = (Key::EMPTY, start, None);
        for (letter, length) in text[start..]
            .letters()
            .take_while(|&letter| is_unspaced(letter))
            .zip(1..=*UNSPACED_LENGTHS.end())
        {
            key = key.then(letter);
            end += letter.len_utf8();
            if UNSPACED_LENGTHS.contains(&length) && self.holds(key) {
                longest = Some(end);
            }
        }
        longest
    }
}
