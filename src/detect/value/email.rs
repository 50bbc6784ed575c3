//! Email addresses in any script, and the things with an `@` that are not.

use crate::bytes::{self, Classes};
use crate::detect::lexicon::{self, Traits};
use crate::detect::text::{Text, is_any, is_letter, is_spaced_letter, is_unspaced};
use crate::detect::{Finding, Kind, Match};

/// The address around the `@` at `at`.
pub fn around(text: &[u8], at: usize) -> Option<Match> {
    let end = domain_end(text, at + 1)?;
    let start = mailbox_start(text, at)?;
    let is_remote =
        &text[start..at] == b"git" || (text.at(end) == b':' && is_any(text.at(end + 1), b"/~"));
    // The user of a URL, unless it is an address that was never escaped.
    let is_url_user = text[..start]
        .strip_suffix(b"://")
        .is_some_and(has_login_scheme)
        && !is_any(text.at(end), b":@");
    (!is_remote && !is_url_user)
        .then(|| Match::certain(start, end, Finding::new(Kind::Email, "email")))
}

/// Whether `text` ends in a scheme whose URLs name a user at a host. In `users://ann@example.org` that is an address.
fn has_login_scheme(text: &[u8]) -> bool {
    const SCHEMES: &str = "ssh git http https ftp sftp rsync scp postgres postgresql mysql mariadb mongodb srv redis rediss amqp amqps sqlserver clickhouse abfs abfss wasbs";
    let scheme = &text[text.skip_back(text.len(), 16, |byte| byte.is_ascii_lowercase())..];
    SCHEMES.split(' ').any(|known| known.as_bytes() == scheme)
}

/// Text without spaces runs right up to an address, so a part keeps to the kind of script it starts in.
fn script_of(letter: char) -> fn(char) -> bool {
    if is_unspaced(letter) {
        is_letter
    } else {
        is_spaced_letter
    }
}

fn mailbox_start(text: &[u8], at: usize) -> Option<usize> {
    if text.before(at) == b'"' {
        let opening = text.skip_back(at - 1, 64, |byte| byte != b'"');
        return (text.before(opening) == b'"' && opening < at - 1).then(|| opening - 1);
    }
    let is_symbol = |letter| matches!(letter, '0'..='9' | '.' | '_' | '-' | '+' | '%' | '\'');
    let mut start = bytes::run_start(text, at.saturating_sub(128)..at, |block| {
        block.letters() | block.digits() | block.one_of(b"._-+%'")
    });
    if !text.before(start).is_ascii() {
        let has_letters = text[start..at].iter().any(u8::is_ascii_alphabetic)
            || text[start..at].digit_count() > 4;
        let is_own = if has_letters {
            is_spaced_letter
        } else {
            is_letter
        };
        start = text.skip_chars_back(start, 128, |letter| is_own(letter) || is_symbol(letter));
    }
    // An apostrophe belongs to the address only inside a name such as `o'brien`.
    let is_quote = |&index: &usize| {
        text[index] == b'\''
            && !(text.before(index).is_ascii_alphabetic()
                && text.at(index + 1).is_ascii_alphabetic()
                && !is_any(text.before(index), b"NEbu"))
    };
    start = (start..at)
        .rev()
        .find(is_quote)
        .map_or(start, |quote| quote + 1);
    start = text[..at].skip(start, |byte| is_any(byte, b".-+%"));
    (start < at).then_some(start)
}

fn domain_end(text: &[u8], start: usize) -> Option<usize> {
    let text = &text[..text.len().min(start + 255)];
    let (mut label, mut end) = (start, None);
    loop {
        let mut label_end = bytes::run_end(text, label, |block| {
            block.letters() | block.digits() | block.is(b'-')
        });
        if !text.at(label_end).is_ascii() {
            let is_own = script_of(text.char_at(label).0);
            label_end = text.skip_chars(label_end, |letter| {
                is_own(letter) || matches!(letter, '0'..='9' | '-')
            });
        }
        if label_end == label {
            break;
        }
        let top_end = if text.has_at(label, b"xn--") {
            label_end
        } else {
            text[..label_end].skip_chars(label, is_letter)
        };
        if label > start
            && top_end - label >= 2
            && (top_end == label_end || text[top_end] == b'-' || label_end - top_end > 3)
        {
            end = Some((label, top_end));
        }
        if text.at(label_end) != b'.' {
            break;
        }
        label = label_end + 1;
    }
    let (top, end) = end?;
    let labels = &text[start..top];
    // `pkg@1.2.3.beta` is a version; `logo@2x.png` and `getty@tty1.service` are files.
    let is_version = labels[0].is_ascii_digit()
        && labels
            .split(|&byte| byte == b'.')
            .take(2)
            .all(|label| !label.is_empty() && label.digit_count() == label.len());
    let is_file = !matches!(&text[top..end], b"com" | b"org" | b"net")
        && Traits::of(&text[top..end]).has(lexicon::FILE_EXTENSION);
    let is_named_after_address = || {
        labels
            .windows(5)
            .any(|part| matches!(part, b".com." | b".org." | b".net."))
    };
    (!is_version && (!is_file || is_named_after_address())).then_some(end)
}
