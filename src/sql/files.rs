//! The files that a script runs and writes.

use super::words::{first_word, listed};
use super::{Dialect, split};

/// The files that a script names, as it names them.
#[derive(Default, Debug, PartialEq, Eq)]
pub struct Files<'a> {
    /// Scripts to run: `\i`, `.read`, `source`, `:r` and `@`.
    pub included: Vec<&'a str>,
    /// Where results go: `\o`, `\copy`, `.output`, `tee`, `spool`, `COPY … TO`, `INTO OUTFILE`.
    pub written: Vec<&'a str>,
}

pub fn files(script: &str, dialect: Option<Dialect>) -> Files<'_> {
    let (statements, mut files) = split::statements_and_files(script, dialect);
    let exports = statements.iter().filter_map(|it| export_target(it.text));
    files.written.extend(exports);
    files
}

/// The file that a statement writes its rows to.
fn export_target(statement: &str) -> Option<&str> {
    let is_copy = listed("copy vacuum export", first_word(statement));
    if !is_copy && !listed("select with", first_word(statement)) {
        return None;
    }
    let keywords = if is_copy {
        "to into database"
    } else {
        "outfile dumpfile"
    };
    let mut chunks = statement.split_whitespace().rev();
    let keyword = chunks.find(|chunk| listed(keywords, chunk.trim_start_matches(')')))?;
    let end = keyword.as_ptr().addr() - statement.as_ptr().addr() + keyword.len();
    let rest = statement[end..].trim_start();
    match rest.strip_prefix(['\'', '"']) {
        Some(quoted) => quoted.split(['\'', '"']).next(),
        None => rest
            .split_whitespace()
            .next()
            .filter(|name| !listed("stdout pstdout program", name)),
    }
}

/// The file in a client command's argument: what is quoted, or else the last word.
pub(super) fn path_in(argument: &str) -> Option<&str> {
    let argument = argument.trim_end_matches(';');
    let path = match argument.split(['\'', '"']).nth(1) {
        Some(quoted) => quoted,
        None => argument.split_whitespace().next_back()?,
    };
    let is_file = !argument.starts_with('|') && !path.ends_with(')') && !listed("off stdout", path);
    is_file.then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_files_are_listed() {
        let script = "\\o a\nselect 1 \\g (format=csv) b\n\\o\n.once -x 'c d'\n.output stdout\ntee e;\n\
            spool f\n\\copy (select 1) to g csv\ncopy t TO 'h i'; copy t to stdout; \
            select 1 into outfile 'j' from t";
        let written = ["a", "b", "c d", "e", "f", "g", "h i", "j"];
        assert_eq!(files(script, None).written, written);
    }

    #[test]
    fn included_files_are_listed() {
        let script = "\\i a.sql\n.read 'b c.sql'\nsource d.sql; select 1;\n:r e.sql\n@f.sql\n";
        let files = ["a.sql", "b c.sql", "d.sql", "e.sql", "f.sql"];
        assert_eq!(super::files(script, None).included, files);
        assert_eq!(
            Vec::from_iter(split::statements(script, None).iter().map(|it| it.text)),
            ["select 1"]
        );
    }
}
