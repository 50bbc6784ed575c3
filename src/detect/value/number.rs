//! Runs of digit groups, perhaps with capitals: cards, phones, ids, dates and house numbers.
//!
//! A space may join two groups of one number or separate two numbers, so each prefix of a run
//! that ends at a space is a candidate, the longest first.

use std::ops::Range;

use super::cue::{self, Cue};
use super::{Evidence, bank, coordinates, date, network, phone, street};
use crate::bytes::{self, Block, Classes};
use crate::detect::text::{Compact, DIGIT, LOWER, Text, is_any, is_digit, is_spaced_letter};
use crate::detect::{Category, Finding, Kind, Match, ids, shape};

const MAX_GROUPS: usize = 9;
const LONGEST_GROUP: usize = 34;

/// `5551234567x89`, `221b`, `5th`, `17t09`: digits with a tail that does not make them a word.
#[inline]
pub fn has_lowercase_tail(text: &[u8], start: usize, end: usize) -> bool {
    let tail = text.skip(start, is_digit);
    tail > start
        && (phone::extension_end(text, tail) == end || (end - tail == 1 && tail - start <= 4))
}

/// Reads the number whose first word is `start..end`. Returns a match, and where to go on without one.
#[inline]
pub fn read(
    text: &[u8],
    start: usize,
    end: usize,
    evidence: Evidence,
    previous: Option<&Match>,
) -> (Option<Match>, usize) {
    if let Some(date_end) = date::end(text, start, end) {
        return (
            date::birth(text, start, date_end),
            date::time_end(text, date_end),
        );
    }
    if text.at(end) == b'.' && end - start <= 3 && is_digit(text.at(end + 1)) {
        let found =
            network::ipv4(text, start).or_else(|| coordinates::pair(text, start, end, evidence));
        if found.is_some() {
            return (found, end);
        }
    }
    let run = Run::at(text, start, end);
    let mut found = if run.digits >= 6 || (run.digits >= 2 && end - start >= 10) {
        run.long_number(text, evidence, previous)
    } else {
        None
    };
    if found.is_none()
        && is_digit(text[start])
        && text.len() > run.ends[0] - start + 3
        && run.ends[0] - start <= 10
    {
        found = short_number(text, start, &run, evidence);
    }
    if found.is_none() && !is_digit(text[start]) {
        found = bank::iban(text, start).or_else(|| street::postcode(text, start, evidence));
    }
    // Capitals that led to nothing may still be a label: `SSN-123-45-6789`.
    let is_label = run.digits >= 9 && text[start..end].digit_count() == 0;
    (found, if is_label { end } else { run.ends[0] })
}

struct Run {
    /// Includes a `+` or `(` before the first group.
    start: usize,
    /// The ends of the candidates, shortest first.
    ends: [usize; MAX_GROUPS],
    count: usize,
    digits: usize,
    has_bracket: bool,
}

