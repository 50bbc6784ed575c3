//! Where a gateway's settings come from, and how it notices that they were edited.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use super::NOTICES;
use crate::config::{
    ConfigError, Policy, Server, Servers, TEAM_CONFIG, TEAM_SERVERS, TeamFile, approvals_path,
    config_path, parse_servers, read_servers, servers_path,
};

/// An editor may empty or remove a file just before it writes it again.
const SAVING_TIME: Duration = Duration::from_millis(500);

pub struct Setup {
    pub source: Source,
    /// The agent being served, for the servers that name theirs.
    pub agent: Option<String>,
}

pub enum Source {
    /// `servers.yaml` beside the policy, and the repository's once it is approved.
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
                let mut servers = servers.transpose()?.flatten().unwrap_or_default();
                if let Some(team) = team_file(TEAM_SERVERS).filter(TeamFile::is_approved) {
                    add_team_servers(&mut servers, &team)?;
                }
                Ok(servers)
            }
            Self::File(path) => read_servers(path)?.ok_or_else(|| {
                ConfigError::new("there is no servers file", path, None)
                    .hint("check the path given to `--servers`")
            }),
            Self::Command { name, server } => Ok([(name.clone(), Server::clone(server))].into()),
        }
    }

    /// What to tell the user if a repository has servers that are not run.
    pub fn waiting(&self, loaded: &Servers) -> Option<String> {
        let team = team_file(TEAM_SERVERS)
            .filter(|team| matches!(self, Self::UserFile) && !team.is_approved())?;
        let offered = parse_servers(&team.bytes, &team.path);
        let is_covered =
            offered.is_ok_and(|offered| offered.keys().all(|name| has_own(loaded, name)));
        let path = team.path.display();
        (!is_covered)
            .then(|| format!("the servers in `{path}` wait for approval; run `gate config --sync`"))
    }

    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Self::UserFile => servers_path(),
            Self::File(path) => Some(path.clone()),
            Self::Command { .. } => None,
        }
    }
}

/// A file that cannot be read cannot have been approved, and must not stop the user's own servers.
fn team_file(name: &str) -> Option<TeamFile> {
    TeamFile::find(name, &env::current_dir().ok()?).ok()?
}

/// The user's entry of the same name wins, unless it is for other projects.
fn has_own(servers: &Servers, name: &str) -> bool {
    let directory = env::current_dir().unwrap_or_default();
    servers
        .get(name)
        .is_some_and(|own| own.is_for_project(&directory))
}

/// They run from the repository's root, wherever in it the agent was started.
fn add_team_servers(servers: &mut Servers, team: &TeamFile) -> Result<(), ConfigError> {
    let root = team.path.ancestors().nth(2).unwrap_or(Path::new("."));
    for (name, mut server) in parse_servers(&team.bytes, &team.path)? {
        let cwd = server.cwd.clone().unwrap_or_default();
        if server.command.is_some() && !cwd.starts_with(['~', '$']) {
            server.cwd = Some(root.join(cwd).to_string_lossy().into_owned());
        }
        if !has_own(servers, &name) {
            servers.insert(name, server);
        }
    }
    Ok(())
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
        // Each file costs every request a look, so a repository's count only if they exist now.
        let watch = |own: Option<PathBuf>, team: &str| {
            let team = team_file(team).map(|team| [Some(team.path), approvals_path()]);
            let paths = team.into_iter().flatten().chain([own]).flatten();
            paths.map(Watched::new).collect()
        };
        Self {
            policy: watch(config_path(), TEAM_CONFIG),
            servers: watch(setup.source.path(), TEAM_SERVERS),
            setup,
        }
    }

    pub fn load(&mut self) -> Result<(Policy, Servers), ConfigError> {
        Ok((load_policy()?, self.load_servers()?))
    }

    pub fn poll(&mut self) -> Option<Edit> {
        let changed = |files: &mut [Watched]| {
            files
                .iter_mut()
                .map(Watched::has_changed)
                .filter(|has| *has)
                .count()
                > 0
        };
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
        if let Some(waiting) = self.setup.source.waiting(&servers) {
            tracing::warn!(target: NOTICES, "{waiting}");
        }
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
