//! Street addresses, found from their house number, and postcodes.

use std::ops::Range;

use super::Evidence;
use crate::detect::lexicon::*;
use crate::detect::text::{
    Text, has_shape, is_any, is_capital, is_digit, is_han, is_hangul, is_letter, is_unspaced,
};
use crate::detect::{Finding, Kind, Match};

/// A street's name has at most this many words, its kind included.
const MAX_WORDS: usize = 6;

/// The address whose house number is `start..end`.
#[inline]
pub fn around(text: &[u8], start: usize, end: usize) -> Option<Match> {
    let span = if text.at(end) >= 0xe3
        || text.before(start) >= 0x80 && is_unspaced(text.char_before(start).0)
        || text.before(start.saturating_sub(1)) >= 0x80 && is_hangul(text.char_before(start - 1).0)
    {
        east_asian(text, start, end)?
    } else {
        let street = number_first(text, start, end)
            .or_else(|| number_last(text, start, end))
            .or_else(|| post_box(text, start, end))?;
        with_units_before(text, street.start)..with_tail(text, street.end)
    };
    Some(Match::certain(
        span.start,
        span.end,
        Finding::new(Kind::Address, "street and number"),
    ))
}

fn starts_with_capital(text: &[u8], word: &Range<usize>) -> bool {
    is_capital(text.char_at(word.start).0)
}

/// The next word of a street's name, which may be an ordinal such as `5th`.
fn next_word(text: &[u8], index: usize) -> Option<Range<usize>> {
    let start = index
        + [&b". "[..], b"' ", b" ", b"-", b"'", "’".as_bytes()]
            .iter()
            .find(|gap| text.has_at(index, gap))?
            .len();
    let near = &text[..text.len().min(start + 64)];
    let letters = near.skip(start, is_digit);
    let end = near.word_end(letters);
    (end > letters
        && (letters == start || matches!(&text[letters..end], b"st" | b"nd" | b"rd" | b"th")))
    .then_some(start..end)
}

/// "418 Larkspur Hollow Rd", "12, rue de la Paix", "lives at 7 Pellam"
#[inline]
fn number_first(text: &[u8], start: usize, end: usize) -> Option<Range<usize>> {
    let gap = end + usize::from(text.at(end) == b',');
    if text.at(gap) != b' ' || is_any(text.before(start), b":.$") {
        return None;
    }
    let first = next_word(text, gap)?;
    let is_named =
        |word: &Range<usize>| starts_with_capital(text, word) || is_digit(text[word.start]);
    let first_traits = Traits::of(&text[first.clone()]);
    if first_traits.has(STREET_OPENING)
        && let Some(end) = name_after(text, first.end)
    {
        return Some(start..end);
    }
    if !is_named(&first) || first_traits.has(MONTH) && !first_traits.has(GIVEN) {
        return None;
    }
    let (mut word, mut street_end, mut is_faint) = (first.clone(), None, false);
    let mut has_name = !first_traits.has(ORDINARY) || first_traits.has(GIVEN | SURNAME);
    let mut last_end = first.end;
    for _ in 1..MAX_WORDS {
        // Only an abbreviation's full stop is inside a name.
        let Some(next) =
            next_word(text, word.end).filter(|_| text[word.end] != b'.' || word.len() <= 2)
        else {
            break;
        };
        let traits = Traits::of(&text[next.clone()]);
        if traits.has(STREET) {
            (street_end, is_faint) = (Some(next.end), false);
        } else if traits.has(FAINT_STREET) && (street_end.is_none() || is_named(&next)) {
            is_faint = (street_end.is_none() || is_faint)
                && !(has_name
                    && (is_named(&next) || word.len() > 3 && !first_traits.has(ORDINARY)));
            street_end = Some(next.end);
        } else if street_end.is_some()
            && matches!(
                &text[next.clone()],
                b"N" | b"S"
                    | b"E"
                    | b"W"
                    | b"NE"
                    | b"NW"
                    | b"SE"
                    | b"SW"
                    | b"North"
                    | b"South"
                    | b"East"
                    | b"West"
            )
        {
            street_end = Some(next.end);
        } else if !is_named(&next) && !traits.has(PARTICLE) && &text[next.clone()] != b"s" {
            break;
        }
        has_name |= !traits.has(ORDINARY | FAINT_STREET);
        if is_named(&next) {
            last_end = next.end;
        }
        word = next;
    }
    let is_announced = || Traits::ending_at(text, start, b" :").has(ADDRESS_CUE);
    match street_end {
        Some(end) if !is_faint || is_announced() || with_tail(text, end) > end => Some(start..end),
        None if has_name && !super::date::is_year(&text[start..end]) && is_announced() => {
            Some(start..last_end)
        }
        _ => None,
    }
}

