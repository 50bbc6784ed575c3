//! How a word is folded, hashed and looked up. `build.rs` shares this file to lay the tables out.
//!
//! A table holds fingerprints, not strings: it needs no relocation when the process starts, and a
//! lookup reads one cache line. Two words share a fingerprint about once in 10^11 lookups.

pub const PAYLOAD_BITS: u32 = 26;
/// In a column word's payload: the word is a stem, which a case ending may follow.
pub const TAKES_ENDINGS: u32 = 1 << 16;
/// The size of the filter that tells whether any column word starts with some letters.
pub const PREFIX_BITS: usize = 1 << 19;

/// The base letters of U+00C0 to U+017F.
const UNACCENTED: &[u8; 192] = b"aaaaaaaceeeeiiiidnooooo?ouuuuytsaaaaaaaceeeeiiiidnooooo?ouuuuytyaaaaaaccccccccddddeeeeeeeeeegggg\
    gggghhhhiiiiiiiiiiiijjkkkllllllllllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";

/// Drops a letter's case and accent.
#[inline]
pub fn fold(letter: char) -> char {
    match letter {
        '\0'..='\u{bf}' => letter.to_ascii_lowercase(),
        '\u{c0}'..='\u{17f}' => char::from(UNACCENTED[letter as usize - 0xc0]),
        'ё' | 'Ё' => 'е',
        'а'..='я' | '\u{3000}'..='\u{d7ff}' => letter,
        'А'..='Я' => char::from_u32(letter as u32 + 0x20).unwrap_or(letter),
        'ș' | 'Ș' => 's',
        'ț' | 'Ț' => 't',
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}

/// The hash of a word's folded letters, built one letter at a time.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Key(u64);

impl Key {
    pub const EMPTY: Key = Key(0x2545_f491_4f6c_dd1d);

    #[inline]
    pub fn then(self, letter: char) -> Key {
        Key((self.0.rotate_left(23) ^ u64::from(letter)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// Where the search starts in a table of `slots`, a power of two.
    #[inline]
    pub fn slot(self, slots: usize) -> usize {
        (self.0 >> 44) as usize & (slots - 1)
    }

    /// Never zero, which marks an empty slot.
    #[inline]
    pub fn fingerprint(self) -> u64 {
        (self.0 << 20 >> PAYLOAD_BITS) | 1
    }

    #[inline]
    pub fn prefix_bit(self) -> usize {
        self.slot(PREFIX_BITS)
    }

    /// The payload stored with this word.
    #[inline]
    pub fn look_up(self, table: &[u8]) -> Option<u32> {
        let (slots, _) = table.as_chunks::<8>();
        let mut index = self.slot(slots.len());
        loop {
            match u64::from_le_bytes(slots[index]) {
                0 => return None,
                slot if slot >> PAYLOAD_BITS == self.fingerprint() => {
                    return Some(slot as u32 & ((1 << PAYLOAD_BITS) - 1));
                }
                _ => index = (index + 1) & (slots.len() - 1),
            }
        }
    }
}
