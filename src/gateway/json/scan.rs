//! Finds where a JSON value ends, 64 bytes at a time.
//!
//! Rows have a quote every few bytes, and so has a tool's text that is itself JSON, which makes
//! `memchr` as slow as a plain loop. Here each kind of byte becomes a bit mask, as in simdjson.

use wide::u8x64;

const BLOCK: usize = 64;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// Just past the value that begins at `start`.
pub fn value_end(bytes: &[u8], start: usize) -> Option<usize> {
    match bytes.get(start)? {
        b'"' => string_end(bytes, start),
        b'{' | b'[' => container_end(bytes, start),
        _ => {
            let ends = |byte: &u8| matches!(byte, b',' | b'}' | b']' | b'"');
            let mut rest = bytes[start..].iter();
            let length = rest.position(|byte| ends(byte) || byte.is_ascii_whitespace())?;
            (length > 0).then_some(start + length)
        }
    }
}

/// Just past the string that opens at `start`.
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    (bytes.get(start)? == &b'"').then_some(())?;
    let block = blocks(bytes, start + 1).find(|block| block.quotes != 0)?;
    Some(block.past(block.quotes))
}

fn container_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut depth, mut starts_in_string) = (0_usize, false);
    for block in blocks(bytes, start) {
        if starts_in_string && block.quotes == 0 {
            continue;
        }
        // Each bit becomes the parity of the quotes up to it.
        let spread = |bits: u64, shift: u32| bits ^ (bits << shift);
        let quotes = block.quotes ^ u64::from(starts_in_string);
        let in_string = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, spread);
        starts_in_string = in_string >> 63 == 1;
        // This bit is all that tells a bracket from a brace.
        let braces = block.bytes | u8x64::splat(0x20);
        let opening = places(braces, b'{');
        let mut left = (opening | places(braces, b'}')) & !in_string;
        while left != 0 {
            match opening >> left.trailing_zeros() & 1 {
                1 => depth += 1,
                _ if depth == 1 => return Some(block.past(left)),
                _ => depth -= 1,
            }
            left &= left - 1;
        }
    }
    None
}

struct Block {
    start: usize,
    bytes: u8x64,
    /// Those that are not escaped.
    quotes: u64,
}

impl Block {
    /// Just past the first of these places.
    fn past(&self, places: u64) -> usize {
        self.start + places.trailing_zeros() as usize + 1
    }
}

fn blocks(bytes: &[u8], from: usize) -> impl Iterator<Item = Block> {
    let mut first_is_escaped = 0;
    (from..bytes.len()).step_by(BLOCK).map(move |start| {
        let rest = &bytes[start..];
        let bytes = u8x64::from_array(rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        }));
        // The borrow runs through each run of backslashes, and leaves a bit on every other one of
        // them, and on the byte after a run of odd length.
        let backslashes = places(bytes, b'\\');
        let live = backslashes & !first_is_escaped;
        let marks = (live << 1 | ODD_BITS).wrapping_sub(live) ^ ODD_BITS;
        let escaped = marks ^ (backslashes | first_is_escaped);
        first_is_escaped = (marks & backslashes) >> 63;
        Block {
            start,
            bytes,
            quotes: places(bytes, b'"') & !escaped,
        }
    })
}

#[inline]
fn places(bytes: u8x64, wanted: u8) -> u64 {
    bytes.simd_eq(u8x64::splat(wanted)).to_bitmask()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_value_ends_where_its_writer_ended_it(
            texts in prop::collection::vec(r#"([a\\",{}\[\];=é\n]{0,9}(x|\\){0,70}|\\{0,70}){0,4}"#, 3),
            indent in 0..BLOCK,
        ) {
            let nested = json!([{&texts[0]: [texts[1], {}]}, [[]], texts[2]]);
            for value in [json!(texts[0]), json!(texts), nested] {
                let text = format!("{}{value}", " ".repeat(indent));
                let followed = format!("{text},\"]}}");
                prop_assert_eq!(value_end(followed.as_bytes(), indent), Some(text.len()));
                prop_assert_eq!(value_end(&text.as_bytes()[..text.len() - 1], indent), None);
            }
        }
    }
}
