//! What one command does, once its words are known.

use std::borrow::Cow;

use super::arguments::{self, Given};
use super::clients::{self, Client, listed, program_name};
use super::files::MAX_PATH_BYTES;
use super::payload::sql_in_body;
use super::text::{Hole, ROWS, STDIN, UNKNOWN, has_holes, literal};
use super::walk::Walker;
use super::wrappers::{self, Inner};
use super::{Call, rows};

impl Walker<'_> {
    /// Records the command `words`, and gives what it prints.
    pub fn command(&mut self, words: &[String], stdin: &str) -> String {
        let Some((first, arguments)) = words.split_first() else {
            return String::new();
        };
        if !self.spend(words.iter().map(|word| 64 + word.len()).sum()) {
            return UNKNOWN.to_owned();
        }
        let shown = words.iter().map(|word| self.line.holes.shown(word));
        self.line.commands.push(shown.collect());
        arguments.iter().for_each(|argument| self.name(argument));
        // While it runs, its name means the program: `psql() { command psql "$@"; }`.
        if let Some((name, body)) = self.functions.remove_entry(first) {
            let output = self.function(&body, Some(words.to_vec()), stdin);
            self.functions.insert(name, body);
            return output;
        }
        let program = program_name(first);
        self.has_unknown_program |= has_holes(program);
        let tools = self.setting.tools;
        let is_protected = |name: &str| {
            clients::protected(name, tools)
                .is_some_and(|client| client.is_database || !client.names.is_empty())
        };
        if let Some(client) = clients::protected(program, tools) {
            self.call(program, &client, arguments, stdin);
            if is_protected(program) {
                // `curl` may well send rows somewhere and print them as they come back.
                self.may_print(stdin);
                let has_sql = self
                    .line
                    .calls
                    .last()
                    .is_some_and(|call| !call.scripts.is_empty());
                return if client.is_database || has_sql {
                    ROWS
                } else {
                    UNKNOWN
                }
                .to_owned();
            }
        }
        let inner = wrappers::inner(program, arguments, &is_protected);
        if inner.is_empty() {
            self.follow_rows(program, arguments, stdin);
            return self.utility(program, arguments, stdin);
        }
        let each = |inner| self.nested(|walker| walker.wrapped(program, arguments, inner, stdin));
        inner.into_iter().map(each).collect()
    }

    /// Notes what a command may do with the rows that it is given or can find in files.
    fn follow_rows(&mut self, program: &str, arguments: &[String], stdin: &str) {
        if rows::is_blind(program) {
            return;
        }
        let is_given_rows = stdin.contains(ROWS) || arguments.iter().any(|it| it.contains(ROWS));
        self.trimmed |= is_given_rows && !rows::keeps_lines(program);
        let reads_files = !listed("echo printf", program);
        let finds_rows = self.has_rows_in_files && reads_files;
        if is_given_rows && rows::rearranges(program, arguments)
            || finds_rows && rows::is_scripted(program, arguments)
        {
            self.rearranged = true;
        }
        if finds_rows || is_given_rows && listed("read mapfile", program) {
            self.may_print(ROWS);
        }
    }

    fn wrapped(&mut self, wrapper: &str, own: &[String], inner: Inner<'_>, stdin: &str) -> String {
        match inner {
            Inner::Command(words) if wrapper == "xargs" => {
                let options = &own[..own.len() - words.len()];
                self.command(&xargs_command(options, words, stdin), "")
            }
            Inner::Command(words) => {
                // `env NAME=value` and `docker exec -e NAME=value` set variables for `sh -c`.
                let options = own.iter().take(own.len() - words.len());
                for (name, value) in options.filter_map(|word| word.split_once('=')) {
                    self.variables
                        .insert(name.to_owned(), vec![value.to_owned()]);
                }
                self.command(words, stdin)
            }
            Inner::Script(code, _) if wrapper == "eval" => self.script(&code, stdin),
            Inner::Script(code, parameters) => {
                let outer = self.parameters.replace(parameters.to_vec());
                let output = self.subshell(|walker| walker.script(&code, stdin));
                self.parameters = outer;
                output
            }
            Inner::ScriptOnStdin if stdin == STDIN => UNKNOWN.to_owned(),
            Inner::ScriptOnStdin => self.subshell(|walker| walker.script(stdin, UNKNOWN)),
        }
    }

    fn call(&mut self, program: &str, client: &Client, arguments: &[String], stdin: &str) {
        let config = self.setting.tools.get(program);
        let is_known = client.is_database || !client.names.is_empty();
        let mut scripts = Vec::new();
        for given in arguments::read(client, config, arguments) {
            match given {
                _ if !is_known => {}
                Given::Sql(text) => scripts.push(text.to_owned()),
                Given::File(name) => scripts.push(self.content(name, stdin)),
                Given::Stdin => scripts.push(stdin.to_owned()),
                Given::Body(body, path) => {
                    let body = match body.strip_prefix('@') {
                        Some(name) => self.content(name, stdin),
                        None => body.to_owned(),
                    };
                    scripts.extend(self.body_sql(&body, path));
                }
                Given::Output(name) => self.write(self.path(name), UNKNOWN, false),
            }
        }
        // A script that the line has only just written is not on disk yet.
        for script in scripts.clone() {
            for name in crate::sql::files(&script, client.dialect).included {
                scripts.extend(self.files.get(&self.path(name)).cloned());
            }
        }
        self.record_call(program, client, scripts);
    }

    fn body_sql(&self, body: &str, path: Option<&str>) -> Vec<String> {
        let mut files = super::Sql::default();
        let body = self.line.holes.fill(body, |hole| match hole {
            Hole::File(file) => literal(&files.read(file)).into(),
            _ => Cow::from("0"),
        });
        sql_in_body(&body, path)
    }

    pub fn record_call(&mut self, program: &str, client: &Client, scripts: Vec<String>) {
        self.spend(scripts.iter().map(String::len).sum());
        self.line.calls.push(Call {
            program: self.line.holes.shown(program),
            is_database_client: client.is_database,
            dialect: client.dialect,
            scripts,
            directory: self.directory.clone(),
        });
    }
}

/// The command that `xargs` makes of `words` and its input.
fn xargs_command(options: &[String], words: &[String], stdin: &str) -> Vec<String> {
    let input = match stdin.trim() {
        input if input.len() > MAX_PATH_BYTES || input == STDIN => UNKNOWN,
        input => input,
    };
    let mut after = options.iter().skip_while(|word| !word.starts_with("-I"));
    let marker = after.next().and_then(|option| match &option[2..] {
        "" => after.next().map(String::as_str),
        attached => Some(attached),
    });
    match marker.filter(|marker| !marker.is_empty()) {
        Some(marker) => words
            .iter()
            .map(|word| word.replacen(marker, input, 16))
            .collect(),
        None => words.iter().cloned().chain([input.to_owned()]).collect(),
    }
}
