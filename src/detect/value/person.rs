//! People's names, by the name lists and by the words around them.
//!
//! Products, places and firms are capitalised too, and many carry a person's name. So one listed
//! word is seldom enough, and a word that is ordinary English as well counts for less.

use std::ops::Range;

use crate::detect::key::fold;
use crate::detect::lexicon::*;
use crate::detect::text::{
    Text, is_any, is_capital, is_han, is_hangul, is_letter, is_spaced_letter, is_unspaced,
};
use crate::detect::{Finding, Kind, Match};

const MAX_WORDS: usize = 6;

/// How much a word counts as one part of a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Debug)]
enum Weight {
    /// An ordinary word, and nobody's name.
    #[default]
    None,
    /// An ordinary word and a rare name.
    Faint,
    /// In no list at all.
    Unlisted,
    /// An ordinary word and a common name: Mark, Brown.
    Shared,
    Clear,
}

#[derive(Clone, Copy, Default)]
struct Word {
    end: usize,
    traits: Traits,
    is_initial: bool,
    has_stop: bool,
    /// A lone capital that may be a word: "A", "I", "E", "O".
    is_vowel: bool,
    is_capitals: bool,
}

impl Word {
    /// The capitalised word, or the initial, at `start`. `Anne-Marie` and `O'Dwyer` are one word.
    fn at(text: &[u8], start: usize) -> Option<Self> {
        let near = &text[..text.len().min(start + 80)];
        let (first, second) = near.char_at(start);
        if !is_capital(first) {
            return None;
        }
        let mut end = near.skip_chars(second, is_spaced_letter);
        let mut traits = traits_of(&text[start..end]);
        while let (joiner @ ('-' | '\'' | '’'), next) = near.char_at(end)
            && (is_capital(near.char_at(next).0)
                || (joiner != '-' && end == second && is_spaced_letter(near.char_at(next).0)))
        {
            end = near.skip_chars(next, is_spaced_letter);
            let whole = if joiner == '-' {
                traits_of(&text[next..end])
            } else {
                SURNAME
            };
            traits = traits | whole;
        }
        if text.at(end).is_ascii_digit() || text.at(end) == b'_' {
            return None;
        }
        let is_initial = end == second;
        let has_stop = is_initial && text.at(end) == b'.';
        let is_capitals = !is_initial && is_capital(text.char_before(end).0);
        let traits = if is_initial {
            Traits::default()
        } else {
            traits
        };
        Some(Self {
            end: end + usize::from(has_stop),
            has_stop,
            is_vowel: is_initial && !has_stop && "aeiouy".contains(fold(first)),
            traits,
            is_initial,
            is_capitals,
        })
    }

    fn weight(&self, listed: Traits, common: Traits) -> Weight {
        let is_ordinary = self
            .traits
            .has(ORDINARY | ORGANISATION | MONTH | LANDMARK | STREET | TITLE | INTRODUCTION | HINT);
        match (self.traits.has(listed), is_ordinary) {
            (true, false) => Weight::Clear,
            (true, true) if self.traits.has(common) => Weight::Shared,
            (true, true) => Weight::Faint,
            (false, false) if !self.is_initial => Weight::Unlisted,
            (false, true) if self.traits.has(GIVEN | SURNAME) => Weight::Faint,
            (false, _) => Weight::None,
        }
    }

    fn as_given(&self) -> Weight {
        self.weight(GIVEN, COMMON_GIVEN)
    }

    fn as_surname(&self) -> Weight {
        self.weight(SURNAME, COMMON_SURNAME)
    }

    fn as_either(&self) -> Weight {
        self.as_given().max(self.as_surname())
    }
}

/// A word's traits, or for an unlisted one what its ending suggests.
fn traits_of(word: &[u8]) -> Traits {
    let traits = Traits::of(word);
    if !traits.is_empty() || word.len() < 5 {
        return traits;
    }
    let (last, stem) = word.char_before(word.len());
    let shorter = || Traits::of(&word[..stem]).only(ORDINARY | GIVEN | SURNAME);
    let ending = Traits::of_ending(word).only(ORDINARY | SURNAME);
    let is_camel_case = word[1].is_ascii_lowercase()
        && word[3..].iter().any(u8::is_ascii_uppercase)
        && !word.starts_with(b"Mac");
    match last {
        _ if is_camel_case => ORDINARY,
        // An English plural, and a given name in another case than the nominative.
        's' if shorter() == ORDINARY => ORDINARY,
        'а'..='я' if shorter() == GIVEN => GIVEN | ending,
        _ => ending,
    }
}

/// Skips `van der` and the like.
fn past_particles(text: &[u8], mut index: usize) -> usize {
    for _ in 0..2 {
        let end = text[..text.len().min(index + 6)].skip(index, |byte| byte.is_ascii_lowercase());
        if end == index
            || !is_any(text.at(end), b" '-")
            || !Traits::of(&text[index..end]).has(PARTICLE)
        {
            break;
        }
        index = end + 1;
    }
    index
}

/// Capitalised words in a row, with the initials and particles between them.
struct Run {
    words: [Word; MAX_WORDS],
    count: usize,
}

impl Run {
    fn starting(text: &[u8], first: Word) -> Self {
        let mut run = Self {
            words: [first; MAX_WORDS],
            count: 1,
        };
        while run.count < MAX_WORDS {
            let last = run.words[run.count - 1];
            let next = last.end + usize::from(text.at(last.end) == b' ');
            if next == last.end && !last.has_stop {
                break;
            }
            let Some(word) = Word::at(text, past_particles(text, next)) else {
                break;
            };
            run.words[run.count] = word;
            run.count += 1;
        }
        run
    }

