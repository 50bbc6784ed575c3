//! Gathers the SQL of a line, reading the files that hold some of it.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::text::{Hole, joined};
use super::{Company, Line, Rows};
use crate::format::utf16::text_of;
use crate::sql::{self, Dialect};

/// How much SQL is read from a line's files, and from its standard input.
pub const MAX_SQL_BYTES: usize = 8 << 20;
const MAX_MATCHES: usize = 100_000;
const MAX_INCLUDED_FILES: usize = 256;

/// A fuzzer's lines may name any path, and must not get to read the machine's files.
#[allow(unexpected_cfgs, reason = "fuzzers set it")]
const READS_FILES: bool = !cfg!(fuzzing);

/// Stands in the SQL for a shell value that is not known, so that the statement still parses.
const UNKNOWN_VALUE: &str = "expanded";

/// The SQL that a line gives to its clients.
#[derive(Default, Debug)]
pub struct Sql {
    /// In the order in which they run.
    pub scripts: Vec<String>,
    /// The dialect, if the clients agree on one.
    pub dialect: Option<Dialect>,
    /// A client takes SQL from the standard input of the whole line.
    pub reads_stdin: bool,
    /// The files that the SQL itself writes, with `\copy`, `.output` and the like.
    pub written: Vec<PathBuf>,
    /// There was more than [`MAX_SQL_BYTES`], and the rest was not read.
    pub is_cut_short: bool,
    pub rows: Rows,
    pub company: Company,
    bytes_read: usize,
    included: Vec<PathBuf>,
}

impl Line {
    /// Reads the line's SQL. A file that cannot be read is the client's to complain of.
    pub fn sql(&self) -> Sql {
        let mut sql = Sql {
            rows: self.rows,
            company: self.company.clone(),
            ..Sql::default()
        };
        let mut dialects = self.calls.iter().filter_map(|call| call.dialect);
        sql.dialect = dialects
            .next()
            .filter(|first| dialects.all(|other| other == *first));
        for call in &self.calls {
            for script in &call.scripts {
                let script = self.holes.fill(script, |hole| match hole {
                    Hole::File(path) => {
                        let texts = matching(path).into_iter().map(|file| sql.read(&file));
                        Vec::from_iter(texts).join("\n;").into()
                    }
                    Hole::Variable(_, Some(value)) => Cow::from(&value.0),
                    Hole::Stdin => {
                        sql.reads_stdin = true;
                        "".into()
                    }
                    Hole::Variable(..) | Hole::Unknown => UNKNOWN_VALUE.into(),
                });
                if script.trim() != UNKNOWN_VALUE {
                    sql.add(script, &call.directory);
                }
            }
        }
        sql
    }
}

impl Sql {
    /// Adds a script that runs in `directory`, after the files that it includes.
    pub fn add(&mut self, script: String, directory: &Path) {
        let files = sql::files(&script, self.dialect);
        let written = files.written.iter().map(|path| joined(directory, path));
        self.written.extend(written);
        for included in files.included {
            let path = joined(directory, included);
            if !self.included.contains(&path) && self.included.len() < MAX_INCLUDED_FILES {
                let text = self.read(&path);
                self.included.push(path);
                self.add(text, directory);
            }
        }
        if !script.trim().is_empty() {
            self.scripts.push(script);
        }
    }

    pub(super) fn read(&mut self, path: &Path) -> String {
        // Reading a pipe or a device would take its content from the client, or never end.
        if !READS_FILES || !path.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return String::new();
        }
        let room = MAX_SQL_BYTES.saturating_sub(self.bytes_read);
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(room as u64 + 1).read_to_end(&mut bytes));
        self.is_cut_short |= read.is_ok_and(|length| length > room);
        bytes.truncate(room);
        self.bytes_read += bytes.len();
        text_of(&bytes)
    }
}

/// The files that `pattern` stands for, in the shell's order. A class such as `[0-9]` is taken for
/// any character.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    if !READS_FILES || pattern.exists() {
        return vec![pattern.to_owned()];
    }
    let step = |folders: Vec<PathBuf>, part: &std::ffi::OsStr| -> Vec<PathBuf> {
        let text = part.to_string_lossy();
        if !text.contains(['*', '?', '[']) {
            return folders.iter().map(|folder| folder.join(part)).collect();
        }
        let outside_classes: Vec<&str> = text.split(['[', ']']).step_by(2).collect();
        let glob = WildMatch::new(&outside_classes.join("?"));
        let entries = folders
            .iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten();
        let fitting = entries.filter(|entry| glob.matches(&entry.file_name().to_string_lossy()));
        fitting
            .map(|entry| entry.path())
            .take(MAX_MATCHES)
            .collect()
    };
    let mut files = pattern.iter().fold(vec![PathBuf::new()], step);
    files.sort();
    files
}
