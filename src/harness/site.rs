//! The places that setup works on: the user's home, the project, and gate itself.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::SetupError;
use crate::config::home_directory;

/// Whose settings a change goes into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    /// Yours, for every project
    #[default]
    #[value(name = "global", alias = "user")]
    User,
    /// This project's
    Project,
}

/// One user in one project.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub home: PathBuf,
    /// The working directory.
    pub directory: PathBuf,
    /// The root of the repository that holds `directory`, or else `directory`.
    pub project: PathBuf,
    /// gate's absolute path, as it should be written into settings.
    pub gate: PathBuf,
    pub environment: HashMap<OsString, OsString>,
}

impl Site {
    /// The site of this process.
    pub fn current() -> Result<Self, SetupError> {
        Self::at_home(home_directory().ok_or(SetupError::NoHome)?)
    }

    /// The site of a hook, which must work without a home. No file can lie below its stand-in.
    pub(super) fn of_hook(directory: &Path) -> Result<Self, SetupError> {
        let home = home_directory().unwrap_or("/dev/null".into());
        Ok(Self::at_home(home)?.working_in(directory))
    }

    fn at_home(home: PathBuf) -> Result<Self, SetupError> {
        let unreadable = |path: &str, source| SetupError::Io {
            verb: "find",
            path: path.into(),
            source,
        };
        let mut site = Self {
            home,
            directory: PathBuf::new(),
            project: PathBuf::new(),
            gate: env::current_exe()
                .and_then(|path| path.canonicalize())
                .map_err(|error| unreadable("gate", error))?,
            environment: env::vars_os().collect(),
        };
        // A package manager's link outlives an upgrade; the versioned file behind it does not.
        let called_as = env::args_os().next().map(PathBuf::from);
        let spellings = called_as.filter(|path| path.is_absolute()).into_iter();
        if let Some(link) = spellings
            .chain(site.find_program("gate"))
            .find(|path| path.ends_with("gate") && site.is_gate(path))
        {
            site.gate = link;
        }
        let directory = env::current_dir().map_err(|error| unreadable(".", error))?;
        Ok(site.working_in(&directory))
    }

    /// The same user, in the project that holds `directory`.
    pub fn working_in(mut self, directory: &Path) -> Self {
        // A home kept under version control is not a project.
        let is_root = |folder: &&Path| *folder != self.home && folder.join(".git").exists();
        let root = directory.ancestors().find(is_root);
        self.directory = directory.components().collect();
        self.project = root.unwrap_or(directory).components().collect();
        self
    }

    /// The value of an environment variable, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.environment.get(OsStr::new(name))?;
        (!value.is_empty()).then(|| value.into())
    }

    /// The folder of the files that `gate init` makes for gate's own use.
    pub fn data_folder(&self) -> PathBuf {
        self.home.join(".local/share/gate")
    }

    /// Where a program is on the `PATH`, or `name` itself if that is the path of a file.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        if name.contains('/') {
            return Some(PathBuf::from(name)).filter(|path| path.is_file());
        }
        env::split_paths(&self.variable("PATH")?)
            .map(|folder| folder.join(name))
            .find(|path| path.is_absolute() && path.is_file())
    }

    /// Whether `path`, which need not exist, lies in the project once its links are followed. A
    /// cloned link can lead to any file of the user's.
    pub fn project_holds(&self, path: &Path) -> bool {
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
        let resolved = existing.and_then(|it| it.canonicalize().ok());
        let both = resolved.zip(self.project.canonicalize().ok());
        both.is_some_and(|(path, project)| path.starts_with(project))
    }

    /// Whether `path` leads to this gate.
    pub fn is_gate(&self, path: &Path) -> bool {
        matches!((path.canonicalize(), self.gate.canonicalize()), (Ok(it), Ok(gate)) if it == gate)
    }
}

/// Whether a program is called `gate`, or what this copy of gate has been renamed to.
pub fn is_named_gate(program: &str) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default();
    name == "gate" || env::current_exe().is_ok_and(|own| own.file_name() == Some(name))
}
