//! What one command does, once its words are known.

use std::borrow::Cow;
use std::path::PathBuf;

use super::arguments::{self, Given};
use super::clients::{self, Client, listed, program_name};
use super::expand::unescape;
use super::payload::sql_in_body;
use super::text::{Hole, ROWS, STDIN, UNKNOWN, has_holes, literal};
use super::walk::Walker;
use super::wrappers::{self, Inner};
use super::{Call, rows};

const MAX_PATH_BYTES: usize = 4096;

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

    /// The commands that carry text to a client, or move files and the working directory.
    fn utility(&mut self, program: &str, arguments: &[String], stdin: &str) -> String {
        let is_operand = |word: &&String| !word.starts_with('-') || word.len() == 1;
        let operands: Vec<&String> = arguments.iter().filter(is_operand).collect();
        match (program, &operands[..]) {
            ("echo", _) => {
                let is_option = |word: &&String| listed("-e -n -en -ne -E", word);
                let words = arguments.iter().skip_while(is_option).map(String::as_str);
                // Some shells' `echo` reads escapes unasked.
                words.collect::<Vec<_>>().join(" ").replace("\\n", "\n") + "\n"
            }
            ("printf", _) => printf(arguments),
            ("cat", [_, ..]) => operands.iter().map(|n| self.content(n, stdin)).collect(),
            ("cat" | "tee", _) => {
                let appends = arguments.iter().any(|word| listed("-a --append", word));
                for name in operands {
                    self.write(self.path(name), stdin, appends);
                }
                stdin.to_owned()
            }
            ("cd" | "pushd", [target]) => {
                let directory = self.path(target);
                if directory.as_os_str().len() >= MAX_PATH_BYTES {
                    return self.give_up();
                }
                self.directory = directory;
                String::new()
            }
            ("pwd", _) => literal(&self.directory.to_string_lossy()),
            ("which" | "command" | "type", [name]) => (*name).clone(),
            ("true" | "false" | ":" | "set" | "export" | "local" | "sleep" | "mkdir" | "[", _) => {
                String::new()
            }
            ("read" | "mapfile", _) => {
                for name in operands {
                    self.variables.insert(name.clone(), vec![stdin.to_owned()]);
                }
                String::new()
            }
            ("trap", [code, ..]) => self.script(code, UNKNOWN),
            ("alias", _) => {
                let bodies = operands.iter().filter_map(|word| word.split_once('='));
                bodies.map(|(_, code)| self.script(code, UNKNOWN)).collect()
            }
            ("cp" | "mv" | "ln" | "install" | "rsync", [sources @ .., target]) => {
                let target = self.path(target);
                for source in sources {
                    let content = self.content(source, stdin);
                    let name = self.path(source).file_name().map(PathBuf::from);
                    let is_folder = sources.len() > 1 || target.is_dir();
                    let file = name.filter(|_| is_folder).map(|name| target.join(name));
                    self.write(file.unwrap_or_else(|| target.clone()), &content, false);
                }
                String::new()
            }
            ("gzip" | "bzip2" | "xz" | "zstd", [_, ..]) => {
                let ending = match program {
                    "gzip" => "gz",
                    "bzip2" => "bz2",
                    "zstd" => "zst",
                    other => other,
                };
                for name in operands {
                    self.write(self.path(&format!("{name}.{ending}")), UNKNOWN, false);
                }
                UNKNOWN.to_owned()
            }
            // A script that the line has written is as good as a part of it.
            (_, [name, ..]) if listed(wrappers::SHELLS, program) || listed("source .", program) => {
                match self.files.get(&self.path(name)).cloned() {
                    Some(code) => self.script(&code, stdin),
                    None => UNKNOWN.to_owned(),
                }
            }
            _ if rows::is_blind(program) => UNKNOWN.to_owned(),
            // A filter such as `sed` or `envsubst` mostly leaves the SQL that it is given.
            _ => {
                let files = operands.iter().filter(|name| name.ends_with(".sql"));
                let mut output: String = files.map(|name| self.content(name, stdin)).collect();
                if output.is_empty() && stdin != STDIN && stdin != UNKNOWN && stdin != ROWS {
                    output += stdin;
                }
                if !output.is_empty() {
                    output += "\n;";
                }
                let has_rows = stdin.contains(ROWS) || arguments.iter().any(|it| it.contains(ROWS));
                output + if has_rows { ROWS } else { UNKNOWN }
            }
        }
    }

    pub fn path(&self, word: &str) -> PathBuf {
        self.line.holes.path(&self.directory, word)
    }

    /// Notes the paths that an argument may hold: itself, a value after `=`, or words of code.
    pub fn name(&mut self, argument: &str) {
        let is_separator = |c: char| c.is_whitespace() || "=@'\"(),;<>|".contains(c);
        let parts = argument
            .split(is_separator)
            .filter(|part| part.contains(['.', '/']));
        for word in parts.chain([argument]) {
            let may_be_path =
                !word.is_empty() && word.len() < MAX_PATH_BYTES && word != UNKNOWN && word != ROWS;
            if may_be_path && !word.starts_with('-') && self.spend(self.directory.as_os_str().len())
            {
                self.line.named.push(self.path(word));
            }
        }
    }

    /// What reading the file `name` gives.
    pub fn content(&mut self, name: &str, stdin: &str) -> String {
        match name {
            "-" | "/dev/stdin" | "/dev/fd/0" => stdin.to_owned(),
            _ => {
                let path = self.path(name);
                // What is unknown of a name becomes `*`, but is no wildcard of the user's.
                let stars = |text: &str| text.matches('*').count();
                let is_known = stars(&path.to_string_lossy()) == stars(name);
                match is_known || self.files.contains_key(&path) {
                    true => self.file(path),
                    false => UNKNOWN.to_owned(),
                }
            }
        }
    }

    pub fn file(&mut self, path: PathBuf) -> String {
        match self.files.get(&path).cloned() {
            Some(content) if self.spend(content.len()) => content,
            _ => self.line.holes.add(Hole::File(path)),
        }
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

fn printf(arguments: &[String]) -> String {
    let arguments = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((format, values)) = arguments.split_first() else {
        return String::new();
    };
    let format = unescape(format);
    let mut values = values.iter().peekable();
    let mut output = String::new();
    // The format is used again until the values run out.
    loop {
        let (mut rest, mut used) = (&*format, false);
        while let Some((text, after)) = rest.split_once('%') {
            output += text;
            let after = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+.".contains(c));
            used |= !after.starts_with('%');
            output += match after.starts_with('%') {
                true => "%",
                false => values.next().map_or("", String::as_str),
            };
            rest = after.get(1..).unwrap_or_default();
        }
        output += rest;
        if !used || values.peek().is_none() || output.len() > super::MAX_SQL_BYTES {
            return output;
        }
    }
}
