//! The gateway's own files: cached catalogs and credentials, readable by the user alone.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::config::{cache_directory, config_path};

#[derive(Clone)]
pub struct Store {
    cache: PathBuf,
    credentials: PathBuf,
}

impl Store {
    pub fn of_user() -> Option<Self> {
        let config = config_path()?;
        Some(Self {
            cache: cache_directory().unwrap_or_else(|| config.with_file_name("cache")),
            credentials: config.with_file_name("credentials"),
        })
    }

    pub fn catalog(&self, key: &str) -> PathBuf {
        self.cache.join(format!("catalog-{key}.json"))
    }

    pub fn credential(&self, name: &str) -> PathBuf {
        self.credentials.join(name)
    }
}

/// Replaces the file in one step.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    stage(path, bytes)?.persist(path)?;
    Ok(())
}

/// The file's text; if there is none, `fresh` becomes it. Of two that race, both get the same.
pub fn read_or_create(path: &Path, fresh: &str) -> io::Result<String> {
    if !path.exists()
        && let Err(refused) = stage(path, fresh.as_bytes())?.persist_noclobber(path)
        && refused.error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(refused.error);
    }
    fs::read_to_string(path)
}

/// Blocks until no other process holds the lock that goes with `path`.
pub fn lock_beside(path: &Path) -> io::Result<File> {
    create_folder(path)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// A temporary file has mode 0600.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(create_folder(path)?)?;
    file.write_all(bytes)?;
    Ok(file)
}

fn create_folder(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    Ok(folder)
}
