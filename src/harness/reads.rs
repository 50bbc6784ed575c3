//! Masks what an agent's own tools read from a file that a database client wrote.
//!
//! Such a tool shows a part of the file, numbered and cut, in which a row no longer has its header.
//! So the file itself goes through the pipeline, and the tool's view is rebuilt from that.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::event::Event;
use super::written::{Written, WrittenFile};
use crate::config::Policy;
use crate::process::Descriptor;
use crate::redact::{self, Plan, Redactor, Stream};

/// What agents show of a file at most.
const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 256 << 10;
/// How much of its start identifies a line, of which a search may cut off the rest.
const LINE_START: usize = 40;

/// The text to show in place of `output`, if the tool read a remembered file.
pub fn replacement(event: &Event, output: &str) -> Option<String> {
    let (written, path) = (Written::load(), event.file());
    let is_target = |file: &WrittenFile| {
        let path = path.as_deref();
        path.is_some_and(|path| file.is_at(path))
    };
    let is_search = event.input.get("pattern").is_some() || path.is_none();
    let files: Vec<_> = written
        .files()
        .filter(|file| is_target(file) || (is_search && output.contains(file.name())))
        .collect();
    if files.is_empty() {
        return None;
    }
    let masked = || -> Result<_, Box<dyn Error>> {
        let policy = Policy::load()?;
        if !policy.enabled {
            return Ok(None);
        }
        let sql: Vec<_> = files.iter().flat_map(|file| &file.sql).collect();
        let plan = Plan::new(&sql, None, &policy)?;
        let redactor = Redactor::new(&policy, &plan);
        Ok(Some(match &path {
            Some(path) if !is_search => excerpt(&redactor, path, lines_asked(&event.input))?,
            _ => {
                let paths = files.iter().map(|file| match &path {
                    Some(path) if is_target(file) => path.as_path(),
                    _ => &file.path,
                });
                search_results(&redactor, &policy, paths, output)?
            }
        }))
    };
    masked().unwrap_or_else(|error| {
        Some(format!(
            "gate withheld this, as it holds database output: {error}"
        ))
    })
}

/// The lines that a reading tool was asked for, counted from 0.
fn lines_asked(input: &Value) -> Range<usize> {
    let number = |places: &[&str]| {
        let number = places.iter().find_map(|it| input.pointer(it)?.as_u64());
        number.and_then(|number| usize::try_from(number).ok())
    };
    let first = number(&["/offset", "/start_line", "/view_range/0"]).unwrap_or(1);
    let start = first.saturating_sub(1);
    let end = number(&["/end_line", "/view_range/1"]);
    let count = number(&["/limit"]).or(end.map(|end| end.saturating_sub(start)));
    start..start.saturating_add(count.unwrap_or(MOST_LINES))
}

fn excerpt(
    redactor: &Redactor,
    path: &Path,
    lines: Range<usize>,
) -> Result<String, Box<dyn Error>> {
    let mut excerpt = Excerpt {
        lines,
        line: 0,
        text: Vec::new(),
    };
    let ended = redactor.stream(Descriptor(File::open(path)?), Stream::Stdout, &mut excerpt);
    let text = String::from_utf8_lossy(&excerpt.text);
    match ended {
        Ok(_) => Ok(text.into_owned()),
        Err(redact::Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            Ok(format!("{text}(the file goes on)"))
        }
        Err(error) => Err(error.into()),
    }
}

/// Keeps some lines of what is written to it, and closes after them.
struct Excerpt {
    lines: Range<usize>,
    line: usize,
    text: Vec<u8>,
}

impl Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = MOST_BYTES - self.text.len();
        if self.line >= self.lines.end || room == 0 {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let bytes = &bytes[..bytes.len().min(room)];
        let end = memchr::memchr(b'\n', bytes);
        let taken = end.map_or(bytes.len(), |end| end + 1);
        if self.lines.contains(&self.line) {
            self.text.extend_from_slice(&bytes[..taken]);
        }
        self.line += usize::from(end.is_some());
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A search's results, with each line of these files as the pipeline leaves it in its file.
fn search_results<'a>(
    redactor: &Redactor,
    policy: &Policy,
    paths: impl Iterator<Item = &'a Path>,
    output: &str,
) -> Result<String, Box<dyn Error>> {
    fn start(line: &str) -> &[u8] {
        let line = line.trim().as_bytes();
        &line[..line.len().min(LINE_START)]
    }
    let mut files = Vec::new();
    for path in paths.filter(|path| path.is_file()) {
        if fs::metadata(path)?.len() > policy.max_payload_bytes as u64 {
            return Err("the file is too large to search this way; use the shell".into());
        }
        let original = fs::read(path)?;
        let redacted = redactor.document(&original)?.into_bytes();
        files.push([original, redacted].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    }
    let (mut personal, mut masked) = (HashSet::new(), HashMap::new());
    for [original, redacted] in &files {
        let unchanged: HashSet<_> = redacted.lines().collect();
        let changed = original.lines().filter(|line| !unchanged.contains(line));
        personal.extend(changed.map(start).filter(|start| !start.is_empty()));
        // A masked value can have spanned lines, and the rest then no longer pair up.
        if original.lines().count() == redacted.lines().count() {
            masked.extend(original.lines().map(str::trim).zip(redacted.lines()));
        }
    }
    let mut text = String::new();
    for line in output.split_inclusive('\n') {
        // The line may follow a file's name and a line number.
        let starts = line.match_indices([':', '-']).map(|(at, _)| at + 1);
        let mut starts = [0].into_iter().chain(starts);
        match starts.find(|&at| personal.contains(start(&line[at..]))) {
            Some(at) => {
                let withheld = "(withheld by gate; read the file to see this line masked)";
                let shown = masked.get(line[at..].trim()).unwrap_or(&withheld);
                text.extend([&line[..at], shown, "\n"]);
            }
            None => text += line,
        }
    }
    // What is left may hold parts of lines. It is not the query's output, so the SQL does not apply.
    let rest = Redactor::new(policy, &Plan::default()).document(text.as_bytes())?;
    Ok(String::from_utf8_lossy(rest.bytes()).into_owned())
}
