//! Whether a whole value is a name, at the several levels of doubt that its column may leave.

use super::words::*;
use crate::detect::lexicon::*;
use crate::detect::text::{
    Text, is_any, is_han, is_hangul, is_letter, is_spaced_letter, is_unspaced,
};

/// A whole value as a run of words, whatever its case; `Last, First` is put in order.
fn with_run(value: &[u8], judge: impl FnOnce(&[Word]) -> bool) -> Option<bool> {
    let value = value.trim_ascii();
    if value.len() > 80 {
        return None;
    }
    let mut run = Run::starting(value, Word::at(value, past_particles(value, 0))?);
    let mut end = run.words[run.count - 1].end;
    // What follows a title or a comma: "Dr. Ann Lee", "Lee, Ann", "Ann Lee, PhD".
    if let Some(word) = Word::at(value, end + 2)
        .filter(|_| is_any(value[end.min(value.len() - 1)], b",.") && value.at(end + 1) == b' ')
    {
        for &word in Run::starting(value, word)
            .words()
            .iter()
            .take(MAX_WORDS - run.count)
        {
            run.words[run.count] = word;
            run.count += 1;
            end = word.end;
        }
    }
    // In a cell, capitals are only a style.
    run.words
        .iter_mut()
        .for_each(|word| word.is_capitals = false);
    matches!(&value[end..], b"" | b".")
        .then(|| judge(run.words()) && !is_listed_phrase(value, run.words()))
}

fn is_unspaced_name(value: &[u8]) -> bool {
    let is_shaped = (6..=19).contains(&value.len())
        && value
            .letters()
            .all(|letter| is_han(letter) || is_hangul(letter) || letter == ' ');
    is_shaped && opens_with_surname(value) && !Traits::of(value).has(ORDINARY)
}

fn are_parts(words: &[Word]) -> bool {
    let is_part = |word: &Word| {
        word.is_initial || word.traits.has(TITLE | PARTICLE) || word.as_either() > Weight::None
    };
    let is_firm = |word: &Word| {
        word.traits.has(ORGANISATION) && !word.traits.has(COMMON_SURNAME | COMMON_GIVEN)
    };
    words.iter().all(is_part)
        && !words.iter().any(is_firm)
        && !(words.len() > 1 && words[0].traits.has(LANDMARK) && !words[0].traits.has(GIVEN))
}

/// Whether a whole value is a person's name on the evidence of the lists alone.
pub fn reads_as_person(value: &[u8]) -> bool {
    let judge = |words: &[Word]| {
        let is_titled = words.len() > 1 && words[0].traits.has(TITLE);
        let is_given_name = words.len() == 1
            && words[0].as_given() == Weight::Clear
            && words[0].traits.has(COMMON_GIVEN);
        are_parts(words)
            && (is_titled || is_given_name || likelihood(words) >= Likelihood::Probable)
    };
    with_run(value, judge).unwrap_or_else(|| is_unspaced_name(value) && value.len() > 6)
}

/// Whether a value counts towards a column of names.
pub fn is_listed_name(value: &[u8]) -> bool {
    let judge = |words: &[Word]| match words {
        [word] => word.as_either() == Weight::Clear,
        _ => are_parts(words) && likelihood(words) >= Likelihood::Likely,
    };
    with_run(value, judge).unwrap_or_else(|| is_unspaced_name(value))
}

/// Whether a value is likelier a person's name than not, under a label such as `manager`.
pub fn is_name_like(value: &[u8]) -> bool {
    let judge = |words: &[Word]| match words {
        [word] => word.as_given() >= Weight::Shared || word.as_surname() == Weight::Clear,
        // "Viking Sandström": a clear name makes up for an ordinary word beside it.
        [first, last] if first.as_either().max(last.as_either()) == Weight::Clear => {
            !last.traits.has(ORGANISATION) || are_parts(words)
        }
        _ => are_parts(words) && words.iter().any(|word| word.as_either() > Weight::Faint),
    };
    with_run(value, judge).unwrap_or_else(|| is_unspaced_name(value))
}

/// Whether nothing in a value's shape or words rules a name out.
pub fn could_be_name(value: &[u8]) -> bool {
    let is_caseless = |letter: char| {
        letter == ' '
            || letter == '・'
            || (is_letter(letter) && !letter.is_lowercase() && !letter.is_uppercase())
    };
    let is_code = value.len() <= 3 && value.iter().all(u8::is_ascii_uppercase);
    !is_code
        && with_run(value, are_parts)
            .unwrap_or_else(|| (2..=48).contains(&value.len()) && value.letters().all(is_caseless))
}

/// The length of the name that opens a labelled value: "Ann Lee" of "Ann Lee called today".
pub fn leading_name(value: &[u8]) -> Option<usize> {
    if is_unspaced(value.char_at(0).0) {
        return Some(value.skip_chars(0, |letter| {
            is_unspaced(letter) || letter == ' ' || letter == '・'
        }));
    }
    let mut start = past_particles(value, 0);
    while let Some(title) = Word::at(value, start)
        .filter(|word| word.traits.has(TITLE) && value.has_at(word.end, b". "))
    {
        start = title.end + 2;
    }
    let run = Run::starting(value, Word::at(value, start)?);
    // A query string has `+` for a space.
    Some(value.skip_chars(run.words[run.count - 1].end, |letter| {
        letter == '+' || letter == '-' || is_spaced_letter(letter)
    }))
}
