//! What the first values of a column have shown, and shapes of values that need no detector.

use crate::detect::{
    Finding, Kind, Profile, UUID_LENGTH, guess, reads_as_person, starts_with_uuid,
};
use crate::format::Column;

/// How many values of a `name` column are weighed.
const NAME_WINDOW: usize = 16;

#[derive(Default)]
pub struct Evidence {
    pub profile: Profile,
    pub values: usize,
    pub hits: usize,
    latest_hit: Option<Finding>,
    /// How many values were evidently firms.
    pub firms: usize,
    /// On a table with no header: whether it has shown a name, an early date, and an id or a street.
    pub signs: [bool; 3],
    /// On a table with no header: the column that seems to be its key, and that column's first value.
    pub key: Option<(Column, Box<[u8]>)>,
    /// A value waits for the verdict, so all later ones must share it.
    pub holding: bool,
}

impl Evidence {
    pub fn count(&mut self, hit: Option<Finding>) {
        self.values += 1;
        self.hits += usize::from(hit.is_some());
        self.latest_hit = hit.or(self.latest_hit);
    }

    pub fn has_seen_enough_names(&self) -> bool {
        self.values >= NAME_WINDOW
    }

    pub fn has_seen_enough_values(&self) -> bool {
        self.values >= Profile::WINDOW
    }

    /// Name lists know only some people, so a third will do. One hit among many is a brand.
    pub fn names_people(&self) -> bool {
        self.hits * 3 >= self.values && (self.hits > 1 || self.values == 2)
    }

    /// Of songs and products, a few are called as people are.
    pub fn names_things(&self) -> bool {
        self.has_seen_enough_names() && self.hits <= 1
    }

    /// Many firms are called after someone, so a third that cannot be people will do.
    pub fn names_firms(&self) -> bool {
        self.firms * 3 >= self.values && self.hits * 8 <= self.values
    }

    pub fn has_hits(&self) -> bool {
        self.hits > 0
    }

    pub fn majority(&self) -> Option<Finding> {
        self.latest_hit.filter(|_| self.hits * 2 >= self.values)
    }
}

pub fn is_number(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    let mut parts = digits.split(|&byte| byte == b'.');
    parts
        .by_ref()
        .take(2)
        .all(|part| !part.is_empty() && part.iter().all(u8::is_ascii_digit))
        && parts.next().is_none()
}

/// A sum as large as someone's pay, with the cents or the roundness that an id lacks.
pub fn is_sum(value: &[u8]) -> bool {
    let whole = value.iter().take_while(|it| it.is_ascii_digit()).count();
    let is_round = (value.ends_with(b"00") || value.ends_with(b"50")) && value != b"2000";
    is_number(value) && (4..=8).contains(&whole) && (whole < value.len() || is_round)
}

/// A date alone, early enough that few rows were made on it and most people were born by it.
pub fn is_early_date(value: &[u8]) -> bool {
    let mut numbers = value.split(|byte| !byte.is_ascii_digit());
    let is_early = |year: &[u8]| year.len() == 4 && (&b"1910"[..]..=b"2010").contains(&year);
    (8..=10).contains(&value.len())
        && numbers.any(is_early)
        && guess(value).is_some_and(|finding| finding.kind == Kind::Dob)
}

/// A count, as `wc -l` prints or a chart holds.
pub fn is_small_number(value: &[u8]) -> bool {
    value.len() <= 3 && is_number(value)
}

/// A moment with a time of day. Midnight is how many databases store a birth date.
pub fn is_timestamp(value: &[u8]) -> bool {
    let shaped = |(byte, shape): (&u8, &u8)| match shape {
        b'0' => byte.is_ascii_digit(),
        b'T' => matches!(byte, b'T' | b' '),
        _ => byte == shape,
    };
    (19..=35).contains(&value.len())
        && value.iter().zip(b"0000-00-00T00:00:00").all(shaped)
        && !value[19..].iter().any(|byte| byte.is_ascii_lowercase())
        && !value[11..].starts_with(b"00:00:00")
}

pub fn is_uuid(value: &[u8]) -> bool {
    value.len() == UUID_LENGTH && starts_with_uuid(value)
}

/// A value that says nothing about a person, whatever column it came from.
pub fn is_inert(value: &[u8]) -> bool {
    let is_constant = [
        &b"t"[..],
        b"f",
        b"true",
        b"false",
        b"null",
        b"none",
        b"\\N",
        b"{}",
        b"[]",
    ]
    .iter()
    .any(|constant| value.eq_ignore_ascii_case(constant));
    is_constant || is_timestamp(value) || is_uuid(value)
}

/// Neither a number nor inert.
pub fn is_text(value: &[u8]) -> bool {
    !is_number(value) && !is_inert(value)
}

/// Whether values of this kind may be several words, with commas between them.
pub fn is_wordy(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        Name | Address
            | Dob
            | BirthPlace
            | JobTitle
            | Medical
            | Health
            | Password
            | NextOfKin
            | EmergencyContact
            | Demographic
            | Nationality
            | Gender
            | Unlabelled
            | Custom(_)
    )
}

/// The length of the shortest number that a column of this kind could hold.
pub fn fewest_digits(kind: Kind) -> usize {
    match kind {
        Kind::Name | Kind::Email => usize::MAX,
        Kind::Cvv => 3,
        Kind::Phone | Kind::CreditCard | Kind::Iban => 6,
        _ => 4,
    }
}

/// A sentence, as opposed to values that a pipe has strung together.
pub fn is_prose(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ');
    let is_plain = |word: &[u8]| {
        is_small_number(word)
            || word
                .iter()
                .all(|byte| byte.is_ascii_lowercase() || b".,'!()".contains(byte))
    };
    let starts_well =
        |first: &[u8]| first.iter().all(u8::is_ascii_alphabetic) && !reads_as_person(first);
    value.contains(&b' ')
        && words.next().is_some_and(starts_well)
        && words.all(is_plain)
        && guess(value).is_none()
}

/// What a manual says of a field: `address: A string that holds the address to look up.`
pub fn is_description(value: &[u8]) -> bool {
    let words = || {
        value
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
    };
    let is_plain = |word: &&[u8]| {
        !word[0].is_ascii_uppercase()
            || word
                .iter()
                .take_while(|byte| byte.is_ascii_uppercase())
                .count()
                > 1
    };
    let has_glue =
        || words().any(|word| [&b"the"[..], b"a", b"an", b"or", b"that"].contains(&word));
    value.len() > 24
        && has_glue()
        && words().count() > 4
        && words().skip(1).filter(|word| !is_plain(word)).count() * 8 < words().count()
        && value.is_ascii()
        && !value[0].is_ascii_digit()
        && guess(value).is_none()
}

/// Short, with digits, as `12209`, `S-958 22` and `WA1 1DP` are.
pub fn is_postcode(value: &[u8]) -> bool {
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    (4..=8).contains(&value.len())
        && digits > 1
        && value
            .iter()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b" -".contains(byte))
        && (digits < 6 || !value.iter().any(u8::is_ascii_uppercase))
        && digits < 8
}
