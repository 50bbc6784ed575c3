//! Phone numbers, by calling code and length or by the punctuation that countries give them.

use std::ops::RangeInclusive;

use super::{Evidence, date};
use crate::bytes::{self, Classes};
use crate::detect::text::{Compact, Text, has_shape, is_digit, number};
use crate::detect::{Finding, Kind};

/// National forms that no other number has.
#[rustfmt::skip]
const DISTINCT_FORMS: &[&str] = &[
    "(999) 999-9999", "(999)999-9999", "(999) 999 9999", "(999)9999999", "(999) 9999999",
    "(999)-999-9999", "(999) 999.9999", "9 (999) 999-9999", "9(999)999-9999", "9-999-999-9999",
    "9 (999) 999-99-99", "9(999)999-99-99", "9-999-999-99-99", "9 (999) 999 99 99",
    "(999) 999-99-99", "(99) 99999-9999", "(99) 9999-9999", "(99) 9 9999-9999", "(99)99999-9999",
    "(99) 9999 9999",
];
/// National forms that a part number or a row of figures may have too.
#[rustfmt::skip]
const LOOSE_FORMS: &[&str] = &[
    "999-999-9999", "999.999.9999", "999 999 9999", "999 999-9999", "999/999-9999",
    "9.999.999.9999", "9 999 999 9999", "9 999 999-99-99", "9 999 999 99 99", "999 999-99-99",
    "99 99999-9999",
];

/// A number that opens with `+` or `00` and has the length that its country uses.
#[inline]
pub fn international(written: &[u8], evidence: Evidence) -> Option<Finding> {
    if written[0] == b'0' && evidence == Evidence::Strong {
        return None;
    }
    let digits = international_digits(written)?;
    let (code, lengths) = calling_code(digits.as_ref())?;
    let national = &digits[code..];
    // People keep the trunk prefix: `+44 (0)20 …`.
    let fits = lengths.contains(&national.len())
        || (national.first() == Some(&b'0') && lengths.contains(&(national.len() - 1)));
    // Without a break, a short one may be a signed quantity.
    let shortest = if written.len() > digits.len() + 1 || *lengths.start() <= 5 && code == 3 {
        7
    } else {
        9
    };
    (fits && (shortest..=15 + usize::from(national.starts_with(b"0"))).contains(&digits.len()))
        .then_some(Finding::new(Kind::Phone, "international number"))
}

/// Grouped as only a phone is, though its length is wrong: mistyped numbers identify people too.
pub fn is_loosely_international(written: &[u8]) -> bool {
    written.starts_with(b"+")
        && group_count(written) >= 3
        && international_digits(written).is_some_and(|digits| (9..=15).contains(&digits.len()))
}

fn international_digits(written: &[u8]) -> Option<Compact> {
    let rest = match written {
        [b'+', rest @ ..] | [b'(', b'+', rest @ ..] => rest,
        [b'0', b'0', rest @ ..]
            if rest.skip(0, is_digit) <= 3
                && group_count(rest) >= 3
                && !is_hex_dump(written)
                && written.digit_count() >= 11 =>
        {
            rest
        }
        _ => return None,
    };
    let rest = without_extension(rest);
    // `+1234567.89` is an amount, and `+1.4155550142` is how registrars write a phone.
    let is_amount = bytes::find(rest, 0, |block| block.is(b'.'))
        .is_some_and(|point| point > 3 || rest.len() - point < 9)
        && group_count(rest) == 2;
    (is_punctuated_digits(rest) && !is_amount).then(|| Compact::new(rest))
}

/// The length of the calling code that opens `digits`, and the lengths of that country's numbers.
fn calling_code(digits: &[u8]) -> Option<(usize, RangeInclusive<usize>)> {
    (1..=3).find_map(|length| {
        Some((
            length,
            national_lengths(number(digits.get(..length).filter(|code| code[0] != b'0')?))?,
        ))
    })
}

