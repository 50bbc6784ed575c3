//! Text → spans, in one pass.
//!
//! Lowercase letters and spaces start nothing, so the pass skips them and stops only at a byte
//! that some rule is anchored on: a digit, a capital, `@`, `:`, `=`. The rule looks a bounded way
//! back and ahead, which keeps near misses linear. A set of regexes would be shorter to write,
//! but takes milliseconds to compile, and gate starts anew for every command.

pub mod bank;
mod coordinates;
pub mod cue;
pub mod date;
mod email;
pub mod escapes;
mod labelled;

pub mod network;
mod number;
mod operand;
pub mod person;
pub mod phone;
mod secret;
pub mod street;
mod tokens;

use super::text::{
    DIGIT, LOWER, NOT_HEX, Text, UUID_LENGTH, is_alphanumeric, is_any, is_capital, is_digit,
    is_spaced_letter, is_unspaced, placeholder_end, starts_with_uuid,
};
use super::{Kind, Match, custom};
use crate::bytes::{self, Block, Classes};

/// What a match may rest on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Evidence {
    /// Only what no harmless value looks like.
    Strong,
    /// Name lists and loosely grouped digits too.
    Any,
}

/// Nothing shorter than `a@b.co` can be told to be personal.
const SHORTEST: usize = 6;
/// Text that was escaped more often than this is not read without effort.
const ESCAPE_LAYERS: usize = 3;

/// All bytes that may be anchors, and some punctuation that is none.
#[inline(always)]
fn anchors(block: Block) -> Block {
    // 0xD1 leads the lowercase Cyrillic letters from `р` on.
    block.within(b'"'..=b'_') & !block.one_of(b",/") | block.within(0xc2..=0xff) & !block.is(0xd1)
}

/// Appends the matches of the built-in rules, in no order; they may overlap.
#[inline]
pub fn find(text: &[u8], evidence: Evidence, custom: &custom::Rules, matches: &mut Vec<Match>) {
    if text.len() >= SHORTEST && !is_plain(text) {
        find_through(ESCAPE_LAYERS, text, evidence, custom, matches);
    }
}

/// Whether the text is one of the commonest cells, which no rule would match: a timestamp, an
/// amount, a UUID, or a whole number that cannot be a card. None has a word or a structure in it.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    let length = text.len();
    if length == UUID_LENGTH {
        return starts_with_uuid(text) && !bytes::any(text, Block::capitals);
    }
    if !is_digit(text.at(0)) {
        return false;
    }
    let digits = bytes::run_end(text, 1, Block::digits);
    match text.at(digits) {
        _ if digits == length => digits < 13 || (text[0] == b'1' && digits != 15 && digits != 18),
        b'.' => length - digits <= 8 && bytes::run_end(text, digits + 1, Block::digits) == length,
        b'-' if digits == 4 && text.at(7) == b'-' => {
            let figures_end = |at| bytes::run_end(text, at, |block| block.within(b'+'..=b':'));
            let has_time = || {
                is_any(text[10], b"T ")
                    && text.at(13) == b':'
                    && length <= 32
                    && figures_end(11) == length - usize::from(text[length - 1] == b'Z')
            };
            figures_end(5) == 10 && (length == 10 || has_time())
        }
        _ => false,
    }
}

fn find_through(
    layers: usize,
    text: &[u8],
    evidence: Evidence,
    custom: &custom::Rules,
    matches: &mut Vec<Match>,
) {
    let first = matches.len();
    let mut scan = Scan {
        text,
        evidence,
        custom,
        matches,
        first,
        has_escapes: false,
    };
    scan.run();
    if !scan.has_escapes || layers == 0 {
        return;
    }
    // A match in the raw text could cut an escape in two. A password's own `%2F` is another
    // matter: decoded, it would end the password early.
    matches
        .extract_if(first.., |found| found.finding.kind != Kind::Password)
        .for_each(drop);
    let passwords: Vec<_> = matches[first..]
        .iter()
        .map(|found| found.start..found.end)
        .collect();
    let decoded = escapes::decode(text);
    let first = matches.len();
    find_through(layers - 1, &decoded.text, evidence, custom, matches);
    for found in &mut matches[first..] {
        (found.start, found.end) = (decoded.origin(found.start), decoded.origin(found.end));
    }
    // What is left of such a password would pass for a mailbox at the URL's host.
    let is_in_password = |index| {
        passwords
            .get(passwords.partition_point(|span| span.end <= index))
            .is_some_and(|span| span.contains(&index))
    };
    matches
        .extract_if(first.., |found| {
            found.finding.kind == Kind::Email && is_in_password(found.start)
        })
        .for_each(drop);
}

struct Scan<'a> {
    text: &'a [u8],
    evidence: Evidence,
    custom: &'a custom::Rules,
    matches: &'a mut Vec<Match>,
    /// Where this text's matches start in `matches`.
    first: usize,
    has_escapes: bool,
}

