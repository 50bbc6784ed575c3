//! A value after its key inside text: `password=…`, `Last name: Quenneville`, `first_name='Ann'`.
//!
//! Source code and SQL have the same syntax, so a value that is a variable, a call or a type stays.

use std::ops::Range;

use super::{person, secret};
use crate::bytes::{self, Classes};
use crate::detect::memo::Memo;
use crate::detect::text::{Text, is_any, is_letter, is_unspaced};
use crate::detect::{ColumnClass, Finding, Kind, Match, column, custom, shape};

const LONGEST_KEY: usize = 64;
const LONGEST_VALUE: usize = 4096;
const LONGEST_PHRASE: usize = 160;

thread_local! {
    static KEYS: Memo<ColumnClass> = const { Memo::new() };
}

/// The value of the key before the separator at `separator..next`, if it is personal.
#[inline]
pub fn after(text: &[u8], separator: usize, next: usize, custom: &custom::Rules) -> Option<Match> {
    let key = key_before(text, separator)?;
    let class = class_of(text, key.clone(), text[separator] != b'=', custom);
    let (ColumnClass::Personal(finding) | ColumnClass::IfPerson(finding)) = class else {
        return None;
    };
    let span = value(text, &text[key], separator..next, finding)?;
    let value = &text[span.clone()];
    let is_personal = !finding.spares(value)
        && !secret::is_reference(value)
        && (matches!(class, ColumnClass::Personal(_))
            || (finding.kind == Kind::Name && person::reads_as_person(value)));
    is_personal.then(|| {
        Match::certain(
            span.start,
            span.end,
            Finding::new(finding.kind, "after its key"),
        )
    })
}

/// The finding of the key before `separator`, if its name alone settles that it is personal.
pub fn sure_key(text: &[u8], separator: usize, custom: &custom::Rules) -> Option<Finding> {
    match class_of(text, key_before(text, separator)?, false, custom) {
        ColumnClass::Personal(finding) if !finding.is_tentative() => Some(finding),
        _ => None,
    }
}

#[inline]
fn key_before(text: &[u8], separator: usize) -> Option<Range<usize>> {
    // `::` is a cast or a path.
    if text[separator] == b':' && text.at(separator + 1) == b':' {
        return None;
    }
    let mut end = text.skip_back(separator, 24, |byte| byte == b' ');
    end = text.skip_back(end, 3, |byte| is_any(byte, b"\"'`)]*"));
    let start = bytes::run_start(text, end.saturating_sub(LONGEST_KEY)..end, |block| {
        block.letters() | block.digits() | block.one_of(b"_-.") | block.non_ascii()
    });
    // PostgreSQL's plans cast a column before they compare it: `(surname)::text = 'Vash'`.
    if text[..start].ends_with(b")::") && text[separator] != b':' {
        return key_before(text, start - 3);
    }
    (end - start >= 2 && !text[start].is_ascii_digit()).then_some(start..end)
}

/// A label before a colon may have several words: "Date of birth", "API key".
#[inline]
fn class_of(text: &[u8], key: Range<usize>, is_colon: bool, custom: &custom::Rules) -> ColumnClass {
    let classify = |start: usize| {
        let label = &text[start..key.end];
        let listed = custom
            .has_lists()
            .then(|| custom.column(&String::from_utf8_lossy(label), &[]))
            .flatten();
        listed.unwrap_or_else(|| {
            KEYS.with(|memo| {
                memo.get(label, |label| {
                    column::classify(&String::from_utf8_lossy(label), &[])
                })
            })
        })
    };
    let mut class = classify(key.start);
    let mut start = key.start;
    for _ in 0..2 {
        let is_settled = class.is_sure() || class == ColumnClass::Allowed;
        if !is_colon || is_settled || text.before(start) != b' ' {
            break;
        }
        let Some(word) = text.word_before(start - 1, b"") else {
            break;
        };
        start = word.start;
        match classify(start) {
            longer if longer.is_sure() || longer == ColumnClass::Allowed => class = longer,
            longer @ ColumnClass::Personal(_) if !matches!(class, ColumnClass::Personal(_)) => {
                class = longer
            }
            _ => {}
        }
    }
    class
}

