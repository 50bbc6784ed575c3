//! Reading a cell through its escapes, and escaping what replaces it.

use std::borrow::Cow;

use super::{Cell, Quoting};
use crate::bytes::{self, Classes};

/// A cell's value, with the way back to its bytes.
#[derive(Default)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    /// For each escape, the offsets just after it in the value and in the cell.
    marks: Vec<(usize, usize)>,
}

impl Decoded {
    pub fn fill(&mut self, raw: &[u8], quoting: Quoting) {
        self.bytes.clear();
        self.marks.clear();
        let Some(openers) = quoting.escape_openers() else {
            return self.bytes.extend_from_slice(raw);
        };
        // No escape is shorter than what it stands for, and the slack takes whole blocks.
        self.bytes.resize(raw.len() + bytes::SHORT, 0);
        let (value, marks) = (self.bytes.as_mut_slice(), &mut self.marks);
        let (mut at, mut length) = (0, 0);
        while let Some(next) = bytes::find(raw, at, |block| block.one_of(&openers)) {
            bytes::copy(&mut value[length..], raw, at..next);
            length += next - at;
            let Some((meaning, escape_length)) = unescape(&raw[next..], quoting) else {
                value[length] = raw[next];
                (at, length) = (next + 1, length + 1);
                continue;
            };
            if meaning.is_ascii() {
                value[length] = meaning as u8;
                length += 1;
            } else {
                length += meaning.encode_utf8(&mut value[length..]).len();
            }
            at = next + escape_length;
            marks.push((length, at));
        }
        self.bytes.truncate(length);
        self.bytes.extend_from_slice(&raw[at..]);
    }

    /// Maps offsets in the value, given in rising order, to offsets in the cell.
    pub fn locator(&self) -> impl FnMut(usize) -> usize {
        let (mut ahead, mut passed) = (self.marks.as_slice(), (0, 0));
        move |offset| {
            while let [mark, rest @ ..] = ahead
                && mark.0 <= offset
            {
                (passed, ahead) = (*mark, rest);
            }
            passed.1 + offset.saturating_sub(passed.0)
        }
    }
}

impl Cell {
    /// The value with its escapes undone.
    #[inline]
    pub fn value<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.escaped {
            return Cow::Borrowed(self.of(bytes));
        }
        let mut decoded = Decoded::default();
        decoded.fill(self.of(bytes), self.quoting);
        Cow::Owned(decoded.bytes)
    }
}

impl Quoting {
    /// Whether the cell may need quotes once it holds a placeholder.
    #[inline]
    pub fn is_unquoted_literal(self) -> bool {
        matches!(
            self,
            Self::Bare(_) | Self::SqlBare | Self::Yaml | Self::MaybeYaml
        )
    }

