//! Private keys, password hashes and the passwords inside URLs and commands.

use crate::detect::text::{Text, is_any, is_digit, placeholder_end};
use crate::detect::{Finding, Kind, Match};

const BEGIN: &[u8] = b"-----BEGIN ";
const END: &[u8] = b"-----END ";

fn header_end(text: &[u8], start: usize) -> Option<usize> {
    let label = start + BEGIN.len();
    let end = text[..text.len().min(label + 40)].skip(label, |byte| {
        byte.is_ascii_uppercase() || is_digit(byte) || byte == b' '
    });
    let is_private =
        text[..end].ends_with(b"PRIVATE KEY") || text[..end].ends_with(b"PRIVATE KEY BLOCK");
    (is_private && text.has_at(end, b"-----")).then_some(end + 5)
}

/// The private key that starts at `start`. One that was cut short runs as far as its lines do.
#[inline]
pub fn key_block(text: &[u8], start: usize) -> Option<Match> {
    if !text.has_at(start, BEGIN) {
        return None;
    }
    let body = header_end(text, start)?;
    let mut end = body;
    while end < text.len()
        && !text.has_at(end, b"-----")
        && (text[end].is_ascii_alphanumeric() || is_any(text[end], b"+/=\\ \t\r\n:,-.()"))
    {
        end += 1;
    }
    if text.has_at(end, END) {
        end = text.skip(end + END.len(), |byte| {
            byte.is_ascii_uppercase() || is_digit(byte) || byte == b' '
        });
        end = text[..text.len().min(end + 5)].skip(end, |byte| byte == b'-');
    } else {
        end = body + text[body..end].trim_ascii_end().len();
    }
    Some(Match::certain(
        start,
        end,
        Finding::new(Kind::PrivateKey, "key block"),
    ))
}

/// A hash in the modular crypt format, such as `$2b$12$…`, or Django's `pbkdf2_sha256$…`.
pub fn password_hash(text: &[u8], dollar: usize) -> Option<Match> {
    const SCHEMES: &str = "1 2 2a 2b 2x 2y 5 6 7 y gy P H S apr1 md5 sha1 wp scrypt argon2i argon2d argon2id pbkdf2 pbkdf2-sha256 pbkdf2-sha512";
    const PREFIXES: &str =
        "pbkdf2_sha256 pbkdf2_sha1 argon2 bcrypt bcrypt_sha256 scrypt SCRAM-SHA-256";
    let is_listed = |list: &str, word: &[u8]| {
        list.as_bytes()
            .split(|&byte| byte == b' ')
            .any(|known| known == word)
    };
    if !text.at(dollar + 1).is_ascii_alphanumeric() {
        return None;
    }
    let near = &text[..text.len().min(dollar + 300)];
    let end = near.skip(dollar, |byte| {
        byte.is_ascii_alphanumeric() || is_any(byte, b"$./+=,:-_")
    });
    let end = text.skip_back(end, 1, |byte| is_any(byte, b",:"));
    if end - dollar < 30 {
        return None;
    }
    let prefix = text.skip_back(dollar, 32, |byte| {
        byte.is_ascii_alphanumeric() || is_any(byte, b"_-")
    });
    let scheme = &text[dollar + 1..near.skip(dollar + 1, |byte| byte != b'$')];
    let start = if is_listed(PREFIXES, &text[prefix..dollar]) {
        prefix
    } else {
        is_listed(SCHEMES, scheme).then_some(dollar)?
    };
    // In /etc/shadow, a colon ends the hash.
    let end = if start == dollar {
        near.skip(dollar, |byte| byte != b':').min(end)
    } else {
        end
    };
    Some(Match::certain(
        start,
        end,
        Finding::new(Kind::Password, "password hash"),
    ))
}

