//! The lines that a shell line's other programs print among a client's rows.

use crate::shell::Company;

impl super::Plan {
    /// Whether `line` is known to be another program's. `after_rows` says that whole rows have
    /// been seen, so that their form is known.
    #[inline]
    pub fn is_foreign(&self, line: &[u8], after_rows: bool) -> bool {
        let Company {
            echoed,
            programs,
            files,
        } = &self.company;
        echoed.iter().any(|it| it.as_bytes() == line.trim_ascii())
            || files.iter().any(|name| tells_of_file(line, name))
            || *programs && (is_listing(line) || after_rows && self.cannot_be_row(line))
    }

    /// Whether `line` is neither a row of any result nor the rest of a value with a line break.
    fn cannot_be_row(&self, line: &[u8]) -> bool {
        let fields = memchr::memchr_iter(b',', line).count() + 1;
        let may_have_it = |result: &super::PlannedResult| {
            result.columns.len() == fields && fields > 1 || result.may_print_bare_value()
        };
        memchr::memchr2(b'|', b'\t', line).is_none() && !self.results.iter().any(may_have_it)
    }
}

/// `12 rows.csv`, as `wc` prints, or `==> rows.csv <==`.
fn tells_of_file(line: &[u8], name: &str) -> bool {
    let line = line.strip_suffix(b" <==").unwrap_or(line);
    let Some(before) = line.strip_suffix(name.as_bytes()) else {
        return false;
    };
    let counts = &before[..memchr::memrchr(b' ', before).unwrap_or(0)];
    !counts.is_empty()
        && counts
            .iter()
            .all(|it| it.is_ascii_digit() || b" =>".contains(it))
}

/// A line of `git log` or `ls -l`.
fn is_listing(line: &[u8]) -> bool {
    let fields = [&b"Author: "[..], b"Date:   ", b"Merge: "];
    // A commit's message is indented by four spaces, and has more words than a padded value.
    let is_message = matches!(
        line,
        [b' ', b' ', b' ', b' ', b'A'..=b'Z' | b'a'..=b'z', ..]
    ) && !line.contains(&b'|')
        && line
            .trim_ascii()
            .split(|&byte| byte == b' ')
            .filter(|it| it.first().is_some_and(u8::is_ascii_lowercase))
            .count()
            > 1;
    if is_message || fields.iter().any(|field| line.starts_with(field)) {
        return true;
    }
    let commit = line.strip_prefix(b"commit ");
    let line = commit.unwrap_or(line);
    let word = line.split(|&byte| byte == b' ').next().unwrap_or_default();
    let is_hash = word
        .iter()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_mode = word.len() == 10 && word.iter().all(|byte| b"-dlrwxst".contains(byte));
    let has_subject = (7..=12).contains(&word.len()) && line.len() > word.len() + 1;
    let has_letters = || line[word.len()..].iter().any(u8::is_ascii_lowercase);
    !line.iter().any(|byte| b"|\t@".contains(byte))
        && (is_hash && (commit.is_some() || has_subject && has_letters()) || is_mode)
}
