//! People's names, by the name lists and by the words around them.
//!
//! Products, places and firms are capitalised too, and many carry a person's name. So one listed
//! word is seldom enough, and a word that is ordinary English as well counts for less.

mod whole;
mod words;

use std::ops::Range;

pub use whole::{could_be_name, is_listed_name, is_name_like, leading_name, reads_as_person};
use words::*;

use crate::detect::lexicon::*;
use crate::detect::text::{
    LOWER, Text, is_any, is_capital, is_han, is_hangul, is_letter, is_spaced_letter,
};
use crate::detect::{Finding, Kind, Match};

/// The name that starts with the capital at `start`.
#[inline]
pub fn at(text: &[u8], start: usize) -> Option<Match> {
    let (before, earlier) = text.char_before(start);
    // Part of a word, a path, an address or an identifier.
    let is_dotted = before == '.'
        && text
            .word_before(earlier, b"")
            .is_none_or(|word| word.len() > 4 || !Traits::of(&text[word]).has(TITLE));
    if is_spaced_letter(before)
        || is_dotted
        || matches!(before, '0'..='9' | '/' | '\\' | '_' | '@' | '#' | '$')
        || (before == '-' && text.before(earlier).is_ascii_alphanumeric())
    {
        return None;
    }
    // A single word, or one in capitals before any other, has nothing to go on.
    let (end, classes) = text.alphanumeric(start);
    let is_shouted = end > start + 1 && classes & LOWER == 0 && text.at(end).is_ascii();
    if (start == 0 && end == text.len())
        || (is_shouted && !(text.at(end) == b' ' && text.at(end + 1).is_ascii_uppercase()))
    {
        return None;
    }
    let first = Word::at(text, start)?;
    if first.traits.has(TITLE | LANDMARK) && !first.traits.has(COMMON_GIVEN)
        || (!first.is_initial && first.as_either() == Weight::None)
    {
        return None;
    }
    let run = Run::starting(text, first);
    let name = run.name();
    let end = name.last()?.end;
    let is_code = is_any(text.at(end), b"(=/\\")
        || (is_any(text.at(end), b".:-")
            && text.at(end + 1) > b' '
            && !is_any(text.at(end + 1), b"\"')"));
    if is_code && name.len() == 1 {
        return None;
    }
    // In "Ms van Ham", the title stands before the particle.
    let mut start = start;
    while let Some(word) = text.word_before(start, b" ")
        && past_particles(text, word.start) >= start
        && text[word.start..start].len() > 2
        && text
            .word_before(word.start, b" .")
            .is_some_and(|earlier| Traits::of(&text[earlier]).has(TITLE | PARTICLE))
    {
        start = word.start;
    }
    let rule = rule_for(text, start..end, &run, name)?;
    Some(Match::certain(start, end, Finding::new(Kind::Name, rule)))
}

