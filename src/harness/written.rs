//! The files that database clients have written, so that reading one later is filtered too.
//!
//! An entry is a path and the outline of the query, which says what headerless or renamed columns
//! hold. No content is kept, and no value from the query.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::config::state_directory;
use crate::shell::{Line, Sql};
use crate::sql::outlines;

/// How long a path is kept although no such file exists: its command may not have run yet.
const KEPT_WHILE_MISSING: Duration = Duration::from_secs(24 * 60 * 60);

/// How many of a line's statements are kept, and how many from before. Every command reads the list.
const MOST_STATEMENTS: usize = 32;

/// Programs that show lines of files that they were not given by name.
const SEARCHERS: [&str; 2] = ["grep", "rg"];

/// How many bytes of a file are searched for headers.
const EXPORT_START: u64 = 32 << 10;
const DUMP_START: u64 = 4 << 20;

/// What is known of the remembered files that a line reads.
#[derive(Default)]
pub struct Exports {
    pub sql: Vec<String>,
    pub names: Vec<String>,
    /// The first bytes of each, where its header is.
    pub starts: Vec<Vec<u8>>,
}

/// The remembered files, oldest first.
#[derive(Default)]
pub struct Written(Vec<WrittenFile>);

#[derive(Serialize, Deserialize)]
pub struct WrittenFile {
    /// Absolute. A `*` stands for a part that only running the command would show.
    pub path: PathBuf,
    pub sql: Vec<String>,
    noted: SystemTime,
}

impl Written {
    pub fn load() -> Self {
        Self(Self::stores().flat_map(|store| read(&store)).collect())
    }

    /// Where the list is kept, then where it is kept if home is read-only.
    pub fn stores() -> impl Iterator<Item = PathBuf> {
        let spare = format!("gate-{}-written.jsonl", rustix::process::getuid().as_raw());
        let usual = state_directory().map(|folder| folder.join("written.jsonl"));
        usual.into_iter().chain([std::env::temp_dir().join(spare)])
    }

    /// Adds the files that a line with this SQL is about to write.
    pub fn remember(line: &Line, sql: &Sql) {
        let paths = &[&line.written[..], &sql.written].concat();
        if paths.is_empty() {
            return;
        }
        let sql: Vec<_> = sql
            .scripts
            .iter()
            .flat_map(|script| outlines(script, sql.dialect))
            .take(MOST_STATEMENTS)
            .collect();
        // A full disk must not stop the query, whose own output is filtered either way.
        let _ = Self::stores().any(|store| add(&store, paths, &sql).is_ok());
    }

    /// A quick test that is true whenever [`read_by`](Self::read_by) could find something.
    pub fn may_be_read_by(&self, text: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let is_named = |file: &WrittenFile| file.is_pattern() || text.contains(file.name());
        text.contains(['*', '?', '\\'])
            || SEARCHERS.iter().any(|name| text.contains(name))
            || self.0.iter().any(is_named)
    }

