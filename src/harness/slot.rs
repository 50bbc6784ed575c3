//! The setting that makes an agent start `gate-shell`: pointed at a link, and given back.

use std::path::{Path, PathBuf};

use super::json::{object_in, remove_if_empty};
use super::setup::mentions_gate;
use super::wrapper::{LINK, PREVIOUS};
use super::{Agent, Changes, SetupError, Site};
use crate::gateway::digest;

/// Present beside a link if `previous` came from the same setting, and not from a wider scope.
const REPLACED: &str = "replaced";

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
        let is_replaced = match &own {
            // The link has moved, as when the project did.
            Some(own) if is_link(own) => {
                (changes.read(&Path::new(own).with_file_name(REPLACED))?).is_some()
            }
            own => own.is_some(),
        };
        match is_replaced {
            true => changes.write(&folder.join(REPLACED), "")?,
            false => changes.remove(&folder.join(REPLACED))?,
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
            name += "-";
            name += &digest(self.file.as_os_str().as_encoded_bytes())[..8];
        }
        site.data_folder().join(name)
    }
}