fn value(
    text: &[u8],
    key: &[u8],
    separator: Range<usize>,
    finding: Finding,
) -> Option<Range<usize>> {
    let operator_end = text
        .skip(separator.end, |byte| is_any(byte, b"=>*"))
        .min(separator.end + 2);
    let mut start =
        text[..text.len().min(operator_end + 40)].skip(operator_end, |byte| is_any(byte, b" \t"));
    let is_spaced = start > operator_end;
    let is_assignment = text[separator.start] == b'=';
    // In `password= user=app`, the password is empty.
    if is_assignment
        && is_spaced
        && text.before(separator.start) != b' '
        && operator_end == separator.end
    {
        return None;
    }
    // PostgreSQL writes `Key (email)=(…)`.
    if text.before(separator.start) == b')' && text.at(start) == b'(' {
        let end = text[..text.len().min(start + LONGEST_PHRASE)].skip(start, |byte| byte != b'\n');
        return Some(start + 1..start + memchr::memrchr(b')', &text[start..end])?);
    }
    if is_any(text.at(start), b"NEbu") && is_any(text.at(start + 1), b"'\"") {
        start += 1;
    }
    if is_any(text.at(start), b"'\"`") {
        // In `input("Password: ")` the quote closes the key's own string.
        let is_closing = is_any(text.at(start + 1), b"),;") || text.has_at(start + 1, b" +");
        return if is_closing {
            None
        } else {
            quoted(text, start)
        };
    }
    let is_tight = is_assignment && !is_spaced;
    let span = match finding.kind {
        Kind::Password | Kind::AuthToken | Kind::PrivateKey => {
            secret_word(text, key, start, is_tight)?
        }
        _ => phrase(text, start, finding.kind, is_tight)?,
    };
    let value = &text[span.clone()];
    let is_expression =
        is_any(text.at(span.end), b"([") || secret::is_code(value) || is_variable(key, value);
    let is_source = match (is_assignment, is_spaced) {
        (true, true) => opens_as_code(value),
        // `zip:amd64` is a package, and `session:token:12` a key in a cache.
        (false, false) => {
            text[separator.start] == b':'
                && (finding.is_tentative()
                    || finding.kind == Kind::Address
                    || value.contains(&b':'))
        }
        _ => false,
    };
    (!span.is_empty() && !is_expression && !is_source).then_some(span)
}

/// Whether the right side of a spaced `=` opens as code does: `pw`, `file_size`, `base64.encode(`.
fn opens_as_code(value: &[u8]) -> bool {
    let end = value.skip(0, |byte| byte.is_ascii_lowercase() || is_any(byte, b"_."));
    let call = value.skip(0, |byte| {
        byte.is_ascii_alphanumeric() || is_any(byte, b"_.")
    });
    let is_joined = value[..end].iter().any(|&byte| is_any(byte, b"_."));
    value.at(call) == b'(' || (end > 0 && end == call && (is_joined || end < 6))
}

/// Up to the closing quote, or to the end of a line that was cut short.
fn quoted(text: &[u8], opening: usize) -> Option<Range<usize>> {
    let near = &text[..text.len().min(opening + LONGEST_VALUE)];
    let mut end = opening + 1;
    loop {
        end = near.skip(end, |byte| {
            byte != text[opening] && !is_any(byte, b"\\\r\n")
        });
        let is_escape = near.at(end) == b'\\'
            || (near.at(end) == text[opening] && near.at(end + 1) == text[opening]);
        if !is_escape || end + 2 > near.len() {
            return (end > opening + 1).then_some(opening + 1..end);
        }
        end += 2;
    }
}

fn secret_word(text: &[u8], key: &[u8], start: usize, is_tight: bool) -> Option<Range<usize>> {
    // `Authorization: Bearer …` keeps its scheme.
    let is_scheme = |word: &Range<usize>| {
        matches!(
            &text[word.clone()],
            b"Bearer" | b"bearer" | b"Basic" | b"Token" | b"token" | b"Bot" | b"ApiKey"
        )
    };
    let start = text
        .word_after(start, b"")
        .filter(|word| is_scheme(word) && text.at(word.end) == b' ')
        .map_or(start, |word| word.end + 1);
    let near = &text[..text.len().min(start + LONGEST_VALUE)];
    let mut end = start;
    loop {
        end = near.skip(end, |byte| byte > b' ' && !is_any(byte, b"\"'`\\<&;,"));
        // `&`, `;` and `,` end a value only before a space or the next key.
        if !is_any(near.at(end), b"&;,")
            || near.at(end + 1) <= b' '
            || starts_with_key(near, end + 1)
        {
            break;
        }
        end += 1;
    }
    let end = text[..end].skip_back(end, 3, |byte| {
        is_any(byte, b")}]:") && !text[start..end].iter().any(|&byte| is_any(byte, b"({["))
    });
    let value = text.get(start..end)?;
    // "password: authentication failed" is a sentence, and `password: Secret` a declaration.
    let is_last = is_any(
        text.at(text.skip(end, |byte| byte == b' ')),
        b"\0\r\n,;})#\"",
    ) || starts_with_key(text, end + 1);
    let is_literal = is_tight
        || shape::fits(Kind::Password, value)
        || (is_last && value.len() >= 4 && key.len() > 2);
    is_literal.then_some(start..end)
}

