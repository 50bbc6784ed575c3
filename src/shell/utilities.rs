//! What the common utilities print and write, as far as their words tell.

use std::path::PathBuf;

use super::clients::listed;
use super::expand::unescape;
use super::files::MAX_PATH_BYTES;
use super::text::{ROWS, STDIN, UNKNOWN, literal};
use super::walk::Walker;
use super::{rows, wrappers};

impl Walker<'_> {
    /// The commands that carry text to a client, or move files and the working directory.
    pub fn utility(&mut self, program: &str, arguments: &[String], stdin: &str) -> String {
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
                    // No shell gets there, and each later word would cost a path of that length.
                    self.spend(usize::MAX);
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