    /// The remembered files that a line may show; `None` if there is no such file.
    pub fn read_by(&self, line: &Line, directory: &Path) -> Option<Exports> {
        // An unknown value is also a `*`, and would make every variable a mention of every file.
        let mut words = line.commands.iter().flatten();
        let has_bare_glob = words.any(|word| word == "*" || word.ends_with("/*"));
        let named = line
            .named
            .iter()
            .filter(|path| has_bare_glob || !path.ends_with("*"));
        let searched: Vec<_> = line
            .commands
            .iter()
            .flat_map(|words| searched_by(words, directory))
            .collect();
        let is_read = |file: &&WrittenFile| {
            let is_meant = |path: &PathBuf| {
                file.is_at(path) || matches(path, &file.path) && file.path.exists()
            };
            let is_inside = |folder: &PathBuf| file.path.starts_with(folder) && file.path.exists();
            named.clone().any(is_meant) || searched.iter().any(is_inside)
        };
        let read: Vec<_> = self.0.iter().filter(is_read).collect();
        let start_of = |file: &&WrittenFile| {
            let path = named
                .clone()
                .find(|path| file.is_at(path) && path.is_file());
            // A dump has no query, and a header before each of its tables.
            let length = if file.sql.is_empty() {
                DUMP_START
            } else {
                EXPORT_START
            };
            start(path.unwrap_or(&file.path), length)
        };
        (!read.is_empty()).then(|| Exports {
            sql: read.iter().flat_map(|file| file.sql.clone()).collect(),
            names: read.iter().map(|file| file.name().to_owned()).collect(),
            starts: read
                .iter()
                .take(MOST_STATEMENTS)
                .filter_map(start_of)
                .collect(),
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &WrittenFile> {
        self.0.iter()
    }
}

impl WrittenFile {
    /// Whether the absolute `path` leads to this file.
    pub fn is_at(&self, path: &Path) -> bool {
        if self.name() == "*" {
            return self.was_just_made(path);
        }
        let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
        let has_its_name = path
            .file_name()
            .is_some_and(|name| matches(self.name(), name));
        // Codex does not tell a hook where a command runs, so either path may be misplaced.
        has_its_name
            && identity(path)
                .zip(identity(&self.path))
                .is_none_or(|(it, ours)| it == ours)
    }

    pub fn name(&self) -> &str {
        let name = self.path.file_name().and_then(|name| name.to_str());
        name.unwrap_or_default()
    }

    fn is_pattern(&self) -> bool {
        self.name().contains('*')
    }

    /// For `> "$(mktemp)"`, which could be any file: one made just after the line was seen.
    fn was_just_made(&self, path: &Path) -> bool {
        const CLOCK_STEP: Duration = Duration::from_millis(20);
        const TIME_TO_APPROVE: Duration = Duration::from_secs(120);
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let made = file.and_then(|file| file.created().or(file.modified()).ok());
        made.is_some_and(|made| {
            (self.noted - CLOCK_STEP..self.noted + TIME_TO_APPROVE).contains(&made)
        })
    }

    fn is_stale(&self) -> bool {
        let is_old = self
            .noted
            .elapsed()
            .is_ok_and(|age| age > KEPT_WHILE_MISSING);
        is_old && !self.path.exists()
    }
}

fn matches(pattern: impl AsRef<OsStr>, text: impl AsRef<OsStr>) -> bool {
    WildMatch::new(&pattern.as_ref().to_string_lossy()).matches(&text.as_ref().to_string_lossy())
}

/// The folders that a command searches whole.
fn searched_by(words: &[String], directory: &Path) -> Vec<PathBuf> {
    let Some((program, arguments)) = words.split_first() else {
        return Vec::new();
    };
    let program = program.rsplit('/').next().unwrap_or_default();
    let recurses = |word: &String| match word.strip_prefix("--") {
        Some(long) => long.ends_with("recursive"),
        None => word.starts_with('-') && word.contains(['r', 'R']),
    };
    let is_search = match program.ends_with("grep") {
        true => arguments.iter().any(recurses),
        false => SEARCHERS.contains(&program),
    };
    if !is_search {
        return Vec::new();
    }
    let places = arguments
        .iter()
        .flat_map(|word| directory.join(word).canonicalize());
    let places: Vec<_> = places.collect();
    if places.is_empty() {
        vec![directory.to_owned()]
    } else {
        places
    }
}

fn start(path: &Path, length: u64) -> Option<Vec<u8>> {
    // Reading a pipe would take its content from the command.
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn read(store: &Path) -> Vec<WrittenFile> {
    let text = fs::read_to_string(store).unwrap_or_default();
    let entries = text.lines().map(serde_json::from_str);
    entries.filter_map(Result::ok).collect()
}

fn add(store: &Path, paths: &[PathBuf], sql: &[String]) -> io::Result<()> {
    let folder = store.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    // Agents run hooks side by side. Readers need no lock, as the list is replaced whole.
    let lock = File::open(folder)?;
    lock.lock()?;
    let mut files = read(store);
    files.retain(|file| !file.is_stale());
    for path in paths {
        let mut sql = sql.to_vec();
        if let Some(index) = files.iter().position(|file| file.path == *path) {
            // The line may append, so the earlier queries still describe a part of the file.
            let mut earlier = files.remove(index).sql;
            earlier.retain(|query| !sql.contains(query));
            sql.splice(
                ..0,
                earlier.split_off(earlier.len().saturating_sub(MOST_STATEMENTS)),
            );
        }
        let (path, noted) = (path.clone(), SystemTime::now());
        files.push(WrittenFile { path, sql, noted });
    }
    let mut text = Vec::new();
    for file in &files {
        serde_json::to_writer(&mut text, file)?;
        text.push(b'\n');
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&text)?;
    draft.persist(store)?;
    Ok(())
}