fn rule_for(text: &[u8], span: Range<usize>, run: &Run, name: &[Word]) -> Option<&'static str> {
    let likelihood = likelihood(name);
    // With nothing before it, a lone unlisted word has nothing to show for itself.
    if span.start == 0 && likelihood == Likelihood::None && text.at(span.end + 1) != b'<' {
        return None;
    }
    // In a title every word has a capital, so capitals tell nothing.
    let is_all = span.start == 0 && span.end == text.len();
    let least = if is_all {
        Likelihood::Probable
    } else {
        Likelihood::Certain
    };
    let is_part_of_cell = span.start == 0 && run.words[run.count - 1].end == text.len();
    let is_doubtful = || {
        likelihood < least
            && (is_part_of_cell || is_title_case(text, &span))
            && !has_address(text, span.end)
    };
    if is_part_of_cell && is_doubtful() {
        return None;
    }
    let previous = text.word_before(span.start, b" .,:");
    let before = Traits::ending_at(text, span.start, b" .,:");
    let is_sentence_start = previous.as_ref().is_none_or(|word| text[word.end] == b'.');
    let has_word = name.iter().any(|word| !word.is_initial);
    let weight = name.iter().map(Word::as_either).max()?;
    // "12 ms. Retrying" has no title in it.
    let is_title = previous.as_ref().is_some_and(|word| {
        !is_any(text[word.end], b",:")
            && (text[word.end] != b'.' || word.len() <= 4)
            && (word.len() > 1 || text.before(word.start) <= b' ' && weight > Weight::Faint)
            && (is_capital(text.char_at(word.start).0)
                || weight >= Weight::Shared
                || !text[word.start].is_ascii())
    });
    if before.has(TITLE) && is_title && has_word && !run.is_named_after_someone() {
        return (!is_doubtful()).then_some("after a title");
    }
    if before.has(LANDMARK) || run.is_named_after_someone() || !has_word {
        return None;
    }
    let has_model_number = text.at(span.end) == b' '
        && text.at(span.end + 1).is_ascii_digit()
        && name[0].as_given() < Weight::Clear;
    let runs_on = has_model_number || (run.count > name.len() && !run.words[name.len()].is_initial);
    if before.has(INTRODUCTION)
        && !is_sentence_start
        && !runs_on
        && !name[0].is_capitals
        && weight > Weight::Faint
    {
        let follows_lowercase = previous
            .as_ref()
            .is_some_and(|word| !is_capital(text.char_at(word.start).0));
        return (follows_lowercase || !is_doubtful()).then_some("after an introduction");
    }
    let next = text.word_after(span.end, b" ,");
    let is_lowercase = |word: &Option<Range<usize>>| {
        word.as_ref()
            .is_some_and(|word| !is_capital(text.char_at(word.start).0))
    };
    // After a capitalised ordinary word that opens no sentence, this is the middle of some title.
    let continues = !is_lowercase(&previous)
        && !is_sentence_start
        && !before.has(HINT | INTRODUCTION)
        && previous.as_ref().is_some_and(|word| {
            text[word.end] == b' ' && text.word_before(word.start, b" ").is_some()
        });
    // In "Mary, Ariana and Teresa" and "Amy: see you then", the lowercase words are further off.
    let is_listed = || {
        is_any(text.at(span.end), b",:")
            && text[span.end..].windows(3).take(60).any(|bytes| {
                bytes[0] == b' ' && bytes[1].is_ascii_lowercase() && bytes[2].is_ascii_lowercase()
            })
    };
    let is_in_sentence = !runs_on
        && !continues
        && !before.has(ARTICLE)
        && (is_lowercase(&previous) || is_lowercase(&next) || before.has(HINT) || is_listed());
    let speaks = || {
        is_lowercase(&next)
            && next
                .clone()
                .is_some_and(|word| Traits::of(&text[word]).has(SPEECH))
    };
    let is_one = match likelihood {
        _ if has_address(text, span.end) && weight > Weight::Faint => {
            return Some("before an email address");
        }
        Likelihood::Certain => true,
        Likelihood::Probable => !runs_on && !continues && !before.has(ARTICLE),
        Likelihood::Likely => is_in_sentence,
        Likelihood::Possible => {
            is_in_sentence
                && (speaks()
                    || (before.has(HINT)
                        && !is_sentence_start
                        && name[0].as_given() >= Weight::Clear))
        }
        Likelihood::None => false,
    };
    (is_one && !is_doubtful() && !is_listed_phrase(&text[span], name)).then_some("name lists")
}

/// `Name <mailbox@…>`
fn has_address(text: &[u8], end: usize) -> bool {
    let mut inside = text[end..]
        .iter()
        .take(80)
        .take_while(|&&byte| byte != b'>');
    text.has_at(end, b" <") && inside.any(|&byte| byte == b'@' || byte == b'[')
}

/// Whether other words stand near a name, two or more with capitals and none without but the shortest.
fn is_title_case(text: &[u8], span: &Range<usize>) -> bool {
    let before = &text[text.skip_back(span.start, 48, |byte| byte != b'\n')..span.start];
    let after =
        &text[span.end..text[..text.len().min(span.end + 48)].skip(span.end, |byte| byte != b'\n')];
    let mut capitals = 0;
    for word in [before, after]
        .into_iter()
        .flat_map(|side| side.split(|&byte| is_any(byte, b" (\"")))
    {
        match word.char_at(0).0 {
            first if is_capital(first) => capitals += usize::from(word.last() != Some(&b':')),
            first if is_letter(first) && word.len() > 3 => return false,
            _ => {}
        }
    }
    capitals >= 2
}

/// A Chinese, Japanese or Korean name before the honorific that starts with `letter`, at `index`.
#[inline]
pub fn before_honorific(text: &[u8], index: usize, letter: char) -> Option<Match> {
    if !matches!(
        letter,
        '先' | '女'
            | '小'
            | '老'
            | '经'
            | '医'
            | 'さ'
            | '様'
            | '氏'
            | '君'
            | '殿'
            | '님'
            | '씨'
            | '고'
    ) {
        return None;
    }
    let honorifics = "先生 女士 小姐 老师 经理 医生 さん さま 様 氏 君 殿 님 씨 고객님";
    honorifics
        .split(' ')
        .find(|honorific| text.has_at(index, honorific.as_bytes()))?;
    let end = index - usize::from(text.before(index) == b' ');
    let mut start =
        text.skip_chars_back(end, 15, if is_hangul(letter) { is_hangul } else { is_han });
    while start < end && !opens_with_surname(&text[start..end]) {
        start = text.char_at(start).1;
    }
    (start < end && (!is_hangul(letter) || end - start == 9))
        .then(|| Match::certain(start, end, Finding::new(Kind::Name, "before an honorific")))
}