    /// What must be written for `byte` in a replacement, if not itself.
    pub fn escape(self, byte: u8) -> Option<&'static [u8]> {
        Some(match (self, byte) {
            (Self::Field(delimiter), _) if byte == delimiter => b"_",
            (Self::Backslash(_), b'\\') => br"\\",
            (Self::Backslash(b'"'), b'"') => br#"\""#,
            (Self::Backslash(b'\''), b'\'') => br"\'",
            (Self::Doubled(b'"'), b'"') => br#""""#,
            (Self::Doubled(b'\''), b'\'') => b"''",
            (Self::Latex, b'_') => br"\_",
            (Self::Latex, b'&') => br"\&",
            (Self::Markup, b'&') => b"&amp;",
            (Self::Markup, b'<') => b"&lt;",
            (Self::Markup, b'>') => b"&gt;",
            (Self::Markup, b'"') => b"&quot;",
            (Self::Markup, b'\'') => b"&#39;",
            _ => return None,
        })
    }

    /// The bytes that an escape may start with.
    #[inline]
    fn escape_openers(self) -> Option<[u8; 2]> {
        match self {
            Self::Backslash(b'\'') => Some(*b"\\'"),
            Self::Backslash(_) | Self::Latex => Some([b'\\'; 2]),
            Self::Doubled(quote) => Some([quote; 2]),
            Self::Markup => Some(*b"&<"),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn next_escape(self, raw: &[u8], from: usize) -> Option<usize> {
        let openers = self.escape_openers()?;
        bytes::find(raw, from, |block| block.one_of(&openers))
    }
}

/// The meaning and length of the escape that starts `raw`.
#[inline(always)]
fn unescape(raw: &[u8], quoting: Quoting) -> Option<(char, usize)> {
    match raw {
        _ if quoting == Quoting::Latex => latex(raw),
        [b'\\', same @ (b'"' | b'\'' | b'\\' | b'/' | b'`'), ..] => Some((char::from(*same), 2)),
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', ..] => backslash(raw),
        [b'&', ..] => entity(raw),
        [b'<', ..] => line_break_tag(raw),
        [quote, again, ..] if quote == again => Some((char::from(*quote), 2)),
        _ => None,
    }
}

#[inline(never)]
fn backslash(raw: &[u8]) -> Option<(char, usize)> {
    let code = |length: usize| Some((char::from_u32(number(raw.get(2..length)?, 16)?)?, length));
    match *raw.get(1)? {
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'b' => Some(('\u{8}', 2)),
        b'f' => Some(('\u{c}', 2)),
        b'x' => code(4),
        b'U' => code(10),
        b'u' => code(6).or_else(|| surrogates(raw)),
        _ => None,
    }
}

#[inline(never)]
fn latex(raw: &[u8]) -> Option<(char, usize)> {
    const COMMANDS: [(&[u8], char); 7] = [
        (br"\\", '\n'),
        (br"\^{}", '^'),
        (br"\~{}", '~'),
        (br"\textbar{}", '|'),
        (br"\textless{}", '<'),
        (br"\textgreater{}", '>'),
        (br"\textbackslash{}", '\\'),
    ];
    match COMMANDS.iter().find(|(name, _)| raw.starts_with(name)) {
        Some((name, meaning)) => Some((*meaning, name.len())),
        None => (raw.get(1).filter(|it| b"#$%&_{}".contains(it))).map(|&it| (char::from(it), 2)),
    }
}

/// A lone half reads as U+FFFD, so that its digits do not join the next word.
fn surrogates(raw: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::try_from(number(digits, 16)?).ok()
    };
    match char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()? {
        Ok(pair) => Some((pair, 12)),
        Err(_) => Some((char::REPLACEMENT_CHARACTER, 6)),
    }
}

fn entity(raw: &[u8]) -> Option<(char, usize)> {
    let end = raw.iter().take(10).position(|&byte| byte == b';')?;
    let meaning = match &raw[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        b"nbsp" => ' ',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((meaning, end + 1))
}

/// `<br>` in any spelling, with the newline that psql puts after it.
fn line_break_tag(raw: &[u8]) -> Option<(char, usize)> {
    let tag = [&b"<br>"[..], b"<br/>", b"<br />"]
        .into_iter()
        .find(|tag| super::input::starts_with_ignoring_case(raw, tag))?;
    let newline = raw.get(tag.len()) == Some(&b'\n');
    Some(('\n', tag.len() + usize::from(newline)))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(raw: &str, quoting: Quoting) -> Decoded {
        let mut decoded = Decoded::default();
        decoded.fill(raw.as_bytes(), quoting);
        decoded
    }

    #[test]
    fn undoes_each_family_of_escapes() {
        for (raw, quoting, value) in [
            (
                r"a\u00e1\n\ud83d\ude00\q",
                Quoting::Backslash(b'"'),
                "aá\n😀\\q",
            ),
            (r"\ud83dx\", Quoting::Backslash(b'"'), "\u{fffd}x\\"),
            (r"O\'D O''D \xe9", Quoting::Backslash(b'\''), "O'D O'D é"),
            (r#"say ""hi"""#, Quoting::Doubled(b'"'), r#"say "hi""#),
            ("a&#64;b&amp;&x<BR />\nc", Quoting::Markup, "a@b&&x\nc"),
        ] {
            assert_eq!(decode(raw, quoting).bytes, value.as_bytes(), "{raw}");
        }
    }

    #[test]
    fn offsets_lead_back_past_whole_escapes() {
        let decoded = decode(r"\u00e1b\nc", Quoting::Backslash(b'"'));
        assert_eq!([0, 2, 3, 4, 5].map(decoded.locator()), [0, 6, 7, 9, 10]);
    }
}
