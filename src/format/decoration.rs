//! Bytes that terminals and pipes add to output: colour codes, and the line numbers of `cat -n`.
//!
//! They are lifted out before reading and put back after, so no reader has to know of them.

use std::ops::Range;

use memchr::memchr2_iter;

use super::input::count_leading;

const ESCAPE: u8 = 0x1b;
/// Long enough for two 24-bit colours with attributes.
const LONGEST_COLOUR: usize = 48;
const NUMBER_WIDTH: usize = 6;

/// Finds decorations in the consecutive parts of one input.
#[derive(Default)]
pub struct Finder {
    mid_line: bool,
    last_number: u64,
}

impl Finder {
    /// Appends the decorations of `bytes`, and returns how many bytes it is sure about. The rest
    /// must start the next call.
    pub fn find(&mut self, bytes: &[u8], ended: bool, found: &mut Vec<Range<usize>>) -> usize {
        let sure = if ended {
            bytes.len()
        } else {
            self.undecided_from(bytes)
        };
        let bytes = &bytes[..sure];
        for at in memchr2_iter(ESCAPE, b'\t', bytes) {
            found.extend(match bytes[at] {
                ESCAPE => colour(&bytes[at..]).map(|length| at..at + length),
                _ => self.line_number(bytes, at),
            });
        }
        if let Some(&last) = bytes.last() {
            self.mid_line = last != b'\n';
        }
        sure
    }

    /// The number before the tab at `tab`, if it is padded as `cat -n` and `nl` do, or counts on.
    fn line_number(&mut self, bytes: &[u8], tab: usize) -> Option<Range<usize>> {
        let before = &bytes[tab.saturating_sub(2 * NUMBER_WIDTH)..tab];
        let start = tab
            - before
                .iter()
                .rev()
                .take_while(|byte| is_number_part(byte))
                .count();
        if tab - start < NUMBER_WIDTH || !self.starts_line(bytes, start) {
            return None;
        }
        let number: u64 = str::from_utf8(&bytes[start..tab])
            .ok()?
            .trim_start()
            .parse()
            .ok()?;
        let padded = bytes[start] == b' ' && tab - start == NUMBER_WIDTH;
        (padded || number == self.last_number + 1).then(|| {
            self.last_number = number;
            start..tab + 1
        })
    }

    fn starts_line(&self, bytes: &[u8], at: usize) -> bool {
        at.checked_sub(1)
            .map_or(!self.mid_line, |before| bytes[before] == b'\n')
    }

    /// Where a tail begins that more bytes could turn into a decoration.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let tail = bytes.len().saturating_sub(LONGEST_COLOUR);
        let backwards = || bytes[tail..].iter().rev();
        if let Some(escape) = backwards().position(|&byte| byte == ESCAPE) {
            let start = bytes.len() - 1 - escape;
            if bytes[start + 1..]
                .iter()
                .all(|&byte| byte == b'[' || is_parameter(byte))
            {
                return start;
            }
        }
        let digits = backwards().take_while(|byte| is_number_part(byte)).count();
        let start = bytes.len() - digits;
        let may_be_number = digits <= 2 * NUMBER_WIDTH && self.starts_line(bytes, start);
        if may_be_number { start } else { bytes.len() }
    }
}

fn is_number_part(byte: &u8) -> bool {
    *byte == b' ' || byte.is_ascii_digit()
}

fn is_parameter(byte: u8) -> bool {
    byte.is_ascii_digit() || byte == b';' || byte == b':'
}

/// The length of the colour or erase-line code that starts `text`.
fn colour(text: &[u8]) -> Option<usize> {
    let text = &text[..text.len().min(LONGEST_COLOUR)];
    let parameters = text.strip_prefix(b"\x1b[")?;
    let length = count_leading(parameters, is_parameter);
    // Codes have at most three digits; anything longer is content, and gets scanned.
    let short = parameters[..length]
        .split(|byte| !byte.is_ascii_digit())
        .all(|code| code.len() <= 3);
    (short && matches!(parameters.get(length)?, b'm' | b'K')).then_some(length + 3)
}
