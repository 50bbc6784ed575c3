//! Searching short texts sixteen bytes at a time.
//!
//! Cells, words and lines are mostly over before a call to `memchr` has started, and they end at
//! classes of bytes that it cannot name. These searches are inlined, and take any class.

use std::ops::{Range, RangeInclusive};

use wide::u8x16;

const WIDTH: usize = 16;
/// The most that [`append`] copies without a call, if its text has so many bytes left.
pub const SHORT: usize = 2 * WIDTH;

/// Sixteen bytes of a text, or for each whether it passed a test. Tests combine with `|`, `&` and `!`.
pub type Block = u8x16;

/// The tests on a [`Block`].
pub trait Classes: Sized {
    fn is(self, byte: u8) -> Self;
    fn one_of<const COUNT: usize>(self, bytes: &[u8; COUNT]) -> Self;
    fn within(self, range: RangeInclusive<u8>) -> Self;
    fn digits(self) -> Self;
    fn capitals(self) -> Self;
    fn letters(self) -> Self;
    fn non_ascii(self) -> Self;
}

impl Classes for Block {
    #[inline(always)]
    fn is(self, byte: u8) -> Self {
        self.simd_eq(Self::splat(byte))
    }

    #[inline(always)]
    fn one_of<const COUNT: usize>(self, bytes: &[u8; COUNT]) -> Self {
        let mut found = Self::splat(0);
        for &byte in bytes {
            found |= self.is(byte);
        }
        found
    }

    #[inline(always)]
    fn within(self, range: RangeInclusive<u8>) -> Self {
        let offset = self - Self::splat(*range.start());
        offset.simd_eq(offset.min(Self::splat(range.end() - range.start())))
    }

    #[inline(always)]
    fn digits(self) -> Self {
        self.within(b'0'..=b'9')
    }

    #[inline(always)]
    fn capitals(self) -> Self {
        self.within(b'A'..=b'Z')
    }

    #[inline(always)]
    fn letters(self) -> Self {
        (self | Self::splat(0x20)).within(b'a'..=b'z')
    }

    #[inline(always)]
    fn non_ascii(self) -> Self {
        self.within(0x80..=0xff)
    }
}

/// A bit for each of the sixteen bytes from `at`, lowest first, that is there and passes.
#[inline(always)]
pub fn hits(text: &[u8], at: usize, test: impl Fn(Block) -> Block) -> u32 {
    let rest = text.get(at..).unwrap_or_default();
    match rest.first_chunk::<WIDTH>() {
        Some(block) => test(Block::from(*block)).to_bitmask(),
        None => test(Block::from(padded(rest))).to_bitmask() & !(u32::MAX << rest.len()),
    }
}

/// A text shorter than a block, from two loads that overlap.
#[inline(always)]
fn padded(text: &[u8]) -> [u8; WIDTH] {
    let length = text.len();
    let (low, high) = if let (Some(head), Some(tail)) = (text.first_chunk(), text.last_chunk()) {
        let high = u64::from_le_bytes(*tail) >> 8 >> (8 * (15 - length));
        (u64::from_le_bytes(*head), high)
    } else if let (Some(head), Some(tail)) = (text.first_chunk(), text.last_chunk()) {
        let tail = u64::from(u32::from_le_bytes(*tail)) << (8 * (length - 4));
        (u64::from(u32::from_le_bytes(*head)) | tail, 0)
    } else {
        let joined = |low, &byte| low << 8 | u64::from(byte);
        (text.iter().rev().fold(0, joined), 0)
    };
    (u128::from(low) | u128::from(high) << 64).to_le_bytes()
}

/// The first position from `at` whose byte passes.
#[inline(always)]
pub fn find(text: &[u8], mut at: usize, test: impl Fn(Block) -> Block) -> Option<usize> {
    let mut rest = text.get(at..)?;
    while let Some((block, after)) = rest.split_first_chunk::<WIDTH>() {
        let found = test(Block::from(*block)).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        (rest, at) = (after, at + WIDTH);
    }
    let found = test(Block::from(padded(rest))).to_bitmask() | 1 << rest.len();
    let offset = found.trailing_zeros() as usize;
    (offset < rest.len()).then_some(at + offset)
}

/// The end of the run of passing bytes that starts at `at`.
#[inline(always)]
pub fn run_end(text: &[u8], at: usize, test: impl Fn(Block) -> Block) -> usize {
    find(text, at, |block| !test(block)).unwrap_or(text.len().max(at))
}

/// The start of the run of passing bytes that ends `range`.
#[inline(always)]
pub fn run_start(text: &[u8], range: Range<usize>, test: impl Fn(Block) -> Block) -> usize {
    let mut rest = &text[..range.end];
    while let Some((before, block)) = rest.split_last_chunk::<WIDTH>() {
        let others = test(Block::from(*block)).to_bitmask() ^ 0xffff;
        if others != 0 || before.len() <= range.start {
            return range
                .start
                .max(before.len() + (others << 1 | 1).ilog2() as usize);
        }
        rest = before;
    }
    let others = !hits(text, 0, test) & !(u32::MAX << rest.len());
    range.start.max((others << 1 | 1).ilog2() as usize)
}

