//! A scratch home and project, in which the real binary runs with an environment built from nothing.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod agent;
pub mod manual;
pub mod tree;

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use serde_json::Value;
use tempfile::TempDir;

pub const GATE: &str = env!("CARGO_BIN_EXE_gate");

/// The folder of the log and of the list of exports, in a [`Scratch`].
pub const STATE: &str = match cfg!(target_os = "macos") {
    true => "home/Library/Application Support/gate",
    false => "home/.local/state/gate",
};

/// Holds `home/`, `project/` (the working directory) and `bin/` (first on the `PATH`, with `gate`).
pub struct Scratch {
    _folder: TempDir,
    root: PathBuf,
    search_path: String,
}

impl Scratch {
    /// With only the system's programs on the `PATH`, so that no installed agent is found.
    pub fn new() -> Self {
        Self::with_programs("/usr/bin:/bin")
    }

    /// With these folders on the `PATH`.
    pub fn with_programs(search_path: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "project", "bin"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        symlink(GATE, root.join("bin/gate")).unwrap();
        Self {
            _folder: folder,
            search_path: format!("{}/bin:{search_path}", root.display()),
            root,
        }
    }

    /// The absolute form of a path such as `home/.claude`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn config(&self, yaml: impl AsRef<[u8]>) {
        self.write("home/.config/gate/config.yaml", yaml);
    }

    /// Puts a shell script on the `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        // Copied by another process: a file that this one writes can be held open by a neighbouring
        // test's fork, and then fails to start as "text file busy".
        let draft = self.write("draft", format!("#!/bin/sh\n{script}\n"));
        let path = self.path("bin").join(name);
        self.command("cp").arg(draft).arg(&path).run().success();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .env("HOME", self.path("home"))
            .env("PATH", &self.search_path)
            .env("LANG", "C.UTF-8")
            .current_dir(self.path("project"));
        command
    }

    pub fn gate(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.path("bin/gate"));
        command.args(arguments);
        command
    }

    pub fn bash(&self, line: &str) -> Command {
        let mut command = self.command("bash");
        command.args(["-c", line]);
        command
    }

    /// A run's status and output, with this scratch folder's path as `[ROOT]`, for a snapshot.
    pub fn show(&self, ran: &Ran) -> String {
        let Ran {
            code,
            stdout,
            stderr,
            ..
        } = ran;
        format!("exit {code}\n--- stdout\n{stdout}--- stderr\n{stderr}")
            .replace(self.root.to_str().unwrap(), "[ROOT]")
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    /// -1 if a signal killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub stdout_bytes: Vec<u8>,
}

impl Ran {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Both streams, as an agent would see them.
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

pub trait Run {
    /// Runs to the end, with this on stdin.
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran;

    /// Runs to the end, with nothing on stdin.
    fn run(&mut self) -> Ran {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran {
        let mut child = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", self.get_program()));
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = thread::scope(|scope| {
            // The process may rightly end without reading it all.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            stdout_bytes: output.stdout,
        }
    }
}

/// Asserts that none of `hidden` is in `text`, and that all of `kept` is.
#[track_caller]
pub fn assert_masked(text: &str, hidden: &[&str], kept: &[&str]) {
    let leaked: Vec<_> = hidden.iter().filter(|it| text.contains(**it)).collect();
    let lost: Vec<_> = kept.iter().filter(|it| !text.contains(**it)).collect();
    assert!(
        leaked.is_empty() && lost.is_empty(),
        "leaked {leaked:?}, lost {lost:?} in:\n{text}"
    );
}

/// A file of the repository.
pub fn repository_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}
