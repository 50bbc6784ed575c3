//! Splits a name into the words that the vocabulary knows, however they are cased or run together.

use crate::detect::Kind;
use crate::detect::key::{Key, TAKES_ENDINGS, fold};
use crate::detect::text::{Text, is_accent, is_capital, is_letter, is_unspaced};

static TABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/columns.bin"));
static PREFIXES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/prefixes.bin"));
static ROLES: &[Role] = include!(concat!(env!("OUT_DIR"), "/roles.rs"));

/// The part that a word plays in a column's name. Each is a heading in `data/languages/`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// Names personal data: `surname`, `iban`.
    Field(Kind),
    /// Names personal data if the value has its shape: `token`, `card`.
    Weak(Kind),
    /// Names personal data in a person's record: `race`, `extension`.
    Doubtful(Kind),
    /// Announces a value in a sentence, but names no column: `call`.
    Cue(Kind),
    /// A name of anything.
    Name,
    /// Makes a name a person's: `first`, `maiden`.
    Part,
    /// `customer`, `ship_to`.
    Person,
    /// May be a person, a firm or a program: `owner`, `account`.
    Party,
    /// `product`, `file`.
    Thing,
    /// A thing, but alone the name of a column that may hold anything: `field7`, `?column?`.
    Slot,
    /// After a field, a fact about it: `verified`, `length`.
    About,
    /// The same on either side of a field: `count`, `type`.
    Measure,
    /// Opens the name of a yes or no: `has`.
    Flag,
    Id,
    Number,
    Code,
    Date,
    /// Makes a column a date, but is only grammar in a sentence: `on`, `at`.
    When,
    Amount,
    Expiry,
    Place,
    /// Holds prose: `notes`, `subject`.
    Text,
    /// Holds anything: `value`, `data`.
    Content,
    /// Changes nothing: `old`, `home`.
    Plain,
    /// Grammar: `of`, `my`.
    Link,
    /// Not in the vocabulary, or listed so that it is not taken apart: `microphone`.
    Other,
}

const MAX_LETTERS: usize = 96;
const MAX_TERMS: usize = 32;

// A reading's cost: the fewer the words and the more of them whole, the better.
const WHOLE: u16 = 10;
const PARTIAL: u16 = 14;
const SHORT_PARTIAL: u16 = 24;
const ENDING: u16 = 3;
const UNKNOWN: u16 = 80;

/// The roles of a name's words, in order.
#[derive(Clone, Copy)]
pub struct Terms {
    roles: [Role; MAX_TERMS],
    length: usize,
}

impl Terms {
    /// Of a very long name, the end is read.
    pub fn of(name: &[u8]) -> Self {
        Letters::new(&name[name.len().saturating_sub(2 * MAX_LETTERS)..]).read()
    }

    pub fn then(mut self, others: &Terms) -> Self {
        others.iter().for_each(|&role| self.push(role));
        self
    }

    pub fn without(&self, dropped: impl Fn(Role) -> bool) -> Self {
        let mut kept = Self::empty();
        self.iter()
            .filter(|&&role| !dropped(role))
            .for_each(|&role| kept.push(role));
        kept
    }

    fn empty() -> Self {
        Self {
            roles: [Role::Other; MAX_TERMS],
            length: 0,
        }
    }

    fn push(&mut self, role: Role) {
        if self.length < MAX_TERMS {
            self.roles[self.length] = role;
            self.length += 1;
        }
    }
}

impl std::ops::Deref for Terms {
    type Target = [Role];

    fn deref(&self) -> &[Role] {
        &self.roles[..self.length]
    }
}

impl std::ops::DerefMut for Terms {
    fn deref_mut(&mut self) -> &mut [Role] {
        &mut self.roles[..self.length]
    }
}

/// A name's folded letters, and where its punctuation and case put breaks between them.
struct Letters {
    letters: [char; MAX_LETTERS],
    length: usize,
    breaks: u128,
}

/// The last word of the cheapest reading up to some letter.
#[derive(Clone, Copy)]
struct Step {
    cost: u16,
    start: u8,
    role: Option<Role>,
}

impl Letters {
    fn new(name: &[u8]) -> Self {
        let mut this = Self {
            letters: ['\0'; MAX_LETTERS],
            length: 0,
            breaks: 0,
        };
        let (mut previous, mut earlier) = (' ', ' ');
        for letter in name.letters().filter(|&letter| !is_accent(letter)) {
            if is_letter(letter) {
                if this.length == MAX_LETTERS {
                    this.letters.copy_within(1.., 0);
                    this.breaks = this.breaks >> 1 | 1;
                    this.length -= 1;
                }
                let rises = is_capital(letter) && !is_capital(previous);
                if !is_letter(previous) || rises || is_unspaced(letter) || is_unspaced(previous) {
                    this.breaks |= 1 << this.length;
                } else if !is_capital(letter) && is_capital(previous) && is_capital(earlier) {
                    // `IPAddress` breaks before its last capital.
                    this.breaks |= 1 << (this.length - 1);
                }
                this.letters[this.length] = fold(letter);
                this.length += 1;
            }
            (earlier, previous) = (previous, letter);
        }
        this.breaks |= 1 << this.length;
        this
    }

    fn breaks_at(&self, index: usize) -> bool {
        self.breaks >> index & 1 == 1
    }

