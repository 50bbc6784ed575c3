//! Remembers what a few bytes of context meant, since logs repeat their keys line after line,
//! and servers theirs in each response.

use std::cell::{Cell, OnceCell};
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 256;

/// The latest results of one pure function, by the 64-bit hash of its input. The slots are made on
/// first use, since thread-local data is copied into every process as it starts.
pub struct Memo<T>(OnceCell<Box<[Slot<T>; SLOTS]>>);

type Slot<T> = Cell<Option<(u64, T)>>;

impl<T: Copy> Memo<T> {
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }

    #[inline]
    pub fn get<I: Hash + Copy>(&self, input: I, compute: impl FnOnce(I) -> T) -> T {
        let hash = FxBuildHasher.hash_one(input);
        let slots = self
            .0
            .get_or_init(|| Box::new([const { Cell::new(None) }; SLOTS]));
        let slot = &slots[hash as usize % SLOTS];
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