impl Run {
    #[inline]
    fn at(text: &[u8], first: usize, first_end: usize) -> Self {
        let start = text.skip_back(first, 2, |byte| is_any(byte, b"+("));
        // A `+` after a word is an operator or a version's build number.
        let start = if text.at(start) == b'+' && text.before(start).is_ascii_alphanumeric() {
            first
        } else {
            start
        };
        let mut run = Self {
            start,
            ends: [first_end; MAX_GROUPS],
            count: 0,
            digits: 0,
            has_bracket: start < first && (text[start] == b'(' || text[first - 1] == b'('),
        };
        let (mut group, mut end) = (first, first_end);
        for _ in 1..MAX_GROUPS {
            let next = next_group(text, end);
            // Of the lowercase words, only the `k` that ends a Chilean id can join.
            if next == end || matches!(text.at(next), b'a'..=b'j' | b'l'..=b'z' | 0x80..) {
                break;
            }
            let (next_end, classes) =
                text[..text.len().min(next + LONGEST_GROUP)].alphanumeric(next);
            // A gap has at most three bytes.
            let is_spaced = [end, end.midpoint(next), next - 1]
                .iter()
                .any(|&at| text[at] == b' ');
            let joins = classes != 0
                && match (classes & LOWER != 0, classes & DIGIT != 0) {
                    (true, _) => {
                        has_lowercase_tail(text, next, next_end)
                            || (&text[next..next_end] == b"k" && text[end] == b'-')
                    }
                    // A time of day or a percentage is no group.
                    (false, true) => {
                        !(is_spaced
                            && (text.at(next_end) == b'%'
                                || (text.at(next_end) == b':' && is_digit(text.at(next_end + 1)))))
                    }
                    (false, false) => !is_spaced || next_end - next == 1,
                }
                && (!is_spaced
                    || (text[start] == b'+' && group == first)
                    || date::end(text, next, next_end).is_none());
            if !joins {
                break;
            }
            if is_spaced || text[end] == b'/' {
                run.ends[run.count] = end;
                run.count += 1;
            }
            run.has_bracket |= text[next - 1] == b'(';
            (group, end) = (next, next_end);
        }
        run.digits = bytes::count(text, first..end, Block::digits);
        run.ends[run.count] = end;
        run.count += 1;
        run
    }

    /// The spans that may be one number, longest first, with their brackets balanced.
    fn candidates<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.ends[..self.count].iter().rev().map(move |&end| {
            let written = &text[self.start..end];
            if !self.has_bracket {
                return self.start..end;
            }
            match (
                written.iter().rposition(|&byte| byte == b'('),
                written.iter().rposition(|&byte| byte == b')'),
            ) {
                (Some(0), None) => self.start + 1..end,
                (Some(opening), closing)
                    if closing.is_none_or(|closing| closing < opening) && text.at(end) == b')' =>
                {
                    self.start..end + 1
                }
                _ => self.start..end,
            }
        })
    }

    #[inline(never)]
    fn long_number(
        &self,
        text: &[u8],
        evidence: Evidence,
        previous: Option<&Match>,
    ) -> Option<Match> {
        let cue = match (cue::before(text, self.start), previous) {
            // "Phones: 555 0142, 555 0177"
            (Cue::Silent, Some(previous))
                if previous.finding.kind == Kind::Phone
                    && (previous.end..previous.end + 6).contains(&self.start) =>
            {
                Cue::Hint(Kind::Phone)
            }
            (cue, _) => cue,
        };
        let joiner = text.before(self.start);
        let is_tail = is_any(joiner, b"-_.") && text.before(self.start - 1).is_ascii_alphanumeric();
        let is_labelled = matches!(cue, Cue::Label(_));
        let run_is_short = self.digits < 13;
        if is_tail && !is_labelled && (joiner == b'.' || cue == Cue::Against || run_is_short) {
            return None;
        }
        let setting = Setting {
            text,
            cue,
            is_tail: is_tail && (joiner != b'.' || !is_labelled),
            run_end: self.ends[self.count - 1],
        };
        let candidates = || {
            self.candidates(text)
                .filter(|span| span.len() >= 6 && !is_in_dump(text, span))
        };
        let mut found = (candidates().find_map(|span| setting.by_itself(span, evidence)))
            .or_else(|| candidates().find_map(|span| setting.by_cue(span)))?;
        // The label knows better than the shape which country's number this is.
        if let Cue::Label(kind) = cue
            && !matches!(found.finding.kind, Kind::CreditCard | Kind::Iban)
            && text[found.start] != b'+'
            && (kind.category() == Category::GovernmentIds
                || matches!(kind, Kind::Health | Kind::BankAccount))
        {
            found.finding.kind = kind;
        }
        if found.finding.kind == Kind::Phone {
            found.end = phone::extension_end(text, found.end);
        }
        Some(found)
    }
}

/// What stands around a run.
struct Setting<'a> {
    text: &'a [u8],
    cue: Cue,
    /// The run ends a longer code, as in `ORD-2024-001234`.
    is_tail: bool,
    run_end: usize,
}

