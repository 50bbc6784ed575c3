//! The files of a line: redirections, what each file holds by now, and the paths that it names.

use std::path::PathBuf;

use brush_parser::ast::{IoFileRedirectKind, IoFileRedirectTarget, IoRedirect};

use super::text::{Hole, ROWS, UNKNOWN, has_holes};
use super::walk::Walker;

pub const MAX_PATH_BYTES: usize = 4096;

/// Where a command's input comes from and its output goes.
pub struct Streams {
    pub stdin: String,
    /// Files, and whether each is appended to.
    targets: Vec<(PathBuf, bool)>,
}

impl Streams {
    pub fn new(stdin: &str) -> Self {
        Self {
            stdin: stdin.to_owned(),
            targets: Vec::new(),
        }
    }
}

impl Walker<'_> {
    pub fn redirect(&mut self, redirect: &IoRedirect, streams: &mut Streams) {
        use IoFileRedirectKind::{Append, DuplicateInput, Read};
        self.line.plain = false;
        let (word, appends) = match redirect {
            IoRedirect::HereDocument(_, document) => {
                streams.stdin = match document.requires_expansion {
                    true => self.document(&document.doc.value),
                    false => document.doc.value.clone(),
                };
                return;
            }
            IoRedirect::HereString(_, word) => {
                streams.stdin = self.word(&word.value) + "\n";
                return;
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                let output = self.subshell(|walker| walker.list(&inner.list, UNKNOWN));
                if matches!(kind, Read) {
                    streams.stdin = output;
                }
                return;
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_))
            | IoRedirect::File(_, DuplicateInput, _) => return,
            IoRedirect::File(_, Read, IoFileRedirectTarget::Filename(word)) => {
                let name = self.word(&word.value);
                self.name(&name);
                streams.stdin = self.content(&name, &streams.stdin);
                return;
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word))
                if word
                    .value
                    .bytes()
                    .all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                return;
            }
            IoRedirect::File(
                descriptor,
                kind,
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word),
            ) => {
                if descriptor.is_some_and(|descriptor| descriptor != 1) {
                    let name = self.word(&word.value);
                    return self.write(self.path(&name), UNKNOWN, true);
                }
                (word, matches!(kind, Append))
            }
            IoRedirect::OutputAndError(word, appends) => (word, *appends),
        };
        let name = self.word(&word.value);
        streams.targets.push((self.path(&name), appends));
    }

    /// Sends `output` where `streams` says, and returns what is left for the next stage.
    pub fn deliver(&mut self, output: String, streams: Streams) -> String {
        if streams.targets.is_empty() {
            return output;
        }
        for (path, appends) in streams.targets {
            self.write(path, &output, appends);
        }
        String::new()
    }

    pub fn write(&mut self, path: PathBuf, content: &str, appends: bool) {
        self.line.named.push(path.clone());
        let is_stream = path.starts_with("/dev") || path.starts_with("/proc");
        if is_stream && !path.ends_with("null") {
            self.may_print(content);
        }
        self.has_rows_in_files |= !is_stream && content.contains(ROWS);
        // Text that stands in the line itself is no program's output.
        if has_holes(content) {
            self.line.written.push(path.clone());
        }
        let earlier = if appends {
            self.file(path.clone())
        } else {
            String::new()
        };
        if self.spend(earlier.len() + content.len()) && path != std::path::Path::new("/dev/null") {
            self.files.insert(path, earlier + content);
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
