//! Masks what an agent's own tools read from a file that a database client wrote.
//!
//! Such a tool shows a part of the file, numbered and cut, in which a row no longer has its header.
//! So the file itself goes through the pipeline, and the tool's view is rebuilt from that.

use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::event::{Event, first_text};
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
    let (written, directory) = (Written::load(), event.directory());
    let path = first_text(
        &event.input,
        &["file_path", "filePath", "path", "absolute_path"],
    );
    let path = path.map(|path| directory.join(path));
    // A link leads to the file as well.
    let path = path.map(|path| path.canonicalize().unwrap_or(path));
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

/// A search's results, less the lines of these files that hold personal data.
fn search_results<'a>(
    redactor: &Redactor,
    policy: &Policy,
    paths: impl Iterator<Item = &'a Path>,
    output: &str,
) -> Result<String, Box<dyn Error>> {
    let start = |line: &[u8]| {
        let line = line.trim_ascii();
        line[..line.len().min(LINE_START)].to_vec()
    };
    let mut personal = HashSet::new();
    for path in paths.filter(|path| path.is_file()) {
        if fs::metadata(path)?.len() > policy.max_payload_bytes as u64 {
            return Err("the file is too large to search this way; use the shell".into());
        }
        let original = fs::read(path)?;
        let redacted = redactor.document(&original)?;
        let unchanged: HashSet<_> = redacted.bytes().split(|&byte| byte == b'\n').collect();
        let lines = original.split(|&byte| byte == b'\n');
        personal.extend(lines.filter(|line| !unchanged.contains(line)).map(start));
    }
    personal.remove(&Vec::new());
    let mut text = String::new();
    for line in output.split_inclusive('\n') {
        // The line may follow a file's name and a line number.
        let starts = line.match_indices([':', '-']).map(|(at, _)| at + 1);
        let mut starts = [0].into_iter().chain(starts);
        match starts.find(|&at| personal.contains(&start(&line.as_bytes()[at..]))) {
            Some(at) => {
                text += &line[..at];
                text += "(withheld by gate; read the file to see this line masked)\n";
            }
            None => text += line,
        }
    }
    // What is left may hold parts of lines.
    Ok(String::from_utf8_lossy(redactor.document(text.as_bytes())?.bytes()).into_owned())
}
