//! One file's change, and how it reaches the disk: whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use super::SetupError;

pub const PRIVATE: u32 = 0o600;
/// How the name of a file begins until it is whole.
pub const DRAFT: &str = ".gate-draft-";

pub struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The mode applies only to a file that is new, unless it is private.
    File { mode: u32 },
    /// The text is the link's target.
    Link,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (_, None) => "remove",
            (None, _) => "create",
            _ => "update",
        }
    }

    pub fn apply(&self) -> io::Result<()> {
        let name = self.path.file_name().unwrap_or_default();
        let prefix = format!("{DRAFT}{}-", name.display());
        remove_drafts(&self.path, &prefix);
        let Some(text) = &self.after else {
            return fs::remove_file(&self.path);
        };
        let path = match self.form {
            Form::File { .. } if self.path.is_symlink() => self.path.canonicalize()?,
            _ => self.path.clone(),
        };
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix);
        let Form::File { mode } = self.form else {
            let link = builder.make_in(folder, |name| symlink(text, name))?;
            return Ok(link.persist(&path)?);
        };
        let existing = fs::metadata(&path).ok();
        if existing.is_none() {
            builder.permissions(Permissions::from_mode(mode));
        }
        let mut file = builder.tempfile_in(folder)?;
        if let Some(existing) = existing {
            // Only root may give a file away, and only root needs to.
            let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()));
            let kept = if mode == PRIVATE { 0o700 } else { 0o7777 };
            let permissions = Permissions::from_mode(existing.mode() & kept);
            file.as_file().set_permissions(permissions)?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        // The next file may rely on this one, also after a power cut. Not every file system can do this.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Removes the drafts that a killed run has left in the folder of `path`, if their names begin with
/// `prefix`. One may hold a file's secrets.
pub fn remove_drafts(path: &Path, prefix: &str) {
    let spellings = [Some(path.to_owned()), path.canonicalize().ok()];
    let folders = spellings.iter().flatten().filter_map(|path| path.parent());
    for entry in folders.flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

impl Form {
    pub const SHARED: Self = Self::File { mode: 0o666 };

    pub fn read(self, path: &Path) -> Result<Option<String>, SetupError> {
        let text = match self {
            Self::File { .. } => fs::read_to_string(path),
            Self::Link => fs::read_link(path).map(|target| target.to_string_lossy().into_owned()),
        };
        match text {
            Ok(text) => Ok(Some(text)),
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
                io::ErrorKind::InvalidData => Err(SetupError::unusable(path, "it is not UTF-8")),
                _ => Err(SetupError::io("read", path)(error)),
            },
        }
    }
}
