//! The schemes' written forms, indexed at compile time by their length and punctuation.

use super::SCHEMES;
use crate::bytes::{self, Classes};
use crate::detect::text::has_shape;

/// What it proves that a valid number has a form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// Nothing, without a word beside it or a column of its like.
    Bare,
    /// Enough, except in a harmless column: other numbers are grouped so too.
    Loose,
    Distinct,
}

/// A range of its scheme's `forms`.
#[derive(Clone, Copy)]
struct Form {
    scheme: u8,
    start: u8,
    end: u8,
    worth: Worth,
}

const CAPACITY: usize = 192;

/// Each form's outline, zero for none, and the forms in the same order.
static INDEX: ([u32; CAPACITY], [Form; CAPACITY]) = {
    let mut outlines = [0; CAPACITY];
    let mut forms = [Form {
        scheme: 0,
        start: 0,
        end: 0,
        worth: Worth::Bare,
    }; CAPACITY];
    let (mut scheme, mut count) = (0, 0);
    while scheme < SCHEMES.len() {
        let text = SCHEMES[scheme].forms.as_bytes();
        let mut start = 0;
        while start < text.len() {
            let worth = match text[start] {
                b'?' => Worth::Bare,
                b'~' => Worth::Loose,
                _ => Worth::Distinct,
            };
            start += !matches!(worth, Worth::Distinct) as usize;
            let mut end = start;
            while end < text.len() && text[end] != b'|' {
                end += 1;
            }
            outlines[count] = outline(text.split_at(end).0.split_at(start).1);
            forms[count] = Form {
                scheme: scheme as u8,
                start: start as u8,
                end: end as u8,
                worth,
            };
            (start, count) = (end + 1, count + 1);
        }
        scheme += 1;
    }
    (outlines, forms)
};

/// A bit for each byte, lowest first, that tells whether it is punctuation, and then a one.
const fn outline(form: &[u8]) -> u32 {
    let (mut bits, mut index) = (1 << form.len(), 0);
    while index < form.len() {
        bits |= (!form[index].is_ascii_alphanumeric() as u32) << index;
        index += 1;
    }
    bits
}

const fn filter_bit(outline: u32) -> usize {
    (outline.wrapping_mul(0x9e37_79b1) >> 20) as usize
}

/// Whether any form may have an outline. Most numbers have no form at all.
static OUTLINED: [u64; 64] = {
    let (mut bits, mut index) = ([0; 64], 0);
    while index < CAPACITY {
        let bit = filter_bit(INDEX.0[index]);
        bits[bit / 64] |= 1 << (bit % 64);
        index += 1;
    }
    bits
};

/// The index of each scheme that has the form of `written`, and that form's worth.
#[inline]
pub fn matching(written: &[u8]) -> impl Iterator<Item = (usize, Worth)> {
    let (outlines, forms) = &INDEX;
    let punctuation = |at| bytes::hits(written, at, |block| !(block.letters() | block.digits()));
    let wanted = match written.len() {
        length @ ..32 => 1 << length | punctuation(0) | punctuation(16) << 16,
        _ => u32::MAX,
    };
    let bit = filter_bit(wanted);
    let count = CAPACITY * (OUTLINED[bit / 64] >> (bit % 64) & 1) as usize;
    (0..count)
        .filter(move |&index| outlines[index] == wanted)
        .filter_map(move |index| {
            let form = forms[index];
            let scheme = usize::from(form.scheme);
            let shape =
                &SCHEMES[scheme].forms.as_bytes()[usize::from(form.start)..usize::from(form.end)];
            has_shape(written, shape).then_some((scheme, form.worth))
        })
}
