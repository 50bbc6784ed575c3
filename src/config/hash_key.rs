//! The secret behind `hash_values`. An unkeyed hash of a birth date is reversed in a moment.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ring::hmac;

use super::secret::stored_secret;
use super::variables::expand;

const FILE_NAME: &str = "hash.key";
const SHORTEST_KEY: usize = 32;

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
    let secret = stored_secret(path)?;
    if secret.len() < SHORTEST_KEY {
        return Err(io::Error::other(
            "it is too short to be a key; delete it to have a new one made",
        ));
    }
    Ok(secret)
}