/// The end of the name after a word such as `rue`: capitalised words, with particles before them.
fn name_after(text: &[u8], mut index: usize) -> Option<usize> {
    let mut end = None;
    for _ in 0..MAX_WORDS {
        let Some(word) = next_word(text, index).filter(|_| end.is_none() || text[index] != b'.')
        else {
            break;
        };
        if starts_with_capital(text, &word) {
            end = Some(word.end);
        } else if !Traits::of(&text[word.clone()]).has(PARTICLE) {
            break;
        }
        index = word.end;
    }
    end
}

/// "Amselgrundstraße 14b", "Calle de Alcalá, 42", "ул. Вересковая, д. 12", "Váci utca 5"
#[inline]
fn number_last(text: &[u8], start: usize, end: usize) -> Option<Range<usize>> {
    if !is_any(text.before(start), b" .:") {
        return None;
    }
    const GAP: &[u8] = b" ,.:";
    let mut word = text.word_before(start, GAP)?;
    let mut has_capital = false;
    for position in 0..MAX_WORDS {
        let is_capitalised = starts_with_capital(text, &word);
        let earlier = text.word_before(word.start, if position == 0 { b" ,.-" } else { b" .-'/" });
        let follows_capital = earlier
            .as_ref()
            .is_some_and(|earlier| starts_with_capital(text, earlier));
        // In a line of a log, the words before a number are lowercase ASCII: no street there.
        if !has_capital
            && !is_capitalised
            && !follows_capital
            && (word.len() > 3 || text[word.start].is_ascii())
            && text[word.clone()].is_ascii()
        {
            return None;
        }
        let traits = Traits::of(&text[word.clone()]);
        if traits.has(STREET_OPENING) && has_capital && (is_capitalised || !traits.has(ORDINARY)) {
            return Some(word.start..end);
        }
        if !has_capital && traits.has(STREET_CLOSING) && follows_capital {
            return Some(name_before(text, word.start)..end);
        }
        // German, Dutch and the Nordic languages join the kind of street to its name.
        if position == 0
            && is_capitalised
            && traits.is_empty()
            && Traits::of_ending(&text[word.clone()]).has(STREET_CLOSING)
        {
            return Some(name_before(text, word.end)..end);
        }
        if is_capitalised && !traits.has(UNIT) {
            has_capital = true;
        } else if !traits.has(PARTICLE | UNIT | STREET_CLOSING) {
            break;
        }
        if has_capital
            && position < 3
            && !super::date::is_year(&text[start..end])
            && Traits::ending_at(text, word.start, b" :").has(ADDRESS_CUE)
            && !traits.has(ORDINARY | MONTH)
        {
            return Some(word.start..end);
        }
        word = earlier?;
    }
    None
}

/// The start of the capitalised words, joined by hyphens or one space, that end at `index`.
fn name_before(text: &[u8], index: usize) -> usize {
    let mut start = index;
    for position in 0..4 {
        let word = text
            .word_before(start, b" -")
            .filter(|word| starts_with_capital(text, word));
        let Some(word) = word.filter(|word| {
            position == 0
                || text[word.end] == b'-'
                || !Traits::of(&text[word.clone()]).has(ORDINARY | HINT | ADDRESS_CUE)
        }) else {
            break;
        };
        start = word.start;
    }
    start
}

