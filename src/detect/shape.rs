//! What a whole value looks like: those that stay in a personal column, and those that confirm a doubtful one.

use super::lexicon::{self, Traits};
use super::text::{Text, is_any, is_digit, is_letter, placeholder_end, starts_with_uuid};
use super::value::{cue, date, network, person, phone, street};
use super::{Category, Finding, Kind};
use crate::bytes;

impl Kind {
    /// Whether a value in a column of this kind stays all the same: it is blank, a flag, a count,
    /// the name of a type, or an address that is nobody's.
    pub fn spares(self, value: &[u8]) -> bool {
        let value = value.trim_ascii();
        if spells_nothing(value) {
            return true;
        }
        let is_count = value.len() <= 3 && value.iter().all(u8::is_ascii_digit);
        let is_special = match self {
            Kind::Custom(_) => return false,
            Kind::Ip => network::is_local(value),
            Kind::Address => network::is_machine_address(value) || value.ends_with(b".zip"),
            Kind::MacAddress => value.iter().all(|&byte| is_any(byte, b"0fF:-")),
            // A repository's `full_name` is `owner/name`.
            Kind::Name => is_count || (is_slug_path(value) && !person::is_name_like(value)),
            Kind::Email | Kind::Iban | Kind::CreditCard | Kind::Ssn | Kind::AuthToken => is_count,
            Kind::Phone | Kind::Passport | Kind::Username | Kind::Dob => {
                is_count && value.len() == 1
            }
            _ => false,
        };
        is_special
            || is_flag(self, value)
            || is_quantity(value)
            || is_version_range(value)
            || is_type_name(self, value)
    }
}

/// `owner/name`, `@scope/package` or `projects/7/topics/a`.
fn is_slug_path(value: &[u8]) -> bool {
    let in_slug = |byte: &u8| byte.is_ascii_alphanumeric() || is_any(*byte, b"/-_.@:~+*");
    bytes::has(value, b'/') && !value.ends_with(b"/") && value.iter().all(in_slug)
}

/// Empty, a spelling of NULL, or masked already.
pub fn is_blank(value: &[u8]) -> bool {
    spells_nothing(value.trim_ascii())
}

#[inline(always)]
fn spells_nothing(value: &[u8]) -> bool {
    matches!(
        value,
        b"" | b"NULL"
            | b"null"
            | b"None"
            | b"nil"
            | b"\\N"
            | b"NaN"
            | b"nan"
            | b"NaT"
            | b"undefined"
            | b"<null>"
            | b"<nil>"
            | b"<NULL>"
            | b"(null)"
            | b"(NULL)"
            | b"[null]"
            | b"[NULL]"
            | b"(nil)"
            | b"<NA>"
            | b"<none>"
            | b"N/A"
            | b"n/a"
            | b"[]"
            | b"{}"
            | b"\"\""
            | b"''"
            | b"-"
            | b"~"
    ) || value == "ᴺᵁᴸᴸ".as_bytes()
        || placeholder_end(value, 0) == Some(value.len())
}

#[inline(always)]
fn is_flag(kind: Kind, value: &[u8]) -> bool {
    match value {
        b"true" | b"false" | b"True" | b"False" | b"TRUE" | b"FALSE" => true,
        // `f` is a gender too, and `yes` is a fact about someone's health.
        b"t" | b"f" | b"yes" | b"no" | b"YES" | b"NO" => {
            !matches!(kind.category(), Category::Demographics | Category::Health)
        }
        _ => value.iter().all(|&byte| byte == b'*'),
    }
}

/// `1200 rows`: a line of a log may open with a table's name and a colon.
fn is_quantity(value: &[u8]) -> bool {
    is_digit(value[0]) && cue::is_quantity(value, value.skip(1, is_digit))
}

/// `^9.0.5`: a package may be called `ip` or `cookie`.
fn is_version_range(value: &[u8]) -> bool {
    let start = value.skip(0, |byte| is_any(byte, b"^~>=< "));
    start > 0 && is_version(&value[start..])
}

