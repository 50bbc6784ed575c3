//! Moving about in bytes that are mostly UTF-8. Nothing here fails: past either end of the text
//! is a NUL, and an invalid byte is a character that is no letter.

use std::ops::Range;

use crate::bytes::{self, Block, Classes};

pub const DIGIT: u8 = 1;
pub const UPPER: u8 = 2;
pub const LOWER: u8 = 4;
/// Set for letters past `f`.
pub const NOT_HEX: u8 = 8;

const LONGEST_WORD: usize = 64;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'0'..=b'9' => DIGIT,
            b'A'..=b'F' => UPPER,
            b'G'..=b'Z' => UPPER | NOT_HEX,
            b'a'..=b'f' => LOWER,
            b'g'..=b'z' => LOWER | NOT_HEX,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

pub trait Text {
    fn at(&self, index: usize) -> u8;
    fn before(&self, index: usize) -> u8;
    /// The end of the run of `accepted` bytes that starts at `index`.
    fn skip(&self, index: usize, accepted: impl Fn(u8) -> bool) -> usize;
    /// The start of the run of at most `limit` `accepted` bytes that ends at `index`.
    fn skip_back(&self, index: usize, limit: usize, accepted: impl Fn(u8) -> bool) -> usize;
    /// The end of a run of ASCII letters and digits, and the classes of its bytes.
    fn alphanumeric(&self, index: usize) -> (usize, u8);
    /// The character at `index`, and the index after it.
    fn char_at(&self, index: usize) -> (char, usize);
    /// The character before `index`, and its own index.
    fn char_before(&self, index: usize) -> (char, usize);
    fn skip_chars(&self, index: usize, accepted: impl Fn(char) -> bool) -> usize;
    fn skip_chars_back(&self, index: usize, limit: usize, accepted: impl Fn(char) -> bool)
    -> usize;
    /// The end of the letters of a spaced script that start at `index`.
    fn word_end(&self, index: usize) -> usize;
    /// The word that ends before `index`, across at most three bytes of `gap`.
    fn word_before(&self, index: usize, gap: &[u8]) -> Option<Range<usize>>;
    /// The word that starts after `index`, across at most three bytes of `gap`.
    fn word_after(&self, index: usize, gap: &[u8]) -> Option<Range<usize>>;
    fn letters(&self) -> impl Iterator<Item = char>;
    fn has_at(&self, index: usize, expected: &[u8]) -> bool;
    fn digit_count(&self) -> usize;
}

impl Text for [u8] {
    #[inline]
    fn at(&self, index: usize) -> u8 {
        self.get(index).copied().unwrap_or(0)
    }

    #[inline]
    fn before(&self, index: usize) -> u8 {
        self.at(index.wrapping_sub(1))
    }

    #[inline]
    fn skip(&self, mut index: usize, accepted: impl Fn(u8) -> bool) -> usize {
        while index < self.len() && accepted(self[index]) {
            index += 1;
        }
        index
    }

    #[inline]
    fn skip_back(&self, mut index: usize, limit: usize, accepted: impl Fn(u8) -> bool) -> usize {
        let floor = index.saturating_sub(limit);
        while index > floor && accepted(self[index - 1]) {
            index -= 1;
        }
        index
    }

    #[inline]
    fn alphanumeric(&self, mut index: usize) -> (usize, u8) {
        let mut seen = 0;
        while let Some(class @ 1..) = self.get(index).map(|&byte| CLASSES[usize::from(byte)]) {
            seen |= class;
            index += 1;
        }
        (index, seen)
    }

    #[inline(always)]
    fn char_at(&self, index: usize) -> (char, usize) {
        match self.at(index) {
            ascii @ 0..0x80 => (char::from(ascii), index + 1),
            _ => wide_char_at(self, index),
        }
    }

    #[inline(always)]
    fn char_before(&self, index: usize) -> (char, usize) {
        match self.before(index) {
            ascii @ 0..0x80 => (char::from(ascii), index.saturating_sub(1)),
            _ => wide_char_before(self, index),
        }
    }

    #[inline]
    fn skip_chars(&self, mut index: usize, accepted: impl Fn(char) -> bool) -> usize {
        while index < self.len() {
            let (letter, next) = self.char_at(index);
            if !accepted(letter) {
                break;
            }
            index = next;
        }
        index
    }

