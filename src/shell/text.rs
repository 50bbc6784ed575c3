//! Text with holes: the parts of a word that are not known until the line runs.
//!
//! A hole is one character from a private-use plane, so it survives being split into fields and
//! parsed again by `eval` or `sh -c`, as the real value would.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

const FIRST_HOLE: u32 = 0x10_0000;
const MAX_HOLES: usize = 0xFFFD;

/// What some program prints.
pub const UNKNOWN: &str = "\u{100000}";
/// The standard input of the whole line.
pub const STDIN: &str = "\u{100001}";

/// What a database client prints, or something made from that.
pub const ROWS: &str = "\u{100002}";

#[derive(Debug, PartialEq, Eq)]
pub enum Hole {
    Unknown,
    Stdin,
    /// The content of a file.
    File(PathBuf),
    /// A variable that the line does not set, and its value in the environment.
    Variable(String, Option<Hidden>),
}

/// A value from the environment, which may be a secret.
#[derive(PartialEq, Eq)]
pub struct Hidden(pub String);

impl std::fmt::Debug for Hidden {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("…")
    }
}

#[derive(Debug)]
pub struct Holes(Vec<Hole>);

pub fn is_hole(character: char) -> bool {
    u32::from(character) >= FIRST_HOLE
}

pub fn has_holes(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_hole)
}

/// Outside text, in which nothing can be taken for a hole.
pub fn literal(text: &str) -> String {
    text.replace(is_hole, "\u{fffd}")
}

impl Default for Holes {
    fn default() -> Self {
        Self(vec![Hole::Unknown, Hole::Stdin, Hole::Unknown])
    }
}

impl Holes {
    /// The text that stands for `hole`.
    pub fn add(&mut self, hole: Hole) -> String {
        let index = u32::try_from(self.0.len()).ok();
        let character = index.and_then(|index| char::from_u32(FIRST_HOLE + index));
        match character.filter(|_| self.0.len() < MAX_HOLES) {
            Some(character) => {
                self.0.push(hole);
                character.into()
            }
            None => UNKNOWN.to_owned(),
        }
    }

    pub fn fill<'a>(
        &'a self,
        text: &str,
        mut value: impl FnMut(&'a Hole) -> Cow<'a, str>,
    ) -> String {
        let mut filled = String::with_capacity(text.len());
        for character in text.chars() {
            let index = u32::from(character).checked_sub(FIRST_HOLE);
            match index.and_then(|index| self.0.get(index as usize)) {
                Some(hole) => filled.push_str(&value(hole)),
                None => filled.push(character),
            }
        }
        filled
    }

    /// A word as a person might have written it.
    pub fn shown(&self, word: &str) -> String {
        self.fill(word, |hole| match hole {
            Hole::Variable(name, _) => format!("${name}").into(),
            _ => "$(…)".into(),
        })
    }

    /// The absolute path that `word` names from `directory`. What is unknown of it becomes `*`.
    pub fn path(&self, directory: &Path, word: &str) -> PathBuf {
        let filled = self.fill(word, |hole| match hole {
            Hole::Variable(_, Some(value)) => value.0.as_str().into(),
            _ => "*".into(),
        });
        joined(directory, &filled)
    }
}

/// `path` from `directory`, without `.` and `..`.
pub fn joined(directory: &Path, path: &str) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in directory.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}