fn is_version(value: &[u8]) -> bool {
    let mut parts = value.split(|&byte| byte == b'.');
    parts.clone().count() == 3
        && parts.all(|part| (1..=3).contains(&part.len()) && part.iter().all(u8::is_ascii_digit))
}

/// `varchar(60)`, `timestamp with time zone`, `Optional[str]`: a schema lists these beside a column's name.
fn is_type_name(kind: Kind, value: &[u8]) -> bool {
    let opening = value.first_chunk::<3>().filter(|_| value.len() <= 64);
    opening.is_some_and(|opening| opens_a_type(&opening.map(|byte| byte | 0x20)))
        && has_only_type_words(kind, value)
}

#[inline(never)]
fn has_only_type_words(kind: Kind, value: &[u8]) -> bool {
    let first_end = value.skip(0, |byte| byte.is_ascii_alphabetic());
    let first = Traits::of(&value[..first_end]);
    let mut words = value
        .split(|byte| !byte.is_ascii_alphabetic())
        .filter(|word| !word.is_empty());
    let is_a_name_too = kind == Kind::Name
        && first_end == value.len()
        && first.has(lexicon::GIVEN | lexicon::SURNAME);
    // `string123` is a password, `int4` and `varchar2` are types.
    let has_long_number = value.skip(first_end, is_digit) > first_end + 2;
    first.has(lexicon::TYPE)
        && !is_a_name_too
        && !has_long_number
        && value
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || is_any(byte, b" ()[]<>,|?_"))
        && words.all(|word| Traits::of(word).has(lexicon::TYPE | lexicon::TYPE_MODIFIER))
}

/// Saves a lookup for nearly every value. A test holds it to the `type` words.
#[rustfmt::skip]
fn opens_a_type(opening: &[u8; 3]) -> bool {
    matches!(
        opening,
        b"any" | b"arr" | b"big" | b"bin" | b"blo" | b"boo" | b"bpc" | b"byt" | b"cha" | b"cid"
        | b"cit" | b"clo" | b"dat" | b"dec" | b"dou" | b"flo" | b"geo" | b"ine" | b"int" | b"jso"
        | b"key" | b"lon" | b"mac" | b"med" | b"nch" | b"nte" | b"nul" | b"num" | b"nva" | b"obj"
        | b"opt" | b"sma" | b"str" | b"tex" | b"tim" | b"tin" | b"uui" | b"var"
    )
}

/// Whether a value has the shape of `kind`, for a column or label whose name leaves doubt.
pub fn fits(kind: Kind, value: &[u8]) -> bool {
    let value = value.trim_ascii();
    let is_one_word = || !value.iter().any(u8::is_ascii_whitespace);
    match kind {
        Kind::Name | Kind::NextOfKin => person::is_name_like(value),
        Kind::EmergencyContact => person::is_name_like(value) || phone::is_plausible(value),
        Kind::Email => value.contains(&b'@') && is_one_word(),
        Kind::Phone => phone::is_plausible(value),
        Kind::Dob => date::is_date(value),
        Kind::Address => street::is_address_like(value),
        Kind::Gps => value
            .split(|&byte| byte == b'.')
            .nth(1)
            .is_some_and(|decimals| decimals.skip(0, is_digit) >= 3),
        Kind::CreditCard => {
            (12..=19).contains(&value.digit_count())
                && value
                    .iter()
                    .all(|&byte| is_digit(byte) || is_any(byte, b" -"))
        }
        Kind::Cvv => (3..=4).contains(&value.len()) && value.digit_count() == value.len(),
        Kind::Swift => {
            matches!(value.len(), 8 | 11) && value[..6].iter().all(u8::is_ascii_uppercase)
        }
        Kind::Expiry | Kind::Salary => value.digit_count() >= 2,
        Kind::Ip => network::is_public(value),
        Kind::MacAddress => network::is_mac(value),
        Kind::Password => {
            value.len() >= 4
                && is_one_word()
                && !is_path(value)
                && !is_version(value)
                && !is_words(value)
        }
        Kind::AuthToken | Kind::PrivateKey => {
            let is_secret = |word: &[u8]| {
                word.len() >= 12
                    && !word.iter().any(u8::is_ascii_whitespace)
                    && !is_path(word)
                    && is_random(word)
            };
            is_secret(value) || is_credential(value) || cookie_values(value).any(is_secret)
        }
        Kind::Username => is_one_word(),
        Kind::Gender | Kind::Salutation => Traits::of(value).has(lexicon::GENDER | lexicon::TITLE),
        Kind::Health | Kind::Npi | Kind::Iban | Kind::BankAccount | Kind::DeviceId => {
            is_id_like(value)
        }
        _ if kind.category() == Category::GovernmentIds => is_id_like(value),
        _ => value.letters().any(is_letter),
    }
}

