//! What is known of a word in running text: a given name, a title, a kind of street, an ordinary word.
//!
//! The words are the `[prose …]` sections of the files in `data/`.

use std::ops::{BitOr, Range};

use super::key::{Key, fold};
use super::text::{Text, is_accent, is_letter};
use crate::bytes::{self, Block, Classes};

static TABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/prose.bin"));
static ENDINGS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/endings.bin"));
const LONGEST_ENDING: usize = 7;

/// The sections that list a word.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Traits(u32);

include!(concat!(env!("OUT_DIR"), "/traits.rs"));

impl Traits {
    /// Case, accents and punctuation make no difference, so a phrase is looked up like a word.
    #[inline]
    pub fn of(word: &[u8]) -> Self {
        Self(key_of(word).look_up(TABLE).unwrap_or(0))
    }

    /// What the longest known ending of a word suggests, if three letters stand before it.
    pub fn of_ending(word: &[u8]) -> Self {
        let stem = (0..3).fold(0, |index, _| word.char_at(index).1);
        let (mut key, mut index, mut traits) = (Key::EMPTY, word.len(), 0);
        for _ in 0..LONGEST_ENDING {
            if index <= stem {
                break;
            }
            let letter;
            (letter, index) = word.char_before(index);
            key = key.then(fold(letter));
            traits = key.look_up(ENDINGS).unwrap_or(traits);
        }
        Self(traits)
    }

    /// The traits of the word before `index`, and of the phrases of up to three words that end there.
    pub fn ending_at(text: &[u8], index: usize, gap: &[u8]) -> Self {
        let Some(Range { mut start, end }) = text.word_before(index, gap) else {
            return Self::default();
        };
        let mut traits = Self::of(&text[start..end]);
        for _ in 0..2 {
            let Some(word) = text.word_before(start, b" '-") else {
                break;
            };
            start = word.start;
            traits = traits
                | Self::of(&text[start..end]).only(INTRODUCTION | HINT | ADDRESS_CUE | TITLE);
        }
        traits
    }

    /// Whether any of these traits is present.
    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }
}

impl BitOr for Traits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[inline]
pub fn key_of(word: &[u8]) -> Key {
    let (ascii, rest) = word.split_at(bytes::run_end(word, 0, Block::letters));
    let key = key_of_ascii(ascii);
    if rest.is_empty() {
        key
    } else {
        continued(key, rest)
    }
}

#[inline(always)]
pub fn key_of_ascii(letters: &[u8]) -> Key {
    letters
        .iter()
        .fold(Key::EMPTY, |key, byte| key.then(char::from(byte | 0x20)))
}

#[inline(never)]
fn continued(key: Key, rest: &[u8]) -> Key {
    let letters = rest
        .letters()
        .filter(|&letter| is_letter(letter) && !is_accent(letter));
    letters.map(fold).fold(key, Key::then)
}