    fn words(&self) -> &[Word] {
        &self.words[..self.count]
    }

    /// The leading words that could be parts of a name, without a last initial that has no full stop.
    fn name(&self) -> &[Word] {
        let is_part = |word: &&Word| {
            word.is_initial || word.traits.has(PARTICLE) || word.as_either() > Weight::None
        };
        let mut name = &self.words[..1 + self.words()[1..].iter().take_while(is_part).count()];
        // In "Jasmine Green Tea", the last word is somebody's name, but hardly here.
        while let [_, _, .., last] = name
            && !last.is_initial
            && last.as_either() == Weight::Faint
            && !name[name.len() - 2].is_initial
        {
            name = &name[..name.len() - 1];
        }
        while let [rest @ .., last] = name
            && !rest.is_empty()
            && ((last.is_initial && !last.has_stop)
                || (last.traits.has(ORGANISATION | MONTH)
                    && !last.traits.has(COMMON_SURNAME | COMMON_GIVEN)))
        {
            name = rest;
        }
        name
    }

    /// "Morgan Stanley Bank", "George Washington Bridge"
    fn is_named_after_someone(&self) -> bool {
        self.words()[1..]
            .iter()
            .any(|word| word.traits.has(ORGANISATION) && !word.traits.has(COMMON_SURNAME))
    }
}

/// How strongly the lists say that these words are a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Likelihood {
    None,
    /// Needs a word of introduction or of speech.
    Possible,
    /// Needs a sentence around it.
    Likely,
    /// Needs only not to run on into other capitalised words.
    Probable,
    Certain,
}

fn likelihood(name: &[Word]) -> Likelihood {
    use Weight::{Clear, Faint, Shared, Unlisted};
    let mut full = name.iter().filter(|word| !word.is_initial);

    let has_initial = name.iter().any(|word| word.is_initial && !word.is_vowel);
    if (name[0].is_initial && !name[0].has_stop) || full.clone().count() > 4 {
        return Likelihood::None;
    }
    let (Some(first), last) = (full.next(), full.clone().next_back()) else {
        return Likelihood::None;
    };
    let Some(last) = last else {
        return match (first.as_given(), first.as_surname()) {
            _ if first.is_capitals => Likelihood::None,
            (_, Clear) | (Clear, _) if has_initial => Likelihood::Probable,
            (_, Shared | Unlisted) if has_initial => Likelihood::Possible,
            (Clear, _) if first.traits.has(COMMON_GIVEN) => Likelihood::Likely,
            (_, Clear) if first.traits.has(COMMON_SURNAME) => Likelihood::Likely,
            (Clear | Shared, _) | (_, Clear) => Likelihood::Possible,
            _ => Likelihood::None,
        };
    };
    let has_middle_name = full.clone().count() > 1;
    let surname = full.map(Word::as_surname).max().unwrap_or_default();
    if has_middle_name && last.as_either() <= Faint {
        return Likelihood::None;
    }
    // Russian and Hungarian names, and lists sorted by surname, put the given name second.
    let is_reversed =
        first.as_surname() == Clear && name.iter().skip(1).any(|word| word.as_given() == Clear);
    match (first.as_given(), surname) {
        (Clear, Clear) => Likelihood::Certain,
        _ if name.iter().any(|word| word.is_vowel) => Likelihood::None,
        _ if is_reversed => Likelihood::Certain,
        (Clear, Shared) | (Shared, Clear) if last.is_capitals => Likelihood::Probable,
        _ if first.is_capitals || last.is_capitals => Likelihood::None,
        (Clear, Shared) | (Shared, Clear | Shared) => Likelihood::Probable,
        (Clear, Unlisted) if first.traits.has(COMMON_GIVEN) => Likelihood::Probable,
        (Clear | Shared, Faint | Unlisted) | (Unlisted, Clear | Unlisted) if has_initial => {
            Likelihood::Probable
        }
        (Clear, Faint | Unlisted) | (Shared, Unlisted) | (Unlisted | Faint, Clear) => {
            Likelihood::Likely
        }
        (Unlisted, Unlisted) if last.as_given() == Clear => Likelihood::Likely,
        (Unlisted, Unlisted | Shared) | (Shared, Faint) => Likelihood::Possible,
        _ => Likelihood::None,
    }
}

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
    let is_shouted =
        end > start + 1 && classes & crate::detect::text::LOWER == 0 && text.at(end).is_ascii();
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
    // In a title every word has a capital, so capitals tell nothing.
    let is_all = span.start == 0 && span.end == text.len();
    let least = if is_all {
        Likelihood::Probable
    } else {
        Likelihood::Certain
    };
    let is_part_of_cell = span.start == 0 && run.words[run.count - 1].end == text.len();
    if likelihood < least
        && (is_part_of_cell || is_title_case(text, &span))
        && !has_address(text, span.end)
    {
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
        return Some("after a title");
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
        return Some("after an introduction");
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
    is_one.then_some("name lists")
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

/// A surname of one to three characters, and no more after it than a given name has.
fn opens_with_surname(name: &[u8]) -> bool {
    (1..=3).any(|length| {
        name.get(..3 * length).is_some_and(|surname| {
            name.len() <= surname.len() + if length == 1 { 6 } else { 10 }
                && Traits::of(surname).has(SURNAME)
        })
    })
}

/// A whole value as a run of words, whatever its case; `Last, First` is put in order.
fn with_run<T>(value: &[u8], judge: impl FnOnce(&[Word]) -> T) -> Option<T> {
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
    matches!(&value[end..], b"" | b".").then(|| judge(run.words()))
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
