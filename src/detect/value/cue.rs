//! What the words beside a candidate say about it: "passport no.", "call me on", "order".
//!
//! The words are those of column names, so a label works alike in a header and in a sentence.

use super::secret;
use crate::bytes::{self, Block, Classes};
use crate::detect::column::{Role, Terms, belongs_to};
use crate::detect::memo::Memo;
use crate::detect::shape::{self, is_random};
use crate::detect::text::{Text, is_any, is_letter};
use crate::detect::{Category, Finding, Kind, Match};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cue {
    Silent,
    /// It belongs to a thing: an order, a size, an id.
    Against,
    /// The words just before it name it.
    Label(Kind),
    /// The sentence speaks of this kind, so a value that also passes its check is one.
    Hint(Kind),
}

/// How far back a cue may stand, in bytes.
const REACH: usize = 72;

/// A cue lies after the previous number, address, placeholder, cell or line.
#[inline(always)]
fn stops(block: Block) -> Block {
    block.digits() | block.one_of(b"\n@;|]")
}

thread_local! {
    static CUES: Memo<Cue> = const { Memo::new() };
    static TRAILING_CUES: Memo<Option<Kind>> = const { Memo::new() };
}

#[inline]
pub fn before(text: &[u8], start: usize) -> Cue {
    // A label may stand on the line above its value.
    let line = text.skip_back(start, 8, |byte| byte.is_ascii_whitespace());
    let end = if text.before(line) == b':' {
        line
    } else {
        start
    };
    let from = bytes::run_start(text, end.saturating_sub(REACH)..end, |block| !stops(block));
    if start - from < 3 {
        return Cue::Silent;
    }
    CUES.with(|memo| memo.get(&text[from..start], read))
}

fn read(window: &[u8]) -> Cue {
    // After a long word, a full stop ends the sentence. After `no` or `tel` it does not.
    let ends_sentence = |&index: &usize| {
        is_any(window[index], b".!?")
            && window.at(index + 1) == b' '
            && window
                .word_before(index, b"")
                .is_none_or(|word| window[word].letters().count() > 4)
    };
    let sentence = (0..window.len())
        .rev()
        .find(ends_sentence)
        .map_or(0, |index| index + 1);
    let terms = Terms::of(&window[sentence..]);
    let mut distance = 0;
    // The fact about something that the candidate seems to be, and whether it stands right beside it.
    let mut fact = None;
    let mut is_adjacent = !window.trim_ascii_end().ends_with(b",");
    for &role in terms.iter().rev() {
        if let Some((fact, is_adjacent)) = fact.take() {
            let is_part = |kind: Kind| {
                belongs_to(fact, kind)
                    || (fact == Role::Id && kind.category() == Category::GovernmentIds)
            };
            match role {
                Role::Field(kind) | Role::Weak(kind) if is_part(kind) => {}
                _ if is_adjacent => return Cue::Against,
                _ => distance += if fact == Role::Thing { 3 } else { 1 },
            }
        }
        match role {
            Role::Field(kind) if distance <= 2 => return Cue::Label(kind),
            Role::Weak(kind) | Role::Cue(kind) if distance == 0 => return Cue::Label(kind),
            Role::Field(kind) | Role::Weak(kind) | Role::Cue(kind) => return Cue::Hint(kind),
            Role::Number | Role::Plain | Role::Content | Role::Part => {}
            Role::Link | Role::Flag | Role::When => is_adjacent = false,
            Role::Person | Role::Party if !is_adjacent => {}
            Role::Thing
            | Role::Id
            | Role::Measure
            | Role::Amount
            | Role::Code
            | Role::Date
            | Role::Expiry => {
                fact = Some((role, is_adjacent && distance == 0));
            }
            _ => distance += 1,
        }
        if distance > 6 {
            break;
        }
    }
    if matches!(fact, Some((_, true))) {
        Cue::Against
    } else {
        Cue::Silent
    }
}