/// Each step takes the index of its anchor and returns where the pass goes on, which is past it.
impl Scan<'_> {
    fn run(&mut self) {
        let text = self.text;
        let mut index = 0;
        loop {
            let Some(anchor) = bytes::find(text, index, anchors) else {
                return;
            };
            index = anchor;
            index = match text[index] {
                b'0'..=b'9' | b'A'..=b'Z' => self.word(index),
                b':' | b'=' => self.separator(index),
                b'_' | b'-' | b'.' => self.joiner(index),
                b'@' => self.take(email::around(text, index), index + 1),
                b'$' => self.take(secret::password_hash(text, index), index + 1),
                b'\'' | b'"' => operand::compared(text, index, self.custom, self.matches)
                    .unwrap_or_else(|| self.take(cue::quoted(text, index), index + 1)),
                b'[' => placeholder_end(text, index).unwrap_or(index + 1),
                b'%' | b'&' | b'\\' => {
                    self.has_escapes = self.has_escapes || escapes::at(text, index).is_some();
                    index + 1
                }
                0..0x80 => index + 1,
                _ => self.other_script(index),
            };
        }
    }

    /// Records a match, if there is one, and goes on after it or else at `otherwise`.
    #[inline(always)]
    fn take(&mut self, found: Option<Match>, otherwise: usize) -> usize {
        found.map_or(otherwise, |found| self.record(found).max(otherwise))
    }

    #[inline(never)]
    fn record(&mut self, found: Match) -> usize {
        self.matches.push(found);
        // An escape inside a match still counts: `J\u00fcrgen` is only half matched.
        self.has_escapes = self.has_escapes
            || bytes::positions(self.text, found.start..found.end, |block| {
                block.one_of(b"%&\\")
            })
            .any(|index| escapes::at(self.text, index).is_some());
        found.end
    }

    /// An ASCII word with a digit or a capital in it.
    #[inline]
    fn word(&mut self, anchor: usize) -> usize {
        let text = self.text;
        let start = text.skip_back(anchor, 64, is_alphanumeric);
        let (end, classes) = text.alphanumeric(start);
        if end - start == 8 && classes & NOT_HEX == 0 && starts_with_uuid(&text[start..]) {
            return start + UUID_LENGTH;
        }
        // What is left of a word after a match has ended in it.
        if start < anchor && !text.before(anchor).is_ascii_lowercase() {
            return end;
        }
        if end - start <= 4
            && classes & NOT_HEX == 0
            && let Some(found) = network::mac(text, start)
        {
            return self.take(Some(found), end);
        }
        if classes != DIGIT
            && let Some(found) = tokens::at(text, start)
        {
            return self.take(Some(found), end);
        }
        let is_code = classes & LOWER == 0
            && (classes & DIGIT != 0
                || (is_any(text.at(end), b" -")
                    && text.at(end + 1).is_ascii_digit()
                    && end - start <= 4));
        if is_code || (start == anchor && number::has_lowercase_tail(text, start, end)) {
            // The digits at the end of `Secret#6514`.
            if text.before(start) > b' '
                && let Some(found) = cue::unusual_word(text, start)
                    .filter(|found| found.finding.kind == Kind::Password)
            {
                return self.take(Some(found), end);
            }
            let previous = self.matches[self.first..].last();
            let (found, next) = number::read(text, start, end, self.evidence, previous);
            return self.take(found, next);
        }
        if classes & DIGIT != 0 {
            return self.take(
                bank::iban(text, start).or_else(|| cue::unusual_word(text, start)),
                end,
            );
        }
        if start == anchor {
            return self.take(self.name(start), end);
        }
        self.take(cue::unusual_word(text, start), end)
    }

    #[inline]
    fn name(&self, start: usize) -> Option<Match> {
        (self.evidence == Evidence::Any)
            .then(|| person::at(self.text, start))
            .flatten()
    }

    #[inline]
    fn separator(&mut self, index: usize) -> usize {
        let text = self.text;
        if text[index] == b':' {
            if text.has_at(index, b"://") {
                return self.take(secret::url_password(text, index + 3), index + 3);
            }
            if let Some((found, next)) = network::around_colon(text, index) {
                return self.take(found, next);
            }
            if let Some(found) =
                secret::around_colon(text, index).or_else(|| tokens::around_colon(text, index))
            {
                return self.take(Some(found), index + 1);
            }
        }
        self.take(
            labelled::after(text, index, index + 1, self.custom),
            index + 1,
        )
    }

    /// `_`, `-` or `.`, which may end the lowercase prefix of a token.
    #[inline]
    fn joiner(&mut self, index: usize) -> usize {
        let text = self.text;
        if text.at(index + 1) == b'-'
            && let Some(found) = operand::of_option(text, index)
        {
            return self.take(Some(found), index + 1);
        }
        if text.len() - index < tokens::SHORTEST_BODY {
            return index + 1;
        }
        if !text.before(index).is_ascii_lowercase() {
            return self.take(secret::key_block(text, index), index + 1);
        }
        let start = text.skip_back(index, 16, |byte| byte.is_ascii_lowercase());
        self.take(
            tokens::at(text, start).or_else(|| network::mac(text, start)),
            index + 1,
        )
    }

    #[inline]
    fn other_script(&mut self, index: usize) -> usize {
        let text = self.text;
        // The other lowercase Cyrillic letters.
        let lowercase = bytes::hits(text, index, |block| block.is(0xd0))
            & bytes::hits(text, index + 1, |block| block.within(0xb0..=0xff));
        if lowercase & 1 != 0 {
            let others = bytes::hits(text, index, anchors) & !lowercase;
            return index + (others | 1 << 16).trailing_zeros() as usize;
        }
        let (letter, next) = text.char_at(index);
        let found = if letter == '：' {
            labelled::after(text, index, next, self.custom)
        } else if is_capital(letter) {
            self.name(index)
        } else if is_spaced_letter(letter) {
            return text.word_end(next);
        } else if self.evidence == Evidence::Any && is_unspaced(letter) {
            person::before_honorific(text, index, letter)
        } else {
            None
        };
        self.take(found, next)
    }
}