    fn next_break(&self, index: usize) -> usize {
        index + 1 + (self.breaks >> (index + 1)).trailing_zeros() as usize
    }

    /// Each known word that starts at `start`: its end, its role and whether it takes endings.
    fn words_at(&self, start: usize) -> impl Iterator<Item = (usize, Role, bool)> {
        let keys = self.letters[start..self.length]
            .iter()
            .scan(Key::EMPTY, |key, &letter| {
                *key = key.then(letter);
                (PREFIXES[key.prefix_bit() / 8] >> (key.prefix_bit() % 8) & 1 == 1).then_some(*key)
            });
        keys.zip(start + 1..).filter_map(|(key, end)| {
            let payload = key.look_up(TABLE)?;
            let role = *ROLES.get((payload & !TAKES_ENDINGS) as usize)?;
            Some((end, role, payload & TAKES_ENDINGS != 0))
        })
    }

    /// Finds the cheapest reading. A word between two breaks is split only if all its parts are known.
    fn read(&self) -> Terms {
        let mut steps = [Step {
            cost: u16::MAX,
            start: 0,
            role: None,
        }; MAX_LETTERS + 1];
        steps[0].cost = 0;
        for start in 0..self.length {
            let so_far = steps[start].cost;
            if so_far == u16::MAX {
                continue;
            }
            let mut offer = |end: usize, cost: u16, role| {
                if so_far + cost <= steps[end].cost {
                    steps[end] = Step {
                        cost: so_far + cost,
                        start: start as u8,
                        role,
                    };
                }
            };
            for (end, role, takes_endings) in self.words_at(start) {
                if let Some(cost) = self.cost(start, end, role) {
                    offer(end, cost, Some(role));
                }
                if let Some(longer) = self
                    .after_ending(end, takes_endings)
                    .filter(|_| end - start > 2 || role == Role::Id)
                    && let Some(cost) = self.cost(start, longer, role)
                {
                    offer(longer, cost + ENDING, Some(role));
                }
            }
            if self.breaks_at(start) {
                offer(self.next_break(start), UNKNOWN, None);
            }
        }
        let mut terms = Terms::empty();
        let mut end = self.length;
        while end > 0 {
            let start = usize::from(steps[end].start);
            match steps[end].role {
                Some(role) => terms.push(role),
                None => self.salvage(start, end, &mut terms),
            }
            end = start;
        }
        terms.roles[..terms.length].reverse();
        terms
    }

    fn cost(&self, start: usize, end: usize, role: Role) -> Option<u16> {
        let spans_a_break = self.next_break(start) < end;
        if self.breaks_at(start) && self.breaks_at(end) {
            // `D.O.B.` spells a word, but "c in" does not.
            let is_accident = end - start == 3
                && self.letters[start].is_ascii()
                && self.breaks_at(start + 1) != self.breaks_at(start + 2);
            return (!is_accident).then_some(WHOLE);
        }
        match (end - start, role) {
            (..8, _) if spans_a_break => None,
            (1, _) | (_, Role::Cue(_)) => None,
            (2, Role::Link | Role::Doubtful(_) | Role::Other) => None,
            (2, _) => Some(SHORT_PARTIAL),
            _ => Some(PARTIAL),
        }
    }

    /// The end of a plural, a linking `s` or a case ending that follows a word.
    fn after_ending(&self, end: usize, takes_endings: bool) -> Option<usize> {
        if self.breaks_at(end) {
            return None;
        }
        let next_break = self.next_break(end);
        match self.letters[end..next_break] {
            ['e', 's'] | ['e', 'n'] if end > 3 => Some(next_break),
            [first, ..]
                if takes_endings
                    && next_break - end <= 3
                    && "aeiouyjslаеиоуыэюяйьії".contains(first) =>
            {
                Some(next_break)
            }
            ['s', ..] => Some(end + 1),
            _ => None,
        }
    }

    fn is_abbreviation(&self, start: usize, end: usize) -> bool {
        let is_consonant = |letter: &char| letter.is_ascii() && !"aeiouy".contains(*letter);
        end - start == 3 && self.letters[start..end].iter().all(is_consonant)
    }

    /// Pushes, last first, what can be told of an unknown word: `xyzemail` still holds a long field.
    fn salvage(&self, start: usize, end: usize, terms: &mut Terms) {
        let mut found = None;
        for from in start..end.saturating_sub(2) {
            for (to, role, _) in self.words_at(from).take_while(|&(to, ..)| to <= end) {
                let needed = match role {
                    Role::Name if to == end => 4,
                    // A legacy name starts with its table's consonants: `crwdob`.
                    Role::Field(kind)
                        if to == end && kind != Kind::Name && self.is_abbreviation(start, from) =>
                    {
                        3
                    }
                    // `opfname` is some name, and no `fname`.
                    Role::Field(Kind::Name) => 7,
                    Role::Field(_) if from == start || to == end => 5,
                    Role::Field(_) => 7,
                    _ => continue,
                };
                if to - from >= needed && found.is_none_or(|(_, _, longest)| to - from > longest) {
                    found = Some((role, to, to - from));
                }
            }
        }
        match found {
            Some((role, to, _)) if to == end => [role, Role::Other]
                .into_iter()
                .for_each(|role| terms.push(role)),
            Some((role, ..)) => [Role::Other, role]
                .into_iter()
                .for_each(|role| terms.push(role)),
            None => terms.push(Role::Other),
        }
    }
}
