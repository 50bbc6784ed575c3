//! Judges a column whose name says nothing by its first values.
//!
//! One number in ten passes a checksum by chance, and many a town has a person's name. A column
//! whose values nearly all do so is another matter.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::ids::{self, SCHEMES};
use super::shape::is_blank;
use super::text::{Compact, Text};
use super::value::{bank, person, phone, street};
use super::{Finding, Kind};

/// Something that a column's values may all be.
struct Theory {
    finding: Finding,
    /// Distinct values that must bear it out.
    proofs: u8,
    /// The least share of the values that must, in percent.
    share: usize,
}

const fn theory(kind: Kind, rule: &'static str, proofs: u8, share: usize) -> Theory {
    Theory {
        finding: Finding::new(kind, rule),
        proofs,
        share,
    }
}

/// In the order of `Profile::evidence`. The id schemes follow them.
const THEORIES: [Theory; 5] = [
    theory(Kind::Name, "column of names", 3, 55),
    theory(Kind::Address, "column of streets", 2, 50),
    theory(Kind::Address, "column of postcodes", 3, 85),
    theory(Kind::CreditCard, "column of cards", 4, 85),
    theory(Kind::Phone, "column of phones", 4, 85),
];
const COUNT: usize = THEORIES.len() + SCHEMES.len();

/// Evidence on one column.
#[derive(Debug)]
pub struct Profile {
    observed: usize,
    /// Hashes of the distinct values: a repeated value is no new evidence.
    distinct: [u32; Self::WINDOW],
    distinct_count: usize,
    /// Distinct values that no theory would mask.
    strangers: usize,
    support: [u8; COUNT],
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            observed: 0,
            distinct: [0; Self::WINDOW],
            distinct_count: 0,
            strangers: 0,
            support: [0; COUNT],
        }
    }
}

impl Profile {
    pub const WINDOW: usize = 32;
    /// So many values that fit no theory, with none that does, settle the matter early.
    const STRANGERS: usize = 4;

    /// Takes the column's next value. True if it would be masked should the column prove personal.
    pub fn observe(&mut self, value: &[u8]) -> bool {
        let value = value.trim_ascii();
        let is_open = !self.is_settled();
        self.observed += 1;
        if is_blank(value) {
            return false;
        }
        let (evidence, is_candidate) = Self::evidence(value);
        let hash = FxBuildHasher.hash_one(value) as u32;
        if is_open && !self.distinct[..self.distinct_count].contains(&hash) {
            self.distinct[self.distinct_count] = hash;
            self.distinct_count += 1;
            self.strangers += usize::from(!is_candidate);
            for (index, support) in self.support.iter_mut().enumerate() {
                *support += (evidence >> index & 1) as u8;
            }
        }
        is_candidate
    }

    /// One bit for each theory that the value bears out, and whether it has the shape of any.
    fn evidence(value: &[u8]) -> (u128, bool) {
        if value.len() > 120 {
            return (0, false);
        }
        let digits = value.digit_count();
        if digits == 0 {
            let is_listed = person::is_listed_name(value);
            return (
                u128::from(is_listed),
                is_listed || person::could_be_name(value),
            );
        }
        let compact = Compact::new(value);
        let is_number = digits >= 4
            && value
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b" -./()+".contains(byte));
        let shapes = [
            false,
            street::starts_with_street(value),
            street::is_lettered_postcode(value),
            is_number && bank::is_card_of_any_issuer(&compact),
            is_number && phone::is_national(value),
        ];
        let schemes = if is_number { ids::supported(value) } else { 0 };
        let evidence = shapes
            .into_iter()
            .rev()
            .fold(schemes, |bits, holds| bits << 1 | u128::from(holds));
        // An id with a typing error in it is as personal as its neighbours.
        let is_id_sized =
            is_number && (8..=19).contains(&digits) && super::shape::is_id_like(value);
        (
            evidence,
            evidence != 0 || is_id_sized || street::is_address_like(value),
        )
    }

    /// Whether more values would not change the verdict.
    pub fn is_settled(&self) -> bool {
        let is_hopeless =
            self.strangers >= Self::STRANGERS && self.strangers == self.distinct_count;
        self.observed >= Self::WINDOW || is_hopeless
    }

    /// The verdict on the values so far.
    pub fn verdict(&self) -> Option<Finding> {
        self.best(|theory, support| support >= theory.proofs)
    }

    /// The verdict in records that are people's, where less will do for names: the lists know few
    /// of them, but every value must have a name's shape.
    pub fn verdict_among_people(&self) -> Option<Finding> {
        let listed = usize::from(self.support[0]);
        let are_names = self.strangers == 0
            && listed > usize::from(self.distinct_count > 2)
            && listed * 4 >= self.distinct_count;
        self.verdict().or(are_names.then_some(THEORIES[0].finding))
    }

    /// The theory that stands so far, however few the values.
    pub fn suspicion(&self) -> Option<Finding> {
        self.best(|_, support| support > 0)
    }

    fn best(&self, is_enough: impl Fn(&Theory, u8) -> bool) -> Option<Finding> {
        let schemes = SCHEMES
            .iter()
            .map(|scheme| theory(scheme.kind, scheme.name, 4, 85));
        let standing = THEORIES
            .into_iter()
            .chain(schemes)
            .zip(self.support)
            .filter(|(theory, support)| {
                is_enough(theory, *support)
                    && usize::from(*support) * 100 >= theory.share * self.distinct_count
            });
        // Of equals the last wins, so a checksum outranks a phone's shape.
        standing
            .max_by_key(|&(_, support)| support)
            .map(|(theory, _)| theory.finding)
    }
}
