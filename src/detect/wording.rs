//! What the words of a whole value say of it: that it is a complaint, a firm, or nothing unusual.

use super::column::{Role, Terms};
use super::lexicon::{self, Traits};
use super::text::{Text, is_capital, is_letter};
use super::value::person::could_be_name;

fn words(value: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let words =
        value.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic() && *byte != b'\'');
    words.filter(|word| word.letters().any(is_letter))
}

fn is_capitalised(word: &[u8]) -> bool {
    is_capital(word.char_at(0).0)
}

/// What a form says of a field in place of its value: "is already taken", "Email is required."
pub fn is_complaint(value: &[u8]) -> bool {
    let complains = |word: &[u8]| Traits::of(word).has(lexicon::COMPLAINT);
    // `Blank` and `Valid` are surnames.
    let is_name = words(value).nth(1).is_none() && is_capitalised(value);
    value.len() <= 160
        && !is_name
        && value.digit_count() <= 3
        && !value.iter().any(|byte| b"@:/_\"".contains(byte))
        && !words(value).skip(1).any(is_capitalised)
        && words(value).any(complains)
        && words(value).all(|word| complains(word) || is_usual(word) || is_label(word))
}

/// Several words with a capital, among which is one that no person's name has.
pub fn is_firm(value: &[u8]) -> bool {
    words(value).nth(1).is_some() && words(value).any(is_capitalised) && !could_be_name(value)
}

/// A state, a code or an everyday sentence, as opposed to a handle, a diagnosis or a faith.
pub fn is_commonplace(value: &[u8]) -> bool {
    let prefix = value.skip(0, |byte| byte.is_ascii_uppercase());
    if prefix > 1 && value.at(prefix) == b'-' && value.digit_count() + prefix + 1 == value.len() {
        return true;
    }
    let long_words = words(value).filter(|word| word.len() > 1);
    let (count, usual) = long_words.fold((0, 0), |(count, usual), word| {
        (count + 1, usual + usize::from(is_usual(word)))
    });
    match count {
        0 => words(value).next().is_none(),
        1..=3 => usual == count && (value.contains(&b' ') || value.digit_count() < 2),
        _ => usual * 5 >= count * 3,
    }
}

/// A note in everyday words, which a number in it does not make an address.
pub fn is_note(value: &[u8]) -> bool {
    let lowercase = words(value).filter(|word| word[0].is_ascii_lowercase());
    lowercase.count() > 4 && is_capitalised(value) && is_commonplace(value)
}

/// A column's name that says what its dates are of, in plain words: `joined`, `start`.
pub fn names_an_event(name: &[u8]) -> bool {
    let is_plain =
        |word: &[u8]| is_usual(word) || word[word.len() - 2..].eq_ignore_ascii_case(b"ed");
    words(name).any(|word| word.len() > 4 && is_plain(word))
}

fn is_usual(word: &[u8]) -> bool {
    let is_listed = |word: &[u8]| Traits::of(word).has(lexicon::ORDINARY);
    let stems = [&b"s"[..], b"d", b"ed", b"ing", b"ly"].map(|it| word.strip_suffix(it));
    let has_plain_role = || {
        use Role::*;
        matches!(
            *Terms::of(word),
            [About | Thing | Measure | Flag | Plain | Link | When | Date]
        )
    };
    !Traits::of(word).has(lexicon::GENDER)
        && (is_listed(word) || stems.into_iter().flatten().any(is_listed) || has_plain_role())
}

fn is_label(word: &[u8]) -> bool {
    !Terms::of(word).contains(&Role::Other)
}