/// A number that is part of an address whatever stands around it.
#[inline]
fn post_box(text: &[u8], start: usize, end: usize) -> Option<Range<usize>> {
    if !is_any(text.before(start.saturating_sub(1)), b"xXhst.") {
        return None;
    }
    let labels = [
        "PO Box ",
        "P.O. Box ",
        "P.O. BOX ",
        "PO BOX ",
        "P. O. Box ",
        "Post Office Box ",
        "Postfach ",
        "Postbus ",
        "Apt. ",
        "Apt ",
        "Apartment ",
    ];
    labels
        .iter()
        .find(|label| text[..start].ends_with(label.as_bytes()))
        .map(|label| start - label.len()..end)
}

/// Takes in "Flat 3, " before an address.
fn with_units_before(text: &[u8], start: usize) -> usize {
    let number_end = text.skip_back(start, 2, |byte| is_any(byte, b" ,"));
    let number = text.skip_back(number_end, 6, |byte| byte.is_ascii_alphanumeric());
    let unit = |index| {
        text.word_before(index, b" .").filter(|word| {
            Traits::of(&text[word.clone()]).has(UNIT) && starts_with_capital(text, word)
        })
    };
    let flat = if is_digit(text.at(number)) && number < number_end {
        unit(number)
    } else {
        None
    };
    flat.or_else(|| unit(start))
        .map_or(start, |word| word.start)
}

/// Takes in the units after an address, and its town if a postcode stands beside that.
fn with_tail(text: &[u8], mut end: usize) -> usize {
    let near = &text[..text.len().min(end + 120)];
    let past_gap = |index: usize| {
        near[..near.len().min(index + 6)].skip(index, |byte| is_any(byte, b" ,.:\r\n"))
    };
    let number_end = |index: usize| {
        let end = near.skip(index, |byte| {
            byte.is_ascii_alphanumeric() || is_any(byte, b"/-")
        });
        (end > index
            && end - index <= 10
            && (near[index..end].digit_count() > 0
                || end - index == 1 && near[index].is_ascii_uppercase()))
        .then_some(end)
    };
    loop {
        let start = past_gap(end);
        let label_end = match near.word_after(start, b"") {
            Some(word) if Traits::of(&near[word.clone()]).has(UNIT) => word.end,
            _ if near.at(start) == b'#' => start + 1,
            _ => break,
        };
        let Some(unit_end) = number_end(past_gap(label_end)) else {
            break;
        };
        end = unit_end;
    }
    let mut index = end;
    for _ in 0..MAX_WORDS {
        if !is_any(near.at(index), b", \r\n") && !near.has_at(index, b".,") {
            break;
        }
        let start = past_gap(index);
        let code_end = number_end(start).filter(|&code_end| {
            is_numeric_postcode(&near[start..code_end]) && (index > end || near.at(end) != b' ')
        });
        if let Some(code_end) = code_end.or_else(|| lettered_postcode_end(near, start)) {
            return code_end;
        }
        let Some(word) = near
            .word_after(start, b"")
            .filter(|word| starts_with_capital(near, word))
        else {
            break;
        };
        index = word.end;
    }
    end
}

/// "北京市朝阳区建国路88号", "港区若葉台9-8-7", "테헤란로 152"
fn east_asian(text: &[u8], start: usize, end: usize) -> Option<Range<usize>> {
    let name_end = start - usize::from(text.before(start) == b' ');
    let (last, _) = text.char_before(name_end);
    let (next, _) = text.char_at(end);
    let name_start = text.skip_chars_back(name_end, 60, |letter| {
        is_han(letter) || is_hangul(letter) || matches!(letter, 'ァ'..='ヺ')
    });
    let has_district = text[name_start..name_end]
        .letters()
        .any(|letter| "市区町村郡".contains(letter));
    let is_one = match last {
        '路' | '街' | '道' | '巷' | '弄' | '段' if "号號弄巷".contains(next) => true,
        // `로` is also the particle "by", after which a counter follows the number.
        '로' | '길' => name_end - name_start >= 9 && (!is_hangul(next) || next == '번'),
        _ => has_district && ("丁番号號".contains(next) || text[start..end].contains(&b'-')),
    };
    let end = text[..text.len().min(end + 60)].skip_chars(end, |letter| {
        matches!(letter, '0'..='9' | '-')
            || "丁目番地号號弄巷楼樓栋幢座单元室层번길".contains(letter)
    });
    is_one.then_some(name_start..end)
}

