//! `gate-shell`: a link to gate that an agent starts in place of its shell, after its permission check.
//!
//! Each link has a folder of its own, in which `previous` names the prefix or shell that the agent
//! used before. That one still runs every command, and `gate uninstall` puts it back.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::json::{object_in, remove_if_empty};
use super::setup::mentions_gate;
use super::{Agent, Changes, SetupError, Site};

const LINK: &str = "gate-shell";
const PREVIOUS: &str = "previous";
/// Present if `previous` came from the same setting, and not from a wider scope.
const REPLACED: &str = "replaced";

/// One call of `gate-shell`.
pub struct Wrapper {
    previous: Option<String>,
    arguments: Vec<OsString>,
    /// The agent is starting one of its own hooks or servers.
    is_helper: bool,
}

impl Wrapper {
    /// The call, if this process was started as `gate-shell`.
    pub fn from_process() -> Option<Self> {
        let mut arguments = env::args_os();
        let link = PathBuf::from(arguments.next()?);
        link.ends_with(LINK).then(|| Self {
            previous: fs::read_to_string(link.with_file_name(PREVIOUS)).ok(),
            arguments: arguments.collect(),
            is_helper: is_claudes_own_helper(&link),
        })
    }

    /// The script that the model asked for. There is none in the agent's own hooks and servers,
    /// which must pass untouched, or in a terminal that it opens for the user.
    pub fn script(&self) -> Option<&OsStr> {
        if let Some(script) = self.as_prefix() {
            return (!self.is_helper).then_some(script);
        }
        let is_option = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
        let is_script_option = |word: &&OsString| {
            matches!(word.as_encoded_bytes(), [b'-', letters @ ..]
                if letters.contains(&b'c') && !letters.starts_with(b"-"))
        };
        let mut rest = self
            .arguments
            .iter()
            .skip_while(|word| !is_script_option(word));
        rest.next()?;
        let mut rest = rest.peekable();
        let first = rest.peek().copied();
        rest.find(|word| !is_option(word))
            .or(first)
            .map(OsString::as_os_str)
    }

    /// What the agent would have run without gate.
    pub fn command(&self) -> Command {
        let mut command = match (&self.previous, self.as_prefix()) {
            (Some(prefix), Some(_)) => {
                let (program, options) = split_prefix(prefix);
                let mut command = Command::new(program);
                command.args(shlex::split(options).unwrap_or_default());
                command
            }
            (Some(shell), None) => Command::new(shell),
            (None, Some(_)) if self.is_helper => with_script("/bin/sh".into()),
            (None, Some(_)) => with_script(Self::users_shell()),
            (None, None) => Command::new(Self::users_shell()),
        };
        command.args(&self.arguments);
        command
    }

    /// The shell that agents write their commands for: the user's if that is bash or zsh.
    pub fn users_shell() -> PathBuf {
        let chosen = env::var_os("SHELL").map(PathBuf::from);
        let chosen = chosen.filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
        let usual = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].map(PathBuf::from);
        let mut shells = chosen.into_iter().chain(usual);
        shells
            .find(|shell| shell.is_file())
            .unwrap_or("/bin/sh".into())
    }

    /// A prefix gets the script alone; a shell gets options.
    fn as_prefix(&self) -> Option<&OsStr> {
        match &self.arguments[..] {
            [script] if !script.as_encoded_bytes().starts_with(b"-") => Some(script),
            _ => None,
        }
    }
}

/// A prefix's program and its arguments. The program's path may hold spaces, unquoted.
fn split_prefix(prefix: &str) -> (&str, &str) {
    let ends = || {
        prefix
            .match_indices(' ')
            .map(|(at, _)| at)
            .chain([prefix.len()])
    };
    let end = ends().find(|&end| Path::new(&prefix[..end]).is_file());
    prefix.split_at(end.or(ends().next()).unwrap_or_default())
}

fn with_script(shell: PathBuf) -> Command {
    let mut command = Command::new(shell);
    command.arg("-c");
    command
}

/// Claude Code gives its hooks and servers, but not the model's commands, the project's folder.
/// Since that variable can also be inherited, newer versions' word on who is asking must agree.
fn is_claudes_own_helper(link: &Path) -> bool {
    let folder = link.parent().and_then(Path::file_name).unwrap_or_default();
    !folder
        .to_string_lossy()
        .starts_with(Agent::CodeBuddy.name())
        && env::var_os("CLAUDE_PROJECT_DIR").is_some()
        && env::var_os("AI_AGENT").is_none_or(|who| who.as_encoded_bytes().ends_with(b"_harness"))
}

