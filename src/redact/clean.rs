//! Values in which the detector has found nothing. A column repeats its statuses, cities and
//! product names, and each need be searched only once.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 2048;
/// A longer value seldom comes twice.
const LONGEST: usize = 256;
/// A small response is over before the table would pay for itself.
const WARM_UP: usize = 64;

/// Bounded memory of the latest such values. It holds their 64-bit hashes.
#[derive(Default)]
pub struct CleanValues {
    slots: Vec<u64>,
    met: usize,
}

/// A value, and how it is searched.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl CleanValues {
    /// `None` if the value is not worth remembering.
    #[inline(always)]
    pub fn fingerprint(&mut self, value: &[u8], is_harmless: bool) -> Option<Fingerprint> {
        if self.slots.is_empty() {
            self.warm_up();
            return None;
        }
        // The top bit keeps it from passing for an empty slot.
        (value.len() <= LONGEST)
            .then(|| Fingerprint(FxBuildHasher.hash_one(value) ^ u64::from(is_harmless) | 1 << 63))
    }

    #[cold]
    fn warm_up(&mut self) {
        self.met += 1;
        if self.met == WARM_UP {
            self.slots = vec![0; SLOTS];
        }
    }

    #[inline(always)]
    pub fn holds(&self, Fingerprint(hash): Fingerprint) -> bool {
        self.slots[hash as usize % SLOTS] == hash
    }

    #[inline(always)]
    pub fn add(&mut self, Fingerprint(hash): Fingerprint) {
        self.slots[hash as usize % SLOTS] = hash;
    }
}