impl Setting<'_> {
    /// A number that its own shape and check give away.
    fn by_itself(&self, span: Range<usize>, evidence: Evidence) -> Option<Match> {
        let Self { text, cue, .. } = *self;
        let written = &text[span.clone()];
        let follows_number = || {
            text.before(span.start) == b' ' && text.before(span.start - 1).is_ascii_hexdigit() && {
                let word = text.skip_back(span.start - 1, 4, |byte| byte.is_ascii_alphanumeric());
                text[word..span.start].digit_count() > 0
            }
        };
        // Among other numbers, groups that spaces join may be a table's columns.
        let is_crowded = bytes::has(written, b' ')
            && !bytes::has(written, b'(')
            && (follows_number() || span.end < self.run_end || repeats_a_group(written));
        let is_head =
            is_any(text.at(span.end), b"-_") && text.at(span.end + 1).is_ascii_alphanumeric();
        let evidence = if is_crowded || is_head || self.is_tail || cue == Cue::Against {
            Evidence::Strong
        } else {
            evidence
        };
        let mut finding = bank::card(written, cue, evidence);
        if finding.is_none() && (!self.is_tail || matches!(cue, Cue::Label(_))) {
            finding = phone::international(written, evidence)
                .or_else(|| {
                    ids::evident(written, evidence).filter(|_| cue != Cue::Label(Kind::Phone))
                })
                .or_else(|| phone::evident(written, evidence));
        }
        finding.map(|finding| Match::certain(span.start, span.end, finding))
    }

    /// A number that the words beside it give away.
    fn by_cue(&self, span: Range<usize>) -> Option<Match> {
        let written = &self.text[span.clone()];
        let kind = match self.cue {
            Cue::Label(kind) if !self.is_tail && is_labelled(kind, written) => kind,
            Cue::Label(kind) | Cue::Hint(kind) if passes_check(kind, written) => kind,
            _ if phone::is_loosely_international(written) => Kind::Phone,
            Cue::Against => return None,
            _ if span.end < self.run_end || self.is_tail => return None,
            _ => cue::after(self.text, span.end).filter(|&kind| passes_check(kind, written))?,
        };
        let finding = Finding::new(kind, "beside its label");
        (!cue::is_quantity(self.text, span.end))
            .then(|| Match::certain(span.start, span.end, finding))
    }
}

/// A list of ids often has one twice, and a single number seldom repeats a group.
fn repeats_a_group(written: &[u8]) -> bool {
    let groups = || {
        written
            .split(|&byte| byte == b' ')
            .filter(|group| group.len() > 2)
    };
    groups()
        .enumerate()
        .any(|(index, group)| groups().take(index).any(|earlier| earlier == group))
}

/// Whether groups of two or four digits have more of their width on both sides, as in a hex dump.
fn is_in_dump(text: &[u8], span: &Range<usize>) -> bool {
    if text.at(span.start + 2) != b' ' && text.at(span.start + 4) != b' ' {
        return false;
    }
    let width = text.alphanumeric(span.start).0 - span.start;
    if !matches!(width, 2 | 4) || text.at(span.start + width) != b' ' {
        return false;
    }
    let is_hex = |byte: u8| byte.is_ascii_hexdigit();
    let left = text.skip_back(span.start, 2, |byte| byte == b' ');
    let left_width = left - text.skip_back(left, 9, is_hex);
    let right = text[..text.len().min(span.end + 2)].skip(span.end, |byte| byte == b' ');
    let right_width = text[..text.len().min(right + 5)].skip(right, is_hex) - right;
    // The first group follows the offset, and the last one the end of the line or its text.
    let is_last = is_any(text.at(right), b"\0\n|")
        && left_width == width
        && text.before(left - width) == b' '
        && text.before(left - width - 1).is_ascii_hexdigit();
    (left_width == width || left_width >= 6) && (right_width == width || is_last)
}

