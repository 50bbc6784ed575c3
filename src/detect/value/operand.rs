//! A value that an operator or an option ties to its key: `last_name IN ('Vash', 'Oddle')`,
//! `surname LIKE 'Va%'`, `--password hunter`.

use super::{labelled, secret};
use crate::detect::column::{Role, Terms};
use crate::detect::lexicon::{ORDINARY, Traits};
use crate::detect::text::{Text, is_any, is_letter};
use crate::detect::{Finding, Kind, Match, custom};

const LONGEST_ARRAY: usize = 16 << 10;
/// What may stand between a column and a string in SQL, apart from `=`. Each is written backwards,
/// and a space stands for any number of them.
const OPERATORS: [&[&str]; 10] = [
    &["(", "IN"],
    &["(", "ANY", "="],
    &["[", "ARRAY", "(", "ANY", "="],
    &["LIKE"],
    &["ILIKE"],
    &["BETWEEN"],
    &["<>"],
    &["!="],
    &["~~"],
    &["~~*"],
];

/// Appends the strings from the quote at `quote` on, if they are compared with a personal column.
/// Returns the end of the last.
#[inline]
pub fn compared(
    text: &[u8],
    quote: usize,
    custom: &custom::Rules,
    matches: &mut Vec<Match>,
) -> Option<usize> {
    let end = text.skip_back(quote, 1, |byte| byte == b' ');
    if !is_any(text.before(end), b"([EeNn>=~*") || text[quote] != b'\'' {
        return None;
    }
    let operator = OPERATORS.iter().find_map(|it| start_of(text, end, it))?;
    let operator = start_of(text, operator, &["NOT"]).unwrap_or(operator);
    // PostgreSQL's plans print a list as one array: `'{Vash,Oddle}'`.
    if text.at(quote + 1) == b'{' && text[operator] == b'=' {
        let kind = labelled::sure_key(text, operator, custom)?.kind;
        let near = &text[..text.len().min(quote + LONGEST_ARRAY)];
        let end = near.skip(quote + 2, |byte| !is_any(byte, b"}\n"));
        let found = Match::certain(quote + 2, end, Finding::new(kind, "after its key"));
        matches.extend((end > quote + 2).then_some(found));
        return Some(end);
    }
    let (mut item, mut last) = (quote, None);
    while text.at(item) == b'\'' {
        // A pattern such as `'%'` holds no value.
        let found = labelled::after(text, operator, item, custom);
        let Some(found) = found.filter(|it| text[it.start..it.end].letters().any(is_value)) else {
            break;
        };
        matches.push(found);
        last = Some(found.end);
        let next = text.skip(found.end + 1, |byte| is_any(byte, b", "));
        let joins_range = text[next.min(text.len())..].get(..4);
        item = match joins_range {
            Some(word) if word.eq_ignore_ascii_case(b"AND ") => next + 4,
            _ => next,
        };
    }
    last
}

fn is_value(letter: char) -> bool {
    is_letter(letter) || letter.is_ascii_digit()
}

/// Where `tokens` start, if they end at `end`.
fn start_of(text: &[u8], end: usize, tokens: &[&str]) -> Option<usize> {
    tokens.iter().try_fold(end, |end, token| {
        let end = text.skip_back(end, 4, |byte| byte == b' ');
        let start = end.checked_sub(token.len())?;
        let is_glued = text[start].is_ascii_alphabetic() && is_value(text.char_before(start).0);
        (text[start..end].eq_ignore_ascii_case(token.as_bytes()) && !is_glued).then_some(start)
    })
}

/// The secret after the long option whose dashes are at `dashes`.
pub fn of_option(text: &[u8], dashes: usize) -> Option<Match> {
    let near = &text[..text.len().min(dashes + 256)];
    let space = near.skip(dashes, |byte| byte.is_ascii_lowercase() || byte == b'-');
    if text.before(dashes) != b' ' || text.at(space) != b' ' {
        return None;
    }
    let [.., Role::Field(kind @ (Kind::Password | Kind::AuthToken))] =
        *Terms::of(&text[dashes..space])
    else {
        return None;
    };
    let end = near.skip(space + 1, |byte| byte > b' ' && !is_any(byte, b"\"'`;|)]"));
    let value = &text[space + 1..end];
    // A manual says `--password PASSWORD`, and "the --password option is unsafe".
    let goes_on = text.at(end) == b' ' && text.at(end + 1).is_ascii_lowercase()
        || is_any(text.before(end), b".,");
    let is_prose = goes_on && value.digit_count() == 0 && Traits::of(value).has(ORDINARY);
    let is_one = value.len() >= 4
        && !is_any(value[0], b"-[<")
        && !value
            .iter()
            .all(|&it| it.is_ascii_uppercase() || it == b'_')
        && !is_prose
        && !kind.spares(value)
        && !secret::is_reference(value);
    is_one.then(|| Match::certain(space + 1, end, Finding::new(kind, "after its option")))
}
