//! Capitalised words, and how strongly the lists say that a run of them is a name.

use crate::detect::key::fold;
use crate::detect::lexicon::*;
use crate::detect::text::{Text, is_any, is_capital, is_spaced_letter};

pub const MAX_WORDS: usize = 6;

/// How much a word counts as one part of a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Debug)]
pub enum Weight {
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
pub struct Word {
    pub end: usize,
    pub traits: Traits,
    pub is_initial: bool,
    pub has_stop: bool,
    /// A lone capital that may be a word: "A", "I", "E", "O".
    is_vowel: bool,
    pub is_capitals: bool,
}

impl Word {
    /// The capitalised word, or the initial, at `start`. `Anne-Marie` and `O'Dwyer` are one word.
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let near = &text[..text.len().min(start + 80)];
        let (first, second) = near.char_at(start);
        if !is_capital(first) {
            return None;
        }
        let mut end = near.word_end(second);
        let mut traits = traits_of(&text[start..end]);
        while let (joiner @ ('-' | '\'' | '’'), next) = near.char_at(end)
            && (is_capital(near.char_at(next).0)
                || (joiner != '-' && end == second && is_spaced_letter(near.char_at(next).0)))
        {
            end = near.word_end(next);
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

    pub fn as_given(&self) -> Weight {
        self.weight(GIVEN, COMMON_GIVEN)
    }

    pub fn as_surname(&self) -> Weight {
        self.weight(SURNAME, COMMON_SURNAME)
    }

    pub fn as_either(&self) -> Weight {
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
pub fn past_particles(text: &[u8], mut index: usize) -> usize {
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
pub struct Run {
    pub words: [Word; MAX_WORDS],
    pub count: usize,
}

impl Run {
    pub fn starting(text: &[u8], first: Word) -> Self {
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

    pub fn words(&self) -> &[Word] {
        &self.words[..self.count]
    }

    /// The leading words that could be parts of a name, without a last initial that has no full stop.
    pub fn name(&self) -> &[Word] {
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
    pub fn is_named_after_someone(&self) -> bool {
        self.words()[1..]
            .iter()
            .any(|word| word.traits.has(ORGANISATION) && !word.traits.has(COMMON_SURNAME))
    }
}

/// How strongly the lists say that these words are a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Likelihood {
    None,
    /// Needs a word of introduction or of speech.
    Possible,
    /// Needs a sentence around it.
    Likely,
    /// Needs only not to run on into other capitalised words.
    Probable,
    Certain,
}

pub fn likelihood(name: &[Word]) -> Likelihood {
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

/// "Puerto Rico", "Morgan Stanley"
pub fn is_listed_phrase(written: &[u8], name: &[Word]) -> bool {
    name.len() > 1 && Traits::of(written).has(ORDINARY)
}

/// A surname of one to three characters, and no more after it than a given name has.
pub fn opens_with_surname(name: &[u8]) -> bool {
    (1..=3).any(|length| {
        name.get(..3 * length).is_some_and(|surname| {
            name.len() <= surname.len() + if length == 1 { 6 } else { 10 }
                && Traits::of(surname).has(SURNAME)
        })
    })
}