/// Whether a unit follows, which makes a number a quantity whatever stands before it.
#[inline(never)]
pub fn is_quantity(text: &[u8], end: usize) -> bool {
    let unit = text.word_after(end, b" ").map(|word| &text[word]);
    matches!(
        unit,
        Some(
            b"rows"
                | b"records"
                | b"entries"
                | b"bytes"
                | b"times"
                | b"items"
                | b"tokens"
                | b"ms"
                | b"ns"
                | b"us"
                | b"seconds"
                | b"kB"
                | b"KB"
                | b"MB"
        )
    )
}

/// The kind that the first words after a candidate name: "555 0142 (mobile)", "… is my SSN".
pub fn after(text: &[u8], end: usize) -> Option<Kind> {
    let near = &text[end..text.len().min(end + 40)];
    let window = &near[..bytes::run_end(near, 0, |block| {
        !(block.digits() | block.one_of(b"\n@;|,.:=\""))
    })];
    // Words that run up to another value are that value's label.
    if window.len() < 4
        || near.at(window.len()).is_ascii_digit()
        || is_any(near.at(window.len()), b":=@")
    {
        return None;
    }
    TRAILING_CUES.with(|memo| memo.get(window, read_after))
}

fn read_after(window: &[u8]) -> Option<Kind> {
    let word = window.word_after(0, b" -(").map(|word| &window[word]);
    if word.is_some_and(|word| {
        [&b"office"[..], b"home", b"work"]
            .iter()
            .any(|line| line.eq_ignore_ascii_case(word))
    }) {
        return Some(Kind::Phone);
    }
    match Terms::of(window)
        .iter()
        .find(|role| !matches!(role, Role::Link | Role::Flag | Role::Plain))?
    {
        Role::Field(kind) | Role::Weak(kind) => Some(*kind),
        _ => None,
    }
}

/// A word with digits or odd capitals, after its label: "the password is hunter2", "Bearer 9fK…".
#[inline]
pub fn unusual_word(text: &[u8], word: usize) -> Option<Match> {
    let start = text.skip_back(word, 24, |byte| {
        byte.is_ascii_graphic() && !is_any(byte, b"\"'`=:(/")
    });
    if !is_any(text.before(start), b" \t") {
        return None;
    }
    let Cue::Label(kind) = before(text, start) else {
        return None;
    };
    let near = &text[..text.len().min(start + 4096)];
    let end = near.skip(start, |byte| {
        byte.is_ascii_graphic() && !is_any(byte, b"\"'`,;<>\\")
    });
    let end = text.skip_back(end, 2, |byte| is_any(byte, b".):"));
    let value = text.get(start..end)?;
    let is_one = match kind {
        Kind::Password => {
            value.len() >= 6
                && (is_random(value) || value.digit_count() > 0)
                && !secret::is_code(value)
        }
        Kind::AuthToken => value.len() >= 16 && !secret::is_code(value),
        Kind::Username => value.digit_count() > 0,
        Kind::BankAccount | Kind::Iban | Kind::Health => true,
        _ => kind.category() == Category::GovernmentIds,
    };
    (is_one && shape::fits(kind, value))
        .then(|| Match::certain(start, end, Finding::new(kind, "after its label")))
}

/// A quoted secret after its label: `PASSWORD 'x'`, `IDENTIFIED BY "x"`.
#[inline]
pub fn quoted(text: &[u8], quote: usize) -> Option<Match> {
    if text.before(quote) != b' ' || !is_letter(text.char_before(quote - 1).0) {
        return None;
    }
    let word = text.word_before(quote, b" ")?;
    let phrase = text
        .word_before(word.start, b" ")
        .map_or(word.start, |earlier| earlier.start);
    // In "password authentication failed for user 'app'" the quoted word is no password.
    let Cue::Label(kind @ (Kind::Password | Kind::AuthToken)) =
        before(&text[phrase..], quote - phrase)
    else {
        return None;
    };
    let last = Terms::of(&text[phrase..quote]).without(|role| role == Role::Flag);
    let end = text[..text.len().min(quote + 512)]
        .skip(quote + 1, |byte| byte != text[quote] && byte != b'\n');
    let value = &text[quote + 1..end];
    let is_one = last.last() == Some(&Role::Field(kind))
        && text.at(end) == text[quote]
        && !kind.spares(value)
        && !secret::is_reference(value);
    is_one.then(|| Match::certain(quote + 1, end, Finding::new(kind, "after its label")))
}