/// An `Authorization` header's value.
fn is_credential(value: &[u8]) -> bool {
    let schemes = [&b"Basic "[..], b"Bearer ", b"Token ", b"Negotiate "];
    let credential = schemes
        .iter()
        .find_map(|scheme| value.strip_prefix(*scheme));
    credential.is_some_and(|word| {
        word.len() >= 8
            && !word.contains(&b' ')
            && !word[1..].iter().all(u8::is_ascii_lowercase)
            && word[0].is_ascii_alphanumeric()
    })
}

/// The values of `name=value; name=value`.
fn cookie_values(header: &[u8]) -> impl Iterator<Item = &[u8]> {
    header
        .split(|&byte| byte == b';')
        .filter_map(|pair| pair.splitn(2, |&byte| byte == b'=').nth(1))
}

/// Mostly digits, perhaps with letters and punctuation, and no date, amount or UUID.
pub fn is_id_like(value: &[u8]) -> bool {
    let digits = value.digit_count();
    let lowercase = value
        .iter()
        .filter(|byte| byte.is_ascii_lowercase())
        .count();
    let is_amount = value.len() == digits + 1 && value.contains(&b'.');
    (6..=42).contains(&value.len())
        && digits >= 4
        && lowercase <= 3
        && value
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || is_any(byte, b" -./()"))
        && !is_amount
        && !starts_with_uuid(value)
        && !date::is_date(value)
}

fn is_path(value: &[u8]) -> bool {
    [&b"/"[..], b"./", b"~/", b"http://", b"https://", b"arn:"]
        .iter()
        .any(|prefix| value.starts_with(prefix))
}

/// One or more words, as an identifier or a sentence has them.
fn is_words(value: &[u8]) -> bool {
    value
        .letters()
        .all(|letter| is_letter(letter) || "_-.".contains(letter))
        && !is_random(value)
}

/// Digits among letters, or more changes of case than words have.
pub fn is_random(value: &[u8]) -> bool {
    let turns = |from: fn(&u8) -> bool, to: fn(&u8) -> bool| {
        value
            .windows(2)
            .filter(|pair| from(&pair[0]) && to(&pair[1]))
            .count()
    };
    turns(u8::is_ascii_digit, u8::is_ascii_alphabetic)
        + turns(u8::is_ascii_alphabetic, u8::is_ascii_digit)
        > 0
        || turns(u8::is_ascii_lowercase, u8::is_ascii_uppercase) * 7 > value.len()
}

/// What a value looks like, for rows without a header that are plainly about people.
pub fn guess(value: &[u8]) -> Option<Finding> {
    let value = value.trim_ascii();
    let kind = if is_blank(value) || is_flag(Kind::Name, value) {
        return None;
    } else if date::is_date(value) {
        Kind::Dob
    } else if is_id_like(value)
        && value.digit_count() >= 7
        && (value.len() >= 9 || value.digit_count() < value.len())
    {
        Kind::NationalId
    } else if value.digit_count() > 0 && street::is_address_like(value) {
        Kind::Address
    } else if person::could_be_name(value) {
        Kind::Name
    } else {
        return None;
    };
    Some(Finding::new(kind, "shape, in a row about a person"))
}
