//! Dates. Nearly all are harmless, and knowing one keeps its digits from the other rules.

use super::cue::{self, Cue};
use crate::bytes::{self, Block, Classes};
use crate::detect::lexicon::{self, Traits};
use crate::detect::text::{Text, is_any, is_digit};
use crate::detect::{Finding, Kind, Match};

/// The end of the numeric date whose first word is `start..first_end`, in any order of its parts.
#[inline]
pub fn end(text: &[u8], start: usize, first_end: usize) -> Option<usize> {
    let (first, separator) = (&text[start..first_end], text.at(first_end));
    if first.len() > 4 || !first.iter().all(u8::is_ascii_digit) {
        return None;
    }
    if !is_any(separator, b"-/.") {
        return if separator >= 0xe5 || text.has_at(first_end, b" \xeb") {
            east_asian_end(text, first, first_end)
        } else {
            None
        };
    }
    // The rest of a date takes twelve bytes at most.
    let digits = bytes::hits(text, first_end, Block::digits) & 0xfff;
    let digits_end =
        |start: usize| start + (digits >> (start - first_end)).trailing_ones() as usize;
    let second_end = digits_end(first_end + 1);
    if second_end == first_end + 1 {
        return abbreviated_end(text, first_end);
    }
    let end = digits_end(second_end + 1);
    if text.at(second_end) != separator || (text.at(end) == separator && is_digit(text.at(end + 1)))
    {
        return None;
    }
    let (second, third) = (&text[first_end + 1..second_end], &text[second_end + 1..end]);
    let is_day_and_month = |one: &[u8], other: &[u8]| {
        let value = |digits: &[u8]| match *digits {
            [ones] => ones & 0xf,
            [tens, ones] => 10 * (tens & 0xf) + (ones & 0xf),
            _ => 0,
        };
        let (one, other) = (value(one), value(other));
        (1..=12).contains(&one.min(other)) && one.max(other) <= 31
    };
    let is_date = if is_year(first) {
        is_day_and_month(second, third)
    } else {
        (is_year(third) || third.len() == 2) && is_day_and_month(first, second)
    };
    is_date.then_some(end)
}

/// `17-MAR-84`
#[inline(never)]
fn abbreviated_end(text: &[u8], day_end: usize) -> Option<usize> {
    let month = text
        .word_after(day_end + 1, b"")
        .filter(|month| month.len() == 3 && text.at(month.end) == text[day_end])?;
    let end = text.skip(month.end + 1, is_digit);
    (matches!(end - month.end, 3 | 5) && Traits::of(&text[month]).has(lexicon::MONTH))
        .then_some(end)
}

/// `1984年3月17日`, `1984년 3월 17일`
#[inline(never)]
fn east_asian_end(text: &[u8], year: &[u8], mut index: usize) -> Option<usize> {
    for (place, marks) in ["年년", "月월", "日일号"].into_iter().enumerate() {
        if place > 0 {
            index = text.skip(index + usize::from(text.at(index) == b' '), is_digit);
        }
        let (mark, next) = text.char_at(index);
        if !marks.contains(mark) {
            return None;
        }
        index = next;
    }
    is_year(year).then_some(index)
}

#[inline]
pub fn is_year(digits: &[u8]) -> bool {
    matches!(
        digits,
        [b'1', b'8' | b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9']
    )
}

/// Skips the time of day and zone after a date.
#[inline]
pub fn time_end(text: &[u8], date_end: usize) -> usize {
    if !is_any(text.at(date_end), b"T ")
        || !is_digit(text.at(date_end + 1))
        || text.at(date_end + 3) != b':'
    {
        return date_end;
    }
    let near = &text[..text.len().min(date_end + 19)];
    let end = bytes::run_end(near, date_end + 1, |block| {
        block.within(b'0'..=b':') | block.is(b'.')
    });
    end + usize::from(text.at(end) == b'Z')
}

/// The start of a date such as "March 17, 1984" or "17 de marzo de 1984", given its year.
pub fn start_of_spelled(text: &[u8], year: usize, year_end: usize) -> Option<usize> {
    if !is_year(&text[year..year_end]) {
        return None;
    }
    let day_before = |index: usize| {
        let end = text.skip_back(index, 2, |byte| is_any(byte, b" ,."));
        let end = text.skip_back(end, 2, |byte| is_any(byte, b"stndrhe"));
        let start = text.skip_back(end, 3, is_digit);
        (1..=2).contains(&(end - start)).then_some(start)
    };
    let past_link = |index: usize| {
        text.word_before(index, b" ")
            .filter(|word| matches!(&text[word.clone()], b"de" | b"of"))
            .map_or(index, |word| word.start)
    };
    let day = day_before(year);
    let month = text.word_before(day.unwrap_or_else(|| past_link(year)), b" ,.")?;
    if !Traits::of(&text[month.clone()]).has(lexicon::MONTH) {
        return None;
    }
    Some(if day.is_some() {
        month.start
    } else {
        day_before(past_link(month.start)).unwrap_or(month.start)
    })
}

/// The date at `start..end`, if the words before it speak of birth.
#[inline]
pub fn birth(text: &[u8], start: usize, end: usize) -> Option<Match> {
    let is_birth = start > 0 && cue::before(text, start) == Cue::Label(Kind::Dob);
    is_birth.then(|| Match::certain(start, end, Finding::new(Kind::Dob, "after a word of birth")))
}

/// Whether a whole value is a date, with no time of day but midnight.
pub fn is_date(value: &[u8]) -> bool {
    let year = value.len().saturating_sub(4);
    match end(value, 0, value.skip(0, is_digit)) {
        Some(end) => value[end..].iter().all(|&byte| is_any(byte, b"T 0:.Z+")),
        None => start_of_spelled(value, year, value.len()) == Some(0),
    }
}
