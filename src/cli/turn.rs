//! One command at a time edits a user's files, since two that read the same text would lose an edit.

use std::fs::{File, TryLockError};

use super::warn;
use crate::config::home_directory;

/// Waits for other such commands, and holds them off until the result is dropped.
///
/// The lock is on the home folder itself, so that it leaves no file behind. Where a file system has
/// no locks, gate still checks each file for changes just before it writes.
#[must_use]
pub fn take_turn() -> Option<File> {
    let home = File::open(home_directory()?).ok()?;
    if matches!(home.try_lock(), Err(TryLockError::WouldBlock)) {
        warn("waiting for another gate command to finish its edits");
        home.lock().ok()?;
    }
    Some(home)
}
