//! What a command line will do: the programs it runs, their SQL, and the files it writes.
//!
//! The line is parsed as bash and then walked without running anything. Variables, functions,
//! `echo`, `cat` and here-documents are followed, since that is how SQL reaches a client. A line
//! that cannot be read is protected if it so much as names a protected program.

mod arguments;
mod clients;
mod command;
mod expand;
mod files;
mod limits;
mod payload;
mod rows;
mod scripts;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod utilities;
mod walk;
mod wrappers;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use clients::built_in_programs;
pub use limits::Limit;
pub use payload::sql_in_arguments;
pub use rows::{Company, Rows};
pub use scripts::{MAX_SQL_BYTES, Sql};

use crate::config::Tools;
use crate::sql::Dialect;
use text::Holes;
use walk::Walker;

/// Where a line will run.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub tools: &'a Tools,
    pub directory: &'a Path,
    /// The environment, for paths such as `$TMPDIR/rows.csv` and for SQL kept in a variable.
    pub variable: fn(&str) -> Option<String>,
}

impl<'a> Setting<'a> {
    /// In this process's environment.
    pub fn new(tools: &'a Tools, directory: &'a Path) -> Self {
        Self {
            tools,
            directory,
            variable: |name| std::env::var(name).ok(),
        }
    }
}

/// What was found in one command line.
#[derive(Debug)]
pub struct Line {
    /// Every simple command, without its quotes. One behind `sudo`, `eval` or the like is listed
    /// both with and without that wrapper.
    pub commands: Vec<Vec<String>>,
    /// The calls of protected programs.
    pub calls: Vec<Call>,
    /// Files that may get a program's output. Absolute, without `.` and `..`.
    pub written: Vec<PathBuf>,
    /// Every word that may be a path, in the same form. Wildcards are left as they are.
    pub named: Vec<PathBuf>,
    /// The line is only literal words, joined by `&&`, `||`, `;` and `|`.
    pub plain: bool,
    /// False if some of the line could not be parsed.
    pub understood: bool,
    /// What becomes of the database clients' rows.
    pub rows: Rows,
    company: Company,
    holes: Holes,
}

/// One call of a protected program.
#[derive(Debug)]
pub struct Call {
    pub program: String,
    /// A database client or dump tool, or one of the user's own, as opposed to `curl`.
    pub is_database_client: bool,
    pub dialect: Option<Dialect>,
    /// Texts with holes.
    scripts: Vec<String>,
    directory: PathBuf,
}

impl Line {
    /// Reads a shell command line or script.
    pub fn parse(line: &str, setting: Setting<'_>) -> Result<Self, Limit> {
        if line.len() > limits::MAX_LINE_BYTES {
            return Err(Limit::Length);
        }
        let code = text::literal(line);
        Self::walk(setting, line.to_owned(), move |walker| {
            walker.script(&code, text::STDIN)
        })
    }

    /// Reads a program and its arguments, as they are given to `exec`.
    pub fn of_arguments(
        arguments: &[impl AsRef<str>],
        setting: Setting<'_>,
    ) -> Result<Self, Limit> {
        let words = arguments.iter().map(|word| text::literal(word.as_ref()));
        let words: Vec<String> = words.collect();
        Self::walk(setting, words.join(" "), move |walker| {
            walker.command(&words, text::STDIN)
        })
    }

    fn walk(
        setting: Setting<'_>,
        whole: String,
        start: impl FnOnce(&mut Walker<'_>) -> String + Send + 'static,
    ) -> Result<Self, Limit> {
        let (tools, directory) = (setting.tools.clone(), setting.directory.to_owned());
        let variable = setting.variable;
        limits::in_time(move || {
            let (tools, directory) = (&tools, &*directory);
            Walker::run(
                Setting {
                    tools,
                    directory,
                    variable,
                },
                &whole,
                start,
            )
        })
    }

    pub fn is_protected(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Whether the line runs a program such as `awk`, on whatever it is that it reads.
    pub fn runs_a_script(&self) -> bool {
        let mut commands = self.commands.iter().filter_map(|words| words.split_first());
        commands.any(|(first, rest)| rows::is_scripted(clients::program_name(first), rest))
    }

    /// Whether some command may print what a file holds, as `ls` and `wc` do not.
    pub fn shows_files(&self) -> bool {
        let mut programs = self.commands.iter().filter_map(|words| words.first());
        !self.understood || programs.any(|it| !rows::is_blind(clients::program_name(it)))
    }

    /// The fields that the line's one `cut` keeps.
    pub fn cut_fields(&self) -> Option<Vec<RangeInclusive<usize>>> {
        let mut cuts = self
            .commands
            .iter()
            .filter(|words| words.first().is_some_and(|it| it == "cut"));
        let only = cuts.next().filter(|_| cuts.next().is_none())?;
        rows::cut_fields(only)
    }

    pub fn has_database_client(&self) -> bool {
        self.calls.iter().any(|call| call.is_database_client)
    }
}

/// A test that costs far less than parsing. If it is false, the line is not protected.
pub fn may_be_protected(line: &str, tools: &Tools) -> bool {
    tools.protects_everything() || clients::named_in(line, tools).next().is_some()
}
