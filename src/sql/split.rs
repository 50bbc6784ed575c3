//! Cuts a script into statements the way the database clients do, and sets their own commands
//! aside: `\G`, psql's backslash commands, SQLite's dot commands, `GO` and `DELIMITER`.
//!
//! The parser's tokenizer cannot do this: it gives up on the whole script at the first oddity.

use memchr::{memchr, memmem};

use super::Dialect;
use super::files::{Files, path_in};
use super::words::{first_word, has_word, is_word_byte, listed};

/// One statement, without its terminator.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub text: &'a str,
    /// The client prints the values in another arrangement than the query's.
    pub reshaped: bool,
}

pub fn statements(script: &str, dialect: Option<Dialect>) -> Vec<Statement<'_>> {
    Splitter::run(script, dialect).statements
}

/// The statements, and the files that the client's own commands name.
pub fn statements_and_files(
    script: &str,
    dialect: Option<Dialect>,
) -> (Vec<Statement<'_>>, Files<'_>) {
    let splitter = Splitter::run(script, dialect);
    (splitter.statements, splitter.files)
}

struct Splitter<'a> {
    script: &'a str,
    dialect: Option<Dialect>,
    delimiter: &'a str,
    position: usize,
    /// Kept, since one long line may hold many commands.
    line_end: usize,
    /// Where the current statement began, once it has more than space and comments.
    start: Option<usize>,
    ended_in_quote: bool,
    statements: Vec<Statement<'a>>,
    files: Files<'a>,
}

impl<'a> Splitter<'a> {
    fn run(script: &'a str, dialect: Option<Dialect>) -> Self {
        let mut splitter = Self {
            script: script.trim_start_matches('\u{feff}'),
            dialect,
            delimiter: ";",
            position: 0,
            line_end: 0,
            start: None,
            ended_in_quote: false,
            statements: Vec::new(),
            files: Files::default(),
        };
        while splitter.position < splitter.script.len() {
            splitter.step();
        }
        splitter.end_statement();
        if splitter.ended_in_quote && dialect.is_none() {
            return Self::run(script, Some(Dialect::Mysql));
        }
        splitter
    }

    fn rest(&self) -> &'a [u8] {
        &self.script.as_bytes()[self.position..]
    }

    /// The rest of the line. The position must be at an ASCII character.
    fn line(&mut self) -> &'a str {
        if self.line_end <= self.position {
            let length = memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
            self.line_end = self.position + length;
        }
        &self.script[self.position..self.line_end]
    }

    fn step(&mut self) {
        let rest = self.rest();
        let before = &self.script.as_bytes()[..self.position];
        let hash_comments = matches!(self.dialect, Some(Dialect::Mysql | Dialect::Bigquery));
        match rest {
            [space, ..] if space.is_ascii_whitespace() => self.position += 1,
            _ if rest.starts_with(self.delimiter.as_bytes()) => {
                let copies_in = self.end_statement().is_some_and(copies_from_stdin);
                self.position += self.delimiter.len();
                if copies_in {
                    self.skip_past(b"\n\\.");
                }
            }
            [b'-', b'-', ..] => self.skip_past(b"\n"),
            [b'#', ..] if hash_comments || self.start.is_none() => self.skip_past(b"\n"),
            [b'/', b'*', ..] => {
                self.position += 2;
                self.skip_past(b"*/");
            }
            [b'\\', ..] => self.backslash_command(),
            [first, ..] if first.is_ascii() && self.line_command(before) => {}
            _ => {
                self.start.get_or_insert(self.position);
                self.skip_token(rest);
            }
        }
    }

    fn skip_token(&mut self, rest: &'a [u8]) {
        let escapes = self.dialect.is_some_and(Dialect::has_backslash_escapes);
        let word = |bytes: &[u8]| bytes.iter().take_while(|byte| is_word_byte(**byte)).count();
        match rest {
            [b'\'' | b'"', ..] => self.skip_quoted(rest[0], escapes),
            [b'`', ..] => self.skip_quoted(b'`', false),
            [b'[', ..] if self.dialect == Some(Dialect::Mssql) => self.skip_quoted(b']', false),
            [b'e' | b'E', b'\'', ..] => {
                self.position += 1;
                self.skip_quoted(b'\'', true);
            }
            [b'$', tag @ ..]
                if tag.get(word(tag)) == Some(&b'$') && self.dialect != Some(Dialect::Mysql) =>
            {
                let opening = &rest[..word(tag) + 2];
                self.position += opening.len();
                self.skip_past(opening);
            }
            _ => self.position += word(rest).max(1),
        }
    }

    fn skip_past(&mut self, end: &[u8]) {
        let rest = self.rest();
        self.position += memmem::find(rest, end).map_or(rest.len(), |at| at + end.len());
    }

    fn skip_quoted(&mut self, quote: u8, escapes: bool) {
        let rest = self.rest();
        let mut index = 1;
        while index < rest.len() && rest[index] != quote {
            index += 1 + usize::from(escapes && rest[index] == b'\\');
        }
        self.ended_in_quote |= index >= rest.len();
        self.position += rest.len().min(index + 1);
    }

    fn end_statement(&mut self) -> Option<&'a str> {
        let text = self.script[self.start.take()?..self.position].trim_end();
        self.push(text);
        Some(text)
    }

    fn push(&mut self, text: &'a str) {
        let reshaped = false;
        self.statements.push(Statement { text, reshaped });
    }

    /// Takes a command that fills a line of its own, if one starts here.
    fn line_command(&mut self, before: &[u8]) -> bool {
        if self.start.is_some() {
            let mut earlier = before.iter().rev().skip_while(|byte| b" \t".contains(byte));
            if earlier.next() != Some(&b'\n') {
                return false;
            }
        } else if !b".:@!sSdDgGtT/".contains(&self.rest()[0]) {
            return false;
        }
        let word = first_word(&self.script[self.position..]);
        let is = |command: &str| word.eq_ignore_ascii_case(command);
        let idle = self.start.is_none();
        let first = self.rest()[0];
        let symbol = first == b'/' || idle && b".:@!".contains(&first);
        if !(symbol || is("go") || idle && listed("source delimiter spool tee", word)) {
            return false;
        }
        let line = self.line();
        let (command, argument) = split_command(line);
        if first == b'/' || is("go") {
            let alone = line.trim() == "/" || command.eq_ignore_ascii_case("go");
            if !alone || !argument.bytes().all(|byte| byte.is_ascii_digit()) {
                return false;
            }
            self.end_statement();
        } else if is("delimiter") && !argument.is_empty() {
            self.delimiter = argument;
        } else if !symbol {
            let command = line.split(';').next().unwrap_or(line);
            match is("source") {
                true => self.include(split_command(command).1),
                false => self.write(split_command(command).1),
            }
            self.position += command.len();
            return true;
        } else if matches!(command, ".read" | ":r" | "!source" | "!load") {
            self.include(argument);
        } else if listed(".output .once .backup .save .clone :out !spool", command) {
            self.write(argument);
        } else if first == b'@' {
            self.include(command.trim_start_matches('@'));
        }
        self.position += line.len();
        true
    }

    fn backslash_command(&mut self) {
        let line = self.line();
        if self.dialect == Some(Dialect::Mysql) && !line.starts_with("\\.")
            || line.starts_with("\\G")
        {
            self.end_statement();
            self.position += 1 + usize::from(self.rest().get(1).is_some_and(u8::is_ascii));
            return;
        }
        self.end_statement();
        // In psql, `\;` joins statements and `\\` goes back to SQL.
        if line.starts_with("\\;") || line.starts_with("\\\\") {
            self.position += 2;
            return;
        }
        if split_command(line).0.eq_ignore_ascii_case("\\copy") {
            self.push(line[1..].trim_end().trim_end_matches(';'));
            self.position += line.len();
            return;
        }
        let own = line[1..].find('\\').map_or(line, |next| &line[..=next]);
        let (command, argument) = split_command(own);
        match command {
            "\\i" | "\\ir" | "\\include" | "\\include_relative" | "\\." => self.include(argument),
            "\\o" | "\\out" | "\\g" | "\\gx"
                if !argument.contains(' ') || argument.contains(['\'', ')']) =>
            {
                self.write(argument);
            }
            "\\crosstabview" => self.push(own),
            "\\gset" | "\\gexec" => {
                if let Some(last) = self.statements.last_mut() {
                    last.reshaped = true;
                }
            }
            // psql would take this for an argument, but an agent that writes it means it to run.
            _ if argument.contains(';') => {
                self.position += command.len();
                let skipped = own[command.len()..].split(';').next().unwrap_or_default();
                if !has_word(skipped, "select") {
                    self.position += skipped.len();
                }
                return;
            }
            _ => {}
        }
        self.position += own.len();
    }

    fn include(&mut self, argument: &'a str) {
        self.files.included.extend(path_in(argument));
    }

    fn write(&mut self, argument: &'a str) {
        self.files.written.extend(path_in(argument));
    }
}

