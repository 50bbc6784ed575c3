//! A repository's files under `.gate/`, and whether a person has agreed to them.
//!
//! An approval is for one path and one content. It is kept beside the user's config, as a digest.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA256, digest};

use super::paths::from_environment;
use super::yaml::read_bytes;
use super::{ConfigError, config_path};

pub const TEAM_CONFIG: &str = ".gate/config.yaml";
pub const TEAM_SERVERS: &str = ".gate/servers.yaml";
pub(super) const APPROVALS: &str = "approved.json";

/// A team file, read once, so that what is approved is what is used.
pub struct TeamFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl TeamFile {
    /// The nearest [`TEAM_CONFIG`] or [`TEAM_SERVERS`], from `directory` upward.
    pub fn find(name: &str, directory: &Path) -> Result<Option<Self>, ConfigError> {
        let chosen = from_environment("GATE_PROJECT_CONFIG").filter(|_| name == TEAM_CONFIG);
        let nearest = || {
            let mut paths = directory.ancestors().map(|folder| folder.join(name));
            paths.find(|path| path.symlink_metadata().is_ok())
        };
        let Some(path) = chosen.map(|path| directory.join(path)).or_else(nearest) else {
            return Ok(None);
        };
        // A cloned file can be a link to `/dev/stdin`, which would swallow a command's input.
        if path.exists() && !path.is_file() {
            return Err(ConfigError::new("cannot read the settings", &path, None)
                .because("it is not a file"));
        }
        Ok(read_bytes(&path)?.map(|bytes| Self { path, bytes }))
    }

    pub fn is_approved(&self) -> bool {
        approvals().get(&self.key()) == Some(&self.digest())
    }

    /// Links in the folders are resolved, so that each way into a repository is the same one. A
    /// linked file is not, or one repository could borrow another's approval.
    fn key(&self) -> String {
        let resolved = || {
            let (folder, name) = (self.path.parent()?, self.path.file_name()?);
            let root = folder.parent()?.canonicalize().ok()?;
            Some(root.join(folder.file_name()?).join(name))
        };
        resolved()
            .unwrap_or(self.path.clone())
            .to_string_lossy()
            .into_owned()
    }

    fn digest(&self) -> String {
        BASE64_STANDARD.encode(digest(&SHA256, &self.bytes))
    }
}

/// The file of approvals, which need not exist.
pub fn approvals_path() -> Option<PathBuf> {
    Some(config_path()?.with_file_name(APPROVALS))
}

/// The text of the file of approvals, once these are in it.
pub fn approvals_with<'a>(files: impl IntoIterator<Item = &'a TeamFile>) -> String {
    let mut approvals = approvals();
    approvals.extend(files.into_iter().map(|file| (file.key(), file.digest())));
    format!("{:#}\n", serde_json::json!(approvals))
}

/// A damaged file approves nothing.
fn approvals() -> BTreeMap<String, String> {
    let bytes = approvals_path().and_then(|path| fs::read(path).ok());
    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
}