/// From the ITU's national numbering plans.
#[rustfmt::skip]
fn national_lengths(code: u64) -> Option<RangeInclusive<usize>> {
    Some(match code {
        1 | 7 | 58 | 90 | 225 | 229 => 10..=10,
        30 | 52 | 54 | 234 | 878 | 888 => 10..=12,
        33 | 34 | 41 | 93 | 94 | 211 | 212 | 218 | 221 | 240 | 242 | 244 | 249 | 251 | 255 | 256 | 260..=262 | 351 | 420 | 590 | 594 | 596 | 979 | 992 | 994 | 995 | 998 => 9..=9,
        55 | 56 | 380 | 870 | 881 | 966 | 996 => 9..=12,
        45 | 47 | 216 | 222 | 223 | 226..=228 | 232 | 235 | 236 | 253 | 257 | 266 | 268 | 350 | 356 | 357 | 370 | 371 | 373 | 374 | 389 | 505 | 509 | 800 | 808 | 973 | 993 => 8..=8,
        20 | 32 | 36 | 51 | 60 | 64 | 84 | 213 | 224 | 233 | 237 | 250 | 258 | 264 | 377 | 378 | 382 | 387 | 506 | 591 | 689 | 850 | 852 | 855 | 856 | 962..=964 | 970 | 976 => 8..=10,
        57 | 65 | 66 | 81 | 91 | 92 | 383 | 502 | 504 | 593 | 883 | 886 | 977 => 8..=12,
        220 | 231 | 238 | 239 | 241 | 245 | 246 | 248 | 265 | 269 | 291 | 297 | 354 | 355 | 385 | 423 | 592 | 599 | 670 | 673..=675 | 680 | 691 | 692 | 853 | 961 | 965 | 967 | 968 | 975 => 7..=9,
        44 | 48 | 61 | 230 | 243 | 254 | 263 | 267 | 353 | 372 | 960 => 7..=10,
        31 | 62 | 86 | 501 | 503 | 507 | 595 | 679 | 882 | 972 | 974 => 7..=12,
        40 | 46 | 53 | 95 | 98 | 252 | 298 | 299 | 376 | 386 | 421 | 508 | 597 | 672 | 681 | 687 | 880 => 6..=10,
        39 | 63 | 359 | 375 | 381 | 598 => 6..=12,
        247 | 290 | 500 | 676..=678 | 682 | 683 | 686 | 688 | 690 => 4..=8,
        27 | 358 | 685 | 971 => 5..=10,
        43 | 49 | 82 | 352 => 5..=13,
        _ => return None,
    })
}

/// A national number whose punctuation alone says that it is a phone.
pub fn evident(written: &[u8], evidence: Evidence) -> Option<Finding> {
    if written.len() < 10 || written[0] > b'9' {
        return None;
    }
    let written = without_extension(written);
    let digits = written.digit_count();
    if !(9..=12).contains(&digits) || digits == written.len() || !is_punctuated_digits(written) {
        return None;
    }
    let has_form = |forms: &[&str]| forms.iter().any(|form| has_shape(written, form.as_bytes()));
    let is_bracketed =
        matches!(written, [b'(', b'0', b'1'..=b'9', ..]) && has_trunk_prefix(written);
    let is_chinese_mobile = matches!(
        written,
        [
            b'1',
            b'3'..=b'9',
            _,
            b' ' | b'-',
            _,
            _,
            _,
            _,
            b' ' | b'-',
            _,
            _,
            _,
            _
        ]
    ) && digits == 11;
    // No North American area code starts with 0 or 1.
    let is_loose = || {
        has_trunk_prefix(written)
            || is_chinese_mobile
            || (has_form(LOOSE_FORMS) && (digits > 10 || written[0] > b'1'))
    };
    let is_one =
        is_bracketed || has_form(DISTINCT_FORMS) || (evidence == Evidence::Any && is_loose());
    is_one.then_some(Finding::new(Kind::Phone, "national number"))
}

