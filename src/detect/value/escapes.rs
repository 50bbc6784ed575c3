//! The escapes that a model reads without effort: JSON's `\u0040`, a URL's `%40`, HTML's `&#64;`.

use crate::detect::text::{Text, is_digit};

pub enum Escaped {
    Char(char),
    /// One byte of a UTF-8 sequence.
    Byte(u8),
}

/// The escape at `index`, and its end.
#[inline]
pub fn at(text: &[u8], index: usize) -> Option<(Escaped, usize)> {
    let code = |range: std::ops::Range<usize>, radix| {
        let digits = text.get(range).filter(|digits| !digits.is_empty())?;
        digits.iter().try_fold(0, |code: u32, &digit| {
            Some(code * radix + char::from(digit).to_digit(radix)?)
        })
    };
    let (letter, end) = match (text[index], text.at(index + 1)) {
        (b'%', _) => {
            return Some((
                Escaped::Byte(code(index + 1..index + 3, 16)? as u8),
                index + 3,
            ));
        }
        (b'\\', b'x') => {
            return Some((
                Escaped::Byte(code(index + 2..index + 4, 16)? as u8),
                index + 4,
            ));
        }
        // Half a surrogate pair is no letter that any rule needs.
        (b'\\', b'u') => (
            char::from_u32(code(index + 2..index + 6, 16)?).unwrap_or(char::REPLACEMENT_CHARACTER),
            index + 6,
        ),
        (b'\\', b'n') => ('\n', index + 2),
        (b'\\', b'r') => ('\r', index + 2),
        (b'\\', b't') => ('\t', index + 2),
        (b'\\', plain @ (b'"' | b'\'' | b'/' | b'\\')) => (char::from(plain), index + 2),
        (b'&', _) => {
            let end = text[..text.len().min(index + 9)].skip(index + 1, |byte| {
                byte.is_ascii_alphanumeric() || byte == b'#'
            });
            let letter = match text.get(index + 1..end).filter(|_| text.at(end) == b';')? {
                [b'#', b'x' | b'X', ..] => char::from_u32(code(index + 3..end, 16)?)?,
                [b'#', ..] => char::from_u32(code(index + 2..end, 10)?)?,
                name => entity(name)?,
            };
            (letter, end + 1)
        }
        _ => return None,
    };
    Some((Escaped::Char(letter), end))
}

fn entity(name: &[u8]) -> Option<char> {
    const ACCENTS: [&[u8]; 9] = [
        b"acute", b"grave", b"uml", b"circ", b"tilde", b"cedil", b"ring", b"slash", b"caron",
    ];
    Some(match name {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" | b"rsquo" => '\'',
        b"nbsp" => ' ',
        b"commat" => '@',
        b"period" => '.',
        b"plus" => '+',
        b"colon" => ':',
        b"equals" => '=',
        b"hyphen" | b"ndash" => '-',
        b"szlig" => 'ß',
        // No rule tells a letter from its accented forms.
        [letter, accent @ ..] if ACCENTS.contains(&accent) => char::from(*letter),
        _ => return None,
    })
}

/// A text without its escapes.
pub struct Decoded {
    pub text: Vec<u8>,
    /// After each escape, its end in the decoded text and in the original.
    shifts: Vec<(usize, usize)>,
}

impl Decoded {
    /// The index in the original of an index between two decoded characters.
    pub fn origin(&self, index: usize) -> usize {
        match self
            .shifts
            .partition_point(|&(decoded, _)| decoded <= index)
            .checked_sub(1)
        {
            Some(last) => self.shifts[last].1 + index - self.shifts[last].0,
            None => index,
        }
    }
}

/// The text without one layer of escapes.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    decode(text).text
}

pub fn decode(text: &[u8]) -> Decoded {
    let mut decoded = Decoded {
        text: Vec::with_capacity(text.len()),
        shifts: Vec::new(),
    };
    let mut copied = 0;
    for index in memchr::memchr3_iter(b'%', b'&', b'\\', text) {
        let Some((escaped, end)) = at(text, index).filter(|_| index >= copied) else {
            continue;
        };
        decoded.text.extend_from_slice(&text[copied..index]);
        match escaped {
            Escaped::Char(letter) => decoded
                .text
                .extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            Escaped::Byte(byte) => decoded.text.push(byte),
        }
        decoded.shifts.push((decoded.text.len(), end));
        copied = end;
    }
    decoded.text.extend_from_slice(&text[copied..]);
    // A form sends a space as `+`. Only between digits can it not be part of an address or a token.
    if text.contains(&b'%') {
        for index in 1..decoded.text.len() {
            if decoded.text[index] == b'+'
                && is_digit(decoded.text[index - 1])
                && is_digit(decoded.text.at(index + 1))
            {
                decoded.text[index] = b' ';
            }
        }
    }
    decoded
}
