//! The gateway's own files: cached catalogs and credentials, readable by the user alone.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::config::secret::{private_draft, private_folder};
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
    private_draft(path, bytes)?.persist(path)?;
    Ok(())
}

/// Blocks until no other process holds the lock that goes with `path`.
pub fn lock_beside(path: &Path) -> io::Result<File> {
    private_folder(path)?;
    let mut options = File::options();
    let lock = options
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}