/// `020 7946 0018`, `06.12.34.56.78`: most countries dial a 0 before the area code.
fn has_trunk_prefix(written: &[u8]) -> bool {
    let mut groups = groups(written);
    let area = groups.next().unwrap_or_default();
    let is_dotted = written.contains(&b'.');
    let is_postcode = has_shape(written, b"99999-9999");
    matches!(area, [b'0', b'1'..=b'9', ..])
        && area.len() <= 6
        && groups.all(|group| group.len() >= 2)
        && !(is_dotted && group_count(written) < 5)
        && !is_postcode
        && !is_hex_dump(written)
}

fn is_hex_dump(written: &[u8]) -> bool {
    let is_even = |size| groups(written).all(|group| group.len() == size);
    is_even(4) || (is_even(2) && group_count(written) > 5)
}

/// Could be a phone, for a value whose label says that it is one.
pub fn is_plausible(written: &[u8]) -> bool {
    let written = without_extension(written);
    let is_amount =
        group_count(written) == 2 && written.iter().rev().take(3).any(|&byte| byte == b'.');
    (6..=15).contains(&written.digit_count())
        && is_punctuated_digits(written)
        && !is_amount
        && !date::is_date(written)
}

/// Unlikely to be anything but a phone, in a sentence that speaks of calling.
pub fn is_convincing(written: &[u8]) -> bool {
    let digits = written.digit_count();
    is_plausible(written)
        && digits >= 7
        && (digits < written.len() || is_national(written) || (digits == 10 && written[0] > b'1'))
}

/// Whether a value counts towards a column of phones.
pub fn is_national(value: &[u8]) -> bool {
    let digits = value.digit_count();
    if digits < value.len() {
        // `612 34 56 78` in Spain, `98765 43210` in India.
        let is_grouped = (8..=12).contains(&digits)
            && value.contains(&b' ')
            && groups(value).skip(1).any(|group| group.len() != 3);
        return is_plausible(value) && (is_grouped || evident(value, Evidence::Any).is_some());
    }
    // A trunk prefix, or the mobiles of Russia. An id that is padded has more zeros.
    matches!(
        (digits, value),
        (10..=12, [b'0', b'1'..=b'9', ..]) | (11, [b'7' | b'8', b'9', ..])
    )
}

/// The end of an extension such as `x204` or ` ext. 12` at `index`, or `index`.
#[inline]
pub fn extension_end(text: &[u8], index: usize) -> usize {
    let marks = [&b"x"[..], b" x", b" ext. ", b" ext.", b" ext "];
    let digits = marks
        .iter()
        .map(|mark| (index + mark.len(), mark))
        .find(|&(digits, mark)| text.has_at(index, mark) && is_digit(text.at(digits)));
    digits
        .map(|(start, _)| (start, text.skip(start, is_digit)))
        .filter(|(start, end)| end - start <= 6)
        .map_or(index, |(_, end)| end)
}

fn without_extension(written: &[u8]) -> &[u8] {
    let mark = bytes::find(written, 0, |block| block.within(b'a'..=b'z'))
        .map(|mark| mark - usize::from(written.before(mark) == b' '));
    mark.filter(|&mark| extension_end(written, mark) == written.len())
        .map_or(written, |mark| &written[..mark])
}

fn is_punctuated_digits(written: &[u8]) -> bool {
    let mut at = 0;
    while let Some(other) = bytes::find(written, at, |block| {
        !(block.digits() | block.one_of(b" -./()+"))
    }) {
        let ('\u{a0}' | '\u{2009}'..='\u{2013}' | '\u{202f}', next) = written.char_at(other) else {
            return false;
        };
        at = next;
    }
    true
}

fn groups(written: &[u8]) -> impl Iterator<Item = &[u8]> {
    written
        .split(|byte| !byte.is_ascii_digit())
        .filter(|group| !group.is_empty())
}

fn group_count(written: &[u8]) -> usize {
    groups(written).count()
}
