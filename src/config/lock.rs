//! `gate protect`: a config that belongs to root, so that an agent with the user's rights cannot weaken it.
//!
//! The user owns a folder above it and can always move the whole of it aside. So root also keeps a
//! list of protected configs, and gate refuses to run on a listed one that is no longer root's.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

use super::ConfigError;

const LIST: &str = "/var/lib/gate/protected";

/// The person behind `sudo`.
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

/// Fails if the config at `path` was protected and has been replaced since.
pub(super) fn check(path: &Path) -> Result<(), ConfigError> {
    // In a sandbox's namespace root has another number, so ask only that the file is not ours.
    let is_intact = |file: &Path| {
        file.symlink_metadata().is_ok_and(|it| {
            it.is_file()
                && it.mode() & 0o022 == 0
                && (it.uid() == 0 || it.uid() != geteuid().as_raw())
        })
    };
    if !is_protected(path) || files_of(path).iter().all(|file| is_intact(file)) {
        return Ok(());
    }
    Err(
        ConfigError::new("the protected settings were replaced", path, None)
            .hint("check the file, then run `sudo gate protect` or `sudo gate unprotect`"),
    )
}

pub fn is_protected(path: &Path) -> bool {
    listed().iter().any(|listed| listed == path)
}

/// Gives the config and its approvals to root. Its folder stays open for the owner's other files.
pub fn protect(path: &Path, owner: &Owner) -> io::Result<()> {
    if let Some(folder) = own_folder(path)? {
        // The sticky bit keeps the group from renaming or removing what is root's.
        give(&folder, 0, owner.group, 0o1775)?;
    }
    for file in files_of(path) {
        let mut options = File::options();
        options
            .create(true)
            .append(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        give(&options.open(file)?, 0, 0, 0o644)?;
    }
    relist(path, true)
}

/// The reverse of [`protect`].
pub fn unprotect(path: &Path, owner: &Owner) -> io::Result<()> {
    for file in files_of(path).iter().filter(|file| file.exists()) {
        give(&open(file)?, owner.user, owner.group, 0o644)?;
    }
    if let Some(folder) = own_folder(path)? {
        give(&folder, owner.user, owner.group, 0o755)?;
    }
    relist(path, false)
}

fn files_of(config: &Path) -> [PathBuf; 2] {
    [
        config.to_owned(),
        config.with_file_name(super::approval::APPROVALS),
    ]
}

/// A folder such as the user's home, which `GATE_CONFIG` may point into, is not gate's to give away.
fn own_folder(config: &Path) -> io::Result<Option<File>> {
    let folder = config
        .parent()
        .filter(|it| it.ends_with("gate") && it.exists());
    folder.map(open).transpose()
}

/// Root must not follow a link that the user, or their agent, has put in a file's place.
fn open(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
}

fn give(file: &File, user: u32, group: u32, mode: u32) -> io::Result<()> {
    let metadata = file.metadata()?;
    if !metadata.is_dir() && (!metadata.is_file() || metadata.nlink() > 1) {
        return Err(io::Error::other("it is not a plain file with one name"));
    }
    fchown(file, Some(user), Some(group))?;
    file.set_permissions(Permissions::from_mode(mode))
}

fn listed() -> Vec<PathBuf> {
    let list = fs::read(LIST).unwrap_or_default();
    serde_json::from_slice(&list).unwrap_or_default()
}

fn relist(path: &Path, is_listed: bool) -> io::Result<()> {
    let mut paths = listed();
    paths.retain(|listed| listed != path);
    paths.extend(is_listed.then(|| path.to_owned()));
    let folder = Path::new(LIST).parent().expect("the list is in a folder");
    fs::create_dir_all(folder)?;
    // Whatever root's umask is, every user's gate has to read this.
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    serde_json::to_writer_pretty(&draft, &paths)?;
    draft
        .as_file()
        .set_permissions(Permissions::from_mode(0o644))?;
    draft.persist(LIST)?;
    Ok(())
}