/// Where the group after `end` starts, past punctuation such as `-`, `) ` or ` / `.
#[inline]
fn next_group(text: &[u8], end: usize) -> usize {
    match [text.at(end), text.at(end + 1), text.at(end + 2)] {
        [b' ' | b')', b'-' | b'/' | b' ', b' ' | b'(']
            if text.at(end + 1) != b' ' || text.at(end) == b')' =>
        {
            end + 3
        }
        [b')', b' ' | b'-' | b'.', _] | [b' ' | b'-', b'(', _] => end + 2,
        [b' ' | b'-' | b'.' | b'/' | b'(' | b')', ..] => end + 1,
        // Typesetters use no-break spaces and hyphens, and dashes.
        [0xc2, 0xa0, _] => end + 2,
        [0xe2, 0x80, 0x89 | 0x90..=0x93 | 0xaf] => end + 3,
        _ => end,
    }
}

/// Whether a number could be what the label before it says.
fn is_labelled(kind: Kind, written: &[u8]) -> bool {
    let digits = written.digit_count();
    match kind {
        Kind::Phone | Kind::EmergencyContact => phone::is_plausible(written),
        Kind::CreditCard => {
            (14..=19).contains(&digits) && digits < written.len() && shape::fits(kind, written)
        }
        Kind::Dob => written.len() == 8 && digits == 8,
        Kind::Password => !written.contains(&b' '),
        Kind::AuthToken => written.len() >= 16 && !written.contains(&b' '),
        Kind::BankAccount | Kind::Iban | Kind::Health | Kind::Npi | Kind::DeviceId => {
            digits <= 32 && shape::is_id_like(written)
        }
        _ => {
            kind.category() == Category::GovernmentIds && digits <= 20 && shape::is_id_like(written)
        }
    }
}

/// Whether a number is convincing as a kind that the sentence only mentions.
fn passes_check(kind: Kind, written: &[u8]) -> bool {
    match kind {
        Kind::Phone => phone::is_convincing(written),
        Kind::CreditCard => shape::fits(kind, written) && ids::luhn(&Compact::new(written)),
        // People say "tax number" and "id" for whichever number their country has.
        Kind::Ssn | Kind::NationalId | Kind::TaxId => {
            ids::is_valid(&[Kind::Ssn, Kind::NationalId, Kind::TaxId], written)
        }
        Kind::Health | Kind::ResidentId => ids::is_valid(&[kind], written),
        Kind::Passport | Kind::License => {
            written.len() <= 16 && written[0].is_ascii_uppercase() && shape::is_id_like(written)
        }
        _ => false,
    }
}

/// A house number, a year of birth, a postcode, a PIN.
#[inline]
fn short_number(text: &[u8], start: usize, run: &Run, evidence: Evidence) -> Option<Match> {
    let end = run.ends[0];
    if evidence == Evidence::Any
        && let Some(found) = street::around(text, start, end)
    {
        return Some(found);
    }
    let is_after_words = is_any(text.before(start), b" :=#") || !text.before(start).is_ascii();
    if end - start < 3 || !is_after_words || is_spaced_letter(text.char_at(end).0) {
        return None;
    }
    if let Some(date_start) = date::start_of_spelled(text, start, end) {
        return date::birth(text, date_start, end);
    }
    let Cue::Label(kind) = cue::before(text, start) else {
        return None;
    };
    let written = &text[start..end];
    let is_one = match kind {
        Kind::Cvv => shape::fits(kind, written),
        Kind::Password => written.len() >= 4 && written.digit_count() == written.len(),
        Kind::Address => street::is_numeric_postcode(written) && evidence == Evidence::Any,
        Kind::Dob => date::is_year(written),
        Kind::Salary => written.len() >= 4 && !date::is_year(written),
        Kind::BankAccount => written.digit_count() == 6,
        _ => false,
    };
    (is_one && !cue::is_quantity(text, end))
        .then(|| Match::certain(start, end, Finding::new(kind, "beside its label")))
}