/// The password in the authority of a URL, which starts at `authority`.
pub fn url_password(text: &[u8], authority: usize) -> Option<Match> {
    let near = &text[..text.len().min(authority + 400)];
    let colon = near.skip(authority, |byte| byte > b' ' && !is_any(byte, b":/\"'<>?#"));
    if text.at(colon) != b':' {
        return None;
    }
    let port_end = near.skip(colon + 1, is_digit);
    if port_end > colon + 1 && is_any(text.at(port_end), b"/?#,") {
        return None;
    }
    // People leave `@`, `#` and `/` unescaped in a password, so it runs to the last `@` before the path.
    let is_inside = |byte| byte > b' ' && !is_any(byte, b"\"'`");
    let first_at = near.skip(colon, |byte| is_inside(byte) && byte != b'@');
    let host_end = near.skip(first_at, |byte| is_inside(byte) && !is_any(byte, b"/?,;"));
    let at = first_at + memchr::memrchr(b'@', &text[first_at..host_end])?;
    password(text, colon + 1, at, "password in a URL")
}

/// A password after `user:`, in `curl -u user:password` or Go's `user:password@tcp(host)`.
#[inline]
pub fn around_colon(text: &[u8], colon: usize) -> Option<Match> {
    if text.at(colon + 1) <= b' ' || !text.before(colon).is_ascii_alphanumeric() {
        return None;
    }
    let user = text.skip_back(colon, 64, |byte| byte > b' ' && !is_any(byte, b":\"'="));
    let option = &text[..text.skip_back(user, 2, |byte| is_any(byte, b" \"'="))];
    let end = text[..text.len().min(colon + 128)]
        .skip(colon, |byte| byte > b' ' && !is_any(byte, b"\"'(,"));
    let end = if text.at(end) == b'(' {
        colon + text[colon..end].strip_suffix(b"@tcp")?.len()
    } else {
        // `docker run -u 1000:1000` names a user and a group.
        let is_group = text[colon + 1..end].digit_count() == end - colon - 1
            || text[user..colon] == text[colon + 1..end];
        ((option.ends_with(b" -u") || option.ends_with(b" --user")) && !is_group).then_some(end)?
    };
    password(text, colon + 1, end, "password after a user")
}

fn password(text: &[u8], start: usize, end: usize, rule: &'static str) -> Option<Match> {
    let value = text.get(start..end)?;
    let is_one = !value.iter().all(|&byte| byte == b'*') && !is_reference(value);
    is_one.then(|| Match::certain(start, end, Finding::new(Kind::Password, rule)))
}

/// Stands for a value that is kept elsewhere: `${DB_PASSWORD}`, `{{ token }}`, `<password>`, `%s`, `?`.
pub fn is_reference(value: &[u8]) -> bool {
    let is_variable_name = |name: &[u8]| {
        name.iter()
            .all(|&byte| byte.is_ascii_uppercase() || is_digit(byte) || byte == b'_')
            || name
                .iter()
                .all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    match value {
        [b'$' | b'#' | b'%', b'{' | b'(', ..]
        | [b'{', b'{', ..]
        | [b'{', .., b'}']
        | [b'<', .., b'>']
        | b"%s"
        | b"?"
        | b"..."
        | b"$" => true,
        [b'$' | b':' | b'@', name @ ..] | [b'%', name @ .., b'%'] => is_variable_name(name),
        _ => placeholder_end(value, 0).is_some(),
    }
}

/// An expression, as opposed to a literal: `os.environ["KEY"]`, `self.secret`, `Option<String>`, `&str`.
pub fn is_code(value: &[u8]) -> bool {
    const OBJECTS: &str = "self this os process req request config settings args params options opts env data form user props ctx var local models";
    let is_identifier = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_';
    let first = value.skip(0, is_identifier);
    let chain = value.skip(0, |byte| is_identifier(byte) || is_any(byte, b".:"));
    let is_member = value.at(first) == b'.'
        && OBJECTS
            .as_bytes()
            .split(|&byte| byte == b' ')
            .any(|object| object == &value[..first]);
    let is_call = chain > 0
        && is_any(value.at(chain), b"([")
        && (chain + 1 == value.len() || is_any(value[value.len() - 1], b")]"));
    let is_operator = value.iter().all(|byte| byte.is_ascii_punctuation());
    is_member
        || is_call
        || is_operator
        || (first > 0 && value.has_at(first, b"::"))
        || matches!(
            value,
            b"&str" | b"await" | b"new" | b"Option" | b"ANY" | b"required" | b"optional"
        )
}