fn split_command(line: &str) -> (&str, &str) {
    const LONGEST_COMMAND: usize = 256;
    let space = line
        .bytes()
        .take(LONGEST_COMMAND)
        .position(|byte| byte.is_ascii_whitespace());
    let (command, argument) = line.split_at(space.unwrap_or(line.len()));
    (command, argument.trim())
}

/// Whether rows of data follow the statement, up to `\.`.
fn copies_from_stdin(statement: &str) -> bool {
    first_word(statement).eq_ignore_ascii_case("copy") && has_word(statement, "stdin")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(script: &str, dialect: Option<Dialect>) -> Vec<&str> {
        let statements = statements(script, dialect);
        statements.iter().map(|statement| statement.text).collect()
    }

    #[test]
    fn client_syntax_separates_statements() {
        let mysql = Some(Dialect::Mysql);
        for (script, dialect) in [
            ("\u{feff}select 1;;\r\n select 2;", None),
            ("-- it's; here\nselect 1; /* ; ' */ select 2", None),
            ("select 1\\G select 2\\G", None),
            ("# it's\nselect 1\\g select 2", mysql),
            ("DELIMITER //\nselect 1//\ndelimiter ;\nselect 2;", mysql),
            ("\\x on\nselect 1 \\gx\n\\echo it's\nselect 2", None),
            ("\\x \\\\ select 1 \\; select 2", None),
            (
                ".mode box\n.headers on\nselect 1;\n.print '\nselect 2",
                None,
            ),
            (":setvar a 1\nselect 1\r\n GO 2\r\nselect 2\ngo", None),
            ("select 1\n/\nselect 2\n/\n", Some(Dialect::Oracle)),
        ] {
            assert_eq!(texts(script, dialect), ["select 1", "select 2"], "{script}");
        }
    }

    #[test]
    fn quoted_text_separates_nothing() {
        for statement in [
            "select ';', \"a;\", `b;`, 'it''s;'",
            "select 'C:\\', E'it\\'s;'",
            "select 'it\\'s;'",
            "do $body$ select 1; $$; $body$",
            "select 4\n/ 2,\ngo as g",
        ] {
            assert_eq!(texts(&format!("{statement}; x"), None), [statement, "x"]);
        }
    }

    #[test]
    fn copied_rows_are_no_statements() {
        let script = "COPY t FROM stdin;\n1\tO'Dwyer; x\n\\.\nselect 1";
        assert_eq!(texts(script, None), ["COPY t FROM stdin", "select 1"]);
    }
}
