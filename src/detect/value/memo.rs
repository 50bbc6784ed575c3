//! Remembers what a few bytes of context meant, since logs repeat their keys line after line.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 256;

/// The latest results of one pure function, by the 64-bit hash of its input.
pub struct Memo<T>([Cell<Option<(u64, T)>>; SLOTS]);

impl<T: Copy> Memo<T> {
    pub const fn new() -> Self {
        Self([const { Cell::new(None) }; SLOTS])
    }

    #[inline]
    pub fn get(&self, input: &[u8], compute: impl FnOnce(&[u8]) -> T) -> T {
        let hash = FxBuildHasher.hash_one(input);
        let slot = &self.0[hash as usize % SLOTS];
        match slot.get() {
            Some((known, result)) if known == hash => result,
            _ => {
                let result = compute(input);
                slot.set(Some((hash, result)));
                result
            }
        }
    }
}
