//! The secret behind `hash_values`. An unkeyed hash of a birth date is reversed in a moment.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use super::variables::expand;

const FILE_NAME: &str = "hash.key";
const RANDOM_BYTES: usize = 32;

/// Where the key comes from. It is read, or made, only when a value is first hashed.
#[derive(Default)]
pub struct KeySource {
    salt: Option<String>,
    file: Option<PathBuf>,
    key: OnceLock<Result<HashKey, String>>,
}

/// It has no `Debug`, so it cannot be printed.
pub struct HashKey(hmac::Key);

impl KeySource {
    /// The file lies beside the config, where hooks and servers all find it.
    pub fn new(salt: Option<&str>, config: &Path) -> Self {
        Self {
            salt: salt.filter(|salt| !salt.is_empty()).map(str::to_owned),
            file: config.file_name().map(|_| config.with_file_name(FILE_NAME)),
            key: OnceLock::new(),
        }
    }

    /// The key, or why there is none.
    pub fn key(&self) -> Result<&HashKey, &str> {
        let secret = || match (&self.salt, &self.file) {
            (Some(salt), _) => match expand(salt, |name| std::env::var(name).ok()) {
                Ok(salt) if salt.is_empty() => Err("`pii.hash_salt` expands to nothing".to_owned()),
                Ok(salt) => Ok(salt.into_bytes()),
                Err(unset) => Err(format!("in `pii.hash_salt`, {unset}")),
            },
            (None, Some(file)) => {
                stored(file).map_err(|error| format!("cannot use {}: {error}", file.display()))
            }
            (None, None) => Err("there is no home to keep one in".to_owned()),
        };
        let key = self.key.get_or_init(|| {
            secret().map(|secret| HashKey(hmac::Key::new(hmac::HMAC_SHA256, &secret)))
        });
        key.as_ref().map_err(String::as_str)
    }
}

impl HashKey {
    /// The first 48 bits of the value's HMAC-SHA256, in hex.
    pub fn token(&self, value: &[u8]) -> [u8; 12] {
        let tag = hmac::sign(&self.0, value);
        std::array::from_fn(|at| hex_digit(tag.as_ref(), at))
    }
}

fn hex_digit(bytes: &[u8], at: usize) -> u8 {
    let shift = if at.is_multiple_of(2) { 4 } else { 0 };
    b"0123456789abcdef"[usize::from(bytes[at / 2] >> shift & 0xf)]
}

/// The file's text is the secret, so it can be copied into `pii.hash_salt` to keep the same tokens.
fn stored(path: &Path) -> io::Result<Vec<u8>> {
    if !path.try_exists()? {
        create(path)?;
    }
    let secret = fs::read(path)?.trim_ascii().to_vec();
    if secret.len() < RANDOM_BYTES {
        return Err(io::Error::other(
            "it is too short to be a key; delete it to have a new one made",
        ));
    }
    Ok(secret)
}

/// The file appears whole and private or not at all, and of several processes the first wins.
fn create(path: &Path) -> io::Result<()> {
    let mut random = [0; RANDOM_BYTES];
    SystemRandom::new()
        .fill(&mut random)
        .map_err(|_| io::Error::other("the system gave no random bytes"))?;
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let text: Vec<u8> = (0..2 * RANDOM_BYTES)
        .map(|at| hex_digit(&random, at))
        .chain(*b"\n")
        .collect();
    draft.write_all(&text)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
