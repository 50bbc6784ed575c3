//! Random secrets, and the files that keep them.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use ring::rand::{self, SystemRandom};
use tempfile::NamedTempFile;

/// 256 bits that nobody can guess, in hexadecimal.
pub fn random_secret() -> String {
    let random = rand::generate::<[u8; 32]>(&SystemRandom::new());
    hex(&random
        .expect("the system has a source of randomness")
        .expose())
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The secret in a file, which is made if there is none. Processes that race get the same.
pub fn stored_secret(path: &Path) -> io::Result<Vec<u8>> {
    if !path.try_exists()? {
        let draft = private_draft(path, random_secret())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(lost.error);
            }
            _ => {}
        }
    }
    Ok(fs::read(path)?.trim_ascii().to_vec())
}

/// A whole file that only the user can read, ready to take the place of `path`.
pub fn private_draft(path: &Path, content: impl AsRef<[u8]>) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(private_folder(path)?)?;
    draft.write_all(content.as_ref())?;
    Ok(draft)
}

/// The folder of `path`, which is made for the user alone if there is none.
pub fn private_folder(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(folder)?;
    Ok(folder)
}