/// The positions in `range` whose bytes pass.
#[inline(always)]
pub fn positions(
    text: &[u8],
    range: Range<usize>,
    test: impl Fn(Block) -> Block,
) -> impl Iterator<Item = usize> {
    let (mut start, mut found) = (range.start, hits(text, range.start, &test));
    std::iter::from_fn(move || {
        while found == 0 {
            start += WIDTH;
            if start >= range.end {
                return None;
            }
            found = hits(text, start, &test);
        }
        let at = start + found.trailing_zeros() as usize;
        found &= found - 1;
        (at < range.end).then_some(at)
    })
}

/// How many bytes in `range` pass.
#[inline(always)]
pub fn count(text: &[u8], range: Range<usize>, test: impl Fn(Block) -> Block) -> usize {
    let (mut at, mut passing) = (range.start, 0);
    while at < range.end {
        let wanted = !(u32::MAX << WIDTH.min(range.end - at));
        passing += (hits(text, at, &test) & wanted).count_ones() as usize;
        at += WIDTH;
    }
    passing
}

#[inline(always)]
pub fn any(text: &[u8], test: impl Fn(Block) -> Block) -> bool {
    find(text, 0, test).is_some()
}

#[inline(always)]
pub fn all(text: &[u8], test: impl Fn(Block) -> Block) -> bool {
    !any(text, |block| !test(block))
}

#[inline]
pub fn has(text: &[u8], byte: u8) -> bool {
    any(text, |block| block.is(byte))
}

/// `==`, without a call for a short text.
#[inline(always)]
pub fn are_equal(one: &[u8], other: &[u8]) -> bool {
    fn by_ends<const SIZE: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<SIZE>() == other.first_chunk()
            && one.last_chunk::<SIZE>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            8..=16 => by_ends::<8>(one, other),
            4..8 => by_ends::<4>(one, other),
            2..4 => by_ends::<2>(one, other),
            _ => one == other,
        }
}

/// Appends `text[range]`. Copying a fixed size and cutting it back saves a call for a short one.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, text: &[u8], range: Range<usize>) {
    match text[range.start..].first_chunk::<SHORT>() {
        Some(blocks) if range.len() <= blocks.len() => {
            let end = out.len() + range.len();
            out.extend_from_slice(blocks);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[range]),
    }
}

/// The same to the start of `out`, more of which it may overwrite.
#[inline(always)]
pub fn copy(out: &mut [u8], text: &[u8], range: Range<usize>) {
    match (
        out.first_chunk_mut::<SHORT>(),
        text[range.start..].first_chunk(),
    ) {
        (Some(out), Some(blocks)) if range.len() <= SHORT => *out = *blocks,
        _ => out[..range.len()].copy_from_slice(&text[range]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn classes_agree_with_the_standard_library() {
        for byte in 0..=u8::MAX {
            let passes = |test: fn(Block) -> Block| super::any(&[byte], test);
            assert_eq!(passes(Block::digits), byte.is_ascii_digit());
            assert_eq!(passes(Block::capitals), byte.is_ascii_uppercase());
            assert_eq!(passes(Block::letters), byte.is_ascii_alphabetic());
            assert_eq!(passes(Block::non_ascii), !byte.is_ascii());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn searches_agree_with_plain_loops(text in "[a\\x00]{0,4}a{0,40}[ab\\x00]{0,6}", from in 0..50usize, length in 0..50usize, byte in prop::sample::select(b"ab\0")) {
            let text = text.as_bytes();
            let range = from.min(text.len())..(from + length).min(text.len());
            let test = |block: Block| block.is(byte);
            prop_assert_eq!(find(text, from, test), (from..text.len()).find(|&at| text[at] == byte));
            let expected: Vec<_> = range.clone().filter(|&at| text[at] == byte).collect();
            prop_assert_eq!(count(text, range.clone(), test), expected.len());
            prop_assert_eq!(positions(text, range.clone(), test).collect::<Vec<_>>(), expected);
            let other = range.clone().rfind(|&at| text[at] != byte);
            prop_assert_eq!(run_start(text, range.clone(), test), other.map_or(range.start, |at| at + 1));

            let mut copy = vec![b'x'];
            append(&mut copy, text, range.clone());
            prop_assert_eq!(&copy[1..], &text[range.clone()]);
            let mut room = [0; 64];
            super::copy(&mut room, text, range.clone());
            prop_assert_eq!(&room[..range.len()], &copy[1..]);
            let start = &text[..range.len()];
            prop_assert_eq!(are_equal(&copy[1..], start), copy[1..] == *start);
        }
    }
}