/// A British or Canadian postcode, which covers only a few houses.
#[inline]
pub fn postcode(text: &[u8], start: usize, evidence: Evidence) -> Option<Match> {
    let end = lettered_postcode_end(text, start).filter(|_| evidence == Evidence::Any)?;
    Some(Match::certain(
        start,
        end,
        Finding::new(Kind::Address, "postcode"),
    ))
}

fn lettered_postcode_end(text: &[u8], start: usize) -> Option<usize> {
    let space = text[..text.len().min(start + 5)].alphanumeric(start).0;
    let written = text
        .get(start..space + 4)
        .filter(|_| text.at(space) == b' ' && !text.at(space + 4).is_ascii_alphanumeric())?;
    let is_british = ["A9 9AA", "A99 9AA", "A9A 9AA", "AA9 9AA", "AA99 9AA", "AA9A 9AA"].iter().any(|shape| has_shape(written, shape.as_bytes()))
        && !written[written.len() - 2..].iter().any(|&letter| is_any(letter, b"CIKMOV"))
        // `M2 8GB` and `Q3 1ST` are likelier than the few postcodes that end so.
        && !matches!(&written[written.len() - 2..], b"GB" | b"TB" | b"PB" | b"ST" | b"ND" | b"RD" | b"TH");
    (is_british || has_shape(written, b"A9A 9A9")).then_some(space + 4)
}

pub fn is_lettered_postcode(value: &[u8]) -> bool {
    lettered_postcode_end(value, 0) == Some(value.len())
        || has_shape(value, b"9999 AA")
        || has_shape(value, b"99999-9999")
}

pub fn is_numeric_postcode(value: &[u8]) -> bool {
    [
        "99999",
        "99999-9999",
        "999999",
        "999-9999",
        "99-999",
        "99999-999",
        "9999-999",
    ]
    .iter()
    .any(|shape| has_shape(value, shape.as_bytes()))
}

/// Whether a value opens with a street address, or holds one near its start.
pub fn starts_with_street(value: &[u8]) -> bool {
    let start = value.skip(0, |byte| !is_digit(byte));
    let end = value.skip(start, |byte| {
        byte.is_ascii_alphanumeric() || is_any(byte, b"/-")
    });
    let covers_most =
        |found: Match| found.start < 12 && (found.end - found.start) * 3 > value.len();
    let second = value.skip(end, |byte| !is_digit(byte));
    [(start, end), (second, value.alphanumeric(second).0)]
        .into_iter()
        .any(|(start, end)| start < end && around(value, start, end).is_some_and(covers_most))
}

/// Whether a value could be an address, under a label that leaves doubt: a number among words.
pub fn is_address_like(value: &[u8]) -> bool {
    let words = || {
        value
            .split(|&byte| is_any(byte, b" ,\n"))
            .filter(|word| !word.is_empty())
    };
    let has_number = words().any(|word| {
        word.len() <= 8 && is_digit(word[0]) && !word.contains(&b':') && !word.contains(&b'.')
    });
    let has_name = words().any(|word| {
        word.len() > 2
            && is_capital(word.char_at(0).0)
            && word
                .letters()
                .all(|letter| is_letter(letter) || letter.is_ascii_punctuation())
    });
    let has_street = || {
        words().count() > 1
            && words().any(|word| {
                Traits::of(word).has(STREET | STREET_OPENING | STREET_CLOSING) && !is_digit(word[0])
            })
    };
    value.len() <= 200
        && ((has_number && has_name)
            || is_lettered_postcode(value)
            || starts_with_street(value)
            || (has_name && has_street()))
}
