//! UTF-16, as PowerShell and sqlcmd write it: read as UTF-8, and written back as it came.
//!
//! A library decoder would replace a lone surrogate, and output must equal input. Here one travels
//! as the three bytes that UTF-8 would give it.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Utf16 {
    LittleEndian,
    BigEndian,
}

/// The text of a file in UTF-8, or in UTF-16 as Windows tools save it.
pub fn text_of(bytes: &[u8]) -> String {
    let Some(utf16) = Utf16::detect(bytes) else {
        return String::from_utf8_lossy(bytes).into_owned();
    };
    let mut text = Vec::new();
    utf16.decode(bytes, true, &mut text);
    String::from_utf8_lossy(&text)
        .trim_start_matches('\u{feff}')
        .to_owned()
}

impl Utf16 {
    /// Whether more bytes could change what [`Utf16::detect`] says.
    pub fn is_undecided(start: &[u8]) -> bool {
        match start {
            [] | [_] => true,
            _ => start.len() < 4 && start.contains(&0),
        }
    }

    pub fn detect(start: &[u8]) -> Option<Self> {
        match start {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(Self::LittleEndian),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(Self::BigEndian),
            _ => None,
        }
    }

    /// Decodes the whole characters of `raw`, and returns the bytes used.
    pub fn decode(self, raw: &[u8], ended: bool, out: &mut Vec<u8>) -> usize {
        let unit = |pair: &[u8; 2]| match self {
            Self::LittleEndian => u16::from_le_bytes(*pair),
            Self::BigEndian => u16::from_be_bytes(*pair),
        };
        let mut pairs = raw.as_chunks().0;
        if let [before @ .., last] = pairs
            && !ended
            && (0xd800..0xdc00).contains(&unit(last))
        {
            pairs = before;
        }
        for decoded in char::decode_utf16(pairs.iter().map(unit)) {
            match decoded.map_err(|lone| lone.unpaired_surrogate()) {
                Ok(character) => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                Err(half) => out.extend([
                    0xed,
                    0x80 | (half >> 6) as u8 & 0x3f,
                    0x80 | half as u8 & 0x3f,
                ]),
            }
        }
        pairs.len() * 2
    }

    /// The reverse of [`Utf16::decode`].
    pub fn encode(self, mut text: &[u8], out: &mut Vec<u8>) {
        let mut push = |unit: u16| match self {
            Self::LittleEndian => out.extend(unit.to_le_bytes()),
            Self::BigEndian => out.extend(unit.to_be_bytes()),
        };
        while let Some(chunk) = text.utf8_chunks().next() {
            chunk.valid().encode_utf16().for_each(&mut push);
            text = match &text[chunk.valid().len()..] {
                [0xed, high, low, rest @ ..] => {
                    push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
                    rest
                }
                rest => &rest[chunk.invalid().len()..],
            };
        }
    }
}
