//! Payment cards and IBANs.

use super::Evidence;
use super::cue::Cue;
use crate::detect::ids::{is_barcode, luhn, remainder_97};
use crate::detect::text::{Compact, Text, is_any, is_digit, number};
use crate::detect::{Finding, Kind, Match};

/// A number that passes Luhn and has an issuer's range and length.
#[inline]
pub fn card(written: &[u8], cue: Cue, evidence: Evidence) -> Option<Finding> {
    if written.len() < 13 || !matches!(written[0], b'1'..=b'9') {
        return None;
    }
    let digits = Compact::new(written);
    if digits.digit_count() != digits.len() || !has_issuer(&digits) || !luhn(&digits) {
        return None;
    }
    let is_one = if digits.len() < written.len() {
        is_grouped_as_card(written)
    } else {
        // Barcodes have 13 or 14 digits, and snowflake ids 17 to 19.
        match digits.len() {
            15 | 16 => cue != Cue::Against || written[0] > b'2',
            13 | 14
                if is_barcode(&digits) && (digits.len() == 13 || evidence == Evidence::Strong) =>
            {
                false
            }
            _ => evidence == Evidence::Any,
        }
    };
    is_one.then_some(Finding::new(Kind::CreditCard, "card number"))
}

/// Whether a value counts towards a column of cards, issuers that gate does not know included.
pub fn is_card_of_any_issuer(digits: &[u8]) -> bool {
    (12..=19).contains(&digits.len())
        && digits.digit_count() == digits.len()
        && digits[0] > b'1'
        && luhn(digits)
}

fn is_grouped_as_card(written: &[u8]) -> bool {
    let mut groups = written
        .split(|&byte| !is_digit(byte))
        .filter(|group| !group.is_empty())
        .map(<[u8]>::len);
    let is_punctuated = !written.iter().any(|&byte| is_any(byte, b"/()"));
    is_punctuated
        && matches!(
            (groups.next(), groups.next()),
            (Some(4), Some(4 | 6)) | (Some(6), Some(13)) | (Some(8), Some(8 | 10))
        )
}

fn has_issuer(digits: &[u8]) -> bool {
    let Some(prefix) = digits.get(..4).map(number) else {
        return false;
    };
    match (prefix, digits.len()) {
        (4000..=4999, 13 | 16 | 19) => true,     // Visa
        (5100..=5599 | 2221..=2720, 16) => true, // Mastercard
        (3400..=3499 | 3700..=3799, 15) => true, // American Express
        (3000..=3059 | 3095 | 3600..=3699 | 3800..=3999, 14 | 16) => true, // Diners Club
        (3528..=3589, 16..=19) | (1800 | 2131, 15) => true, // JCB
        (2200..=2205, 16..=19) => true,          // Mir, Borica
        (6011 | 6200..=6299 | 6440..=6599 | 8100..=8171, 16..=19) => true, // Discover, UnionPay
        (5018 | 5020 | 5038 | 5893 | 6304 | 6759 | 6761..=6763, 13..=19) => true, // Maestro
        (5060..=5079, 16 | 18 | 19) => true,     // Verve, Elo
        (5000..=5099 | 5600..=6999 | 8200..=8299, 16) => true, // RuPay, Elo, Hipercard, Dankort and others
        (8600 | 9704 | 9792 | 9860, 16) => true,               // Uzcard, Napas, Troy, Humo
        _ => false,
    }
}

/// The IBAN that starts at `start`, whole or in groups.
#[inline]
pub fn iban(text: &[u8], start: usize) -> Option<Match> {
    let head = text.get(start..start + 4)?;
    if !head[0].is_ascii_alphabetic() || !is_digit(head[2]) || !is_digit(head[3]) {
        return None;
    }
    let mut end = start;
    for _ in 0..iban_length([head[0] & !0x20, head[1] & !0x20])? {
        end += usize::from(is_any(text.at(end), b" -"));
        end += if text.has_at(end, "\u{a0}".as_bytes()) {
            2
        } else {
            0
        };
        if !text.at(end).is_ascii_alphanumeric() {
            return None;
        }
        end += 1;
    }
    let compact = Compact::new(&text[start..end]);
    let is_one = !text.at(end).is_ascii_alphanumeric()
        && remainder_97(compact[4..].iter().chain(&compact[..4])) == 1;
    is_one.then(|| Match::certain(start, end, Finding::new(Kind::Iban, "iban")))
}

/// From the IBAN registry.
fn iban_length(country: [u8; 2]) -> Option<usize> {
    const LENGTHS: [(usize, &str); 18] = [
        (15, "NO"),
        (16, "BE"),
        (18, "DKFIFKFOGLNLSD"),
        (19, "MKSI"),
        (20, "ATBAEEKZLTLUMNXK"),
        (21, "CHHRLILV"),
        (22, "BGBHCRDEGBGEIEMERSVA"),
        (23, "AEGIILIQOMSOTL"),
        (24, "ADCZESMDPKROSASESKTNVG"),
        (25, "LYPTST"),
        (26, "ISTR"),
        (27, "BIDJFRGRITMCMRSM"),
        (28, "ALAZBYCYDOGTHNHULBNIPLSV"),
        (29, "BREGPSQAUA"),
        (30, "JOKWMUYE"),
        (31, "MTSC"),
        (32, "LC"),
        (33, "RU"),
    ];
    LENGTHS
        .iter()
        .find(|(_, countries)| countries.as_bytes().as_chunks::<2>().0.contains(&country))
        .map(|entry| entry.0)
}