    #[inline]
    fn skip_chars_back(
        &self,
        mut index: usize,
        limit: usize,
        accepted: impl Fn(char) -> bool,
    ) -> usize {
        let floor = index.saturating_sub(limit);
        while index > floor {
            let (letter, start) = self.char_before(index);
            if !accepted(letter) {
                break;
            }
            index = start;
        }
        index
    }

    #[inline(always)]
    fn word_before(&self, index: usize, gap: &[u8]) -> Option<Range<usize>> {
        let end = self.skip_back(index, 3, |byte| is_any(byte, gap));
        let start = word_start(self, end);
        (start < end && !self.before(start).is_ascii_digit()).then_some(start..end)
    }

    #[inline(always)]
    fn word_after(&self, index: usize, gap: &[u8]) -> Option<Range<usize>> {
        let near = &self[..self.len().min(index + 3)];
        let start = near.skip(index, |byte| is_any(byte, gap));
        let end = self[..self.len().min(start + LONGEST_WORD)].word_end(start);
        (start < end && !self.at(end).is_ascii_digit()).then_some(start..end)
    }

    #[inline(never)]
    fn word_end(&self, index: usize) -> usize {
        let end = bytes::run_end(self, index, Block::letters);
        if self.at(end).is_ascii() {
            end
        } else {
            self.skip_chars(end, is_spaced_letter)
        }
    }

    #[inline]
    fn letters(&self) -> impl Iterator<Item = char> {
        let mut index = 0;
        std::iter::from_fn(move || {
            (index < self.len()).then(|| {
                let letter;
                (letter, index) = self.char_at(index);
                letter
            })
        })
    }

    #[inline]
    fn has_at(&self, index: usize, expected: &[u8]) -> bool {
        self.get(index..)
            .is_some_and(|rest| rest.starts_with(expected))
    }

    fn digit_count(&self) -> usize {
        bytes::count(self, 0..self.len(), Block::digits)
    }
}

#[inline(never)]
fn word_start(text: &[u8], end: usize) -> usize {
    let floor = end.saturating_sub(LONGEST_WORD);
    let start = bytes::run_start(text, floor..end, Block::letters);
    if text.before(start).is_ascii() {
        start
    } else {
        text.skip_chars_back(start, start - floor, is_spaced_letter)
    }
}

#[inline]
fn wide_char_at(text: &[u8], index: usize) -> (char, usize) {
    let invalid = (char::REPLACEMENT_CHARACTER, index + 1);
    let lead = text.at(index);
    let (width, mut code) = match lead {
        0xc2..0xe0 => (2, u32::from(lead & 0x1f)),
        0xe0..0xf0 => (3, u32::from(lead & 0x0f)),
        0xf0..0xf5 => (4, u32::from(lead & 0x07)),
        _ => return invalid,
    };
    for offset in 1..width {
        let byte = text.at(index + offset);
        if byte & 0xc0 != 0x80 {
            return invalid;
        }
        code = code << 6 | u32::from(byte & 0x3f);
    }
    let letter = char::from_u32(code).filter(|letter| width == 2 || letter.len_utf8() == width);
    (letter.unwrap_or(char::REPLACEMENT_CHARACTER), index + width)
}

#[inline(never)]
fn wide_char_before(text: &[u8], index: usize) -> (char, usize) {
    let start = text
        .skip_back(index, 3, |byte| byte & 0xc0 == 0x80)
        .saturating_sub(1);
    match text.char_at(start) {
        (letter, end) if end == index => (letter, start),
        _ => (char::REPLACEMENT_CHARACTER, index - 1),
    }
}

/// Unlike `contains`, this folds to a few comparisons when the set is a literal.
#[inline(always)]
pub fn is_any(byte: u8, set: &[u8]) -> bool {
    set.iter()
        .fold(false, |found, &member| found | (member == byte))
}

#[inline]
pub fn is_alphanumeric(byte: u8) -> bool {
    CLASSES[usize::from(byte)] != 0
}

#[inline]
pub fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

#[inline]
pub fn is_accent(letter: char) -> bool {
    matches!(letter, '\u{300}'..='\u{36f}')
}

/// A letter of a script that sets no space between a word and its neighbours or particles.
#[inline]
pub fn is_unspaced(letter: char) -> bool {
    is_han(letter)
        || is_hangul(letter)
        || matches!(letter, '\u{3041}'..='\u{30fa}' | 'ー' | '\u{e01}'..='\u{e4e}')
}