/// How an agent starts an installed `gate-shell`.
pub enum Wrapping {
    /// With the script as its one argument; the variable holds the link.
    Prefix {
        variable: &'static str,
        link: PathBuf,
    },
    /// With `-c` and the script.
    Shell(PathBuf),
}

/// Whether a setting's value is a `gate-shell`.
pub fn is_link(value: impl AsRef<Path>) -> bool {
    value.as_ref().ends_with(LINK)
}

/// The setting in an agent's JSON file that names a shell or a prefix.
pub struct Slot {
    pub agent: Agent,
    pub file: PathBuf,
    /// The top-level object that holds the key, unless the key is at the top itself.
    pub section: Option<&'static str>,
    pub key: &'static str,
}

impl Slot {
    /// The setting's value, if the file has it.
    pub fn value(&self, changes: &Changes) -> Result<Option<String>, SetupError> {
        let settings = changes.read_json(&self.file)?;
        let holder = self.section.map_or(&settings, |section| &settings[section]);
        Ok(holder[self.key].as_str().map(str::to_owned))
    }

    /// The first of these settings that has a value, as its file and that value.
    pub fn in_force(slots: impl IntoIterator<Item = Self>) -> Option<(PathBuf, String)> {
        slots.into_iter().find_map(|slot| {
            let value = slot.value(&Changes::default()).ok()??;
            Some((slot.file, value))
        })
    }

    /// Points the setting at a link. `inherited` is what applies while the file does not set it.
    pub fn install(
        &self,
        site: &Site,
        inherited: Option<String>,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let folder = self.folder(site);
        let link = folder.join(LINK);
        changes.link(&link, Some(&site.gate))?;
        let own = self.value(changes)?;
        if own.as_ref().is_some_and(|own| Path::new(own) == link) {
            return Ok(());
        }
        let previous = match own.clone().or(inherited) {
            Some(other) if is_link(&other) => {
                changes.read(&Path::new(&other).with_file_name(PREVIOUS))?
            }
            other => other.filter(|other| !other.is_empty()),
        };
        match &previous {
            Some(previous) => changes.write(&folder.join(PREVIOUS), previous)?,
            None => changes.remove(&folder.join(PREVIOUS))?,
        }
        match own {
            Some(own) if !is_link(&own) => changes.write(&folder.join(REPLACED), "")?,
            _ => changes.remove(&folder.join(REPLACED))?,
        }
        self.set(Some(&link.to_string_lossy()), changes)
    }

    /// Gives the setting its former value, unless the user has changed it since.
    pub fn uninstall(&self, changes: &mut Changes) -> Result<(), SetupError> {
        if mentions_gate(&self.file, changes)?
            && let Some(link) = self.value(changes)?.filter(|value| is_link(value))
        {
            let beside = |name| changes.read(&Path::new(&link).with_file_name(name));
            let previous = beside(PREVIOUS)?.unwrap_or_default();
            let former = beside(REPLACED)?.map(|_| previous);
            self.set(former.as_deref(), changes)?;
        }
        Ok(())
    }

    fn set(&self, value: Option<&str>, changes: &mut Changes) -> Result<(), SetupError> {
        changes.edit_json(&self.file, |root| {
            let holder = match self.section {
                Some(section) => object_in(root, section)?,
                None => root.clone(),
            };
            match (holder.get(self.key), value) {
                (Some(setting), Some(value)) => setting.set_value(value.into()),
                (None, Some(value)) => drop(holder.append(self.key, value.into())),
                (Some(setting), None) => setting.remove(),
                (None, None) => {}
            }
            if let Some(section) = self.section {
                remove_if_empty(root, section);
            }
            Ok(())
        })
    }

    fn folder(&self, site: &Site) -> PathBuf {
        let mut name = self.agent.name().to_owned();
        // A user can have several projects, and several folders of settings.
        let is_usual = self.file.starts_with(self.agent.folder(&Site {
            home: site.home.clone(),
            ..Site::default()
        }));
        if !is_usual {
            let mut hasher = DefaultHasher::new();
            self.file.hash(&mut hasher);
            name += &format!("-{:08x}", hasher.finish() >> 32);
        }
        site.data_folder().join(name)
    }
}
