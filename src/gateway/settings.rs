//! Where a gateway's settings come from, and how it notices that they were edited.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use super::NOTICES;
use crate::config::{
    ConfigError, Policy, Server, Servers, config_path, read_servers, servers_path,
};

/// An editor may empty or remove a file just before it writes it again.
const SAVING_TIME: Duration = Duration::from_millis(500);

pub struct Setup {
    pub source: Source,
    /// The agent being served, for the servers that name theirs.
    pub agent: Option<String>,
}

pub enum Source {
    /// `servers.yaml` beside the policy, if there is one.
    UserFile,
    File(PathBuf),
    /// One server, whose names and URIs stay as they are.
    Command {
        name: String,
        server: Box<Server>,
    },
}

impl Source {
    /// Every server that it defines, wherever they apply.
    pub fn load(&self) -> Result<Servers, ConfigError> {
        match self {
            Self::UserFile => {
                let servers = servers_path().map(|path| read_servers(&path));
                Ok(servers.transpose()?.flatten().unwrap_or_default())
            }
            Self::File(path) => read_servers(path)?.ok_or_else(|| {
                ConfigError::new("there is no servers file", path, None)
                    .hint("check the path given to `--servers`")
            }),
            Self::Command { name, server } => Ok([(name.clone(), Server::clone(server))].into()),
        }
    }

    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Self::UserFile => servers_path(),
            Self::File(path) => Some(path.clone()),
            Self::Command { .. } => None,
        }
    }
}

pub(super) struct Watch {
    setup: Setup,
    policy: Vec<Watched>,
    servers: Vec<Watched>,
}

/// What changed. The two files stand alone: a mistake in one does not hold up the other.
pub(super) struct Edit {
    pub policy: Option<Policy>,
    pub servers: Option<Servers>,
    pub errors: Vec<ConfigError>,
}

impl Watch {
    pub fn new(setup: Setup) -> Self {
        Self {
            policy: config_path().into_iter().map(Watched::new).collect(),
            servers: setup.source.path().into_iter().map(Watched::new).collect(),
            setup,
        }
    }

    pub fn load(&mut self) -> Result<(Policy, Servers), ConfigError> {
        Ok((load_policy()?, self.load_servers()?))
    }

    pub fn poll(&mut self) -> Option<Edit> {
        let changed = |files: &mut [Watched]| files.iter_mut().any(Watched::has_changed);
        let policy = changed(&mut self.policy).then(load_policy);
        let servers = changed(&mut self.servers).then(|| self.load_servers());
        let mut errors = Vec::new();
        (policy.is_some() || servers.is_some()).then(|| Edit {
            policy: policy.and_then(|loaded| loaded.map_err(|error| errors.push(error)).ok()),
            servers: servers.and_then(|loaded| loaded.map_err(|error| errors.push(error)).ok()),
            errors,
        })
    }

    fn load_servers(&self) -> Result<Servers, ConfigError> {
        let directory = env::current_dir().unwrap_or_default();
        let mut servers = self.setup.source.load()?;
        servers.retain(|_, server| server.serves(self.setup.agent.as_deref(), &directory));
        if servers.is_empty() {
            let path = self.setup.source.path().unwrap_or_default();
            tracing::warn!(target: NOTICES, "no server in `{}` applies here", path.display());
        }
        Ok(servers)
    }
}

fn load_policy() -> Result<Policy, ConfigError> {
    let policy = Policy::load()?;
    for warning in &policy.warnings {
        tracing::warn!(target: NOTICES, "{warning}");
    }
    Ok(policy)
}

struct Watched {
    path: PathBuf,
    stamp: Option<Stamp>,
    blank_since: Option<SystemTime>,
}

/// Inode, size and time of the last change; `None` stands for a missing or empty file.
type Stamp = (u64, u64, i64, i64);

impl Watched {
    fn new(path: PathBuf) -> Self {
        Self {
            stamp: stamp(&path),
            path,
            blank_since: None,
        }
    }

    fn has_changed(&mut self) -> bool {
        let stamp = stamp(&self.path);
        if stamp.is_none() && self.stamp.is_some() {
            let since = self.blank_since.get_or_insert_with(SystemTime::now);
            if since.elapsed().is_ok_and(|blank| blank < SAVING_TIME) {
                return false;
            }
        }
        self.blank_since = None;
        std::mem::replace(&mut self.stamp, stamp) != stamp
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok().filter(|file| file.len() > 0)?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