#[inline]
pub fn is_han(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '々')
}

#[inline]
pub fn is_hangul(letter: char) -> bool {
    matches!(letter, '\u{ac00}'..='\u{d7a3}')
}

#[inline]
pub fn is_spaced_letter(letter: char) -> bool {
    match letter {
        '\0'..='\u{bf}' => letter.is_ascii_alphabetic(),
        '×' | '÷' => false,
        '\u{c0}'..='\u{24f}' | '\u{300}'..='\u{52f}' | '\u{900}'..='\u{963}' => true,
        '\u{2000}'..='\u{d7ff}' => false,
        _ => !is_unspaced(letter) && letter.is_alphabetic(),
    }
}

#[inline]
pub fn is_letter(letter: char) -> bool {
    is_spaced_letter(letter) || is_unspaced(letter)
}

#[inline]
pub fn is_capital(letter: char) -> bool {
    match letter {
        '\0'..='\u{bf}' => letter.is_ascii_uppercase(),
        'А'..='Я' => true,
        'а'..='я' | '\u{2000}'.. => false,
        _ => letter.is_uppercase(),
    }
}

/// The value of a short run of ASCII digits.
#[inline]
pub fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |sum: u64, digit| {
        sum.wrapping_mul(10).wrapping_add(u64::from(digit & 0xf))
    })
}

/// Whether `text` has this shape, in which `9` is a digit, `A` a capital, `X` either, `h` a hex digit.
#[inline]
pub fn has_shape(text: &[u8], shape: &[u8]) -> bool {
    text.len() == shape.len()
        && text
            .iter()
            .zip(shape)
            .all(|(byte, expected)| match expected {
                b'9' => byte.is_ascii_digit(),
                b'A' => byte.is_ascii_uppercase(),
                b'X' => byte.is_ascii_alphanumeric(),
                b'h' => byte.is_ascii_hexdigit(),
                _ => byte == expected,
            })
}

pub const UUID_LENGTH: usize = 36;

#[inline]
pub fn starts_with_uuid(text: &[u8]) -> bool {
    text.first_chunk::<UUID_LENGTH>().is_some_and(|uuid| {
        let others = |at| {
            bytes::hits(uuid, at, |block| {
                !(block.digits() | block.within(b'a'..=b'f') | block.within(b'A'..=b'F'))
            })
        };
        [uuid[8], uuid[13], uuid[18], uuid[23]] == *b"----"
            && [0, 16, 32].map(others) == [1 << 8 | 1 << 13, 1 << 2 | 1 << 7, 0]
    })
}

/// A number without its punctuation, in capitals.
pub struct Compact {
    bytes: [u8; 40],
    length: usize,
}

impl Compact {
    /// Empty if `written` is longer than any number that gate knows.
    #[inline]
    pub fn new(written: &[u8]) -> Self {
        let mut compact = Self {
            bytes: [0; 40],
            length: 0,
        };
        for byte in written.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
            if compact.length == compact.bytes.len() {
                compact.length = 0;
                break;
            }
            compact.bytes[compact.length] = byte.to_ascii_uppercase();
            compact.length += 1;
        }
        compact
    }
}

impl std::ops::Deref for Compact {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// The end of the placeholder that starts at `index`.
#[inline(always)]
pub fn placeholder_end(text: &[u8], index: usize) -> Option<usize> {
    text.has_at(index, b"[PII:")
        .then(|| label_end(text, index))
        .flatten()
}

#[inline(never)]
fn label_end(text: &[u8], index: usize) -> Option<usize> {
    let near = &text[..text.len().min(index + 96)];
    let label = near.skip_chars(index + 5, |letter| {
        is_letter(letter) || matches!(letter, '0'..='9' | '_' | '-')
    });
    let end = match text.at(label) {
        b':' if near.skip(label + 1, |byte| byte.is_ascii_hexdigit()) == label + 13 => label + 13,
        _ => label,
    };
    // Anything that could itself be a name, a number or a token is no label.
    let word = &text[index + 5..label];
    let is_label = word.digit_count() < 4 && !word.iter().any(u8::is_ascii_uppercase);
    (is_label && is_letter(text.char_at(index + 5).0) && text.at(end) == b']').then_some(end + 1)
}
