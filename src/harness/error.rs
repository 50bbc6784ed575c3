//! Why setup cannot go on.

use std::io;
use std::path::{Path, PathBuf};

/// It quotes no file's content, which may hold secrets.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot find your home folder, as `HOME` is not set")]
    NoHome,
    #[error("cannot {verb} `{}`", path.display())]
    Io {
        verb: &'static str,
        path: PathBuf,
        source: io::Error,
    },
    #[error("`{}` was left alone: {problem}", path.display())]
    Unusable { path: PathBuf, problem: String },
    #[error("`{}` was changed by another program meanwhile", path.display())]
    Raced { path: PathBuf },
}

impl SetupError {
    /// A file that is not as its agent would have it.
    pub fn unusable(path: &Path, problem: impl ToString) -> Self {
        Self::Unusable {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NoHome => "set `HOME`",
            Self::Io { .. } => "check the path's permissions; an agent's sandbox may forbid this",
            Self::Unusable { .. } => "fix the file, then run this again",
            Self::Raced { .. } => "run this again",
        }
    }

    pub(super) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |source| Self::Io { verb, path, source }
    }
}
