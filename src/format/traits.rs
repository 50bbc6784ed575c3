//! One cheap pass over a line or value, which tells the readers that need not look at it.

use crate::bytes::{Block, Classes};

/// The classes of bytes that some text holds.
#[derive(Clone, Copy)]
pub struct Traits(u8);

const OPENER: u8 = 1;
const DELIMITER: u8 = 2;
const COMMA: u8 = 4;
const COLON: u8 = 8;
const EQUALS: u8 = 16;
const LAYOUT: u8 = 32;
const BOX: u8 = 64;
const SPACE: u8 = 128;

const OPENERS: &[u8; 5] = b"{[(\"'";

static CLASSES: [u8; 256] = {
    let members: [(&[u8], u8); 8] = [
        (OPENERS, OPENER),
        (b"\t|\0\x1f", DELIMITER),
        (b",;", COMMA),
        (b":", COLON),
        (b"=", EQUALS),
        (b"\n\r<\x1b", LAYOUT),
        (b"\xe2", BOX),
        (b" ", SPACE),
    ];
    let (mut classes, mut class) = ([0; 256], 0);
    while class < members.len() {
        let mut member = 0;
        while member < members[class].0.len() {
            classes[members[class].0[member] as usize] = members[class].1;
            member += 1;
        }
        class += 1;
    }
    classes
};

impl Traits {
    #[inline]
    pub fn of(text: &[u8]) -> Self {
        Self(
            text.iter()
                .fold(0, |traits, &byte| traits | CLASSES[usize::from(byte)]),
        )
    }

    pub fn has_opener(self) -> bool {
        self.0 & OPENER != 0
    }

    pub fn has_delimiter(self) -> bool {
        self.0 & (DELIMITER | COMMA) != 0
    }

    pub fn may_have_bars(self) -> bool {
        self.0 & (DELIMITER | BOX) != 0
    }

    pub fn may_have_field(self) -> bool {
        self.0 & (COLON | EQUALS) != 0
    }
}

/// The bytes at which JSON may start.
#[inline(always)]
pub fn openers(block: Block) -> Block {
    block.one_of(OPENERS)
}

/// Whether a value may be a document of its own. If not, reading it would give one run of text.
#[inline]
pub fn may_hold_structure(value: &[u8]) -> bool {
    if value.len() < 6 {
        return false;
    }
    let traits = Traits::of(value).0;
    let may_be_field = || {
        traits & (COLON | EQUALS) != 0
            && traits & (SPACE | EQUALS) != 0
            && !value[0].is_ascii_digit()
    };
    traits & (OPENER | DELIMITER | LAYOUT) != 0 || may_be_field()
}