/// An unquoted value. Numbers, dates and emails have rules of their own, which know where they end.
fn phrase(text: &[u8], start: usize, kind: Kind, is_tight: bool) -> Option<Range<usize>> {
    let near = &text[..text.len().min(start + LONGEST_PHRASE)];
    let is_long = matches!(
        kind,
        Kind::Address | Kind::BirthPlace | Kind::Medical | Kind::Salary
    );
    let mut end = start;
    while end < near.len() {
        let (letter, next) = near.char_at(end);
        let stops = match letter {
            ',' => !is_long || starts_with_key(near, near.skip(next, |byte| byte == b' ')),
            ' ' => {
                near.at(next) == b' '
                    || starts_with_key(near, next)
                    || (is_tight && !is_long && kind != Kind::Name)
            }
            '&' => is_tight,
            '.' => {
                near.at(next) <= b' '
                    && near
                        .word_before(end, b"")
                        .is_none_or(|word| near[word].letters().count() > 3)
            }
            '\'' => !is_letter(near.char_at(next).0),
            _ => letter < ' ' || ";|\"`<()[]{}\\，。；、".contains(letter),
        };
        if stops {
            break;
        }
        end = next;
    }
    let end = start + text.get(start..end)?.trim_ascii_end().len();
    let value = &text[start..end];
    let first_word = start..near.skip(start, |byte| byte != b' ').min(end);
    match kind {
        Kind::Name | Kind::NextOfKin | Kind::EmergencyContact => {
            match person::leading_name(value) {
                Some(length) => Some(start..start + length),
                None if is_tight => Some(first_word),
                None => (value.split(|&byte| byte == b' ').count() <= 2
                    && value.letters().any(is_letter)
                    && value.digit_count() == 0)
                    .then_some(start..end),
            }
        }
        Kind::Username
        | Kind::Gender
        | Kind::Salutation
        | Kind::Swift
        | Kind::Cvv
        | Kind::Expiry
        | Kind::Gps
        | Kind::DeviceId => {
            let is_alone = first_word.end == end
                || kind != Kind::Username
                || value[..first_word.len()].digit_count() > 0;
            (is_alone && shape::fits(kind, &text[first_word.clone()])).then_some(first_word)
        }
        Kind::Address => ((value.digit_count() > 0 && value.len() >= 4)
            || value.letters().any(is_unspaced)
            || person::leading_name(value) == Some(value.len()))
        .then_some(start..end),
        Kind::Salary => value
            .iter()
            .take(6)
            .any(u8::is_ascii_digit)
            .then_some(start..end),
        Kind::Custom(_)
        | Kind::BirthPlace
        | Kind::Nationality
        | Kind::Demographic
        | Kind::Medical
        | Kind::JobTitle
        | Kind::Biometric => Some(start..end),
        _ => None,
    }
}

/// Whether `key=` or `key: ` starts at `index`.
fn starts_with_key(text: &[u8], index: usize) -> bool {
    let near = &text[..text.len().min(index + LONGEST_KEY)];
    let end = near.skip_chars(index, |letter| {
        is_letter(letter) || matches!(letter, '0'..='9' | '_' | '-' | '.')
    });
    end > index
        && (text.at(end) == b'='
            || (text.at(end) == b':' && text.at(end + 1) <= b' ')
            || text.has_at(end, "：".as_bytes()))
}

/// `password=db_password`, `first_name=user.first_name`: a name that ends as the key does.
fn is_variable(key: &[u8], value: &[u8]) -> bool {
    let last_word = key
        .rsplit(|&byte| is_any(byte, b"_-."))
        .next()
        .unwrap_or(key);
    let is_identifier = value
        .iter()
        .all(|&byte| byte.is_ascii_alphabetic() || is_any(byte, b"_."));
    let Some(split) = value
        .len()
        .checked_sub(last_word.len())
        .filter(|_| !last_word.is_empty())
    else {
        return false;
    };
    let is_whole_word =
        split == 0 || is_any(value[split - 1], b"_.") || value[split].is_ascii_uppercase();
    is_identifier && is_whole_word && value[split..].eq_ignore_ascii_case(last_word)
}
